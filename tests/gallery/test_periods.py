from datetime import datetime, timedelta

import pytest

from reid_core import Gallery, InputError
from reid_core.data.dataset import Dataset
from sightings import sightings

QUERY = Dataset(sightings(2).samples[:1])


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("limits", "images"),
    [
        ({"camera": "hall"}, {3, 4, 9, 10, 15, 16, 21, 22}),
        ({"since": "2026-03-01T11:00Z"}, {23, 24}),
        ({"until": "2026-03-01T02:00+01:00"}, {1, 2, 3}),
        ({"camera": "door", "since": "2026-03-01T01:00Z", "until": "2026-03-01T05:00Z"}, {7, 8}),
        ({"since": "2026-03-02T00:00Z"}, set()),
    ],
)
def test_a_search_looks_only_at_that_camera_and_period(tracked, limits, images, indexed):
    ranking = [match.id for match in tracked.search(QUERY, top=24)[0].matches]
    if indexed:
        pytest.importorskip("faiss")
        tracked.index()
    (answer,) = tracked.search(QUERY, top=3, **limits)
    assert [match.id for match in answer.matches] == [n for n in ranking if n in images][:3]
    assert images or (answer.identity is None and "camera and time" in answer.reason)


@pytest.mark.parametrize("day", ["2026-03-02", "2026/03/02"])
def test_until_a_day_includes_that_day(model, tmp_path, day):
    gallery = Gallery(tmp_path / "g.db", model)
    gallery.add(sightings(2, start=datetime(2026, 3, 1, 9), step=timedelta(hours=12)))
    (answer,) = gallery.search(QUERY, since=day, until=day)
    assert {match.id for match in answer.matches} == {5, 6, 7, 8}


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"camera": "dor"}, "Did you mean door"),
        ({"since": "yesterday"}, "ISO 8601"),
        ({"since": "2026-03-01T09:00"}, "with a time zone"),
        ({"until": "2026-03-01"}, "and 2026-03-01 is not"),
        ({"until": 5.0}, "with a time zone"),
        ({"since": "2026-03-02T00:00Z", "until": "2026-03-01T00:00Z"}, "Swap"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(tracked, limits, message):
    with pytest.raises(InputError, match=message):
        tracked.search(QUERY, **limits)
