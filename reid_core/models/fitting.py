"""`fit`: learn a recipe from all of a user's crops, and calibrate it to say "unknown"."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import numpy as np

from reid_core.components.hooks import Kind
from reid_core.contracts import Labels
from reid_core.data.dataset import Dataset, Indices, Sample
from reid_core.data.trials import hold_out, rows_where, training_rows
from reid_core.engine.extractor import Extractor
from reid_core.engine.resources import Resources
from reid_core.errors import InputError
from reid_core.models import model_file
from reid_core.models.calibration import MIN_IMAGES, MIN_PEOPLE, Calibration
from reid_core.models.model import Model
from reid_core.models.pipeline import Fitted, Pipeline, hold_shared
from reid_core.models.self_labelling import learn_travel, self_label
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import Recipe, choose_recipe
from reid_core.sources.census import announce
from reid_core.sources.opening import Data, open_loosely
from reid_core.sources.screening import screen
from reid_core.toolkit.arrays import sample_rows
from reid_core.toolkit.distances import rough_distances

CALIBRATION_SHARE, CALIBRATION_PEOPLE = 0.25, 150

log = logging.getLogger(__name__)


def fit(
    data: Data,
    features: str | Sequence[str] = (),
    metric: str | None = None,
    *,
    recipe: str | PathLike[str] | Recipe | None = None,
    overrides: Sequence[str] = (),
    output: str | PathLike[str] | None = None,
    calibrate: bool = True,
    seed: int = 0,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    progress: bool = False,
) -> Model:
    """Fit a recipe on the data's train split or, if it has none, on all of it.

    Images that have no identity get one by linking, and travel times are learned where there are
    times. With `calibrate`, a quarter of the identities, and 150 at most, are kept out of training
    to stand for strangers. The model is also saved to `output`, if that is given. The other
    arguments are those of `evaluate`.
    """
    if seed < 0:
        raise InputError("The seed must be 0 or more.")
    destination = None if output is None else model_file.destination(output)
    planner, chosen = Planner(overrides), choose_recipe(recipe, features, metric, None)
    pipeline, dataset = Pipeline.of(chosen, planner), open_loosely(data, planner)
    rows, linker = training_rows(dataset), None
    if pipeline.needs_labels and not all(dataset.samples[row].identity for row in rows):
        linker = planner.component(chosen.linker, Kind.LINKER)
    planner.check_overrides()
    announce(dataset)
    resources = Resources(jobs, progress, cache, cluster)
    with resources.extractor(dataset.samples, pipeline.fixed, pipeline.specs) as extractor:
        rows, digests = _usable(dataset, rows, skip_unreadable, digests=linker is not None)
        if linker:
            extractor, rows = self_label(pipeline, linker, extractor, rows, digests)
        samples = extractor.samples
        strangers = _strangers(samples, rows, seed) if calibrate else rows[:0]
        train = rows[~np.isin(rows, strangers)]
        pipeline.check_budget(extractor, train, strangers, holds_all=False)
        hold_shared([pipeline], extractor, [train])
        fitted = pipeline.fit(extractor, train, seed)
        calibration = Calibration.measure(fitted, extractor, strangers) if len(strangers) else None
        travel = _travel(fitted, extractor, rows)
        # Not through the cache: a stage that loads its weights on first use must do so now.
        probe = fitted.embed(Extractor(samples, fitted.stages), train[:1])
    model = Model(model_file.serialise(fitted, calibration, probe.shape[1], travel=travel))
    model_file.check_round_trip(model.fitted, samples, train[:1], probe)
    if destination:
        model_file.write(destination, model.content)
    return model


def _usable(
    dataset: Dataset, rows: Indices, skip_unreadable: bool, digests: bool
) -> tuple[Indices, dict[int, bytes]]:
    samples, notes = dataset.samples, list(dataset.notes)
    if len(rows) < len(samples):
        notes.append(f"Only the {len(rows):,} training images of {len(samples):,} are used.")
    screening = screen(samples, skip_unreadable, rows, digests=digests)
    for note in notes + screening.notes:
        log.warning("%s", note)
    if not len(rows := screening.usable(rows)):
        raise InputError("There is no usable image to fit on.")
    return rows, screening.digests


def _travel(fitted: Fitted, extractor: Extractor, rows: Indices) -> dict[str, Any] | None:
    if not (travel := learn_travel([extractor.samples[row] for row in rows.tolist()])):
        return None
    some = fitted.embed(extractor, rows[sample_rows(len(rows), 128)])
    distances = rough_distances(some, some)[np.triu_indices(len(some), 1)]
    return asdict(replace(travel, spread=float(distances.std())))


def _strangers(samples: Sequence[Sample], rows: Indices, seed: int) -> Indices:
    rows = rows[np.isin(rows, rows_where(samples, lambda sample: sample.identity))]
    identities = Labels.of([samples[row] for row in rows.tolist()]).identities
    rng = np.random.default_rng([seed, 3])
    held = hold_out(identities, CALIBRATION_SHARE, CALIBRATION_PEOPLE, rng)
    if len(np.unique(identities[held])) >= MIN_PEOPLE and len(held) >= MIN_IMAGES:
        return rows[held]
    log.warning(
        "The model is not calibrated, so searches will rank without naming anyone. That takes "
        "%d identities with two or more images each, and about %d images in all.",
        MIN_PEOPLE / CALIBRATION_SHARE,
        MIN_IMAGES / CALIBRATION_SHARE,
    )
    return rows[:0]
