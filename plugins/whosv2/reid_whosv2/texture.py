"""WHOSv2's texture parts, HOG and LBP, on the window left after trimming the margins."""

import math

import numpy as np
from numpy import float32 as f32

from reid_core.contracts import Floats, Images
from reid_core.toolkit.jit import helper
from reid_core.toolkit.pixels import circular_vote, grey, quarter_turns, scale_to_unit
from reid_whosv2.colour import HEIGHT, MARGIN, WIDTH

ROWS, COLUMNS = HEIGHT - 2 * MARGIN, WIDTH - 2 * MARGIN
HOG_CELL, HOG_BINS, HOG_CLIP = 8, 4, 0.25
HOG_ROWS, HOG_COLUMNS = ROWS // HOG_CELL, COLUMNS // HOG_CELL
HOG_LENGTH = (HOG_ROWS - 1) * (HOG_COLUMNS - 1) * 4 * HOG_BINS
LBP_CELL, LBP_BINS = 16, 58
LBP_ROWS, LBP_COLUMNS = ROWS // LBP_CELL, COLUMNS // LBP_CELL
LBP_LENGTH = LBP_ROWS * LBP_COLUMNS * LBP_BINS

# East, then clockwise.
_NEIGHBOURS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def _cell_shares(pixels: int, cell: int) -> Floats:
    """How each pixel's vote is shared between the cells along one axis: (cells, pixels)."""
    offsets = (np.arange(pixels) + 0.5) / cell - 0.5 - np.arange(pixels // cell)[:, None]
    return np.maximum(0, 1 - np.abs(offsets)).astype(f32)


def _uniform_patterns() -> Images:
    """VLFeat's bins: one for each circular run of ones, one for flat codes, one for the rest."""
    bins = np.full(256, 57, np.uint8)
    bins[[0, 255]] = 56
    for start in range(8):
        for length in range(1, 8):
            bins[sum(1 << (start + k) % 8 for k in range(length))] = 7 * start + length - 1
    return bins


_HOG_DOWN, _HOG_ACROSS = _cell_shares(ROWS, HOG_CELL), _cell_shares(COLUMNS, HOG_CELL)
_LBP_DOWN, _LBP_ACROSS = _cell_shares(ROWS, LBP_CELL), _cell_shares(COLUMNS, LBP_CELL)
_PATTERN_BINS = _uniform_patterns()


@helper
def hog(image: Images, out: Floats) -> None:
    """Write the blocks, as (columns, rows, 2×2 cells, orientations).

    1. Each pixel's gradient votes for its two nearest orientations.
    2. Votes are shared between the nearest 8×8 cells, first down and then across.
    3. Each block of 2×2 cells is scaled to unit length, clipped, and scaled again.
    """
    votes = _orientation_votes(image)
    cells = np.empty((HOG_ROWS, HOG_COLUMNS, HOG_BINS), f32)
    strip = np.empty((HOG_BINS, COLUMNS), f32)
    for i in range(HOG_ROWS):
        strip[:] = 0
        for y in range(ROWS):
            share = _HOG_DOWN[i, y]
            if share > 0:
                for k in range(HOG_BINS):
                    for x in range(COLUMNS):
                        strip[k, x] += share * votes[y, k, x]
        for j in range(HOG_COLUMNS):
            for k in range(HOG_BINS):
                total = f32(0)
                for x in range(COLUMNS):
                    total += _HOG_ACROSS[j, x] * strip[k, x]
                cells[i, j, k] = total

    blocks = out.reshape(HOG_COLUMNS - 1, HOG_ROWS - 1, 4 * HOG_BINS)
    for j in range(HOG_COLUMNS - 1):
        for i in range(HOG_ROWS - 1):
            block = blocks[j, i]
            for cell in range(4):
                for k in range(HOG_BINS):
                    block[cell * HOG_BINS + k] = cells[i + cell // 2, j + cell % 2, k]
            scale_to_unit(block)
            for k in range(4 * HOG_BINS):
                block[k] = min(block[k], f32(HOG_CLIP))
            scale_to_unit(block)


@helper
def _orientation_votes(image: Images) -> Floats:
    """(rows, orientations, columns), from the channel with the strongest gradient at each pixel."""
    padded = np.zeros((3, ROWS + 2, COLUMNS + 2), f32)
    for y in range(ROWS):
        for x in range(COLUMNS):
            for channel in range(3):
                padded[channel, y + 1, x + 1] = image[y + MARGIN, x + MARGIN, channel]
    votes = np.empty((ROWS, HOG_BINS, COLUMNS), f32)
    for y in range(ROWS):
        for x in range(COLUMNS):
            strongest = across = up = f32(0)
            for channel in range(3):
                gx = padded[channel, y + 1, x + 2] - padded[channel, y + 1, x]
                gy = padded[channel, y, x + 1] - padded[channel, y + 2, x + 1]
                if gx * gx + gy * gy > strongest:
                    strongest, across, up = gx * gx + gy * gy, gx, gy
            angle = quarter_turns(up, across)
            position = f32(2) * (angle + f32(2) if angle < 0 else angle) - f32(0.5)
            for k in range(HOG_BINS):
                votes[y, k, x] = math.sqrt(strongest) * circular_vote(position, k)
    return votes


@helper
def lbp(image: Images, out: Floats) -> None:
    """Write the histograms, as (patterns, columns, rows).

    1. Each grey pixel gets a bit for each brighter neighbour, and that code's uniform pattern.
    2. Its vote is shared between the nearest 16×16 cells, first across and then down.
    3. Each cell's histogram is scaled to sum to one, and rooted.
    """
    window = np.empty((ROWS, COLUMNS), np.uint8)
    for y in range(ROWS):
        for x in range(COLUMNS):
            row, column = y + MARGIN, x + MARGIN
            window[y, x] = grey(image[row, column, 0], image[row, column, 1], image[row, column, 2])

    cells = np.zeros((LBP_ROWS, LBP_COLUMNS, LBP_BINS), f32)
    strip = np.empty((LBP_COLUMNS, LBP_BINS), f32)
    codes = np.empty(COLUMNS - 2, np.uint8)
    for y in range(ROWS - 2):
        for x in range(COLUMNS - 2):
            code = 0
            for bit, (down, right) in enumerate(_NEIGHBOURS):
                code |= (window[y + 1 + down, x + 1 + right] > window[y + 1, x + 1]) << bit
            codes[x] = code
        strip[:] = 0
        for x in range(COLUMNS - 2):
            pattern = _PATTERN_BINS[codes[x]]
            for j in range(LBP_COLUMNS):
                strip[j, pattern] += _LBP_ACROSS[j, x + 1]
        for i in range(LBP_ROWS):
            share = _LBP_DOWN[i, y + 1]
            if share > 0:
                for j in range(LBP_COLUMNS):
                    for k in range(LBP_BINS):
                        cells[i, j, k] += share * strip[j, k]

    ordered = out.reshape(LBP_BINS, LBP_COLUMNS, LBP_ROWS)
    for i in range(LBP_ROWS):
        for j in range(LBP_COLUMNS):
            total = cells[i, j].sum()
            for k in range(LBP_BINS):
                ordered[k, j, i] = math.sqrt(cells[i, j, k] / total)
