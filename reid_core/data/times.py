"""When a crop was taken: seconds on any clock that the cameras share, or a date and time."""

import math
from datetime import UTC, datetime
from typing import Literal

Time = float | datetime
Clock = Literal["seconds", "local", "zoned"]
"""Times can be compared only if they are on the same kind of clock."""

CLOCK_NAMES: dict[Clock, str] = {
    "seconds": "a number of seconds",
    "local": "a date without a time zone",
    "zoned": "a date with a time zone",
}


def parse_time(text: str) -> Time:
    """Seconds, or ISO 8601. Anything else raises a ValueError that says what to write."""
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(text.strip().replace("/", "-", 2).upper())
    except ValueError:
        raise ValueError(
            f"the time '{text}' is neither seconds nor ISO 8601, such as 2026-03-01T09:30:00"
        ) from None


def clock_of(time: Time) -> Clock:
    if not isinstance(time, datetime):
        return "seconds"
    return "local" if time.utcoffset() is None else "zoned"


def to_seconds(time: Time | None) -> float:
    """NaN for no time. A date without a zone counts as UTC, so no machine's own zone matters."""
    if isinstance(time, datetime):
        return (time.replace(tzinfo=UTC) if clock_of(time) == "local" else time).timestamp()
    return math.nan if time is None else float(time)


def from_seconds(seconds: float, clock: Clock) -> Time:
    if clock == "seconds":
        return seconds
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.replace(tzinfo=None) if clock == "local" else moment


def plain_time(time: Time | None) -> float | str | None:
    """For JSON and tables. `parse_time` reads it back."""
    return time.isoformat() if isinstance(time, datetime) else time
