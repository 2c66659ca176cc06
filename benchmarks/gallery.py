"""Daily use: fit on Market-1501's training set, enrol other people, and search for everybody."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageFilter

import reid_core
from benchmarks.harness import best_time, python, reid
from reid_core import Gallery, Model
from reid_core.data.dataset import Dataset, Sample
from reid_core.engine.resources import Resources
from reid_core.gallery.searching import Query, Searcher
from reid_core.gallery.store import Store
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import open_loosely

PEOPLE, DRAWS, RATE = 50, 10, 0.05
FLAWS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "grey": lambda crop: crop.convert("L"),
    "dark": lambda crop: crop.point(lambda level: level // 4),
    "blurred": lambda crop: crop.filter(ImageFilter.GaussianBlur(3)),
}


@dataclass(frozen=True)
class Crops:
    samples: np.ndarray
    vectors: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> Crops:
        return Crops(self.samples[rows], self.vectors[rows])

    def __add__(self, other: Crops) -> Crops:
        return Crops(np.r_[self.samples, other.samples], np.r_[self.vectors, other.vectors])

    @property
    def people(self) -> np.ndarray:
        return np.array([sample.identity for sample in self.samples])

    @property
    def cameras(self) -> np.ndarray:
        return np.array([sample.camera for sample in self.samples])


@dataclass(frozen=True)
class Case:
    name: str
    enrolled: Crops
    queries: Crops
    rate: float = RATE
    unlinked: bool = False
    """Whether each person's images from each camera are enrolled as somebody else."""


def run(market: Path, sites: Sequence[Path]) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        cost = reid("fit", market, "-o", scratch / "m.reid")
        model = reid_core.load_model(scratch / "m.reid")
        print(f"fit: {cost}; the model has {len(model.content) / 1e6:.0f} MB", flush=True)
        chosen = pictures(market, sites)
        for fitted in (reid_core.fit(fewer_people(market)), model):
            crops = {name: _embedded(fitted, samples) for name, samples in chosen.items()}
            print(f"A model with {len(fitted.calibration.names)} known strangers")
            error_rates(crops, partial(names_given, fitted))
        delays(model, crops, scratch)


def fewer_people(market: Path) -> Dataset:
    train = [sample for sample in _read(market) if sample.split == "train"]
    chosen = set(np.random.default_rng(0).permutation(sorted({s.identity for s in train}))[:240])
    return Dataset([sample for sample in train if sample.identity in chosen])


def pictures(market: Path, sites: Sequence[Path]) -> dict[str, list[Sample]]:
    """Half of Market's test people may be enrolled. The others are always strangers."""
    samples = _read(market)
    queries = [sample for sample in samples if sample.split == "query"]
    half = set(sorted({sample.identity for sample in queries})[::2])
    return {
        "gallery": [s for s in samples if s.split == "gallery" and s.identity in half],
        "query": queries,
        **{flaw: [_flawed(sample, flaw) for sample in queries[::3]] for flaw in FLAWS},
        **{site.name: _seen_twice(_read(site)) for site in sites},
    }


def cases(crops: dict[str, Crops], rng: np.random.Generator) -> Iterator[Case]:
    def some(among: Crops, count: int = PEOPLE) -> Crops:
        return among[np.isin(among.people, rng.permutation(np.unique(among.people))[:count])]

    def one_each(among: Crops) -> Crops:
        shuffled = among[rng.permutation(len(among.samples))]
        return shuffled[np.unique(shuffled.people, return_index=True)[1]]

    everyone, queries = crops["gallery"], crops["query"]
    home = some(everyone)
    for rate in (0.01, RATE, 0.1):
        yield Case(f"home, set to {rate:.0%}", home, queries, rate)
    yield Case("home, one image each", one_each(home), queries)
    yield Case("home, unlinked tracks", home, queries, unlinked=True)
    yield Case("home, 5 people", some(everyone, 5), queries)
    yield Case("home, 375 people", everyone, queries)
    for flaw in FLAWS:
        poor = crops[flaw]
        twice = np.isin(poor.people, poor.people[1:][poor.people[1:] == poor.people[:-1]])
        theirs = one_each(poor[np.isin(poor.people, home.people)])
        yield Case(f"{flaw}, none enrolled", home, poor)
        yield Case(f"{flaw}, one enrolled", home + some(theirs, 1), poor)
        yield Case(f"{flaw}, all enrolled", one_each(some(poor[twice])), poor)
    for name in sorted(crops.keys() - {"gallery", "query", *FLAWS}):
        site = crops[name]
        first = site[site.cameras == min(site.cameras)]
        yield Case(name, away := some(first), site)
        yield Case(f"{name}, beside home's", away + one_each(home), site)
        yield Case(f"{name}, 10 people", some(first, 10), site)


