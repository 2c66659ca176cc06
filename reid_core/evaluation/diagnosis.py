"""Work out, for one trial, where and why matching failed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reid_core.contracts import Floats, Labels
from reid_core.data.cameras import has_several, viewpoints_of_both
from reid_core.data.dataset import Sample
from reid_core.data.pictures import Picture, Reader, UnreadableError
from reid_core.toolkit.distances import query_runs, squared_distances
from reid_core.toolkit.parallel import parallel_map, runs

STRIP, EXAMPLES, SUSPECTS, BINS = 10, 8, 12, 40
MAX_CAMERAS = 20
_COPY_SIZE, _COPY_TOLERANCE = (32, 16), 1.5


@dataclass(frozen=True)
class Side:
    samples: Sequence[Sample]
    labels: Labels


@dataclass(frozen=True)
class Ranking:
    query: Sample
    shown: list[tuple[int, Sample, float]]
    """Rank, image and distance: the first few, and the first right one if it comes later."""
    first_hit: int
    suspicion: float
    """How far one other person's images beat all the query's own, or zero."""


@dataclass(frozen=True)
class Diagnosis:
    worst: list[Ranking]
    typical: list[Ranking]
    suspects: list[Ranking]
    cameras: dict[tuple[str, str], tuple[float, int]]
    """By query and gallery camera: rank-1 within that gallery camera, and how many queries."""
    edges: NDArray[np.float64]
    same: NDArray[np.float64]
    different: NDArray[np.float64]


def diagnose(query: Side, gallery: Side, asked: Floats, enrolled: Floats) -> Diagnosis:
    """Under Market-1501's rules, with every gallery image and before any re-ranking."""
    labels, distances = gallery.labels, squared_distances(asked, enrolled)
    cameras = np.union1d(query.labels.cameras, labels.cameras)
    asked_from, seen_from = viewpoints_of_both(query.labels.cameras, labels.cameras)
    views = [
        np.flatnonzero(labels.cameras == c)
        for c in cameras
        if has_several(cameras) and len(cameras) <= MAX_CAMERAS
    ]
    hits: dict[tuple[str, str], list[bool]] = defaultdict(list)
    rankings, same, different = [], [], []
    rng = np.random.default_rng(0)
    for run in query_runs(len(asked), len(enrolled)):
        for index, row in enumerate(distances(run), run.start):
            own = labels.identities == query.labels.identities[index]
            ignored = labels.images == query.labels.images[index]
            ignored |= own & (seen_from == asked_from[index])
            right, row = own & ~ignored, np.where(ignored, np.inf, row)
            if not right.any():
                continue
            sample = query.samples[index]
            rankings.append(_ranking(sample, gallery, row, right))
            same.append(row[right][:50])
            different.append(rng.choice(row[~own], 50) if not own.all() else row[:0])
            for view in (view for view in views if right[view].any()):
                found = row[view][right[view]].min() < row[view][~right[view]].min(initial=np.inf)
                hits[sample.camera or "?", gallery.samples[view[0]].camera or "?"].append(found)

    rankings.sort(key=lambda ranking: -ranking.first_hit)
    worst = [ranking for ranking in rankings[:EXAMPLES] if ranking.first_hit > 1]
    rest = rankings[len(worst) :]
    typical = sorted({len(rest) * (n + 1) // (EXAMPLES + 1) for n in range(EXAMPLES) if rest})
    right_distances, wrong_distances = np.concatenate(same), np.concatenate(different)
    # Nearer than most right matches ever are, which look-alikes seldom manage.
    close = np.quantile([values.min() for values in same], 0.25)
    suspects = [r for r in rankings if r.suspicion > 1.25 and r.shown[0][2] <= close]
    everything = np.r_[right_distances, wrong_distances]
    edges = np.histogram_bin_edges(
        everything, BINS, (everything.min(), np.quantile(everything, 0.999))
    )
    return Diagnosis(
        worst,
        [rest[index] for index in typical],
        sorted(suspects, key=lambda ranking: -ranking.suspicion)[:SUSPECTS],
        {pair: (100 * float(np.mean(found)), len(found)) for pair, found in hits.items()},
        edges,
        *(np.histogram(d, edges)[0] / max(1, len(d)) for d in (right_distances, wrong_distances)),
    )


def _ranking(query: Sample, gallery: Side, row: Floats, right: np.ndarray) -> Ranking:
    best_right = np.flatnonzero(right)[row[right].argmin()]
    first_hit = 1 + int(np.count_nonzero(row[~right] <= row[best_right]))
    top = np.flatnonzero(row <= np.partition(row, min(STRIP, len(row)) - 1)[:STRIP].max())
    top = top[np.lexsort((right[top], row[top]))][:STRIP]  # Ties go to the wrong image.
    places = [(rank, n) for rank, n in enumerate(top, 1) if np.isfinite(row[n])]
    if first_hit > STRIP:
        places.append((first_hit, best_right))
    suspicion = float(row[best_right]) / max(float(row[top[0]]), 1e-30) if first_hit > 1 else 0.0
    shown = [(rank, gallery.samples[int(n)], float(row[n])) for rank, n in places]
    return Ranking(query, shown, first_hit, suspicion)


def duplicates(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Groups of the same picture, even if re-saved. Those with conflicting labels go first."""
    distinct = list({(sample.path, sample.box): sample for sample in samples}.values())

    def shrink(run: slice) -> list[np.ndarray]:
        reader, small = Reader(), []
        for sample in distinct[run]:
            try:
                small.append(Picture(sample, [_COPY_SIZE], reader).resized(_COPY_SIZE).ravel())
            except UnreadableError:
                small.append(np.empty(0, np.uint8))
        return small

    small = [pixels for piece in parallel_map(shrink, runs(len(distinct), 256)) for pixels in piece]
    rows = np.flatnonzero([len(pixels) for pixels in small])
    pixels = np.stack([small[row] for row in rows])
    # Copies have nearly the same brightness, so only neighbours in that order are compared.
    brightness = pixels.mean(axis=1)
    order = brightness.argsort(kind="stable")
    rows, pixels, brightness = rows[order], pixels[order], brightness[order]
    coarse = pixels[:, ::50].astype(np.int16)
    stops = brightness.searchsorted(brightness + 0.5, "right")
    taken, groups = np.zeros(len(rows), bool), []
    for first in range(len(rows)):
        if taken[first]:
            continue
        gaps = np.abs(coarse[first : stops[first]] - coarse[first]).mean(axis=1)
        near = first + np.flatnonzero(gaps < 2 * _COPY_TOLERANCE)
        if len(near) > 1:
            gaps = np.abs(pixels[near].astype(np.int16) - pixels[first]).mean(axis=1)
            copies = near[(gaps < _COPY_TOLERANCE) & ~taken[near]]
            taken[copies] = True
            groups += [[distinct[row] for row in np.sort(rows[copies])]] if len(copies) > 1 else []
    return sorted(groups, key=lambda group: -len({sample.identity for sample in group}))
