"""The Python face of the scan: a span of yes/no sets in, the few that need their weights searched out."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from pactron.core.arrays import Codes, Ints
from pactron.kernels.exact.cell_bound import Scratch, scan_sets
from pactron.kernels.exact.order_bound import OrderBound
from pactron.kernels.exact.spans import Span
from pactron.search.bounds.cell_layout import CellLayout
from pactron.search.bounds.spans import SpanScan
from pactron.search.presolve.bitsets import aligned

_WAITING_SETS = 480  # Not a power of two, which would put all cells of a set in one line of the cache.
_SURVIVORS = 4 * _WAITING_SETS
# Up to order and signs, every way in which the weights of one, two or three terms can order their cells.
_ORDERING_WEIGHTS: dict[int, list[tuple[int, ...]]] = {1: [(1,)], 2: [(1, 2)], 3: [(1, 2, 4), (2, 3, 4)]}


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


class CellBound(SpanScan):
    def __init__(self, layout: CellLayout, size: int, order_bound: bool, stop: Ints) -> None:
        super().__init__(layout, size, stop)
        terms, lane = len(layout.ranks), self._lane
        self._scratch = Scratch(
            self._tables,
            aligned(4 * self._cells * self._head, lane),
            aligned(8 * self._cells * self._head, np.int32),
            aligned(terms * self._lanes, lane),
            np.zeros(terms, np.int64),
            np.empty((_SURVIVORS, 2), np.int64),
        )
        orders, tests = _order_tests(size)
        waiting = aligned(((1 << size) + 1) * _WAITING_SETS, lane).reshape(-1, _WAITING_SETS)
        self._order_bound = OrderBound(
            waiting, np.empty(_WAITING_SETS, np.int64), orders, tests if order_bound else tests[:0]
        )
        self._most = int(np.abs(layout.bits.weights).sum(dtype=np.int64))

    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        """The most promising sets come first."""
        layout = self._layout
        # No gain lies outside these ends, and they fit a lane.
        positive_gain = min(max(layout.positive_gain_for(allowed), 0), self._most + 1)
        gain = min(max(2 * positive_gain - layout.net_weight, 0), self._most + 1)
        count, b, resume = scan_sets(
            layout.bits,
            self._visits,
            np.array(outer, np.int64),
            span,
            positive_gain,
            gain,
            budget,
            self._scratch._replace(tables=self._prepare(span)),
            self._order_bound,
            self._stop,
        )
        rest = span._replace(b_high=b, resume=resume)
        if not count:
            return self._scratch.survivors[:0], self._scratch.survivors[:0, 0], rest
        names, gains = self._scratch.survivors[:count].T
        order = np.lexsort((-names, -gains))
        bounds = layout.positive_weight - gains[order] if layout.scale is None else np.zeros(count, np.int64)
        return self._named_sets(outer, names[order]), bounds, rest
