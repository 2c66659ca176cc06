import numpy as np
from numba import njit

from reid_core.toolkit.pixels import exp, log


def test_the_kernels_exp_is_as_close_as_it_says():
    values = np.linspace(-80, 80, 10_001, dtype=np.float32)
    actual = njit(lambda values: [exp(value) for value in values])(values)
    np.testing.assert_allclose(actual, np.exp(values.astype(float)), rtol=1e-5)


def test_the_kernels_log_is_as_close_as_it_says():
    values = np.geomspace(1e-12, 1e12, 10_001, dtype=np.float32)
    actual = njit(lambda values: [log(value) for value in values])(values)
    np.testing.assert_allclose(actual, np.log(values.astype(float)), rtol=0, atol=1e-5)
