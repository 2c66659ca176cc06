"""Times in a gallery: its one clock, the images of a period, and how old an image is."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np

from reid_core.data.dataset import Indices
from reid_core.data.names import canonical
from reid_core.data.times import CLOCK_NAMES, Time, clock_of, parse_time, to_seconds
from reid_core.errors import InputError, suggest
from reid_core.gallery import people
from reid_core.gallery.gallery_file import GalleryFile

UNIX_TIMES = 1e9
"""A number of seconds from here on, September 2001, is Unix time. A lower one tells no date."""
_AGE = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)")
_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_EXAMPLES = {"seconds": "3600", "local": "2026-03-01T09:30", "zoned": "2026-03-01T09:30+01:00"}


def check_clock(file: GalleryFile, times: Iterable[Time | None]) -> None:
    """The first times that a gallery gets decide its clock."""
    clocks = {clock_of(moment) for moment in times if moment is not None}
    if clocks and _has_times(file):
        clocks.add(file.fact("clock"))
    if len(clocks) > 1:
        kinds = " and ".join(CLOCK_NAMES[clock] for clock in sorted(clocks))
        raise InputError(
            f"A gallery's times must be of one kind, and these would mix {kinds}. "
            "Write them all in one way."
        )
    for clock in clocks:
        file.note("clock", clock)


def images_of(
    file: GalleryFile, camera: str | None, since: Time | str | None, until: Time | str | None
) -> Indices | None:
    """The ids, in order, of the images from this camera and period. None stands for all."""
    conditions: dict[str, object] = {}
    if camera is not None:
        if (camera := people.storable(canonical(camera))) not in (known := people.cameras(file)):
            raise InputError(f"{file.path} has no camera '{camera}'. {suggest(camera, known)}")
        conditions["track IN (SELECT id FROM tracks WHERE camera = ?)"] = camera
    start = -np.inf if since is None else _on_clock(file, since)
    end = np.inf if until is None else _on_clock(file, until, is_end=True)
    if start > end:
        raise InputError(f"The period ends ({until}) before it starts ({since}). Swap them.")
    if since is not None or until is not None:
        conditions |= {"time >= ?": start, "time <= ?": end}
    if not conditions:
        return None
    query = f"SELECT id FROM images WHERE {' AND '.join(conditions)}"
    return np.sort(np.array(file.column(query, *conditions.values()), np.int64))


def taken_by(moment: Time | None, now: float) -> float:
    """The Unix time from which an image's age counts: its date, or else when it was added."""
    if isinstance(moment, datetime):  # One without a zone is in this machine's.
        with suppress(ValueError, OverflowError, OSError):
            moment = moment.timestamp()
    return min(moment, now) if isinstance(moment, int | float) and moment >= UNIX_TIMES else now


def cutoff(age: timedelta | str) -> float:
    """The Unix time that was this long ago."""
    if isinstance(age, str) and (written := _AGE.fullmatch(age.strip().lower())):
        for short, unit in _UNITS.items():
            if written[2] in (short, unit, unit[:-1]):
                return time.time() - float(written[1]) * timedelta(**{unit: 1}).total_seconds()
    if not isinstance(age, timedelta) or age < timedelta(0):
        raise InputError(f"Write the age as 30d, 12h, 2w, 90min or 45s, not '{age}'.")
    return time.time() - age.total_seconds()


def _has_times(file: GalleryFile) -> bool:
    return bool(file.one("SELECT 1 FROM images WHERE time NOTNULL"))


def _on_clock(file: GalleryFile, given: Time | str, is_end: bool = False) -> float:
    try:
        moment = parse_time(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InputError(f"Cannot search that period: {error}.") from None
    if is_end and isinstance(given, str) and isinstance(moment, datetime):
        with suppress(ValueError):  # A period that lasts until a day includes it.
            day = date.fromisoformat(given.strip().replace("/", "-"))
            moment = datetime.combine(day, datetime.max.time())
    if not _has_times(file):
        raise InputError(f"{file.path} has no times. Leave out --since and --until.")
    if clock_of(moment) != (clock := file.fact("clock")):
        raise InputError(
            f"Each time in {file.path} is {CLOCK_NAMES[clock]}, and {given} is not. "
            f"Write it like {_EXAMPLES[clock]}."
        )
    return to_seconds(moment)
