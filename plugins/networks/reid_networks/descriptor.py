"""What `ide` and `timm` share. This file imports no torch, so settings can be read without it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

from reid_core import Setting
from reid_core.contracts import Floats, Images
from reid_core.toolkit.onnx_graph import OnnxGraph, Value

SIZE = (128, 64)
"""For a trained network that has no input size of its own."""


@dataclass(kw_only=True)
class NetworkDescriptor(ABC):
    device: Annotated[Literal["cpu", "cuda", "mps"], Setting("Where the network runs.")] = "cpu"
    precision: Annotated[
        Literal["float32", "bfloat16"],
        Setting("bfloat16 is about twice as fast on hardware made for it, and slow on any other."),
    ] = "float32"
    size: tuple[int, int] = field(init=False)

    @abstractmethod
    def network(self, initialise: bool) -> Any:
        """A torch module from uint8 pictures to vectors, with its starting weights if asked."""

    def fetch_weights(self) -> None:
        if "weights_" not in vars(self):
            self.keep(self.network(initialise=True))

    def keep(self, network: Any) -> None:
        """Use this network's weights from now on."""
        self.weights_ = {name: w.cpu().numpy().copy() for name, w in network.state_dict().items()}
        vars(self).pop("_embedder", None)

    def transform(self, images: Images) -> Floats:
        return self._embedder(images)

    def to_onnx(self, graph: OnnxGraph, planes: Value) -> Value:
        return graph.include(self.converted(), planes)

    def converted(self) -> bytes:
        """The network as an ONNX model, in float32, that takes RGB planes from 0 to 1."""
        from reid_networks.conversion import convert

        return convert(self.network(initialise=False), self.weights_, self.size)

    @cached_property
    def _embedder(self) -> Callable[[Images], Floats]:
        from reid_networks.hardware import Hardware
        from reid_networks.inference import Embedder

        hardware = Hardware(self.device, self.precision)
        return Embedder(self.network(initialise=False), self.weights_, hardware)
