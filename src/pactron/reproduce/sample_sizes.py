"""The rows that the slides, the paper and the planner ask for, as the figures show them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pactron.base.checks import check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import mention, quoted, suggestion
from pactron.options.teaching import Across
from pactron.theory import paper, slides
from pactron.theory.checks import miss_chance
from pactron.theory.goals import ExcessGoal, capacity_of
from pactron.theory.model_classes import IntegerWeights, RealWeights
from pactron.theory.standing import SampleSize

CONFIDENCE = 0.95
Row = dict[str, float | int | str]

Verdict = Literal["holds", "unproven", "false"]
EPSILONS = (0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.15, 0.2)
FEATURES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)


@dataclass(frozen=True)
class Panel:
    """One plot: `rows` of equal keys, of which `across` is the horizontal axis."""

    letter: str
    title: str
    across: str
    rows: list[Row]


def figure_1() -> list[Panel]:
    """Rows against the risk, for two features and an excess error of 0.05."""
    risks = [0.001, 0.005, *(step / 100 for step in range(1, 51))]
    panels = []
    for letter, weight in (("a", 4), ("b", 16)):
        model_class = IntegerWeights(2, weight)
        hoeffding = paper.equation_8(model_class, 0.05, confidence=CONFIDENCE).rows
        rows = [_sizes(model_class, 0.05, risk) | {"equation_8": hoeffding} for risk in risks]
        panels.append(Panel(letter, f"k = {weight}, d = 2, ε = 0.05", "best_error", rows))
    return panels


def figure_2() -> list[Panel]:
    """Rows against the excess error, for integer and for real weights."""
    excesses = [step / 200 for step in range(2, 21)]
    panels = []
    for letter, risk, weight, features in (
        ("a", 0.1, 4, 2),
        ("b", 0.1, 4, 10),
        ("c", 0.1, 16, 10),
        ("d", 0.4, 4, 10),
    ):
        model_class = IntegerWeights(features, weight)
        rows = [
            _sizes(model_class, excess, risk)
            | {
                "equation_10": paper.equation_10_rows(features + 1, excess, risk, confidence=CONFIDENCE).rows,
                "planner_real_weights": planned_rows(RealWeights(features), excess, risk),
            }
            for excess in excesses
        ]
        panels.append(Panel(letter, f"R = {risk}, k = {weight}, d = {features}", "excess_error", rows))
    return panels


def _sizes(model_class: IntegerWeights, excess: float, risk: float) -> Row:
    return {
        "features": model_class.features,
        "max_weight": model_class.max_weight,
        "confidence": CONFIDENCE,
        "best_error": risk,
        "excess_error": excess,
        "planner": planned_rows(model_class, excess, risk),
        "equation_6": paper.equation_6(model_class, excess, risk, confidence=CONFIDENCE).rows,
        "equation_7": paper.equation_7(model_class, excess, risk, confidence=CONFIDENCE).rows,
    }


def planned_rows(
    model_class: IntegerWeights | RealWeights, excess: float, risk: float, confidence: float = CONFIDENCE
) -> int:
    """The rows of `plan_excess_error`, without the time that its comparisons take."""
    sizes = ExcessGoal(excess, risk, 0.0, confidence).sizes(capacity_of(model_class))
    return min(size.rows for size in sizes.values())


@dataclass(frozen=True)
class Setting:
    features: int = 2
    max_weight: int = 4
    excess_error: float = 0.05
    best_error: float = 0.1
    confidence: float = 0.95

    def sized(self, formula: Callable[..., SampleSize], *first: object) -> SampleSize:
        return formula(*first, confidence=self.confidence)

    def planned(self, model_class: IntegerWeights | RealWeights) -> int:
        return planned_rows(model_class, self.excess_error, self.best_error, self.confidence)

    @property
    def integers(self) -> IntegerWeights:
        return IntegerWeights(self.features, self.max_weight)

    @property
    def dimension(self) -> int:
        return slides.vc_dimension(self.features)


@dataclass(frozen=True)
class Curve:
    """`rows` gives None where the curve makes no claim."""

    label: str
    verdict: Verdict
    rows: Callable[[Setting], float | None]


def _lower_bound(at: Setting) -> SampleSize:
    return at.sized(slides.lower_bound, at.dimension, at.excess_error)


CURVES: dict[str, Curve] = {
    "upper-bound": Curve(
        "Slides, upper bound",
        "holds",
        lambda at: at.sized(slides.upper_bound, at.dimension, at.excess_error).rows,
    ),
    "printed-lower-bound": Curve(
        "Slides, lower bound as printed: FALSE", "false", lambda at: _lower_bound(at).printed
    ),
    "lower-bound": Curve(
        "Slides, lower bound corrected",
        "holds",
        lambda at: found.value if (found := _lower_bound(at)).standing == "corrected" else None,
    ),
    "equation-6": Curve(
        "Paper (6), Bernstein: unproven",
        "unproven",
        lambda at: at.sized(paper.equation_6, at.integers, at.excess_error, at.best_error).rows,
    ),
    "equation-7": Curve(
        "Paper (7), Bennett: FALSE at small R",
        "false",
        lambda at: at.sized(paper.equation_7, at.integers, at.excess_error, at.best_error).rows,
    ),
    "equation-8": Curve(
        "Paper (8), Hoeffding",
        "holds",
        lambda at: at.sized(paper.equation_8, at.integers, at.excess_error).rows,
    ),
    "b-bit-rows": Curve(
        "Paper, b bits corrected",
        "holds",
        lambda at: at.sized(paper.b_bit_rows, at.features, at.max_weight, at.excess_error).rows,
    ),
    "equation-10": Curve(
        "Paper (10), real weights: unproven",
        "unproven",
        lambda at: at.sized(paper.equation_10_rows, at.dimension, at.excess_error, at.best_error).rows,
    ),
    "planner-real": Curve("Planner, real weights", "holds", lambda at: at.planned(RealWeights(at.features))),
    "planner": Curve("Planner, integer weights", "holds", lambda at: at.planned(at.integers)),
}


@dataclass(frozen=True)
class Bounds:
    """For each curve of `CURVES` that was chosen, its rows at each of `places` along `across`."""

    across: Across
    setting: Setting
    places: tuple[float, ...]
    rows: dict[str, list[float | None]]

    @property
    def fixed(self) -> str:
        """What stays the same along the curves."""
        at = self.setting
        other = f"d = {at.features}" if self.across == "epsilon" else f"ε = {at.excess_error:g}"
        return f"{other}, k = {at.max_weight}, R = {at.best_error:g}, δ = {miss_chance(at.confidence):g}"


def compare_bounds(
    across: Across = "epsilon",
    curves: Iterable[str] | None = None,
    *,
    features: int = 2,
    max_weight: int = 4,
    excess_error: float = 0.05,
    best_error: float = 0.1,
    confidence: float = 0.95,
) -> Bounds:
    """`across` varies `excess_error` or `features`, and the other arguments stay as they are given.

    >>> found = compare_bounds("features", ["equation-6", "planner"])
    >>> found.places[1], found.rows["equation-6"][1], found.rows["planner"][1]
    (2, 2918, 1515)
    """
    names = list(CURVES if curves is None else [curves] if isinstance(curves, str) else curves)
    for name in names:
        if name not in CURVES:
            raise UsageError(f"There is no curve {quoted(name)}.{suggestion(name, CURVES)}")
    check_rate("best_error", best_error, zero=True)
    setting = Setting(features, max_weight, excess_error, best_error, confidence)
    places: tuple[float, ...]
    if across == "epsilon":
        places, settings = EPSILONS, [replace(setting, excess_error=each) for each in EPSILONS]
    elif across == "features":
        places, settings = FEATURES, [replace(setting, features=each) for each in FEATURES]
    else:
        raise UsageError(f"{mention('across')} must be 'epsilon' or 'features', not {across!r}.")
    return Bounds(across, setting, places, {name: [*map(CURVES[name].rows, settings)] for name in names})
