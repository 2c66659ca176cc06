from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

import reid_core
from helpers import write_pictures
from reid_core import InputError
from reid_core.data.dataset import Dataset, Sample
from reid_core.data.embeddings import digests_in, from_arrays, load_arrays
from reid_core.data.pictures import Picture


@pytest.mark.parametrize(
    "time", [0.0, 1_800_000_000.1, datetime(2026, 3, 1, 9), datetime(2026, 3, 1, 9, tzinfo=UTC)]
)
def test_samples_and_digests_come_back_whole(tmp_path, time):
    a, b = map(str, write_pictures(tmp_path, ["a.png", "b.png"]))
    whole = Sample(a, "007", "door", "query", (1.0, 2.0, 4.0, 8.0), None, "3", time, 12, "monday")
    samples = [whole, replace(whole, box=(99.0, 0.0, 4.0, 4.0)), Sample(b)]
    reid_core.extract(Dataset(samples), "whosv2", output=tmp_path / "f.npz")
    arrays = load_arrays(tmp_path / "f.npz")
    assert from_arrays(arrays)[1] == samples[::2]
    assert digests_in(arrays) == [Picture(sample).digest() for sample in samples[::2]]


def test_other_peoples_arrays_have_no_digests_and_may_have_numpys_dates():
    arrays = {"features": np.eye(2), "Time": np.array(["2026-03-01T09:30", "NaT"], "M8[ns]")}
    assert [s.time for s in from_arrays(arrays)[1]] == [datetime(2026, 3, 1, 9, 30), None]
    assert digests_in(arrays) == [None, None]


@pytest.mark.parametrize("name", ["time", "frame"])
def test_a_label_that_cannot_be_read_is_named(name):
    with pytest.raises(InputError, match=f"the array {name}.*noon"):
        from_arrays({"features": np.eye(2), name: ["1", "noon"]})
