"""The Python face of the scan: a span of yes/no sets in, the few that need their weights searched out."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from pactron.core.arrays import Codes, Ints
from pactron.kernels.exact.cell_bound import NAME_BITS, SHARED_TABLES, Scratch, Span, scan_sets
from pactron.kernels.exact.order_bound import OrderBound
from pactron.kernels.exact.pairs import BATCH_ROWS, Visits
from pactron.kernels.exact.simd import VECTOR_BYTES
from pactron.search.bounds.cell_layout import CellLayout
from pactron.search.presolve.bitsets import aligned

MAX_SIZE = 9
MAX_TABLE_BYTES = 128 << 20  # For one thread. Sets that would need more go to the solver one by one.
CACHE_BYTES = (3 << 20, 16 << 20)  # The least and the most to give to the tables of one span.
_WAITING_SETS = 480  # Not a power of two, which would put all cells of a set in one line of the cache.
_SURVIVORS = 4 * _WAITING_SETS
# Up to order and signs, every way in which the weights of one, two or three terms can order their cells.
_ORDERING_WEIGHTS: dict[int, list[tuple[int, ...]]] = {1: [(1,)], 2: [(1, 2)], 3: [(1, 2, 4), (2, 3, 4)]}


def table_bytes(top: int, size: int, item_bytes: int) -> int:
    """Of one pair table for each cell of the outer terms."""
    lanes = VECTOR_BYTES // item_bytes
    blocks = -(-top // lanes)
    return VECTOR_BYTES * (1 + blocks + sum(range(top, 0, -lanes))) << max(size - 4, 0)


def can_scan(terms: int, size: int) -> bool:
    return 2 <= size <= MAX_SIZE and (SHARED_TABLES + 2) * table_bytes(terms, size, 4) <= MAX_TABLE_BYTES


def c_values_at_once(layout: CellLayout, top: int, size: int) -> int:
    """Each c in a span has its own tables. Few stay in the cache; many share the passes over the rows."""
    room = min(max(512 * len(layout.bits.weights), CACHE_BYTES[0]), CACHE_BYTES[1])
    return max(1, room // (2 * table_bytes(top, size, layout.bits.weights.itemsize)))


@cache
def _order_tests(size: int) -> tuple[Codes, Ints]:
    """Tests on each term, then on pairs, then on triples: each stronger, and slower, than the last."""
    orders: list[Ints] = []
    tests: list[list[int]] = []
    done = 0
    for count, base_weights in _ORDERING_WEIGHTS.items():
        if count > size:
            break
        signs = [(1, *rest) for rest in product((1, -1), repeat=count - 1)]
        weights = np.array(
            [np.multiply(w, s) for base in base_weights for w in permutations(base) for s in signs]
        )
        corners = np.arange(1 << count)[:, None] >> np.arange(count) & 1
        chains = np.argsort(weights @ corners.T, axis=1)
        for chosen in list(combinations(range(size), count))[:: 1 if size < 8 or count < 3 else 3]:
            bits = 1 << np.array(chosen)
            others = np.flatnonzero(np.arange(1 << size) & bits.sum() == 0)
            orders.append(((corners @ bits)[chains][:, None, :] + others[:, None]).reshape(len(chains), -1))
            tests.append([done, done + len(chains), 1 << count, count == 3 or len(tests) % 5 == 4])
            done += len(chains)
    tests[-1][3] = True
    return np.concatenate(orders).astype(np.int32), np.array(tests, np.int64)


class CellBound:
    """One thread's memory for scanning sets of `size` terms."""

    def __init__(self, layout: CellLayout, size: int, order_bound: bool, stop: Ints) -> None:
        self._layout, self._size, self._stop = layout, size, stop
        lane = layout.bits.weights.dtype.type
        lanes = VECTOR_BYTES // layout.bits.weights.itemsize
        terms, cells = len(layout.ranks), 1 << max(size - 4, 0)
        head = (2 + terms // lanes) * lanes
        self._scratch = Scratch(
            aligned(0, lane),
            aligned(4 * cells * head, lane),
            aligned(8 * cells * head, np.int32),
            aligned(terms * lanes, lane),
            np.zeros(terms, np.int64),
            np.empty((_SURVIVORS, 2), np.int64),
        )
        self._alive = np.packbits(layout.bits.weights != 0, bitorder="little").view(np.int64)
        self._merging = len(layout.bits.first_differences) > 0
        self._visits = Visits(
            layout.bits.weights.copy() if self._merging else layout.bits.weights,
            self._alive.copy(),
            np.empty(64, np.int64),
            np.empty(BATCH_ROWS + 8, np.int32),
            np.empty(BATCH_ROWS, np.int32),
            np.empty(BATCH_ROWS * terms + 8, np.int32),
            np.empty(head // lanes, np.int64),
            aligned(BATCH_ROWS * lanes, lane),
            np.empty(cells, np.int32),
        )
        orders, tests = _order_tests(size)
        waiting = aligned(((1 << size) + 1) * _WAITING_SETS, lane).reshape(-1, _WAITING_SETS)
        self._order_bound = OrderBound(
            waiting, np.empty(_WAITING_SETS, np.int64), orders, tests if order_bound else tests[:0]
        )
        self._most = int(np.abs(layout.bits.weights).sum(dtype=np.int64))

    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        """The sets that may cost `allowed` or less, their bounds on the cost, and the rest of the span.

        Sets are rising ranks, the most promising first.
        """
        layout, weights = self._layout, self._layout.bits.weights
        length = (SHARED_TABLES + 2 * (span.c_high - span.c_low + 1)) * table_bytes(
            span.c_high, self._size, weights.itemsize
        )
        if self._scratch.tables.nbytes < length:
            self._scratch = self._scratch._replace(
                tables=aligned(length // weights.itemsize, weights.dtype.type)
            )
        # No haul or gain lies outside these ends, and they fit a lane.
        positive_gain = min(max(layout.positive_gain_for(allowed), 0), self._most + 1)
        gain = min(max(2 * positive_gain - layout.net_weight, 0), self._most + 1)
        if self._merging:
            self._visits.weights[:], self._visits.alive[:] = weights, self._alive
        count, b, resume = scan_sets(
            layout.bits,
            self._visits,
            np.array(outer, np.int64),
            span,
            positive_gain,
            gain,
            budget,
            self._scratch,
            self._order_bound,
            self._stop,
        )
        rest = span._replace(b_high=b, resume=resume)
        if not count:
            return self._scratch.survivors[:0], self._scratch.survivors[:0, 0], rest
        names, positive_gains = self._scratch.survivors[:count].T
        order = np.lexsort((-names, -positive_gains))
        positions = np.empty((count, self._size), np.int64)
        positions[:, : len(outer)] = outer
        shifts = NAME_BITS * np.arange(self._size - len(outer))[::-1]
        positions[:, len(outer) :] = names[order, None] >> shifts & (1 << NAME_BITS) - 1
        bounds = (
            layout.positive_weight - positive_gains[order]
            if layout.scale is None
            else np.zeros(count, np.int64)
        )
        return layout.ranks[positions], bounds, rest