def error_rates(crops: dict[str, Crops], search: Callable[[Case], np.ndarray]) -> None:
    outcomes = defaultdict(list)
    for draw in range(DRAWS):
        for case in cases(crops, np.random.default_rng(draw)):
            enrolled = {sample.path for sample in case.enrolled.samples}
            queries = case.queries[np.array([s.path not in enrolled for s in case.queries.samples])]
            given, truth = search(replace(case, queries=queries)), queries.people
            known, named, right = np.isin(truth, case.enrolled.people), given != "", given == truth
            shares = named[~known], right[known], (named & ~right)[known]
            outcomes[case.name].append([100 * share.mean() for share in shares])
    for name, draws in outcomes.items():
        (strangers, found, misnamed), (low, *_), (high, *_) = (
            summary(draws, axis=0) for summary in (np.mean, np.min, np.max)
        )
        print(
            f"{name:25} strangers named {strangers:4.1f}% ({low:.1f} to {high:.1f}); enrolled "
            f"people named rightly {found:.1f}% and wrongly {misnamed:.1f}%",
            flush=True,
        )


def names_given(model: Model, case: Case) -> np.ndarray:
    """What `search` answers, without embedding the queries again each time."""
    names = case.enrolled.people
    if case.unlinked:
        names = np.array([f"{s.identity}/{s.camera}" for s in case.enrolled.samples])
    queries = [Query(sample.path, [sample], [0]) for sample in case.queries.samples]
    arrays = {"features": case.enrolled.vectors, "camera": case.enrolled.cameras}
    with TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "people.db"), model)
        Gallery(store.path, model).add(arrays | {"identity": names, "model": model.id})
        with store.reading() as file:
            answers = Searcher(store).answer(
                file, queries, case.queries.vectors, 1, case.rate, None
            )
    return np.array([(answer.identity or "").partition("/")[0] for answer in answers])


def delays(model: Model, crops: dict[str, Crops], scratch: Path) -> None:
    """Copies of Market's embeddings, with a little noise, stand for more people."""
    rng, paths = np.random.default_rng(0), [sample.path for sample in crops["query"].samples]

    def grow(gallery: Gallery, people: range) -> float:
        """Enrol two images of each, and time the search that follows."""
        features = rng.choice(crops["gallery"].vectors, 2 * len(people))
        features += 1e-2 * rng.standard_normal(features.shape, np.float32)
        gallery.add({"features": features, "identity": np.repeat(people, 2), "model": model.id})
        start = time.perf_counter()
        gallery.search(paths[0])
        return time.perf_counter() - start

    gallery = Gallery(scratch / "large.db", model)
    first = grow(gallery, range(1, 10_001))
    later = np.median([grow(gallery, range(n, n + 1)) for n in range(10_001, 10_010)])
    print(f"search in 20,000: {first:.2f} s after adding them all, {later:.2f} s after one person")
    search = min(reid("search", gallery.path, paths[0]).seconds for _ in range(7))
    imports = min(python("-c", "import numba, cv2, scipy.linalg").seconds for _ in range(7))
    print(f"search in 20,000: {search:.2f} s, {search / imports:.1f}× importing ({imports:.2f} s)")

    batch = np.stack([Image.open(path) for path in paths[:512]])
    embed = partial(model.embed, channels="rgb")
    one, each = best_time(partial(embed, batch[0])), best_time(partial(embed, batch)) / len(batch)
    print(f"embed: one crop {1e3 * one:.1f} ms, {one / each:.1f}× a batch's {1e3 * each:.1f} ms")


def _read(folder: Path) -> Sequence[Sample]:
    return open_loosely(folder, Planner()).samples


def _seen_twice(samples: Sequence[Sample]) -> list[Sample]:
    """Without distractors, who may be the same person several times."""
    cameras = defaultdict(set)
    for sample in samples:
        cameras[sample.identity].add(sample.camera)
    return [sample for sample in samples if sample.identity and len(cameras[sample.identity]) > 1]


def _flawed(sample: Sample, flaw: str) -> Sample:
    def pixels() -> np.ndarray:
        with Image.open(sample.path) as crop:
            return np.asarray(FLAWS[flaw](crop).convert("RGB"))

    return replace(sample, pixels=pixels)


def _embedded(model: Model, samples: list[Sample]) -> Crops:
    return Crops(np.array(samples), model.embed_rows(samples, np.arange(len(samples)), Resources()))
