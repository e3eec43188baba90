"""The scan for log loss: of a span of yes/no sets, it keeps the few whose points are worth searching."""

import math

import numpy as np

from pactron.core.arrays import Ints
from pactron.kernels.exact.spans import Span
from pactron.kernels.risk.entropy_bound import CONSTANTS, Scratch, scan_entropies
from pactron.kernels.risk.reals import SINGLES
from pactron.kernels.risk.ridge_bound import CELL_LINES, SetFits
from pactron.search.bounds.cell_layout import CellLayout
from pactron.search.bounds.spans import SpanScan
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance

_SURVIVORS = 512
# What float32 can lose, as shares of the rows' weight: in a bound on the loss, and in one addition.
_MARGIN, _ROUNDING = 2e-5, 2.0**-23
_LARGE = 1e30


class EntropyBound(SpanScan):
    def __init__(self, instance: Instance, layout: CellLayout, size: int, stop: Ints) -> None:
        super().__init__(layout, size, stop)
        assert instance.log_loss is not None
        self._objective, self._rules, self._scale = instance.log_loss, instance.rules, layout.scale or 1.0
        terms, sectors = len(layout.ranks), 1 << size - 2
        bounds = aligned((terms + 2) * SINGLES, np.float32)
        bounds[-SINGLES:] = _LARGE
        self._scratch = Scratch(
            self._tables,
            aligned(4 * self._cells * self._head, np.int32),
            np.empty(sectors, np.int64),
            np.empty(sectors, np.float32),
            aligned(2 * CONSTANTS * self._head * sectors, np.float32),
            bounds,
            np.empty(terms, np.int32),
            np.empty(_SURVIVORS, np.int64),
        )
        positives, weight = layout.positive_weight, 2 * layout.positive_weight - layout.net_weight
        ridge = self._objective.ridge / self._objective.unit**2 * self._scale
        usable = self._rules.ridge_bound and 0 < positives < weight and 1 / _LARGE < ridge < _LARGE
        self._margin = _MARGIN * weight
        self._fits = SetFits(
            aligned(CELL_LINES * SINGLES << size, np.float32),
            aligned((size + 1) * (size + 2) * SINGLES, np.float32),
            ridge if usable else 0.0,
            abs(math.log(positives / (weight - positives))) if usable else 0.0,
            min(max(self._objective.resolution * self._scale / 2, 0.5), weight / 64),
            _ROUNDING * (size + 3) * weight,
        )

    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        # A value stands for every loss up to a step above it, which is far less than the margin.
        limit = (allowed + 1) * self._objective.value_unit * self._scale * (1 + 1e-6) + self._margin
        count, b, resume = scan_entropies(
            self._layout.bits,
            self._visits,
            np.array([len(self._layout.ranks), *outer], np.int64),
            span,
            min(limit, _LARGE / 2),
            self._rules.gain_bound,
            budget,
            self._scratch._replace(tables=self._prepare(span)),
            self._fits,
            self._stop,
        )
        sets = self._named_sets(outer, self._scratch.survivors[:count])
        return sets, np.zeros(count, np.int64), span._replace(b_high=b, resume=resume)
