"""Label pictures by their folders' names, or refuse where those could mean two things."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from reid_core.data.dataset import AmbiguousLayoutError
from reid_folders.roles import role_of, sounds_like_place

Folder = tuple[str, ...]
"""The names on the way from the root to some pictures."""
Contents = Mapping[Folder, set[str | None]]
"""The identities in the names of each folder's pictures. None stands for a name without one."""


def infer_levels(root: Path, contents: Contents) -> dict[Folder, list[str]]:
    """What each name on the way to each folder stands for."""
    levels = {folder: _levels(folder, named) for folder, named in contents.items()}
    people = {
        folder: folder[: meanings.index("identity") + 1]
        for folder, meanings in levels.items()
        if "identity" in meanings
    }
    for folder, meanings in levels.items():
        if meanings.count("camera") > 1:
            raise _doubt(root, f"{_shown(folder)} names two cameras", "identity/camera")
        if "img1" in folder:
            raise AmbiguousLayoutError(
                f"{root / _shown(folder)} seems to hold whole frames. Give their boxes, as in "
                f"'mot(boxes=FILE):{root.joinpath(*folder[: folder.index('img1')])}'."
            )
    _check_nesting(root, levels, people)
    _check_siblings(root, contents, people)
    unconfirmed = {f: person for f, person in people.items() if contents[f] != {person[-1]}}
    _check_numbers(root, unconfirmed)
    _check_file_names(root, contents, people)
    _check_places(root, people)
    return levels


def _levels(folder: Folder, named: set[str | None]) -> list[str]:
    levels: list[str] = [role_of(name) or "identity" for name in folder]
    confirmed = [named == {name} for name in folder]
    if any(confirmed):
        levels = ["skip" if level == "identity" else level for level in levels]
        levels[confirmed.index(True)] = "identity"
    if "identity" in levels or None not in named:  # Tracks would pool a search's answers.
        return ["skip" if level == "track" else level for level in levels]
    return levels


def _check_nesting(
    root: Path, levels: dict[Folder, list[str]], people: dict[Folder, Folder]
) -> None:
    """Two names that could each be a person's. The outer is, if every such has its own pictures."""
    nested = [folder for folder in people if levels[folder].count("identity") > 1]
    inner = {(people[folder], folder[len(people[folder])]) for folder in nested}
    have_their_own = {people[folder] for folder in people.keys() - nested}
    is_shared = len({name for _, name in inner}) < len(inner)
    if nested and (is_shared or have_their_own != {*people.values()}):
        raise _doubt(
            root,
            f"In a path like {_shown(min(nested))} either folder could be the identity",
            "identity/camera",
            "camera/identity",
            "identity (to ignore the inner folders)",
            "skip/identity",
        )


def _check_siblings(root: Path, contents: Contents, people: dict[Folder, Folder]) -> None:
    """Beside cam2/, door/ is no person. Beside ann/, val/ may be one."""
    neighbours = {person[:-1]: person for person in people.values()}
    persons = {*people.values()}
    for folder in contents:
        for depth, name in enumerate(folder):
            role, person = role_of(name), neighbours.get(folder[:depth])
            if person and role not in (None, "holder") and folder[: depth + 1] not in persons:
                above = "skip/" * depth
                raise _doubt(
                    root,
                    f"{_shown(folder[: depth + 1])} sounds like a {role}, and {_shown(person)} "
                    "does not",
                    f"{above}identity",
                    f"{above}{'camera' if role == 'camera' else 'skip'}",
                )


def _check_numbers(root: Path, people: dict[Folder, Folder]) -> None:
    """Trackers count from 1 in each camera and recording. People's numbers are padded: 0001."""
    names = [person[-1] for person in people.values()]
    if not all(name.isdecimal() for name in names):
        return
    is_padded = any(name.startswith("0") and len(name) > 1 for name in names)
    for person in people.values():
        roles = [role_of(name) for name in (root.resolve().name, *person[:-1])]
        if "class" in roles or (not is_padded and {"camera", "recording"} & {*roles}):
            above = "".join("camera/" if role == "camera" else "skip/" for role in roles[1:])
            problem = f"The number in {_shown(person)} could be a tracker's or a person's"
            raise _doubt(root, problem, f"{above}track", f"{above}identity")


def _check_file_names(root: Path, contents: Contents, people: dict[Folder, Folder]) -> None:
    """A folder overrules a few of its files' names, but not when that is the rule."""
    named: dict[Folder, set[str | None]] = defaultdict(set)
    for folder, person in people.items():
        named[person] |= contents[folder] - {None}
    mixed = [person for person, identities in named.items() if len(identities) > 1]
    if 2 * len(mixed) > len(named):
        problem = f"The files in {_shown(mixed[0])} are named after several people"
        own = "skip/" * (len(mixed[0]) - 1) + "identity"
        raise _doubt(root, problem, "skip (to trust the files' names)", own)


def _check_places(root: Path, people: dict[Folder, Folder]) -> None:
    """Beside ann/, hall/ may be a surname. Beside door/, it is more likely a camera."""
    by_name = {person[-1]: person for person in people.values()}
    places = [person for name, person in by_name.items() if sounds_like_place(name)]
    if len(places) > max(1, len(by_name) / 2):
        problem = f"{_shown(places[0])} and {_shown(places[1])} sound like places, not people"
        above = "skip/" * (len(places[0]) - 1)
        raise _doubt(root, problem, f"{above}camera", f"{above}identity")


def _shown(folder: Folder) -> str:
    return "/".join(folder) + "/"


def _doubt(root: Path, problem: str, first: str, *others: str) -> AmbiguousLayoutError:
    levels, gap, remark = first.partition(" ")
    choices = "".join(f", or levels={other}" for other in others)
    return AmbiguousLayoutError(
        f"{problem}. Write 'folders(levels={levels}):{root}'{gap}{remark}{choices}."
    )
