"""What a folder's name shows it to be. Only a name that shows nothing can be a person's."""

import re
from functools import lru_cache
from typing import Literal

from reid_core.data.names import CLASSES

Role = Literal["split", "camera", "recording", "track", "class", "holder"]
"""A recording is also a day or a batch. A holder, such as crops/, says nothing of what it holds."""

_GAP = "[ _.-]"
_SPLIT = re.compile(
    rf"(?:(?:images?|imgs?|bounding_box|bbox|mask){_GAP})?"
    r"(train|test|val|query|queries|probe|gallery)(?:ing|id|idation)?"
    rf"(?:{_GAP}?(?:set|all|data|images|v?\d+))?",
    re.IGNORECASE,
)
_HOLDERS = (
    "data|datasets?|crops?|images?|imgs?|pics|pictures|photos|frames|thumbnails|zip|exports?"
    "|archive|outputs?|results?|reid|people|persons|pedestrians|identities"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = f"(?:{'|'.join(f'{month}|{month[:3]}' for month in _MONTHS.split())})"
_DAYS = (
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day(?![a-z]).*|mon|tue|wed|thu|fri|sat",
    "morning|noon|afternoon|evening|day|night|today|yesterday",
    r"(?:19|20)\d\d(?:-[01]\d|[_.-][01]?\d[_.-][0-3]?\d.*|[01]\d[0-3]\d(?:\d{6}|\D.*)?)",
    r"[0-3]?\d[_.-][0-3]?\d[_.-](?:20)?\d\d(?:\D.*)?",
    rf"[0-3]?\d{_GAP}?{_MONTH}(?:{_GAP}?\d+)?|{_MONTH}{_GAP}?[0-3]?\d,?{_GAP}20\d\d",
    "(?:day|week|session|batch|part|run|exp|seq|sequence|scene|site|video|vid|clip|recording)"
    rf"{_GAP}?\d.*",
)
_CAMERAS = (
    # cam1, cam_door, cama and camE, but not Cami or Cameron.
    rf"(?:cam|camera|view|cctv|channel)(?:\d.*|{_GAP}.+|[a-d]|(?-i:(?<=[a-z])[A-Z]))",
    rf"ch?\d{{1,3}}|.+{_GAP}(?:cam|camera)\d*",
)
_PLACES = (
    "door|gate|entrance|entry|exit|hall|hallway|corridor|lobby|foyer|reception|stairs|lift|elevator"
    "|escalator|office|room|floor|kitchen|canteen|cafe|shop|checkout|aisle|warehouse|dock|platform"
    "|garage|parking|yard|garden|street|inside|outside|front|back|rear|north|south|east|west"
)
_PATTERNS: dict[Role, str] = {
    "split": _SPLIT.pattern,
    "camera": "|".join(_CAMERAS),
    "recording": "|".join(_DAYS),
    "track": rf"(?:t|trk|track|tracklet|obj|object)(?:{_GAP}?id)?{_GAP}?\d+",
    "holder": f"{_HOLDERS}|unknown|unsorted|unlabell?ed|misc|others?",
    "class": "|".join(sorted(CLASSES)),
}


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    roles = (role for role, names in _PATTERNS.items() if re.fullmatch(names, name, re.IGNORECASE))
    return next(roles, None)


def split_of(name: str) -> str | None:
    """train, test, val, query or gallery."""
    word = found[1].lower() if (found := _SPLIT.fullmatch(name)) else None
    return "query" if word in ("probe", "queries") else word


def sounds_like_holder(name: str) -> bool:
    """Such as site_crops or MyDataset."""
    return _has_word(name, _HOLDERS)


def sounds_like_place(name: str) -> bool:
    """Such as hall or FrontDoor. It is no role, since somebody may be called Hall."""
    return _has_word(name, _PLACES)


def _has_word(name: str, choices: str) -> bool:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    return any(re.fullmatch(choices, word.lower()) for word in words)
