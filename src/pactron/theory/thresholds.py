"""How many events a threshold may miss, if its sensitivity is to be certified.

Let t be the lowest threshold whose true sensitivity is below the target s. It does not depend on the rows.
Misses rise with the threshold, so a threshold that misses at most k of m events can be t or above only if
t itself misses at most k. That has a chance of at most P(Binomial(m, 1 − s) ≤ k), however many thresholds
there are, and with tied scores too. For a specificity, swap the classes.
"""

import math
from bisect import bisect_left

from pactron.core.checks import check_rate, whole
from pactron.core.decimals import as_fraction
from pactron.theory.binomial import ln_cdf
from pactron.theory.checks import confidence_nats


def allowed_misses(events: int, sensitivity: float, *, confidence: float = 0.95) -> int | None:
    """k(m): the largest k with P(Binomial(events, 1 − sensitivity) ≤ k) ≤ δ, or None if there is none.

    >>> [allowed_misses(events, 0.95) for events in (58, 59, 93, 200)]
    [None, 0, 1, 4]
    """
    events = whole("events", events, 0)
    rate, nats = _miss_rate(sensitivity), confidence_nats(confidence)
    too_many = bisect_left(range(events + 1), True, key=lambda misses: ln_cdf(misses, events, rate) > -nats)
    return too_many - 1 if too_many else None


def events_needed(sensitivity: float, *, misses: int = 0, confidence: float = 0.95) -> int:
    """The fewest events at which `allowed_misses` reaches `misses`.

    >>> events_needed(0.95), events_needed(0.95, misses=1)
    (59, 93)
    """
    misses = whole("misses", misses, 0)
    rate, nats = _miss_rate(sensitivity), confidence_nats(confidence)
    enough = math.ceil(2 * (misses + nats) / rate) + 1  # By Chernoff's bound.
    return bisect_left(range(enough), True, key=lambda events: ln_cdf(misses, events, rate) <= -nats)


def _miss_rate(sensitivity: float) -> float:
    check_rate("sensitivity", sensitivity)
    return float(1 - as_fraction(sensitivity))
