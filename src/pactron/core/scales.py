"""Other readings of a card's score: as a risk, and as points on a credit scale."""

from decimal import Decimal

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.frozen import Frozen
from pactron.base.numbers import EXACT

# A risk is an estimate, and never a certainty. Doubles hold this and 1 less this.
LEAST_RISK = 2.0**-53


class Logistic(Frozen, frozen=True):
    """The estimated risk at a score is sigmoid(`slope` × score + `offset`). The slope is never negative."""

    slope: float
    offset: float

    def risk(self, scores: Floats) -> Floats:
        logits = self.slope * scores + self.offset
        return np.asarray(np.exp(-np.logaddexp(0, -logits)).clip(LEAST_RISK, 1 - LEAST_RISK))


class CreditScale(Frozen, frozen=True):
    """A row's credit score is `origin` − `multiplier` × score, so a higher one is safer.

    Both numbers are whole, so the credit score orders and decides rows exactly as the card does. The rest
    is what the user asked for: `pdo` more points double the odds of a good outcome, and at `base_score`
    those odds are `base_odds` to 1.
    """

    origin: int
    multiplier: int
    pdo: float
    base_score: float
    base_odds: float

    def points(self, points: int | Decimal) -> Decimal:
        """What a term's points are worth on this scale."""
        return EXACT.multiply(points, -self.multiplier)

    def score(self, score: int | Decimal) -> Decimal:
        return EXACT.add(self.origin, self.points(score))
