"""What the follow-up of some rows shows up to a horizon. All of it is an estimate."""

from decimal import Decimal

from pactron.base.frozen import Frozen


class RiskGroup(Frozen, frozen=True):
    """The rows whose score is above `above` and at most `up_to`. An end of None is open.

    `risks` and `at_risk` are for the `times` of the summary. A risk is Kaplan and Meier's, or Aalen and
    Johansen's where events compete, and is None once nobody is followed. `interval` is that of the last.
    `predicted` is the mean of the model's risks.
    """

    above: int | Decimal | None
    up_to: int | Decimal | None
    rows: int
    events: int
    predicted: float | None
    risks: tuple[float | None, ...]
    at_risk: tuple[int, ...]
    interval: tuple[float, float] | None


class FollowUpSummary(Frozen, frozen=True):
    """How the rows ended by the `horizon`, and their `risk` by then. `times` run from 0 to the horizon.

    `by_score` says that censoring depends on the score, so that its weights are from bands of the score.
    `hazard_slope` is the coefficient of a Cox regression on the log hazards that the model's risks imply.
    """

    horizon: float
    events: int
    competing: int
    censored: int
    risk: float | None
    interval: tuple[float, float] | None
    by_score: bool
    times: tuple[float, ...]
    groups: tuple[RiskGroup, ...]
    hazard_slope: float | None = None
    hazard_slope_interval: tuple[float, float] | None = None
