import numpy as np
import pytest

from helpers import demo_images
from reid_gog.descriptor import Gog, GogHalf
from reid_gog.patches import GogPatches
from reid_gog.pixels import RGB, SPACES, pixel_features


@pytest.mark.parametrize("space", SPACES)
def test_matches_the_authors_values(golden, space):
    expected = golden("gog")
    features = Gog(space).transform(expected["images"])
    np.testing.assert_allclose(features, expected[f"gog_{space}"], atol=1e-4)


def test_pixel_features_match_the_authors(golden):
    expected = golden("gog")
    planes = pixel_features(expected["images"][0], RGB)
    np.testing.assert_allclose(
        planes.transpose(1, 2, 0), expected["pixel_features_rgb_image0"], atol=1e-6
    )


def literal_flatten(mean, covariance, floor):
    covariance = covariance + 0.001 * max(np.trace(covariance), floor) * np.eye(len(mean))
    matrix = np.block([[covariance + np.outer(mean, mean), mean[:, None]], [mean, 1]])
    values, vectors = np.linalg.eigh(matrix)
    logarithm = vectors * (np.log(values) - np.log(values).mean()) @ vectors.T
    rows, columns = np.triu_indices(len(matrix))
    return logarithm[rows, columns] * np.where(rows == columns, 1, 1.4142)


def literal_patches(planes):
    def patch(y, x):
        pixels = planes[:, max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].reshape(len(planes), -1)
        return literal_flatten(pixels.mean(axis=1), np.cov(pixels), 0.01)

    return np.array([[patch(y, x) for x in range(0, 48, 2)] for y in range(0, 128, 2)])


def literal_gog(planes, step=1):
    patches = literal_patches(planes)
    weights = np.tile(np.exp(-((np.arange(24) - 11) ** 2) / 72), 16)
    weights *= np.indices((16, 24)).sum(axis=0).ravel() % step == 0
    regions = [patches[8 * r : 8 * r + 16].reshape(16 * 24, -1).T for r in range(7)]
    flat = [
        literal_flatten(np.average(r, 1, weights), np.cov(r, aweights=weights, ddof=0), 0)
        for r in regions
    ]
    return np.array(flat).T.ravel()


@pytest.mark.parametrize("picture", ["black", "white", "noise", "person"])
@pytest.mark.parametrize("space", ["hsv", "nrng"])
def test_float32_holds_up_on_flat_and_noisy_pictures(rng, picture, space):
    image = {
        "black": np.zeros((128, 48, 3), np.uint8),
        "white": np.full((128, 48, 3), 255, np.uint8),
        "noise": rng.integers(0, 256, (128, 48, 3), np.uint8),
        "person": demo_images(1, (128, 48))[0],
    }[picture]
    expected = literal_gog(pixel_features(image, SPACES.index(space)).astype(float))
    np.testing.assert_allclose(Gog(space).transform(image[None])[0], expected, atol=1e-3)


def test_gog_half_takes_the_patches_of_one_colour_on_a_chessboard():
    images = demo_images(1, (128, 48))
    expected = literal_gog(pixel_features(images[0], SPACES.index("lab")).astype(float), step=2)
    np.testing.assert_allclose(GogHalf("lab").transform(images)[0], expected, atol=1e-3)


@pytest.mark.parametrize(("space", "stride"), [("lab", 2), ("nrng", 4)])
def test_the_grid_of_patches_follows_the_equations(space, stride):
    images = demo_images(1, (128, 48))
    expected = literal_patches(pixel_features(images[0], SPACES.index(space)).astype(float))
    actual = GogPatches(space, stride).transform(images)[0]
    np.testing.assert_allclose(actual, expected[:: stride // 2, :: stride // 2], atol=1e-3)


def test_all_is_the_four_spaces_in_order(golden):
    images = golden("gog")["images"]
    separate = np.hstack([Gog(space).transform(images) for space in SPACES])
    assert separate.shape == (3, 27_622)
    np.testing.assert_array_equal(Gog("all").transform(images), separate)


def test_refuses_another_size():
    with pytest.raises(ValueError, match="128, 48"):
        Gog().transform(np.zeros((1, 64, 48, 3), np.uint8))
