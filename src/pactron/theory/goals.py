"""What a study should achieve, and the tests that decide whether some number of rows does.

The rows must tell a good classifier, of the error rate `low`, from every bad one, of more than `high`.
Training may end floor(gap × rows) errors above the fewest. Each test looks for a number of errors that the
good one is unlikely to pass and that no bad one is likely to come near.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from pactron.base.checks import LARGEST_SIZE, check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory.binomial import (
    divergence,
    error_upper,
    first_passing,
    least_passing,
    ln_add,
    ln_cdf,
    ln_pmf,
    ln_sf,
    upper_quantile,
)
from pactron.theory.checks import SMALLEST_MARGIN, check_likely, check_margin, confidence_nats, miss_chance
from pactron.theory.halfspaces import GHOST_ROWS, ghost_error_upper, ln_ghost_failure, ln_labellings
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights

MOST_EXACT_ROWS = 10**12  # Beyond this, Chernoff's bound takes the place of the binomial tails.
MOST_SCAN_STEPS = 2000
_MOST_TUNED_ROWS = 10**7  # Beyond this, a few rows in a hundred are not worth seconds of search.
_SLACK = 1e-10  # In nats, against rounding.

Capacity = float | RealWeights  # A finite class matters only through ln M.


class Size(NamedTuple):
    """`rows` pass a test. With `least` one row fewer fails, and with `stable` all larger numbers pass."""

    rows: int
    least: bool
    stable: bool = True


@dataclass(frozen=True)
class Separation:
    low: float
    high: float
    gap: Fraction

    def allowance(self, rows: int) -> int:
        return self.gap.numerator * rows // self.gap.denominator

    def chernoff_rows(self, low_nats: float, high_nats: float) -> int:
        """Rows from which Chernoff's bound puts the two tails below exp(−low_nats) and exp(−high_nats)."""

        def sizes(level: float) -> tuple[float, float]:
            below, above = divergence(level, self.low), divergence(min(level + gap, self.high), self.high)
            return low_nats / below if below else math.inf, high_nats / above if above else math.inf

        gap = float(self.gap)
        start, end = self.low, self.high - gap
        for _ in range(60):
            middle = (start + end) / 2
            below, above = sizes(middle)
            start, end = (middle, end) if below > above else (start, middle)
        return rows_rounded_up(min(max(sizes(start)), max(sizes(end))))


def rows_rounded_up(rows: float) -> int:
    """At least 1, and just past the largest size for what is greater still."""
    return max(1, math.ceil(min(rows * (1 + 1e-12), 2.0 * LARGEST_SIZE)))


@dataclass(frozen=True)
class SplitTest:
    """Passes if some t has P(good > t) + rivals × P(bad ≤ t + allowance) ≤ exp(−nats)."""

    rates: Separation
    ln_rivals: float
    nats: float

    def best_threshold(self, fewest: int, most: int) -> int:
        """The t after which a step up adds more to the rivals' tail than it takes from the good one's."""
        rates, allowance = self.rates, self.rates.allowance(most)
        if rates.low == 0:
            return 0

        def rises(t: int) -> bool:
            added = self.ln_rivals + ln_pmf(t + 1 + allowance, fewest, rates.high)
            return added >= ln_pmf(t + 1, most, rates.low)

        start = int(most * rates.low)
        return least_passing(rises, start, max(start, int(fewest * rates.high) - allowance))

    def ln_failure(self, fewest: int, most: int) -> float:
        """A bound that holds for every number of rows from `fewest` to `most`."""
        rates, t = self.rates, self.best_threshold(fewest, most)
        rivals = self.ln_rivals + ln_cdf(t + rates.allowance(most), fewest, rates.high)
        # The good one's tail is slow near its mean, where the rivals have as a rule failed already.
        return rivals if rivals > 0 else ln_add(ln_sf(t, most, rates.low), rivals)

    def passes_between(self, fewest: int, most: int) -> bool:
        return self.ln_failure(fewest, most) + _SLACK <= -self.nats

    def passes(self, rows: int) -> bool:
        return rows >= self.chernoff_rows() if rows > MOST_EXACT_ROWS else self.passes_between(rows, rows)

    def chernoff_rows(self) -> int:
        half = self.nats + math.log(2)
        return self.rates.chernoff_rows(half, half + self.ln_rivals)

    def size(self) -> Size:
        enough = self.chernoff_rows()
        if self.rates.gap or enough > MOST_EXACT_ROWS:
            return scan_down(self.passes_between, enough)
        # With no gap this is the least risk of a test between two rates, which more rows never raise.
        return Size(least_passing(self.passes, 1, enough), least=True)


