"""The formulas of Marques de Sá and Felgueiras, "Perceptron Learning with Discrete Weights".

They go by the paper's numbers. Each returns a `FormulaValue`, which says whether it can be relied on.
Probabilities are not clipped at 1. For a number of rows to act on, use `plan_excess_error`.

Arguments come in one order: the class or its size, the rows, the margin ε, and the risk. Only `equation_9`
and `equation_10` differ, so `vc_deviation` and `vc_excess_error` give them in that order.
"""

import math
import sys
from dataclasses import dataclass

from pactron.base.checks import LARGEST_SIZE, check_positive, check_rate, whole
from pactron.base.errors import UsageError
from pactron.theory.binomial import divergence, first_passing
from pactron.theory.checks import check_margin, confidence_nats
from pactron.theory.model_classes import FiniteClass, IntegerWeights, quick_ln_classifiers
from pactron.theory.standing import FormulaValue, SampleSize, Standing

__all__ = [
    "BreakEven",
    "b_bit_rows",
    "break_even",
    "chernoff_step",
    "equation_1",
    "equation_2",
    "equation_3",
    "equation_4",
    "equation_5",
    "equation_6",
    "equation_7",
    "equation_8",
    "equation_9",
    "equation_10",
    "equation_10_rows",
    "erm_lemma",
    "vc_deviation",
    "vc_excess_error",
    "weight_bits",
]

_LN_2 = math.log(2)
_OWN_RISK = "False for a class: each classifier needs its own risk. Right for one whose risk is at most 1/2."


def equation_1(classifiers: float, rows: int, deviation: float) -> FormulaValue:
    """Hoeffding: 2|C| exp(−2nε²) bounds the chance that some training error is ε from the true error."""
    check_rate("deviation", deviation)
    return FormulaValue("paper (1)", _union(classifiers, rows, 2 * deviation**2), "sound")


def equation_2(rows: int, deviation: float, variance: float, bound: float) -> FormulaValue:
    """Bernstein: the chance that a mean of centred variables, each at most `bound` in size, reaches ε."""
    _check_moments(deviation, variance, bound)
    exponent = deviation**2 / (2 * (variance + bound * deviation / 3))
    return FormulaValue("paper (2)", _union(1, rows, exponent), "sound")


def equation_3(rows: int, deviation: float, variance: float, bound: float) -> FormulaValue:
    """Bennett: the same chance as in (2), for a deviation below `bound`."""
    _check_moments(deviation, variance, bound)
    if deviation >= bound:
        raise UsageError(f"Equation (3) needs a deviation below the bound {bound!r}, not {deviation!r}.")
    # The printed product is exp(−n kl) for the variable that takes only the values c and −σ²/c.
    scale = variance + bound**2
    value = _union(1, rows, divergence((variance + bound * deviation) / scale, variance / scale))
    return FormulaValue(
        "paper (3)", value, "corrected", "Printed without the 2 that two sides need.", value / 2
    )


def equation_4(classifiers: float, rows: int, deviation: float, risk: float) -> FormulaValue:
    """2|C| exp(−nε² / (2(1 − R)(R + ε/3))), offered in place of (1)."""
    check_margin("deviation", deviation)
    check_rate("risk", risk, zero=True)
    exponent = deviation**2 / (2 * (1 - risk) * (risk + deviation / 3))
    return FormulaValue("paper (4)", _union(classifiers, rows, exponent), "comparison only", _OWN_RISK)


def equation_5(classifiers: float, rows: int, deviation: float, risk: float) -> FormulaValue:
    """2|C| exp(−n kl(R + ε ‖ R)), which is the printed product, offered in place of (1)."""
    _check_risk(risk, deviation)
    value = _union(classifiers, rows, divergence(risk + deviation, risk))
    return FormulaValue("paper (5)", value, "comparison only", _OWN_RISK)


def erm_lemma(deviation: float) -> FormulaValue:
    """Vapnik and Chervonenkis: if no training error is further than `deviation` from the true error,
    the classifier with the fewest errors is at most twice that above the best."""
    check_rate("deviation", deviation, zero=True, one=True)
    return FormulaValue("Vapnik-Chervonenkis lemma", 2 * deviation, "sound")


def equation_6(
    model_class: FiniteClass, excess_error: float, best_error: float, *, confidence: float = 0.95
) -> SampleSize:
    """Rows from Bernstein's inequality: 4(1 − R)(2R + ε/3) / ε² × ln(2N/δ).

    >>> equation_6(IntegerWeights(2, 4), excess_error=0.05, best_error=0.1).rows
    2918
    """
    check_rate("best_error", best_error, zero=True)
    rows = _bernstein_factor(excess_error, best_error) * _ln_union(model_class, confidence)
    return SampleSize(
        "paper (6)", rows, "comparison only", "Its proof rests on (4), which is false for a class."
    )


