"""What the scans for errors and for log loss share: the sets that they can take, and their buffers.

A *span* is the sets that one call of a scan works through (`kernels/exact/tiles.py`). The kernels do not
check indices, so each buffer here must hold the largest tile of its layout.
"""

from abc import ABC, abstractmethod

import numpy as np

from pactron.base.arrays import Array, Ints
from pactron.kernels.exact.scan import PART_BITS, Scan
from pactron.kernels.exact.simd import VECTOR_BYTES
from pactron.kernels.exact.tiles import HEAD_LINES, NAME_BITS, TRIPLE_FIELDS, Span, Tile
from pactron.search.bounds.layout import Layout
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance

MAX_SIZE = 9
QUEUE_SIZE = 480  # Not a power of two, which would put all cells of a set in one line of the cache.
SURVIVORS = 4 * QUEUE_SIZE


def can_scan(terms: int, size: int) -> bool:
    return 2 <= size <= min(MAX_SIZE, terms) and terms < 1 << NAME_BITS


class SpanScan(ABC):
    """One thread's memory for scanning sets of `size` terms."""

    def __init__(self, instance: Instance, layout: Layout, size: int, stop: Ints) -> None:
        self._layout, self._size, self._stop = layout, size, stop
        # `axes` is how many of a, b and c are real terms. Log loss sums the two labels apart.
        weights, axes, labels = layout.index.weights, min(size - 2, 3), 1 + (instance.log_loss is not None)
        lanes, blocks = VECTOR_BYTES // weights.itemsize, len(layout.index.masks)
        planes, triples = labels << max(size - 5, 0), (layout.most_slots - 1) ** axes
        entries, sectors = planes * layout.most_bins**axes, 8 * planes // labels * triples
        # An odd number of columns spreads the slots over the cache.
        unit = (lanes + blocks | 1) * lanes
        self._lanes, self._first_place, self._places = lanes, entries, entries + sectors
        self._weight = int(np.abs(weights).sum(dtype=np.int64))

        def vectors(count: int) -> Array:
            return aligned(count * lanes, weights.dtype.type)

        self._tile = Tile(
            aligned(len(weights), np.int16),
            aligned(len(weights), np.int16),
            vectors((1 + blocks) * entries + 1),  # One more, as the second label is always read.
            vectors(entries),
            vectors(entries),
            vectors((planes + 2 - labels) * layout.most_slots**axes * unit // lanes),  # Likewise.
            np.empty((triples + 1, TRIPLE_FIELDS), np.int32),
            np.empty(triples + 1, np.int64),
            vectors(planes * HEAD_LINES * 8),
            vectors(32 * planes),
            unit,
        )
        self._scan = Scan(
            np.empty(entries + 8 * planes + lanes, np.int32),
            np.empty(entries + 1, np.int32),
            np.empty(sectors, np.int32),
            vectors(lanes),
            vectors(((labels << size) + 1) * QUEUE_SIZE // lanes),
            np.empty(QUEUE_SIZE, np.int64),
            QUEUE_SIZE,
            SURVIVORS,
            labels,
            max(self._weight.bit_length() + PART_BITS - 30, 0),
            instance.rules.group_bound,
        )

    @abstractmethod
    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        """The sets that may have a value of `allowed` or less, a bound on each, and the rest of the span.

        A set is its terms' ranks in rising order. Values here leave out the price of the terms.
        """

    def _named_sets(self, outer: tuple[int, ...], span: Span, names: Ints) -> Ints:
        positions, starts = np.empty((len(names), len(outer) + 5), np.int64), self._layout.starts
        positions[:, :3] = names[:, None] >> NAME_BITS * np.arange(3) & (1 << NAME_BITS) - 1
        positions[:, 3] = starts[span.b] - 1 + (names >> 3 * NAME_BITS & 15)
        positions[:, 4] = starts[span.a] - 1 + (names >> 3 * NAME_BITS + 4)
        positions[:, 5:] = outer
        return np.sort(self._layout.ranks[positions[:, : self._size]], axis=1)
