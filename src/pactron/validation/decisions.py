"""What comes of acting on a score: the rates at each threshold, and net benefit."""

import numpy as np

from pactron.core.arrays import Bools, Floats
from pactron.core.validation import NetBenefit, PairedTest, ThresholdRates
from pactron.validation.bounds import benefit_lower, paired_test, rate_lower, rate_upper, share_lower, shared
from pactron.validation.grid import Grid
from pactron.validation.rows import ScoredRows, Tally, ratio

DECISION_RISKS = (0.001, 0.002, 0.005, *(percent / 100 for percent in (*range(1, 10), *range(10, 100, 5))))


def threshold_rates(
    rows: ScoredRows, grid: Grid, prevalence: float | None, nats: float | None
) -> tuple[ThresholdRates, ...]:
    """All bounds on sensitivity and specificity hold together, and so do all on the predictive values."""
    tally = rows.tally
    well, ill = tally.class_weights(prevalence)
    each = None if nats is None else shared(nats, 2 * len(grid.thresholds))
    found = []
    for limit in grid.thresholds:
        place = tally.place(limit)
        cleared, alarms, missed, caught = tally.confusion(place)
        found.append(
            ThresholdRates(
                limit,
                caught,
                alarms,
                ratio(caught, tally.positives),
                ratio(cleared, tally.negatives),
                ratio(ill * caught, ill * caught + well * alarms),
                ratio(well * cleared, well * cleared + ill * missed),
                *(() if each is None else _rate_bounds(rows.independent, place, prevalence, each)),
            )
        )
    return tuple(found)


def _rate_bounds(tally: Tally, place: int, prevalence: float | None, nats: float) -> tuple[float, ...]:
    cleared, alarms, missed, caught = tally.confusion(place)
    sensitivity = rate_lower(caught, tally.positives, nats)
    specificity = rate_lower(cleared, tally.negatives, nats)
    if prevalence is None:
        positive = rate_lower(caught, caught + alarms, nats)
        negative = rate_lower(cleared, cleared + missed, nats)
    else:
        positive = share_lower(prevalence * sensitivity, (1 - prevalence) * (1 - specificity))
        negative = share_lower((1 - prevalence) * specificity, prevalence * (1 - sensitivity))
    return sensitivity, specificity, positive, negative


def net_benefit(
    rows: ScoredRows, grid: Grid, risks: Floats | None, prevalence: float | None, nats: float | None
) -> tuple[NetBenefit, ...]:
    """All bounds on the net benefit hold together, and so do all on the gain over treating everyone."""
    tally = rows.tally
    well, ill = map(float, tally.class_weights(prevalence))
    # Each line counts a rule for each decision risk, or else for each score. One rule is left over, treating
    # no one for the first line and everyone for the second, but its bound is below the true value of 0.
    rules = 1 if risks is None else min(len(grid.scores) or len(DECISION_RISKS), len(DECISION_RISKS))
    each = None if nats is None else shared(nats, 2 * rules)
    found = []
    for risk in DECISION_RISKS:
        # A typed table's risks need not rise with the score, so the treated are not those above a threshold.
        treated = np.arange(tally.counts.shape[1]) >= tally.place(0) if risks is None else risks >= risk
        alarms, caught = tally.among(treated)
        price = risk / (1 - risk)
        found.append(
            NetBenefit(
                risk,
                ill * caught - price * well * alarms,
                ill * tally.positives - price * well * tally.negatives,
                *(() if each is None else benefit_bounds(rows.independent, treated, price, prevalence, each)),
            )
        )
    return tuple(found)


def benefit_bounds(
    tally: Tally, treated: Bools, price: float, prevalence: float | None, nats: float
) -> tuple[float, float]:
    """On the net benefit, and on the gain over treating everyone. `treated` marks scores."""
    (alarms, caught), (cleared, missed) = tally.among(treated), tally.among(~treated)
    if prevalence is None:
        (well, negatives), (ill, positives) = (1.0, tally.rows), (1.0, tally.rows)
    else:
        (well, negatives), (ill, positives) = (1 - prevalence, tally.negatives), (prevalence, tally.positives)
    return (
        benefit_lower(
            ill * rate_lower(caught, positives, nats), well * rate_upper(alarms, negatives, nats), price
        ),
        benefit_lower(
            price * well * rate_lower(cleared, negatives, nats), ill * rate_upper(missed, positives, nats), 1
        ),
    )


def against_constants(tally: Tally, nats: float | None) -> tuple[PairedTest, PairedTest]:
    """The card's own rule against always answering no, and always answering yes."""
    cleared, alarms, missed, caught = tally.confusion(tally.place(0))
    return paired_test(caught, alarms, tally.rows, nats), paired_test(cleared, missed, tally.rows, nats)
