"""Lower bounds on log loss for many sets at once, from a regression on all of their terms together.

Three kinds of superset are used: the terms from some rank on, the terms of one stage, and the terms of some
columns. The last give the gap of a search that cannot finish, as a card reads only so many columns.
"""

import heapq
import time

import numpy as np

from pactron.core.arrays import Ints
from pactron.search.bounds.suffix_bound import SuffixBounds
from pactron.search.bounds.superset_fit import SupersetFit
from pactron.search.presolve.instance import Instance
from pactron.search.presolve.log_loss import loss_value

_SHARE = 0.15  # Of a search's time, the most that fits for its suffixes may take.
_SECONDS_FOR_A_SET = 1e-8
_SPELL = 0.1  # Of `tighten`, in seconds, after which the caller can see to Ctrl-C.


class SupersetBounds(SuffixBounds):
    def __init__(self, instance: Instance) -> None:
        super().__init__(instance)
        self._fit = SupersetFit(instance)
        self._usable = instance.rules.floors and self._fit.possible
        self._fitted: dict[bytes, int] = {}
        self._born, self._spent = time.perf_counter(), 0.0
        # A node is (bound, −columns taken, columns decided, columns left out). Columns are numbered by rank.
        self._nodes: list[tuple[int, int, int, tuple[int, ...]]] = []

    def compute(self, first: int) -> int:
        if self._usable and self._spent + self._fit.seconds < _SHARE * (time.perf_counter() - self._born):
            self._raise(first, self._of_ranks(np.arange(first, len(self._instance.terms))))
        return self.known(first)

    def of_stage(self, terms: tuple[int, ...], sets: int) -> int:
        part = 0 < len(terms) < len(self._instance.terms) - self._instance.numeric
        if self._usable and part and sets * _SECONDS_FOR_A_SET > self._fit.seconds:
            return self._of_ranks(np.array(terms))
        return 0

    def tighten(self, seconds: float, enough: int) -> bool:
        """Branch on whether a card may read each column, always where the bound is lowest.

        The nodes hold every card between them, so the lowest of their bounds holds for all.
        """
        if not self._usable or self._fit.seconds > seconds:
            return False
        deadline, constraints = time.perf_counter() + min(seconds, _SPELL), self._instance.term_constraints
        column_of = constraints.column_of
        columns = int(column_of.max()) + 1
        most = min(self._instance.max_terms, constraints.max_columns or columns)

        def push(bound: int, taken: int, decided: int, left_out: tuple[int, ...]) -> None:
            bound = max(bound, self._of_ranks(np.flatnonzero(~np.isin(column_of, left_out))))
            heapq.heappush(self._nodes, (bound, -taken, decided, left_out))

        if not self._nodes:
            push(0, 0, 0, ())
        while True:
            bound, negated, decided, left_out = self._nodes[0]
            self._raise(0, bound)
            if bound >= enough or columns - len(left_out) <= most:
                return False
            if time.perf_counter() > deadline:
                return True
            heapq.heappop(self._nodes)
            if -negated == most:
                push(bound, most, columns, (*left_out, *range(decided, columns)))
            else:
                heapq.heappush(self._nodes, (bound, negated - 1, decided + 1, left_out))
                push(bound, -negated, decided + 1, (*left_out, decided))

    def _raise(self, first: int, bound: int) -> None:
        self._known[first] = max(bound, self._known.get(first, 0))

    def _of_ranks(self, ranks: Ints) -> int:
        assert self._instance.log_loss is not None
        if (key := ranks.tobytes()) not in self._fitted:
            start = time.perf_counter()
            self._fitted[key] = loss_value(self._fit.bound(ranks), self._instance.log_loss)
            self._fit.seconds = time.perf_counter() - start
            self._spent += self._fit.seconds
        return self._fitted[key]
