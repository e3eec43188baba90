"""Rosenblatt's updates one by one, beside the most that the rows could need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pactron.base.arrays import Floats, Ints
from pactron.base.checks import whole
from pactron.base.errors import DataError, UsageError
from pactron.base.events import note_guesses
from pactron.base.messages import counted, mention, quoted, quoted_list
from pactron.core.columns import NumberColumn
from pactron.core.sample import Sample
from pactron.kernels.compiler import announcing_compiles
from pactron.options.teaching import MOST_PASSES, Order
from pactron.perceptron.learning import Settings, learn
from pactron.perceptron.rows import decide_rows, dense_rows
from pactron.reproduce.separators import (
    SignedRows,
    TooWideError,
    Vector,
    as_floats,
    as_points,
    dot,
    exact,
    small_separator,
)

# Small whole numbers, so that a class can follow each update by hand.
EXAMPLE_POINTS = ((2, 3), (-1, 1), (4, -1), (1, -2), (-1, 4), (-3, 2), (3, 1), (-2, -2), (1, 0), (1, 2))
EXAMPLE_LABELS = (1, -1, 1, -1, 1, -1, 1, -1, -1, 1)


@dataclass(frozen=True)
class Update:
    """In pass `pass_number` (from 1), `row` (from 0) was not on its own side, and left these weights."""

    pass_number: int
    row: int
    weights: tuple[float, ...]
    intercept: float


@dataclass(frozen=True, eq=False)
class Walk:
    """A run from `start`, the weights and then b. `signs` are the labels as 1 and −1.

    `errors` are those at its end. `separator` is whole weights and then b with every row on its own side, and
    `mistake_bound` the most updates from this start in any order. Both are None unless the rows are
    `separable`, which is None only where they have too many columns to decide it.
    """

    points: Floats
    signs: Ints
    names: tuple[str, ...]
    updates: tuple[Update, ...]
    converged: bool
    errors: int
    mistake_bound: int | None
    start: tuple[float, ...]
    separable: bool | None
    separator: tuple[int, ...] | None

    @property
    def summary(self) -> str:
        count = counted(len(self.updates), "update") + ("" if self.converged else " so far")
        if (bound := self.mistake_bound) is not None:
            return f"{count}; the mistake bound is " + (
                f"{bound:,}" if bound < 10**12 else f"about {Decimal(bound):.2e}".replace("+", "")
            )
        return f"{count}; no separator {'found' if self.separable is None else 'exists'}, so no mistake bound"

    def after(self, number: int) -> tuple[tuple[float, ...], float]:
        """The weights and b after so many updates."""
        if number == 0:
            return self.start[:-1], self.start[-1]
        return self.updates[number - 1].weights, self.updates[number - 1].intercept

    def scores(self, number: int) -> Floats:
        """Each row's w·x + b after so many updates."""
        weights, intercept = self.after(number)
        return np.asarray(self.points @ np.array(weights) + intercept)

    def misplaced(self, number: int) -> list[int]:
        """The rows that would cause an update after so many. A row on the line is among them."""
        return np.flatnonzero(self.signs * self.scores(number) <= 0).tolist()


