"""The .npz layout that `extract` writes and `score` reads. It never needs pickle."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reid_core.data.dataset import SPLITS, Indices, Sample, Split
from reid_core.data.outputs import replacing
from reid_core.errors import InputError, some_of

_LABELS = ("identity", "camera", "split")
_NAMES = ("features", "path", "box", "valid", "model", *_LABELS)


def to_arrays(features: NDArray[np.float32], samples: Sequence[Sample]) -> dict[str, NDArray[Any]]:
    """A label is left out if no sample has it, and is empty for a sample that lacks it."""
    arrays = {"features": features, "path": np.array([sample.path for sample in samples])}
    for name in (*_LABELS, "track"):
        if any(values := [getattr(sample, name) or "" for sample in samples]):
            arrays[name] = np.array(values)
    if any(sample.box for sample in samples):
        arrays["box"] = np.array([sample.box or (0, 0, 0, 0) for sample in samples], np.float64)
        arrays["valid"] = ~np.isnan(features[:, 0])
    return arrays


def with_gaps(vectors: NDArray[np.float32], rows: Indices, count: int) -> NDArray[np.float32]:
    """Put vectors at these of `count` rows. The rest are NaN, which can match nothing."""
    if len(rows) == count:
        return vectors
    spaced = np.full((count, vectors.shape[1]), np.nan, np.float32)
    spaced[rows] = vectors
    return spaced


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {name: archive[name] for name in archive.files if name.lower() in _NAMES}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise InputError(f"{path} is not a whole .npz file. Write it with numpy.savez.") from None
    except ValueError as error:
        raise InputError(
            f"Cannot read {path}: {error}. Save only numbers and text: use .astype(str) on labels."
        ) from None


def from_arrays(given: Mapping[str, ArrayLike]) -> tuple[NDArray[Any], list[Sample]]:
    """Check anyone's arrays, and turn their labels into samples. Invalid rows are left out."""
    arrays = {name.lower(): np.asarray(array) for name, array in given.items()}
    if missing := [name for name in ("features", "identity") if name not in arrays]:
        raise InputError(
            f"The array {' and '.join(missing)} is missing. We read features (one row for each "
            "image) and identity, and camera, split and path if they are there."
        )
    features = arrays["features"]
    if features.ndim != 2 or not features.size or features.dtype.kind not in "biuf":
        raise InputError(
            "features must be numbers, with one row for each image, "
            f"not {features.dtype} of shape {features.shape}."
        )
    count = len(features)
    valid = arrays.get("valid", np.ones(count)).astype(bool)
    if valid.shape != (count,) or not valid.any():
        raise InputError(f"valid must have the shape ({count},), and be true for some row.")
    if len(broken := np.flatnonzero(valid & ~np.isfinite(features).all(axis=1))):
        raise InputError(f"features has NaN or infinite values in rows {some_of(broken.tolist())}.")

    paths, identities, cameras, splits = (_text(arrays, n, count) for n in ("path", *_LABELS))
    splits = [split.lower() for split in splits]
    if unknown := sorted(set(splits) - {*SPLITS, ""}):
        raise InputError(f"split must be {', '.join(SPLITS)} or empty, not {some_of(unknown)}.")
    boxes = arrays.get("box", np.zeros((count, 4)))
    if boxes.shape != (count, 4):
        raise InputError(f"box must have the shape ({count}, 4), not {boxes.shape}.")
    return features if valid.all() else features[valid], [
        Sample(
            paths[row] or f"row {row}",
            identities[row] or None,
            cameras[row] or None,
            cast(Split, splits[row]) or None,
            tuple(box) if any(box) else None,
        )
        for row, box in enumerate(boxes.tolist())
        if valid[row]
    ]


def _text(arrays: Mapping[str, NDArray[Any]], name: str, count: int) -> list[str]:
    if name not in arrays:
        return [""] * count
    values = arrays[name]
    if values.size != count or count not in values.shape:
        raise InputError(f"{name} has the shape {values.shape}, but features has {count:,} rows.")
    if values.dtype.kind == "f":  # As MATLAB and pandas store whole numbers, with NaN for none.
        return ["" if np.isnan(value) else f"{value:.17g}" for value in values.ravel().tolist()]
    text = np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return [str(value).strip() for value in text.ravel().tolist()]
