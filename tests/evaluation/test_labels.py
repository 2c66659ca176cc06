from dataclasses import replace

import numpy as np
import pytest

import reid_core
from helpers import Mean
from reid_core.contracts import Scores
from reid_core.data.dataset import Dataset
from reid_demo.generator import Demo


@pytest.mark.parametrize("route", ["eval", "multi-query", "score"])
def test_camera_track_and_time_reach_the_evaluator(declare, tmp_path, route):
    seen = []

    class Witness:
        def evaluate(self, distances, query, gallery, rng):
            seen.extend([query, gallery])
            return Scores({"rank1": 0.0}, len(query))

    declare("descriptor", "mean", Mean)
    declare("evaluator", "witness", Witness)
    splits = {"1": "query", "2": "gallery"}
    data = Dataset(
        [  # Both cameras use the same track numbers.
            replace(s, split=splits[s.camera], track=s.identity, time=float(n))
            for n, s in enumerate(Demo(identities=3, cameras=2, images=2).generate().samples)
        ]
    )
    if route == "score":
        reid_core.extract(data, "mean", output=tmp_path / "f.npz")
        reid_core.score(tmp_path / "f.npz", evaluator="witness")
    else:
        reid_core.evaluate(data, "mean", "cosine", evaluator="witness", multi_query=route != "eval")

    query, gallery = seen
    asked = slice(None, None, 2 if route == "multi-query" else 1)
    np.testing.assert_array_equal(query.times, [0, 1, 4, 5, 8, 9][asked])
    np.testing.assert_array_equal(query.tracks, [0, 0, 2, 2, 4, 4][asked])
    np.testing.assert_array_equal(gallery.times, [2, 3, 6, 7, 10, 11])
    np.testing.assert_array_equal(gallery.tracks, [1, 1, 3, 3, 5, 5])
    assert (set(query.cameras), set(gallery.cameras)) == ({0}, {1})
