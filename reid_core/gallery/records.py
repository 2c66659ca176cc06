"""What a gallery tells of its people, and of each change to them."""

from dataclasses import dataclass, field

from reid_core.data.times import Time
from reid_core.sources.census import Census


@dataclass(frozen=True)
class Added:
    added: int
    unchanged: int
    """How many were there already."""
    data: Census | None = field(default=None, compare=False)
    """What was read."""


@dataclass(frozen=True)
class Overview:
    people: int
    tracks: int
    unlinked: int
    """How many of the tracks wait for `link`."""
    images: int
    cameras: list[str]
    start: Time | None
    end: Time | None
    last_correction: str | None
    """What `undo` would take back."""
    revision: int


@dataclass(frozen=True)
class Person:
    name: str
    named: bool
    """Whether somebody gave the name. If not, the gallery made it up."""
    tracks: int
    images: int
    start: Time | None
    end: Time | None
    cover: int | None
    """The image to show for them. It is None if they came as embeddings alone."""


@dataclass(frozen=True)
class People:
    """One page of them."""

    people: list[Person]
    total: int
    """How many there are on all the pages."""
    revision: int


@dataclass(frozen=True)
class Track:
    """One sighting, or the undated pictures from one camera that were enrolled together."""

    id: int
    identity: str
    camera: str | None
    track: str | None
    """The tracker's name for it."""
    recording: str | None
    start: Time | None
    end: Time | None
    images: int
    confidence: float | None
    """How sure it is that this is that person: 1 if somebody said so, and None before linking."""
    cover: int | None
    image_ids: list[int]
    """In time order."""


@dataclass(frozen=True)
class Question:
    """Are these two tracks one person?"""

    first: Track
    second: Track
    probability: float
    """That they are."""


@dataclass(frozen=True)
class Correction:
    description: str
    """Such as "merge unnamed-7 into alice"."""
    people: list[str]
    """Who is concerned, by their names now. Whoever received tracks comes first."""
    revision: int
    """The gallery's, afterwards."""
    overruled: list[str] = field(default_factory=list)
    """What had been said before, and no longer holds."""
