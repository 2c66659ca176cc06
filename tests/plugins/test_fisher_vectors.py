import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, demo_images, labels
from reid_chs.descriptor import Chs
from reid_core import InputError
from reid_core.testing import ArrayTraining
from reid_gfv import encoder
from reid_gfv.encoder import Fv, Gfv
from reid_gfv.mixture import fit_mixture
from reid_lgfv.encoder import Lgfv


@pytest.fixture(scope="module")
def training():
    return ArrayTraining(Chs().transform(demo_images(12)), labels(np.arange(12) // 2))


def single_vectors(points, codebook):
    """The Fisher vector of each point alone: (..., component, u or v, depth)."""
    weights, means, variances = (
        codebook[n].astype(float) for n in ("weights", "means", "variances")
    )
    z = (points[..., None, :] - means) / np.sqrt(variances)
    density = weights * np.exp(-(z**2).sum(axis=-1) / 2) / np.sqrt(variances).prod(axis=-1)
    share = (density / density.sum(axis=-1, keepdims=True) / np.sqrt(weights))[..., None]
    return np.stack([share * z, share * (z**2 - 1) / np.sqrt(2)], axis=-2)


def normalised(vector, power=0.5):
    rooted = np.sign(vector.ravel()) * np.abs(vector.ravel()) ** power
    return rooted / np.linalg.norm(rooted)


def literal_gfv(stripes, codebook, weights, power=0.5):
    weighted = (single_vectors(s, codebook) * weights[:, None, None, None] for s in stripes)
    return normalised(np.concatenate([normalised(w.mean(axis=(0, 1)), power) for w in weighted]), 1)


TEMPLATE = np.exp(-((np.arange(2, 64, 4) - 32) ** 2) / (2 * 16**2))


@pytest.mark.parametrize(("kind", "weights"), [(Gfv, TEMPLATE), (Fv, np.ones(16))])
def test_gfv_and_fv_follow_the_equations(training, kind, weights):
    fitted = kind(k=8).fit(training)
    expected = [
        literal_gfv(np.split(grid, 8), fitted.codebook_, weights) for grid in training.inputs[:3]
    ]
    actual = fitted.transform(training.inputs[:3])
    assert actual.shape == (3, 16 * 8 * 48)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("reduce", ["xqda", "pca"])
def test_lgfv_follows_the_equations(training, reduce):
    fitted = Lgfv(k=6, dims=4, reduce=reduce, prune=0).fit(training)
    singles = single_vectors(training.inputs[0], fitted.codebook_)
    windows = np.array(
        [
            [normalised(singles[y : y + 3, x : x + 3].sum(axis=(0, 1))) for x in range(14)]
            for y in range(30)
        ]
    )
    stripes = np.split(windows @ fitted.projection_, [3, 7, 11, 15, 19, 23, 27])
    weights = np.array([TEMPLATE[x : x + 3].mean() for x in range(14)])
    expected = literal_gfv(stripes, fitted.second_codebook_, weights)
    np.testing.assert_allclose(fitted.transform(training.inputs[:1])[0], expected, atol=1e-4)


def test_pruning_changes_lgfv_little(training):
    fitted = Lgfv(k=16, dims=4).fit(training)
    pruned = fitted.transform(training.inputs)
    fitted.prune = 0
    assert (pruned * fitted.transform(training.inputs)).sum(axis=1).min() > 0.9


def test_the_pca_reduction_never_looks_at_labels(training, rng):
    shuffled = ArrayTraining(training.inputs, labels(rng.permutation(training.labels.identities)))
    first, second = (
        Lgfv(k=4, reduce="pca").fit(t).transform(t.inputs) for t in (training, shuffled)
    )
    np.testing.assert_array_equal(first, second)


def test_the_mixture_recovers_separate_clusters(rng):
    truth = np.array([[-10, 0], [0, 8], [12, 3]])
    points = (
        truth[rng.choice(3, 9000, p=[0.2, 0.3, 0.5])] + rng.normal(size=(9000, 2)) + 1000
    ).astype("f4")
    mixture = fit_mixture(points, 3, 1e-4, rng)
    order = mixture.means[:, 0].argsort()
    np.testing.assert_allclose(mixture.means[order] - 1000, truth, atol=0.1)
    np.testing.assert_allclose(mixture.weights[order], [0.2, 0.3, 0.5], atol=0.02)
    np.testing.assert_allclose(mixture.variances, 1, atol=0.1)


@pytest.mark.parametrize("kind", [Gfv, Lgfv])
@pytest.mark.parametrize("values", [1, 2])
def test_constant_descriptors_and_empty_components_stay_finite(rng, kind, values):
    grids = rng.integers(values, size=(4, 5, 3, 2)).astype(np.float32)
    fitted = kind(k=32).fit(ArrayTraining(grids, labels([0, 0, 1, 1])))
    assert np.isfinite(fitted.transform(np.concatenate([grids, grids + 100]))).all()


def test_lgfv_says_that_a_grid_is_too_small(rng):
    with pytest.raises(InputError, match="at least 3×3"):
        Lgfv(k=2).fit(ArrayTraining(rng.random((4, 8, 2, 3), np.float32), labels([0, 0, 1, 1])))


def test_gfv_and_lgfv_share_one_codebook(monkeypatch):
    depths = []

    def counted(points, *arguments):
        depths.append(points.shape[1])
        return fit_mixture(points, *arguments)

    monkeypatch.setattr(encoder, "fit_mixture", counted)
    result = reid_core.evaluate(SMALL_DEMO, ["gfv(cn, k=4)", "lgfv(cn, k=4, dims=3)"], trials=1)
    assert depths == [11, 3]
    assert result.scores["rank1"] > 100 / 6