def equation_7(
    model_class: FiniteClass, excess_error: float, best_error: float, *, confidence: float = 0.95
) -> SampleSize:
    """Rows from Bennett's inequality: ln(2N/δ) / kl(R + ε/2 ‖ R). The print has R for 1 − R in one place."""
    check_margin("excess_error", excess_error)
    half, nats = excess_error / 2, _ln_union(model_class, confidence)
    check_rate("best_error", best_error, zero=True)
    _check_risk(best_error, half)
    printed = math.nan
    if half < best_error:
        exponent = (best_error + half) * math.log1p(half / best_error)
        exponent += (1 - best_error - half) * math.log1p(-half / best_error)
        printed = nats / exponent if exponent else math.nan
    note = "Misprinted; even when corrected it asks too few rows where the risk is small."
    return SampleSize(
        "paper (7)", nats / divergence(best_error + half, best_error), "comparison only", note, printed
    )


def equation_8(model_class: FiniteClass, excess_error: float, *, confidence: float = 0.95) -> SampleSize:
    """Rows from Hoeffding's inequality: 2/ε² × ln(2N/δ)."""
    check_margin("excess_error", excess_error)
    note = "It takes N for the class's size, 2N + 2, but has slack to spare."
    return SampleSize("paper (8)", 2 / excess_error**2 * _ln_union(model_class, confidence), "sound", note)


def weight_bits(max_weight: int) -> FormulaValue:
    """The bits that hold an integer in [−k, k]: log2(2k + 1), rounded up. The paper rounds down."""
    bits = (2 * whole("max_weight", max_weight, 1)).bit_length()
    return FormulaValue(
        "bits for a weight", bits, "corrected", "Printed with the floor for the ceiling.", bits - 1
    )


def b_bit_rows(
    features: int, max_weight: int, excess_error: float, *, confidence: float = 0.95
) -> SampleSize:
    """Rows for weights of b bits: 2/ε² × (b(d + 1) ln 2 + ln(2/δ))."""
    check_margin("excess_error", excess_error)
    bits, parameters = weight_bits(max_weight), whole("features", features, 1) + 1

    def rows(width: float) -> float:
        return 2 / excess_error**2 * ((width * parameters + 1) * _LN_2 + confidence_nats(confidence))

    return SampleSize("paper, b bits", rows(bits.value), "corrected", bits.note, rows(bits.value - 1))


def vc_deviation(vc_dimension: int, rows: int, deviation: float) -> FormulaValue:
    """(9): bounds the chance that some classifier has (true − training error) / √true error above ε."""
    check_rate("deviation", deviation)
    exponent = _ln_growth(rows, vc_dimension) - rows * deviation**2 / 4
    return FormulaValue("paper (9)", _exp(math.log(4) + exponent), "sound")


def equation_9(rows: int, deviation: float, vc_dimension: int) -> FormulaValue:
    """`vc_deviation`, with the arguments in another order."""
    return vc_deviation(vc_dimension, rows, deviation)


def chernoff_step(rows: int, *, confidence: float = 0.95) -> FormulaValue:
    """√(ln(1/δ) / 2n): how far one classifier's training error can be above its true error."""
    return FormulaValue(
        "Chernoff step", math.sqrt(confidence_nats(confidence) / (2 * whole("rows", rows, 1))), "sound"
    )


def vc_excess_error(vc_dimension: int, rows: int, risk: float, *, confidence: float = 0.95) -> FormulaValue:
    """(10): the excess error of real weights with the fewest errors, where `risk` is their own true error."""
    check_rate("risk", risk, zero=True, one=True)
    nats = confidence_nats(confidence)
    value, printed = (_excess_10(rows, vc_dimension, risk, nats, first) for first in (nats + _LN_2, nats))
    note = "The first term needs ln(2/delta): as printed, the chances of failing add up to 1.5 delta."
    return FormulaValue("paper (10)", value, "corrected", note, printed)


def equation_10(rows: int, vc_dimension: int, risk: float, *, confidence: float = 0.95) -> FormulaValue:
    """`vc_excess_error`, with the arguments in another order."""
    return vc_excess_error(vc_dimension, rows, risk, confidence=confidence)


def equation_10_rows(
    vc_dimension: int, excess_error: float, risk: float, *, confidence: float = 0.95
) -> SampleSize:
    """The least number of rows at which (10) is at most `excess_error`.

    >>> equation_10_rows(3, excess_error=0.025, risk=0.1).rows
    45083
    """
    check_margin("excess_error", excess_error)
    check_rate("risk", risk, zero=True, one=True)
    nats, fewest = confidence_nats(confidence), whole("vc_dimension", vc_dimension, 1)

    def least(first_nats: float) -> int:
        rows = first_passing(
            lambda n: _excess_10(n, vc_dimension, risk, nats, first_nats) <= excess_error,
            fewest,
            LARGEST_SIZE,
        )
        if rows is None:
            raise UsageError(f"Equation (10) asks for more than {LARGEST_SIZE:,} rows, which is the limit.")
        return rows

    note = "For real weights. Its risk is that of the trained classifier, which no one knows in advance."
    return SampleSize("paper (10)", least(nats + _LN_2), "comparison only", note, least(nats))


