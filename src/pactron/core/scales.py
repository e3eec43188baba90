"""Other readings of a card's score: as a risk, as points on a credit scale, and as a printed total."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.checks import check_positive
from pactron.base.frozen import Frozen
from pactron.base.numbers import EXACT, whole_if_possible

# A risk is an estimate, and never a certainty. Doubles hold this and 1 less this.
LEAST_RISK = 2.0**-53
WIDEST_LOG_HAZARD = 3.6  # Beyond it, a risk by a horizon is at its limit.
_YEAR = 365.25


class Logistic(Frozen, frozen=True):
    """The estimated risk at a score is sigmoid(`slope` × score + `offset`). The slope is never negative."""

    slope: float
    offset: float

    def risk(self, scores: Floats) -> Floats:
        logits = self.slope * scores + self.offset
        return np.asarray(np.exp(-np.logaddexp(0, -logits)).clip(LEAST_RISK, 1 - LEAST_RISK))


class Cox(Frozen, frozen=True):
    """The estimated risk by a horizon is 1 − exp(−exp(`slope` × score + `offset`)).

    The slope is never negative. `shares` say how much of that hazard has come by each of the rising `times`,
    of which the last is the horizon.
    """

    slope: float
    offset: float
    times: tuple[float, ...]
    shares: tuple[float, ...]

    def risk(self, scores: Floats, time: float | None = None) -> Floats:
        """By an earlier `time`, the share of the hazard lies on a line between its neighbours."""
        offset = self.offset if time is None else self.offset_by(time)
        hazards = np.exp(np.minimum(self.slope * scores + offset, WIDEST_LOG_HAZARD))
        return np.asarray((-np.expm1(-hazards)).clip(LEAST_RISK, 1 - LEAST_RISK))

    def offset_by(self, time: float) -> float:
        return self.offset + math.log(max(float(np.interp(time, self.times, self.shares)), LEAST_RISK))


Curve = Logistic | Cox


def round_times(horizon: float) -> list[float]:
    """A few even steps up to a horizon. One that looks like whole years, in days or months, goes by years."""
    years = next((round(horizon / year) for year in (_YEAR, 12) if _is_about_whole(horizon / year)), 0)
    whole = years if years > 1 else horizon
    parts = 4 if years == 1 else next((parts for parts in (5, 4, 3, 2) if whole % parts == 0), 4)
    steps = (horizon * part / parts for part in range(1, parts))
    return [*(float(round(step) if horizon > 100 else f"{step:.3g}") for step in steps), horizon]


def _is_about_whole(years: float) -> bool:
    return round(years) > 0 and abs(years - round(years)) < 0.002 * round(years)


class ScaleRequest(Frozen, frozen=True):
    """`pdo` more points double the odds of a good outcome, which at `base_score` are `base_odds` to 1."""

    pdo: float
    base_score: float
    base_odds: float

    def __post_init__(self) -> None:
        check_positive("pdo", self.pdo)
        check_positive("base_odds", self.base_odds)

    @property
    def slope(self) -> float:
        """The log odds that one point is worth."""
        return math.log(2) / self.pdo

    @property
    def at_even_odds(self) -> float:
        """The credit score at which the risk is one half."""
        return self.base_score - math.log(self.base_odds) / self.slope

    @property
    def phase(self) -> float:
        """The log odds of the risk at any whole credit score are this plus a whole number of slopes."""
        return self.at_even_odds % 1 * self.slope

    def met(self, origin: int, multiplier: int) -> "tuple[Logistic, CreditScale]":
        """A card's credit scale, and the risks that make it exact."""
        curve = Logistic(multiplier * self.slope, (self.at_even_odds - origin) * self.slope)
        return curve, CreditScale(origin, multiplier, self.pdo, self.base_score, self.base_odds)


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

    @property
    def request(self) -> ScaleRequest:
        return ScaleRequest(self.pdo, self.base_score, self.base_odds)


@dataclass(frozen=True)
class Scale:
    """How a printed card states a score: as `origin` + `factor` × score, which it calls `noun`."""

    origin: int | Decimal = 0
    factor: int = 1
    noun: Literal["score", "total"] = "score"

    def points(self, points: int | Decimal) -> int | Decimal:
        """What a term's points are worth on this scale."""
        return whole_if_possible(EXACT.multiply(points, self.factor))

    def of(self, score: int | Decimal) -> int | Decimal:
        return whole_if_possible(EXACT.add(self.origin, self.points(score)))


def printed_scale(credit: CreditScale | None, total_at_zero: int | Decimal | None) -> Scale:
    """`total_at_zero` is the total at a score of 0, where the card is printed with points from 0."""
    factor = -credit.multiplier if credit else 1
    if total_at_zero is None:
        return Scale(credit.origin if credit else 0, factor)
    return Scale(total_at_zero, factor, "total")
