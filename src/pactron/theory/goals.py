"""What a study should achieve, and the test that decides whether some number of rows does."""

import math
from dataclasses import dataclass

from pactron.base.checks import check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory.binomial import error_upper
from pactron.theory.checks import SMALLEST_MARGIN, check_likely, check_margin, confidence_nats, miss_chance
from pactron.theory.halfspaces import ghost_error_upper
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights
from pactron.theory.separation import (
    CertificateTest,
    GhostTest,
    Separation,
    Size,
    SplitTest,
    likely_errors,
    pair_rows,
    rows_rounded_up,
)

Capacity = float | RealWeights  # A finite class matters only through ln M.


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
