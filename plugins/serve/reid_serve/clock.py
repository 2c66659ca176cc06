"""A gallery's times, as the pages show and take them."""

from contextlib import suppress
from datetime import datetime
from typing import Protocol

from reid_core.data.times import Time, clock_of, from_seconds, parse_time, to_seconds

UNIX_TIMES = 1e9, 1e11
"""Seconds in this range are shown as dates."""


class Span(Protocol):
    start: Time | None
    end: Time | None


def as_date(time: Time | None) -> datetime | None:
    if isinstance(time, float) and UNIX_TIMES[0] <= time < UNIX_TIMES[1]:
        time = from_seconds(time, "zoned")
    return time if isinstance(time, datetime) else None


def zone(time: Time | None) -> str:
    """What to write after it. A gallery gives every time that has a zone in UTC."""
    date = as_date(time)
    return " UTC" if date and date.tzinfo else ""


def day(time: Time | None) -> str:
    date = as_date(time)
    return f"{date.day} {date:%b %Y}" if date else ""


def hour(time: Time) -> str:
    date = as_date(time)
    return f"{date:%H:%M:%S}" if date else f"{time:,.1f}".removesuffix(".0") + " s"


def period(span: Span) -> str:
    """Such as "1 Mar 2026, 09:30:00 – 09:30:04 UTC"."""
    start, end = span.start, span.end
    if start is None or end is None:
        return ""
    ends = [f"{day(start)}, {hour(start)}" if day(start) else hour(start)]
    if day(end) != day(start):
        ends.append(f"{day(end)}, {hour(end)}")
    elif hour(end) != hour(start):
        ends.append(hour(end))
    return " – ".join(ends) + zone(start)


def gap(one: Span, other: Span) -> str:
    """Such as "4 min apart"."""
    if one.start is None or other.start is None:
        return ""
    starts, ends = map(to_seconds, (one.start, other.start)), map(to_seconds, (one.end, other.end))
    if (seconds := max(starts) - min(ends)) <= 0:
        return "at the same time"
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit} apart"
    return f"{seconds:.3g} s apart"


def typed(text: str, other: Time | None) -> str:
    """A browser's date field has no zone. Put its value on the same clock as the other time."""
    with suppress(ValueError):  # The gallery says what is wrong with it.
        if zone(other) and clock_of(time := parse_time(text)) == "local":
            seconds = to_seconds(time)
            return str(seconds if isinstance(other, float) else from_seconds(seconds, "zoned"))
    return text


def example(time: Time | None) -> str:
    """How to write a time on the same clock as this one."""
    written = {"seconds": "Seconds", "local": "2026-03-01T09:30", "zoned": "2026-03-01T09:30+01:00"}
    return written["local" if time is None else clock_of(time)]
