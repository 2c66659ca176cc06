"""The gallery file: one SQLite database with a model, embeddings, labels and thumbnails.

It uses a rollback journal, not a write-ahead log, so that it is a single file between commands and
an erased row has nowhere else to linger.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.errors import InputError
from reid_core.toolkit.parallel import runs

APPLICATION, VERSION = int.from_bytes(b"reid"), 1
PATIENCE = 30.0
"""How many seconds to wait for another process to let go of the file."""
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE model (part INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE images (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
        identity TEXT NOT NULL, camera TEXT, path TEXT NOT NULL, box TEXT)""",
    "CREATE INDEX by_identity ON images (identity)",
    "CREATE TABLE embeddings (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "CREATE TABLE thumbnails (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)",
)
_MODEL_PART = 1 << 27


@dataclass(frozen=True)
class Entry:
    digest: bytes
    identity: str
    camera: str | None
    path: str
    box: str | None
    thumbnail: bytes | None


class GalleryFile:
    """An open gallery. Use its other methods inside `transaction`."""

    def __init__(self, path: Path, create: bool = False) -> None:
        if not (create or path.exists()):
            raise InputError(f"{path} does not exist. `reid gallery add` makes a gallery.")
        self.path = path
        with self._explained():
            self._database = sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)
            self._database.execute("PRAGMA page_size = 16384")
            self._database.execute("PRAGMA secure_delete = ON")
            # Spilling locks readers out, so it waits until half a gigabyte has been written.
            self._database.execute("PRAGMA cache_spill = 32768")

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        with self._explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if not self.is_new():
                self._check_format()
            yield

    def is_new(self) -> bool:
        """Whether nothing was ever committed, as when a first add is interrupted."""
        return not self._one("SELECT count(*) FROM sqlite_master")

    def create(self, model: bytes, model_id: str) -> None:
        for statement in _SCHEMA:
            self._database.execute(statement)
        parts = ([memoryview(model)[run]] for run in runs(len(model), _MODEL_PART))
        self._database.executemany("INSERT INTO model VALUES (NULL, ?)", parts)
        self.note("model", model_id)

    def model(self) -> bytes:
        parts = self._database.execute("SELECT content FROM model ORDER BY part")
        return b"".join(content for (content,) in parts)

    def fact(self, name: str) -> Any:
        return self._one("SELECT value FROM facts WHERE name = ?", name)

    def note(self, name: str, value: object) -> None:
        self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def identity_of(self, digest: bytes) -> str | None:
        return self._one("SELECT identity FROM images WHERE digest = ?", digest)

    def insert(self, entry: Entry, vector: Floats) -> None:
        row = self._database.execute(
            "INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?)",
            (entry.digest, entry.identity, entry.camera, entry.path, entry.box),
        ).lastrowid
        self._database.execute(
            "INSERT INTO embeddings VALUES (?, ?)", (row, vector.astype("<f4").tobytes())
        )
        if entry.thumbnail:
            self._database.execute("INSERT INTO thumbnails VALUES (?, ?)", (row, entry.thumbnail))

    def delete(self, identity: str) -> int:
        own = "SELECT id FROM images WHERE identity = ?"
        for table in ("embeddings", "thumbnails"):
            self._database.execute(f"DELETE FROM {table} WHERE id IN ({own})", [identity])
        return self._database.execute("DELETE FROM images WHERE identity = ?", [identity]).rowcount

    def rewrite(self) -> None:
        """Rebuild the file from its live rows. It must not be inside a transaction."""
        with self._explained():
            self._database.execute("VACUUM")

    def people(self) -> dict[str, int]:
        return dict(
            self._database.execute("SELECT identity, count(*) FROM images GROUP BY identity")
        )

    def identities(self) -> list[str]:
        return [
            name for (name,) in self._database.execute("SELECT identity FROM images ORDER BY id")
        ]

    def count(self, after: int = 0) -> int:
        return self._one("SELECT count(*) FROM images WHERE id > ?", after)

    def last_id(self) -> int:
        return self._one("SELECT max(id) FROM images") or 0

    def embeddings(self, width: int, after: int = 0) -> tuple[Indices, Floats]:
        """The ids and the vectors of the images whose ids are above `after`."""
        count = self.count(after)
        ids, vectors = np.empty(count, np.int64), np.empty((count, width), np.float32)
        cursor = self._database.execute("SELECT id, vector FROM embeddings WHERE id > ?", [after])
        for run in runs(count, 256):
            ids[run], blobs = zip(*cursor.fetchmany(256), strict=True)
            vectors[run] = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, width)
        return ids, vectors

    def vectors(self, ids: Sequence[int], width: int) -> tuple[Indices, Floats]:
        """The ids and the vectors of those of these images that exist."""
        query = f"SELECT id, vector FROM embeddings WHERE id IN ({','.join('?' * len(ids))})"
        found = dict(self._database.execute(query, ids))
        vectors = np.frombuffer(b"".join(found.values()), "<f4").reshape(-1, width)
        return np.fromiter(found, np.int64), vectors

    def labels(self, image: int) -> tuple[str, str, str | None, str | None]:
        query = "SELECT identity, path, camera, box FROM images WHERE id = ?"
        return self._database.execute(query, [image]).fetchone()

    def thumbnail(self, image: int) -> bytes | None:
        return self._one("SELECT jpeg FROM thumbnails WHERE id = ?", image)

    def _one(self, query: str, *values: object) -> Any:
        row = self._database.execute(query, values).fetchone()
        return row and row[0]

    def _check_format(self) -> None:
        if self._one("PRAGMA application_id") != APPLICATION:
            raise InputError(f"{self.path} is a database, but not a reid-core gallery.")
        if (written := self._one("PRAGMA user_version")) > VERSION:
            raise InputError(
                f"{self.path} has the newer format version {written}, and this reid-core reads up "
                f"to {VERSION}. Upgrade reid-core."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # Locked, read-only, or out of space.
            if error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN:
                raise InputError(f"Cannot open {self.path} as a gallery file.") from None
            raise OSError(f"{self.path}: {error}. That step changed nothing.") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is not a whole reid-core gallery: {error}.") from None
