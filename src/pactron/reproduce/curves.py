"""The data of the paper's two figures, with the planner's sizes added."""

from dataclasses import dataclass

from pactron.theory import paper
from pactron.theory.classes import IntegerWeights, RealWeights
from pactron.theory.goals import ExcessGoal, capacity_of

CONFIDENCE = 0.95
Row = dict[str, float | int | str]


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
