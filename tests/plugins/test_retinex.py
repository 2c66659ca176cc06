import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from helpers import demo_images
from reid_retinex.preprocessor import Retinex


def test_the_gentle_form_is_close_to_lomos_program(golden):
    expected = golden("lomo")
    corrected = Retinex("gentle").transform(expected["images"])
    error = np.abs(corrected.astype(int) - expected["retinex_images"]).mean(axis=(1, 2, 3))
    assert error.max() < 3
    assert (corrected >= expected["images"]).all()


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
