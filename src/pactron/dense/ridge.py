"""The default ridge: the one under which the labels are likeliest, by MacKay's iteration.

The penalty is a normal prior on slope × points. Under it, slope × score has the variance V / ridge over the
rows, where V is the sum of the inputs' variances. That ratio does not depend on the size of the counts, so
the start and the limits are stated in it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.events import Progress, send
from pactron.dense.curvature import Curvature, Factors
from pactron.dense.regression import constant_weights, descend, point_at, solve_centred
from pactron.dense.rows import Rows

_FIRST_VARIANCE, _LEAST_VARIANCE, _MOST_VARIANCE = 32.0, 1.0, 1024.0
_SHARE = 0.6  # The iteration holds the curvature fixed, and its own ridge is too strong for held-out rows.


@dataclass(frozen=True, eq=False)
class Pilot:
    """A rough regression. An objective plus `complexity` is about −log of the marginal likelihood."""

    ridge: float
    weights: Floats
    curvature: Curvature
    objective: float
    complexity: float


def pilot(rows: Rows, ridge: float | None) -> Pilot:
    variance, is_free = rows.total_variance(), ridge is None
    ridge = variance / _FIRST_VARIANCE if ridge is None else ridge
    limits = variance / _MOST_VARIANCE, variance / _LEAST_VARIANCE
    point = point_at(rows, ridge, constant_weights(rows))
    factors = Factors(Curvature.at(rows, point.risks, ridge))
    for turn in range(4 if rows.is_large else 10):
        send(Progress("Choosing the ridge"))
        before = ridge
        if is_free and turn > 1 and (squares := float((point.weights[:, :-1] ** 2).sum())):
            # One of several cards is redundant, as the loss sees only their differences.
            settled = factors.effective_weights(ridge) * (1 - 1 / rows.cards if rows.cards > 1 else 1)
            ridge = float(np.clip(_SHARE * settled / squares, *limits))
        point = point_at(rows, ridge, point.weights, point.scores)
        point = descend(rows, ridge, point, partial(solve_centred, factors), 6)
        factors = Factors(Curvature.at(rows, point.risks, ridge))
        if turn > 2 and abs(ridge / before - 1) < 0.05:
            break
    return Pilot(ridge, point.weights, factors.curvature, point.objective, factors.log_determinant(ridge) / 2)
