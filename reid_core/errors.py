"""The kinds of failure that get a message instead of a traceback."""

import sys
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_NEWEST_PYTHON = {"h5py": (3, 14), "onnxruntime": (3, 14)}


class InputError(ValueError):
    """The user's data or request is at fault. The message names the cause and the remedy."""


class ConflictError(InputError):
    """Somebody else changed a gallery meanwhile, so nothing was done."""


class ContradictionError(InputError):
    """A correction goes against an earlier one, so nothing was done."""


class PluginError(RuntimeError):
    """A plugin broke its contract. The message names it."""


def require_extra(module: str, extra: str, feature: str) -> None:
    """Say how to install the extra that brings a module, if the module is missing."""
    if find_spec(module):
        return
    remedy = f"In reid-core's folder, run: pip install '.[{extra}]'"
    if module in _NEWEST_PYTHON and sys.version_info[:2] > _NEWEST_PYTHON[module]:
        python = ".".join(map(str, _NEWEST_PYTHON[module]))
        remedy = f"That needs Python {python}, the newest that {module} is built for. {remedy}"
    raise InputError(f"{feature} needs the extra {extra}. {remedy}")


def import_extra(module: str, extra: str, feature: str) -> Any:
    require_extra(module, extra, feature)
    return import_module(module)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid words nearest to a wrong one, or else the first of them."""
    choices = sorted(valid)
    if close := get_close_matches(word.lower(), choices):
        return f"Did you mean {' or '.join(close)}?"
    return f"Choose from: {some_of(choices, 20)}." if choices else "There are none."


def some_of(items: Sequence[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
