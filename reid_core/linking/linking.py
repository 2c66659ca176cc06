"""`link`: read the data, describe its tracks, and hand them to a linker."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats, Links
from reid_core.data.dataset import Dataset, Indices, Sample
from reid_core.data.embeddings import arrays_in, as_dataset, from_arrays
from reid_core.data.manifests import MANIFEST, write_manifest
from reid_core.data.trials import JUNK, rows_where
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.linking.outcome import Linking
from reid_core.linking.report import write_report
from reid_core.models.model import Model, as_model
from reid_core.models.pipeline import Pipeline
from reid_core.models.self_labelling import self_label
from reid_core.models.sightings import Footage
from reid_core.models.sketch import shortened, sketch
from reid_core.recipes.plan import Planner, Spec
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.reports import pages
from reid_core.sources.census import Census, announce
from reid_core.sources.opening import Data, open_together
from reid_core.sources.ordering import by_content
from reid_core.sources.screening import screen

PathName = str | PathLike[str]

log = logging.getLogger(__name__)


def link(
    data: Data | Iterable[Data] | Mapping[str, ArrayLike],
    features: str | Sequence[str] = (),
    *,
    model: PathName | Model | None = None,
    recipe: PathName | Recipe | None = None,
    linker: str | None = None,
    overrides: Sequence[str] = (),
    no_labels: bool = False,
    output: PathName | None = None,
    report: PathName | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Linking:
    """Say which tracks show the same person. Identities that the data gives are obeyed.

    Args:
        data: What `fit` takes, or several of those. Or else embeddings, as an .npz file or a
            mapping of its arrays.
        model: A fitted model. Without one, the site is learned from this data alone.
        linker: An expression. It replaces the recipe's.
        no_labels: Ignore the data's identities.
        output: A .csv file to write: a manifest with a row for each crop, in the order given.
        report: An .html file to write, with timelines, doubtful links and travel times.

    The other arguments are those of `evaluate`.
    """
    table = None if output is None else MANIFEST.check(output)
    page = None if report is None else pages.REPORT.check(report)
    planner, chosen = Planner(overrides), choose_recipe(recipe, features, None, None)
    arrays = arrays_in(data)
    if sum([arrays is not None, model is not None, bool(features or recipe)]) > 1:
        raise InputError("Give only one of these: embeddings, a model, or a recipe and features.")
    spec = planner.component(linker or chosen.linker, Kind.LINKER)
    resources = Resources(jobs, progress, cache and model is None, cluster)
    if arrays is None:
        dataset = open_together(data, planner)
        method = Pipeline.of(chosen, planner) if model is None else as_model(model)
        work = partial(_link_pictures, method, skip_unreadable)
    else:
        vectors, samples = from_arrays(arrays)
        dataset, work = as_dataset(samples), partial(_link_vectors, vectors)
    planner.check_overrides()
    dataset = _as_linked(dataset, no_labels)
    footage, rows, links = work(dataset.samples, spec, resources)
    outcome = Linking.of(dataset.samples, rows, footage, links, Census.of(dataset))
    if table:
        write_manifest(table, outcome.samples)
    if page:
        write_report(page, footage, links, has_pictures=arrays is None)
    return outcome


def _as_linked(dataset: Dataset, no_labels: bool) -> Dataset:
    """Made-up people come with their answers, which would leave nothing to show."""
    is_labelled = all(sample.identity for sample in dataset.samples)
    if no_labels or (is_labelled and dataset.synthetic):
        hidden = [replace(sample, identity=None) for sample in dataset.samples]
        dataset = replace(dataset, samples=hidden, labels_from="")
    elif is_labelled:
        log.warning("Every crop has an identity, and keeps it. To link afresh, use --no-labels.")
    announce(dataset)
    for note in dataset.notes:
        log.warning("%s", note)
    if not any(sample.camera for sample in dataset.samples):
        log.warning("No crop has a camera. Links are better with cameras, tracks and times.")
    return dataset


def _usable(samples: Sequence[Sample], digests: Mapping[int, bytes]) -> tuple[Footage, Indices]:
    rows = np.intersect1d(rows_where(samples, lambda s: s.identity != JUNK), list(digests))
    if not len(rows):
        raise InputError("There is no usable image to link.")
    rows = by_content(samples, rows, digests)
    return Footage([samples[row] for row in rows.tolist()]), rows


def _link_pictures(
    method: Pipeline | Model,
    skip_unreadable: bool,
    samples: Sequence[Sample],
    linker: Spec,
    resources: Resources,
) -> tuple[Footage, Indices, Links]:
    with resources.claimed():
        screening = screen(samples, skip_unreadable, digests=True)
    for note in screening.notes:
        log.warning("%s", note)
    footage, rows = _usable(samples, screening.digests)
    chosen = rows[footage.chosen]
    if isinstance(method, Model):
        vectors = method.embed_rows(samples, chosen, resources)
        with resources.claimed():
            return footage, rows, footage.link(linker, shortened(vectors), method.travel)
    with resources.extractor(samples, method.fixed, method.specs) as extractor:
        if method.learners:  # A network or a vocabulary is fitted on a first round of links.
            labelled, train = self_label(method, linker, extractor, rows, screening.digests)
            vectors = shortened(method.fit(labelled, train, 0).embed(extractor, chosen))
        else:
            vectors = sketch(method, extractor, chosen)
        return footage, rows, footage.link(linker, vectors)


def _link_vectors(
    vectors: Floats, samples: Sequence[Sample], linker: Spec, resources: Resources
) -> tuple[Footage, Indices, Links]:
    digests = {n: hashlib.sha256(row.tobytes()).digest() for n, row in enumerate(vectors)}
    footage, rows = _usable(samples, digests)
    with resources.claimed():
        chosen = vectors[rows[footage.chosen]].astype(np.float32, copy=False)
        return footage, rows, footage.link(linker, shortened(chosen))
