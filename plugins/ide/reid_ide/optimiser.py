"""PyTorch's fused AdamW, without the copy that it makes of each channels-last gradient."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

DECAY = 0.3
_update = partial(
    adamw, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False, fused=True
)


class Optimiser(nn.Module):  # type: ignore[misc,unused-ignore]
    """Its state is in buffers, so it is saved and loaded as a network's is."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__()
        self._weights = [weight for weight in parameters if weight.requires_grad]
        for n, weight in enumerate(self._weights):
            self.register_buffer(f"mean{n}", torch.zeros_like(weight))
            self.register_buffer(f"square{n}", torch.zeros_like(weight))
            self.register_buffer(f"steps{n}", weight.new_zeros(()))

    def step(self, rate: float) -> None:
        for n, weight in enumerate(self._weights):
            if weight.grad is None:
                continue
            mean, square, steps = (self.get_buffer(f"{k}{n}") for k in ("mean", "square", "steps"))
            # All four have the weight's layout, so they line up in memory order.
            w, g, m, s = (
                [tensor.detach().as_strided((tensor.numel(),), (1,))]
                for tensor in (weight, weight.grad, mean, square)
            )
            _update(w, g, m, s, [], [steps], lr=rate, weight_decay=DECAY)
