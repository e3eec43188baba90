"""The search for one set's points under errors. It runs `kernels/exact/nodes.py`, which defines a node.

Nodes go in, and the best card and the unfinished nodes come out.
"""

import numpy as np

from pactron.base.arrays import Array, Ints
from pactron.kernels.exact.boxes import FIELDS, MAX_BUCKETS, NO_LIMIT, Arena
from pactron.kernels.exact.cells import BLOCK_ROWS, Cells, count_cells
from pactron.kernels.exact.nodes import (
    HIGH,
    INTERCEPT,
    LENGTH,
    LOW,
    NONZERO,
    POINTS,
    TERM,
    VALUE,
    WorkLimits,
    solve_nodes,
)
from pactron.search.bounds.recount import recounted
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.presolve.neighbourhood import Line

# Room for the margins of the boxes on the stack. A search that fills it hands its boxes back.
ARENA_ITEMS = 1 << 22
_RECOUNTS_AT_ONCE = 8


def root_nodes(instance: Instance, sets: Ints) -> Ints:
    """For each set of rising ranks, the node that holds all cards with exactly those terms."""
    nodes = np.zeros((len(sets), 4, sets.shape[1] + 1), np.int64)
    nodes[:, TERM, :-1], nodes[:, NONZERO, :-1] = sets, 1
    nodes[:, LOW, :-1], nodes[:, HIGH, :-1] = instance.ranges[sets, 0], instance.ranges[sets, 1]
    nodes[:, LOW, -1], nodes[:, HIGH, -1] = -NO_LIMIT, NO_LIMIT
    return nodes


def nodes_around(instance: Instance, sets: Ints, lows: Ints, highs: Ints) -> Ints:
    """The cards of each set, in any order of terms, with points as near these ranges as the class allows."""
    order = np.argsort(sets, axis=1)
    sets, lows, highs = (np.take_along_axis(values, order, axis=1) for values in (sets, lows, highs))
    nodes = root_nodes(instance, sets)
    least, most = nodes[:, LOW, :-1].copy(), nodes[:, HIGH, :-1].copy()
    lows, highs = np.clip(lows, least, most), np.clip(highs, least, most)
    nodes[:, LOW, :-1] = np.where(lows == 0, np.where(highs == 0, -1, 1), lows)
    nodes[:, HIGH, :-1] = np.where(highs == 0, np.where(lows == 0, 1, -1), highs)
    return nodes


def has_narrow_scores(instance: Instance) -> bool:
    """Whether 32-bit lanes will do. Centring and a bounded intercept can quadruple a score."""
    return max(16 * instance.reach, sum(instance.totals), int(instance.rows.counts.sum())) < 2**31


def as_matrix(found: RankedCard, size: int) -> Ints:
    card = np.zeros((3, max(size, found.length) + 1), np.int64)
    card[TERM, : found.length], card[POINTS, : found.length] = found.terms, found.points
    card[[VALUE, INTERCEPT, LENGTH], -1] = found.value, found.intercept, found.length
    return card


def as_ranked(card: Ints) -> RankedCard:
    lines = card.tolist()
    length = lines[LENGTH][-1]
    terms, points = tuple(lines[TERM][:length]), tuple(lines[POINTS][:length])
    return RankedCard(lines[VALUE][-1], length, terms, points, lines[INTERCEPT][-1])


def boxed_nodes(instance: Instance, boxes: list[list[Line]], size: int) -> Ints:
    """A node for each of these boxes whose terms the constraints allow together."""
    lines = np.array(boxes, np.int64).reshape(-1, size, 3)
    nodes = root_nodes(instance, lines[:, :, 0])
    nodes[:, LOW, :-1], nodes[:, HIGH, :-1] = lines[:, :, 1], lines[:, :, 2]
    return nodes[instance.term_constraints.allow(lines[:, :, 0])]


