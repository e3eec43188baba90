"""A model with whole weights, at the slope that suits it best."""

from dataclasses import dataclass

import numpy as np

from pactron.base.arrays import Floats
from pactron.dense.regression import constant_weights
from pactron.dense.rows import Rows

_FINE_SLOPE = 2.0**-10


@dataclass(frozen=True, eq=False)
class Whole:
    """`points` are whole, and laid out as `Rows` says."""

    points: Floats
    slope: float
    objective: float


def with_best_slope(rows: Rows, ridge: float, points: Floats, slope: float, scores: Floats) -> Whole:
    """Newton's method from `slope`, kept within the interval that is known to hold the best."""
    stiffness = ridge * float((points[:, :-1] ** 2).sum())
    own = np.einsum("ki,ki->i", scores, rows.truth)
    low, high = 0.0, np.inf
    best = Whole(points, slope, np.inf)
    for _ in range(60):
        loss, risks = rows.loss(slope * scores)
        if (objective := loss + stiffness / 2 * slope**2) < best.objective:
            best = Whole(points, slope, objective)
        risks *= scores
        mean = risks.sum(axis=0)
        first = float(rows.mass @ (mean - own)) + stiffness * slope
        second = float(rows.mass @ (np.einsum("ki,ki->i", risks, scores) - mean**2)) + stiffness
        if first * first <= 1e-13 * second * objective or first == 0:
            break
        low, high = (low, slope) if first > 0 else (slope, high)
        newton = slope - first / second if second > 0 else np.inf
        slope = newton if low < newton < min(high, 4 * slope) else min((low + high) / 2, 4 * slope)
    return best


def constant_model(rows: Rows, ridge: float) -> Whole:
    weights = constant_weights(rows)
    points = np.sign(weights) if rows.cards == 1 else np.rint(weights / _FINE_SLOPE)
    slope = (abs(float(weights[0, -1])) or 1.0) if rows.cards == 1 else _FINE_SLOPE
    return with_best_slope(rows, ridge, points, slope, rows.scores(points))
