"""3×3 convolutions by Winograd's minimal filtering, which PyTorch lacks on processors.

Along one axis, y = A·((G·w) ⊙ (B·x)) gives four outputs from six products instead of twelve. Along
both, that is a quarter of the work. B and A are sparse, and the sums over channels are matrix
products.
"""

from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from reid_core.contracts import Floats
from reid_ide.tiles import Tiling

POINTS = (0, 1, -1, 2, -0.5)
"""Where the polynomials are evaluated, besides infinity. These keep float32's error near 1e-5."""
TILE = len(POINTS) - 1
# With few channels or few pixels, the transforms cost more than they save.
MIN_CHANNELS, MIN_PIXELS = 64, 128


@cache
def _plan(size: tuple[int, int], stride: tuple[int, ...]) -> tuple[Tiling, Floats, Tiling]:
    """B with the zero padding built in, G, and Aᵀ, for both axes at once."""
    spreads, taps, collects = zip(*map(_matrices, size, stride), strict=True)
    return (
        Tiling(*map(np.array, spreads)),
        np.kron(*taps).astype(np.float32),
        Tiling(*(np.moveaxis(collect, 0, 2) for collect in map(np.array, collects))),
    )


def _matrices(size: int, stride: int) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
    if stride > 1:  # Nothing to save along this axis: each output is a tile of three products.
        windows = [np.eye(3, size, start - 1) for start in range(0, size, stride)]
        return windows, np.eye(3), np.eye(len(windows))[..., None].repeat(3, axis=2)
    if size == 2:  # Two padded inputs meet a 2×2 Toeplitz matrix, which takes three products.
        taps = [[0, 1, 0], [0, -1, 1], [1, -1, 0]]
        return [[[1, 1], [0, 1], [1, 0]]], taps, [[[1, 1, 0]], [[1, 0, 1]]]

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    windows = [np.eye(TILE + 2, size, start - 1) for start in range(0, size, TILE)]
    collect = np.kron(np.eye(len(windows)), evaluate(TILE).T)[:size].reshape(size, len(windows), -1)
    return np.linalg.inv(evaluate(TILE + 2)).T @ windows, evaluate(3), collect


class Winograd(nn.Module):  # type: ignore[misc,unused-ignore]
    """Stands in for a convolution, with the same parameters under the same names."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias
        self.stride = convolution.stride
        self._frozen: dict[tuple[int, int], Tensor] = {}
        if self.weight.requires_grad:  # In this layout, no step has to transpose it.
            self.weight.data = self.weight.permute(2, 3, 1, 0).contiguous().permute(3, 2, 0, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        count, channels, height, width = inputs.shape
        if count * height * width < MIN_PIXELS:
            return nn.functional.conv2d(inputs, self.weight, self.bias, self.stride, padding=1)
        before, taps, after = _plan((height, width), self.stride)
        filters = self._frozen.get((height, width))
        if filters is None:
            filters = torch.from_numpy(taps) @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
            filters = filters.view(len(taps), channels, -1)
            if not self.weight.requires_grad:
                self._frozen[height, width] = filters
        outputs = after.collect(before.spread(inputs).bmm(filters))
        return outputs if self.bias is None else outputs.add_(self.bias[:, None, None])


def use_winograd(network: nn.Module) -> None:
    """Replace the convolutions that gain by it."""
    for block in list(network.modules()):
        for name, layer in list(block.named_children()):
            if (
                type(layer) is nn.Conv2d
                and (layer.kernel_size, layer.padding_mode, layer.groups) == ((3, 3), "zeros", 1)
                and layer.padding == layer.dilation == (1, 1)
                and min(layer.stride) == 1
                and min(layer.in_channels, layer.out_channels) >= MIN_CHANNELS
            ):
                setattr(block, name, Winograd(layer))
