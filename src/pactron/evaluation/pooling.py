"""The mean and spread of one measure over centres, by a meta-analysis with random effects."""

import math
from collections.abc import Callable

import numpy as np

from pactron.base.arrays import Floats
from pactron.core.centres import Pooled
from pactron.core.performance import Interval

_GRID, _ZOOMS = 41, 8


def pool(
    values: Floats, variances: Floats, confidence: float, back: Callable[[float], float] = float
) -> Pooled:
    """Of two `values` or more. `back` takes a result from their scale to the measure's own.

    The interval is Hartung and Knapp's. The prediction interval has Higgins's k − 2 degrees of freedom.
    """
    from scipy.special import stdtrit

    count, tau = len(values), _reml_tau(values, variances)
    weights = 1 / (variances + tau**2)
    mean = float(np.average(values, weights=weights))
    of_mean = float(np.average((values - mean) ** 2, weights=weights)) / (count - 1)

    def interval(variance: float, freedom: int) -> Interval:
        reach = -float(stdtrit(freedom, (1 - confidence) / 2)) * math.sqrt(variance)
        return back(mean - reach), back(mean + reach)

    precisions = 1 / variances
    typical = (count - 1) / (precisions.sum() - precisions @ precisions / precisions.sum())
    return Pooled(
        count,
        back(mean),
        interval(of_mean, count - 1),
        interval(of_mean + tau**2, count - 2) if count > 2 else None,
        tau,
        float(tau**2 / (tau**2 + typical)),
    )


def _reml_tau(values: Floats, variances: Floats) -> float:
    """By ever finer grids, as the restricted likelihood may have two peaks, or its peak at 0."""
    taus = np.ptp(values) * np.linspace(0, 1, _GRID) ** 3
    for _ in range(_ZOOMS):
        weights = 1 / (variances + taus[:, None] ** 2)
        totals = weights.sum(axis=1)
        residuals = values - (weights @ values / totals)[:, None]
        deviances = (weights * residuals**2 - np.log(weights)).sum(axis=1) + np.log(totals)
        best = int(np.argmax(deviances <= deviances.min() + 1e-13))  # Rounding must not move it from 0.
        tau = float(taus[best])
        taus = np.linspace(taus[max(best - 1, 0)], taus[min(best + 1, _GRID - 1)], _GRID)
    return tau