def empty_cells(instance: Instance, size: int) -> Cells:
    """Room for the cells of any set of `size` terms."""
    rows = len(instance.rows.positive)
    cells = max(1, rows if instance.numeric else min(rows, 2**size))
    return Cells(
        np.empty((cells, 4), np.int64),
        np.empty(cells, np.int32),
        np.empty(cells, np.int64),
        np.empty(cells, np.int32),
        np.zeros(1 << (2 * cells).bit_length(), np.int32),
        np.empty(BLOCK_ROWS, np.int64),
    )


class WeightSearch:
    """One thread's memory for sets of `size` terms."""

    def __init__(self, instance: Instance, size: int, stop: Ints) -> None:
        self._instance, self._size, self._stop = instance, size, stop
        self._cells = empty_cells(instance, size)
        patterns = min(2 * len(self._cells.keys), len(instance.rows.positive)) + 32
        depth = size * (int(np.abs(instance.ranges).max(initial=1)).bit_length() + 2) + 70
        width = -(-(FIELDS + 2 * size) // 8) * 8
        room = patterns * (2 * size + 8) + min(2 * patterns * depth, ARENA_ITEMS)
        self._arena = Arena(
            aligned(room, np.int32 if has_narrow_scores(instance) else np.int64),
            aligned(depth * width, np.int64).reshape(depth, width),
            np.zeros((3, MAX_BUCKETS + 8), np.int64),
            np.empty(patterns + 1, np.int64),
            np.empty(size),
            np.empty(size, np.int64),
        )
        self._left = np.empty((depth, 4, size + 1), np.int64)

    def cells(self, terms: tuple[int, ...]) -> tuple[Array, Ints]:
        """A row of each cell of `terms`, and the cell's costs and counts by side."""
        count = count_cells(self._instance.rows, np.array(terms, np.int64), self._cells)
        return self._cells.members[:count].copy(), self._cells.sums[:count].copy()

    def improve(
        self, nodes: Ints, best: RankedCard, budget: int, patience: int = NO_LIMIT
    ) -> tuple[RankedCard, Ints, Ints]:
        """The best card so far, the nodes not begun, and the open parts of one, the most promising last."""
        card = as_matrix(best, self._size)
        is_rounded = self._instance.exact is not None
        listed = np.zeros((_RECOUNTS_AT_ONCE * is_rounded, 3, self._size + 1), np.int64)
        begun, parts, count, _ = self._run(nodes, (budget, patience, is_rounded, False), card, listed)
        best = min(
            [as_ranked(card), *(recounted(self._instance, as_ranked(each)) for each in listed[:count])]
        )
        return best, nodes[begun:], self._left[:parts].copy()

    def list_ties(self, node: Ints, best: RankedCard, budget: int, most: int) -> tuple[Ints, Ints, int]:
        """Up to `most` cards of `node` that are as good as `best`, its open parts, and the work done."""
        most = most if self._instance.exact is None else min(most, _RECOUNTS_AT_ONCE)
        ties = np.zeros((most, 3, self._size + 1), np.int64)
        card = as_matrix(best, self._size)
        _, parts, listed, work = self._run(node[None], (budget, NO_LIMIT, True, True), card, ties)
        ties = ties[:listed]
        if self._instance.exact is not None:
            counted = (recounted(self._instance, as_ranked(each)) for each in ties)
            kept = [as_matrix(each, self._size) for each in counted if each.value <= best.value]
            ties = np.array(kept, np.int64).reshape(-1, 3, self._size + 1)
        return ties, self._left[:parts].copy(), work

    def _run(
        self, nodes: Ints, work: tuple[int, int, bool, bool], card: Ints, ties: Ints
    ) -> tuple[int, int, int, int]:
        instance, work_limits = self._instance, WorkLimits(*work, self._instance.rules.rate_bound)
        exact = work_limits.patience == NO_LIMIT and not work_limits.list_ties
        card_limits = instance.card_limits if exact else instance.card_limits._replace(half_weight=0)
        memory = self._cells, self._arena, self._left
        return solve_nodes(instance.rows, nodes, card_limits, work_limits, card, *memory, ties, self._stop)
