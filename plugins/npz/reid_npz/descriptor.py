"""The `npz` component."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images
from reid_core.data.dataset import Sample
from reid_core.data.embeddings import digests_in, from_arrays, load_arrays
from reid_core.data.files import files_at
from reid_core.errors import some_of


@dataclass
class Npz:
    """Looks each image up among the rows of the array `features`. Their order never counts.

    A row that has a `digest`, as `reid extract` and `reid embed` write, goes with that content.
    Any other goes with the image whose path ends in its `path`, and that has its `box`.
    """

    path: Annotated[Path, Setting("The .npz file, or a folder of them.")]
    strip: Annotated[str, Setting("A folder to drop from the start of the rows' paths.")] = ""

    size = (1, 1)

    def __post_init__(self) -> None:
        self._rows: dict[Hashable, Floats] = {}
        self._claims: dict[Hashable, tuple[bytes, str]] = {}

    def transform(self, images: Images) -> Floats:
        raise InputError("npz holds embeddings of known images, and cannot describe pixels.")

    def fetch_weights(self) -> None:
        self._rows = self._rows or self._read()

    def look_up(self, samples: Sequence[Sample], digests: Sequence[bytes]) -> Floats:
        self.fetch_weights()
        keys = list(map(self._key, samples, digests, strict=True))
        if missing := [sample for sample, key in zip(samples, keys, strict=True) if not key]:
            names = some_of([sample.name for sample in missing], 3)
            raise InputError(f"{self.path} has no row for {names}. {self._advice(missing[0])}")
        return np.stack([self._rows[key] for key in keys])

    def _key(self, sample: Sample, digest: bytes) -> Hashable:
        if digest in self._rows:
            return digest
        for key in ((ending, sample.box) for ending in _endings(sample.path)):
            if key in self._rows:
                content, name = self._claims.setdefault(key, (digest, sample.name))
                if content != digest:
                    raise InputError(
                        f"One row of {self.path} fits both {name} and {sample.name}. "
                        "Give its paths enough folders to tell them apart."
                    )
                return key
        return None

    def _advice(self, sample: Sample) -> str:
        paths = (key[0] for key in self._rows if isinstance(key, tuple))
        if similar := next((p for p in paths if p[-1:] == _parts(sample.path)[-1:]), None):
            return f"It has {'/'.join(similar)}. If the data moved, set strip to its old folder."
        return "Embed every training and test image, as it is now."

    def _read(self) -> dict[Hashable, Floats]:
        rows: dict[Hashable, Any] = {}
        strip, widths = _parts(self.strip), set()
        for file in (f for f in files_at(self.path) if f == self.path or f.suffix == ".npz"):
            arrays = load_arrays(file)
            features, samples = from_arrays(arrays)
            if not {"path", "digest"} & {name.lower() for name in arrays}:
                raise InputError(
                    f"{file} does not say which image each row belongs to. Add an array path."
                )
            widths.add(features.shape[1])
            for vector, sample, digest in zip(features, samples, digests_in(arrays), strict=True):
                parts = _parts(sample.path)
                ending = parts[len(strip) :] if parts[: len(strip)] == strip else parts
                first = rows.setdefault(digest or (ending, sample.box), vector)
                if not digest and first is not vector and not np.array_equal(first, vector):
                    raise InputError(f"{self.path} has different rows for {sample.name}. Keep one.")
        if len(widths) != 1:
            raise InputError(f"{self.path} must hold .npz files whose features are equally wide.")
        return rows


def _parts(path: str) -> tuple[str, ...]:
    """Names between either kind of slash, so that a file from any system serves."""
    names = os.path.normpath(path.replace("\\", "/")).replace("\\", "/").split("/")
    return tuple(name for name in names if name not in ("", ".", ".."))


def _endings(path: str) -> Iterator[tuple[str, ...]]:
    """Longest first: as the path was written, and then with its links followed."""
    for resolve in (os.path.abspath, os.path.realpath):
        parts = _parts(resolve(path))
        yield from (parts[start:] for start in range(len(parts)))
