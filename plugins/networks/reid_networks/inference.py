"""Run a network that no longer learns."""

import logging
from collections.abc import Mapping
from dataclasses import replace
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
from reid_networks.hardware import Hardware

CACHED_PIXELS = 32 * 128 * 64

log = logging.getLogger("reid_core.networks")


class Embedder:
    """Takes over a network from uint8 pictures to vectors, and puts it in its fastest form."""

    def __init__(
        self, network: nn.Module, weights: Mapping[str, NDArray[Any]], hardware: Hardware
    ) -> None:
        if not hardware.is_present:  # A model that was fitted on a GPU must open anywhere.
            log.warning("There is no %s device, so the network runs on the cpu.", hardware.device)
            hardware = replace(hardware, device="cpu")
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        network.eval().requires_grad_(False)
        for resnet in (m for m in network.modules() if isinstance(m, timm.models.ResNet)):
            _fold_normalisations(resnet)
        if hardware.precision == "bfloat16":  # Else autocast would convert them on every call.
            for layer in (m for m in network.modules() if isinstance(m, nn.Conv2d)):
                layer.bfloat16()
        with hardware.claimed():
            hardware.place(network)
        self._network, self._hardware = network, hardware

    def __call__(self, images: Images) -> Floats:
        hardware = self._hardware
        # On a processor, a few at a time stay in its cache.
        few = max(8, CACHED_PIXELS // (images.shape[1] * images.shape[2]))
        pieces = runs(len(images), few if hardware.device == "cpu" else 256)
        with hardware.claimed(), hardware.autocast(), torch.inference_mode():
            batches = (torch.tensor(images[piece], device=hardware.device) for piece in pieces)
            return np.concatenate([self._network(batch).float().cpu().numpy() for batch in batches])


def _fold_normalisations(resnet: nn.Module) -> None:
    """In a ResNet, each batch norm directly follows the convolution declared before it."""
    for block in list(resnet.modules()):
        for (first, convolution), (second, norm) in pairwise(list(block.named_children())):
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(block, first, fuse_conv_bn_eval(convolution, norm))
                setattr(block, second, nn.Identity())
