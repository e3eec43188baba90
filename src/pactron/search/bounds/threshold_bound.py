"""Runs the threshold bound (`kernels/exact/threshold_bound.py`) on *mixed* sets: those with a numeric term.

It keeps the few sets whose points are worth searching.
"""

import numpy as np

from pactron.base.arrays import Ints
from pactron.kernels.exact.simd import VECTOR_BYTES
from pactron.kernels.exact.threshold_bound import (
    HIGH,
    LOW,
    Columns,
    Histogram,
    Sets,
    ThresholdScratch,
    bound_mixed_sets,
)
from pactron.search.bounds.row_weights import has_narrow_lanes
from pactron.search.presolve.bitsets import MAX_FOLDED_ROWS, aligned, transposed
from pactron.search.presolve.instance import Instance
from pactron.search.tasks import MixedTask

_MOST_SIZE = 9
_BUCKETS = 512
_GRAINS = 16  # Ranges of weights are split into at most so many parts; `WeightSearch` is quicker beyond.
# Fewer sets are solved sooner one by one. Each further numeric term multiplies the boxes to be shared.
_FEWEST_SETS, _MORE_SETS_PER_TERM = 8, 4
_FEWEST_CONDITIONS = 14
_PATIENCE = 4  # The work allowed for each set and row, which is about what `WeightSearch` would spend.


def can_bound_thresholds(instance: Instance, size: int) -> bool:
    """Whether the bound applies and is worth its time. It ignores minimum rates, so is weak under them."""
    return (
        instance.rules.threshold_bound
        and instance.numeric > 0
        and 2 < size <= _MOST_SIZE
        and len(instance.terms) - instance.numeric >= _FEWEST_CONDITIONS
        and not instance.limited
        and 0 < len(instance.rows.positive) <= MAX_FOLDED_ROWS
        and sum(instance.totals) < 2**31
    )


def build_columns(instance: Instance) -> Columns:
    rows, numeric = instance.rows, instance.numeric
    gains = np.where(rows.positive, instance.row_costs, -instance.row_costs)
    spreads = np.abs(rows.numbers - rows.centres[:numeric, None] * rows.unit).mean(axis=1) + 1e-9
    bits = transposed(rows.planes, rows.plane_of[numeric:][::-1])
    return Columns(bits, gains.astype(np.int16 if has_narrow_lanes(instance) else np.int32), spreads)


class ThresholdBound:
    """One thread's memory for sets of `size` terms."""

    def __init__(self, instance: Instance, columns: Columns, size: int, stop: Ints) -> None:
        self._instance, self._columns, self._stop = instance, columns, stop
        self._lanes = VECTOR_BYTES // columns.gains.itemsize
        self._grain = int(np.abs(instance.ranges).max()) // _GRAINS
        rows, slots = len(columns.gains), _BUCKETS << max(0, size - 3)
        self._by_row = np.empty(rows, np.int64), np.empty(rows, np.int32), np.empty(rows, np.int32)
        self._whole, self._part = (
            Histogram(aligned(slots * self._lanes, columns.gains.dtype.type), np.zeros(slots, np.int64))
            for _ in range(2)
        )

    def survivors(self, task: MixedTask, allowed: int) -> Ints:
        """The task's sets in rising order, but for some in which every card costs more than `allowed`."""
        instance = self._instance
        numeric = sum(term < instance.numeric for term in task.outer)
        count = task.sets(instance, len(task.outer) + 2)
        if task.first < instance.numeric or count < _FEWEST_SETS * _MORE_SETS_PER_TERM ** (numeric - 1):
            later = np.arange(len(instance.terms)) > np.arange(task.first, task.end)[:, None]
            pairs = np.argwhere(later) + np.array([task.first, 0])
        else:
            outer, pairs = np.array(task.outer, np.int64), np.empty((count, 2), np.int64)
            sets = Sets(outer[:numeric], outer[numeric:], task.first, task.end, _BUCKETS, self._grain)
            # A card costs what all negative rows do, plus running sums whose least is never above 0.
            limits = (
                min(allowed - instance.totals[0], 0),
                _PATIENCE * count * (len(self._columns.gains) + 4 * _BUCKETS),
            )
            kept = bound_mixed_sets(
                instance.rows, self._columns, sets, self._scratch(sets), *limits, pairs, self._stop
            )
            pairs = pairs[:kept]
        found = np.empty((len(pairs), len(task.outer) + 2), np.int64)
        found[:, :-2], found[:, -2:] = task.outer, pairs
        return found

    def _scratch(self, sets: Sets) -> ThresholdScratch:
        ranges = self._instance.ranges[sets.numeric].tolist()
        # With free thresholds, only the sign of a lone weight matters.
        most = max(max(-low, high) for low, high in ranges) if len(ranges) > 1 else 1
        depth = len(ranges) * (most.bit_length() + 1) + 2
        boxes = np.empty((depth, 2, len(ranges)), np.int64)
        boxes[0, LOW] = [-most if low < 0 else 1 for low, _ in ranges]
        boxes[0, HIGH] = [most if high > 0 else -1 for _, high in ranges]
        blocks = -(-(len(self._instance.terms) - 1 - sets.first) // self._lanes)
        lanes = np.empty((depth + 1, blocks * (sets.end - sets.first)), np.int64)
        return ThresholdScratch(*self._by_row, self._whole, self._part, boxes, lanes[1:], lanes[0])
