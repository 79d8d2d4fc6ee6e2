"""Eight 32-bit integers in one register, for numba kernels.

numba vectorises long loops, but not the eight-cell rows of a tile. These few operations emit
LLVM's portable vector instructions, which become AVX2, SSE or NEON.

`Lanes` take +, −, *, &, |, > and `maximum`, with `Lanes` or an integer on the right. As in the
hardware, > gives −1 in a lane where it holds and 0 elsewhere. A `Block` is a tuple of eight
`Lanes`. Arrays are flat, and their bounds are not checked.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any
Block = Any

WIDTH = 8


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
_BLOCK = types.UniTuple(_LANES, WIDTH)
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(_INT, WIDTH)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    return builder.shuffle_vector(first, second, _VECTOR(list(order)))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = builder.module.declare_intrinsic(f"llvm.{name}.v8i32", fnty=kind)
    return builder.call(function, args)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    elements = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.bitcast(first, elements.as_pointer())


def _define(function: Callable, emit: Callable) -> None:
    """Teach numba `function(lanes, lanes or integer)`."""
    type_callable(function)(lambda _: lambda left, right: _LANES if left == _LANES else None)

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Integer)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if signature.args[1] != _LANES:
            number = context.cast(builder, right, signature.args[1], types.int32)
            right = builder.insert_element(_VECTOR(None), number, _INT(0))
            right = _shuffle(builder, right, right, [0] * WIDTH)
        return emit(builder, left, right)


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger value in each lane."""
    raise TypeError("Lanes exist only inside kernels.")


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.gt, lambda builder, *args: builder.sext(builder.icmp_signed(">", *args), _VECTOR))
_define(maximum, lambda builder, *args: _call(builder, "smax", _VECTOR, *args))


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 7."""
    return _LANES(), lambda *_: _VECTOR(list(range(WIDTH)))


@intrinsic
def highest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.smax", _INT, *args)

    return types.int32(lanes), emit


@intrinsic
def any_lane(_: Any, comparison: Any) -> Any:
    """Whether a comparison holds in any lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed("<", *args, _VECTOR(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(comparison), emit


@intrinsic
def best_neighbour(_: Any, lanes: Any) -> Any:
    """In each lane, the larger of the two beside it; beyond the ends lies 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        orders = ([WIDTH, *range(WIDTH - 1)], range(1, WIDTH + 1))
        shifted = (_shuffle(builder, args[0], _VECTOR(None), order) for order in orders)
        return _call(builder, "smax", _VECTOR, *shifted)

    return _LANES(lanes), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """array[index : index + 8], of int8 or int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(
            builder.load(_address(context, builder, array, *args), align=1), _VECTOR
        )

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """array[index : index + 8] = lanes"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        elements = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        address = _address(context, builder, array, *args[:2])
        builder.store(builder.trunc(args[2], elements), address, align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def repeat(_: Any, lanes: Any) -> Any:
    """A block whose every row is `lanes`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, _BLOCK, [args[0]] * WIDTH)

    return _BLOCK(lanes), emit


@intrinsic
def transpose(_: Any, block: Any) -> Any:
    """The block with rows and columns exchanged."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [builder.extract_value(args[0], row) for row in range(WIDTH)]
        # Pairs of rows interleave their single lanes, then their pairs, then their halves.
        for firsts, apart, *orders in (
            ((0, 2, 4, 6), 1, (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
            ((0, 1, 4, 5), 2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
            ((0, 1, 2, 3), 4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
        ):
            pairs = [(rows[first], rows[first + apart]) for first in firsts]
            rows = [_shuffle(builder, *pair, order) for pair in pairs for order in orders]
        return context.make_tuple(builder, _BLOCK, rows[::2] + rows[1::2])

    return _BLOCK(block), emit
