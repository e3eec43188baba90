"""Rosenblatt's perceptron on dense or sparse rows.

Row i is `values[starts[i]:starts[i + 1]]`. `columns` gives each value's column, in rising order within a
row, or is None where rows are dense; each case compiles apart. Dense rows are read `LANES` values at a
time, so `values` ends with `LANES` zeros, and so do the columns' weights. One more weight follows, the
intercept's, whose input is `unit`.

Vector code adds in an order of its own. It is trusted only where the score is further from 0 than any
rounding could carry it, so a run is the same on every machine, dense or sparse. The certificates rely on
that.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pactron.base.arrays import Array, Codes, Floats, Ints
from pactron.kernels.compiler import kernel

LANES = 16
SHORT_DIGITS = 15  # A decimal of so few digits is the shortest text for its nearest double.
TINY = 1e-150  # Taking no weight as smaller than this covers underflow.

_SHORT_LIMIT = 10.0**SHORT_DIGITS
_POWERS = np.array([float(10**power) for power in range(SHORT_DIGITS + 1)])
_INDEX = ir.IntType(64)


class _Vectors:
    """Vector arithmetic in the type of the weights, doubles or 32-bit integers, for the two intrinsics."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 1))
        self.weights, self.values = (array.data for array in arrays)
        self.builder = builder
        self.type = ir.VectorType(context.get_value_type(signature.args[0].dtype), LANES)
        self.value_type = ir.VectorType(context.get_value_type(signature.args[1].dtype), LANES)
        self.real = signature.args[0].dtype == types.float64

    def address(self, data: Any, offset: Any, vector_type: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(data, [offset]), vector_type.as_pointer())

    def load_weights(self, offset: Any) -> Any:
        return self.builder.load(self.address(self.weights, offset, self.type), align=1)

    def load_values(self, offset: Any) -> Any:
        block = self.builder.load(self.address(self.values, offset, self.value_type), align=1)
        widen = self.builder.sitofp if self.real else self.builder.sext
        return block if self.value_type == self.type else widen(block, self.type)

    def add_product(self, total: Any, left: Any, right: Any, flags: tuple[str, ...] = ()) -> Any:
        if self.real:
            return self.builder.fadd(total, self.builder.fmul(left, right, flags=flags), flags=flags)
        return self.builder.add(total, self.builder.mul(left, right))

    def pick(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))

    def splat(self, scalar: Any) -> Any:
        single = self.builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _INDEX(0))
        return self.pick(single, [0] * LANES)

    def total(self, sums: Any) -> Any:
        add = self.builder.fadd if self.real else self.builder.add
        while half := sums.type.count // 2:
            sums = add(*(self.pick(sums, list(range(low, low + half))) for low in (0, half)))
        return self.builder.extract_element(sums, _INDEX(0))


@intrinsic  # type: ignore[untyped-decorator]
def _dense_dot(_typing: Any, weights: Any, values: Any, _first: Any, _size: Any) -> Any:
    """weights · values[first:first + size]. What is read past the row's end meets weights of 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = _Vectors(context, builder, signature, arguments)
        first, size = arguments[2:]
        sums = cgutils.alloca_once_value(builder, vectors.type(None))
        with cgutils.for_range_slice(builder, _INDEX(0), size, _INDEX(LANES)) as (at, _):
            factors = vectors.load_weights(at), vectors.load_values(builder.add(first, at))
            builder.store(vectors.add_product(builder.load(sums), *factors, ("contract",)), sums)
        return vectors.total(builder.load(sums))

    return weights.dtype(weights, values, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _dense_add(_typing: Any, weights: Any, values: Any, _first: Any, _size: Any, _step: Any) -> Any:
    """weights[:size] += step × values[first:first + size], rounded as scalar code rounds it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors = _Vectors(context, builder, signature, arguments)
        first, size, step = arguments[2:]
        lanes = ir.VectorType(ir.IntType(32), LANES)(list(range(LANES)))
        with cgutils.for_range_slice(builder, _INDEX(0), size, _INDEX(LANES)) as (at, _):
            left = builder.trunc(builder.sub(size, at), ir.IntType(32))
            old = vectors.load_weights(at)
            new = vectors.add_product(old, vectors.splat(step), vectors.load_values(builder.add(first, at)))
            kept = builder.select(builder.icmp_signed("<", lanes, vectors.splat(left)), new, old)
            builder.store(kept, vectors.address(vectors.weights, at, vectors.type), align=1)

    return types.void(weights, values, types.int64, types.int64, weights.dtype), generate


