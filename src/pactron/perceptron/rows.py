"""A matrix of finite numbers, dense or sparse, laid out for the kernels, and its scores."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from pactron.base.arrays import Array, Codes, Floats, Ints
from pactron.base.errors import DataError
from pactron.base.numbers import EXACT, WHOLE_IN_DOUBLE, from_float
from pactron.kernels import rosenblatt as kernels
from pactron.kernels.rosenblatt import LANES, SHORT_DIGITS, TINY
from pactron.tables.memory.vectors import widened

_CACHE_LINE = 64
_NARROW = np.int16  # Small whole numbers are kept in a quarter of the memory, and so read faster.


@dataclass(frozen=True, eq=False)
class Rows:
    """`values`, `columns`, `starts` and `unit` are as `kernels.rosenblatt` describes them.

    `low` and `high` give each column's range, and `whole` says that every value is an integer. Weights
    that go in or come out are one for each column and then the intercept's.
    """

    values: Array
    columns: Ints | None
    starts: Ints
    low: Floats
    high: Floats
    whole: bool
    unit: float = 1.0

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def layout(self) -> tuple[Array, Ints | None, Ints, float]:
        return self.values, self.columns, self.starts, self.unit

    @cached_property
    def largest(self) -> float:
        return max(self.unit, float(self.high.max(initial=0)), -float(self.low.min(initial=0)))

    @cached_property
    def longest(self) -> int:
        """The most inputs that a row has, the intercept's included."""
        return 1 + (self.width if self.columns is None else int(np.diff(self.starts).max(initial=0)))

    @property
    def doubt(self) -> float:
        """Two ways to compute a score differ by less than this times the largest weight.

        A sum of m products is off by at most m roundings of their sizes, and reading each factor as a
        decimal adds two. This allows four times that.
        """
        return (self.longest + 2) * 2.0**-51 * self.longest * self.largest

    @cached_property
    def places(self) -> Ints:
        """Each column's digits after the point; for long decimals, a limit above `SHORT_DIGITS`."""
        places, smallest = np.zeros(self.width, np.int64), np.ones(self.width)
        if self.whole:
            return places
        kernels.count_places(self.values, self.columns, self.starts, places, smallest)
        # Spelling out every cell would take longer than the fit, and a double has at most 17 digits.
        return np.where(places > SHORT_DIGITS, 17 - np.floor(np.log10(smallest)), places).astype(np.int64)

    @property
    def narrow(self) -> bool:
        return bool(self.values.dtype == _NARROW)

    def scaled(self, digits: int) -> Self:
        """Every input times 10^digits, which the caller knows to make it whole."""
        if digits == 0:
            return self
        unit = float(10**digits)
        values, low, high = (np.rint(part * unit) for part in (self.values, self.low, self.high))
        if self.columns is None and _fits_narrow(low, high):
            values = values.astype(_NARROW)
        return replace(self, values=values, low=low, high=high, whole=True, unit=unit)

    def padded(self, weights: Floats, dtype: type = np.float64) -> Array:
        """A copy of `weights` as the kernels take them."""
        # A vector that straddles two cache lines is slow to read back after an update.
        room: Array = np.zeros(len(weights) + LANES + _CACHE_LINE, dtype)
        first = -room.ctypes.data % _CACHE_LINE // room.itemsize
        padded = room[first : first + len(weights) + LANES]
        padded[: self.width], padded[-1] = weights[:-1], weights[-1]
        return padded

    def unpadded(self, weights: Array) -> Floats:
        return np.concatenate([weights[: self.width], weights[-1:]], dtype=np.float64)

    def scores(self, weights: Floats) -> Floats:
        """Subject to rounding: see `doubt`."""
        scores = np.empty(len(self))
        kernels.score_rows(*self.layout, self.padded(weights), scores)
        return scores

    def added(self, weights: Floats, rows: Ints, amounts: Floats) -> Floats:
        """`weights` plus `amounts` times those rows, added one after another."""
        total = self.padded(weights)
        kernels.add_rows(*self.layout, rows, amounts, total)
        return self.unpadded(total)

    def entries(self, row: int) -> tuple[Ints, Floats]:
        """One row's columns and values, ending with the intercept's."""
        span = slice(self.starts[row], self.starts[row + 1])
        columns = np.arange(self.width) if self.columns is None else self.columns[span]
        return np.append(columns, self.width), np.append(self.values[span].astype(np.float64), self.unit)

    def squared_lengths(self) -> Floats:
        squares = replace(self, values=np.square(self.values, dtype=np.float64))
        return squares.scores(np.append(np.ones(self.width), 0.0))


