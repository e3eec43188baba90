"""How a card for two classes does on rows that it never saw.

A field that ends in `_lower` or `_upper` is certified, and is None where the rows certify nothing because
the card was fitted on them. Every other figure is an estimate, and is None where the rows give none.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import TypeVar

from pactron.base.frozen import Frozen
from pactron.core.population import Population
from pactron.core.scales import CreditScale, Scale, printed_scale
from pactron.core.strategy import Cutoff
from pactron.core.survival import FollowUpSummary


class ThresholdRates(Frozen, frozen=True):
    """What comes of calling a row positive when its score is above `above`.

    `in_use` says if this is the card's own threshold, or names the zones that it is the limit of.
    """

    above: int | Decimal
    true_positives: int
    false_positives: int
    sensitivity: float | None
    specificity: float | None
    positive_predictive: float | None
    negative_predictive: float | None
    sensitivity_lower: float | None = None
    specificity_lower: float | None = None
    positive_predictive_lower: float | None = None
    negative_predictive_lower: float | None = None
    in_use: tuple[str, ...] = ()


class Band(Frozen, frozen=True):
    """The rows whose score is above `above` and at most `up_to`. An end of None is open.

    `score` is set where the card can give only one score in the band. `predicted` is the mean of the model's
    risks, and `observed` the share of positives.
    """

    above: int | Decimal | None
    up_to: int | Decimal | None
    score: int | Decimal | None
    rows: int
    positives: int
    predicted: float | None
    observed: float | None
    risk_lower: float | None = None
    risk_upper: float | None = None


class CurvePoint(Frozen, frozen=True):
    """The smoothed share of positives among rows of a `predicted` risk, with the ends of its interval."""

    predicted: float
    observed: float
    low: float
    high: float


class Calibration(Frozen, frozen=True):
    """`slope` is that of a logistic regression of the outcome on the log odds of the model's risks.

    `intercept` is the shift of those log odds that fits best with the slope held at 1. Both leave out the
    `certain_rows`, to which the model gave a risk of exactly 0 or 1, and so does the smooth `curve`.
    `observed_expected` is the share of positives over the mean risk.
    """

    slope: float | None
    intercept: float | None
    bands: tuple[Band, ...]
    certain_rows: int = 0
    slope_interval: tuple[float, float] | None = None
    intercept_interval: tuple[float, float] | None = None
    observed_expected: float | None = None
    observed_expected_interval: tuple[float, float] | None = None
    curve: tuple[CurvePoint, ...] = ()


class NetBenefit(Frozen, frozen=True):
    """True positives per row, less false positives at a price of `risk` / (1 − `risk`) each.

    The model treats a row whose risk is at least `risk`; one without risks treats a score above 0.
    `gain` is `net_benefit` less that of the better of treating all and none, and `gain_lower` bounds it.
    Earlier releases stored no `gain`, and their `gain_lower` is over treating all.
    """

    risk: float
    net_benefit: float
    treat_all: float
    net_benefit_lower: float | None = None
    gain_lower: float | None = None
    gain: float | None = None


class PairedTest(Frozen, frozen=True):
    """Only the card is right on `wins` rows, and only its rival on `losses`.

    `p_value` is exact and one-sided, and `better` says that it is at most 1 − confidence. `gain_lower` bounds
    the rival's true error less the card's.
    """

    wins: int
    losses: int
    p_value: float | None = None
    better: bool = False
    gain_lower: float | None = None


class Validation(Frozen, frozen=True):
    """Estimates rest on all `rows`, and bounds on the `independent_rows`: one of each group, if any.

    Shares and bounds are for the `population`, with its weights and `prevalence`; counts are of rows.
    `against_constants` has the tests against always answering the first class, and the second.
    """

    rows: int
    positives: int
    independent_rows: int
    confidence: float | None  # Of each claim. None where nothing is certified.
    prevalence: float | None
    auc: float | None
    auc_interval: tuple[float, float] | None
    auc_lower: float | None
    gini: float | None
    ks: float | None
    brier: float | None
    log_loss: float | None
    calibration: Calibration
    thresholds: tuple[ThresholdRates, ...]
    net_benefit: tuple[NetBenefit, ...]
    against_constants: tuple[PairedTest, ...]
    credit_scale: CreditScale | None = None  # For printing. The scores here are the card's own.
    population: Population | None = None
    unanswered: int | None = None  # They count as errors at every threshold, and have no risk or band.
    total_at_zero: int | Decimal | None = None  # For printing, of a card with points from 0.
    follow_up: FollowUpSummary | None = None  # For a risk by a horizon.
    strategy: tuple[Cutoff, ...] = ()  # At the `thresholds`.

    @property
    def scale(self) -> Scale:
        return printed_scale(self.credit_scale, self.total_at_zero)


Row = TypeVar("Row", ThresholdRates, Cutoff)


def own_row(rows: Sequence[Row]) -> Row | None:
    """The one that decides as the card does, at a score of 0. Earlier releases marked none."""
    return next((row for row in reversed(rows) if row.in_use and row.above <= 0), None)


class Subgroup(Frozen, frozen=True):
    """The rows with one `level` of one `column`; None is a missing cell. Rates are at the card's own rule."""

    column: str
    level: str | None
    rows: int
    positives: int
    error_rate: float | None
    sensitivity: float | None
    specificity: float | None
    auc: float | None
    auc_interval: tuple[float, float] | None
    mean_risk: float | None
    error_upper: float | None = None
    sensitivity_lower: float | None = None
    specificity_lower: float | None = None
    auc_lower: float | None = None


