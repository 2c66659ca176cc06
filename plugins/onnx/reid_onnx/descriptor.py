"""The `onnx` component."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Images
from reid_core.data.files import read_bytes
from reid_core.toolkit.onnx_graph import OnnxGraph, Value
from reid_core.toolkit.onnx_sessions import open_session
from reid_core.toolkit.parallel import runs

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
Side = Annotated[
    int | None, Setting("The input's size, if the file leaves it open.", at_least=1, at_most=4096)
]
Triple = tuple[float, float, float]
# In protobuf, a tensor's external_data entry whose key is "location", up to its value's length.
_LOCATION = re.compile(rb"\x6a[\x80-\xff]?[\x00-\x7f]\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


@dataclass
class Onnx:
    """Feeds (pixel / 255 − mean) / std to the network's one input, and takes its first output.

    The defaults are ImageNet's, as torchreid's exports expect. A network that standardises for
    itself, as fast-reid's do, needs mean=[0, 0, 0] and std=[0.003922, 0.003922, 0.003922].
    """

    path: Annotated[Path, Setting("The .onnx file, with its weights inside it or beside it.")]
    height: Side = None
    width: Side = None
    mean: Annotated[Triple, Setting("For each channel, in the network's order.")] = (
        0.485,
        0.456,
        0.406,
    )
    std: Annotated[Triple, Setting("For each channel, in the network's order.", above=0)] = (
        0.229,
        0.224,
        0.225,
    )
    channels: Annotated[Literal["rgb", "bgr"], Setting("The order that the network takes.")] = "rgb"

    def __post_init__(self) -> None:
        self._session = open_session(self.path, "onnx")
        inputs = self._session.get_inputs()
        shape = (
            [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
            if len(inputs) == 1
            else []
        )
        if len(shape) != 4 or 3 not in (shape[1], shape[3]) or inputs[0].type not in _TYPES:
            found = ", ".join(f"{tensor.type} {tensor.shape}" for tensor in inputs)
            raise InputError(
                f"{self.path} must take one batch of float colour pictures, not {found}."
            )
        self._input, self._batch, self._planar = inputs[0], shape[0], shape[1] == 3
        fixed = shape[2:] if self._planar else shape[1:3]
        height, width = self.height or fixed[0], self.width or fixed[1]
        if not (height and width):
            raise InputError(f"{self.path} takes any size, so give one: height=256, width=128.")
        self.size = (height, width)
        if any(own not in (None, side) for own, side in zip(fixed, self.size, strict=True)):
            raise InputError(f"{self.path} takes only {fixed[0]}×{fixed[1]} pictures.")

    def __reduce__(self) -> tuple[Any, ...]:  # A session cannot travel to a cluster's workers.
        return Onnx, (self.path, self.height, self.width, self.mean, self.std, self.channels)

    def companion_files(self, path: Path) -> list[Path]:
        """The files of weights that it refers to, as PyTorch's exports do."""
        content, names = read_bytes(path), set()
        for found in _LOCATION.finditer(content):
            length = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(found[1]))
            names.add(Path(content[found.end() : found.end() + length].decode(errors="replace")))
        if outside := [name for name in names if name.anchor or ".." in name.parts]:
            raise InputError(f"{path} refers to {outside[0]}, outside its folder. Export it again.")
        return [path.parent / name for name in sorted(names)]

    def transform(self, images: Images) -> Floats:
        return np.concatenate(
            [self._run(images[run]) for run in runs(len(images), self._batch or 16)]
        )

    def to_onnx(self, graph: OnnxGraph, planes: Value) -> Value:
        import onnx

        if self._batch:
            raise InputError(
                f"The model's ONNX network takes batches of exactly {self._batch}, and an export "
                "must take any. Fit again with a network whose batch size is dynamic."
            )
        if self.channels == "bgr":
            planes = graph.op("Gather", planes, [2, 1, 0], axis=1)
        mean, std = np.array([self.mean, self.std], np.float32)[..., None, None]
        values = graph.op("Div", graph.op("Sub", planes, mean), std)
        if not self._planar:
            values = graph.op("Transpose", values, perm=[0, 2, 3, 1])
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(_TYPES[self._input.type]))
        content = onnx.load(self.path).SerializeToString()  # With any weights from beside it.
        output = graph.include(content, graph.op("Cast", values, to=kind))
        return graph.op("Flatten", graph.op("Cast", output, to=onnx.TensorProto.FLOAT))

    def _run(self, images: Images) -> Floats:
        count = len(images)
        if self._batch:
            images = np.resize(images, (self._batch, *images.shape[1:]))
        ordered = images if self.channels == "rgb" else images[..., ::-1]
        mean, std = np.array([self.mean, self.std], np.float32)
        values = (ordered / np.float32(255) - mean) / std
        values = values.transpose(0, 3, 1, 2) if self._planar else values
        feed = {self._input.name: np.ascontiguousarray(values, _TYPES[self._input.type])}
        return self._session.run(None, feed)[0][:count].reshape(count, -1)
