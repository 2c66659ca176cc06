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
from reid_core.data.trials import JUNK
from reid_core.errors import some_of

_COARSE = 16
"""Features with no more levels than this are codes, which different pictures may share."""


def label_by_content(
    samples: Sequence[Sample], digests: Sequence[bytes | None]
) -> tuple[Labels, list[str]]:
    """Labels whose `images` are equal for copies, and notes for the reader.

    A copy under another identity stays a wrong match, so that bad labels never raise a score.
    """
    content_at: dict[Hashable, Hashable] = {}
    codes: dict[tuple[Hashable, str | None], int] = {}
    images, contents = [], []
    for sample, digest in zip(samples, digests, strict=True):
        place = sample.path, sample.box
        contents.append(content := content_at.setdefault(place, digest or place))
        images.append(codes.setdefault((content, sample.identity), len(codes)))
    owners = Counter(content for content, identity in codes if identity not in (None, JUNK))
    disputed = [s.name for s, content in zip(samples, contents, strict=True) if owners[content] > 1]
    notes = []
    if copies := len(content_at) - len(set(contents)):
        notes.append(f"Images that are copies of another, and so no match for it: {copies:,}.")
    if disputed:
        notes.append(f"The same picture has several identities: {some_of(disputed, 4)}.")
    return replace(Labels.of(samples), images=np.array(images, np.int64)), notes


def row_digests(features: NDArray[Any], samples: Sequence[Sample]) -> list[bytes | None]:
    """Stand-ins for the pictures' digests: only copies have exactly the same features.

    That does not hold for coarse codes, or for features that have collapsed to one for each person.
    """
    digests: list[bytes | None] = [hashlib.sha256(row.tobytes()).digest() for row in features]
    is_coarse = len(np.unique(features[:100])) <= _COARSE
    has_collapsed = len(set(digests)) <= len({sample.identity for sample in samples})
    return [None] * len(samples) if is_coarse or has_collapsed else digests
