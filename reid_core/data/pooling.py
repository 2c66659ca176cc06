"""Multi-query: all of a person's pictures from one camera ask as one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reid_core.data.dataset import Dataset, Indices, Sample, Trial
from reid_core.errors import InputError


def pool_queries(
    dataset: Dataset, trials: Sequence[Trial]
) -> tuple[list[Sample], list[Trial], list[list[Indices]]]:
    """All the samples, trials with one query for each person and camera, and the queries' pools."""
    samples = [*dataset.samples, *(dataset.query_views() if dataset.query_views else ())]
    views = _by_person_and_camera(samples, np.arange(len(dataset.samples), len(samples)))
    merged, pools = [], []
    for trial in trials:
        _refuse_leaks(samples, trial)
        groups = _by_person_and_camera(samples, trial.query)
        merged.append(replace(trial, query=np.array([rows[0] for rows in groups.values()])))
        pools.append([np.array(views.get(key, rows)) for key, rows in groups.items()])
    return samples, merged, pools


def _by_person_and_camera(samples: Sequence[Sample], rows: Indices) -> dict[object, list[int]]:
    groups: dict[object, list[int]] = defaultdict(list)
    for row in rows.tolist():
        groups[samples[row].identity, samples[row].camera].append(row)
    return dict(groups)


def _refuse_leaks(samples: Sequence[Sample], trial: Trial) -> None:
    """Only the camera rule keeps a pool's own members out of its gallery."""
    queries, gallery = ([samples[row] for row in rows] for rows in (trial.query, trial.gallery))
    several_cameras = len({sample.camera for sample in queries + gallery} - {None}) > 1
    in_gallery = {(sample.path, sample.box) for sample in gallery}
    if any((s.path, s.box) in in_gallery and not (several_cameras and s.camera) for s in queries):
        raise InputError(
            "Multi-query would pool a person's gallery images into their own query. "
            "It needs two named cameras, or queries that are separate from the gallery."
        )
