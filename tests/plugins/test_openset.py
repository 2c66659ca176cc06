import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, labels
from reid_core import InputError
from reid_openset.evaluator import OpenSet


def evaluate(matrix, query, gallery, rng):
    matrix = np.float32(matrix)
    sides = labels(query), labels(gallery, first_image=100)
    return OpenSet(enrolled=1).evaluate(lambda rows: matrix[rows], *sides, rng)


def test_a_case_worked_by_hand(rng):
    known = [[1, 9], [9, 3], [5, 4], [9, 7]]  # The third is nearest to the wrong person.
    strangers = [[2, 9], [9, 6]]
    curve = evaluate(known + strangers, [0, 1, 0, 1, 8, 9], [0, 1], rng).curves["dir"]
    assert (curve[5], curve[49], curve[50], curve[99], curve[100]) == (25, 25, 50, 50, 75)


def test_equal_distances_name_nobody(rng):
    assert not evaluate(np.ones((3, 2)), [0, 1, 9], [0, 1], rng).curves["dir"].any()


def test_it_needs_strangers(rng):
    with pytest.raises(InputError, match="queries of strangers"):
        evaluate(np.ones((2, 2)), [0, 1], [0, 1], rng)


def test_it_makes_strangers_of_half_the_people_by_default():
    result = reid_core.evaluate(SMALL_DEMO, "whosv2", evaluator="openset", trials=2)
    assert result.scores["dir_at_1"] <= result.scores["dir_at_10"]
    assert (np.diff(result.curves["dir"]) >= 0).all()
    assert result.curves["dir"][100] > 0
