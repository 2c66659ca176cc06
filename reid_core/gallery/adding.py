"""Put entries into a gallery: which are new, which make a track, and whose that track is."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence

from reid_core.data.times import to_seconds
from reid_core.errors import ConflictError, InputError, some_of
from reid_core.gallery import people, periods, summaries, tracks, vectors
from reid_core.gallery.enrolment import Entry, digest_of
from reid_core.gallery.gallery_file import GalleryFile

log = logging.getLogger(__name__)


def lacking(file: GalleryFile, entries: Sequence[Entry]) -> list[bool]:
    """Whether the gallery lacks each picture, or has only its embedding."""
    query = "SELECT 1 FROM images JOIN crops USING (id) WHERE digest = ?"
    return [not file.one(query, entry.digest) for entry in entries]


def insert(file: GalleryFile, entries: Sequence[Entry]) -> tuple[int, int]:
    """Return how many images are new, and how many were there already."""
    entries = _undisputed(entries)
    if not entries:
        raise InputError("There is no usable image to add.")
    known = {entry.digest: found for entry in entries if (found := _find(file, entry))}
    renamed = _check_names(file, [(e, known[e.digest][1]) for e in entries if e.digest in known])
    runs: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in entries:
        runs[_track_key(entry)].append(entry)
    new = {entry.digest: entry for entry in reversed(entries) if entry.digest not in known}
    if any(entry.vector is None for entry in new.values()):
        raise ConflictError("Something was erased during this add. Run it again.")
    completed = [(known[e.digest][0], e) for e in entries if e.crop and e.digest in known]
    if not (new or completed):
        return 0, len(entries)

    file.advance()
    periods.check_clock(file, (entry.sample.time for entry in new.values()))
    now, track_of = time.time(), dict[Hashable, int]()
    for entry in (entry for entry in entries if new.get(entry.digest) is entry):
        if (key := _track_key(entry)) not in track_of:
            shared = {known[other.digest][1] for other in runs[key] if other.digest in known}
            track_of[key] = _continued(file, entry, shared) or _start_track(file, entry, renamed)
        _insert_image(file, entry, track_of[key], now)
    for image, entry in completed:
        _keep_pictures(file, image, entry)
    summaries.refresh(file, {*track_of.values(), *(known[e.digest][1] for _, e in completed)})
    return len(new), len(entries) - len(new)


def _undisputed(entries: Sequence[Entry]) -> list[Entry]:
    """Leave out a picture that the data itself gives to two people. A label beats no label."""
    first: dict[bytes, Entry] = {}
    disputed: dict[bytes, str] = {}
    for entry in entries:
        if entry.stated and entry.sample.identity:
            twin = first.setdefault(entry.digest, entry).sample
            if twin.identity != entry.sample.identity:
                names = f"{twin.identity} and {entry.sample.identity}"
                disputed[entry.digest] = f"{twin.name} ({names})"
    if disputed:
        listing = some_of(list(disputed.values()))
        log.warning("Pictures that the data gives to two people are left out: %s.", listing)
    kept = [entry for entry in entries if entry.digest not in disputed]
    return sorted(kept, key=lambda entry: first.get(entry.digest, entry) is not entry)


def _find(file: GalleryFile, entry: Entry) -> tuple[int, int] | None:
    """The ids of the image and its track, if it is there, as a picture or as a bare embedding."""
    other = None if entry.vector is None else digest_of(entry.vector)
    query = "SELECT id, track FROM images WHERE digest IN (?, ?)"
    return file.run(query, entry.digest, other).fetchone()


def _check_names(file: GalleryFile, known: Sequence[tuple[Entry, int]]) -> dict[str, int]:
    """Refuse another name for a known picture, unless a correction explains the difference.

    Return who is meant by each name that the data still uses after a rename or a merge.
    """
    renamed = {}
    refused, kept = list[str](), list[str]()
    split_off = {track for pair in tracks.different(file) for track in pair} if known else set()
    for entry, track in known:
        if (name := entry.sample.identity) is None:
            continue
        person = file.one("SELECT person FROM tracks WHERE id = ?", track)
        now, *former = tracks.names_ever(file, [person])
        if (name := people.storable(name)) != now:
            if name in former:
                renamed[name] = person
            is_explained = not entry.stated or name in former or track in split_off
            (kept if is_explained else refused).append(f"{entry.sample.name} ({now}, not {name})")
    if refused:
        raise InputError(
            f"These pictures are in the gallery under another name: {some_of(refused, 3)}. Nothing "
            "was added. Change a name with `reid gallery rename`, or join two with "
            "`reid gallery merge`."
        )
    if kept:
        log.warning(
            "Already enrolled under another name, which stays until `reid gallery rename`: %s.",
            some_of(kept, 3),
        )
    return renamed


def _track_key(entry: Entry) -> Hashable:
    """Without a tracker, one person's undated pictures from one camera go together."""
    sample = entry.sample
    if sample.track:
        return entry.origin, sample.identity, sample.track_key
    if sample.identity and sample.time is None:
        return sample.identity, sample.camera
    return entry.digest


def _labels(entry: Entry) -> list[str | None]:
    sample = entry.sample
    return [t and people.storable(t) for t in (sample.track, sample.camera, sample.recording)]


def _continued(file: GalleryFile, entry: Entry, shared: set[int]) -> int | None:
    """The stored track that this one goes on with. Trackers reuse their numbers, so that takes
    the same recording or a picture in common.
    """
    if not entry.sample.track:
        return None
    name, camera, recording = _labels(entry)
    query = "SELECT id, recording, person FROM tracks WHERE camera IS ? AND name = ? ORDER BY id"
    for track, source, person in file.run(query, camera, name).fetchall():
        if track in shared or (recording and source == recording):
            identity = entry.sample.identity
            if not identity or people.storable(identity) in tracks.names_ever(file, [person]):
                return track
    return None


def _start_track(file: GalleryFile, entry: Entry, renamed: dict[str, int]) -> int:
    if name := entry.sample.identity and people.storable(entry.sample.identity):
        person = people.id_of(file, name) or renamed.get(name) or people.create(file, name)
        vouched: tuple[int | None, int | None] = -person, 1
    else:
        person, vouched = people.create(file), (None, None)
    return file.one(
        """INSERT INTO tracks (person, name, camera, recording, bond, confidence)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING id""",
        person,
        *_labels(entry),
        *vouched,
    )


def _insert_image(file: GalleryFile, entry: Entry, track: int, now: float) -> None:
    sample = entry.sample
    image = file.run(
        "INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        entry.digest,
        track,
        people.storable(str(sample.path)),
        json.dumps(sample.box) if sample.box else None,
        to_seconds(sample.time),  # SQLite stores NaN as NULL.
        None if sample.frame is None else int(sample.frame),
        periods.taken_by(sample.time, now),
    ).lastrowid
    assert image is not None
    assert entry.vector is not None
    file.run("INSERT INTO embeddings VALUES (?, ?)", image, vectors.to_blob(entry.vector))
    _keep_pictures(file, image, entry)


def _keep_pictures(file: GalleryFile, image: int, entry: Entry) -> None:
    if entry.crop:
        file.run("REPLACE INTO thumbnails VALUES (?, ?)", image, entry.thumbnail)
        file.run("REPLACE INTO crops VALUES (?, ?)", image, entry.crop)
