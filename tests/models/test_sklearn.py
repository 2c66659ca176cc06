import numpy as np
import pytest

import reid_core
from helpers import demo_images

pytest.importorskip("sklearn")


def test_a_model_is_a_transformer_in_a_pipeline_that_gets_cloned(site):
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline

    model = reid_core.load_model(site / "site.reid", channels="rgb")
    pipeline = make_pipeline(model, KNeighborsClassifier(1))
    files = sorted(site.glob("enrolled/*/*.png"))
    assert cross_val_score(pipeline, files, [file.parent.name for file in files], cv=2).min() > 0.3
    images = demo_images(5)
    np.testing.assert_array_equal(
        pipeline.fit(images, range(5)).predict(images[::-1]), range(5)[::-1]
    )
