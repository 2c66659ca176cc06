"""Sparse, separable maps from feature maps to tiles, and their transposes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy import uint64 as u64
from numpy.typing import NDArray
from torch import Tensor

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.toolkit.jit import helper, kernel

TERMS = 5
"""How many inputs are summed in one sweep over the channels."""

Sweeps = tuple[Indices, Indices, Floats]
"""A sparse matrix. For each sweep: the output that it adds to, its inputs, and their weights."""
Grids = tuple[Floats, Indices, int]
"""Flat values, where each cell of the first image starts in them, and the step to the next."""
Map = Callable[[Tensor], Tensor]


class Tiling:
    """Takes (images, channels, height, width) to (products, images × tiles, channels).

    It is given a matrix for each axis, of tiles × products × pixels.
    """

    def __init__(self, down: NDArray[Any], across: NDArray[Any]) -> None:
        (tall, rows, height), (wide, columns, width) = down.shape, across.shape
        self._products, self._tiles = rows * columns, tall * wide
        self._pixel = np.arange(height * width).reshape(height, width)
        y, row, x, column = np.indices((tall, rows, wide, columns)).reshape(4, tall * rows, -1)
        self._product, self._tile = row * columns + column, y * wide + x
        down, across = down.reshape(-1, height), across.reshape(-1, width)
        self._there = _sweeps(down), _sweeps(across)
        self._back = _sweeps(down.T), _sweeps(across.T)

    def spread(self, maps: Tensor) -> Tensor:
        return _Linear.apply(maps, self._spread, self._collect)  # type: ignore[no-untyped-call,unused-ignore]

    def collect(self, tiles: Tensor) -> Tensor:
        """The transpose of `spread`."""
        return _Linear.apply(tiles, self._collect, self._spread)  # type: ignore[no-untyped-call,unused-ignore]

    def _spread(self, maps: Tensor) -> Tensor:
        count, channels = maps.shape[:2]
        tiles = torch.empty(self._products, count * self._tiles, channels)
        _mix(self._of_maps(maps), self._of_tiles(tiles), *self._there, count, channels)
        return tiles

    def _collect(self, tiles: Tensor) -> Tensor:
        count, channels = tiles.shape[1] // self._tiles, tiles.shape[2]
        maps = torch.empty(count, channels, *self._pixel.shape, memory_format=torch.channels_last)
        _mix(self._of_tiles(tiles), self._of_maps(maps), *self._back, count, channels)
        return maps

    def _of_maps(self, maps: Tensor) -> Grids:
        values = maps.detach().permute(0, 2, 3, 1).contiguous().numpy().ravel()
        return values, self._pixel * maps.shape[1], self._pixel.size * maps.shape[1]

    def _of_tiles(self, tiles: Tensor) -> Grids:
        _, count, channels = tiles.shape
        starts = (self._product * count + self._tile) * channels
        return tiles.detach().numpy().ravel(), starts, self._tiles * channels


class _Linear(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    """A linear map's gradient is its transpose."""

    @staticmethod
    def forward(context: Any, values: Tensor, function: Map, transpose: Map) -> Tensor:
        context.transpose = transpose
        return function(values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transpose(*gradients), None, None


def _sweeps(matrix: NDArray[Any]) -> Sweeps:
    sweeps = []
    for output, row in enumerate(matrix):
        used = np.flatnonzero(np.abs(row) > 1e-9)
        for start in range(0, max(len(used), 1), TERMS):
            inputs = used[start : start + TERMS]
            spare = 0, TERMS - len(inputs)
            sweeps.append((output, np.pad(inputs, spare), np.pad(row[inputs], spare)))
    outputs, sources, weights = zip(*sweeps, strict=True)
    return np.array(outputs), np.array(sources), np.array(weights, np.float32)


@kernel
def _mix(source: Grids, target: Grids, down: Sweeps, across: Sweeps, count: int, size: int) -> None:
    """An image at a time, so that what lies between its two passes stays in the cache."""
    (inputs, reads, read_step), (outputs, writes, write_step) = source, target
    height, width = reads.shape[0], writes.shape[1]
    between = np.empty(height * width * size, np.float32)
    starts = np.arange(0, len(between), size).reshape(height, width)
    for n in range(count):
        _mix_rows(inputs[n * read_step :], reads, between, starts, across, size)
        _mix_rows(between, starts.T, outputs[n * write_step :], writes.T, down, size)


@helper
def _mix_rows(
    source: Floats, reads: Indices, target: Floats, writes: Indices, sweeps: Sweeps, size: int
) -> None:
    outputs, inputs, weights = sweeps
    for y in range(len(reads)):
        for s in range(len(outputs)):
            to, adds = u64(writes[y, outputs[s]]), s > 0 and outputs[s - 1] == outputs[s]
            a, p = u64(reads[y, inputs[s, 0]]), weights[s, 0]
            b, q = u64(reads[y, inputs[s, 1]]), weights[s, 1]
            c, r = u64(reads[y, inputs[s, 2]]), weights[s, 2]
            d, t = u64(reads[y, inputs[s, 3]]), weights[s, 3]
            e, u = u64(reads[y, inputs[s, 4]]), weights[s, 4]
            for i in range(u64(size)):
                total = p * source[a + i] + q * source[b + i] + r * source[c + i]
                total += t * source[d + i] + u * source[e + i]
                target[to + i] = target[to + i] + total if adds else total
