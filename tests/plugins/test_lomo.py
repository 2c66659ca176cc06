import numpy as np
import pytest

from reid_lomo.descriptor import Lomo
from reid_lomo.occurrences import describe

COLOUR = 40 * 512


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize(("colours", "key"), [("images", "off"), ("retinex_images", "on")])
def test_matches_the_authors_values_but_for_pixels_on_a_bins_edge(golden, colours, key):
    z = golden("lomo")
    actual, expected = describe(z[colours], z["images"]), z[f"lomo_retinex_{key}"]
    assert cosines(actual[:, :COLOUR], expected[:, :COLOUR]).min() > 0.995
    assert cosines(actual[:, COLOUR:], expected[:, COLOUR:]).min() > 0.9999
    np.testing.assert_allclose(np.linalg.norm(actual, axis=1), 3**0.5, rtol=1e-5)


def test_retinex_changes_the_colours_alone(golden):
    z = golden("lomo")
    with_it, without = (Lomo(retinex).transform(z["images"]) for retinex in (True, False))
    np.testing.assert_array_equal(with_it[:, COLOUR:], without[:, COLOUR:])
    assert cosines(with_it, z["lomo_retinex_on"]).min() > 0.985
