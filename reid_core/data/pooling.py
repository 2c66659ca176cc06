"""Pictures that count as one: a tracklet, or a person's queries from one camera."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from reid_core.data.cameras import viewpoints_of_both
from reid_core.data.dataset import Indices, Trial
from reid_core.errors import InputError


def pool_tracks(rows: Indices, tracks: Indices) -> tuple[Indices, list[Indices]]:
    """Each track's first row, and all its rows. A row in no track is alone."""
    pools = defaultdict(list)
    for row in rows.tolist():
        pools[tracks[row] if tracks[row] >= 0 else ~row].append(row)
    return np.array([pool[0] for pool in pools.values()]), list(map(np.array, pools.values()))


def pool_queries(
    trial: Trial, views: Indices, identities: Indices, cameras: Indices, images: Indices
) -> tuple[Trial, list[Indices]]:
    """A trial with one query for each person and camera, and the rows that each query pools.

    Those are the person's `views` from that camera if there are any, and else their queries. The
    other arguments are every row's labels, as codes. A picture counts once, even if it has copies.
    """

    def grouped(rows: Indices) -> dict[tuple[int, int], list[int]]:
        groups: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        for row in rows.tolist():
            groups[identities[row], cameras[row]].setdefault(images[row], row)
        return {key: list(pictures.values()) for key, pictures in groups.items()}

    queries, extra = grouped(trial.query), grouped(views)
    merged = replace(trial, query=np.array([rows[0] for rows in queries.values()]))
    pools = [np.array(extra.get(key, rows)) for key, rows in queries.items()]
    _refuse_leaks(merged, pools, cameras, images)
    return merged, pools


def _refuse_leaks(trial: Trial, pools: list[Indices], cameras: Indices, images: Indices) -> None:
    """A gallery loses only the query's own picture, and what the camera rule takes."""
    asked_from, seen_from = viewpoints_of_both(cameras[trial.query], cameras[trial.gallery])
    shown_from = defaultdict(set)
    for image, viewpoint in zip(images[trial.gallery].tolist(), seen_from.tolist(), strict=True):
        shown_from[image].add(viewpoint)
    for query, pool, viewpoint in zip(trial.query, pools, asked_from, strict=True):
        if any(shown_from[image] - {viewpoint} for image in set(images[pool]) - {images[query]}):
            raise InputError(
                "Multi-query would pool a person's gallery images, or copies of them, into their "
                "own query. It needs two named cameras, or queries that are not in the gallery."
            )
