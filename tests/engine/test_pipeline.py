from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, Mean, write_pictures
from reid_core import InputError, PluginError
from reid_core.data import pictures
from reid_core.data.dataset import Dataset
from reid_core.engine import extractor
from reid_core.toolkit import arrays
from reid_demo.generator import Demo


def fixed_split():
    """Identities 1-4 train (16 images); camera 1 of the other four queries camera 2."""
    samples = Demo(identities=8, cameras=2, images=2).generate().samples
    test = {"1": "query", "2": "gallery"}
    return Dataset(
        [replace(s, split="train" if s.identity < "0005" else test[s.camera]) for s in samples]
    )


@pytest.fixture
def toys(declare):
    """One component of each kind, which count the images that pass through them."""
    seen = Counter()

    class Invert:
        def transform(self, images):
            seen["invert"] += len(images)
            return 255 - images

    class Cells:
        size = (4, 2)

        def transform(self, images):
            seen["cells"] += len(images)
            return images / 255

    class Centred:
        def __init__(self, power: int = 1):
            self.power = power

        def fit(self, training):
            def average():
                seen["codebooks"] += 1
                return np.concatenate(list(training.map(lambda grids: grids))).mean(axis=0)

            seen["fitted on"] = len(training.labels)
            self.mean_ = training.shared("mean", average)

        def transform(self, grids):
            return ((grids - self.mean_) ** self.power).reshape(len(grids), -1)

    declare("preprocessor", "invert", Invert)
    declare("descriptor", "cells", Cells)
    declare("descriptor", "mean", Mean)
    declare("encoder", "centred", Centred)
    return seen


@pytest.fixture
def embeddings(declare, toys):
    """Evaluate on the fixed split, and return the queries' embeddings."""
    caught = []

    class Same:
        def transform(self, features):
            return features

    class Catch:
        def rerank(self, query, gallery):
            caught.append(query)
            return lambda rows: np.ones((len(query[rows]), len(gallery)), np.float32)

    declare("metric", "same", Same)
    declare("reranker", "catch", Catch)

    def run(features, metric="same", **options):
        reid_core.evaluate(fixed_split(), features, metric, reranker="catch", **options)
        return caught[-1]

    return run


def test_each_part_is_centred_on_training_images_and_scaled_before_the_join(embeddings):
    def normalised(expression):
        raw = reid_core.extract(fixed_split(), expression)
        centred = raw["features"] - raw["features"][raw["split"] == "train"].mean(axis=0)
        return (centred / np.linalg.norm(centred, axis=1, keepdims=True))[raw["split"] == "query"]

    expected = np.hstack([normalised("mean"), 2**0.5 * normalised("whosv2")])
    np.testing.assert_allclose(embeddings("mean+2*whosv2"), expected, atol=1e-5)


def test_repeated_features_get_a_metric_each_and_add_their_distances(embeddings):
    separate = [embeddings(expression, "xqda") for expression in ("mean", "whosv2")]
    together = embeddings(["mean", "4*whosv2"], "xqda")
    np.testing.assert_allclose(together, np.hstack([separate[0], 2 * separate[1]]), atol=1e-4)


def test_a_shared_sub_expression_is_computed_once(toys):
    features = ["centred(cells(invert))", "centred(cells(invert), power=3)"]
    reid_core.evaluate(fixed_split(), features)
    assert toys == {"invert": 32, "cells": 32, "codebooks": 1, "fitted on": 16}


def test_fixed_features_are_extracted_once_for_all_trials(toys):
    reid_core.evaluate(SMALL_DEMO, "centred(cells)", trials=3, cache=False)
    assert (toys["cells"], toys["codebooks"]) == (48, 3)


def test_each_picture_is_decoded_once_for_all_sizes(toys, monkeypatch, tmp_path):
    decoded, decode = Counter(), pictures.decode
    monkeypatch.setattr(pictures, "decode", lambda data: decoded.update([data]) or decode(data))
    samples = fixed_split().samples
    files = write_pictures(tmp_path, [f"{n}.png" for n in range(len(samples))])
    stored = [replace(s, path=str(f), pixels=None) for s, f in zip(samples, files, strict=True)]
    reid_core.evaluate(Dataset(stored), ["mean", "whosv2"])
    assert list(decoded.values()) == [1] * len(samples)


