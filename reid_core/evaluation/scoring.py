"""`score`: judge anyone's embeddings by squared Euclidean distance."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats
from reid_core.data.dataset import Dataset, Indices, Sample, Trial
from reid_core.data.embeddings import digests_in, from_arrays, load_arrays
from reid_core.data.trials import make_trials, rows_where
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.evaluation.copies import label_by_content, notes_on_copies, row_digests
from reid_core.evaluation.judge import Judge, Side, scores_links
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe
from reid_core.results import Result
from reid_core.sources.census import Census, announce


def score(
    embeddings: str | PathLike[str] | Mapping[str, ArrayLike],
    *,
    evaluator: str | None = None,
    rerank: bool = False,
    reranker: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Result:
    """Score embeddings as they are, with no centring, scaling or learning.

    `embeddings` is an .npz file or a mapping with the arrays `features` and `identity`, and
    optionally `camera`, `split` and `path`. Without `split`, each image queries all the others.
    A copy of a query, known by `digest` or else by its features, is no match for it.
    The other arguments are those of `evaluate`.
    """
    if seed < 0:
        raise InputError("The seed must be 0 or more.")
    planner = Planner()
    reranking = None
    if rerank or reranker:
        reranking = planner.component(reranker or Recipe.reranker, Kind.RERANKER)
    scorer = planner.component(evaluator or Dataset.evaluator, Kind.EVALUATOR)
    linker = planner.component(Recipe.linker, Kind.LINKER) if scores_links(scorer) else None
    judge = Judge(scorer, reranking, seed, linker)

    arrays = embeddings if isinstance(embeddings, Mapping) else load_arrays(Path(embeddings))
    features, samples = from_arrays(arrays)
    dataset = _as_dataset(samples)
    announce(dataset)
    (trial,), protocol, notes = make_trials(dataset, None, seed)

    # Scaling by a power of two changes no ranking, and keeps squares inside float32's range.
    _, exponent = np.frexp(max(float(features.max()), -float(features.min())))

    def take(rows: Indices) -> Floats:
        chosen = features[rows].astype(np.promote_types(features.dtype, np.float32), copy=False)
        return np.ldexp(chosen, -exponent, out=chosen).astype(np.float32, copy=False)

    if not all(digests := digests_in(arrays)):
        digests = row_digests(features, samples)
    labels = label_by_content(samples, digests)
    notes += notes_on_copies(samples, digests)
    with Resources(jobs, progress).claimed():
        query, gallery = (
            Side(take(rows), labels[rows], [samples[row] for row in rows.tolist()])
            for rows in (trial.query, trial.gallery)
        )
        outcome = judge.score(0, query, gallery)
    data = asdict(Census.of(dataset))
    return judge.result([outcome], notes, data=data, protocol=protocol)


def _as_dataset(samples: list[Sample]) -> Dataset:
    dataset = Dataset(samples, labels_from="the file's arrays")
    if not len(rows := rows_where(samples, lambda sample: sample.identity)):
        raise InputError("The array identity is missing or empty. Scoring needs it.")
    unplaced = sum(sample.split is None for sample in samples)
    if unplaced == len(samples):
        protocol = "each image queries the others"
        return replace(dataset, protocol=protocol, trials=[Trial(rows[:0], rows, rows)])
    notes = [f"Rows with no split are left out: {unplaced:,}."] if unplaced else []
    return replace(dataset, notes=notes)
