"""Single machine instructions that Numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as numba_intrinsic


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba_intrinsic(typer))


def _data(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of item `arguments[1]` in the pointer or contiguous array `arguments[0]`, with no check."""
    return builder.gep(
        _data(context, builder, signature.args[0], arguments[0]), [arguments[1]], inbounds=True
    )


@intrinsic
def as_pointers(_context: Any, named: Any) -> Any:
    """A named tuple with a bare pointer for each array. An array takes seven words or more to pass on."""
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in named]
    result = types.BaseTuple.from_types(kinds, named.instance_class)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        fields = [builder.extract_value(arguments[0], place) for place in range(len(named))]
        values = [_data(context, builder, *each) for each in zip(named, fields, strict=True)]
        return context.make_tuple(builder, result, values)

    return result(named), build


@intrinsic
def lowest_bit(_context: Any, _word: Any) -> Any:
    """The position of the lowest set bit of a word that is not 0."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.int64), build


@intrinsic
def population(_context: Any, _word: Any) -> Any:
    """How many bits of a word are set."""
    return types.int64(types.int64), lambda _context, builder, _signature, only: builder.ctpop(*only)


@intrinsic
def shift_right(_context: Any, _word: Any, _places: Any) -> Any:
    """A shift that fills with zeros. Words are signed here, as Numba mixes signs into floats."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.lshr(*arguments)

    return types.int64(types.int64, types.int64), build


@intrinsic
def at(_context: Any, array: Any, _index: Any) -> Any:
    """`array.flat[index]` for an index known to be in range."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = builder.load(address(context, builder, signature, arguments))
        return context.cast(builder, item, array.dtype, types.int64)

    return types.int64(array, types.int64), build


@intrinsic
def put(_context: Any, array: Any, _index: Any, _value: Any) -> Any:
    """`array.flat[index] = value` for an index known to be in range."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[2], types.int64, array.dtype)
        builder.store(value, address(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), build


@intrinsic
def is_raised(_context: Any, flag: Any) -> Any:
    """Whether another thread has set `flag[0]`. A plain read would be hoisted out of its loop."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(flag)(context, builder, arguments[0]).data
        value = builder.load_atomic(data, "monotonic", 8, typ=ir.IntType(64))
        return builder.icmp_signed("!=", value, value.type(0))

    return types.boolean(flag), build
