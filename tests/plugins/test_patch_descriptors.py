import colorsys

import numpy as np
import pytest
from scipy.io import savemat

from helpers import demo_images
from reid_15d.descriptor import FifteenD
from reid_chs.descriptor import Chs
from reid_cn.descriptor import ColourNames
from reid_cn.table import NAMES
from reid_core import InputError
from reid_core.toolkit.colour import to_lab


@pytest.fixture(scope="module")
def image():
    return demo_images(1)[0]


def hsv(image):
    return np.array([[colorsys.rgb_to_hsv(*pixel) for pixel in row] for row in image / 255])


def patch_sums(values):
    return values.reshape(32, 4, 16, 4, *values.shape[2:]).sum(axis=(1, 3))


def rooted(sums, l1=True):
    roots = np.sign(sums) * np.sqrt(np.abs(sums))
    scale = np.abs(roots).sum(axis=-1, keepdims=True) + 1e-12 if l1 else 1
    return (roots / scale).reshape(32, 16, -1)


def test_chs_follows_its_definition(image):
    bins = np.minimum(hsv(image) * 16 + 1e-9, 15).astype(int)
    expected = rooted(patch_sums(np.eye(16)[bins]))
    np.testing.assert_allclose(Chs().transform(image[None])[0], expected, atol=1e-6)


@pytest.mark.parametrize("derivatives", ["absolute", "signed"])
@pytest.mark.parametrize(("space", "l1"), [("hsv", True), ("lab", False)])
def test_15d_follows_its_definition(image, space, l1, derivatives):
    c = hsv(image) if space == "hsv" else to_lab(image.reshape(-1, 3)).reshape(image.shape) / 100
    padded = np.pad(c.astype(float), ((1, 1), (1, 1), (0, 0)), "edge")
    left, right, up, down = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
    changes = [(right - left) / 2, (down - up) / 2, left + right - 2 * c, up + down - 2 * c]
    terms = np.stack([c, *(changes if derivatives == "signed" else np.abs(changes))], axis=-1)
    actual = FifteenD(space, l1, derivatives).transform(image[None])[0]
    # A square root magnifies float32's rounding near zero.
    np.testing.assert_allclose(actual, rooted(patch_sums(terms), l1), atol=2e-3)


def test_a_finer_stride_adds_the_patches_in_between(image):
    fine = FifteenD(stride=2).transform(image[None])[0]
    shifted = np.roll(image, (-2, -2), axis=(0, 1))
    plain, between = FifteenD().transform(np.stack([image, shifted]))
    assert fine.shape == (63, 31, 15)
    np.testing.assert_allclose(fine[::2, ::2], plain, atol=1e-5)
    np.testing.assert_allclose(fine[3::2, 3::2], between[1:-1, 1:-1], atol=1e-5)


@pytest.mark.parametrize("suffix", ["mat", "npy"])
def test_cn_follows_its_definition_with_a_users_table(image, rng, tmp_path, suffix):
    table = rng.dirichlet(np.ones(11), 32768)
    path = tmp_path / f"table.{suffix}"
    savemat(path, {"w2c": table}) if suffix == "mat" else np.save(path, table)
    expected = rooted(patch_sums(table[(image // 8) @ np.array([1, 32, 1024])]))
    np.testing.assert_allclose(ColourNames(path).transform(image[None])[0], expected, atol=1e-6)


def test_our_table_names_plain_colours():
    colours = "101010 2040d0 704820 808080 20a030 ff8800 ffa0c0 7020a0 e01010 ffffff f8f020"
    pixels = np.frombuffer(bytes.fromhex(colours), np.uint8).reshape(11, 1, 1, 3)
    grids = ColourNames().transform(np.broadcast_to(pixels, (11, 128, 64, 3)))
    assert [NAMES[best] for best in grids[:, 0, 0].argmax(axis=1)] == NAMES


def test_a_wrong_table_is_refused(tmp_path):
    np.save(tmp_path / "small.npy", np.ones((10, 11)))
    (tmp_path / "text.mat").write_text("no table here" * 20)
    for name in ("small.npy", "text.mat", "absent.mat"):
        with pytest.raises(InputError, match=name):
            ColourNames(tmp_path / name)
