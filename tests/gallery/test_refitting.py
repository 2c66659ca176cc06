import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import reid_core
from helpers import write_demo
from reid_core import ConflictError, Gallery, InputError
from reid_core.data.dataset import Dataset
from reid_core.gallery import refitting, searching, tracks
from sightings import grouping, link, sightings


@pytest.fixture
def linked(tracked):
    link(tracked, [1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12])
    return tracked


@pytest.fixture
def during_fit(monkeypatch):
    def arrange(action):
        def fit(data, **options):
            model = reid_core.fit(data, **options)
            action(data)
            return model

        monkeypatch.setattr(refitting, "fit", fit)

    return arrange


def finds_itself(gallery, data):
    return all(
        gallery.search(Dataset([s]))[0].matches[0].distance < 1e-3 for s in data.samples[::5]
    )


def test_refit_equals_a_fit_on_the_files_though_they_are_gone(model, tmp_path, reid):
    folder, gallery = write_demo(tmp_path / "in", 40, seed=2), Gallery(tmp_path / "g.db", model)
    gallery.add(folder)
    query, before = next(folder.rglob("*.png")), grouping(gallery)
    query = shutil.copy(query, tmp_path / "query.png")
    expected = reid_core.fit(folder, "whosv2", cache=False).embed(query)
    gallery.search(query)
    shutil.rmtree(folder)
    assert reid("gallery", "refit", gallery.path).status == 0
    np.testing.assert_allclose(
        gallery.model.embed(query), expected, atol=1e-3 * np.abs(expected).max()
    )
    assert gallery.search(query)[0].matches[0].distance < 1e-3
    assert grouping(gallery) == before


def test_refit_learns_from_corrections_and_takes_no_unlinked_track_for_a_person(linked, during_fit):
    linked.rename("unnamed-1", "ann"), linked.move([4], "ann")
    linked.add(Dataset([replace(s, time=None) for s in sightings(2, seed=9).samples[:2]]))
    shown = []
    during_fit(lambda data: shown.extend(sample.identity for sample in data.samples))
    linked.refit(calibrate=False)
    assert (shown[:9], shown[-2:]) == (["ann"] * 8 + ["unnamed-4"], [None] * 2)
    with linked._store.reading() as file:
        means = tracks.means(file, range(1, 13))
    expected = linked.model.embed(sightings(4)).reshape(12, 2, -1).mean(axis=1)
    np.testing.assert_allclose(means, expected, atol=1e-3 * np.abs(expected).max())
    assert linked.undo().description == "move a track to ann"


def test_searches_and_adds_go_on_during_a_refit(linked, during_fit):
    late = Dataset([replace(s, time=None) for s in sightings(2, seed=9).samples])
    during_fit(lambda _: (linked.search(late), linked.add(late)))
    linked.refit(calibrate=False)
    assert finds_itself(linked, late)


def test_an_erasure_during_a_refit_stops_it(linked, model, during_fit):
    during_fit(lambda _: linked.remove("unnamed-1"))
    with pytest.raises(ConflictError):
        linked.refit(calibrate=False)
    assert linked.model.id == model.id


def test_a_query_embedded_just_before_a_refit_is_embedded_again(linked, monkeypatch):
    embed = searching.embed_queries

    def overtaken(*arguments):
        monkeypatch.undo()
        embedded = embed(*arguments)
        Gallery(linked.path).refit(calibrate=False)
        return embedded

    monkeypatch.setattr(searching, "embed_queries", overtaken)
    assert finds_itself(linked, sightings(4))


def test_refit_keeps_a_calibrated_model_rather_than_lose_the_names(linked, model):
    with pytest.raises(InputError, match="--no-calibrate"):
        linked.refit()
    assert linked.model.id == model.id


def test_refit_needs_pictures(model, tmp_path):
    gallery, data = Gallery(tmp_path / "g.db", model), sightings(4, labelled=True)
    gallery.add(reid_core.embed(model, data))
    with pytest.raises(InputError, match="Add the pictures"):
        gallery.refit(calibrate=False)
    gallery.add(data)
    assert gallery.refit(calibrate=False).id != model.id


def test_one_gallery_serves_many_threads(linked):
    def change():
        for seed in (10, 11):
            linked.add(Dataset([replace(s, time=None) for s in sightings(2, seed=seed).samples]))
            linked.merge("unnamed-1", "unnamed-4"), linked.undo()
        linked.refit(calibrate=False)
        linked.remove("unnamed-10")

    def search():
        while not changing.done():
            assert finds_itself(linked, query)
            assert linked.people().total

    query = Dataset(sightings(2).samples[:1])
    with ThreadPoolExecutor(4) as pool:
        changing = pool.submit(change)
        for work in [changing, *(pool.submit(search) for _ in range(3))]:
            work.result()
    assert linked.overview().images == 42


def test_refit_needs_no_file_that_the_recipe_named(tmp_path):
    pytest.importorskip("onnxruntime")
    onnx = pytest.importorskip("onnx")
    network, make = tmp_path / "n.onnx", onnx.helper
    given = make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 3, 8, 4])
    result = make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = make.make_graph([make.make_node("Flatten", ["x"], ["y"])], "flat", [given], [result])
    onnx.save(
        make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8), network
    )
    model = reid_core.fit("demo(identities=6)", f"onnx(path='{network}')", calibrate=False)
    Gallery(tmp_path / "g.db", model).add(data := sightings(4, labelled=True))
    network.unlink()
    for _ in range(2):
        Gallery(tmp_path / "g.db").refit(calibrate=False)
    assert finds_itself(Gallery(tmp_path / "g.db"), data)
