"""512-bit floating-point vectors for Numba, with the usual operators.

A vector has 16 lanes of float32 or 8 of float64, as the array that it came from. A plain number in an
expression stands for itself in every lane. These are ordinary LLVM vectors, so a processor without
AVX-512 runs the same code on narrower registers.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from pactron.kernels.scan.simd import (
    VECTOR_BYTES,
    Lanes,
    address,
    folded,
    intrinsic,
    read_vector,
    repeated,
    write_vector,
)

SINGLES, DOUBLES = VECTOR_BYTES // 4, VECTOR_BYTES // 8  # The lanes of a vector.

Vector = Any  # What the kernels' annotations call a vector.


class Reals(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.single = dtype, dtype == types.float32
        self.count = SINGLES if self.single else DOUBLES
        self.llvm = ir.VectorType(ir.FloatType() if self.single else ir.DoubleType(), self.count)
        super().__init__(f"Reals({dtype})")


register_model(Reals)(lambda manager, reals: models.PrimitiveModel(manager, reals, reals.llvm))


class _Code:
    """Writes the instructions for vectors of one type. An operand is a vector or a Python number."""

    def __init__(self, builder: Any, reals: Reals) -> None:
        self.builder, self.reals = builder, reals
        self.whole = ir.VectorType(ir.IntType(reals.dtype.bitwidth), reals.count)
        self.fraction_bits, self.bias = (23, 127) if reals.single else (52, 1023)

    def __call__(self, instruction: str, *operands: Any) -> Any:
        vectors = (self.constant(each) if isinstance(each, float | int) else each for each in operands)
        return getattr(self.builder, instruction)(*vectors, flags=("contract",))

    def constant(self, value: float) -> Any:
        return self.reals.llvm([float(value)] * self.reals.count)

    def integers(self, value: int) -> Any:
        return self.whole([value] * self.reals.count)

    def bits(self, vector: Any) -> Any:
        return self.builder.bitcast(vector, self.whole)

    def from_bits(self, bits: Any) -> Any:
        return self.builder.bitcast(bits, self.reals.llvm)

    def pick(self, relation: str, left: Any, right: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(relation, left, right), left, right)

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        total: Any = coefficients[-1]
        for coefficient in coefficients[-2::-1]:
            total = self("fadd", self("fmul", total, x), coefficient)
        return total

    def log1p(self, x: Any, terms: int) -> Any:
        """ln(1 + x) = 2 artanh(s) for s = x / (2 + x), whose series has only odd powers."""
        s = self("fdiv", x, self("fadd", x, 2))
        return self("fmul", s, self.polynomial(self("fmul", s, s), [2 / (2 * n + 1) for n in range(terms)]))


def _result_of(*operands: Any) -> Reals | None:
    vectors = {each for each in operands if isinstance(each, Reals)}
    fits = all(isinstance(each, Reals | types.Number) for each in operands)
    return vectors.pop() if fits and len(vectors) == 1 else None


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    reals = _result_of(*signature.args)
    assert reals is not None
    return [
        value
        if kind == reals
        else repeated(builder, context.cast(builder, value, kind, reals.dtype), reals.count)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _lowering(write: Callable[..., Any]) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return write(
            _Code(builder, signature.return_type), *_as_vectors(context, builder, signature, arguments)
        )

    return build


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    build = _lowering(lambda code, left, right: code(instruction, left, right))
    for each in operators:
        type_callable(each)(lambda _context: lambda left, right: _result_of(left, right))
        for kinds in ((Reals, Reals), (Reals, types.Number), (types.Number, Reals)):
            lower_builtin(each, *kinds)(build)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


def _unary(write: Callable[[_Code, Any], Any]) -> Callable[..., Any]:
    return intrinsic(lambda _context, vector: (vector(vector), _lowering(write)))


def _binary(write: Callable[[_Code, Any, Any], Any]) -> Callable[..., Any]:
    return intrinsic(lambda _context, left, right: (left(left, right), _lowering(write)))


higher = _binary(lambda code, left, right: code.pick(">", left, right))
lower = _binary(lambda code, left, right: code.pick("<", left, right))
absolute = _unary(lambda code, x: code.pick(">", x, code("fsub", 0, x)))


@_unary
def rough_reciprocal(code: _Code, x: Any) -> Any:
    """From 1 / x to an eighth more, for x above 0, by one subtraction of the bits."""
    return code.from_bits(code.builder.sub(code.integers(2 * code.bias << code.fraction_bits), code.bits(x)))


@_unary
def log1p(code: _Code, x: Any) -> Any:
    """For x from 0 to 1, to the last digit or two."""
    return code.log1p(x, 7 if code.reals.single else 16)


@_unary
def log(code: _Code, x: Any) -> Any:
    """For x above 0. It is split into a power of 2 and a factor from √½ to √2."""
    builder, shift = code.builder, code.integers(code.fraction_bits)
    power = builder.ashr(builder.sub(code.bits(x), code.bits(code.constant(math.sqrt(0.5)))), shift)
    factor = code.from_bits(builder.sub(code.bits(x), builder.shl(power, shift)))
    rest = code.log1p(code("fsub", factor, 1), 4 if code.reals.single else 10)
    return code("fadd", code("fmul", builder.sitofp(power, code.reals.llvm), math.log(2)), rest)


@_unary
def decay(code: _Code, x: Any) -> Any:
    """exp(−x) for x from 0 up. It levels off just above the least normal number, and so is never 0."""
    x = code.pick("<", x, code.constant(60 if code.reals.single else 600))
    # Adding this number rounds to a whole one, which is then in the lowest bits.
    rounder = 1.5 * 2**code.fraction_bits
    shifted = code("fsub", rounder, code("fmul", x, 1 / math.log(2)))
    rest = code("fsub", code("fmul", code("fsub", rounder, shifted), math.log(2)), x)
    series = code.polynomial(rest, [1 / math.factorial(n) for n in range(6 if code.reals.single else 13)])
    power = code.builder.shl(code.bits(shifted), code.integers(code.fraction_bits))
    return code.from_bits(code.builder.add(code.bits(series), power))


@intrinsic
def load_reals(_context: Any, array: Any, _index: Any) -> Any:
    reals = Reals(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return read_vector(builder, reals.llvm, address(context, builder, signature, arguments))

    return reals(array, types.int64), build


@intrinsic
def store_reals(_context: Any, array: Any, _index: Any, _vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        write_vector(builder, arguments[2], address(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.none(array, types.int64, Reals(array.dtype)), build


@intrinsic
def item(_context: Any, array: Any, _index: Any) -> Any:
    """`array.flat[index]` for an index known to be in range."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments))

    return array.dtype(array, types.int64), build


