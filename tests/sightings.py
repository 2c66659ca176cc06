"""A tracker's output, and views of a gallery for comparing."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from reid_core.data.dataset import Dataset
from reid_core.gallery import corrections
from reid_demo.generator import Demo


def sightings(people, start=0.0, step=100.0, seed=3, labelled=False):
    """Each person passes three cameras, one step apart, and is caught twice by each."""
    samples = Demo(identities=people, cameras=3, images=2, seed=seed).generate().samples
    samples = sorted(samples, key=lambda sample: (sample.identity, sample.camera))
    return Dataset(
        [
            replace(
                sample,
                identity=sample.identity if labelled else None,
                camera=("door", "hall", "yard")[row // 2 % 3],
                track=str(row // 6 + 1),
                time=start + step * (row // 2) + step * (row % 2) / 10,
            )
            for row, sample in enumerate(samples)
        ]
    )


def grouping(gallery):
    return {name: sorted(track.id for track in gallery.show(name)) for name in gallery.list()}


def link(gallery, *groups):
    """What the linker does with its result."""
    with gallery._editing(None) as edit:
        corrections.assign(edit, groups, {track: 0.9 for group in groups for track in group})


def rows(gallery, query):
    with closing(sqlite3.connect(gallery.path)) as database:
        return database.execute(query).fetchall()
