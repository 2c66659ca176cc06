"""Keep fitted heads in the cache, so that another look at the same training set skips the fit."""

import hashlib
import json

import numpy as np
import safetensors.numpy

from reid_core.components.capabilities import DescriptorOffers
from reid_core.components.provenance import code_fingerprint
from reid_core.contracts import Floats, Labels
from reid_core.data.dataset import Indices
from reid_core.engine.batch import Stages
from reid_core.engine.extractor import Extractor
from reid_core.engine.graph import Node
from reid_core.models.heads import Head
from reid_core.models.state import Packer, learned, restore
from reid_core.models.training import training_digest

MIN_IMAGES = 2_000
"""A smaller fit takes seconds, and its many trials would only crowd the cache."""


def fit_or_recall(
    head: Head,
    extractor: Extractor,
    rows: Indices,
    stages: Stages,
    labels: Labels,
    unseen: Indices | None,
) -> None:
    cache, key = extractor.workshop.cache, None
    if cache and len(rows) >= MIN_IMAGES and (recipe := _recipe_key(head, extractor, stages)):
        held_out = None if unseen is None else unseen.tolist()
        key = training_digest(recipe + ascii(held_out).encode(), extractor, rows, labels)
        if stored := cache.get([key]).get(key):
            head.means = _unpack(stored, head.metric)
            return
    head.fit(extractor, rows, stages, labels, unseen)
    if cache and key and (packed := _pack_if_whole(head)):
        cache.put({key: packed})


def _recipe_key(head: Head, extractor: Extractor, stages: Stages) -> bytes | None:
    """A digest of the head's code, settings and features, or None if any of them is unsure."""
    if not head.metric_spec.learns or any(
        DescriptorOffers.of(stages[n]).look_up for n in head.nodes
    ):
        return None
    prints = [
        *(extractor.workshop.fingerprints.get(node) for node in head.nodes),
        Node(head.metric_spec, (0, 0)).fingerprint(),
        code_fingerprint(__name__),
    ]
    weights = [part.weight for part in head.branch.parts]
    return hashlib.sha256(ascii((prints, weights)).encode()).digest() if all(prints) else None


def _pack_if_whole(head: Head) -> bytes | None:
    """None for a metric that keeps some of what it learns where a model file would not find it."""
    packer, copy = Packer(), head.metric_spec.build()
    probe = np.random.default_rng(0).standard_normal((2, sum(map(len, head.means))), np.float32)
    try:
        described = json.dumps(packer.pack([head.means, learned(head.metric)])).encode()
        arrays = packer.arrays | {"described": np.frombuffer(described, np.uint8)}
        packed = safetensors.numpy.save(arrays)
        _unpack(packed, copy)
        is_whole = np.array_equal(copy.transform(probe), head.metric.transform(probe))
    except Exception:  # A plugin that lacks part of its state can raise anything.
        return None
    return packed if is_whole else None


def _unpack(packed: bytes, metric: object) -> list[Floats]:
    """Restore the metric, and return the parts' means."""
    packer = Packer(safetensors.numpy.load(packed))
    means, state = packer.unpack(json.loads(packer.arrays["described"].tobytes()))
    restore(metric, state)
    return means
