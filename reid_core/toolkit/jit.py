"""Numba, set up the way the pipeline needs it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from reid_core.components.provenance import code_fingerprint

# Everything that helps vectorisation, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}
_fingerprint = cache(code_fingerprint)

log = logging.getLogger(__name__)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # Numba notices edits to the function's own file only. With a digest of all that the file
    # imports in the cache's file name, an edit to a helper elsewhere compiles it afresh too.
    if digest := _fingerprint(function.__module__, whole_packages=False):
        function.__qualname__ += f"_{digest[:8]}"
        with suppress(RuntimeError):  # Neither the package nor the home folder can be written to.
            compiled.enable_caching()
    return compiled


def helper[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels may call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


def kernel_input(images: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Check a batch's shape, since kernels do not, and give it the one layout they compile for."""
    if images.shape[1:] != (*size, 3) or images.dtype != np.uint8:
        raise ValueError(
            f"Expected uint8 (n, {size[0]}, {size[1]}, 3), not {images.dtype} {images.shape}."
        )
    return np.require(images, requirements=["C", "W"])


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause the first time that anything is compiled."""

    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced:
            self.announced = True
            log.info("Compiling kernels. This happens once after installing or editing them.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
