"""What an engineer would run instead: OSNet x0.25 under ONNX Runtime, resizing with OpenCV.

As a script, it embeds a folder: python osnet.py NETWORK.onnx FOLDER OUTPUT.npy THREADS
"""

import runpy
import sys
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

HEIGHT, WIDTH = 256, 128
BATCH = 8
"""Larger batches leave the processor's cache, and are no faster."""
_SCALE = 1 / (255 * np.array([0.229, 0.224, 0.225], np.float32)[:, None, None])
_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]


def export(path: Path) -> Path:
    """torchreid's network, untrained: its speed does not depend on its weights."""
    import torch

    # Its package imports all of its training code, which this one file does not need.
    file = next(f for f in distribution("torchreid").files or () if f.name == "osnet.py")
    network = runpy.run_path(str(file.locate()))["osnet_x0_25"](pretrained=False).eval()
    example = (torch.zeros(2, 3, HEIGHT, WIDTH),)
    torch.onnx.export(network, example, path, dynamic_shapes=({0: "n"},), verbose=False)
    return path


class Osnet:
    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        onnxruntime.disable_telemetry_events()
        cv2.setNumThreads(1)
        self._session = onnxruntime.InferenceSession(path, options)

    def embed(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """The crops are BGR."""
        return np.vstack([self._run(crops[n : n + BATCH]) for n in range(0, len(crops), BATCH)])

    def _run(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        planes = np.array([cv2.split(cv2.resize(crop, (WIDTH, HEIGHT)))[::-1] for crop in crops])
        values = planes.astype(np.float32)
        values -= _MEAN
        values *= _SCALE
        return self._session.run(None, {"x": values})[0]


if __name__ == "__main__":
    network, folder, output, threads = sys.argv[1:]
    pictures = [cv2.imread(file) for file in sorted(Path(folder).iterdir())]
    np.save(output, Osnet(Path(network), int(threads)).embed(pictures))
