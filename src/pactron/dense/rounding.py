"""From real weights to whole ones: one at a time, while the others make up for each rounding."""

from functools import partial

import numpy as np

from pactron.base.arrays import Floats
from pactron.dense.curvature import Curvature, Factors
from pactron.dense.regression import descend, point_at
from pactron.dense.rows import Rows
from pactron.dense.whole import Whole, with_best_slope

STEPS_OF_STAGE = 3


def rounded(
    rows: Rows, ridge: float, real: Floats, curvature: Curvature, slope: float, limit: int, stages: int
) -> Whole:
    """Babai's nearest-plane rounding of `real` / `slope`, to weights of at most `limit` in size.

    The weights whose rounding should cost most go first, when most others can still answer. Between two
    `stages`, those that are still real are fitted to the loss itself, as its quadratic model drifts.
    """
    excess = np.maximum(np.abs(curvature.grouped(real[:, :-1])) / slope - limit, 0)
    factors = Factors(curvature, np.argsort(curvature.diagonal * (1 / 12 + excess**2), kind="stable"))
    points, free = real / slope, factors.size
    for left in reversed(range(min(stages, factors.size))):
        grouped, stop = factors.ordered(points[:, :-1]), free * left // (left + 1)
        for place in reversed(range(stop, free)):
            whole = np.clip(np.rint(grouped[:, :, place]), -limit, limit)
            line = factors.inverses[:, :, place]
            shares = (whole - grouped[:, :, place]) / line[:, :, place]
            grouped[:, :, :place] += shares[:, :, None] * line[:, :, :place]
            grouped[:, :, place] = whole
        weights, free = factors.unordered(grouped), stop
        points[:, -1] -= (curvature.means * (weights - points[:, :-1])).sum(axis=1)
        points[:, :-1] = weights
        start, solve = point_at(rows, ridge, slope * points), partial(factors.solve, free=free)
        end = descend(rows, ridge, start, solve, STEPS_OF_STAGE if stages > 1 else 1)
        points += (end.weights - start.weights) / slope
    if rows.cards > 1:
        points[:, -1] -= points[0, -1] - np.rint(points[0, -1])
    points = np.rint(points)
    return with_best_slope(rows, ridge, points, slope, rows.scores(points))