@intrinsic
def zeros(_context: Any, array: Any) -> Any:
    """A vector of `array`'s type."""
    return Reals(array.dtype)(array), lambda *_: Reals(array.dtype).llvm(None)


@intrinsic
def as_singles(_context: Any, integers: Any) -> Any:
    """A vector of int32 as float32."""
    reals = Reals(types.float32)
    return reals(integers), lambda _context, builder, _signature, both: builder.sitofp(both[0], reals.llvm)


@intrinsic
def as_whole(_context: Any, singles: Any) -> Any:
    """A vector of float32 as int32, rounded towards 0."""
    whole = ir.VectorType(ir.IntType(32), SINGLES)
    return Lanes(types.int32)(singles), lambda _context, builder, _signature, only: builder.fptosi(
        *only, whole
    )


@intrinsic
def below(_context: Any, left: Any, right: Any) -> Any:
    """A word with one bit for each lane in which `left` is less than `right`, or either is not a number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("<", *_as_vectors(context, builder, signature, arguments))
        return builder.zext(builder.bitcast(flags, ir.IntType(left.count)), ir.IntType(64))

    return types.int64(left, right), build


@intrinsic
def if_positive(_context: Any, sign: Any, chosen: Any, otherwise: Any) -> Any:
    def write(code: _Code, sign: Any, chosen: Any, otherwise: Any) -> Any:
        return code.builder.select(code.builder.fcmp_ordered(">", sign, code.constant(0)), chosen, otherwise)

    return sign(sign, chosen, otherwise), _lowering(write)


@intrinsic
def total(_context: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return vector.dtype(vector), lambda _context, builder, _signature, only: folded(
        builder, builder.fadd, *only
    )
