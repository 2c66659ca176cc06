"""Small inputs that several test files make."""

import os
import subprocess
import sys
import zlib

import numpy as np
from PIL import Image

from reid_core.contracts import Labels
from reid_core.data.pictures import resize
from reid_demo.generator import Demo

SMALL_DEMO = "demo(identities=12, cameras=2, images=2)"


def write_pictures(root, names):
    """A different small picture under each name."""
    paths = [root / name for name in names]
    for name, path in zip(names, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(zlib.crc32(str(name).encode()))
        Image.fromarray(rng.integers(0, 256, (16, 8, 3), np.uint8)).save(path)
    return paths


def demo_images(count, size=(128, 64)):
    samples = Demo(identities=max(count, 2), cameras=1, images=1).generate().samples[:count]
    return np.stack([resize(Image.fromarray(sample.pixels()), size) for sample in samples])


def labels(identities, cameras=None, first_image=0):
    count = len(identities)
    cameras = np.full(count, -1) if cameras is None else np.asarray(cameras, np.int64)
    return Labels(np.asarray(identities, np.int64), cameras, first_image + np.arange(count))


def people(rng, identities, width, noise=0.5):
    """Features scattered around one centre for each identity."""
    centres = rng.normal(size=(max(identities) + 1, width))
    return (centres[identities] + noise * rng.normal(size=(len(identities), width))).astype("f4")


def write_demo(root, identities, seed=0, images=2):
    """Demo people as root/IDENTITY/NAME.png, whose Market-style names give the cameras."""
    for sample in Demo(identities, cameras=2, images=images, seed=seed).generate().samples:
        path = root / f"p{seed}-{sample.identity}" / f"{sample.path.partition('/')[2]}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample.pixels()).save(path)
    return root


def squared(a, b):
    return ((np.asarray(a, float)[:, None] - np.asarray(b, float)[None]) ** 2).sum(axis=2)


def python(*arguments, path=None, **options):
    """Run Python in a new process, with a folder of extra packages if one is given."""
    env = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False, **options)


def pip_install(*places):
    *sources, site = places
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    install = python("-m", "pip", "install", *offline, "--target", site, *sources)
    assert install.returncode == 0, install.stderr


def fake_install(folder, name, source):
    """Lay out a one-module plugin as pip would."""
    metadata = folder / f"{name}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[reid_core.plugins]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(source)


class Mean:
    """The simplest descriptor: each row's mean colour."""

    size = (4, 2)

    def transform(self, images):
        return images.mean(axis=2).reshape(len(images), -1)
