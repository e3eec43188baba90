"""What the two scans share: the size of their pair tables, and one thread's memory for walking a span."""

from abc import ABC, abstractmethod

import numpy as np

from pactron.core.arrays import Array, Ints
from pactron.kernels.exact.pairs import BATCH_ROWS, Visits
from pactron.kernels.exact.simd import VECTOR_BYTES
from pactron.kernels.exact.spans import NAME_BITS, SHARED_TABLES, Span
from pactron.search.bounds.cell_layout import CellLayout
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance

MAX_SIZE = 9
MAX_TABLE_BYTES = 128 << 20  # For one thread. Sets that would need more are solved one by one.
CACHE_BYTES = (3 << 20, 16 << 20)  # The least and the most to give to the tables of one span.


def _table_bytes(top: int, size: int, item_bytes: int, by_label: bool) -> int:
    """Of one pair table for each cell of the outer terms, and for each label if they are kept apart."""
    lanes = VECTOR_BYTES // item_bytes
    blocks = -(-top // lanes)
    return VECTOR_BYTES * (1 + blocks + sum(range(top, 0, -lanes))) << max(size - 4, 0) + by_label


def can_scan(instance: Instance, terms: int, size: int) -> bool:
    if not 2 <= size <= MAX_SIZE:
        return False
    return (SHARED_TABLES + 2) * _table_bytes(
        terms, size, 4, instance.log_loss is not None
    ) <= MAX_TABLE_BYTES


def c_values_at_once(layout: CellLayout, top: int, size: int) -> int:
    """Each c in a span has its own tables. Few stay in the cache; many share the passes over the rows."""
    room = min(max(512 * len(layout.bits.weights), CACHE_BYTES[0]), CACHE_BYTES[1])
    return max(1, room // (2 * _table_bytes(top, size, layout.bits.weights.itemsize, layout.by_label)))


class SpanScan(ABC):
    """One thread's memory for scanning sets of `size` terms."""

    def __init__(self, layout: CellLayout, size: int, stop: Ints) -> None:
        self._layout, self._size, self._stop = layout, size, stop
        weights, terms = layout.bits.weights, len(layout.ranks)
        self._lane, self._lanes = weights.dtype.type, VECTOR_BYTES // weights.itemsize
        self._cells = 1 << max(size - 4, 0) + layout.by_label
        self._head = (2 + terms // self._lanes) * self._lanes
        self._tables = aligned(0, self._lane)
        self._alive = np.packbits(weights != 0, bitorder="little").view(np.int64)
        self._merging = len(layout.bits.first_differences) > 0
        self._visits = Visits(
            weights.copy() if self._merging else weights,
            self._alive.copy(),
            np.empty(64, np.int64),
            np.empty(BATCH_ROWS + 8, np.int32),
            np.empty(BATCH_ROWS, np.int32),
            np.empty(BATCH_ROWS * terms + 8, np.int32),
            np.empty(self._head // self._lanes, np.int64),
            aligned(BATCH_ROWS * self._lanes, self._lane),
            np.empty(self._cells, np.int32),
        )

    @abstractmethod
    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        """The sets that may have a value of `allowed` or less, a bound on each, and the rest of the span.

        A set is its terms' ranks in rising order. Values here leave out the price of the terms.
        """

    def _prepare(self, span: Span) -> Array:
        """Undo the merging of rows by the last scan, and return room for the span's tables."""
        layout, weights = self._layout, self._layout.bits.weights
        if self._merging:
            self._visits.weights[:], self._visits.alive[:] = weights, self._alive
        tables = SHARED_TABLES + 2 * (span.c_high - span.c_low + 1)
        length = tables * _table_bytes(span.c_high, self._size, weights.itemsize, layout.by_label)
        if self._tables.nbytes < length:
            self._tables = aligned(length // weights.itemsize, self._lane)
        return self._tables

    def _named_sets(self, outer: tuple[int, ...], names: Ints) -> Ints:
        positions = np.empty((len(names), self._size), np.int64)
        positions[:, : len(outer)] = outer
        shifts = NAME_BITS * np.arange(self._size - len(outer))[::-1]
        positions[:, len(outer) :] = names[:, None] >> shifts & (1 << NAME_BITS) - 1
        return self._layout.ranks[positions]
