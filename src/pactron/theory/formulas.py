"""Every formula of the two publications by name, with one set of argument names for them all."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pactron.base.checks import check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import listed, mention, quoted, suggestion
from pactron.theory import paper, slides
from pactron.theory.counting import coprime_tuples, count_hyperplanes
from pactron.theory.model_classes import IntegerWeights
from pactron.theory.perceptron import mistake_bound
from pactron.theory.standing import FormulaValue, SampleSize

# A caller may give what each of these is worked out from.
_DERIVED: dict[str, tuple[tuple[str, ...], Callable[..., int]]] = {
    "vc_dimension": (("features",), slides.vc_dimension),
    "classifiers": (("features", "max_weight"), lambda d, k: IntegerWeights(d, k).classifiers),
}
# The functions behind the formulas refuse a value under the name of their own parameter.
_COMMON_NAMES = {
    "deviation": "epsilon",
    "excess_error": "epsilon",
    "best_error": "risk",
    "separator_norm": "norm",
    "length": "features",
    "largest": "max_weight",
}


@dataclass(frozen=True)
class Formula:
    """`expression` is the formula as it is computed here, which may correct the print."""

    source: Literal["paper", "slides"]
    gives: str
    expression: str
    compute: Callable[..., FormulaValue | Sequence[FormulaValue]]

    @property
    def arguments(self) -> dict[str, Any]:
        """Each with its default, or None if it must be given."""
        return {
            name: None if found.default is found.empty else found.default
            for name, found in inspect.signature(self.compute).parameters.items()
        }


def formula(name: str, **arguments: float) -> tuple[FormulaValue, ...]:
    """Evaluate the formula `name` of `FORMULAS`. Most give one value, and a two-sided theorem gives two.

    `features` may stand for `vc_dimension`, and `features` with `max_weight` for `classifiers`.

    >>> formula("equation-6", features=2, max_weight=4, epsilon=0.05, risk=0.1)[0].rows
    2918
    >>> [side.rows for side in formula("agnostic", features=2, epsilon=0.1, c1=0.01, c2=100)]
    [6, 59958]
    """
    chosen = find_formula(name)
    wanted = chosen.arguments
    names = dict(_COMMON_NAMES)
    for derived, (sources, derive) in _DERIVED.items():
        if derived in wanted and derived not in arguments and arguments.keys() >= set(sources):
            arguments[derived] = derive(*(arguments.pop(source) for source in sources))
            names[derived] = sources[0]
    if missing := [key for key, default in wanted.items() if default is None and key not in arguments]:
        raise UsageError(f"This formula needs {listed(map(_with_sources, missing))}.")
    if unused := [key for key in arguments if key not in wanted]:
        raise UsageError(f"This formula has no use for the option {mention(unused[0])}.")
    if "epsilon" in arguments and "bound" not in wanted:  # Only (2) and (3) are not about error rates.
        check_rate("epsilon", arguments["epsilon"])
    if "risk" in arguments:
        check_rate("risk", arguments["risk"], zero=True)
    try:
        found = chosen.compute(**arguments)
    except UsageError as error:
        raise UsageError(
            error.message.styled(lambda key, value: mention(names.get(key, key), value))
        ) from None
    return (found,) if isinstance(found, FormulaValue) else tuple(found)


def find_formula(name: str) -> Formula:
    """Upper case and underscores will do, and a bare number is the paper's equation."""
    key = name.casefold().replace("_", "-").strip("()")
    key = f"equation-{key}" if key.isdigit() else key
    if key not in FORMULAS:
        raise UsageError(f"There is no formula {quoted(name)}.{suggestion(key, FORMULAS)}")
    return FORMULAS[key]


def _with_sources(argument: str) -> str:
    own = f"the option {mention(argument)}"
    if argument not in _DERIVED:
        return own
    sources = " with ".join(f"the option {mention(name)}" for name in _DERIVED[argument][0])
    return f"{sources} (or {own})"


def _break_even(features: int, epsilon: float, risk: float, confidence: float = 0.95) -> list[FormulaValue]:
    found = paper.break_even(features, epsilon, risk, confidence=confidence)
    return [
        SampleSize("rows by (10)", found.rows, found.standing),
        FormulaValue("ln N that (6) allows", found.ln_hyperplanes, found.standing),
        FormulaValue("least k beyond it", found.max_weight or math.inf, found.standing),
        FormulaValue("its bits", found.bits or math.inf, found.standing),
    ]


