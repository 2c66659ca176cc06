"""3×3 convolutions by Winograd's minimal filtering, which PyTorch lacks on processors.

Along one axis, y = A·((G·w) ⊙ (B·x)) gives four outputs from six products instead of twelve. Along
both, that is a quarter of the work. Every step is a matrix product, so autograd needs no help.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

POINTS = (0, 1, -1, 2, -0.5)
"""Where the polynomials are evaluated, besides infinity. These keep float32's error near 1e-5."""
TILE = len(POINTS) - 1
# With few channels, few pixels or long sides, the transforms cost more than they save.
MIN_CHANNELS, MIN_PIXELS, SIDES_PER_CHANNEL = 128, 128, 0.25


class Axis(NamedTuple):
    spread: Tensor
    """B for every tile, with the zero padding built in: tiles × products × inputs."""
    taps: Tensor
    """G: products × 3."""
    collect: Tensor
    """A for every tile: outputs × tiles × products."""


@cache
@torch.inference_mode(False)  # Else a later training could not use the cached tensors.
def _axis(size: int, stride: int) -> Axis:
    return Axis(*(torch.tensor(np.array(m), dtype=torch.float32) for m in _matrices(size, stride)))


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
        if count * height * width < MIN_PIXELS or height + width > SIDES_PER_CHANNEL * channels:
            return nn.functional.conv2d(inputs, self.weight, self.bias, self.stride, padding=1)
        down, across = map(_axis, (height, width), self.stride, strict=True)
        filters = self._frozen.get((height, width))
        if filters is None:
            taps = torch.einsum("bx,ay->bayx", across.taps, down.taps).reshape(-1, 9)
            filters = taps @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
            filters = filters.view(len(taps), channels, -1)
            if not self.weight.requires_grad:
                self._frozen[height, width] = filters

        # With images and channels innermost, each transform is a few long matrix products.
        columns = inputs.permute(3, 2, 0, 1).reshape(width, -1)
        spread, collect = down.spread.transpose(0, 1).flatten(0, 1), down.collect.mT.flatten(1)
        tiles = []
        for tile in across.spread:
            values = _each(spread, tile @ columns).view(len(filters), -1, channels)
            tiles.append(_each(collect, values.bmm(filters).view(len(tile), -1)))
        values = across.collect.flatten(1) @ (torch.cat(tiles) if len(tiles) > 1 else tiles[0])
        outputs = values.view(len(values), len(collect), count, -1).permute(2, 3, 1, 0)
        outputs = outputs.contiguous(memory_format=torch.channels_last)
        return outputs if self.bias is None else outputs.add_(self.bias[:, None, None])


def _each(matrix: Tensor, rows: Tensor) -> Tensor:
    """Multiply every row, seen as a matrix itself, from the left."""
    stack = rows.view(len(rows), matrix.shape[1], -1)
    return matrix.expand(len(rows), -1, -1).bmm(stack).flatten(1)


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
