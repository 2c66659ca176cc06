"""Checks for linkers, and for the evaluators that score them."""

import math
from dataclasses import replace

import numpy as np

from reid_core.contracts import Links, Scores, Sightings
from reid_core.data.tracks import Visits
from reid_core.models.sightings import broken_promise
from reid_core.recipes.plan import Spec
from reid_core.testing import inputs
from reid_core.testing.transformers import Claims

PEOPLE, EACH = 30, 4


def linker(spec: Spec) -> Claims:
    given = inputs.sightings(PEOPLE, EACH)
    given.vectors.flags.writeable = False
    tracks = np.arange(PEOPLE * EACH)

    def link(sightings: Sightings) -> Links:
        return spec.build().link(sightings)

    def obeys(sightings: Sightings) -> bool:
        return not broken_promise(sightings, link(sightings))

    links = link(given)
    yield "each track gets a person, and a confidence from 0 to 1", not broken_promise(given, links)
    yield "a second run gives the same", np.array_equal(link(given).people, links.people)
    together = np.equal.outer(links.people, links.people)
    truth = np.equal.outer(tracks // EACH, tracks // EACH)
    yield "it finds people who are easy to find", (together != truth).sum() < truth.sum() / 2
    are_sound = all(a != b and {a, b} <= {*tracks} and 0 <= p <= 1 for a, b, p in links.doubts)
    yield "doubts are two tracks and a probability", are_sound
    yield "it keeps pairs apart", obeys(replace(given, apart=tracks.reshape(-1, 2)))
    yield "it keeps groups together", obeys(replace(given, groups=tracks % (len(tracks) // 2)))
    yield "it never joins two known people", obeys(replace(given, settled=tracks % EACH < 2))
    unknown = np.full(len(tracks), np.nan)
    bare = Visits.named([None] * len(tracks), unknown, unknown)
    yield "it needs neither cameras nor times", obeys(replace(given, visits=bare))
    yield "identical vectors do no harm", obeys(replace(given, vectors=0 * given.vectors))
    yield "one track works", obeys(inputs.sightings(1, 1))


def evaluator(spec: Spec) -> Claims:
    truth = np.arange(PEOPLE).repeat(EACH)

    def scores(found: np.ndarray) -> Scores:
        return spec.build().score(found, truth, np.full(len(truth), 2))

    good, bad = scores(truth), scores(np.arange(len(truth)))
    yield "it gives Scores with figures", isinstance(good, Scores) and good.figures
    figures = [*good.figures.values(), *bad.figures.values()]
    yield "figures are finite", all(map(math.isfinite, figures))
    yield "people's numbers do not matter", scores(truth[::-1]).figures == good.figures
    yield "no links do not score like the right ones", bad.figures != good.figures
