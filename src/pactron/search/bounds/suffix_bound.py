"""Lower bounds on errors for all cards made of a *suffix* of the terms: those from some rank on.

Rows that agree on a list of terms get one prediction from every card made of those terms, so the minority of
each such group is in error. Sets are searched in order of their first rank. The bound for the terms from that
rank on therefore holds for everything still to come, and it rises as the search goes on.
"""

import numpy as np

from pactron.search.presolve.bitsets import MAX_FOLDED_ROWS, distinct_rows, group_sums, transposed
from pactron.search.presolve.instance import Instance


class SuffixBounds:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._known: dict[int, int] = {}

    def known(self, first: int) -> int:
        """The best bound at hand for cards whose ranks are all at least `first`."""
        return max((lower_bound for rank, lower_bound in self._known.items() if rank <= first), default=0)

    def compute(self, first: int) -> int:
        instance, rows = self._instance, self._instance.rows
        if first not in self._known and instance.rules.floors and 0 < len(rows.positive) <= MAX_FOLDED_ROWS:
            bits = transposed(rows.planes, rows.plane_of[max(first, instance.numeric) :])[
                : len(rows.positive)
            ]
            group_of, _ = distinct_rows(np.column_stack([bits, rows.numbers[first:].T]))
            sides = [
                group_sums(group_of, instance.row_costs * side) for side in (rows.positive, ~rows.positive)
            ]
            self._known[first] = int(np.minimum(*sides).sum())
        return self.known(first)

    def first_beyond(self, value: int) -> int:
        """A rank from which on the terms are known to make no card of `value` or less."""
        beyond = (rank for rank, lower_bound in self._known.items() if lower_bound > value)
        return min(beyond, default=len(self._instance.terms))

    def look_ahead(self, value: int) -> None:
        """Lower `first_beyond`, where that is cheap."""

    def of_stage(self, terms: tuple[int, ...], sets: int) -> int:
        """A bound for the cards of a stage with these terms and so many sets, if one is worth its time."""
        return 0

    def tighten(self, seconds: float, enough: int) -> bool:
        """Raise the bound for all cards towards `enough`. Returns whether more time could raise it."""
        return False
