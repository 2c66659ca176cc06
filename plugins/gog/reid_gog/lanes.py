"""A Numba number type that holds eight floats, so that one scalar algorithm runs eight times over.

LLVM does not vectorise across whole matrix decompositions by itself. Given this type it emits
whichever vector instructions the processor has, and the kernels still read as textbook code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

LANES = 8
Lanes = Any
"""In annotations: eight floats, or an array of them."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """View a contiguous float32 array, whose last axis has eight entries, as an array of Lanes."""
    view_type = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(view_type)(context, builder)
        populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=4 * LANES,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, view_type, view._getvalue())
        return view._getvalue()

    return view_type(array), generate


def _lanewise(emit: Callable[..., Any]) -> tuple[Any, Any]:
    """One- and two-argument intrinsics that emit an instruction. Plain numbers fill every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = []
        for value, kind in zip(arguments, signature.args, strict=True):
            if kind != _LANES:
                number = context.cast(builder, value, kind, types.float32)
                value = _VECTOR(None)
                for lane in range(LANES):
                    value = builder.insert_element(value, number, ir.IntType(32)(lane))
            vectors.append(value)
        return emit(builder, *vectors)

    return (
        intrinsic(lambda _, a: (_LANES(a), generate)),
        intrinsic(lambda _, a, b: (_LANES(a, b), generate)),
    )


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, vectors)

    return emit


def _define_operator(name: str, instruction: str) -> None:
    _, apply = _lanewise(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_define_operator("add", "fadd")
_define_operator("sub", "fsub")
_define_operator("mul", "fmul")
_define_operator("truediv", "fdiv")

fill, _ = _lanewise(lambda builder, a: a)
sqrt, _ = _lanewise(_llvm("sqrt"))
_, copysign = _lanewise(_llvm("copysign"))
_, maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
