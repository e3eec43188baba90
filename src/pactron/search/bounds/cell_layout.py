"""Yes/no terms and one signed weight a row, laid out for the scan.

The scan only rules sets out, so its weights need not be the costs. Two cases use that. Costs too large
for a lane are scaled and rounded down. And under limits on the errors of each side, a card within the
limits and with cost at most A has

    cost + λ × misses + μ × alarms  ≤  A + λ × max misses + μ × max alarms

for any λ, μ ≥ 0, whose left side is again a sum over the rows in error. These *surcharges* make the cell
bound bite where a rare class would otherwise hide in every cell.
"""

import math
from dataclasses import dataclass

import numpy as np

from pactron.core.arrays import Array, Codes, Ints
from pactron.kernels.exact.boxes import NO_LIMIT
from pactron.kernels.exact.pairs import Bits
from pactron.search.presolve.bitsets import MAX_FOLDED_ROWS, distinct_rows, group_sums, transposed
from pactron.search.presolve.instance import Instance
from pactron.search.tasks import Multipliers

_LARGEST_TOTAL = 2**30
_LARGEST_IN_FLOAT32 = 2**23 - 1  # The scan for log loss needs every half of a sum exactly.


@dataclass(frozen=True, eq=False)
class CellLayout:
    bits: Bits
    ranks: Ints  # Of the term at each position. Positions run against ranks.
    positive_weight: int  # A card's weight in error is this less its haul.
    net_weight: int
    scale: float | None  # From cost to weight; None where the weights are the costs.
    slack: float  # What the limits add to the allowed cost.
    by_label: bool  # For log loss: the label is one more term, after the others, and no weight is negated.

    def positive_gain_for(self, allowed: int) -> int:
        """The least haul of a card that keeps the limits and costs at most `allowed`."""
        if self.scale is None:
            return self.positive_weight - allowed
        return self.positive_weight - math.ceil((allowed + self.slack) * self.scale * (1 + 1e-9))


def has_narrow_lanes(instance: Instance) -> bool:
    """Whether 16-bit lanes will do, which scan twice as many sets at a time."""
    return instance.log_loss is None and not instance.limited and sum(instance.totals) < 2**15 - 1


def build_layout(
    instance: Instance, ranks: Array, multipliers: Multipliers, merging: bool = False, stride: int = 1
) -> CellLayout:
    """`merging` sorts the rows, so that the scan can merge them further as terms fall away.

    `stride` above 1 takes every so many words of rows, which only a heuristic may do.
    """
    rows, ranks = instance.rows, np.asarray(ranks, np.int64)[::-1].copy()
    weights, scale = _weights(instance, multipliers)
    planes, source = rows.planes, rows.plane_of[ranks]
    if stride > 1:
        planes, weights = np.ascontiguousarray(planes[:, ::stride]), weights.reshape(-1, 64)[::stride].ravel()
    positive_weight, net_weight = (
        int(weights.sum(where=part, dtype=np.int64)) for part in (weights > 0, True)
    )
    # The bounds treat a term and its opposite alike, and the rarer of the two has fewer rows to visit.
    flips = -(2 * instance.masses[ranks].sum(axis=1) > sum(instance.totals)).astype(np.int64)
    if by_label := instance.log_loss is not None:
        source, flips, weights = np.append(source, len(planes) - 1), np.append(flips, 0), np.abs(weights)
    by_row, differences = transposed(planes, source, flips), np.zeros(0, np.int32)
    if len(weights) <= MAX_FOLDED_ROWS:
        group_of, firsts = distinct_rows(by_row)
        net = group_sums(group_of, weights)
        kept, net = firsts[net != 0], net[net != 0]
        if merging:
            order, differences = _lowest_terms_first(by_row[kept])
            kept, net = kept[order], net[order]
        planes, padding = transposed(by_row, kept), -len(kept) % 64
        by_row = np.concatenate([by_row[kept], np.zeros((padding, by_row.shape[1]), np.int64)])
        weights = np.concatenate([net, np.zeros(padding, np.int64)])
        source, flips = np.arange(len(source)), np.zeros(len(source), np.int64)

    linked = np.zeros(64 * by_row.shape[1], np.int32)
    columns = instance.term_constraints.column_of[ranks]
    for term in np.flatnonzero(columns[:-1] == columns[1:]) if instance.rules.links else ():
        outside = (planes[source[term + 1]] ^ flips[term + 1]) & ~(planes[source[term]] ^ flips[term])
        linked[term] = -int(term % 64 != 63 and not outside.any())
    link_words = np.packbits(linked != 0, bitorder="little").view(np.int64)
    lane = np.int16 if has_narrow_lanes(instance) else np.int32
    bits = Bits(
        planes, source, flips, by_row, weights.astype(lane, copy=False), linked, link_words, differences
    )
    limits = instance.card_limits.max_alarms, instance.card_limits.max_misses
    slack = sum(rate * limit for rate, limit in zip(multipliers, limits, strict=True))
    return CellLayout(bits, ranks, positive_weight, net_weight, scale, slack, by_label)


def _lowest_terms_first(rows: Ints) -> tuple[Ints, Codes]:
    """The order that sorts rows by term 0, then 1, ...; and where each then first differs from the last."""
    bits = np.unpackbits(rows.view(np.uint8), axis=1, bitorder="little")
    order = np.lexsort(np.packbits(bits, axis=1).view(">u8").astype(np.uint64).T[::-1])
    changes = rows[order[1:]] ^ rows[order[:-1]]
    word = (changes != 0).argmax(axis=1)
    lowest = changes[np.arange(len(changes)), word]
    differences = np.zeros(-(-len(rows) // 64) * 64, np.int32)
    differences[1 : len(rows)] = 64 * word + np.bitwise_count(((lowest & -lowest) - 1).view(np.uint64))
    return order, differences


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


def tightest_multipliers(instance: Instance, sums: Ints) -> Multipliers:
    """The surcharges that give the highest cell bound on cells with these costs and counts by side."""
    limits = instance.card_limits.max_alarms, instance.card_limits.max_misses
    usual = max(sum(instance.totals), 1) / max(int(sums[:, 2:].sum()), 1)
    grid = np.concatenate([[0], usual * 2 ** np.arange(-5, 12, 0.25)])
    rates = [grid if limit < NO_LIMIT else grid[:1] for limit in limits]
    negative, positive = (sums[:, side] + rates[side][:, None] * sums[:, 2 + side] for side in (0, 1))
    bounds = np.minimum(negative[:, None], positive[None, :]).sum(axis=2)
    bounds -= rates[0][:, None] * limits[0] + rates[1][None, :] * limits[1]
    alarm, miss = np.unravel_index(bounds.argmax(), bounds.shape)
    return float(rates[0][alarm]), float(rates[1][miss])
