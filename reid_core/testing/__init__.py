"""A conformance check for any component, which `reid plugins check` also runs.

>>> from reid_core.testing import check
>>> check("gog(space=lab)")  # doctest: +SKIP
"""

from os import PathLike
from pathlib import Path

from reid_core.components.hooks import Kind
from reid_core.errors import InputError, PluginError
from reid_core.evaluation.judge import scores_links
from reid_core.recipes.plan import Planner
from reid_core.testing import linkers, others, transformers
from reid_core.testing.inputs import ArrayTraining, pictures

__all__ = ["ArrayTraining", "check", "pictures"]


def check(expression: str, data: str | PathLike[str] | None = None) -> list[str]:
    """Hold an installed component to its contract, and return what was checked.

    `expression` is its name, with settings if wanted. `data` is something for a data set reader
    to read. A failure raises `PluginError`, which says what is wrong.
    """
    spec = Planner().alone(expression)
    match spec.entry.kind:
        case Kind.DATASET:
            checks = others.dataset(spec, None if data is None else Path(data))
        case Kind.RERANKER:
            checks = others.reranker(spec)
        case Kind.LINKER:
            checks = linkers.linker(spec)
        case Kind.EVALUATOR if scores_links(spec):
            checks = linkers.evaluator(spec)
        case Kind.EVALUATOR:
            checks = others.evaluator(spec)
        case _:
            checks = transformers.transformer(spec)
    passed: list[str] = []
    who = spec.entry.title
    try:
        for claim, holds in checks:
            if not holds:
                raise PluginError(f"{who} fails this check: {claim}.")
            passed.append(claim)
    except InputError, PluginError:
        raise
    except Exception as error:
        when = f"after the check that {passed[-1]}" if passed else "in the first check"
        raise PluginError(f"{who} raised {type(error).__name__}: {error}, {when}.") from error
    return passed