@dataclass(frozen=True)
class CertificateTest:
    """Passes if, but for a chance of `miss`, the good one's bound at `nats` comes out at most `high`."""

    rates: Separation
    nats: float
    miss: float

    def passes_between(self, fewest: int, most: int) -> bool:
        errors = likely_errors(most, self.rates.low, self.miss) + self.rates.allowance(most)
        if errors >= fewest * self.rates.high and self.nats > 1:
            return False  # At least the mean, where the tail is large and slow to compute.
        # A certificate is rounded up, so aim a little lower.
        return ln_cdf(errors, fewest, self.rates.high * (1 - 1e-11)) + _SLACK <= -self.nats

    def passes(self, rows: int) -> bool:
        return rows >= self.chernoff_rows() if rows > MOST_EXACT_ROWS else self.passes_between(rows, rows)

    def chernoff_rows(self) -> int:
        rates = Separation(self.rates.low, self.rates.high * (1 - 1e-11), self.rates.gap)
        return rates.chernoff_rows(-math.log(self.miss), self.nats)

    def size(self) -> Size:
        return scan_down(self.passes_between, self.chernoff_rows())


def likely_errors(rows: int, rate: float, miss: float) -> int:
    """Errors that a classifier with this true `rate` exceeds with a chance of at most `miss`."""
    if rows <= MOST_EXACT_ROWS or rate == 0:
        return upper_quantile(rows, rate, miss)
    nats = -math.log(miss)  # Bernstein's inequality.
    return math.ceil(
        rows * rate * (1 + 1e-15) + math.sqrt(2 * rows * rate * (1 - rate) * nats) + 2 * nats / 3
    )


