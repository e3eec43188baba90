"""Lower bounds on the objective, from the dual of the ridge regression.

Write Θ for slope × points and c for slope × intercepts, so that row i, of mass m and class indicator y, has
the scores z = Θx + c. For any probabilities q of that row, with entropy H(q), Gibbs' inequality gives
log Σ exp z ≥ q·z + H(q). Summing over the rows, with A = Σ m (q − y) xᵀ,

    objective ≥ Σ m H(q) + ⟨A, Θ⟩ + c · Σ m (q − y) + ridge / 2 × ‖Θ‖².

Where the q give each class its true mass, the term in c is 0, and the least over Θ is
Σ m H(q) − ‖A‖² / (2 ridge). Nothing here needs the q to be the best, so a poor regression only weakens the
bound. Classes without rows have q = 0.
"""

from dataclasses import dataclass

import numpy as np

from pactron.base.arrays import Floats
from pactron.dense.rows import Rows

_UNIT = 2.0**-53


@dataclass(frozen=True, eq=False)
class Cut:
    """Every model has objective ≥ `entropy` + ⟨`tilt`, Θ⟩ − `slack` × ‖Θ‖ + ridge / 2 × ‖Θ‖²."""

    entropy: float
    tilt: Floats
    slack: float

    def least(self, ridge: float) -> float:
        length = float(np.linalg.norm(self.tilt)) * (1 + (self.tilt.size + 8) * _UNIT) + self.slack
        bound = self.entropy - length * length / (2 * ridge)
        return bound if bound > 0 else 0.0


def _balanced(rows: Rows, scores: Floats, masses: Floats) -> Floats:
    """Each class's probabilities, with the intercepts moved until they nearly give each class its mass."""
    if len(scores) < len(masses):
        scores = np.vstack([np.zeros(rows.count), scores])
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -200))
    for _ in range(30):
        odds /= odds.sum(axis=0)
        held = odds @ rows.mass
        if np.abs(held / masses - 1).max() < 1e-13:
            break
        hessian = np.diag(held * (1 + 1e-12)) - (odds * rows.mass) @ odds.T
        odds *= np.exp(np.clip(np.linalg.solve(hessian, masses - held), -1, 1))[:, None]
    return np.asarray(odds / odds.sum(axis=0))


def cut_at(rows: Rows, scores: Floats, summed_rows: int) -> Cut:
    """The cut of the probabilities that `scores` give. `summed_rows` were merged to make `rows`.

    Let q be the computed probabilities, scaled exactly to a sum of 1 in each row. They give class k a mass Q
    that is not quite its true mass M. With ε ≥ 1 − M / Q for every class, there are probabilities u, the
    same in all rows, for which (1 − ε) q + ε u gives every class its mass exactly. Entropy is concave, so
    those have at least 1 − ε of the entropy. Their A is (1 − ε) A + ε Σ m (u − y) xᵀ, which is within
    2 ε Σ m ‖x‖ of A, since ‖u − q‖ ≤ √2.

    A sum of n products errs by at most about n × 2^−53 of the sum of their sizes, in any order. `error`
    is four times that for the longest chain of sums here, which also covers the logarithms and q's scaling.
    """
    masses = np.bincount(rows.codes, rows.mass).astype(np.float64)
    error = 4 * _UNIT * (summed_rows + rows.count + rows.columns + len(masses) + 16)
    risks = _balanced(rows, scores, masses)
    mixed = min(1.0, max(0.0, float((1 - masses / (risks @ rows.mass)).max())) + error)
    entropy = -float((risks * np.log(risks)).sum(axis=0) @ rows.mass)
    # Scaling q changes each logarithm by a few units for each class, however small the entropy.
    entropy = entropy * (1 - error) - 4 * _UNIT * (len(masses) + 2) * float(masses.sum())
    tilt = rows.sums(rows.mass * (risks[-rows.cards :] - rows.truth), precise=True)[:, :-1]
    reach = float(rows.mass @ np.sqrt(rows.squared_lengths))
    return Cut(max(0.0, entropy) * (1 - mixed), tilt, 2 * (mixed + error) * reach)


def lower_bound(rows: Rows, ridge: float, weights: Floats, summed_rows: int) -> float:
    return cut_at(rows, rows.scores(weights, precise=True), summed_rows).least(ridge)
