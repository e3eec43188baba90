"""A column's amounts in rising order, to find round cuts and to place them among the rows."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.numbers import OrderedKind, from_float
from pactron.base.round_numbers import roundest
from pactron.core.bins import Bin
from pactron.core.columns import NumberColumn
from pactron.core.scoring import is_code

_STOPS = 100


@dataclass(frozen=True, eq=False)
class Amounts:
    """Without missing cells and special codes."""

    values: Floats
    kind: OrderedKind

    @classmethod
    def of(cls, column: NumberColumn, codes: list[Decimal]) -> Self:
        return cls(np.sort(column.values[~(column.missing | is_code(column, codes))]), column.kind)

    def share_up_to(self, cut: Decimal) -> float:
        return float(self.values.searchsorted(float(cut), "right") / max(len(self.values), 1))

    @cached_property
    def stops(self) -> list[Decimal]:
        """Round cuts with about a hundredth of the rows between two."""
        edges = np.linspace(0, len(self.values), _STOPS + 1).astype(int).tolist()
        found = (self._round_cut(start, stop + 1) for start, stop in pairwise(edges))
        return sorted({cut for cut in found if cut is not None})

    def middle(self, each: Bin) -> Decimal | None:
        """A round cut that about halves a range's rows, if they have two values."""
        start = 0 if each.low is None else self._place(each.low, after=not each.includes_low)
        stop = len(self.values) if each.high is None else self._place(each.high, after=each.includes_high)
        third = (stop - start) // 3
        central = self._round_cut(start + third, stop - third)
        return self._round_cut(start, stop) if central is None else central

    def _place(self, cut: Decimal, *, after: bool) -> int:
        return int(self.values.searchsorted(float(cut), "right" if after else "left"))

    def _round_cut(self, start: int, stop: int) -> Decimal | None:
        """One that has some of these rows on each side."""
        part = self.values[start:stop]
        if not len(part) or part[0] == part[-1]:
            return None
        aim = part[min(len(part) // 2, int(part.searchsorted(part[-1])) - 1)]
        return roundest(from_float(part[0]), from_float(part[-1]), from_float(aim), self.kind)
