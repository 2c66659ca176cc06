"""Tables from a colour to the probabilities of the eleven basic colour names.

Row R//8 + 32·(G//8) + 1024·(B//8) holds a colour's probabilities, as in van de Weijer's w2c.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from reid_core import InputError
from reid_core.contracts import Floats, Images
from reid_core.toolkit.colour import to_lab

NAMES = "black blue brown grey green orange pink purple red white yellow".split()  # noqa: SIM905
SHAPE = (32**3, len(NAMES))
BANDWIDTH = 15


@cache
def survey_table() -> Floats:
    """Smooth the XKCD survey's colours over Lab, with every basic name weighing the same in all.

    A colour belongs to the last basic name in its own: "greenish blue" is a blue.
    """
    survey = Path(__file__).with_name("xkcd.txt").read_text("utf-8").splitlines()[1:]
    examples: dict[str, list[bytes]] = {name: [] for name in NAMES}
    for line in survey:
        if terms := [word for word in re.findall("[a-z]+", line[7:]) if word in NAMES]:
            examples[terms[-1]].append(bytes.fromhex(line[:6]))

    blue, green, red = np.indices((32, 32, 32), np.uint8).reshape(3, -1) * 8 + 4
    cells = _perceived(np.stack([red, green, blue], axis=1))
    table = np.empty(SHAPE)
    for column, name in enumerate(NAMES):
        points = _perceived(np.array([list(colour) for colour in examples[name]], np.uint8))
        squares = (cells**2).sum(axis=1)[:, None] - 2 * cells @ points.T + (points**2).sum(axis=1)
        table[:, column] = np.exp(-squares / (2 * BANDWIDTH**2)).mean(axis=1)
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def _perceived(colours: Images) -> np.ndarray:
    """Lab with chroma c moved to 8√c, since a little colour already changes what people call it."""
    points = to_lab(colours).astype(np.float64)
    points[:, 1:] *= 8 / np.sqrt(np.maximum(np.hypot(points[:, 1], points[:, 2]), 1e-6))[:, None]
    return points


def load_table(path: Path) -> Floats:
    """A user's table, from a MATLAB or .npy file."""
    try:
        is_matlab = path.suffix.lower() == ".mat"
        found = loadmat(path).values() if is_matlab else [np.lib.format.open_memmap(path, "r")]
    except (OSError, ValueError, NotImplementedError, MatReadError) as error:
        raise InputError(
            f"Cannot read the colour-name table {path} as .mat or .npy: {error}"
        ) from None
    tables = [array for array in found if np.shape(array) == SHAPE and array.dtype.kind in "iuf"]
    if len(tables) != 1 or not (np.isfinite(tables[0]) & (tables[0] >= 0)).all():
        raise InputError(f"{path} must hold one {SHAPE[0]}×{SHAPE[1]} table of probabilities.")
    return np.array(tables[0], np.float32, order="C")
