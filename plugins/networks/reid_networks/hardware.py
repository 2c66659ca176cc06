"""Where a network runs, and in what precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch import nn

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

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the calling thread to its share of the cores. MPS bears only one thread at once."""
        torch.set_num_threads(jobs())
        with _mps if self.device == "mps" else nullcontext():
            yield

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bfloat16")
