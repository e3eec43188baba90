"""The search for one set's points under log loss. It runs `kernels/risk/points.py`.

Nodes go in, and the best card and the unfinished nodes come out. `kernels/exact/nodes.py` defines a node.
"""

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.base.errors import DataError
from pactron.kernels.exact.nodes import HIGH
from pactron.kernels.risk.logistic import CELL_LINES, FEATURE_LINES, Regression
from pactron.kernels.risk.points import Stack, WorkLimits, solve_points
from pactron.kernels.risk.reals import DOUBLES
from pactron.search.bounds.weights import as_matrix, as_ranked, empty_cells, root_nodes
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance, RankedCard

_ENDLESS = -1
_NO_FITS = np.empty((0, 0))


class PointSearch:
    """One thread's memory for sets of `size` terms."""

    def __init__(self, instance: Instance, size: int, stop: Ints) -> None:
        self._instance, self._size, self._stop = instance, size, stop
        self._cells = empty_cells(instance, size)
        count = -(-len(self._cells.keys) // DOUBLES) * DOUBLES
        features, depth = size + 2, 2 * size + 4

        def lines(number: int) -> Floats:
            return aligned(number * count, np.float64).reshape(number, count)

        self._regression = Regression(
            lines(features),
            lines(CELL_LINES),
            np.zeros((FEATURE_LINES, features)),
            np.zeros((features, features)),
        )
        self._stack = Stack(
            np.zeros((depth, HIGH + 1, size + 1), np.int64), np.zeros((depth, size + 2)), lines(size)
        )
        self._left = np.empty((depth, 4, size + 1), np.int64)

    def improve(
        self,
        nodes: Ints,
        best: RankedCard,
        budget: int,
        patience: int = _ENDLESS,
        smallest_first: bool = False,
    ) -> tuple[RankedCard, Ints, Ints]:
        """The best card so far, the nodes not begun, and the open parts of one, the most promising last.

        With `patience`, a node is dropped after so much work, which only a heuristic may do.
        """
        card = as_matrix(best, self._size)
        begun, parts = self._run(nodes, budget, patience, smallest_first, card, _NO_FITS, self._stop)
        return as_ranked(card), nodes[begun:], self._left[:parts].copy()

    def fit(self, sets: Ints) -> Floats:
        """For each set, its logistic regression: the terms' real coefficients, the offset and the loss."""
        fits, card = np.empty((len(sets), self._size + 2)), as_matrix(self._instance.no_card, self._size)
        nodes = root_nodes(self._instance, sets)
        nodes[:, HIGH, :-1] += 1  # So that no term counts as fixed.
        self._run(nodes, 1 << 62, 0, False, card, fits, np.zeros(1, np.int64))
        return fits

    def _run(
        self,
        nodes: Ints,
        budget: int,
        patience: int,
        smallest_first: bool,
        card: Ints,
        fits: Floats,
        stop: Ints,
    ) -> tuple[int, int]:
        instance, rules = self._instance, self._instance.rules
        assert instance.log_loss is not None
        work_limits = WorkLimits(budget, patience, smallest_first, rules.fit_bound, rules.ratios)
        memory = self._cells, self._stack, self._regression, self._left, fits
        begun, parts = solve_points(instance.rows, instance.log_loss, nodes, work_limits, card, *memory, stop)
        if parts < 0:
            raise DataError(
                "The risks of a card could not be fitted, as the weights or the values span too many orders "
                "of magnitude. Narrow the weights, raise ridge, or use cuts in place of raw numbers."
            )
        return begun, parts
