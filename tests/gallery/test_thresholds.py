import shutil
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import reid_core
from helpers import squared
from reid_core import Gallery
from reid_core.data.dataset import Dataset
from reid_core.gallery import survey, vectors
from reid_core.gallery.gallery_file import LABELLED, GalleryFile
from reid_core.gallery.strangers import Likeness, Strangers
from reid_core.models.calibration import NEAR_COPY
from reid_demo.generator import Demo

FLAWS = {
    "grey": lambda crop: crop.convert("L"),
    "dark": lambda crop: crop.point(lambda level: level // 6),
    "blurred": lambda crop: crop.filter(ImageFilter.GaussianBlur(5)),
}


def people(first, stop, seed=0):
    """Two images of each."""
    return Demo(identities=stop, cameras=2, images=1, seed=seed).generate().samples[2 * first :]


def flawed(samples, flaw):
    def pixels(sample):
        return np.asarray(FLAWS[flaw](Image.fromarray(sample.pixels())).convert("RGB"))

    return Dataset([replace(s, pixels=partial(pixels, s)) for s in samples])


def share_named(answers):
    return np.mean([answer.identity is not None for answer in answers])


@pytest.fixture(scope="module")
def model():
    return reid_core.fit(Dataset(people(0, 240)), "whosv2", "xqda(reg=1e-3)", cache=False)


@pytest.fixture
def gallery(model, tmp_path):
    return Gallery(tmp_path / "people.db", model)


@pytest.mark.parametrize("flaw", FLAWS)
def test_poor_strangers_are_not_taken_for_somebody_enrolled_as_poorly(gallery, flaw):
    gallery.add(Dataset(people(240, 280)))
    gallery.add(flawed(people(240, 243), flaw))
    assert share_named(gallery.search(flawed(people(280, 380), flaw), top=1)) < 0.1


def test_the_rate_holds_at_another_site(gallery):
    enrolled = people(0, 50, seed=2)
    gallery.add(Dataset(enrolled[::2]))
    answers = gallery.search(Dataset(people(50, 150, seed=2)), top=1)
    assert share_named(answers) < 0.1
    assert all(answer.threshold > 0 and not answer.reason for answer in answers)


def test_a_few_people_at_another_site_are_ranked_and_only_their_very_pictures_named(gallery):
    enrolled = people(0, 10, seed=2)
    gallery.add(Dataset(enrolled[::2]))
    same, other = gallery.search(Dataset(enrolled[:2]))
    assert same.identity == "0001"
    assert (other.identity, other.threshold, len(other.matches)) == (None, None, 10)
    assert "Enrol 20 people" in other.reason


def test_the_rate_holds_for_a_few_people_whose_site_goes_unnoticed(gallery, monkeypatch):
    at_home = Likeness(is_away=False, is_close=False)
    monkeypatch.setattr(Strangers, "compare", lambda *_: at_home)
    gallery.add(Dataset(people(0, 10, seed=2)[::2]))
    assert share_named(gallery.search(Dataset(people(10, 110, seed=2)), top=1)) < 0.1


def test_unlinked_tracks_do_not_move_the_threshold_at_home(gallery, model, tmp_path):
    enrolled, other = people(240, 280), Gallery(tmp_path / "tracks.db", model)
    gallery.add(Dataset(enrolled))
    other.add(Dataset([replace(s, identity=None, track=s.identity) for s in enrolled]))
    assert len(other.list()) == 80
    queries = Dataset(people(280, 290))
    named, unlinked = ([a.threshold for a in g.search(queries)] for g in (gallery, other))
    assert unlinked == pytest.approx(named, 1e-4)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_is_never_named(gallery, rng, level):
    blank = np.full((128, 64, 3), level, np.uint8)
    noisy = (blank + rng.normal(0, 2, blank.shape)).clip(0, 255).astype(np.uint8)
    gallery.add(Dataset(people(240, 280)))
    gallery.add([blank, noisy], identity="nobody", channels="rgb")
    for answer in gallery.search([blank, noisy], channels="rgb"):
        assert (answer.identity, answer.reason) == (None, "the picture is blank")


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_format_1_model_names_nobody_in_a_poor_picture(tmp_path, flaw):
    old = Path(__file__).parents[1] / "fixtures" / "format-1"
    gallery = Gallery(shutil.copy(old / "people.db", tmp_path))
    with Image.open(old / "queries" / "0001.png") as crop:
        poor = FLAWS[flaw](crop)
    gallery.add(poor, identity="0001")
    (answer,) = gallery.search(poor.crop((0, 3, *poor.size)))
    assert (answer.identity, answer.matches[0].identity) == (None, "0001")
    assert f"is {flaw}" in answer.reason


@pytest.mark.parametrize("seed", [0, 2])
def test_the_order_of_adds_does_not_matter(gallery, model, tmp_path, monkeypatch, rng, seed):
    monkeypatch.setattr(survey, "SAMPLE", 50)
    enrolled, queries = people(200, 260, seed), Dataset(people(260, 265, seed))
    gallery.add(Dataset(enrolled))
    other = Gallery(tmp_path / "other.db", model)
    for rows in np.array_split(rng.permutation(len(enrolled)), 4):
        other.add(Dataset([enrolled[row] for row in rows]))
        piecemeal = [answer.threshold for answer in other.search(queries)]
    assert piecemeal == pytest.approx([a.threshold for a in gallery.search(queries)], 1e-4)


def literal_survey(file, calibration):
    rows = file.run(f"SELECT person, people.name {LABELLED} ORDER BY images.id").fetchall()
    owners, embedded = np.array([row[0] for row in rows]), vectors.of_all(file)[1]
    probes, strangers = calibration.probes
    distances = squared(probes, embedded)
    for stranger in range(len(calibration.names)):
        own = np.flatnonzero(strangers[: calibration.singles] == stranger)
        same = distances[own].min(axis=0) <= NEAR_COPY * calibration.same_person
        same |= [stranger in calibration.named([name])[0] for _, name in rows]
        distances[np.ix_(strangers == stranger, np.isin(owners, owners[same]))] = np.inf
    sample = survey.Sampled.of(file)
    between = np.where(sample.people[:, None] == owners, np.inf, squared(sample.vectors, embedded))
    return np.r_[distances.min(axis=1), between.min(axis=1)]


def test_the_survey_follows_every_change(gallery, model, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 12)
    monkeypatch.setattr(survey, "_TILE", 7)
    seen, new = people(0, 20), people(240, 250)
    assert len(model.calibration.named([sample.identity for sample in seen])[0])
    changes = [
        lambda: gallery.add(Dataset(new[::2])),
        lambda: gallery.add(Dataset([replace(s, identity=f"x{s.identity}") for s in seen[::2]])),
        lambda: gallery.add(Dataset([*new[1::2], *seen[1::2]])),
        lambda: gallery.merge(*(f"x{n:04}" for n in range(1, 21)), "0241", "0242"),
        lambda: gallery.undo(),
        lambda: gallery.rename("0243", "somebody"),
        lambda: gallery.remove("0244"),
    ]
    for change in changes:
        change()
        gallery.search(Dataset(new[:1]))
        with closing(GalleryFile(gallery.path)) as file, file.transaction():
            expected = literal_survey(file, gallery.model.calibration)
            np.testing.assert_allclose(survey.Survey.stored_in(file).distances, expected, atol=1e-3)


def test_an_add_surveys_only_what_is_new(gallery, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 1)
    gallery.add(Dataset(people(240, 280)))
    gallery.search(query := Dataset(people(290, 291)))
    gallery.add(Dataset(people(280, 281)))
    compared, measure = [], survey.rough_distances
    monkeypatch.setattr(
        survey, "rough_distances", lambda a, b: compared.append(len(b)) or measure(a, b)
    )
    Gallery(gallery.path).search(query)
    Gallery(gallery.path).search(query)
    assert compared == [2]


def traces(calibration, stranger):
    probes, owners = calibration.probes
    name = calibration.names[stranger].encode()
    return [name, *(vector.tobytes()[:32] for vector in probes[owners == stranger])]


@pytest.mark.parametrize("known_by", ["name", "image"])
def test_erasing_somebody_takes_them_from_the_known_strangers(gallery, model, known_by):
    seen = people(0, 240)
    strangers, places = model.calibration.named([sample.identity for sample in seen])
    theirs = seen[places[0]]
    sample = replace(people(250, 251)[0], identity=theirs.identity)
    sample = sample if known_by == "name" else replace(theirs, identity="alias")
    gallery.add(Dataset([sample, *people(240, 245)]))
    gone = traces(model.calibration, strangers[0])
    assert sum(trace in gallery.path.read_bytes() for trace in gone) > 10
    gallery.remove(sample.identity)
    assert not any(trace in gallery.path.read_bytes() for trace in gone)
    assert (gallery.model.id, len(gallery.model.calibration.names)) == (model.id, 59)
    assert gallery.search(Dataset(people(240, 241)))[0].identity == "0241"


def test_known_strangers_expire_even_if_no_image_does(tmp_path, caplog):
    now = datetime.now(UTC)
    dated = [replace(s, time=now - timedelta(days=int(s.identity))) for s in people(0, 80)]
    model = reid_core.fit(Dataset(dated), "whosv2", "cosine(dims=16)", cache=False)
    gallery = Gallery(tmp_path / "people.db", model)
    gallery.add(Dataset([replace(sample, time=now) for sample in people(240, 245)]))
    young = model.calibration.named([f"{days:04}" for days in range(1, 61)])[0]
    assert 10 <= len(young) < 20
    assert gallery.remove(older_than="60.5d") == 0
    assert gallery.model.calibration.names == [model.calibration.names[n] for n in sorted(young)]
    old = next(n for n in range(20) if n not in young)
    assert not any(trace in gallery.path.read_bytes() for trace in traces(model.calibration, old))
    gallery.remove(older_than="1h")
    assert "too few known strangers" in caplog.text
    assert gallery.search(Dataset(people(240, 241)))[0].reason == "the model is not calibrated"
