import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import njit
from threadpoolctl import threadpool_info, threadpool_limits

import reid_core
from helpers import SMALL_DEMO, python
from reid_core.toolkit import parallel
from reid_core.toolkit.pixels import exp, log


def test_the_kernels_exp_is_as_close_as_it_says():
    values = np.linspace(-80, 80, 10_001, dtype=np.float32)
    actual = njit(lambda values: [exp(value) for value in values])(values)
    np.testing.assert_allclose(actual, np.exp(values.astype(float)), rtol=1e-5)


def test_the_kernels_log_is_as_close_as_it_says():
    values = np.geomspace(1e-12, 1e12, 10_001, dtype=np.float32)
    actual = njit(lambda values: [log(value) for value in values])(values)
    np.testing.assert_allclose(actual, np.log(values.astype(float)), rtol=0, atol=1e-5)


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_a_containers_quota_bounds_the_threads_of_blas_too(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # loky takes it as it takes a quota.
    code = """
import numpy, threadpoolctl
from reid_core.toolkit.parallel import jobs, limit_jobs
with limit_jobs(None):
    print(jobs(), max(found["num_threads"] for found in threadpoolctl.threadpool_info()))
"""
    assert python("-c", code).stdout.split() == ["1", "1"]


def test_limits_that_overlap_leave_blas_as_they_found_it():
    with threadpool_limits(2):
        usual, first, second = blas_threads(), *map(parallel.limit_libraries, (1, 1))
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == usual


def test_a_listener_hears_of_each_step_and_only_inside_its_block():
    heard = []
    with reid_core.watch_progress(lambda *news: heard.append(news)):
        reid_core.extract(SMALL_DEMO, "whosv2")
    assert ("Extracting", 0, 48) in heard
    assert heard[-1] == ("Extracting", 48, 48)
    count = len(heard)
    reid_core.extract(SMALL_DEMO, "whosv2")
    assert len(heard) == count


def test_side_by_side_keeps_order_raises_and_does_not_wait_for_busy_helpers():
    def work(number):
        return 12 // number, parallel.jobs()

    assert parallel.side_by_side(work, [1, 2, 3, 4]) == [(12, 1), (6, 1), (4, 1), (3, 1)]
    with pytest.raises(ZeroDivisionError):
        parallel.side_by_side(work, [1, 0, 3])

    cores = parallel.jobs()
    all_busy, release = threading.Barrier(cores + 1), threading.Event()

    def occupy(_):
        all_busy.wait(60)
        return release.wait(60)

    with ThreadPoolExecutor(1) as pool:
        long_job = pool.submit(parallel.side_by_side, occupy, range(cores))
        all_busy.wait(60)
        assert parallel.side_by_side(abs, [-1, -2]) == [1, 2]
        release.set()
    assert all(long_job.result())