def _fits_narrow(low: Floats, high: Floats) -> bool:
    return bool(max(-low.min(initial=0), high.max(initial=0)) <= np.iinfo(_NARROW).max)


def dense_rows(matrix: Array) -> Rows | None:
    """None unless every cell is a finite number that a double spells exactly."""
    if matrix.dtype.kind not in "biuf" or matrix.dtype.itemsize > 8:
        return None
    cells = np.ascontiguousarray(matrix, np.int64 if matrix.dtype == np.int64 else np.float64)
    count, width = cells.shape
    low, high, fraction = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width)
    kernels.survey_dense(cells, low, high, fraction)
    if np.isnan(fraction).any():
        return None
    whole = not fraction.any()
    narrow = whole and _fits_narrow(low, high)
    if matrix.dtype.kind != "f" and max(-low.min(initial=0), high.max(initial=0)) >= WHOLE_IN_DOUBLE:
        return None
    if matrix.dtype.kind == "f" and matrix.dtype.itemsize < 8 and not (narrow and matrix.dtype.itemsize == 4):
        return dense_rows(widened(matrix.ravel()).reshape(matrix.shape))
    values = np.empty(cells.size + LANES, _NARROW if narrow else np.float64)
    values[: cells.size], values[cells.size :] = cells.ravel(), 0
    return Rows(values, None, np.arange(count + 1) * width, low, high, whole)


def sparse_rows(values: Floats, columns: Ints, starts: Ints, width: int) -> Rows:
    """From finite values, whose columns rise within each row."""
    has_zero = np.bincount(columns, minlength=width) < len(starts) - 1
    low, high = np.where(has_zero, 0, np.inf), np.where(has_zero, 0, -np.inf)
    np.minimum.at(low, columns, values)
    np.maximum.at(high, columns, values)
    return Rows(values, columns, starts, low, high, np.array_equal(values, np.rint(values)))


def scipy_rows(matrix: Any) -> Rows:
    """From a SciPy sparse matrix, which is left as it is."""
    matrix = matrix.tocsr(copy=True)
    matrix.check_format()  # The kernels do not check their indices.
    matrix.sum_duplicates()
    cells = matrix.data
    if cells.dtype.kind == "f" and cells.dtype.itemsize <= 8:
        values = widened(cells)
    else:
        values = cells.astype(np.float64)
        if cells.dtype.kind == "f" or (np.abs(values) >= WHOLE_IN_DOUBLE).any():
            raise DataError("Sparse X holds numbers with more digits than a double keeps; pass it dense.")
    if not np.isfinite(values).all():
        raise DataError("Sparse X holds NaN or infinity; only dense input may have missing cells.")
    return sparse_rows(
        values, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64), matrix.shape[1]
    )


def rounding_error(rows: Rows, weights: Floats) -> float:
    """No score from `Rows.scores` is further than this from the exact one."""
    heaviest = max(TINY, float(np.abs(weights).max()))
    reach = heaviest * rows.largest * rows.longest
    if rows.whole and reach < WHOLE_IN_DOUBLE and np.array_equal(weights, np.rint(weights)):
        return 0.0
    return rows.doubt * heaviest if reach < 1e300 else math.inf


def decide_rows(rows: Rows, weights: Floats) -> tuple[Floats, Codes]:
    """Scores, with a column for each row of `weights`, and each row's class.

    One row of weights says class 1 where its score is above 0. Of several, the first highest wins.
    Floats settle every row whose answer rounding cannot change. The few others are scored in decimals.
    """
    scores = np.column_stack([rows.scores(card) for card in weights])
    binary = len(weights) == 1
    codes = (scores[:, 0] > 0 if binary else scores.argmax(axis=1)).astype(np.int32)
    if error := rounding_error(rows, weights):
        with np.errstate(all="ignore"):
            lead = np.abs(scores[:, 0]) if binary else np.diff(np.sort(scores)[:, -2:])[:, 0]
        for row in np.flatnonzero(~(lead > 2 * error)).tolist():
            exact = _exact_scores(rows, row, weights)
            codes[row] = exact[0] > 0 if binary else exact.index(max(exact))
            scores[row] = [float(score) for score in exact]
    return scores, codes


def _exact_scores(rows: Rows, row: int, weights: Floats) -> list[Decimal]:
    columns, values = rows.entries(row)
    cells = list(map(from_float, values))
    return [reduce(EXACT.add, map(EXACT.multiply, map(from_float, card[columns]), cells)) for card in weights]
