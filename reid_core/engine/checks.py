"""Hold plugins' outputs to their contracts, so that a fault is named where it happens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats
from reid_core.data.dataset import Sample
from reid_core.errors import InputError, PluginError
from reid_core.recipes.plan import Spec

_VECTORS, _GRIDS = 2, 4


def transform(
    spec: Spec, stage: Any, inputs: NDArray[Any], samples: Sequence[Sample]
) -> NDArray[Any]:
    """Call a stage or a metric on a batch, and check what it returns."""
    kind = spec.entry.kind
    if kind is Kind.ENCODER and inputs.ndim != _GRIDS and spec.source:
        raise InputError(
            f"{spec.entry.name} encodes grids, but {spec.source.entry.name} already gives a vector."
        )
    inputs = inputs.view()
    inputs.flags.writeable = False  # Other stages share it.
    output = np.asarray(stage.transform(inputs))
    if kind is not Kind.PREPROCESSOR:
        return numbers(spec, output, samples, len(inputs))
    if output.shape != inputs.shape or output.dtype != np.uint8:
        raise _misshapen(spec, output, f"uint8 of shape {inputs.shape}", samples[0])
    return np.ascontiguousarray(output)


def numbers(spec: Spec, output: NDArray[Any], samples: Sequence[Sample], count: int) -> Floats:
    """`count` finite vectors or, from a descriptor, grids."""
    ranks = (_VECTORS, _GRIDS) if spec.entry.kind is Kind.DESCRIPTOR else (_VECTORS,)
    valid = output.ndim in ranks and len(output) == count and output.size > 0
    if not (valid and output.dtype.kind in "biuf"):
        raise _misshapen(spec, output, f"numbers of shape ({count}, width)", samples[0])
    with np.errstate(over="ignore"):
        output = np.ascontiguousarray(output, np.float32)
    if not (finite := np.isfinite(output)).all():
        raise blame(spec, "NaN or infinity", samples[int(finite.argmin()) // finite[0].size])
    return output


def require_vectors(spec: Spec, output: NDArray[Any]) -> None:
    if output.ndim != _VECTORS:
        raise InputError(
            f"{spec.entry.name} gives a grid of local vectors, so it needs an encoder around it. "
            "`reid plugins` lists the encoders."
        )


def _misshapen(spec: Spec, output: NDArray[Any], expected: str, sample: Sample) -> PluginError:
    return blame(spec, f"{output.dtype} of shape {output.shape}, not {expected},", sample)


def blame(spec: Spec, what: str, sample: Sample) -> PluginError:
    return PluginError(f"{spec.entry.title} returned {what} for {sample.name}.")
