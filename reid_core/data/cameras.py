"""The one rule for "same camera"."""

import numpy as np

from reid_core.data.dataset import Indices


def has_several(*cameras: Indices) -> bool:
    """Whether these codes name more than one camera. −1 names none."""
    return bool(np.count_nonzero(np.unique(np.concatenate(cameras)) >= 0) > 1)


def viewpoints(cameras: Indices) -> Indices:
    """Codes that are equal where two images count as coming from the same camera.

    That takes both naming it, in data that names several. Any other image is a viewpoint of its
    own, and so pairs with every image.
    """
    own = cameras.max(initial=-1) + 1 + np.arange(len(cameras))
    return np.where(cameras >= 0, cameras, own) if has_several(cameras) else own


def viewpoints_of_both(first: Indices, second: Indices) -> tuple[Indices, Indices]:
    """`viewpoints`, for queries and their gallery."""
    together = viewpoints(np.concatenate([first, second]))
    return together[: len(first)], together[len(first) :]