def _theorem(form: slides.Form, gives: str, expression: str) -> Formula:
    def sides(
        vc_dimension: int, epsilon: float, confidence: float = 0.95, c1: float = 1.0, c2: float = 1.0
    ) -> tuple[SampleSize, SampleSize]:
        return slides.fundamental_theorem(form, vc_dimension, epsilon, confidence=confidence, c1=c1, c2=c2)

    return Formula("slides", f"Fundamental Theorem: {gives}", expression, sides)


_BOTH_SIDES = "C1 (v + ln(1/delta)) / epsilon^2 <= n <= C2 (v + ln(1/delta)) / epsilon^2"

FORMULAS: dict[str, Formula] = {
    "equation-1": Formula(
        "paper",
        "Hoeffding: the chance that some training error is epsilon off",
        "2 |C| exp(-2 n epsilon^2)",
        lambda classifiers, rows, epsilon: paper.equation_1(classifiers, rows, epsilon),
    ),
    "equation-2": Formula(
        "paper",
        "Bernstein: the chance that a centred mean reaches epsilon",
        "2 exp(-n epsilon^2 / (2 (sigma^2 + c epsilon/3)))",
        lambda rows, epsilon, variance, bound: paper.equation_2(rows, epsilon, variance, bound),
    ),
    "equation-3": Formula(
        "paper",
        "Bennett: the chance that a centred mean reaches epsilon",
        "2 exp(-n kl((sigma^2 + c epsilon) / (sigma^2 + c^2) || sigma^2 / (sigma^2 + c^2)))",
        lambda rows, epsilon, variance, bound: paper.equation_3(rows, epsilon, variance, bound),
    ),
    "equation-4": Formula(
        "paper",
        "The chance in (1), from Bernstein's inequality",
        "2 |C| exp(-n epsilon^2 / (2 (1 - R) (R + epsilon/3)))",
        lambda classifiers, rows, epsilon, risk: paper.equation_4(classifiers, rows, epsilon, risk),
    ),
    "equation-5": Formula(
        "paper",
        "The chance in (1), from Bennett's inequality",
        "2 |C| exp(-n kl(R + epsilon || R))",
        lambda classifiers, rows, epsilon, risk: paper.equation_5(classifiers, rows, epsilon, risk),
    ),
    "erm-lemma": Formula(
        "paper",
        "The excess error if no training error is epsilon off",
        "2 epsilon",
        lambda epsilon: paper.erm_lemma(epsilon),
    ),
    "equation-6": Formula(
        "paper",
        "Rows for integer weights, from Bernstein's inequality",
        "4 (1 - R) (2 R + epsilon/3) ln(2 N_d(k) / delta) / epsilon^2",
        lambda features, max_weight, epsilon, risk, confidence=0.95: paper.equation_6(
            IntegerWeights(features, max_weight), epsilon, risk, confidence=confidence
        ),
    ),
    "equation-7": Formula(
        "paper",
        "Rows for integer weights, from Bennett's inequality",
        "ln(2 N_d(k) / delta) / kl(R + epsilon/2 || R)",
        lambda features, max_weight, epsilon, risk, confidence=0.95: paper.equation_7(
            IntegerWeights(features, max_weight), epsilon, risk, confidence=confidence
        ),
    ),
    "equation-8": Formula(
        "paper",
        "Rows for integer weights, from Hoeffding's inequality",
        "2 ln(2 N_d(k) / delta) / epsilon^2",
        lambda features, max_weight, epsilon, confidence=0.95: paper.equation_8(
            IntegerWeights(features, max_weight), epsilon, confidence=confidence
        ),
    ),
    "weight-bits": Formula(
        "paper",
        "The bits that hold a weight",
        "b = log2(2 k + 1), rounded up",
        paper.weight_bits,
    ),
    "b-bit-rows": Formula(
        "paper",
        "Rows for weights of b bits",
        "2 (b (d + 1) ln 2 + ln(2/delta)) / epsilon^2",
        lambda features, max_weight, epsilon, confidence=0.95: paper.b_bit_rows(
            features, max_weight, epsilon, confidence=confidence
        ),
    ),
    "equation-9": Formula(
        "paper",
        "Vapnik: the chance of a relative deviation above epsilon",
        "4 exp(v (1 + ln(2 n / v)) - n epsilon^2 / 4)",
        lambda vc_dimension, rows, epsilon: paper.vc_deviation(vc_dimension, rows, epsilon),
    ),
    "chernoff-step": Formula(
        "paper",
        "How far one training error can be above the true error",
        "sqrt(ln(1/delta) / (2 n))",
        paper.chernoff_step,
    ),
    "equation-10": Formula(
        "paper",
        "The excess error of real weights",
        "sqrt(ln(2/delta) / (2 n)) + 2 sqrt(R (v (1 + ln(2 n / v)) + ln(8/delta)) / n)",
        paper.vc_excess_error,
    ),
    "equation-10-rows": Formula(
        "paper",
        "Rows for real weights",
        "the least n at which equation-10 is at most epsilon",
        lambda vc_dimension, epsilon, risk, confidence=0.95: paper.equation_10_rows(
            vc_dimension, epsilon, risk, confidence=confidence
        ),
    ),
    "break-even": Formula(
        "paper",
        "The size from which integer weights lose to real ones",
        "the least k at which equation-6 exceeds equation-10-rows",
        _break_even,
    ),
    "hyperplanes": Formula(
        "paper",
        "The distinct hyperplanes with integer weights",
        "N_d(k) = sum over i = 0..d of C(d + 1, i) 2^(d - i) M_(d+1-i)(k), less 1",
        lambda features, max_weight: FormulaValue(
            "N_d(k)", count_hyperplanes(features, max_weight), "sound", "They make 2N + 2 classifiers."
        ),
    ),
    "coprime-tuples": Formula(
        "paper",
        "The tuples of d numbers from 1 to k with no common factor",
        "M_d(k) = sum over j = 1..k of mu(j) floor(k/j)^d",
        lambda features, max_weight: FormulaValue("M_d(k)", coprime_tuples(features, max_weight), "sound"),
    ),
    "vc-dimension": Formula(
        "slides",
        "The VC dimension of halfspaces",
        "v = d + 1",
        lambda features: FormulaValue("VC dimension", slides.vc_dimension(features), "sound"),
    ),
    "mistake-bound": Formula(
        "slides",
        "The most updates, which the slides mention but do not state",
        "(radius^2 + 1) norm^2 / margin^2",
        lambda radius, norm, margin: FormulaValue(
            "mistake bound", mistake_bound(radius, norm, margin), "sound"
        ),
    ),
    "uniform-convergence": _theorem("uniform convergence", "rows for uniform convergence", _BOTH_SIDES),
    "agnostic": _theorem("agnostic", "rows to learn with any noise", _BOTH_SIDES),
    "realizable": _theorem(
        "realizable",
        "rows to learn without noise",
        "C1 (v + ln(1/delta)) / epsilon <= n <= C2 (v ln(1/epsilon) + ln(1/delta)) / epsilon",
    ),
    "upper-bound": Formula(
        "slides",
        "Rows that are enough for any distribution",
        "(64 v ln(4096 e v / epsilon^4) + 16 ln(4/delta)) / epsilon^2",
        lambda vc_dimension, epsilon, confidence=0.95: slides.upper_bound(
            vc_dimension, epsilon, confidence=confidence
        ),
    ),
    "example-upper-bound": Formula(
        "slides",
        "The slides' example of it",
        "upper-bound at epsilon = 0.1, delta = 1/8 and v = d + 1",
        slides.example_upper_bound,
    ),
    "lower-bound": Formula(
        "slides",
        "Rows that the worst distribution needs",
        "v / (512 epsilon^2); the printed 8 v / epsilon^2 is false",
        lambda vc_dimension, epsilon, confidence=0.95: slides.lower_bound(
            vc_dimension, epsilon, confidence=confidence
        ),
    ),
    "anthony-bartlett": Formula(
        "slides",
        "Another lower bound, which the slides do not give",
        "v / (320 epsilon^2)",
        lambda vc_dimension, epsilon: slides.anthony_bartlett_lower_bound(vc_dimension, epsilon),
    ),
}
