"""Daily use on Market-1501: fit on its training set, enrol test people, and query with all."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import reid_core
from benchmarks.harness import best_time, python, reid
from reid_core import Gallery, Model
from reid_core.toolkit.distances import rough_distances

SIZES, DRAWS, RATES = (50, 375), 5, (0.01, 0.05, 0.1)


def run(market: Path) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        cost = reid("fit", market, "-o", scratch / "m.reid")
        model = reid_core.load_model(scratch / "m.reid")
        print(f"fit: {cost}; the model has {len(model.content) / 1e6:.0f} MB", flush=True)
        enrolled, queries = (
            reid_core.embed(model, market / folder) for folder in ("bounding_box_test", "query")
        )
        _error_rates(model, enrolled, queries, scratch)
        _delays(model, enrolled, queries["path"], scratch)


def _error_rates(model: Model, enrolled: dict, queries: dict, scratch: Path) -> None:
    """A query's own camera is searched too, as it would be in daily use."""
    truth = queries["identity"]
    for size in SIZES:
        outcomes = []
        for draw in range(DRAWS):
            people = np.random.default_rng(draw).permutation(np.unique(truth))[:size]
            rows = np.isin(enrolled["identity"], people)
            gallery = Gallery(scratch / f"{size}-{draw}.db", model)
            gallery.add({k: v[rows] if v.ndim else v for k, v in enrolled.items()})
            # This is what `search` decides, without embedding the queries again each time.
            distances = rough_distances(queries["features"], enrolled["features"][rows])
            right = enrolled["identity"][rows][distances.argmin(axis=1)] == truth
            known = np.isin(truth, people)
            for rate in RATES:
                (answer,) = gallery.search(queries["path"][0], false_match_rate=rate)
                named = distances.min(axis=1) < answer.threshold
                shares = named[~known], (named & right)[known], (named & ~right)[known]
                outcomes.append([100 * share.mean() for share in shares])
        by_rate = np.reshape(outcomes, (DRAWS, len(RATES), 3)).swapaxes(0, 1)
        for rate, draws in zip(RATES, by_rate, strict=True):
            strangers, found, misnamed = draws.mean(axis=0)
            print(
                f"{size} enrolled, set to {rate:.0%}: strangers named {strangers:.1f}% "
                f"({draws[:, 0].min():.1f} to {draws[:, 0].max():.1f}), enrolled people named "
                f"rightly {found:.1f}% and wrongly {misnamed:.1f}%"
            )


def _delays(model: Model, enrolled: dict, paths: np.ndarray, scratch: Path) -> None:
    """Market's test folder has 19,732 images, so copies with a little noise make up the rest."""
    rng = np.random.default_rng(0)
    features = np.resize(enrolled["features"], (20_000, model.width))
    features += 1e-3 * rng.standard_normal(features.shape, np.float32)
    names = np.resize(enrolled["identity"], 20_000).astype(int) + 1
    gallery = Gallery(scratch / "large.db", model)
    gallery.add({"features": features, "identity": names, "model": model.id})
    search = min(reid("search", gallery.path, paths[0]).seconds for _ in range(7))
    imports = min(python("-c", "import numba, cv2, scipy.linalg").seconds for _ in range(7))
    print(f"search in 20,000: {search:.2f} s, {search / imports:.1f}× importing ({imports:.2f} s)")

    crops = np.stack([Image.open(path) for path in paths[:512]])
    embed = partial(model.embed, channels="rgb")
    one, each = best_time(partial(embed, crops[0])), best_time(partial(embed, crops)) / len(crops)
    print(f"embed: one crop {1e3 * one:.1f} ms, {one / each:.1f}× a batch's {1e3 * each:.1f} ms")