@kernel
def sweep_narrow(
    values: Array,
    width: int,
    unit: int,
    steps: Codes,
    order: Ints,
    weights: Codes,
    updated: Ints,
    largest: int,
) -> int:
    """`sweep` for dense small integers, in 32 bits, at twice the speed.

    Returns −1, leaving `weights` spoilt, if they grow so large that a score might not fit. No step times
    `largest` may reach 2^30.
    """
    limit = (2**31 - 1) // (largest * (width + 1)) // 2
    heaviest = limit + 1
    last, count = len(weights) - 1, 0
    for place in range(len(order)):
        if heaviest > limit:
            heaviest = 0
            for weight in weights:
                heaviest = max(heaviest, abs(weight))
            if 2 * heaviest > limit:
                return -1
        row = np.uint64(order[place])
        first, step = np.int64(row) * width, steps[row]
        if step * (_dense_dot(weights, values, first, width) + weights[last] * unit) <= 0:
            _dense_add(weights, values, first, width, step)
            weights[last] += step * unit
            heaviest += abs(step) * largest
            updated[count] = place
            count += 1
    return count


@kernel
def sweep(
    values: Array,
    columns: Ints | None,
    starts: Ints,
    unit: float,
    steps: Floats,
    order: Ints,
    weights: Floats,
    updated: Ints,
    largest: float,
    rounding: float,
    exact: bool,
) -> int:
    """One pass in `order`, adding `steps[i]` × row i to `weights` wherever `steps[i]` × score ≤ 0.

    Lists the places in `order` of those rows in `updated` and returns their number. No input exceeds
    `largest`, and a score's error is less than `rounding` × the largest weight. Nearer to 0 than that,
    the score is worked out again: in integers if `exact`, otherwise in doubles from left to right.
    """
    heaviest = TINY
    for weight in weights:
        heaviest = max(heaviest, abs(weight))
    last, count = len(weights) - 1, 0
    for place in range(len(order)):
        row = order[place]
        first, end, step = starts[row], starts[row + 1], steps[row]
        score = weights[last] * unit
        if columns is None:
            score += _dense_dot(weights, values, first, end - first)
        else:
            for at in range(np.uint64(first), np.uint64(end)):
                score += weights[np.uint64(columns[at])] * values[at]
        if abs(score) <= rounding * heaviest:
            # The true score is small here, so integers that wrap on the way still end on it.
            score, whole = 0.0, np.uint64(0)
            for at in range(first, end + 1):
                if at == end:
                    weight, value = weights[last], unit
                else:
                    weight, value = weights[at - first if columns is None else columns[at]], values[at]
                if exact:
                    whole += np.uint64(np.int64(weight)) * np.uint64(np.int64(value))
                else:
                    score += weight * value
            if exact:
                score = float(np.int64(whole))
        if np.copysign(1.0, step) * score <= 0:
            if columns is None:
                _dense_add(weights, values, first, end - first, step)
            else:
                for at in range(np.uint64(first), np.uint64(end)):
                    weights[np.uint64(columns[at])] += step * values[at]
            weights[last] += step * unit
            heaviest += abs(step) * largest
            updated[count] = place
            count += 1
    return count


@kernel
def add_rows(
    values: Array,
    columns: Ints | None,
    starts: Ints,
    unit: float,
    rows: Ints,
    amounts: Floats,
    weights: Floats,
) -> None:
    """weights += amounts[i] × row rows[i], for each i in turn."""
    for place in range(len(rows)):
        first, end, amount = starts[rows[place]], starts[rows[place] + 1], amounts[place]
        if columns is None:
            _dense_add(weights, values, first, end - first, amount)
        else:
            for at in range(first, end):
                weights[columns[at]] += amount * values[at]
        weights[len(weights) - 1] += amount * unit


@kernel
def score_rows(
    values: Array, columns: Ints | None, starts: Ints, unit: float, weights: Floats, scores: Floats
) -> None:
    """Each row's score, subject to rounding."""
    for row in range(len(scores)):
        first, end = starts[row], starts[row + 1]
        score = weights[len(weights) - 1] * unit
        if columns is None:
            score += _dense_dot(weights, values, first, end - first)
        else:
            for at in range(first, end):
                score += weights[columns[at]] * values[at]
        scores[row] = score


@kernel
def survey_dense(matrix: Array, low: Floats, high: Floats, fraction: Floats) -> None:
    """Widen each column's range, and add up how far its cells are from whole: NaN if one is not finite."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            value = float(matrix[row, column])
            low[column] = min(low[column], value)
            high[column] = max(high[column], value)
            fraction[column] += abs(value - np.rint(value))


@kernel
def count_places(values: Floats, columns: Ints | None, starts: Ints, places: Ints, smallest: Floats) -> None:
    """Raise each column's `places` to the digits that its cells need after the point.

    A column with a cell of more than `SHORT_DIGITS` digits gets `SHORT_DIGITS` + 1. Its `smallest` is
    lowered to the least size of a cell other than 0.
    """
    for row in range(len(starts) - 1):
        first = starts[row]
        for at in range(first, starts[row + 1]):
            column = at - first if columns is None else columns[at]
            size = abs(values[at])
            if 0 < size < smallest[column]:
                smallest[column] = size
            while places[column] <= SHORT_DIGITS:
                power = _POWERS[places[column]]
                whole = np.rint(size * power)
                if whole < _SHORT_LIMIT and whole / power == size:
                    break
                places[column] += 1
