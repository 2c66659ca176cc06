"""Checks for data sets, re-rankers and evaluators."""

import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from reid_core.contracts import DatasetGenerator, DatasetReader, Scores
from reid_core.data.dataset import SPLITS, Dataset, Sample
from reid_core.data.pictures import Picture
from reid_core.data.trials import make_trials
from reid_core.recipes.plan import Spec
from reid_core.testing import inputs
from reid_core.testing.transformers import Claims
from reid_core.toolkit.distances import squared_distances


def dataset(spec: Spec, path: Path | None) -> Claims:
    reader = spec.build()
    generates = isinstance(reader, DatasetGenerator)
    if not generates:
        yield "it has recognises and read", isinstance(reader, DatasetReader)
        with TemporaryDirectory() as empty:
            yield "it does not claim an empty folder", not reader.recognises(Path(empty))
        if path is None:
            return
        yield "it recognises the data", reader.recognises(path)
    first, second = (reader.generate() if generates else reader.read(path) for _ in range(2))
    yield "it gives a Dataset with samples", isinstance(first, Dataset) and len(first.samples)
    yield "labels are text, and splits are train, query or gallery", _are_sound(first.samples)
    yield "a second reading gives the same", list(first.samples) == list(second.samples)
    yield "its pictures can be decoded", all(Picture(s).crop() for s in first.samples[:8])
    yield "it can be split into trials", make_trials(first, 1, 0)[0]


def _are_sound(samples: Sequence[Sample]) -> bool:
    labels = (label for s in samples for label in (s.identity, s.camera, s.track))
    are_text = all(isinstance(label, str | None) for label in labels)
    return are_text and all(sample.split in (None, *SPLITS) for sample in samples)


def reranker(spec: Spec) -> Claims:
    vectors = inputs.vectors(20)
    vectors.flags.writeable = False
    query, gallery = vectors[:30], vectors[30:]
    distances = spec.build().rerank(query, gallery)
    whole = np.asarray(distances(slice(0, len(query))))
    yield "there is a distance for each query and gallery image", whole.shape == (30, 50)
    yield "distances are finite", np.isfinite(whole).all()
    some = distances(slice(7, 11))
    yield "a run of queries gives its rows of the whole", np.allclose(some, whole[7:11], atol=1e-5)
    again = spec.build().rerank(query, gallery)(slice(0, len(query)))
    yield "a second run gives the same", np.allclose(again, whole, atol=1e-5)
    tiny = spec.build().rerank(query[:1], gallery[:2])(slice(0, 1))
    yield "a gallery of two works", np.shape(tiny) == (1, 2) and np.isfinite(tiny).all()


def evaluator(spec: Spec) -> Claims:
    labels, vectors = inputs.labels(20), inputs.vectors(20)

    def scores(embeddings: np.ndarray) -> Scores:
        distances = squared_distances(embeddings[::2], embeddings[1::2])
        return spec.build().evaluate(distances, labels[::2], labels[1::2], np.random.default_rng(0))

    good = scores(vectors)
    yield "it gives Scores with figures", isinstance(good, Scores) and good.figures
    yield "figures are finite", all(map(math.isfinite, good.figures.values()))
    yield "each query is scored or counted as skipped", good.queries + good.skipped_queries == 40
    yield "the same seed gives the same", scores(vectors).figures == good.figures
    bad = scores(0 * vectors)
    yield "all-equal distances do not score like good ones", bad.figures != good.figures
