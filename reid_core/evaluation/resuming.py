"""Keep a comparison's finished cells in the cache, under a digest of all that decides them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from reid_core.cache import Cache
from reid_core.components.provenance import code_fingerprint
from reid_core.contracts import Scores
from reid_core.engine.graph import Node
from reid_core.evaluation.experiment import Contender, Experiment, Outcome, Run
from reid_core.recipes.plan import Spec


class Ledger:
    """One experiment's cells. A cell whose code has no fingerprint is never kept."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, schedule = experiment, experiment.schedule
        self._code = code_fingerprint(__name__) if experiment.resources.cache else None
        self._fingerprint: Callable[[Spec], bytes | None] = cache(
            lambda spec: Node(spec, (0, 0)).fingerprint()
        )
        self._data = hashlib.sha256(ascii((experiment.rules, self._code)).encode())
        for sample, digest in zip(schedule.samples, schedule.digests, strict=True):
            self._data.update(ascii((sample, digest)).encode())
        for turn in schedule.rounds:
            for rows in (*vars(turn.trial).values(), *turn.query_pools, *turn.gallery_pools):
                self._data.update(len(rows).to_bytes(8) + rows.tobytes())

    def recall(self, contender: Contender) -> Run | None:
        if not (key := self._key(contender)):
            return None
        with closing(Cache()) as store:
            if not (stored := store.get([key]).get(key)):
                return None
        seconds, trials = json.loads(stored)
        outcomes = [Outcome([_scores(**s) for s in scores], *rest) for scores, *rest in trials]
        return Run(outcomes, seconds)

    def remember(self, contender: Contender, run: Run) -> None:
        if key := self._key(contender):
            trials = [(list(map(asdict, o.scores)), o.choices, o.width) for o in run.outcomes]
            text = json.dumps([run.seconds, trials], default=lambda array: array.tolist())
            with closing(Cache()) as store:
                store.put({key: text.encode()})

    def _key(self, contender: Contender) -> bytes | None:
        if not self._code:
            return None
        prints = [self._fingerprint(spec) for spec in self._experiment.specs(contender)]
        decisive = self._data.digest(), contender.pipeline.recipe, prints
        return hashlib.sha256(ascii(decisive).encode()).digest() if all(prints) else None


def _scores(notes: list[str], curves: Any, rankings: Any, **counts: Any) -> Scores:
    curves, rankings = ({k: np.array(v) for k, v in each.items()} for each in (curves, rankings))
    return Scores(notes=tuple(notes), curves=curves, rankings=rankings, **counts)
