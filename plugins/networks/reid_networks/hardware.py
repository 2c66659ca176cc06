"""Where the network runs, and in what precision."""

from contextlib import AbstractContextManager
from functools import cache
from timeit import repeat

import torch
from torch import nn

from reid_core.toolkit.parallel import jobs
from reid_networks.winograd import use_winograd


def device() -> torch.device:
    """The best device. The calling thread is also held to its share of the cores."""
    torch.set_num_threads(jobs())
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def place(network: nn.Module, where: torch.device) -> None:
    """Move a network to a device, in the form that is fastest there."""
    network.to(where, memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]
    if where.type == "cpu" and not pays_for_bfloat16("cpu"):  # It needs float32's precision.
        use_winograd(network)


def fast_precision(where: torch.device) -> AbstractContextManager[object]:
    if not pays_for_bfloat16(where.type):
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(where.type, torch.bfloat16)


@cache
def pays_for_bfloat16(kind: str) -> bool:
    if kind != "cpu":
        return kind == "cuda" and torch.cuda.get_device_capability()[0] >= 8

    # Processors without instructions for it emulate it, several times slower, so ask the clock.
    def seconds(dtype: torch.dtype) -> float:
        matrix = torch.ones(384, 384, dtype=dtype)
        return min(repeat(lambda: matrix @ matrix, number=1, repeat=5))

    return 1.3 * seconds(torch.bfloat16) < seconds(torch.float32)
