"""`reid serve`, as a process of its own on loopback, with synthetic people."""

import io
import json
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
from PIL import Image

import reid_core
from reid_core.data.dataset import Dataset, Sample
from reid_demo.generator import Demo

CLIENTS = 8
ROUNDS = 4


@dataclass
class Server:
    link: str
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def client(self) -> Callable[..., bytes]:
        """A function that asks over one open connection, and raises unless it gets 200."""
        address = urlsplit(self.link)
        connection = HTTPConnection(address.netloc)
        headers = {
            "Authorization": f"Bearer {address.query.removeprefix('token=')}",
            "Content-Type": "multipart/form-data; boundary=between-parts",
        }

        def ask(path: str, body: bytes | None = None) -> bytes:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            if response.status != 200:
                raise RuntimeError(f"{path}: {response.status} {response.read()!r}")
            return response.read()

        return ask


@contextmanager
def serving(gallery: reid_core.Gallery) -> Iterator[Server]:
    command = [sys.executable, "-m", "reid_core", "serve", str(gallery.path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stdout or () if line.startswith("http"))
            yield Server(link.strip(), psutil.Process(process.pid))
        finally:
            process.terminate()


def tracked(people: int, seed: int, cameras: int = 3, images: int = 2) -> list[Sample]:
    """Each person is a track on each camera, a minute apart."""
    return [
        replace(
            sample,
            track=f"{seed}-{sample.identity}",
            time=1e6 * seed + 20.0 * int(sample.identity) + 60 * int(sample.camera) + row % images,
        )
        for row, sample in enumerate(Demo(people, cameras, images, seed).generate().samples)
    ]


def jpeg(sample: Sample) -> bytes:
    file = io.BytesIO()
    Image.fromarray(sample.pixels()).save(file, "JPEG", quality=90)
    return file.getvalue()


def form(samples: Sequence[Sample], *labels: str) -> bytes:
    parts = [('"file"; filename="crop.jpg"', jpeg(sample)) for sample in samples]
    parts += [(f'"{name}"', str(getattr(s, name)).encode()) for name in labels for s in samples]
    head = "--between-parts\r\nContent-Disposition: form-data; name={}\r\n\r\n"
    body = b"".join(head.format(name).encode() + value + b"\r\n" for name, value in parts)
    return body + b"--between-parts--\r\n"


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - started)


def site(folder: Path) -> reid_core.Gallery:
    """300 pictures of 100 people, with the default recipe."""
    model = reid_core.fit("demo(identities=100, images=1)")
    gallery = reid_core.Gallery(folder / "site.db", model)
    gallery.add(Dataset(tracked(100, seed=1, images=1)))
    return gallery


def search(folder: Path) -> None:
    """Both sides get the same JPEG, turn about, so that a busy machine slows them alike."""
    gallery = site(folder)
    with serving(gallery) as server:
        ask, delays, cpu = server.client(), defaultdict(list), Counter[str]()
        for number, sample in enumerate(tracked(50, seed=2)):
            query = Dataset([Sample("crop.jpg", pixels=partial(bytes, jpeg(sample)))])
            for side, work in {
                "Gallery.search": partial(gallery.search, query),
                "Over HTTP": partial(ask, "/api/search", form([sample])),
            }.items():
                started = time.process_time()
                delays[side].append(milliseconds(work))
                cpu[side] += time.process_time() - started
            if not number:  # The first search loads the vectors.
                delays.clear()
                cpu = Counter({"Over HTTP": -server.cpu_seconds()})
        cpu["Over HTTP"] += server.cpu_seconds()
    for side, own in delays.items():
        print(f"{side}: median {median(own):.1f} ms, CPU {1e3 * cpu[side] / len(own):.1f} ms")


def load(folder: Path) -> None:
    """Clients search without a pause: first alone, and then through adds, links and refits."""
    gallery, queries = site(folder), [form([sample]) for sample in tracked(20, seed=2)]
    batches = [tracked(3, seed, images=1) for seed in range(10, 10 + 3 * ROUNDS)]
    additions = [form(batch, "camera", "track", "time") for batch in batches]

    def during(work: Callable[[], object], clients: int) -> str:
        stop, delays, started = threading.Event(), [], server.cpu_seconds()

        def keep_searching() -> None:
            ask = server.client()
            while not stop.is_set():
                query = queries[len(delays) % len(queries)]
                delays.append(milliseconds(partial(ask, "/api/search", query)))

        with ThreadPoolExecutor(clients) as pool:
            searches = [pool.submit(keep_searching) for _ in range(clients)]
            try:
                seconds = milliseconds(work) / 1e3
            finally:
                stop.set()
        for each in searches:
            each.result()  # Any failed request ends the benchmark here.
        return (
            f"{len(delays):,} searches, {len(delays) / seconds:.0f} a second, median "
            f"{median(delays):.0f} ms, 99% within {quantiles(delays, n=100)[-1]:.0f} ms; "
            f"{(server.cpu_seconds() - started) / seconds:.1f} cores; "
            f"then {server.process.memory_info().rss / 1e6:.0f} MB"
        )

    def change() -> None:
        ask = server.client()
        for _ in range(3):
            ask("/api/add", additions.pop(0))
            ask("/api/link", b"")
        ask("/api/refit", b"")

    with serving(gallery) as server:
        for clients in (1, CLIENTS):
            print(f"Clients: {clients}. {during(partial(time.sleep, 5), clients)}", flush=True)
        for number in range(1, ROUNDS + 1):
            print(f"Round {number} of changes. {during(change, CLIENTS)}", flush=True)


def pages(folder: Path) -> None:
    """10,000 people, who have two tracks each."""
    from playwright.sync_api import sync_playwright

    model = reid_core.fit("demo(identities=150)", "whosv2")
    gallery = reid_core.Gallery(folder / "crowd.db", model)
    gallery.add(Dataset(tracked(10_000, seed=1, cameras=2, images=1)))
    with serving(gallery) as server, sync_playwright() as driver:
        ask = server.client()
        name = json.loads(ask("/api/people"))[0]["identity"]
        for path in ("/", "/?page=160", "/?containing=99", f"/person?name={name}", "/api/people"):
            delay = median(milliseconds(partial(ask, path)) for _ in range(21))
            print(f"{path}: {delay:.0f} ms", flush=True)
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_people() -> None:
            page.goto(server.link)
            page.evaluate("""Promise.all([...document.querySelectorAll(".tile img")]
                .filter(image => image.getBoundingClientRect().top < innerHeight)
                .map(image => image.decode()))""")

        delay = median(milliseconds(open_people) for _ in range(11))
        print(f"People in Chromium, with every picture on the screen: {delay:.0f} ms")


def run(names: Sequence[str] | None) -> None:
    checks = {check.__name__: check for check in (search, load, pages)}
    for name in names or checks:
        with TemporaryDirectory() as folder:
            checks[name](Path(folder))
