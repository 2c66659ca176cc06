"""The on-disk cache: one SQLite file that only its owner can read.

SQLite's transactions make it safe to kill a run, or to run two at once. The cache only ever saves
time, so when it fails the run goes on without it.
"""

import logging
import math
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from reid_core.errors import InputError

DEFAULT_GIGABYTES = 10.0
_SCHEMA = """
    PRAGMA page_size = 8192;
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key BLOB UNIQUE, used REAL);
    CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, checksum INTEGER, value BLOB);
    CREATE INDEX IF NOT EXISTS by_age ON entries (used);
    COMMIT;
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheInfo:
    path: Path
    entries: int
    bytes: int
    limit_bytes: int


def info() -> CacheInfo:
    """Where the cache is, and how full."""
    path, entries = _file(), 0
    if path.exists():
        with closing(Cache()) as cache:
            entries = cache.count()
    return CacheInfo(path, entries, path.stat().st_size if path.exists() else 0, _limit())


def clear() -> None:
    """Delete everything in the cache."""
    for suffix in ("", "-journal"):
        Path(f"{_file()}{suffix}").unlink(missing_ok=True)


class Cache:
    """Bytes by key, for one run. To make room it drops what has gone unused for longest."""

    def __init__(self) -> None:
        self._limit = _limit()
        self._started = time.time()
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        try:
            path = _file()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not touch() on a file that exists: closing it would drop this process's locks.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._database = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            # Checksums catch what a power cut would spoil, so no write waits for the disk.
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        self._transact(lambda database: self._make_room(database, 0))

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that have one."""

        def read(database: sqlite3.Connection) -> list[tuple[bytes, int, bytes]]:
            wanted = f"WHERE key IN ({','.join('?' * len(keys))})"
            database.execute(f"UPDATE entries SET used = ? {wanted}", [time.time(), *keys])
            query = f"SELECT key, checksum, value FROM entries JOIN contents USING (id) {wanted}"
            return database.execute(query, keys).fetchall()

        rows = self._transact(read) or []
        return {key: value for key, checksum, value in rows if checksum == _checksum(key, value)}

    def put(self, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, _checksum(key, value), value) for key, value in values.items()]

        def write(database: sqlite3.Connection) -> None:
            # A value may waste up to a page.
            if not self._make_room(database, sum(len(value) + 8192 for value in values.values())):
                return
            for key, *content in rows:
                database.execute(
                    "INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?)", [key, time.time()]
                )
                database.execute(
                    "REPLACE INTO contents SELECT id, ?, ? FROM entries WHERE key = ?",
                    [*content, key],
                )

        self._transact(write)

    def count(self) -> int:
        query = "SELECT count(*) FROM entries"
        return self._transact(lambda database: database.execute(query).fetchone()[0]) or 0

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _make_room(self, database: sqlite3.Connection, needed: int) -> bool:
        # This run's own entries stay: a data set larger than the cache would otherwise evict
        # each feature just before the next run asks for it.
        oldest = "SELECT id FROM entries WHERE used < ? ORDER BY used LIMIT 16"
        in_use = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        if needed > self._limit:
            return False
        while database.execute(in_use).fetchone()[0] + needed > self._limit:
            if not (victims := database.execute(oldest, [self._started]).fetchall()):
                return False
            database.executemany("DELETE FROM entries WHERE id = ?", victims)
            database.executemany("DELETE FROM contents WHERE id = ?", victims)
        return True

    def _transact[T](self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        with self._lock:
            if self._database is None:
                return None
            try:
                with self._database:
                    self._database.execute("BEGIN IMMEDIATE")
                    return work(self._database)
            except sqlite3.Error as error:
                self._give_up(error)
                return None

    def _give_up(self, error: Exception) -> None:
        log.warning("Going on without the cache at %s: %s", _file(), error)
        self.close()
        if type(error) is sqlite3.DatabaseError:  # The file is corrupt, so start a new one.
            with suppress(OSError):
                clear()


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _file() -> Path:
    folder = os.environ.get("REID_CACHE_DIR") or user_cache_path("reid-core", appauthor=False)
    return Path(folder).expanduser() / "features.sqlite"


def _limit() -> int:
    text = os.environ.get("REID_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    raise InputError(f"REID_CACHE_GB must be a number of gigabytes, such as 2.5, not '{text}'.")
