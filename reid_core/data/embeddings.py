"""The .npz layout that `extract` writes and `score` reads. It never needs pickle."""

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reid_core.data.dataset import SPLITS, Dataset, Indices, Sample
from reid_core.data.outputs import Output
from reid_core.data.times import parse_time, plain_time
from reid_core.errors import InputError, some_of

Arrays = dict[str, NDArray[Any]]

_LABELS = ("identity", "camera", "split", "track", "recording")
_NAMES = ("features", "path", "box", "valid", "model", "digest", "time", "frame", *_LABELS)
_SIGNATURE = b"reid-core"
"""The archive's comment, which NumPy ignores, and leaves out when a user saves the arrays again."""
_UNSIGNED = re.compile(
    r"features:f4 path:U( identity:U)?( camera:U)?( split:U)?( track:U)?( box:f8 valid:b1)?"
    r"( model:U)?"
)
"""The names, types and order of the arrays that we wrote before there was a signature."""


def to_arrays(
    features: NDArray[np.float32], samples: Sequence[Sample], digests: Sequence[bytes]
) -> Arrays:
    """A label is left out if no sample has it, and is empty or NaN for a sample that lacks it."""
    arrays = {
        "features": features,
        "path": np.array([sample.path for sample in samples]),
        "digest": np.array([digest.hex() for digest in digests]),
    }
    columns = {name: [getattr(sample, name) for sample in samples] for name in (*_LABELS, "frame")}
    columns["time"] = [plain_time(sample.time) for sample in samples]
    for name, values in columns.items():
        if kinds := {type(value) for value in values if value is not None}:
            gap = "" if any(issubclass(kind, str) for kind in kinds) else np.nan
            arrays[name] = np.array([gap if value is None else value for value in values])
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


def _is_ours(file: BinaryIO) -> bool:
    def described(name: str) -> str:
        with archive.open(name) as array:
            np.lib.format.read_magic(array)
            kind = np.lib.format.read_array_header_1_0(array)[2]
        return f"{name.removesuffix('.npy')}:{'U' if kind.kind == 'U' else kind.str[1:]}"

    try:
        with zipfile.ZipFile(file) as archive:
            if archive.comment == _SIGNATURE:
                return True
            plain = not any(
                entry.compress_type or entry.flag_bits & 1 for entry in archive.filelist
            )
            return plain and bool(_UNSIGNED.fullmatch(" ".join(map(described, archive.namelist()))))
    except zipfile.BadZipFile, EOFError:
        return False


NPZ = Output("a file of embeddings", _is_ours, (".npz",))


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with NPZ.writing(path) as partial, partial.open("r+b") as file:
        np.savez(file, **arrays)
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = _SIGNATURE


def load_arrays(path: Path) -> Arrays:
    try:
        with (
            path.expanduser().open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            return {name: archive[name] for name in archive.files if name.lower() in _NAMES}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise InputError(f"{path} is not a whole .npz file. Write it with numpy.savez.") from None
    except ValueError as error:
        raise InputError(
            f"Cannot read {path}: {error}. Save only numbers and text: use .astype(str) on labels."
        ) from None


def arrays_in(data: object) -> Mapping[str, ArrayLike] | None:
    """The embeddings that an argument gives, as a mapping or as one .npz file. None if neither."""
    if isinstance(data, Mapping):
        return data
    sources = data if isinstance(data, list | tuple) else [data]
    files = [Path(s).expanduser() for s in sources if isinstance(s, str | PathLike)]
    if not any(file.suffix.lower() == ".npz" for file in files):
        return None
    if len(sources) > 1:
        raise InputError("Give one .npz file alone, or embed all the data into one.")
    return load_arrays(files[0])


def as_dataset(samples: Sequence[Sample]) -> Dataset:
    """For what `from_arrays` gives."""
    is_labelled = any(sample.identity for sample in samples)
    return Dataset(samples, labels_from="the file's arrays" if is_labelled else "")


def from_arrays(given: Mapping[str, ArrayLike]) -> tuple[NDArray[Any], list[Sample]]:
    """Check anyone's arrays, and turn their labels into samples. Invalid rows are left out."""
    arrays = _known(given)
    if "features" not in arrays:
        raise InputError(
            "The array features is missing. We read features (one row for each image), "
            "and identity, camera, split, track, time and path if they are there."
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

    splits = [split.lower() for split in _text(arrays, "split")]
    if unknown := sorted(set(splits) - {*SPLITS, ""}):
        raise InputError(f"split must be {', '.join(SPLITS)} or empty, not {some_of(unknown)}.")
    boxes = arrays.get("box", np.zeros((count, 4)))
    if boxes.shape != (count, 4):
        raise InputError(f"box must have the shape ({count}, 4), not {boxes.shape}.")
    columns: dict[str, list[Any]] = {
        **{name: [text or None for text in _text(arrays, name)] for name in _LABELS},
        "path": [path or f"row {row}" for row, path in enumerate(_text(arrays, "path"))],
        "split": [split or None for split in splits],
        "box": [tuple(box) if any(box) else None for box in boxes.tolist()],
        "time": _parsed(arrays, "time", parse_time),
        "frame": _parsed(arrays, "frame", int),
    }
    samples = [
        Sample(**{name: values[row] for name, values in columns.items()})
        for row in np.flatnonzero(valid).tolist()
    ]
    return features if valid.all() else features[valid], samples


def digests_in(given: Mapping[str, ArrayLike]) -> list[bytes | None]:
    """`Picture.digest()` for each sample that `from_arrays` gives, where the arrays have it."""
    arrays = _known(given)
    digests = _parsed(arrays, "digest", bytes.fromhex)
    return list(compress(digests, arrays["valid"])) if "valid" in arrays else digests


def _known(given: Mapping[str, ArrayLike]) -> Arrays:
    return {name.lower(): np.asarray(given[name]) for name in given if name.lower() in _NAMES}


def _parsed[T](arrays: Arrays, name: str, parse: Callable[[str], T]) -> list[T | None]:
    texts = _text(arrays, name)
    try:
        return [parse(text) if text else None for text in texts]
    except ValueError as error:
        raise InputError(f"Cannot read the array {name}: {error}. Mend or rename it.") from None


def _text(arrays: Arrays, name: str) -> list[str]:
    count = len(arrays["features"])
    if name not in arrays:
        return [""] * count
    values = arrays[name]
    if values.size != count or count not in values.shape:
        raise InputError(f"{name} has the shape {values.shape}, but features has {count:,} rows.")
    if values.dtype.kind == "f":  # As MATLAB and pandas store whole numbers, with NaN for none.
        return ["" if np.isnan(value) else f"{value:.17g}" for value in values.ravel().tolist()]
    if values.dtype.kind == "M":
        values = np.where(np.isnat(values), "", np.datetime_as_string(values, "us"))
    text = np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return ["" if value is None else str(value).strip() for value in text.ravel().tolist()]
