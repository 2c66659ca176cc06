import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from helpers import demo_images
from reid_retinex.blur import blur
from reid_retinex.preprocessor import Retinex


def literal_gentle(image, quantiles):
    lifted = np.ascontiguousarray(image.transpose(2, 0, 1)) + 10.0
    contrast = sum(np.log1p(lifted / blur(lifted, sigma, 3)) for sigma in (5.0, 20.0))
    low, high = quantiles(contrast, [0.039, 0.982])
    stretched = ((contrast - low) / (high - low)).clip(0, 1)
    levels = 255 * stretched * np.log2(1 + 3 * lifted / lifted.sum(axis=0))
    return levels.clip(lifted - 10, 255).astype(int).transpose(1, 2, 0)


def test_the_gentle_form_is_close_to_lomos_program(golden):
    def rounded_up(values, shares):
        return np.ceil(1024 * np.quantile(values, shares, method="inverted_cdf")) / 1024

    images, expected = (golden("lomo")[name] for name in ("images", "retinex_images"))
    corrected = Retinex("gentle").transform(images)
    assert (corrected >= images).all()
    for image, ours, theirs in zip(images, corrected.astype(int), expected, strict=True):
        assert np.abs(literal_gentle(image, np.quantile) - theirs).mean() < 2.7
        # The kernel departs from that only in rounding its quantiles up, which costs 0.25 where
        # bright values are sparse. Stored embeddings depend on it, so it stays.
        assert np.abs(literal_gentle(image, rounded_up) - ours).mean() < 0.02
        assert np.abs(ours - theirs).mean() < 2.9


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
