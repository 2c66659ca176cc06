import random
from contextlib import suppress

import numpy as np
import pytest

from reid_core import ConflictError, ContradictionError, Gallery, InputError
from reid_core.gallery import tracks
from sightings import grouping, link, rows, sightings


def test_the_commands_rename_merge_split_and_undo(tracked, reid):
    path, before = tracked.path, grouping(tracked)
    assert reid("gallery", "rename", path, "unnamed-2", "ann").status == 0
    assert "into ann" in reid("gallery", "merge", path, "unnamed-1", "ann", "unnamed-3").out
    assert grouping(tracked)["ann"] == [1, 2, 3]
    assert "several tracks" in reid("gallery", "split", path, "ann", "1").err
    assert "unnamed-13" in reid("gallery", "split", path, "ann", "hall/1").out
    assert (grouping(tracked)["ann"], grouping(tracked)["unnamed-13"]) == ([1, 3], [2])
    for word in ("split", "merge", "rename"):
        assert word in reid("gallery", "undo", path).out
    assert grouping(tracked) == before
    assert reid("gallery", "undo", path).status == 2


def test_a_rename_never_merges(tracked):
    tracked.rename("unnamed-1", "José")
    with pytest.raises(InputError, match="merge"):
        tracked.rename("unnamed-2", "Jose\u0301")


def test_a_link_keeps_a_given_name_or_else_the_oldest(tracked):
    tracked.rename("unnamed-3", "ann")
    link(tracked, [1, 2, 3], [6, 5, 4])
    assert (grouping(tracked)["ann"], grouping(tracked)["unnamed-4"]) == ([1, 2, 3], [4, 5, 6])
    link(tracked, [4], [5, 6, 7])
    assert grouping(tracked)["unnamed-4"] == [5, 6, 7]
    assert grouping(tracked)["unnamed-13"] == [4]
    assert tracked.overview().unlinked == 5


def test_corrections_bind_a_link(tracked):
    tracked.answer(1, 2, True), tracked.answer(4, 5, False)
    tracked.rename("unnamed-7", "ann"), tracked.rename("unnamed-8", "bob")
    before = grouping(tracked)
    for groups in (([1], [2]), ([4, 5],), ([7, 8],)):
        with pytest.raises(ContradictionError):
            link(tracked, *groups)
    assert grouping(tracked) == before


def test_a_contradiction_is_refused_until_it_is_overruled(tracked, reid):
    tracked.answer(1, 2, False), tracked.answer(2, 3, True)
    with pytest.raises(ContradictionError, match="door/1"):
        tracked.answer(1, 3, True)
    with pytest.raises(ContradictionError):
        tracked.answer(2, 3, False)
    merge = ("gallery", "merge", tracked.path, "unnamed-1", "unnamed-2")
    assert (reid(*merge).status, grouping(tracked)["unnamed-1"]) == (2, [1])
    assert "contradicts" in reid(*merge, "--overrule").err
    assert grouping(tracked)["unnamed-1"] == [1, 2, 3]


def test_different_divides_a_person_by_looks(tracked):
    link(tracked, [1, 2, 3, 4, 5, 6])
    new = tracked.answer(1, 4, False).people[0]
    assert (grouping(tracked)["unnamed-1"], grouping(tracked)[new]) == ([1, 2, 3], [4, 5, 6])


def test_a_moved_track_cannot_be_linked_back(tracked):
    link(tracked, [1, 2, 3, 4], [5, 6])
    tracked.move([4], "unnamed-5")
    assert grouping(tracked)["unnamed-5"] == [4, 5, 6]
    with pytest.raises(ContradictionError):
        link(tracked, [1, 2, 3, 4, 5, 6])


def test_what_was_answered_or_follows_from_it_is_not_asked(tracked):
    with tracked._store.writing() as file:
        tracks.note_doubts(file, [(a, b, 0.5) for a, b in ((1, 2), (4, 2), (7, 8), (10, 11))])
    tracked.answer(1, 2, True), tracked.answer(1, 4, False), tracked.answer(8, 7, None)
    with tracked._store.reading() as file:
        assert tracks.open_doubts(file) == [(10, 11, 0.5)]


def test_a_change_made_meanwhile_is_a_conflict_only_for_the_people_concerned(tracked):
    seen = tracked.revision
    Gallery(tracked.path).merge("unnamed-1", "unnamed-2")
    for stale in (
        lambda: tracked.rename("unnamed-1", "ann", revision=seen),
        lambda: tracked.remove("unnamed-2", revision=seen),
        lambda: tracked.answer(2, 3, True, revision=seen),
        lambda: tracked.undo(revision=seen),
    ):
        with pytest.raises(ConflictError):
            stale()
    done = tracked.rename("unnamed-5", "bob", revision=seen)
    assert tracked.undo(revision=done.revision).description == done.description


def test_undo_keeps_what_was_added_since(tracked):
    tracked.merge("unnamed-1", "unnamed-2")
    tracked.add(
        sightings(2, start=tracked.overview().end, step=np.timedelta64(1, "s").item(), seed=8)
    )
    tracked.undo()
    assert sum(tracked.list().values()) == 36
    assert len(tracked.list()) == 18


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_corrections_is_undone_exactly(tracked, seed):
    def state():
        return [
            rows(
                tracked, "SELECT id, name, given, former, tracks, images, start, cover FROM people"
            ),
            *(rows(tracked, f"SELECT * FROM {table}") for table in ("tracks", "pairs")),
        ]

    rng, states = random.Random(seed), [state()]
    for step in range(40):
        now = grouping(tracked)
        name, other = rng.choices(list(now), k=2)
        some, overrule = rng.sample(range(1, 13), 4), rng.random() < 0.5
        action, arguments, options = rng.choice(
            [
                (tracked.rename, (name, f"name {step}"), {}),
                (tracked.merge, (name, other), {"overrule": overrule}),
                (tracked.split, (name, now[name][0]), {}),
                (tracked.move, (some[:2], name), {"overrule": overrule}),
                (
                    tracked.answer,
                    (*some[:2], rng.choice([True, False, None])),
                    {"overrule": overrule},
                ),
                (link, (tracked, some[:3], some[3:]), {}),
            ]
        )
        with suppress(InputError):
            action(*arguments, **options)
        if state() != states[-1]:
            states.append(state())
        assert sum(tracked.list().values()) == 24
        torn = "SELECT 1 FROM pairs, tracks a, tracks b WHERE different AND a.person = b.person"
        assert not rows(tracked, f"{torn} AND a.id = first AND b.id = second")
        assert not rows(
            tracked, "SELECT 1 FROM tracks a JOIN tracks b USING (bond) WHERE a.person != b.person"
        )
    assert len(states) > 15
    for expected in reversed(states[:-1]):
        tracked.undo()
        assert state() == expected


def test_the_linker_reads_each_tracks_mean_and_labels(tracked):
    tracked.rename("unnamed-2", "ann")
    with tracked._store.reading() as file:
        table, means = tracks.read(file), tracks.means(file, range(1, 13))
    expected = tracked.model.embed(sightings(4)).reshape(12, 2, -1).mean(axis=1)
    np.testing.assert_allclose(means, expected, atol=1e-4 * np.abs(expected).max())
    assert table.named.nonzero()[0].tolist() == [1]
    assert (table.ends - table.starts).tolist() == [360] * 12
    assert table.cameras[:3].tolist() == ["door", "hall", "yard"]
