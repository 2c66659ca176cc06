"""How well and how quickly tracks are linked, on a real site and on large synthetic ones."""

import csv
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import reid_core
from benchmarks.harness import reid
from reid_core import Gallery, Linking
from reid_core.data.dataset import Sample
from reid_core.data.embeddings import Arrays, to_arrays
from reid_core.data.tracks import codes, first_rows, number_tracks
from reid_core.engine.resources import Resources
from reid_core.models.pipeline import Pipeline
from reid_core.models.sketch import sketch
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import DEFAULT, load_recipe
from reid_core.sources.opening import open_loosely
from reid_link.evaluator import LinkScores


@dataclass
class Site:
    """A manifest, whose answers are in the truth.csv beside it."""

    manifest: Path
    model: Path | None

    @cached_property
    def samples(self) -> Sequence[Sample]:
        return open_loosely(self.manifest, Planner()).samples

    @cached_property
    def truth(self) -> np.ndarray:
        """For each crop."""
        with self.manifest.with_name("truth.csv").open() as file:
            answers = {Path(row["path"]).name: row["identity"] for row in csv.DictReader(file)}
        return codes([answers[Path(sample.path).name] for sample in self.samples])


def _scores(found: Sequence[object], truth: Sequence[int] | np.ndarray) -> str:
    figures = LinkScores().score(codes(found), np.asarray(truth), np.ones(len(found))).figures
    return "F {bcubed_f:.1f}, {people:.0f} people for {true_people:.0f}".format(**figures)


