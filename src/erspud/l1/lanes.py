"""Eight doubles as one numba value, with +, -, * and / lane by lane.

numba vectorises a long loop but will not keep a short row of sums in registers, which is what the
kernels' inner loops need. LLVM maps these vectors onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# An intrinsic is called without its first parameter, which numba's annotations do not say.
intrinsic: Callable[..., Any] = extending.intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract",)  # lets a product and a sum become one instruction


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _spread(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """A number repeated in every lane; a vector as it is."""
    if numba_type == _lanes:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES([0] * LANES))


def _operation(emit: Callable[..., Any], result: Any = _lanes) -> Any:
    """An intrinsic of two operands, each a vector or a number."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        a, b = (_spread(context, builder, *pair) for pair in zip(operands, signature.args, strict=True))
        return emit(builder, a, b)

    return intrinsic(lambda typing, a, b: (result(a, b), generate))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A vector pointer to `array[index]`, for an integer or a tuple index."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    several = array_type.ndim > 1
    values = cgutils.unpack_tuple(builder, arguments[1]) if several else [arguments[1]]
    kinds = index_type if several else [index_type]
    index = [context.cast(builder, *part, types.intp) for part in zip(values, kinds, strict=True)]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _is_rows_of_doubles(array: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The eight entries from `array[index]` on. Bounds are not checked, so arrays are padded."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return (_lanes(array, index), generate) if _is_rows_of_doubles(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight entries from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _spread(context, builder, arguments[2], signature.args[2])
        builder.store(vector, _address(context, builder, signature, arguments), align=8)

    return (types.void(array, index, value), generate) if _is_rows_of_doubles(array) else None


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR([0.0] * LANES)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit set in a nonzero integer."""
    return bits(bits), lambda context, builder, _, operands: builder.cttz(operands[0], cgutils.true_bit)


def _bits_below(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES)), ir.IntType(64))


minimum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# 1.0 in each lane where a == b, else 0.0.
equal = _operation(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered("==", a, b), _VECTOR([1.0] * LANES), _VECTOR([0.0] * LANES)
    )
)
# An integer whose bit i is set where lane i of a is below lane i of b.
bits_below = _operation(_bits_below, types.int64)


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    apply = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSED))
    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
