"""Know the same picture by its content, so that it is never its own match."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Labels
from reid_core.data.dataset import Sample
from reid_core.data.tracks import codes
from reid_core.data.trials import JUNK
from reid_core.errors import some_of

_COARSE = 16
"""Features with no more levels than this are codes, which different pictures may share."""


def label_by_content(samples: Sequence[Sample], digests: Sequence[bytes | None]) -> Labels:
    """Labels whose `images` are equal for copies.

    A copy under another identity stays a wrong match, so that bad labels never raise a score.
    """
    keys = zip(_contents(samples, digests), (s.identity for s in samples), strict=True)
    return replace(Labels.of(samples), images=codes(list(keys)))


def notes_on_copies(samples: Sequence[Sample], digests: Sequence[bytes | None]) -> list[str]:
    pairs = list(zip(samples, _contents(samples, digests), strict=True))
    named = {(content, s.identity) for s, content in pairs if s.identity not in (None, JUNK)}
    owners = Counter(content for content, _ in named)
    notes = []
    if copies := len({(s.path, s.box) for s in samples}) - len({content for _, content in pairs}):
        notes.append(f"Images that are copies of another, and so no match for it: {copies:,}.")
    if disputed := [sample.name for sample, content in pairs if owners[content] > 1]:
        notes.append(f"The same picture has several identities: {some_of(disputed, 4)}.")
    return notes


def _contents(samples: Sequence[Sample], digests: Sequence[bytes | None]) -> list[Hashable]:
    """Equal for the same digest, and for the same box in the same file."""
    content_at: dict[Hashable, Hashable] = {}
    places = zip(((sample.path, sample.box) for sample in samples), digests, strict=True)
    return [content_at.setdefault(place, digest or place) for place, digest in places]


def row_digests(features: NDArray[Any], samples: Sequence[Sample]) -> list[bytes | None]:
    """Stand-ins for the pictures' digests: only copies have exactly the same features.

    That does not hold for coarse codes, or for features that have collapsed to one for each person.
    """
    digests: list[bytes | None] = [hashlib.sha256(row.tobytes()).digest() for row in features]
    is_coarse = len(np.unique(features[:100])) <= _COARSE
    has_collapsed = len(set(digests)) <= len({sample.identity for sample in samples})
    return [None] * len(samples) if is_coarse or has_collapsed else digests
