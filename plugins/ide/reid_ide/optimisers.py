"""How gradients change the weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from reid_networks.hardware import Hardware

DECAY, MOMENTUM = 0.3, 0.95
FILTER_RATE = 1.5
"""Muon's rate, as a multiple of AdamW's."""
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class AdamW(torch.optim.AdamW):  # type: ignore[misc,unused-ignore]
    def __init__(self, weights: Iterable[Any], hardware: Hardware) -> None:
        super().__init__(weights, weight_decay=DECAY, fused=True)


class Muon(AdamW):
    """Jordan et al.'s rule for the convolutions that mix channels, and AdamW for the rest.

    torch's own takes no convolutions, and computes in bfloat16 even where that is slow.
    """

    def __init__(self, weights: Iterable[Tensor], hardware: Hardware) -> None:
        super().__init__(weights, hardware)
        self._dtype = getattr(torch, hardware.precision)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override,unused-ignore]
        (group,) = self.param_groups
        rate = FILTER_RATE * group["lr"]
        for weight in group["params"]:
            if weight.grad is None or weight.ndim != 4 or weight.shape[1] <= 3:
                continue
            state = self.state[weight]
            if not state:  # AdamW expects every state that it loads to count steps.
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
            state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            ahead = weight.grad.lerp_(state["momentum"], MOMENTUM).flatten(1)
            change = orthogonalised(ahead.to(self._dtype)).reshape(weight.shape)
            # This size is that of a usual step of AdamW, so that one rate serves both.
            size = 0.2 * max(ahead.shape) ** 0.5
            weight.mul_(1 - rate * DECAY).sub_(change, alpha=rate * size)
            weight.grad = None  # AdamW then passes it over.
        super().step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1, by Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


OPTIMISERS = {"adamw": AdamW, "muon": Muon}
