"""Exact scores where numbers have more digits than 64 bits hold, so that the kernels see them rounded.

The kernels count a row as right if the dropped digits could make it so. They can thus only understate a
card's errors, and each card that they pass is counted again here before it becomes the best.
"""

import numpy as np

from pactron.base.arrays import Array, Ints
from pactron.search.presolve.instance import Instance, RankedCard


def term_values(instance: Instance, terms: tuple[int, ...], members: Array) -> Ints:
    """[term, member]: what the kernels see of these rows."""
    rows = instance.rows
    return np.array(
        [
            rows.numbers[term, members]
            if term < instance.numeric
            else (rows.planes[rows.plane_of[term], members >> 6] >> (members & 63) & 1) * rows.unit
            for term in terms
        ]
    ).reshape(len(terms), len(members))


def ceilings(instance: Instance, terms: tuple[int, ...], points: tuple[int, ...]) -> Ints:
    """Each row's points, rounded up. A score is above 0 exactly when this plus the intercept is."""
    rows, exact = instance.rows, instance.exact
    values = term_values(instance, terms, np.arange(len(rows.positive)))
    sums = np.array(points, np.int64) @ values
    result: Ints = -(-sums // rows.unit)
    if exact is not None:
        uncertainty = rows.blur * sum(map(abs, points))
        near = np.flatnonzero((sums + uncertainty) % rows.unit <= 2 * uncertainty)
        true = np.zeros(len(near), object)
        for term, weight, line in zip(terms, points, values, strict=True):
            numeric = term < instance.numeric
            true += weight * (
                exact.values[exact.codes[term, near]]
                if numeric
                else (line[near] > 0).astype(object) * exact.unit
            )
        result[near] = -(-true // exact.unit)
    return result


def recounted(instance: Instance, found: RankedCard) -> RankedCard:
    """The terms and points of `found` at their best intercept, or `no_card` if none keeps the limits."""
    card_limits, positive = instance.card_limits, instance.rows.positive
    levels, level_of = np.unique(ceilings(instance, found.terms, found.points), return_inverse=True)
    thresholds = np.append(levels[0] - 1, levels).clip(-card_limits.max_intercept, card_limits.max_intercept)
    passed = np.searchsorted(levels, thresholds, "right")

    def errors(amounts: Ints) -> tuple[Array, Array]:
        """On positive rows and on negative ones, at each threshold. Totals below 2^53 are exact."""
        missed, cleared = (
            np.append(0, np.bincount(level_of, amounts * side).cumsum()) for side in (positive, ~positive)
        )
        return missed[passed], cleared[-1] - cleared[passed]

    misses, alarms = errors(instance.row_counts)
    allowed = np.flatnonzero((misses <= card_limits.max_misses) & (alarms <= card_limits.max_alarms))
    if not len(allowed):
        return instance.no_card
    costs = np.add(*errors(instance.row_costs))
    best = allowed[costs[allowed].argmin()]
    return found._replace(
        value=int(costs[best]) + card_limits.price * found.length, intercept=-int(thresholds[best])
    )
