import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from helpers import demo_images
from reid_retinex.blur import blur
from reid_retinex.preprocessor import Retinex


def test_the_gentle_form_is_close_to_lomos_program(golden):
    expected = golden("lomo")
    corrected = Retinex("gentle").transform(expected["images"])
    error = np.abs(corrected.astype(int) - expected["retinex_images"]).mean(axis=(1, 2, 3))
    # Exact quantiles give 2.6 on the flattest picture. Reading them off a histogram adds 0.25.
    assert error.max() < 2.9
    assert (corrected >= expected["images"]).all()


def literal_blur(plane, sigma, lag):
    q = 0.98711 * sigma - 0.96330
    terms = [2.44413 * q + 2.85619 * q**2 + 1.26661 * q**3, -1.4281 * q**2 - 1.26661 * q**3]
    b = 1.57825 + 2.44413 * q + 1.4281 * q**2 + 0.422205 * q**3
    feedback = np.array([*terms, 0.422205 * q**3]) / b

    def recur(lines, start):
        results = [start] * 3
        for line in lines:
            results.append((1 - feedback.sum()) * line + feedback @ results[:-4:-1])
        return np.array(results)

    for _ in range(2):
        forward = recur(plane, plane[0])
        plane = recur(forward[3 - lag :][: len(plane)][::-1], forward[-1])[:2:-1].T
    return plane


@pytest.mark.parametrize(("sigma", "lag"), [(5.0, 0), (20.0, 0), (20.0, 3)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 0.02), (np.float64, 1e-8)])
def test_the_blur_follows_the_recurrence(sigma, lag, dtype, tolerance):
    planes = np.ascontiguousarray(demo_images(1)[0].transpose(2, 0, 1), dtype)
    expected = [literal_blur(plane.astype(float), sigma, lag) for plane in planes]
    np.testing.assert_allclose(blur(planes, sigma, lag), expected, rtol=0, atol=tolerance)


def test_msrcr_is_close_to_the_formula_with_a_true_gaussian():
    image = demo_images(1)[0]
    lifted = image + 1.0
    blurs = [gaussian_filter(lifted, (sigma, sigma, 0), mode="nearest") for sigma in (5, 20)]
    contrast = np.mean([np.log(lifted / blurred) for blurred in blurs], axis=0)
    restored = contrast * np.log(125 * lifted / lifted.sum(axis=2, keepdims=True))
    expected = np.clip(128 + restored * 127.5 / 4, 0, 255)
    assert np.abs(Retinex("msrcr", 4).transform(image[None])[0] - expected).mean() < 3


@pytest.mark.parametrize("form", ["gentle", "msrcr"])
def test_flat_pictures_stay_flat_and_batches_do_not_matter(form):
    images = np.concatenate([np.zeros((1, 128, 64, 3), np.uint8), demo_images(5)])
    corrected = Retinex(form).transform(images)
    assert np.ptp(corrected[0]) <= 1
    np.testing.assert_array_equal(corrected[5], Retinex(form).transform(images[5:])[0])