def trace_updates(
    X: ArrayLike = EXAMPLE_POINTS,
    y: ArrayLike = EXAMPLE_LABELS,
    *,
    max_iter: int = MOST_PASSES,
    names: Sequence[str] | None = None,
    start: Sequence[float] | None = None,
    order: Order | None = None,
    seed: int = 0,
) -> Walk:
    """Run the perceptron on rows of numbers. Of the two labels, the later in sorted order is positive.

    `start` is the weights and then b. `order` is the rows to visit first, counted from 0, or "reverse", or
    "random" for a new order in each pass, drawn from `seed`.

    >>> walk = trace_updates([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> len(walk.updates), walk.mistake_bound
    (18, 51)
    """
    points, labels = as_points(X, "X"), np.asarray(y)
    classes, places = np.unique(labels, return_inverse=True)
    codes = places.astype(np.int32)
    if labels.shape != points.shape[:1] or len(classes) != 2 or (classes != classes).any():
        raise DataError("A trace needs one label for each row, and exactly two classes.")
    names = [f"x{number + 1}" for number in range(points.shape[1])] if names is None else names
    if len(names) != points.shape[1]:
        raise UsageError(f"{mention('names')} must have one name for each of the {points.shape[1]} columns.")
    first, visits = _start(start, points.shape[1]), visiting_order(order, len(points))
    settings = Settings(
        max_iter=max_iter, shuffle=isinstance(order, str) and order == "random", seed=seed, trace=True
    )
    with announcing_compiles():
        rows = dense_rows(points[visits])
        assert rows is not None
        learned = learn(rows, codes[visits], 2, settings, start=first[np.newaxis])
        errors = int((decide_rows(rows, learned.weights)[1] != codes[visits]).sum())
    trace, signs = learned.runs[0].trace, 2 * codes.astype(np.int64) - 1
    assert trace is not None
    columns = (
        trace.passes.tolist(),
        visits[trace.rows].tolist(),
        map(tuple, trace.coef.tolist()),
        trace.intercept.tolist(),
    )
    signed = SignedRows(points, signs)
    separable, separators = _separators(signed, exact(learned.runs[0].last))
    return Walk(
        points,
        signs,
        tuple(names),
        tuple(map(Update, *columns)),
        learned.converged,
        errors,
        min((_most_updates(signed, each, exact(first)) for each in separators), default=None),
        tuple(first.tolist()),
        separable,
        tuple(small_separator(signed, separators[0])) if separators else None,
    )


def trace_sample(sample: Sample, **settings: Any) -> Walk:
    """`settings` are the keywords of `trace_updates`."""
    values, table = [], sample.table
    words = [column.name for column in table if column.kind == "text"]
    if 0 < len(words) < len(table.names):
        note_guesses(f"Left out {quoted_list(words)}, as a trace takes only numbers.")
        table = table.select(name for name in table.names if name not in words)
    for column in table:
        if not isinstance(column, NumberColumn) or column.missing.any():
            raise DataError(
                f"A trace takes numbers with no missing cells, so leave out {quoted(column.name)} with the "
                f"option {mention('ignore')}."
            )
        values.append(column.values)
    return trace_updates(np.column_stack(values), sample.labels.codes, names=table.names, **settings)


def visiting_order(order: Order | None, rows: int, first: int = 0) -> Ints:
    """The places of all rows, from 0. The rows that `order` lists are counted from `first`."""
    places = np.arange(rows)
    if order is None or (isinstance(order, str) and order in ("random", "reverse")):
        return places[::-1] if order == "reverse" else places
    if isinstance(order, str) or np.ndim(order) != 1:
        raise UsageError(f"{mention('order')} must be a list of rows, 'reverse' or 'random', not {order!r}.")
    listed = [whole(f"A row of {mention('order')}", row, first, first + rows - 1) - first for row in order]
    if len(set(listed)) < len(listed):
        raise UsageError(f"{mention('order')} lists a row twice.")
    return np.concatenate([np.array(listed, np.int64), np.delete(places, listed)])


def _start(start: Sequence[float] | None, columns: int) -> Floats:
    first = np.zeros(columns + 1) if start is None else as_floats(start)
    if first.shape != (columns + 1,) or not np.isfinite(first).all():
        raise UsageError(
            f"{mention('start')} must be {columns + 1} finite numbers: a weight for each column, and then b."
        )
    return first


def _separators(rows: SignedRows, last: Vector) -> tuple[bool | None, list[Vector]]:
    """Whether the rows are separable, and separators, the widest first. The run ended on `last`."""
    if rows.surely_overlap():
        return False, []
    try:
        offers, otherwise = [rows.nearest()[0]], False
    except TooWideError:
        offers, otherwise = rows.guesses(), None
    found = [each for each in (*offers, last) if any(each) and rows.least_score(each)[0] > 0]
    return True if found else otherwise, found


def _most_updates(rows: SignedRows, separator: Vector, start: Vector) -> int:
    """The greatest T with (s·v + Tm)² ≤ ‖v‖²(‖s‖² + T(ρ² + 1)), for the start s and the separator v.

    Each update adds at least v's margin m to the inner product with v, and at most ρ² + 1 to the
    squared length.
    """
    margin, square, lead = rows.least_score(separator)[0], dot(separator, separator), dot(start, separator)
    half = (square * rows.greatest_square() - 2 * lead * margin) / (2 * margin**2)
    under_root = half**2 + (square * dot(start, start) - lead**2) / margin**2
    return (half.numerator + math.isqrt(math.floor(under_root * half.denominator**2))) // half.denominator
