"""Run a network that no longer learns."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from reid_core.contracts import Floats, Images
from reid_core.toolkit.parallel import runs
from reid_networks.hardware import device, fast_precision, pays_for_bfloat16, place

CACHED_PIXELS = 32 * 128 * 64

Weights = dict[str, NDArray[Any]]


def weights_of(network: nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


class Embedder:
    """Takes over a network from uint8 pictures to vectors, and puts it in its fastest form."""

    def __init__(self, network: nn.Module, weights: Mapping[str, NDArray[Any]]) -> None:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        network.eval().requires_grad_(False)
        for resnet in (m for m in network.modules() if isinstance(m, timm.models.ResNet)):
            _fold_normalisations(resnet)
        self._network = network
        place(network, device())
        if pays_for_bfloat16(device().type):  # Else autocast would convert them on every call.
            for layer in (m for m in network.modules() if isinstance(m, nn.Conv2d)):
                layer.bfloat16()

    def __call__(self, images: Images) -> Floats:
        where = device()
        # On a processor, a few at a time stay in its cache.
        few = max(8, CACHED_PIXELS // (images.shape[1] * images.shape[2]))
        pieces = runs(len(images), few if where.type == "cpu" else 256)
        with torch.inference_mode(), fast_precision(where):
            batches = (torch.tensor(images[piece], device=where) for piece in pieces)
            return np.concatenate([self._network(batch).float().cpu().numpy() for batch in batches])


def _fold_normalisations(resnet: nn.Module) -> None:
    """In a ResNet, each batch norm directly follows the convolution declared before it."""
    for block in list(resnet.modules()):
        for (first, convolution), (second, norm) in pairwise(list(block.named_children())):
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(block, first, fuse_conv_bn_eval(convolution, norm))
                setattr(block, second, nn.Identity())
