"""From torch to ONNX."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from reid_core import InputError
from reid_core.errors import require_extra
from reid_networks.networks import StripeMeans


class _FromPlanes(nn.Module):  # type: ignore[misc,unused-ignore]
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> Tensor:
        return self.network((255 * planes).permute(0, 2, 3, 1))


class _Affine(nn.Module):  # type: ignore[misc,unused-ignore]
    """A vector's batch norm. ONNX Runtime's own takes each value alone, and a tenth of a pass."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.scale = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
        self.shift = (norm.bias - norm.running_mean * self.scale).detach()

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors * self.scale + self.shift


class _AsProduct(nn.Module):  # type: ignore[misc,unused-ignore]
    """A linear pooling as one product. ONNX Runtime is slow at means along short axes."""

    def __init__(self, pool: nn.Module) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        rows, columns = maps.shape[2:]
        shares = self.pool(torch.eye(rows * columns).reshape(-1, 1, rows, columns))
        return (shares.T @ maps.flatten(2).mT).flatten(1)


def convert(
    network: nn.Module, weights: Mapping[str, NDArray[Any]], size: tuple[int, int]
) -> bytes:
    """An ONNX model that takes any number of RGB planes from 0 to 1."""
    require_extra("onnxscript", "onnx", "Converting a network to ONNX")
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    if isinstance(neck := getattr(network, "neck", None), nn.BatchNorm1d):
        network.neck = _Affine(neck)
    if isinstance(pool := getattr(network, "pool", None), StripeMeans):
        network.pool = _AsProduct(pool)
    planar, example = _FromPlanes(network).eval(), (torch.zeros(2, 3, *size),)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about torch's own internals.
            program: Any = torch.onnx.export(
                planar, example, dynamic_shapes=({0: "batch"},), opset_version=18, verbose=False
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(f"This network has no ONNX form ({cause}). Choose another.") from None
    model = program.model_proto
    for node in model.graph.node:  # Stack traces, with the paths of this user's files.
        node.ClearField("metadata_props")
    return model.SerializeToString()
