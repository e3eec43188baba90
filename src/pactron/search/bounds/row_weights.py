"""The rows as the scan and the beam search see them: one weight each, and equal rows as one.

The scan only rules sets out, so its weights need not be the costs. Two cases use that. Costs too large for
a lane are scaled and rounded down. And under limits on the errors of each side, a card that keeps the limits
and costs at most A has

    cost + λ × misses + μ × alarms  ≤  A + λ × most misses + μ × most alarms

for any λ, μ ≥ 0. A *miss* is a false negative and an *alarm* a false positive.

The left side is again a sum over the rows in error. With these *multipliers* the cell bound works even
where a rare class would be the minority of every cell.
"""

import math
from dataclasses import dataclass

import numpy as np

from pactron.base.arrays import Array, Ints
from pactron.kernels.exact.boxes import NO_LIMIT
from pactron.search.presolve.bitsets import MAX_FOLDED_ROWS, distinct_rows, group_sums, packed, transposed
from pactron.search.presolve.instance import Instance
from pactron.search.tasks import Multipliers

_LARGEST_TOTAL = 2**30
_LARGEST_IN_FLOAT32 = 2**23 - 1  # The scan for log loss needs every half of a sum exactly.


@dataclass(frozen=True, eq=False)
class Planes:
    """Each term's bits, turned over if it holds on most rows. They are made as needed, to save a copy."""

    matrix: Ints
    source: Ints  # [term]: its line of the matrix.
    flips: Ints  # [term]: −1 or 0.
    weighty: Ints  # The bits of the rows that have weight.

    def __getitem__(self, term: int) -> Ints:
        bits: Ints = (self.matrix[self.source[term]] ^ self.flips[term]) & self.weighty
        return bits

    def first_words(self, terms: list[int], count: int) -> Ints:
        return (self.matrix[self.source[terms], :count] ^ self.flips[terms, None]) & self.weighty[:count]


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Rows are padded with weight 0 to a multiple of 64."""

    planes: Planes
    label: Ints  # The bits of the positive rows.
    weights: Array  # In the type of the lanes. For errors, those of negative rows are negated.
    positive_weight: int  # A card's weight in error is this less its positive gain.
    net_weight: int
    scale: float | None  # From cost to weight; None where the weights are the costs.
    slack: float  # What the limits add to the allowed cost.

    def positive_gain_for(self, allowed: int) -> int:
        """The least positive gain of a card that keeps the limits and costs at most `allowed`."""
        if self.scale is None:
            return self.positive_weight - allowed
        return self.positive_weight - math.ceil((allowed + self.slack) * self.scale * (1 + 1e-9))


def has_narrow_lanes(instance: Instance) -> bool:
    """Whether 16-bit lanes will do, which scan twice as many sets at a time."""
    return instance.log_loss is None and not instance.limited and sum(instance.totals) < 2**15 - 1


def weigh_rows(instance: Instance, ranks: Ints, multipliers: Multipliers, stride: int = 1) -> WeightedRows:
    """`stride` above 1 takes every so many words of rows, which only a heuristic may do."""
    rows = instance.rows
    weights, scale = _weights(instance, multipliers)
    weights = weights.reshape(-1, 64)[::stride].ravel()
    positive_weight, net_weight = (
        int(weights.sum(where=part, dtype=np.int64)) for part in (weights > 0, True)
    )
    # The bounds treat a term and its opposite alike, and the rarer of the two has fewer rows to visit.
    source = rows.plane_of[ranks]
    flips = -(2 * instance.masses[ranks].sum(axis=1) > sum(instance.totals)).astype(np.int64)
    if instance.log_loss is not None:
        source, flips, weights = np.append(source, len(rows.planes) - 1), np.append(flips, 0), np.abs(weights)
    matrix = rows.planes[:, ::stride]
    if len(weights) <= MAX_FOLDED_ROWS:
        by_row = transposed(matrix, source, flips)
        group_of, firsts = distinct_rows(by_row)
        net = group_sums(group_of, weights)
        matrix, net = transposed(by_row, firsts[net != 0]), net[net != 0]
        weights = np.concatenate([net, np.zeros(-len(net) % 64, np.int64)])
        source, flips = np.arange(len(source)), np.zeros_like(flips)
    planes = Planes(matrix, source, flips, packed(weights != 0))
    label = packed(weights > 0) if instance.log_loss is None else planes[len(ranks)]
    limits = instance.card_limits.max_alarms, instance.card_limits.max_misses
    slack = sum(rate * limit for rate, limit in zip(multipliers, limits, strict=True))
    weights = weights.astype(np.int16 if has_narrow_lanes(instance) else np.int32, copy=False)
    return WeightedRows(planes, label, weights, positive_weight, net_weight, scale, slack)


def _weights(instance: Instance, multipliers: Multipliers) -> tuple[Array, float | None]:
    positive, scale = instance.rows.positive, None
    sizes: Array = instance.row_costs
    largest = _LARGEST_TOTAL if instance.log_loss is None else _LARGEST_IN_FLOAT32
    if any(multipliers) or sum(instance.totals) > largest:
        sizes = sizes + np.where(positive, multipliers[1], multipliers[0]) * instance.row_counts
        scale = largest / max(float(sizes.sum()), 1.0)
        sizes = np.floor(sizes * scale)
    weights = np.zeros(64 * instance.rows.planes.shape[1], np.int32)
    weights[: len(positive)] = sizes
    np.negative(weights[: len(positive)], out=weights[: len(positive)], where=~positive)
    return weights, scale


def tightest_multipliers(instance: Instance, sets: list[Ints]) -> Multipliers:
    """The multipliers for which the lowest of some sets' cell bounds is highest.

    A set is given by its cells' costs and counts by side.
    """
    limits = instance.card_limits.max_alarms, instance.card_limits.max_misses
    usual = max(sum(instance.totals), 1) / max(int(sets[0][:, 2:].sum()), 1)
    grid = np.concatenate([[0], usual * 2 ** np.arange(-5, 12, 0.25)])
    rates = [grid if limit < NO_LIMIT else grid[:1] for limit in limits]
    bounds = np.full((len(rates[0]), len(rates[1])), np.inf)
    for sums in sets:
        negative, positive = (sums[:, side] + rates[side][:, None] * sums[:, 2 + side] for side in (0, 1))
        bounds = np.minimum(bounds, np.minimum(negative[:, None], positive[None, :]).sum(axis=2))
    bounds -= rates[0][:, None] * limits[0] + rates[1][None, :] * limits[1]
    alarm, miss = np.unravel_index(bounds.argmax(), bounds.shape)
    return float(rates[0][alarm]), float(rates[1][miss])
