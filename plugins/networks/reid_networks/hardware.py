"""Where a network runs, and in what precision."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from reid_core.toolkit.parallel import jobs

_mps = threading.Lock()


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: str = "float32"

    @property
    def is_present(self) -> bool:
        return torch.get_device_module(self.device).is_available()

    def place(self, network: nn.Module) -> None:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]

    def prepare_for_training(self, network: nn.Module) -> None:
        """On a processor, depthwise gradients take ten times as long in bfloat16 as in float32."""
        if self.device == "cpu" and self.precision == "bfloat16":
            for layer in network.modules():
                if isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels:
                    layer.forward = partial(_in_float32, layer.forward)  # type: ignore[method-assign,unused-ignore]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the calling thread to its share of the cores. MPS bears only one thread at once."""
        torch.set_num_threads(jobs())
        with _mps if self.device == "mps" else nullcontext():
            yield

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bfloat16")


def _in_float32(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return forward(inputs.float()).to(inputs.dtype)
