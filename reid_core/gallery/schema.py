"""The gallery's tables, and the way to them from format 1. `docs/formats.md` describes them."""

import json
from sqlite3 import Connection

from reid_core.data.names import canonical

APPLICATION, VERSION = int.from_bytes(b"reid"), 2

_CONTENTS = (
    "CREATE TABLE model (part INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE embeddings (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "CREATE TABLE thumbnails (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)",
)
# AUTOINCREMENT never gives an id twice. Generated names, the index and open pages rely on that.
_LABELS = (
    """CREATE TABLE {}.people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
        given INTEGER NOT NULL, former TEXT NOT NULL DEFAULT '[]', revision INTEGER,
        tracks INTEGER, images INTEGER, start REAL, end REAL, cover INTEGER)""",
    """CREATE TABLE {}.tracks (id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL,
        name TEXT, camera TEXT, recording TEXT, bond INTEGER, linked INTEGER NOT NULL DEFAULT 0,
        confidence REAL, images INTEGER, start REAL, end REAL, first_frame INTEGER,
        last_frame INTEGER, cover INTEGER)""",
    """CREATE TABLE {}.images (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
        track INTEGER NOT NULL, path TEXT NOT NULL, box TEXT, time REAL, frame INTEGER,
        taken_by REAL)""",
    "CREATE TABLE {}.crops (id INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE {}.means (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    """CREATE TABLE {}.pairs (first INTEGER, second INTEGER, different INTEGER NOT NULL,
        PRIMARY KEY (first, second)) WITHOUT ROWID""",
    """CREATE TABLE {}.doubts (first INTEGER, second INTEGER, probability REAL NOT NULL,
        PRIMARY KEY (first, second)) WITHOUT ROWID""",
    """CREATE TABLE {}.corrections (revision INTEGER PRIMARY KEY, description TEXT NOT NULL,
        before TEXT NOT NULL)""",
    "CREATE INDEX {}.tracks_by_person ON tracks (person)",
    "CREATE INDEX {}.tracks_by_camera ON tracks (camera, name)",
    "CREATE INDEX {}.images_by_track ON images (track)",
    "CREATE INDEX {}.images_by_time ON images (time) WHERE time IS NOT NULL",
    "CREATE INDEX {}.pairs_by_second ON pairs (second)",
)


def create(database: Connection) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    for statement in (*_CONTENTS, *_LABELS):
        database.execute(statement.format("main"))


def migrate(database: Connection, modified: float) -> None:
    """Turn format 1 into format 2, inside the caller's transaction. Images keep their ids.

    No picture can be newer than the time when the file was last `modified`.
    """
    database.execute("ALTER TABLE images RENAME TO old_images")
    _label(database, "main", "old_images")
    database.execute("UPDATE images SET taken_by = ?", [modified])
    database.execute("DELETE FROM sqlite_sequence WHERE name = 'images'")
    database.execute("UPDATE sqlite_sequence SET name = 'images' WHERE name = 'old_images'")
    database.execute("DROP TABLE old_images")
    database.execute(f"PRAGMA user_version = {VERSION}")


def shadow(database: Connection) -> None:
    """Make format 1 look like format 2 to this connection alone, by tables in its memory."""
    database.execute("CREATE TABLE temp.facts (name TEXT PRIMARY KEY, value)")
    database.execute("INSERT INTO temp.facts SELECT * FROM main.facts")
    _label(database, "temp", "main.images")


def _label(database: Connection, place: str, old_images: str) -> None:
    """Each identity becomes a person, with a track for each of their cameras."""
    for statement in _LABELS:
        database.execute(statement.format(place))
    people: dict[str, int] = {}
    tracks: dict[tuple[int, str | None], int] = {}

    def track_of(identity: str, camera: str | None) -> int:
        person = people.setdefault(canonical(identity) or identity, len(people) + 1)
        return tracks.setdefault((person, canonical(camera or "") or None), len(tracks) + 1)

    database.create_function("track_of", 2, track_of)
    database.execute(
        f"""INSERT INTO {place}.images (id, digest, track, path, box)
        SELECT id, digest, track_of(identity, camera), path, box FROM {old_images} ORDER BY id"""
    )
    database.executemany("INSERT INTO people (name, id, given) VALUES (?, ?, 1)", people.items())
    database.executemany(
        "INSERT INTO tracks (id, person, camera, bond, confidence) VALUES (?, ?, ?, ?, 1)",
        ((track, person, camera, -person) for (person, camera), track in tracks.items()),
    )
    database.execute("DELETE FROM facts WHERE name IN ('strangers', 'revision')")
    database.execute("INSERT INTO facts VALUES ('revision', 0)")
    model = database.execute("SELECT value FROM facts WHERE name = 'model'").fetchone()
    database.execute("INSERT INTO facts VALUES ('models', ?)", [json.dumps(model)])
