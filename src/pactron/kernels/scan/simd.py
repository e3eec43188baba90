"""Machine instructions and 512-bit integer vectors, which Numba does not offer.

The vectors are LLVM's own, so a processor without AVX-512 runs the same code on narrower registers.
A vector takes its lane type from an array: 32 lanes of int16, 16 of int32 or 8 of int64. Sums wrap around.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, register_model

VECTOR_BYTES = 64
HAS_BIT_MASKS = binding.get_process_triple().startswith("x86")
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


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


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


def _llvm(lanes: Lanes) -> Any:
    return ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)


register_model(Lanes)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, _llvm(lanes)))


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(picks)), picks))


def repeated(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INT32(0))
    return _shuffle(builder, single, [0] * count)


def folded(builder: Any, combine: Callable[[Any, Any], Any], vector: Any) -> Any:
    """All lanes as one number, by combining halves."""
    while count := vector.type.count // 2:
        vector = combine(
            *(_shuffle(builder, vector, list(range(start, start + count))) for start in (0, count))
        )
    return builder.extract_element(vector, _INT32(0))


def write_vector(builder: Any, vector: Any, pointer: Any) -> None:
    # LLVM would otherwise unroll the short loops over vectors, which is slower to compile and to run.
    builder.function.attributes.add("optsize")
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def read_vector(builder: Any, kind: Any, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1, typ=kind)


@intrinsic
def lane_count(_context: Any, array: Any) -> Any:
    return types.int64(array), lambda *_: _INT64(Lanes(array.dtype).count)


@intrinsic
def load(_context: Any, array: Any, _index: Any) -> Any:
    lanes = Lanes(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return read_vector(builder, _llvm(lanes), address(context, builder, signature, arguments))

    return lanes(array, types.int64), build


@intrinsic
def store(_context: Any, array: Any, _index: Any, _vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        write_vector(builder, arguments[2], address(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.none(array, types.int64, Lanes(array.dtype)), build


@intrinsic
def splat(_context: Any, array: Any, _value: Any) -> Any:
    """A vector of `array`'s lane type with `value` in every lane."""
    lanes = Lanes(array.dtype)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return repeated(builder, context.cast(builder, arguments[1], types.int64, array.dtype), lanes.count)

    return lanes(array, types.int64), build


@intrinsic
def store_wide(_context: Any, wide: Any, _index: Any, vector: Any) -> Any:
    """Store each lane in one item of an int32 array, repeated to fill it, for `splat_wide`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        picks = [lane for lane in range(vector.count) for _ in range(32 // vector.dtype.bitwidth)]
        write_vector(
            builder, _shuffle(builder, arguments[2], picks), address(context, builder, signature, arguments)
        )
        return context.get_dummy_value()

    return types.none(wide, types.int64, vector), build


@intrinsic
def splat_wide(_context: Any, wide: Any, _index: Any, like: Any) -> Any:
    """Repeat one int32 item across a vector. Unlike a 16-bit broadcast, it costs only a load."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = builder.load(address(context, builder, signature, arguments))
        return builder.bitcast(repeated(builder, item, VECTOR_BYTES // 4), _llvm(like))

    return like(wide, types.int64, like), build


def _lane_flags(builder: Any, bits: Any, lanes: Lanes) -> Any:
    """One flag for each lane, from one bit for each."""
    if HAS_BIT_MASKS:
        return builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes.count))
    # Elsewhere LLVM would move the bits one by one, so each lane tests its own bit of a copy.
    kind, width = _llvm(lanes), lanes.dtype.bitwidth
    words = [
        builder.trunc(builder.lshr(builder.zext(bits, _INT64), _INT64(first)), kind.element)
        for first in range(0, lanes.count, width)
    ]
    copies = kind(ir.Undefined)
    for place, word in enumerate(words):
        copies = builder.insert_element(copies, word, _INT32(place))
    copies = _shuffle(builder, copies, [lane // width for lane in range(lanes.count)])
    own = kind([1 << lane % width for lane in range(lanes.count)])
    return builder.icmp_unsigned("!=", builder.and_(copies, own), kind(None))


@intrinsic
def choose(_context: Any, words: Any, _index: Any, _block: Any, if_set: Any, _if_clear: Any) -> Any:
    """Pick lanes by the `block`-th run of one bit a lane, in the bits that start at `words[index]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = ir.IntType(if_set.count)
        first = builder.bitcast(address(context, builder, signature, arguments), run.as_pointer())
        bits = read_vector(builder, run, builder.gep(first, [arguments[2]], source_etype=run))
        return builder.select(_lane_flags(builder, bits, if_set), *arguments[3:])

    return if_set(words, types.int64, types.int64, if_set, if_set), build


@intrinsic
def at_least(_context: Any, left: Any, _right: Any) -> Any:
    """A word with one bit for each lane in which `left >= right`."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(">=", *arguments), ir.IntType(left.count))
        return builder.zext(bits, _INT64)

    return types.int64(left, left), build


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typer(_context: Any, left: Any, _right: Any) -> Any:
        return left(left, left), lambda _context, builder, _signature, both: operation(builder, *both)

    return intrinsic(typer)


add = _lanewise(lambda builder, left, right: builder.add(left, right))
subtract = _lanewise(lambda builder, left, right: builder.sub(left, right))
multiply = _lanewise(lambda builder, left, right: builder.mul(left, right))
shifted_down = _lanewise(lambda builder, left, right: builder.ashr(left, right))
larger = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))


@intrinsic
def magnitude(_context: Any, vector: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zero = _llvm(vector)(None)
        negative = builder.icmp_signed("<", arguments[0], zero)
        return builder.select(negative, builder.sub(zero, arguments[0]), arguments[0])

    return vector(vector), build


@intrinsic
def first_lane(_context: Any, vector: Any) -> Any:
    """Lane 0 in every lane."""
    picks = [0] * vector.count
    return vector(vector), lambda _context, builder, _signature, only: _shuffle(builder, only[0], picks)


@intrinsic
def where_at_least(_context: Any, left: Any, _right: Any, _values: Any) -> Any:
    """`values` in the lanes in which `left >= right`, and 0 in the others."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed(">=", *arguments[:2]), arguments[2], _llvm(left)(None))

    return left(left, left, left), build


@intrinsic
def lane_sum(_context: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return context.cast(builder, folded(builder, builder.add, arguments[0]), vector.dtype, types.int64)

    return types.int64(vector), build
