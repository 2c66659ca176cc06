"""Which gallery images count as right for each query."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from reid_core import InputError
from reid_core.contracts import Labels
from reid_core.data.cameras import has_several, viewpoints_of_both


class Matches:
    """For each query: `own`, the gallery images of its identity, and `right`, those that count."""

    def __init__(self, query: Labels, gallery: Labels) -> None:
        self.query, self.gallery = query, gallery
        asked_from, seen_from = viewpoints_of_both(query.cameras, gallery.cameras)
        self._asked_from, self._seen_from = asked_from, seen_from

        order = np.argsort(gallery.identities, kind="stable")
        starts, stops = (
            gallery.identities[order].searchsorted(query.identities, side)
            for side in ("left", "right")
        )
        self.own = [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
        self.right = []
        any_other_image = False
        for own, viewpoint, image in zip(self.own, asked_from, query.images, strict=True):
            others = own[gallery.images[own] != image]
            any_other_image |= len(others) > 0
            self.right.append(others[seen_from[others] != viewpoint])

        if not any(map(len, self.right)):
            raise InputError(f"No query has a possible match: {self._why_none(any_other_image)}")

    def share_camera(self, queries: slice) -> NDArray[np.bool]:
        """A row for each of these queries, and a column for each gallery image."""
        return self._asked_from[queries, None] == self._seen_from

    def notes(self) -> Iterator[str]:
        if len(np.unique(self.gallery.identities)) == 1:
            yield "The gallery holds one identity, so no match can be wrong."
        cameras = np.union1d(self.query.cameras, self.gallery.cameras)
        if not has_several(cameras):
            seen = "The data has one camera" if cameras.max() >= 0 else "No cameras are named"
            yield f"{seen}, so only the query image itself is excluded from its gallery."
        elif cameras.min() < 0:
            yield "Some images name no camera, so the camera rule does not apply to them."

    def _why_none(self, any_other_image: bool) -> str:
        if any_other_image:
            return (
                "the camera rule removed them all. Every match comes from its query's own camera. "
                "Add other views, or leave the cameras unnamed to score within a camera."
            )
        if any(map(len, self.own)):
            return "each one's only image is the query itself. People need at least two images."
        return "the queries and the gallery have no shared identities. Check the labels."