def test_results_do_not_depend_on_cores_cache_or_mapping_from_disk(monkeypatch):
    def scores(**options):
        return reid_core.evaluate(SMALL_DEMO, "whosv2", trials=2, **options).scores

    expected = scores(cache=False)
    assert scores(jobs=1) == scores() == expected
    monkeypatch.setattr(arrays, "MAX_IN_MEMORY", 0)
    monkeypatch.setattr("reid_core.toolkit.gram._BLOCK_VALUES", 25_000)
    assert scores() == expected


@pytest.mark.parametrize(("count", "in_memory"), [(1, True), (2, False)])
def test_arrays_gathered_together_share_one_allowance(monkeypatch, count, in_memory):
    piece = np.arange(12.0).reshape(4, 3)
    monkeypatch.setattr(arrays, "MAX_IN_MEMORY", 3 * piece.nbytes)
    for whole in arrays.gather_each([[piece] * count] * 2, 8):
        assert whole.flags.owndata == in_memory
        np.testing.assert_array_equal(whole, np.vstack([piece, piece]))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("cells", "needs an encoder"),
        ("centred", "needs a grid"),
        ("centred(mean)", "mean already gives a vector"),
    ],
)
def test_grids_and_encoders_need_each_other(toys, expression, message):
    with pytest.raises(InputError, match=message):
        reid_core.evaluate(fixed_split(), expression)


def test_extract_refuses_what_must_be_fitted(toys):
    with pytest.raises(InputError, match="centred must be fitted"):
        reid_core.extract(SMALL_DEMO, "centred(cells)")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (lambda n: np.full((n, 3), np.nan), "NaN or infinity for demo/0"),
        (lambda n: np.full((n, 3), 1e300), "NaN or infinity"),
        (lambda n: np.zeros((n + 1, 3)), "shape"),
        (lambda n: None, "object"),
    ],
)
def test_a_plugin_that_breaks_its_contract_is_named(declare, output, message):
    class Faulty(Mean):
        def transform(self, images):
            return output(len(images))

    declare("descriptor", "faulty", Faulty)
    with pytest.raises(PluginError, match=f"faulty from toys returned .*{message}"):
        reid_core.evaluate(SMALL_DEMO, "faulty")


@pytest.mark.parametrize(("pooling", "merge"), [("mean", np.mean), ("max", np.max)])
def test_multi_query_pools_unit_features_before_the_metric(
    embeddings, declare, monkeypatch, pooling, merge
):
    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    class Unit(Mean):
        def transform(self, images):
            return unit(super().transform(images))

    Unit.pooling = pooling
    declare("descriptor", "unit", Unit)
    monkeypatch.setattr(extractor, "BATCH", 3)  # Batches must not cut a pool in two.
    raw = reid_core.extract(fixed_split(), "unit")
    pooled = unit(merge(raw["features"][raw["split"] == "query"].reshape(4, 2, -1), axis=1))
    expected = unit(pooled - raw["features"][raw["split"] == "train"].mean(axis=0))
    np.testing.assert_allclose(embeddings("unit", multi_query=True), expected, atol=1e-5)


def test_multi_query_on_market_pools_gt_bbox(toys, tmp_path):
    shots = [f"000{person}_c{camera}s1_0.png" for person in (1, 2) for camera in (1, 2)]
    for folder in ("bounding_box_train", "bounding_box_test", "query"):
        write_pictures(tmp_path / folder, shots)
    write_pictures(tmp_path / "gt_bbox", [f"000{p}_c1s1_{n}.png" for p in (1, 9) for n in range(5)])
    result = reid_core.evaluate(tmp_path, "centred(cells)", "cosine", multi_query=True)
    assert (result.queries, toys["cells"]) == (4, 4 + 4 + 5 + 3)


def test_multi_query_never_pools_the_gallery_into_the_query():
    with pytest.raises(InputError, match="own query"):
        reid_core.evaluate("demo(identities=4, cameras=1)", "whosv2", multi_query=True)
