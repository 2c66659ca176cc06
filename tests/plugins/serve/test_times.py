from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from reid_serve import clock

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def span(start, end, camera="door"):
    return SimpleNamespace(start=start, end=end, camera=camera)


@pytest.mark.parametrize(
    ("start", "end", "written"),
    [
        (None, None, ""),
        (0.0, 1234.5, "0 s – 1,234.5 s"),
        (NOON, NOON, "1 Mar 2026, 12:00:00 UTC"),
        (NOON.timestamp(), NOON.timestamp() + 4, "1 Mar 2026, 12:00:00 – 12:00:04 UTC"),
        (datetime(2026, 3, 1), datetime(2026, 3, 2), "1 Mar 2026, 00:00:00 – 2 Mar 2026, 00:00:00"),
        (5.0, NOON.timestamp(), "5 s – 1 Mar 2026, 12:00:00"),
    ],
)
def test_a_period_reads_well_on_each_clock(start, end, written):
    assert clock.period(span(start, end)) == written


@pytest.mark.parametrize(
    ("start", "written"),
    [(5.0, "at the same time"), (40.0, "30 s apart"), (610.0, "10 min apart"), (None, "")],
)
def test_the_gap_between_two_tracks(start, written):
    one, other = span(0.0, 10.0), span(start, start)
    assert clock.gap(one, other) == clock.gap(other, one) == written


@pytest.mark.parametrize(
    ("other", "meant"),
    [
        (NOON, "2026-03-01 12:00:00+00:00"),
        (2e9, str(NOON.timestamp())),
        (datetime(2020, 1, 1), "2026-03-01T12:00"),
    ],
)
def test_a_date_field_goes_on_the_gallerys_clock(other, meant):
    assert clock.typed("2026-03-01T12:00", other) == meant
    assert clock.typed("", other) == ""


def test_a_timeline_has_a_lane_for_each_camera_and_no_hidden_mark():
    pytest.importorskip("fastapi")
    from reid_serve.timeline import THINNEST, lay_out

    tracks = [span(0.0, 50.0), span(10.0, 20.0), span(100.0, 100.0, "yard"), span(None, None)]
    timeline = lay_out(tracks)
    (long,), (last,) = timeline.lanes["door"], timeline.lanes["yard"]
    assert (long.left, long.width) == (0, pytest.approx(50, abs=THINNEST))
    assert (last.left + last.width, last.position) == (pytest.approx(100), 2)
    assert timeline.ticks == [0, 50, 100]
    assert lay_out(tracks[2:]).ticks == [100]
    assert lay_out(tracks[3:]) is None
