"""The scan for log loss: of a span of yes/no sets, it keeps the few whose points are worth searching."""

import math

import numpy as np

from pactron.base.arrays import Ints
from pactron.kernels.exact.histograms import LABEL
from pactron.kernels.exact.tiles import Span
from pactron.kernels.risk.entropy_bound import PART_LINES, STEPS_IN_A_UNIT, Entropies, scan_entropies
from pactron.kernels.risk.reals import SINGLES
from pactron.kernels.risk.ridge_bound import CELL_LINES, SetFits
from pactron.search.bounds.layout import Layout
from pactron.search.bounds.spans import SpanScan
from pactron.search.presolve.bitsets import aligned
from pactron.search.presolve.instance import Instance

# What float32 can lose, as shares of the rows' weight: in a bound on the loss, and in one addition.
_MARGIN, _ROUNDING = 2e-5, 2.0**-23
_LARGE = 1e30


class EntropyBound(SpanScan):
    def __init__(self, instance: Instance, layout: Layout, size: int, stop: Ints) -> None:
        super().__init__(instance, layout, size, stop)
        assert instance.log_loss is not None
        rows = layout.rows
        self._objective, self._rules, self._scale = instance.log_loss, instance.rules, rows.scale or 1.0
        positives, weight = rows.positive_weight, 2 * rows.positive_weight - rows.net_weight
        ridge = self._objective.ridge / self._objective.unit**2 * self._scale
        usable = self._rules.ridge_bound and 0 < positives < weight and 1 / _LARGE < ridge < _LARGE
        self._margin = _MARGIN * weight
        fits = SetFits(
            aligned(CELL_LINES * SINGLES << size, np.float32),
            aligned((size + 1) * (size + 2) * SINGLES, np.float32),
            ridge if usable else 0.0,
            abs(math.log(positives / (weight - positives))) if usable else 0.0,
            min(max(self._objective.resolution * self._scale / 2, 0.5), weight / 64),
            _ROUNDING * (size + 3) * weight,
        )
        parts, survivors = aligned(self._places * PART_LINES * SINGLES, np.float32), self._scan.most_survivors
        self._loss = Entropies(parts, self._first_place, np.empty(survivors, np.int64), 0.0, fits)

    def scan(self, outer: tuple[int, ...], span: Span, allowed: int, budget: int) -> tuple[Ints, Ints, Span]:
        # A value stands for every loss up to a step above it, which is far less than the margin.
        limit = (allowed + 1) * self._objective.value_unit * self._scale * (1 + 1e-6) + self._margin
        steps = int(min(limit * STEPS_IN_A_UNIT + 1 if self._rules.gain_bound else math.inf, 2**31 - 1))
        loss, positions = self._loss._replace(limit=min(limit, _LARGE)), np.array([LABEL, *outer], np.int64)
        count, c_high, resume = scan_entropies(
            loss, self._scan, self._layout.index, self._tile, positions, span, steps, budget, self._stop
        )
        sets = self._named_sets(outer, span, loss.survivors[:count])
        return sets, np.zeros(count, np.int64), span._replace(c_high=c_high, resume=resume)
