from importlib.util import find_spec

import numpy as np
import pytest

import reid_core
from helpers import Mean
from reid_core import PluginError
from reid_core.testing import check

NEED_EXTRAS = {"ide", "timm", "onnx", "npz"}  # Their own tests cover these.
SMALL = {"gfv": "gfv(k=4)", "fv": "fv(k=4)", "lgfv": "lgfv(k=4, dims=3)"}
NAMES = [SMALL.get(e.name, e.name) for e in reid_core.plugins() if e.name not in NEED_EXTRAS]


@pytest.mark.parametrize("name", [*NAMES, "xqda(kernel=rbf)", "cosine(dims=8)"])
def test_every_built_in_passes(name):
    assert len(check(name)) >= 2


class Normalises(Mean):
    def transform(self, images):
        return super().transform(images) - images.mean()


class Divides(Mean):
    def transform(self, images):
        with np.errstate(invalid="ignore"):
            return super().transform(images) / images.mean(axis=(1, 2, 3))[:, None]


class Overwrites(Mean):
    def transform(self, images):
        images //= 2
        return super().transform(images)


class Unseeded(Mean):
    def fit(self, training):
        self.mix_ = np.random.default_rng().normal(size=(12, 12))

    def transform(self, images):
        return super().transform(images) @ self.mix_


class Forgets(Mean):
    def fit(self, training):
        self.mean = 1

    def transform(self, images):
        return super().transform(images) - self.mean


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (Normalises, "rest of its batch"),
        (Divides, "NaN or infinity for an all-black"),
        (Overwrites, "read-only"),
        (Unseeded, "fitted alike"),
        (Forgets, "survives saving"),
    ],
)
def test_each_kind_of_fault_is_caught(declare, reid, faulty, message):
    declare("descriptor", "faulty", faulty)
    with pytest.raises(PluginError, match=f"faulty from toys.*{message}"):
        check("faulty")
    assert reid("plugins", "check", "faulty").status == 1


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("timm", "eval demo -r best", "deep"),
        ("timm", "eval demo -f timm(name=resnet18)", "deep"),
        ("onnxruntime", f"eval demo -f onnx(path='{__file__}')", "onnx"),
        ("distributed", "eval demo -f whosv2 --cluster tcp://127.0.0.1:1", "dask"),
        ("faiss", "gallery index people.db", "faiss"),
    ],
)
def test_a_missing_extra_is_named(reid, monkeypatch, module, arguments, extra):
    monkeypatch.setattr("reid_core.errors.find_spec", lambda n: n != module and find_spec(n))
    run = reid(*arguments.split(maxsplit=3 if module == "onnxruntime" else -1))
    assert (run.status, f"pip install '.[{extra}]'" in run.err) == (2, True), run.err
