"""Where a risk score changes from predicting one class to the other. The choice leaves its risks alone."""

import math
from decimal import Decimal

import numpy as np

from pactron.core.arrays import Bools, Ints
from pactron.core.decimals import EXACT, from_float, plain, unshifted
from pactron.core.errors import InfeasibleError
from pactron.core.scales import Logistic
from pactron.core.scoring import Scores
from pactron.encoding.rounding import roundest
from pactron.training.card_rows import Limits

_TIE = 1e-9  # In log odds. A risk this close to the cutoff is not above it.
_SLACK = 0.01  # How far, in log odds, a cutoff between fractional scores may move to be rounder.


def choose_cutoff(
    scores: Scores,
    positive: Bools,
    counts: Ints | None,
    curve: Logistic,
    log_odds: float,
    limits: Limits,
    ends: tuple[int, int],
    *,
    whole: bool,
) -> int | Decimal:
    """The score above which a row is positive: where risk passes `log_odds`, or as near as `limits` allow.

    It lies within `ends`. `whole` says that every score of the card is a whole number, on any row.
    """
    if curve.slope:
        wanted = min(max((log_odds + _TIE - curve.offset) / curve.slope, ends[0]), ends[1])
    else:
        wanted = ends[0] if curve.offset > log_odds + _TIE else ends[1]
    distinct, places = np.unique(scores.whole, return_inverse=True)
    rows = np.bincount(2 * places + positive, counts, 2 * len(distinct)).reshape(-1, 2)
    # Gap g is the cutoffs from the score before g up to, but not including, the score at g.
    edges = [
        Decimal(ends[0]),
        *(unshifted(int(each), scores.digits) for each in distinct),
        EXACT.add(ends[1], 1),
    ]
    cleared, missed = np.vstack([[0, 0], rows.cumsum(axis=0)]).T
    gaps = [
        (gap, low, high)
        for gap in np.flatnonzero(
            _within(cleared[-1] - cleared, limits[0]) & _within(missed, limits[1])
        ).tolist()
        if (low := max(edges[gap], edges[0])) < (high := min(edges[gap + 1], edges[-1])) and low <= ends[1]
    ]
    if not gaps:
        raise InfeasibleError(
            "no_feasible_found",
            "No threshold of the best risk score reaches the minimum rates. Lower one of them, allow more "
            "terms, or fit for the fewest errors (in Python, with DiscretePerceptron), "
            "where they steer the search.",
        )
    aim = from_float(float(wanted))
    _, low, high = next((each for each in gaps if aim < each[2]), gaps[-1])
    if whole:
        return min(max(math.floor(aim), math.ceil(low)), math.ceil(high) - 1)
    if not low <= aim < high:
        aim = EXACT.multiply(EXACT.add(low, high), Decimal("0.5"))
    elif curve.slope:
        slack = from_float(_SLACK / curve.slope)
        low, high = max(low, EXACT.subtract(aim, slack)), min(high, EXACT.add(aim, slack))
    cutoff = min(Decimal(plain(roundest(low, high, aim, "number"))), Decimal(ends[1]))
    return int(cutoff) if cutoff == int(cutoff) else cutoff


def _within(errors: Ints, limit: int | None) -> Bools:
    return errors <= (math.inf if limit is None else limit)
