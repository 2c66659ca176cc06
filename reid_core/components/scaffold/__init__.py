"""`reid plugins new`: a small working package to start from."""

import re
from pathlib import Path
from string import Template

from reid_core.components import registry
from reid_core.components.hooks import Kind
from reid_core.errors import InputError

_TEMPLATES = Path(__file__).with_name("templates")
_RESERVED = ("core", "show", "new", "check")


def write_plugin(name: str, kind: Kind, parent: Path) -> Path:
    """Write the folder reid-NAME, and return it."""
    name = name.lower()
    if not re.fullmatch("[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or len(name) < 2:
        raise InputError(
            f"A name is two or more letters and digits, with _ or - between, not '{name}'."
        )
    folder, package = parent / f"reid-{name}", f"reid_{name.replace('-', '_')}"
    for entry in registry.installed().entries:
        if name == entry.name or entry.target.startswith(f"{package}."):
            raise InputError(f"The name {name} is taken by {entry.distribution}. Choose another.")
    if name in _RESERVED:
        raise InputError(f"The name {name} is reserved. Choose another.")
    if folder.exists():
        raise InputError(f"{folder} exists already. Choose another name, or move it.")

    title = "".join(word.capitalize() for word in re.split("[_-]", name)) + kind.capitalize()
    files = {
        "pyproject.toml": "pyproject",
        f"{package}/__init__.py": "declaration",
        f"{package}/{kind}.py": kind,
        f"tests/test_{package}.py": "test_dataset" if kind is Kind.DATASET else "test",
    }
    for place, template in files.items():
        text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8"))
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        filled = text.substitute(name=name, kind=kind, package=package, title=title)
        (folder / place).write_text(filled, "utf-8")
    return folder
