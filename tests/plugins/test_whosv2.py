import numpy as np

from helpers import demo_images
from reid_whosv2.descriptor import MASKS, Whos


def lab_columns():
    columns = np.zeros(5138, bool)
    columns[:2880].reshape(15, 3, 64)[:, 2] = True
    return columns


def test_matches_the_reference(golden):
    expected = golden("whos")
    np.testing.assert_allclose(MASKS["gaussian"], expected["kernel"], atol=1e-7)
    error = np.abs(Whos("gaussian").transform(expected["images_128x64"]) - expected["whos"])
    assert error[:, ~lab_columns()].max() < 1e-6
    # Rounding noise decides the reference's Lab bin for grey pixels, and the last image has none.
    assert error[2].max() < 1e-6
    assert error.max() < 0.03


def literal_lab_histograms(image, mask):
    matrix = [
        [0.412453, 0.35758, 0.180423],
        [0.212671, 0.71516, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ]
    xyz = image / 255 @ np.transpose(matrix) / [0.950456, 1, 1.088754]
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), 841 * xyz / 108 + 4 / 29).transpose(
        2, 0, 1
    )
    a, b = (
        sum(value > edge + 1e-9 for edge in (-55, 0, 55))
        for value in (500 * (x - y), 200 * (y - z))
    )
    bins = ((116 * y - 16 + 1e-9) // 25.25 + 4 * a + 16 * b).astype(int)
    windows = [np.s_[max(16 * i - 1, 0) : 16 * i + 16] for i in range(8)]
    windows += [np.s_[max(16 * i + 7, 8) : 16 * i + 24, 8:56] for i in range(7)]
    histograms = [np.bincount(bins[w].ravel(), mask[w].ravel(), 64) for w in windows]
    return np.sqrt(np.concatenate([h / np.linalg.norm(h) for h in histograms]))


def test_lab_histograms_follow_the_formula_with_the_papers_mask(golden):
    images = golden("whos")["images_128x64"].copy()
    images[0, :40] = np.arange(64)[:, None] * 4  # Greys
    y, x = np.ogrid[:128, :64]
    epanechnikov = np.maximum(0, 1 - ((x - 31.5) / 32) ** 2 - ((y - 63.5) / 64) ** 2)
    expected = [literal_lab_histograms(image, epanechnikov) for image in images]
    np.testing.assert_allclose(Whos().transform(images)[:, lab_columns()], expected, atol=1e-5)


def test_black_is_finite():
    features = Whos().transform(np.zeros((1, 128, 64, 3), np.uint8))
    assert features.shape == (1, 5138)
    assert np.isfinite(features).all()


def test_an_image_does_not_depend_on_its_batch():
    images = demo_images(3)
    np.testing.assert_array_equal(Whos().transform(images)[2], Whos().transform(images[2:])[0])