@dataclass(frozen=True)
class BreakEven:
    """Where (6), for integer weights, asks as many `rows` as (10) does for real ones.

    (6) allows exp(`ln_hyperplanes`) hyperplanes there, and `max_weight` is the least that gives more.
    It and `bits` are None if weights of 10^18 do not.
    """

    rows: int
    ln_hyperplanes: float
    max_weight: int | None
    bits: int | None
    standing: Standing = "comparison only"


def break_even(features: int, excess_error: float, risk: float, *, confidence: float = 0.95) -> BreakEven:
    """The size of weights from which the paper's bound for integer weights loses to its bound for real ones.

    >>> found = break_even(2, excess_error=0.025, risk=0.1)
    >>> found.max_weight, found.bits
    (53781, 17)
    """
    dimension = whole("features", features, 1) + 1
    rows = equation_10_rows(dimension, excess_error, risk, confidence=confidence).rows
    allowed = rows / _bernstein_factor(excess_error, risk) - _LN_2 - confidence_nats(confidence)
    weight = least_weight_beyond(features, allowed)
    return BreakEven(rows, allowed, weight, weight and int(weight_bits(weight).value))


def least_weight_beyond(features: int, ln_hyperplanes: float) -> int | None:
    """The least k with ln N_d(k) > `ln_hyperplanes`; approximate past a million, None past 10^18."""

    def beyond(weight: int) -> bool:
        return _ln_hyperplanes(quick_ln_classifiers(IntegerWeights(features, weight))) > ln_hyperplanes

    if not beyond(LARGEST_SIZE):
        return None
    # N is below half of the (2k + 1)^(d + 1) vectors, which gives a k to start from.
    side = math.exp((ln_hyperplanes + _LN_2) / (features + 1))
    return first_passing(beyond, max(1, int((side - 1) / 2 * (1 - 1e-9))), LARGEST_SIZE)


def _bernstein_factor(excess_error: float, risk: float) -> float:
    check_margin("excess_error", excess_error)
    check_rate("risk", risk, zero=True)
    return 4 * (1 - risk) * (2 * risk + excess_error / 3) / excess_error**2


def _ln_union(model_class: FiniteClass, confidence: float) -> float:
    """ln(2N/δ). A class other than the paper's is given the N that has as many classifiers."""
    if not isinstance(model_class, FiniteClass):
        raise UsageError(
            f"This formula needs a finite class, such as IntegerWeights(2, 4), not {model_class!r}."
        )
    return _LN_2 + _ln_hyperplanes(model_class.ln_classifiers) + confidence_nats(confidence)


def _ln_hyperplanes(ln_classifiers: float) -> float:
    """N from M = 2N + 2, and no fewer than the 3 of the paper's smallest class."""
    ln_half = max(ln_classifiers - _LN_2, math.log(4))
    return ln_half + math.log1p(-math.exp(-ln_half))


def _excess_10(rows: int, vc_dimension: int, risk: float, nats: float, first_nats: float) -> float:
    relative = 2 * math.sqrt(risk * (_ln_growth(rows, vc_dimension) + nats + math.log(8)) / rows)
    return math.sqrt(first_nats / (2 * int(rows))) + relative


def _ln_growth(rows: int, vc_dimension: int) -> float:
    if 2 * whole("rows", rows, 1) < whole("vc_dimension", vc_dimension, 1):
        raise UsageError("Equations (9) and (10) need at least half as many rows as the VC dimension.")
    return vc_dimension * (1 + math.log(2 * int(rows) / vc_dimension))


def _union(classifiers: float, rows: int, exponent: float) -> float:
    check_positive("classifiers", classifiers)
    return _exp(_LN_2 + math.log(classifiers) - whole("rows", rows, 1) * exponent)


def _exp(power: float) -> float:
    return math.exp(power) if power < math.log(sys.float_info.max) else math.inf


def _check_risk(risk: float, deviation: float) -> None:
    check_rate("deviation", deviation)
    check_rate("risk", risk, zero=True)
    if risk + deviation > 1:
        raise UsageError(f"A risk of {risk!r} cannot rise by {deviation!r}: that passes 1.")


def _check_moments(deviation: float, variance: float, bound: float) -> None:
    check_positive("deviation", deviation)
    check_positive("variance", variance, zero=True)
    check_positive("bound", bound)
