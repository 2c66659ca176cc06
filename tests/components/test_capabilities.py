from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import reid_core
import typed_contracts
from helpers import SMALL_DEMO, Mean
from reid_core import PluginError
from reid_core.components.capabilities import CONTRACTS
from reid_core.components.hooks import Kind
from reid_core.recipes.plan import Planner
from reid_core.testing import check


class Cells:
    size = (4, 2)

    def transform(self, images):
        return images / 255


def test_every_kind_has_a_contract():
    assert list(CONTRACTS) == list(Kind)


def test_a_missing_method_is_named_by_the_pipeline_and_by_the_check(declare):
    declare("descriptor", "idle", type("Idle", (), {"size": (4, 2)}))
    for use in (lambda: check("idle"), lambda: reid_core.extract(SMALL_DEMO, "idle")):
        with pytest.raises(PluginError, match="descriptor idle from toys lacks transform"):
            use()


def test_a_setting_with_a_methods_name_is_only_a_setting(declare, monkeypatch):
    @dataclass
    class Narrow:
        width: int = 5
        heights: int = 2

        def fit(self, training):
            pass

        def transform(self, grids):
            return grids.reshape(len(grids), -1)[:, : self.width]

    declare("descriptor", "cells", Cells)
    declare("encoder", "narrow", Narrow)
    monkeypatch.setattr("reid_core.engine.budget.SMALL", 0)
    assert check("narrow")
    assert reid_core.evaluate(SMALL_DEMO, "narrow(cells)", trials=1).queries


class Scaled:
    def transform(self, features):
        return features * self.scale_


class NeedsBoth(Scaled):
    def fit(self, features, labels, unseen, heights):
        self.scale_ = 1 + np.nan_to_num(heights)


class TrustsHeights(Scaled):
    def fit(self, features, labels, heights=None):
        self.scale_ = 1 if heights is None else 1 + heights


class MistakesUnseen(Scaled):
    def fit(self, features, labels, unseen=None):
        self.scale_ = 2 if unseen else 1


def test_the_check_fits_a_metric_as_the_pipeline_does(declare):
    for metric in (NeedsBoth, TrustsHeights, MistakesUnseen):
        declare("metric", metric.__name__, metric)
    assert check("NeedsBoth")
    with pytest.raises(PluginError, match="NaN"):
        check("TrustsHeights")
    with pytest.raises(PluginError, match="truth value"):
        check("MistakesUnseen")


def test_only_a_setting_typed_as_a_path_names_a_file(declare, tmp_path, monkeypatch):
    @dataclass
    class Named(Mean):
        mode: str = "notes"
        table: Path | None = None
        more: tuple[Path, ...] = ()

    declare("descriptor", "named", Named)
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("a private text")
    assert b"a private text" not in reid_core.fit(SMALL_DEMO, "named", "cosine").content
    assert b"a private text" in reid_core.fit(SMALL_DEMO, "named(table=notes)", "cosine").content
    assert Planner().alone("named(table=a, more=[b, c])").paths() == ["a", "b", "c"]


def test_stages_share_work_only_if_they_were_given_the_same_images(declare):
    counts = {}

    @dataclass
    class Counts:
        supervised: bool

        def fit(self, training):
            own = len(training.labels)
            counts[own] = training.shared("count", lambda: own)

        def transform(self, grids):
            return grids.reshape(len(grids), -1)

    declare("descriptor", "cells", Cells)
    declare("encoder", "counts", Counts)
    features = "counts(cells, supervised=false)+counts(cells, supervised=true)"
    reid_core.fit("demo(identities=40, images=1)", features, calibrate=False)
    assert len(counts) == 2
    assert list(counts) == list(counts.values())


def test_mypy_is_shown_what_a_component_must_and_may_offer():
    text = typed_contracts.module(reid_core.plugins("gog"))
    assert "(it: reid_gog.descriptor.Gog) -> contracts.Descriptor" in text
    assert "DescriptorOffers(heights=it.heights, parts=it.parts)" in text
