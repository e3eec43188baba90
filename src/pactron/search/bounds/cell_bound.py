"""The scan for errors: of a span of yes/no sets, it keeps the few whose points are worth searching."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from pactron.base.arrays import Codes, Ints
from pactron.kernels.exact.cell_bound import PART_LINES, Errors, scan_errors
from pactron.kernels.exact.tiles import Span
from pactron.search.bounds.layout import Layout
from pactron.search.bounds.spans import SpanScan
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance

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
    def __init__(self, instance: Instance, layout: Layout, size: int, stop: Ints) -> None:
        super().__init__(instance, layout, size, stop)
        orders, tests = _order_tests(size)
        self._loss = Errors(
            aligned(self._places * PART_LINES * self._lanes, np.int32),
            self._first_place,
            np.empty((self._scan.most_survivors, 2), np.int64),
            orders,
            tests,
            len(tests) if instance.rules.order_bound else 0,
            0,
        )

    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        """The most promising sets come first."""
        rows, survivors = self._layout.rows, self._loss.survivors
        # No gain or loss lies outside these ends, and they fit a lane.
        positive_gain = min(max(rows.positive_gain_for(allowed), 0), self._weight + 1)
        limit = min(max(self._weight + rows.net_weight - 2 * positive_gain, -1), self._weight)
        loss, positions = self._loss._replace(positive_gain=positive_gain), np.array(outer, np.int64)
        count, c_high, resume = scan_errors(
            loss, self._scan, self._layout.index, self._tile, positions, span, limit, budget, self._stop
        )
        rest = span._replace(c_high=c_high, resume=resume)
        if not count:
            return survivors[:0], survivors[:0, 0], rest
        names, gains = survivors[:count].T
        order = np.lexsort((-names, -gains))
        bounds = rows.positive_weight - gains[order] if rows.scale is None else np.zeros(count, np.int64)
        return self._named_sets(outer, span, names[order]), bounds, rest
