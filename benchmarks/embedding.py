"""Embedding beside OSNet x0.25, with equal threads and with resizing on both sides."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import reid_core
from benchmarks import inputs, osnet
from benchmarks.harness import Work, python, reid
from reid_core.data.dataset import Dataset
from reid_core.toolkit import parallel

ROUNDS, TURN = 8, 0.1
"""The sides take turns of this many seconds, so that a busy machine slows them alike."""
BASELINE = "OSNet x0.25"
# Enough people to fill every metric. Speed does not depend on what was learned.
PEOPLE = "demo(identities=240, cameras=2, images=1)"
UNTUNED = ["xqda.reg=1e-3", "xqda.unit=0.5"]
UNTRAINED = {"tiny": ["ide.pretrained=false", "ide.epochs=1"]}


def run(recipes: Sequence[str], jobs: int | None, processes: bool) -> None:
    threads = jobs or parallel.jobs()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        network = osnet.export(scratch / "osnet.onnx")
        files = {Path(recipe).stem: _model_file(recipe, scratch) for recipe in recipes}
        print(f"| ms a crop; threads: {threads} | {' | '.join([BASELINE, *files])} |")
        print("|---" * (2 + len(files)) + "|")
        _calls(osnet.Osnet(network, threads), files, threads)
        if processes:
            _commands(network, files, threads, scratch)
            _services(osnet.Osnet(network, threads), files, scratch)


def _model_file(recipe: str, scratch: Path) -> Path:
    if recipe.endswith(".reid"):
        return Path(recipe)
    file, overrides = scratch / f"{Path(recipe).stem}.reid", UNTUNED + UNTRAINED.get(recipe, [])
    reid_core.fit(PEOPLE, recipe=recipe, overrides=overrides, output=file, calibrate=False)
    return file


def _calls(baseline: osnet.Osnet, files: Mapping[str, Path], threads: int) -> None:
    """One thread is timed by the processor's clock, which other work disturbs less."""
    clock = time.thread_time if threads == 1 else time.perf_counter
    models = [reid_core.load_model(file, channels="bgr") for file in files.values()]
    crops = np.ascontiguousarray(inputs.images(256)[..., ::-1])
    for count in (1, 8, 256):
        ours = [partial(model.embed, crops[:count], jobs=threads) for model in models]
        times = _best_times([partial(baseline.embed, crops[:count]), *ours], clock)
        _print_row(f"`Model.embed`, {count} of 128×64", times, count)

    frame, boxes = np.zeros((1080, 1920, 3), np.uint8), []
    for number, crop in enumerate(crops[:8]):
        x, y, width, height = 230 * number, 80 * number, 56 + 12 * number, 140 + 30 * number
        frame[y : y + height, x : x + width] = cv2.resize(crop, (width, height))
        boxes.append((x, y, width, height))

    def theirs() -> object:
        return baseline.embed([frame[y : y + h, x : x + w] for x, y, w, h in boxes])

    ours = [partial(model.embed, frame, boxes=boxes, jobs=threads) for model in models]
    _print_row("`Model.embed`, 8 boxes in 1080p", _best_times([theirs, *ours], clock), len(boxes))


def _commands(network: Path, files: Mapping[str, Path], threads: int, scratch: Path) -> None:
    folder, output = inputs.folder(scratch / "crops", 128), scratch / "vectors"
    sides = [partial(python, osnet.__file__, network, folder, f"{output}.npy", threads)]
    for file in files.values():
        sides.append(partial(reid, "embed", file, folder, "-o", f"{output}.npz", "--jobs", threads))
    times = np.min([[side().seconds for side in sides] for _ in range(3)], axis=0)
    _print_row("`reid embed`, 256 files, as a process", times.tolist(), 256)


def _services(baseline: osnet.Osnet, files: Mapping[str, Path], scratch: Path) -> None:
    """A whole search over HTTP, against the baseline's decoding and embedding alone."""
    from benchmarks import service

    query = service.tracked(2, seed=2)[0]
    jpeg, times = np.frombuffer(service.jpeg(query), np.uint8), []

    def theirs() -> object:
        return baseline.embed([cv2.imdecode(jpeg, cv2.IMREAD_COLOR)])

    for name, file in files.items():
        gallery = reid_core.Gallery(scratch / f"{name}.db", file)
        gallery.add(Dataset(service.tracked(20, seed=1)))
        with service.serving(gallery) as server:
            ours = partial(server.client(), "/api/search", service.form([query]))
            times.append(_best_times([theirs, ours], time.perf_counter))
    baselines, ours = zip(*times, strict=True)
    _print_row("`reid serve`, a search with one JPEG", [min(baselines), *ours], 1)


def _best_times(sides: Sequence[Work], clock: Callable[[], float]) -> list[float]:
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(ROUNDS):
        for work, own in zip(sides, times, strict=True):
            time.sleep(TURN / 2)  # ONNX Runtime's threads spin on after a call.
            end = time.perf_counter() + TURN
            while time.perf_counter() < end:
                started = clock()
                work()
                own.append(clock() - started)
    return list(map(min, times))


def _print_row(label: str, times: Sequence[float], crops: int) -> None:
    baseline, *ours = (1e3 * seconds / crops for seconds in times)
    cells = " | ".join(f"{each:.2f} ({baseline / each:.2f}×)" for each in ours)
    print(f"| {label} | {baseline:.2f} | {cells} |", flush=True)
