"""Samples, trials and data sets: what a dataset plugin hands to the core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from reid_core.data.names import canonical
from reid_core.data.times import Time
from reid_core.errors import InputError

Indices = NDArray[np.int64]
Split = Literal["train", "query", "gallery"]
SPLITS: tuple[Split, ...] = get_args(Split)
Box = tuple[float, float, float, float]
TrackKey = tuple[str | None, str | None, str]


class UnknownLayoutError(InputError):
    """There may be pictures here, but nothing says who is in them."""


class AmbiguousLayoutError(UnknownLayoutError):
    """The layout could say who is in the pictures, but in more than one way."""


@dataclass(frozen=True)
class Sample:
    """One crop of one person."""

    path: str
    """The picture's file or, if it has `pixels`, just a unique name for it."""
    identity: str | None = None
    camera: str | None = None
    split: Split | None = None
    box: Box | None = None
    """Left, top, width and height in pixels, if the crop is only part of the picture."""
    pixels: Callable[[], NDArray[np.uint8] | bytes] | None = field(
        default=None, compare=False, repr=False
    )
    """Stands in for the file. It gives the crop itself as RGB, or a picture file's bytes."""
    track: str | None = None
    """A tracker's name for a run of crops of one person. It is no identity: see `track_key`."""
    time: Time | None = None
    """On a clock that all the cameras share."""
    frame: int | None = None
    """Its place in its recording, counted from 1."""
    recording: str | None = None
    """The video or the run of frames that it comes from, if a camera has several."""

    def __post_init__(self) -> None:
        for label in ("identity", "camera", "track"):
            if isinstance(name := getattr(self, label), str):
                object.__setattr__(self, label, canonical(name) or None)

    @property
    def track_key(self) -> TrackKey | None:
        """Equal for the crops of one track. Each recording and camera numbers its own."""
        return None if self.track is None else (self.recording, self.camera, self.track)

    @property
    def name(self) -> str:
        """For messages: the path, and the box if there is one."""
        return f"{self.path} [{' '.join(f'{n:g}' for n in self.box)}]" if self.box else self.path


@dataclass(frozen=True)
class Trial:
    """Positions in a data set's samples. An image may be both a query and in the gallery."""

    train: Indices
    query: Indices
    gallery: Indices


@dataclass(frozen=True)
class Dataset:
    samples: Sequence[Sample]
    protocol: str = ""
    """How the trials are made, as a phrase for the reader of the scores."""
    trials: Sequence[Trial] | Callable[[np.random.Generator], Trial] | None = None
    """Fixed trials, or a function that draws one. By default the samples' own splits make one
    trial or, if they have none, the identities are halved at random."""
    evaluator: str = "cmc"
    synthetic: bool = False
    notes: Sequence[str] = ()
    """What the reader left out or assumed."""
    trial_count: int | None = None
    """How many trials to draw, if the protocol says."""
    query_views: Callable[[], Sequence[Sample]] | None = None
    """Lists the pictures to pool for multi-query, if they are not just the queries."""
    labels_from: str = ""
    """The evidence for the identities, as a phrase such as "folder names"."""
    tracklets: bool = False
    """Whether each test track is pooled, so that it asks as one and is found as one."""