def scan_down(passes_between: Callable[[int, int], bool], enough: int) -> Size:
    """Go down from a size that is known to be enough to the last failure, in strides that pass as a whole.

    Errors come in whole numbers, so a size can fail although a smaller one passes.
    """
    if enough > MOST_EXACT_ROWS:
        return Size(enough, least=False)
    stride = 1
    for _ in range(MOST_SCAN_STEPS if enough <= _MOST_TUNED_ROWS else MOST_SCAN_STEPS // 10):
        stride = min(stride, enough - 1)
        if stride and passes_between(enough - stride, enough - 1):
            enough, stride = enough - stride, stride + 1 + stride // 8
        elif stride <= 1:
            return Size(enough, least=True)
        else:
            stride = stride * 2 // 3
    return Size(enough, least=False)


def pair_rows(best_error: float | None, excess: float, gap: float, ln_rivals: float, nats: float) -> int:
    """Rows from which no rival that is `excess` worse than the best comes within the gap of it."""
    # The worst rival disagrees with the best as often as it can: it wins a row with chance q, loses with p.
    q = min(1.0 if best_error is None else best_error, (1 - excess) / 2)
    p = q + excess
    ties = gap * (1 - p - q)
    u = (ties + math.sqrt(ties * ties + 4 * p * q * (1 - gap * gap))) / (2 * p * (1 - gap))
    exponent = gap * math.log(u) - math.log1p((1 - u) * (q * (1 - u) / u - excess)) if u else -math.log1p(-p)
    return rows_rounded_up((ln_rivals + nats) / exponent if exponent > 0 else math.inf)


@dataclass(frozen=True)
class GhostTest:
    """The two tests above for real weights. `miss` is that of `CertificateTest`, or None for `SplitTest`."""

    rates: Separation
    features: int
    terms: int
    nats: float
    miss: float | None = None

    def passes(self, rows: int) -> bool:
        low, ghosts = self.rates.low, GHOST_ROWS * rows
        ln_ways = ln_labellings(rows + ghosts, self.features, self.terms)
        # The rate is a sum of floats: 0.15 × 1000 must not round down to 149, nor a certificate reach it.
        high = Fraction(f"{self.rates.high:.15g}") * (1 if self.miss is None else 1 - Fraction(1, 10**14))
        ghost_errors = math.floor(ghosts * high)

        def ln_rivals(t: int) -> float:
            errors = min(rows, t + self.rates.allowance(rows))
            return ln_ghost_failure(errors, ghost_errors, rows, ln_ways) + _SLACK

        if self.miss is not None:
            return ln_rivals(likely_errors(rows, low, self.miss)) <= -self.nats
        delta = math.exp(-self.nats)
        if rows > _MOST_TUNED_ROWS:
            return ln_rivals(likely_errors(rows, low, delta / 2)) <= -self.nats - math.log(2)

        def ln_failure(t: int) -> float:
            return ln_add(ln_sf(t, rows, low), ln_rivals(t))

        first = upper_quantile(rows, low, delta)
        if ln_rivals(first) > -self.nats:
            return False
        best = first_passing(
            lambda step: ln_failure(first + step + 1) >= ln_failure(first + step), 0, rows - first
        )
        return ln_failure(first + (best or 0)) + _SLACK <= -self.nats

    def size(self) -> Size:
        return Size(first_passing(self.passes, 1, LARGEST_SIZE) or 2 * LARGEST_SIZE, least=True, stable=False)


@dataclass(frozen=True)
class ExcessGoal:
    """Train a model whose true error is at most `excess_error` above the best."""

    excess_error: float
    best_error: float | None
    search_gap: float
    confidence: float

    def __post_init__(self) -> None:
        check_margin("excess_error", self.excess_error)
        check_rate("search_gap", self.search_gap, zero=True)
        check_likely("confidence", self.confidence)
        if self.excess_error - self.search_gap < SMALLEST_MARGIN:
            raise UsageError(
                f"{mention('search_gap')} must be below {mention('excess_error')}: no number of rows makes "
                "up for it."
            )
        if self.best_error is not None:
            check_rate("best_error", self.best_error, zero=True)
            if as_fraction(self.best_error) + as_fraction(self.excess_error) >= 1:
                raise UsageError(
                    f"{mention('best_error')} and {mention('excess_error')} must add up to less than 1."
                )

    def sizes(self, capacity: Capacity) -> dict[str, Size]:
        """The rows that each method needs. Any of them keeps the promise."""
        if isinstance(capacity, RealWeights):
            return {"halfspaces": self._ghost(capacity).size()}
        pair = {"pair": Size(self._pair_rows(capacity), least=True)}
        return pair if self.best_error is None else {"split": self._split(capacity).size(), **pair}

    def is_met(self, capacity: Capacity, rows: int) -> bool:
        if isinstance(capacity, RealWeights):
            return self._ghost(capacity).passes(rows)
        return rows >= self._pair_rows(capacity) or (
            self.best_error is not None and self._split(capacity).passes(rows)
        )

    def hoeffding_rows(self, ln_classifiers: float) -> int:
        """The split with Hoeffding's inequality for both tails, which holds whatever the best error."""
        half = confidence_nats(self.confidence) + math.log(2)
        return hoeffding_rows(half, half + _ln_rivals(ln_classifiers), self.excess_error - self.search_gap)

    def _rates(self) -> Separation:
        if self.best_error is None:
            raise UsageError(
                f"A plan for real weights needs a {mention('best_error')} to suppose, such as 0.2."
            )
        best = as_fraction(self.best_error)
        return Separation(
            float(best), float(best + as_fraction(self.excess_error)), as_fraction(self.search_gap)
        )

    def _split(self, ln_classifiers: float) -> SplitTest:
        return SplitTest(self._rates(), _ln_rivals(ln_classifiers), confidence_nats(self.confidence))

    def _ghost(self, model_class: RealWeights) -> GhostTest:
        return GhostTest(
            self._rates(), int(model_class.features), model_class.terms, confidence_nats(self.confidence)
        )

    def _pair_rows(self, ln_classifiers: float) -> int:
        nats = confidence_nats(self.confidence)
        return pair_rows(
            self.best_error, self.excess_error, self.search_gap, _ln_rivals(ln_classifiers), nats
        )


@dataclass(frozen=True)
class CertificateGoal:
    """Get, with probability `power`, a certificate of at most `certified_error`."""

    certified_error: float
    best_error: float
    search_gap: float
    confidence: float
    power: float

    def __post_init__(self) -> None:
        check_rate("certified_error", self.certified_error)
        check_suppositions(self.best_error, self.search_gap, self.confidence, self.power)
        if self.certified_error - self.best_error - self.search_gap < SMALLEST_MARGIN:
            floor = (
                f"{mention('best_error')} plus {mention('search_gap')}"
                if self.search_gap
                else "the error that you suppose"
            )
            raise UsageError(
                f"{mention('certified_error')} must be above {floor}: no number of rows certifies less."
            )

    def sizes(self, capacity: Capacity) -> dict[str, Size]:
        return {
            "halfspaces" if isinstance(capacity, RealWeights) else "binomial": self._test(capacity).size()
        }

    def is_met(self, capacity: Capacity, rows: int) -> bool:
        return self._test(capacity).passes(rows)

    def _test(self, capacity: Capacity) -> CertificateTest | GhostTest:
        rates = Separation(float(self.best_error), float(self.certified_error), as_fraction(self.search_gap))
        nats, miss = confidence_nats(self.confidence), miss_chance(self.power)
        if isinstance(capacity, RealWeights):
            return GhostTest(rates, int(capacity.features), capacity.terms, nats, miss)
        return CertificateTest(rates, capacity + nats, miss)


Goal = ExcessGoal | CertificateGoal


def check_suppositions(best_error: float, search_gap: float, confidence: float, power: float) -> None:
    check_rate("best_error", best_error, zero=True)
    check_rate("search_gap", search_gap, zero=True)
    check_likely("confidence", confidence)
    check_likely("power", power)


def likely_certificate(
    capacity: Capacity, rows: int, best_error: float, search_gap: float, confidence: float, power: float
) -> float:
    """A number that the certificate stays within, with probability `power`."""
    errors = likely_errors(rows, best_error, miss_chance(power)) + math.floor(as_fraction(search_gap) * rows)
    nats = confidence_nats(confidence)
    if isinstance(capacity, RealWeights):
        return ghost_error_upper(errors, rows, int(capacity.features), capacity.terms, nats)
    return error_upper(errors, rows, capacity + nats)


def hoeffding_rows(low_nats: float, high_nats: float, margin: float) -> int:
    """Rows from which two deviations, each of chance exp(−nats), fit in `margin` together."""
    return rows_rounded_up((math.sqrt(low_nats) + math.sqrt(high_nats)) ** 2 / (2 * margin**2))


def capacity_of(model_class: ModelClass) -> Capacity:
    if not isinstance(model_class, ModelClass):
        raise UsageError(f"Name a class to plan for, such as IntegerWeights(2, 4), not {model_class!r}.")
    return model_class if isinstance(model_class, RealWeights) else model_class.ln_classifiers


def charged_class(model_class: ModelClass) -> ModelClass:
    """The class that a fit's certificate pays for: signs and ranges narrow the search, but not the cost."""
    if not isinstance(model_class, IntegerWeights) or not (
        model_class.signed or model_class.ranges or model_class.intercept_range
    ):
        return model_class
    intercept = max(map(abs, model_class.intercept))
    return IntegerWeights(
        model_class.features, model_class.max_weight, max_terms=model_class.max_terms, max_intercept=intercept
    )


def _ln_rivals(ln_classifiers: float) -> float:
    """ln(M − 1), with at least one rival."""
    ln_classifiers = max(ln_classifiers, math.log(2))
    return max(0.0, ln_classifiers + math.log1p(-math.exp(-ln_classifiers)))
