"""Halfspaces with real weights: a bound from Cover's count of labellings, and shattered points."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from pactron.base.checks import whole
from pactron.theory.binomial import least_passing, ln_choose, ln_pmf
from pactron.theory.checks import confidence_nats
from pactron.theory.counting import ln_weight_vectors

MOST_FEATURES = 12
Point = tuple[float, ...]

GHOST_ROWS = 10  # Imagined rows for each real one. It must not depend on the data.
_SERIES_TERMS = 4096


@dataclass(frozen=True)
class Labelling:
    """`labels` are 1 or −1. w·x + b has their signs for these `weights` and `intercept`, if any do.

    If none do, the points' scores times `multipliers` add up to 0 under any w and b. No multiplier has the
    sign opposite to its point's label, so a halfspace that gave those labels would make the sum positive.
    """

    points: tuple[Point, ...]
    labels: tuple[int, ...]
    weights: tuple[int, ...] | None = None
    intercept: int | None = None
    multipliers: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Shattering:
    """Every labelling of d + 1 points, and one of d + 2 that no halfspace gives, with its `multipliers`."""

    labellings: tuple[Labelling, ...]
    impossible: Labelling
    multipliers: tuple[int, ...]


def shatter(features: int = 2) -> Shattering:
    """The points are the origin and the unit vectors, and then one more on the diagonal.

    >>> found = shatter(2)
    >>> len(found.labellings), found.impossible.labels
    (8, (1, -1, -1, 1))
    """
    features = whole("features", features, 1, MOST_FEATURES)
    points = tuple(tuple(int(axis == own) for axis in range(features)) for own in range(-1, features))
    # The origin scores b, and a unit vector b plus its own weight.
    labellings = tuple(
        Labelling(points, (origin, *others), tuple(label - origin for label in others), origin)
        for origin, *others in product((-1, 1), repeat=features + 1)
    )
    reach = 2 if features == 1 else 1  # On a line, 1 is the unit vector itself.
    multipliers = (reach * features - 1, *(-reach,) * features, 1)
    impossible = Labelling((*points, (reach,) * features), (1, *(-1,) * features, 1), multipliers=multipliers)
    return Shattering(labellings, impossible, multipliers)


def ln_labellings(points: int, features: int, max_terms: int | None = None) -> float:
    """ln G(m): halfspaces label m points in at most 2 Σ C(m − 1, i) ways, over i ≤ features."""
    used = features if max_terms is None else min(max_terms, features)
    sparse = ln_choose(features, used) + ln_weight_vectors([(1, points - 1)], used)
    return math.log(2) + min(sparse, ln_weight_vectors([(1, points - 1)], features))


def ln_ghost_failure(errors: int, ghost_errors: int, rows: int, ln_ways: float) -> float:
    """Bounds the chance of at most `errors` by a rule that expects `ghost_errors` on the imagined rows.

    `ln_ways` is `ln_labellings` of the real and the imagined rows together.
    """
    tail = _ln_hypergeometric_cdf(errors, rows, errors + ghost_errors, (1 + GHOST_ROWS) * rows)
    return math.log(2) + ln_ways * (1 + 1e-12) + tail * (1 - 1e-12)


def ghost_error_upper(errors: int, rows: int, features: int, max_terms: int | None, nats: float) -> float:
    """`halfspace_error_upper` with ln(1/δ), and any cost of other choices, given as `nats`."""
    if errors >= rows:
        return 1.0
    ghosts = GHOST_ROWS * rows
    ln_ways = ln_labellings(rows + ghosts, features, max_terms)
    ghost_errors = least_passing(
        lambda count: ln_ghost_failure(errors, count, rows, ln_ways) <= -nats, 0, ghosts
    )
    return min(1.0, math.nextafter(ghost_errors / ghosts, 2))


def halfspace_error_upper(
    errors: int, rows: int, features: int, *, max_terms: int | None = None, confidence: float = 0.95
) -> float:
    """A bound on the true error that holds for every rule [w·x + b > 0] with real weights at once.

    The rows must be independent, and the features fixed before they were seen. How the rule was found plays
    no part: shuffling, averaging, any start, and scaling each feature by the data are all covered.

    >>> round(halfspace_error_upper(100, 1000, features=2), 4)
    0.1737
    """
    rows = whole("rows", rows, 0)
    terms = None if max_terms is None else whole("max_terms", max_terms, 0)
    errors, features = whole("errors", errors, 0, rows), whole("features", features, 0)
    return ghost_error_upper(errors, rows, features, terms, confidence_nats(confidence))


def _ln_hypergeometric_cdf(most: int, drawn: int, marked: int, total: int) -> float:
    """At least ln P(`drawn` of `total` items hold at most `most` of the `marked` ones).

    It is exact in the lower tail, until a geometric series stands in for the terms past the first thousands.
    """
    plain = total - marked
    least = max(0, drawn - plain)
    if most < least:
        return -math.inf
    if most * total >= drawn * marked:
        return 0.0
    share = drawn / total
    last = ln_pmf(most, marked, share) + ln_pmf(drawn - most, plain, share) - ln_pmf(drawn, total, share)
    if most == least:
        return last
    back = np.arange(min(most - least, _SERIES_TERMS), dtype=np.float64)
    ratios = (
        (most - back) * (plain - drawn + most - back) / (marked - most + 1 + back) / (drawn - most + 1 + back)
    )
    terms = np.cumprod(ratios)
    remainder = terms[-1] * ratios[-1] / (1 - ratios[-1]) if most - least > _SERIES_TERMS else 0.0
    return min(0.0, last + math.log1p(terms.sum() + remainder))