class BenefitPair(Frozen, frozen=True):
    """The `NetBenefit` of a card and of its rival at one decision `risk`."""

    risk: float
    net_benefit: float
    rival_net_benefit: float
    treat_all: float


class Comparison(Frozen, frozen=True):
    """The card against a `rival`, on the `rows` that both score. A gain is in the card's favour.

    `errors` is None for a column of scores without a cut. `rival_saw_rows` says that the rival was fitted
    on these rows, so that nothing is certified.
    """

    rival: str
    rows: int
    auc: float | None
    rival_auc: float | None
    auc_gain: float | None
    auc_gain_interval: tuple[float, float] | None
    auc_gain_lower: float | None
    error_rate: float
    rival_error_rate: float | None
    errors: PairedTest | None
    rival_saw_rows: bool = False
    rival_turned: bool = False  # It ran the other way on these rows, and its figures are for its opposite.
    rival_has_other_label: bool = False  # Its points are for the negative class, and count as such.
    rival_unanswered: int = 0  # The rows to which a rival card gives no answer, which are left out.
    # Of the card and of the rival, where the rival has a cut and the rows have that class.
    sensitivities: tuple[float, float] | None = None
    specificities: tuple[float, float] | None = None
    # Of the card and of the rival, each None where it gives no risks.
    calibration_slopes: tuple[float | None, float | None] = (None, None)
    calibration_intercepts: tuple[float | None, float | None] = (None, None)
    briers: tuple[float | None, float | None] = (None, None)
    net_benefit: tuple[BenefitPair, ...] = ()  # Empty for a column of scores with neither a cut nor risks.
    observed_expected: tuple[float | None, float | None] = (None, None)
    certain_rows: tuple[int, int] = (0, 0)  # Their risk is 0 or 1, so the slope and intercept leave them out.
    rival_read_as_risks: bool = False  # It is a column of numbers from 0 to 1.
    has_censored: bool = False  # `errors` counts such a row for the rival, where the two differ on it.
    rival_chosen_later: bool = False  # After a look at the card's results, so that nothing is certified.


class CrossValidation(Frozen, frozen=True):
    """Estimates for a whole way of fitting, from `folds` × `repeats` fits. Nothing here is certified.

    `auc` is a mean over folds, as two cards' scores do not compare; the other figures pool the left-out rows.
    `stability` gives the share of the fits whose card reads each column. `unfinished` fits ran out of time,
    and `failed` fits gave no card and are left out.
    """

    folds: int
    repeats: int
    seed: int
    error: float
    sensitivity: float | None
    specificity: float | None
    auc: float | None
    brier: float | None
    log_loss: float | None
    calibration_slope: float | None
    stability: dict[str, float]
    unfinished: int = 0
    failed: int = 0
    population: Population | None = None
    unanswered: int | None = None  # Left-out rows without an answer, over all fits. They count as errors.
