"""The logistic curve that turns a score into a risk. Risk scores, typed cards and calibration share it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pactron.core.arrays import Array, Bools, Floats, Ints
from pactron.core.scales import CreditScale, Logistic
from pactron.core.scoring import Scores

_MOST_STEPS = 400
# Of the loss. It is far below rounding, because a far outlier can hide the other rows for many steps.
_CONVERGED = 1e-24
_ROUNDING = 1e-14


@dataclass(frozen=True)
class ScaleRequest:
    """`pdo` more points double the odds of a good outcome, which at `base_score` are `base_odds` to 1."""

    pdo: float
    base_score: float
    base_odds: float


@dataclass(frozen=True, eq=False)
class ScoreTotals:
    """The weight of each class at each distinct score. `scores` rise, and are measured from `centre`."""

    centre: float
    scores: Floats
    negatives: Floats
    positives: Floats

    @classmethod
    def of(cls, scores: Scores, positive: Bools, weights: Array | None) -> Self:
        distinct, places = np.unique(scores.whole, return_inverse=True)
        totals = (
            np.bincount(2 * places + positive, weights, 2 * len(distinct)).astype(np.float64).reshape(-1, 2)
        )
        distinct, totals = distinct[totals.any(axis=1)], totals[totals.any(axis=1)]
        middle: Ints = distinct[[len(distinct) // 2]]
        centre, centred = (Scores(whole, scores.digits).floats() for whole in (middle, distinct - middle))
        return cls(float(centre[0]), centred, *totals.T)

    @property
    def separable(self) -> bool:
        """Whether no negative row scores above a positive one, so that no finite slope is best."""
        return bool(
            len(self.scores) > 1 and self.scores[self.negatives > 0][-1] <= self.scores[self.positives > 0][0]
        )

    def fit(self, penalty: float, slope: float | None = None) -> tuple[Logistic, float]:
        """The curve with the least log loss plus `penalty` / 2 × slope², and that sum. It never falls.

        A given `slope` is kept, and only the offset is fitted.
        """
        scores, negatives, positives = self.scores, self.negatives, self.positives
        if slope is None and (positives / positives.sum() - negatives / negatives.sum()) @ scores <= 0:
            slope = 0.0

        def evaluate(line: Floats) -> tuple[float, Floats]:
            logits = line[0] * scores + line[1]
            losses = np.logaddexp(0, [logits, -logits])
            return float(negatives @ losses[0] + positives @ losses[1] + penalty * line[0] ** 2 / 2), losses

        line = np.array([slope or 0.0, math.log(positives.sum()) - math.log(negatives.sum())])
        loss, losses = evaluate(line)
        least = min(float((negatives + positives).min()), 1.0)
        for _ in range(_MOST_STEPS):
            safeties, risks = np.exp(-losses)
            residuals, curvatures = (
                positives * safeties - negatives * risks,
                (negatives + positives) * risks * safeties,
            )
            # About the mean score the Hessian is diagonal.
            curvature = curvatures.sum() + 1e-300
            centred = scores - curvatures @ scores / curvature
            pull = residuals @ centred - penalty * line[0] if slope is None else 0.0
            turn = pull / (curvatures @ centred**2 + penalty + 1e-300)
            step = np.array([turn, residuals.sum() / curvature + turn * (centred - scores)[0]])
            if pull * turn + residuals.sum() ** 2 / curvature <= _CONVERGED * max(loss, least):
                break
            while not (tried := evaluate(line + step))[0] <= loss + _ROUNDING * max(loss, least):
                step /= 4
            line, (loss, losses) = line + step, tried
        return Logistic(max(float(line[0]), 0.0), float(line[1] - line[0] * self.centre)), loss

    def free_slope(self) -> float:
        """The slope with the least log loss, which may be below 0. The classes must overlap."""
        mirrored = type(self)(-self.centre, -self.scores[::-1], self.negatives[::-1], self.positives[::-1])
        return self.fit(0.0)[0].slope or -mirrored.fit(0.0)[0].slope

    def on_scale(self, curve: Logistic, wanted: ScaleRequest) -> tuple[Logistic, CreditScale]:
        """The nearest curve whose credit scores are whole numbers, so that the printed scale is exact."""
        per_nat = wanted.pdo / math.log(2)
        multiplier = max(1, round(curve.slope * per_nat))
        at_even_odds = wanted.base_score - per_nat * math.log(wanted.base_odds)
        origin = round(at_even_odds - per_nat * self.fit(0.0, multiplier / per_nat)[0].offset)
        scale = CreditScale(origin, multiplier, wanted.pdo, wanted.base_score, wanted.base_odds)
        return Logistic(multiplier / per_nat, (at_even_odds - origin) / per_nat), scale
