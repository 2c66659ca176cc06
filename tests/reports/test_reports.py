import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import reid_core
from helpers import SMALL_DEMO, demo_images, labels
from reid_core.data.dataset import Dataset, Sample
from reid_core.evaluation.diagnosis import Side, diagnose, duplicates
from reid_core.reports.pages import write_search
from reid_core.results import Answer
from reid_demo.generator import Demo


def side(identities, cameras, first_image):
    pairs = enumerate(zip(identities, cameras, strict=True), first_image)
    samples = [Sample(str(n), str(identity), str(camera)) for n, (identity, camera) in pairs]
    return Side(samples, labels(identities, cameras, first_image))


def test_a_mislabelled_query_is_the_worst_and_the_only_suspect(rng):
    gallery = np.eye(20, dtype="f4")
    query = gallery + rng.normal(0, 0.05, (20, 20)).astype("f4")
    query[7] = gallery[3] + 0.01
    people = np.arange(20)
    found = diagnose(side(people, [0] * 20, 0), side(people, [1] * 20, 20), query, gallery)
    assert [r.query.identity for r in found.worst] == ["7"]
    assert [r.query.identity for r in found.suspects] == ["7"]
    assert found.cameras == {("0", "1"): (95, 20)}
    assert found.same.argmax() < found.different.argmax()


def test_a_picture_saved_again_is_a_duplicate_and_look_alikes_are_not(tmp_path):
    images = demo_images(30)
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    Image.fromarray(images[4]).save(tmp_path / "copy.jpg", quality=95)
    (group,) = duplicates([Sample(str(file), file.stem) for file in tmp_path.iterdir()])
    assert {sample.identity for sample in group} == {"4", "copy"}


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    samples = Demo(identities=8, cameras=2, images=2).generate().samples
    data = Dataset([replace(s, identity=f"<b>x</b>{s.identity}") for s in samples])
    reid_core.evaluate(data, "whosv2", rerank=True, trials=2, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<b>x</b>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert all(link.startswith("data:") for link in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<polyline") == 2
    assert "Images: 32. Identities: 8. Cameras: 2." in page


def test_a_search_page_gives_each_answer_its_own_threshold_or_reason(tmp_path):
    named = Answer("a.png", "ann", [], 0.5, True, 1, None, None)
    unnamed = replace(named, identity=None, threshold=None, reason="the picture is blank")
    write_search(tmp_path / "r.html", [unnamed, named], [Sample("a.png")] * 2, {}, 0.05)
    _, first, second = (tmp_path / "r.html").read_text("utf-8").split("<h2>")
    assert "Nobody is named where the picture is blank." in first
    assert "Named under a distance of 0.5." in second


@pytest.mark.parametrize("options", [["--multi-query"], ["-e", "openset"], ["-m", "cosine"]])
def test_every_way_of_scoring_gets_a_page(reid, tmp_path, options):
    run = reid("eval", SMALL_DEMO, "-f", "whosv2", *options, "--report", tmp_path / "r.html")
    assert run.status == 0, run.err
    assert "Worst queries" in (tmp_path / "r.html").read_text("utf-8")
