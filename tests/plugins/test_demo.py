import numpy as np

import reid_core
from reid_demo.generator import Demo


def test_the_seed_decides_the_pictures():
    first, again, other = (Demo(seed=seed).generate().samples[5].pixels() for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_methods_differ_on_it():
    plain, learned = (
        reid_core.evaluate("demo", "whosv2", metric, trials=2).scores["rank1"]
        for metric in ("cosine", "xqda")
    )
    assert 3 < plain < learned - 15 < 75
