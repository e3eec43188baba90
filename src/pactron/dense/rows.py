"""The training rows as a matrix, in an order that depends only on what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pactron.base.arrays import Array, Floats, Ints
from pactron.base.control import is_stopping
from pactron.core.cards import Term
from pactron.core.columns import Table
from pactron.core.labels import Labels
from pactron.dense.inputs import whole_values

_BLOCK_CELLS = 1 << 20
_LARGE_PASS = 2e7
_SINGLE_FROM_CELLS = 1 << 21  # Larger matrices are kept in single precision, where that is exact.


def stop_if_cancelled() -> None:
    if is_stopping():
        raise KeyboardInterrupt


@dataclass(frozen=True, eq=False)
class Rows:
    """Distinct rows with positive mass. `values[j, i]` is input `varying[j]` in row i, less `centres[j]`.

    `codes` indexes `classes`, which are those that have a row. Arrays of weights and of scores have a line
    for each card, and the last entry of a line of weights is its intercept. If the target has two classes
    there is one card, and the first class scores 0.
    """

    values: Array
    codes: Ints
    mass: Floats
    classes: tuple[int, ...]
    cards: int
    varying: tuple[int, ...]
    centres: tuple[int, ...]

    @property
    def columns(self) -> int:
        return len(self.values)

    @property
    def count(self) -> int:
        return len(self.mass)

    @property
    def pass_work(self) -> int:
        """About the nanoseconds of one step of a regression. It is a count, so every machine does alike."""
        return 150_000 + self.count * (self.columns * (self.cards + 6) // 8 + 25 * (self.cards + 1))

    @property
    def is_large(self) -> bool:
        return self.pass_work > _LARGE_PASS

    @cached_property
    def truth(self) -> Floats:
        """1 where a row is of the card's class."""
        return np.equal.outer(np.arange(len(self.classes))[-self.cards :], self.codes).astype(np.float64)

    @cached_property
    def blocks(self) -> list[slice]:
        size = max(256, _BLOCK_CELLS // max(self.columns, self.cards))
        return [slice(start, start + size) for start in range(0, self.count, size)]

    def scores(self, weights: Floats, *, precise: bool = False) -> Floats:
        factors = weights[:, :-1].astype(np.float64 if precise else self.values.dtype)
        scores = np.empty((len(weights), self.count))
        for block in self.blocks:
            stop_if_cancelled()
            scores[:, block] = factors @ self.values[:, block]
        scores += weights[:, -1:]
        return scores

    def sums(self, factors: Floats, *, precise: bool = False) -> Floats:
        """Σ factor × (values, 1) over the rows, for each line of `factors`."""
        sums = np.zeros((len(factors), self.columns + 1))
        sums[:, -1] = factors.sum(axis=1)
        if not precise and self.values.dtype != np.float64:
            # Subnormal numbers would slow the products down many times.
            factors = np.where(np.abs(factors) < 1e-30, 0, factors).astype(self.values.dtype)
        for block in self.blocks:
            sums[:, :-1] += (self.values[:, block] @ factors[:, block].T).T
        return sums

    @cached_property
    def squared_lengths(self) -> Floats:
        blocks = (self.values[:, block].astype(np.float64) for block in self.blocks)
        return np.concatenate([np.einsum("ji,ji->i", block, block) for block in blocks])

    def total_variance(self) -> float:
        sums = self.sums(self.mass[None], precise=True)[0]
        return float(self.mass @ self.squared_lengths / sums[-1] - ((sums[:-1] / sums[-1]) ** 2).sum())

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """The log loss in nats, and each card's probability in each row."""
        top = scores.max(axis=0) if self.cards > 1 else np.maximum(scores[0], 0)
        odds = scores - top
        own = np.einsum("ki,ki->i", odds, self.truth)
        np.exp(np.maximum(odds, -200, out=odds), out=odds)
        total = odds.sum(axis=0)
        if self.cards == 1:
            total += np.exp(-np.minimum(top, 200))
            own -= top * (1 - self.truth[0])
        odds /= total
        return float(self.mass @ (np.log(total) - own)), odds


def rows_of(inputs: Sequence[Term], table: Table, labels: Labels, mass: Floats | None) -> Rows:
    mass = np.ones(table.rows) if mass is None else np.asarray(mass, dtype=np.float64)
    kept = np.flatnonzero(mass > 0)
    classes, codes = np.unique(labels.codes[kept], return_inverse=True)
    varying, lows, columns = [], [], []
    for position, term in enumerate(inputs):
        stop_if_cancelled()
        whole = whole_values(term, table)[kept]
        low, high = int(whole.min()), int(whole.max())
        if low < high:
            varying.append(position)
            lows.append(low)
            kind = np.min_scalar_type(high - low) if high - low < 2**32 else np.dtype(np.float64)
            columns.append((whole - low).astype(kind))
    first, mass = _distinct([*columns, codes.astype(np.min_scalar_type(len(classes)))], mass[kept])
    is_single = len(first) * len(columns) >= _SINGLE_FROM_CELLS and all(
        column.max() < 2**24 for column in columns
    )
    values = np.empty((len(columns), len(first)), np.float32 if is_single else np.float64)
    for line, column in enumerate(columns):
        cells = column[first].astype(np.float64)
        # Doubles have rounded a column that needs them, and moving it would magnify that error.
        middle = round(float(mass @ cells / mass.sum())) if cells.max() < 2**53 else 0
        values[line] = cells - middle
        lows[line] += middle
    cards = 1 if len(labels.target.classes) == 2 else len(classes)
    return Rows(values, codes[first], mass, tuple(classes.tolist()), cards, tuple(varying), tuple(lows))


def _distinct(columns: list[Array], mass: Floats) -> tuple[Ints, Floats]:
    """One row of each kind, in the order of their bytes, and the mass of each kind."""
    cells = np.concatenate([column.view(np.uint8).reshape(len(mass), -1) for column in columns], axis=1)
    keys = np.ascontiguousarray(cells).view(np.dtype((np.void, cells.shape[1]))).ravel()
    order = np.argsort(mass, kind="stable")
    keys = keys[order]
    del cells
    ranks = np.argsort(keys, kind="stable")
    order, keys = order[ranks], keys[ranks]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    return order[starts], np.add.reduceat(mass[order], starts)
