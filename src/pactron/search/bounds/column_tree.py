"""A branch and bound over how a card spends its terms on the columns. It gives the gap of a stopped search.

A card has no term on a column, or one, or several. Each such choice uses up some of its terms, and when
none is left it can read no further column. A *node* is a list of such choices, with the terms that they still
allow. The regression on those terms bounds all its cards. The open nodes hold every card between them, so the
lowest of their bounds holds for all, and that node is always the next to be split.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from pactron.base.arrays import Bools, Ints
from pactron.search.presolve.instance import Instance

# A lone term is narrowed down first only if its column matters this many times more than the undecided ones
# do for each term that is left. Narrowing multiplies the nodes, and deciding uses the terms up.
_NARROWING = 5


class _Choice(NamedTuple):
    """Some ranks of one column, and about how much the bound depends on them."""

    importance: float
    ranks: tuple[int, ...]


class _Node(NamedTuple):
    allowed: Bools  # [rank]
    decided: int  # How many columns have had their choice.
    terms_left: int
    columns_left: int
    lone_terms: list[_Choice]  # For each column with one term, the ranks that it may still have.


class ColumnTree:
    """`bound_of` gives a value that no card made of some ranks is below."""

    def __init__(self, instance: Instance, bound_of: Callable[[Ints], int]) -> None:
        self._bound_of, self._turn = bound_of, count()
        self._column_of = column_of = instance.term_constraints.column_of
        self._unweighed = list(range(int(column_of.max()) + 1))[::-1]
        self._columns: list[_Choice] = []
        most = instance.term_constraints.max_columns or instance.max_terms
        root = _Node(np.ones(len(column_of), np.bool_), 0, instance.max_terms, most, [])
        self._open = [(bound_of(np.arange(len(column_of))), 0, True, root)]

    @property
    def bound(self) -> int:
        return self._open[0][0]

    def advance(self) -> bool:
        """Do the work of at most one regression. Returns whether the bound can still rise."""
        if self._unweighed:  # The columns that would be missed most are decided first.
            own = self._column_of == self._unweighed.pop()
            importance = self._bound_of(np.flatnonzero(~own)) - self.bound
            self._columns.append(_Choice(importance, tuple(np.flatnonzero(own).tolist())))
            self._columns.sort(reverse=True)
            return True
        bound, turn, fitted, node = self._open[0]
        if not fitted:
            heapq.heapreplace(
                self._open, (max(bound, self._bound_of(np.flatnonzero(node.allowed))), turn, True, node)
            )
            return True
        if not (children := list(self._children(node))):
            return False
        heapq.heappop(self._open)
        for child in children:
            heapq.heappush(self._open, (bound, -1 - next(self._turn), child.allowed is node.allowed, child))
        return True

    def _children(self, node: _Node) -> Iterator[_Node]:
        undecided, lone = self._columns[node.decided :], sorted(node.lone_terms, reverse=True)
        rest = sum(column.importance for column in undecided)
        if lone and (not undecided or lone[0].importance * node.terms_left > _NARROWING * rest):
            importance, ranks = lone[0]
            halves = ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :]
            for kept, dropped in (halves, halves[::-1]):
                narrowed = lone[1:] + [_Choice(importance / 2, kept)] * (len(kept) > 1)
                yield node._replace(allowed=_without(node.allowed, dropped), lone_terms=narrowed)
        elif undecided:
            column, decided = undecided[0], node.decided + 1
            yield node._replace(allowed=_without(node.allowed, column.ranks), decided=decided)
            for taken in range(1, min(len(column.ranks), node.terms_left, 2) + 1):
                left = node.terms_left - taken, node.columns_left - 1
                child = _Node(
                    node.allowed, decided, *left, lone + [column] * (taken == 1 < len(column.ranks))
                )
                if not all(left):
                    later = tuple(rank for other in undecided[1:] for rank in other.ranks)
                    child = child._replace(allowed=_without(node.allowed, later), decided=len(self._columns))
                yield child


def _without(allowed: Bools, ranks: tuple[int, ...]) -> Bools:
    fewer = allowed.copy()
    fewer[list(ranks)] = False
    return fewer