def site(site: Site) -> None:
    """The features are described once, and then linked under each condition."""
    samples, truth, rng = site.samples, site.truth, np.random.default_rng(0)
    pipeline, everyone = Pipeline.of(load_recipe(DEFAULT), Planner()), np.arange(len(samples))
    with Resources().extractor(samples, pipeline.fixed, pipeline.specs) as extractor:
        vectors = sketch(pipeline, extractor, everyone)

    def show(title: str, changed: Sequence[Sample], rows: np.ndarray = everyone) -> None:
        kept = [changed[row] for row in rows]
        outcome = reid_core.link(to_arrays(vectors[rows], kept, [b""] * len(rows)))
        tracks = number_tracks(kept)
        owners = [np.bincount(truth[rows][tracks == n]).argmax() for n in range(tracks.max() + 1)]
        print(title, _scores([link.identity for link in outcome.links], owners), flush=True)

    show("without times:", [replace(sample, time=None) for sample in samples])
    for _ in range(3):
        some = rng.permutation(truth.max() + 1)[:120]
        show("120 people:", samples, np.flatnonzero(np.isin(truth, some)))
    noisy, cameras = list(samples), codes([sample.camera for sample in samples])
    for row in rng.permutation(len(samples))[: len(samples) // 50]:
        other = samples[rng.choice(np.flatnonzero(cameras == cameras[row]))]
        noisy[row] = replace(samples[row], track=other.track)
    late = [replace(s, time=s.time + 240 * (cameras[n] == 1)) for n, s in enumerate(noisy)]
    show("2% of crops misfiled, one clock 4 minutes off:", late)
    tracks = number_tracks(samples)
    show("one track each:", samples, np.flatnonzero(np.isin(tracks, tracks[first_rows(truth)])))


def speed(site: Site) -> None:
    """The plain command, and the features alone. Neither uses the cache."""
    pipeline, started = Pipeline.of(load_recipe(DEFAULT), Planner()), time.perf_counter()
    with Resources().extractor(site.samples, pipeline.fixed, pipeline.specs) as extractor:
        nodes, rows = pipeline.outputs.values(), np.arange(len(site.samples))
        for _ in extractor.map(lambda batch: [batch.vectors(n) for n in nodes], rows, ""):
            pass
    middle = time.perf_counter()
    outcome = reid_core.link(site.manifest, cache=False)
    features, linking = middle - started, time.perf_counter() - middle
    print(f"features {features:.0f} s, link {linking:.0f} s: {linking / features:.2f} times")
    truth = site.truth[first_rows(number_tracks(site.samples))]
    print(_scores([link.identity for link in outcome.links], truth))
    _calibration(outcome, truth)


def _calibration(outcome: Linking, truth: np.ndarray) -> None:
    """A joined track is right if at least half of its person's other tracks are truly its own."""
    people = codes([link.identity for link in outcome.links])
    both = codes(list(zip(people.tolist(), truth.tolist(), strict=True)))
    others, own = np.bincount(people)[people] - 1, np.bincount(both)[both] - 1
    confidences = np.array([link.confidence for link in outcome.links])
    for low in np.arange(0, 1, 0.2):
        if (among := (others > 0) & (confidences >= low) & (confidences < low + 0.2)).any():
            stated, right = confidences[among].mean(), (own >= others / 2)[among].mean()
            print(f"{among.sum():6,} tracks: confidence {stated:.0%}, right {right:.0%}")


def daily(site: Site) -> None:
    """A gallery that is linked once, in slices of time, and then reviewed."""
    if not site.model:
        raise SystemExit("The check daily needs --model.")
    arrays, tracks = reid_core.embed(site.model, site.manifest), number_tracks(site.samples)
    owners = {s.track_key: who for s, who in zip(site.samples, site.truth.tolist(), strict=True)}
    starts = arrays["time"][first_rows(tracks)]

    def linked(path: Path, slices: int) -> Gallery:
        gallery = Gallery(path, site.model)
        for part in np.array_split(np.argsort(starts), slices):
            rows = np.isin(tracks, part)
            gallery.add({name: a[rows] if a.ndim else a for name, a in arrays.items()})
            gallery.link()
        return gallery

    def show(title: str, gallery: Gallery) -> None:
        found = gallery.tracks(range(len(starts) + 1))
        truth = [owners[t.recording, t.camera, t.track] for t in found]
        print(title, _scores([track.identity for track in found], truth), flush=True)

    def answer(gallery: Gallery, pair: Sequence) -> None:
        first, second = (owners[t.recording, t.camera, t.track] for t in pair)
        gallery.answer(pair[0].id, pair[1].id, first == second, overrule=True)

    with TemporaryDirectory() as scratch:
        show("in ten slices:", linked(Path(scratch, "slices.db"), 10))
        show("at once:", gallery := linked(Path(scratch, "once.db"), 1))
        control = Gallery(gallery.path.copy(Path(scratch, "copy.db")))
        rng = np.random.default_rng(0)
        for _ in range(30):
            for question in gallery.questions(10):
                answer(gallery, (question.first, question.second))
        show("after 300 answers:", gallery)
        gallery.link()
        show("and another link:", gallery)
        for _ in range(300):
            answer(control, control.tracks((1 + rng.choice(len(starts), 2, False)).tolist()))
        show("after 300 about random pairs:", control)


def _walkers(tracks: int, width: int = 256) -> tuple[Arrays, np.ndarray]:
    """Synthetic people who each pass five cameras, in order of arrival."""
    rng = np.random.default_rng(0)
    truth, steps = np.divmod(np.arange(tracks), 5)
    features = rng.standard_normal((tracks // 5, width), np.float32)[truth]
    features += 1.3 * rng.standard_normal(features.shape, np.float32)
    times = 4.0 * truth + 60 * steps + rng.normal(0, 9, tracks)
    return {"features": features, "camera": steps, "track": np.arange(tracks), "time": times}, truth


def link() -> None:
    with TemporaryDirectory() as scratch:
        for tracks in (20_000, 200_000):
            arrays, truth = _walkers(tracks)
            np.savez(given := Path(scratch, "tracks.npz"), **arrays)
            cost = reid("link", given, "-o", people := Path(scratch, f"{tracks}.csv"))
            found = [row["identity"] for row in csv.DictReader(people.read_text().splitlines())]
            print(f"{tracks:,} tracks:", cost, _scores(found, truth), flush=True)


def growth() -> None:
    """500 new tracks into 50,000."""
    model = reid_core.fit("demo(identities=2)", "whosv2", "cosine(dims=256)", calibrate=False)
    arrays = _walkers(50_500)[0]
    with TemporaryDirectory() as scratch:
        gallery, seconds = Gallery(Path(scratch, "site.db"), model), []
        for rows in (slice(50_000), slice(50_000, None)):
            gallery.add({name: a[rows] for name, a in arrays.items()} | {"model": model.id})
            started = time.perf_counter()
            people = gallery.link().people
            seconds.append(time.perf_counter() - started)
    print(f"50,000 in {seconds[0]:.1f} s, then 500 in {seconds[1]:.2f} s: {people:,} for 10,100")


CHECKS = {check.__name__: check for check in (speed, site, daily)}
AT_SCALE = {"link": link, "growth": growth}
