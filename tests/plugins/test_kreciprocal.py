import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reid_core
from helpers import squared
from reid_core.toolkit.parallel import limit_jobs
from reid_kreciprocal.reranker import KReciprocal


@pytest.mark.parametrize("case", range(3))
def test_matches_the_authors_code(golden, case):
    z = golden("rerank")
    k1, k2, blend = z["params"][case]
    distances = KReciprocal(int(k1), int(k2), float(blend)).rerank(z["query"], z["gallery"])
    in_blocks = np.vstack([distances(slice(0, 7)), distances(slice(7, 20))])
    np.testing.assert_allclose(in_blocks, z["dist"][case], atol=1e-5)


def literal(query, gallery, k1, k2, blend):
    pool = np.r_[query, gallery]
    distances = squared(pool, pool)
    distances /= distances.max(axis=1, keepdims=True)
    order = (distances - np.eye(len(pool))).argsort(axis=1, kind="stable")  # Itself first.

    def mutual(i, n):
        return {j for j in order[i, :n] if i in order[j, :n]}

    vectors = np.zeros_like(distances)
    for i in range(len(pool)):
        core = mutual(i, k1 + 1)
        halves = [mutual(j, k1 // 2 + 1) for j in core]
        members = list(core.union(*(h for h in halves if 3 * len(h & core) > 2 * len(h))))
        vectors[i, members] = np.exp(-distances[i, members]) / np.exp(-distances[i, members]).sum()
    vectors = vectors[order[:, :k2]].mean(axis=1)
    overlap = np.minimum(vectors[: len(query), None], vectors[len(query) :]).sum(axis=2)
    return (1 - blend) * (1 - overlap / (2 - overlap)) + blend * distances[
        : len(query), len(query) :
    ]


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 25), st.integers(1, 8))
def test_follows_the_definition_on_pools_of_any_size(seed, size, k1, k2):
    query, gallery = np.split(np.random.default_rng(seed).random((3 + size, 4), np.float32), [3])
    actual = KReciprocal(k1, k2, 0.3).rerank(query, gallery)(slice(0, 3))
    np.testing.assert_allclose(actual, literal(query, gallery, k1, k2, 0.3), atol=1e-5)


@pytest.mark.parametrize("jobs", [1, 2])
def test_copies_of_an_image_come_in_the_same_order_on_any_number_of_cores(jobs):
    for seed in range(8):
        both = np.random.default_rng(seed).random((25, 3000), np.float32)
        with limit_jobs(jobs):
            actual = KReciprocal().rerank(both, both)(slice(0, 25))
        np.testing.assert_allclose(actual, literal(both, both, 20, 6, 0.3), atol=1e-5)


@pytest.mark.parametrize("people", [2, 30])
def test_identical_embeddings_gain_nothing_from_their_order(people):
    arrays = {"features": np.ones((2 * people, 3)), "identity": np.tile(np.arange(people), 2)}
    arrays["split"] = np.repeat(["query", "gallery"], people)
    assert reid_core.score(arrays, rerank=True).scores["rank1"] <= 100 / people
