"""Lower bounds on log loss for many sets at once, from a regression on all of their terms together.

A card is a logistic regression with some coefficients tied together and the others at 0. So no card made of
some terms beats the free regression on a *superset* of them. Three kinds of superset are used: the terms from
some rank on, the terms of one stage, and those of a node of `column_tree.py`.
"""

import time

import numpy as np

from pactron.base.arrays import Ints
from pactron.search.bounds.column_tree import ColumnTree
from pactron.search.bounds.suffix_bound import SuffixBounds
from pactron.search.bounds.superset_fit import SupersetFit
from pactron.search.presolve.instance import Instance
from pactron.search.presolve.log_loss import loss_value

_SHARE = 0.15  # The largest share of a search's time that the regressions on suffixes may take.
_SECONDS_FOR_A_SET = 1e-8
_TIGHTEN_SECONDS = 0.1  # `tighten` returns after so long, so that the caller can check for Ctrl-C.


class SupersetBounds(SuffixBounds):
    def __init__(self, instance: Instance) -> None:
        super().__init__(instance)
        self._fit = SupersetFit(instance)
        self._usable = instance.rules.floors and self._fit.possible
        self._fitted: dict[bytes, int] = {}
        self._born, self._spent = time.perf_counter(), 0.0
        self._tree: ColumnTree | None = None

    def compute(self, first: int) -> int:
        if self._usable and self._spent + self._fit.seconds < _SHARE * (time.perf_counter() - self._born):
            self._raise(first, self._of_ranks(np.arange(first, len(self._instance.terms))))
        return self.known(first)

    def look_ahead(self, value: int) -> None:
        """Lower `first_beyond` by bisection. It leans to the strong terms, where the answer usually lies."""
        for _ in range(8):
            high = self.first_beyond(value)
            low = max((rank for rank in self._known if rank < high), default=0)
            if 20 * (high - low) > len(self._instance.terms):
                self.compute(low + 1 + (high - low) // 4)

    def of_stage(self, terms: tuple[int, ...], sets: int) -> int:
        part = 0 < len(terms) < len(self._instance.terms) - self._instance.numeric
        if self._usable and part and sets * _SECONDS_FOR_A_SET > self._fit.seconds:
            return self._of_ranks(np.array(terms))
        return 0

    def tighten(self, seconds: float, enough: int) -> bool:
        usable = self._usable and self._instance.rules.column_tree
        if not usable or (self._tree is None and self._fit.seconds > seconds):
            return False
        deadline = time.perf_counter() + min(seconds, _TIGHTEN_SECONDS)
        self._tree = self._tree or ColumnTree(self._instance, self._of_ranks)
        while (
            rising := self._tree.bound < enough and self._tree.advance()
        ) and time.perf_counter() < deadline:
            pass
        self._raise(0, self._tree.bound)
        return rising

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
