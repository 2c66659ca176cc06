"""Make identities for training images that have none, so that any recipe can be fitted."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from reid_core.data.dataset import Indices, Sample
from reid_core.data.tracks import Visits, codes, first_rows, number_tracks
from reid_core.data.travel import Travel
from reid_core.engine.extractor import Extractor
from reid_core.models.pipeline import Pipeline
from reid_core.models.sightings import Footage
from reid_core.models.sketch import sketch
from reid_core.recipes.plan import Spec
from reid_core.sources.ordering import by_content

log = logging.getLogger(__name__)


def self_label(
    pipeline: Pipeline,
    linker: Spec,
    extractor: Extractor,
    rows: Indices,
    digests: Mapping[int, bytes],
) -> tuple[Extractor, Indices]:
    """An extractor whose samples all have an identity in these rows, and the rows to fit on.

    The rows come back in an order that depends on the pictures alone, and so does the fit.
    """
    rows = by_content(extractor.samples, rows, digests)
    footage = Footage([extractor.samples[row] for row in rows.tolist()])
    vectors = sketch(pipeline, extractor, rows[footage.chosen])
    people = footage.link(linker, vectors).people
    log.info("Linked %s tracks into %s people.", f"{len(people):,}", f"{people.max() + 1:,}")
    names, samples = footage.names(people), list(extractor.samples)
    for row, track in zip(rows.tolist(), footage.tracks.tolist(), strict=True):
        samples[row] = replace(samples[row], identity=names[track])
    given = np.array([name is not None for name in footage.identities])[footage.tracks]
    given[footage.chosen] = True  # More crops of a track add time, and little else.
    return with_samples(extractor, samples), rows[given]


def with_samples(extractor: Extractor, samples: Sequence[Sample]) -> Extractor:
    """The same pictures and features, under other labels."""
    relabelled = copy(extractor)
    relabelled.samples = samples
    return relabelled


def learn_travel(samples: Sequence[Sample]) -> Travel | None:
    """From the identities, given or made. None if there are no cameras or no times."""
    tracks = number_tracks(samples)
    people = codes([sample.identity for sample in samples])[first_rows(tracks)]
    return Travel.learn(Visits.of(samples, tracks), people)
