"""The gallery file: one SQLite database with a model, people, their tracks and their images.

It uses a rollback journal, not a write-ahead log, so that it is a single file between commands and
an erased row has nowhere else to linger. It also means that nothing commits while anyone reads.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reid_core.data.outputs import PRIVATE
from reid_core.errors import InputError
from reid_core.gallery import schema
from reid_core.toolkit.parallel import runs

PATIENCE = 120.0
"""How many seconds to wait for another connection to let go of the file."""
AMONG = "IN (SELECT value FROM json_each(?))"
"""For a list of any length, given as `listed` makes it."""
LABELLED = "FROM images JOIN tracks ON tracks.id = track JOIN people ON people.id = person"
_MODEL_PART = 1 << 27


class ReadOnlyError(OSError):
    """The file, or the folder that its journal needs, cannot be written."""


def listed(ids: Iterable[int]) -> str:
    return json.dumps([int(number) for number in ids])


class GalleryFile:
    """A connection, for one thread at a time. Use its other methods inside `transaction`."""

    def __init__(self, path: Path, create: bool = False, patience: float = PATIENCE) -> None:
        if create:
            # Closing a file that this process has locked would drop the locks, so never reopen it.
            with suppress(FileExistsError):
                path.resolve().touch(PRIVATE, exist_ok=False)
        elif not path.exists():
            raise InputError(f"{path} does not exist. `reid gallery add` makes a gallery.")
        self.path = path
        self.version = 0
        """The format, as of this transaction. It is 0 if nothing was ever committed."""
        with self._explained():
            self.database = sqlite3.connect(
                path, timeout=patience, isolation_level=None, check_same_thread=False
            )
            self.run("PRAGMA page_size = 16384")
            self.run("PRAGMA secure_delete = ON")

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        with self._explained(), self.database:
            if write:  # Spilling locks readers out, so it waits for half a gigabyte.
                self.run("PRAGMA cache_spill = 32768")
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            self.version = self._format()
            yield

    def run(self, query: str, *values: object) -> sqlite3.Cursor:
        return self.database.execute(query, values)

    def run_each(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        self.database.executemany(query, rows)

    def one(self, query: str, *values: object) -> Any:
        row = self.run(query, *values).fetchone()
        return row and row[0]

    def column(self, query: str, *values: object) -> list[Any]:
        return [value for (value,) in self.run(query, *values)]

    def fact(self, name: str) -> Any:
        return self.one("SELECT value FROM facts WHERE name = ?", name)

    def note(self, name: str, value: object) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", name, value)

    def renew(self, name: str) -> None:
        """Give a fact a value that it never had, in this file or in any copy of it."""
        self.note(name, secrets.token_hex(8))

    @property
    def revision(self) -> int:
        return self.fact("revision")

    def advance(self) -> int:
        """Start a new revision. Every change to people, tracks or images calls this first."""
        self.note("revision", self.revision + 1)
        self.renew("stamp")
        return self.revision

    def create(self, model: bytes, model_id: str) -> None:
        self.path.chmod(PRIVATE)  # Somebody may have made the empty file.
        schema.create(self.database)
        self.version = schema.VERSION
        self.note("revision", 0)
        self.renew("epoch")
        self.store_model(model, model_id)

    def model(self) -> bytes:
        return b"".join(self.column("SELECT content FROM model ORDER BY part"))

    def store_model(self, content: bytes, model_id: str) -> None:
        """In parts, since SQLite limits one value to a gigabyte."""
        self.run("DELETE FROM model")
        parts = ([memoryview(content)[run]] for run in runs(len(content), _MODEL_PART))
        self.run_each("INSERT INTO model VALUES (NULL, ?)", parts)
        self.note("model", model_id)
        self.note("models", json.dumps(list(dict.fromkeys([*self.models(), model_id]))))
        self.note("survey", None)
        self.renew("edition")

    def models(self) -> list[str]:
        """The ids of the model that it began with, and of each refit."""
        return json.loads(self.fact("models") or "[]")

    def rewrite(self) -> None:
        """Rebuild the file from its live rows. It must not be inside a transaction."""
        with self._explained():
            self.run("VACUUM")

    def _format(self) -> int:
        application, written = self.one("PRAGMA application_id"), self.one("PRAGMA user_version")
        if application != schema.APPLICATION:
            if self.path.stat().st_size:
                raise InputError(f"{self.path} exists, and is not a reid-core gallery.")
            return 0
        if written > schema.VERSION:
            raise InputError(
                f"{self.path} has the newer format version {written}, and this reid-core reads up "
                f"to {schema.VERSION}. Upgrade reid-core."
            )
        return written

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # Locked, read-only, or out of space.
            code = error.sqlite_errorcode & 0xFF
            if code == sqlite3.SQLITE_CANTOPEN:
                raise InputError(f"Cannot open {self.path} as a gallery file.") from None
            kind = ReadOnlyError if code == sqlite3.SQLITE_READONLY else OSError
            raise kind(f"{self.path}: {error}. That step changed nothing.") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is not a whole reid-core gallery: {error}.") from None
