"""The rows that the slides, the paper and the planner ask for, as the figures show them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from string import ascii_lowercase
from typing import Any, Literal

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import listed, mention, quoted, suggestion
from pactron.options.declaration import several
from pactron.options.teaching import Across
from pactron.theory import paper, slides
from pactron.theory.checks import check_margin, miss_chance
from pactron.theory.goals import ExcessGoal, capacity_of
from pactron.theory.model_classes import IntegerWeights, RealWeights
from pactron.theory.standing import SampleSize

CONFIDENCE = 0.95
Row = dict[str, float | int | str]

Verdict = Literal["holds", "unproven", "false"]
EPSILONS = (0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.15, 0.2)
FEATURES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
MOST_PANELS, MOST_PLACES = 12, 50


@dataclass(frozen=True)
class Panel:
    """One plot: `rows` of equal keys, of which `across` is the horizontal axis."""

    letter: str
    title: str
    across: str
    rows: list[Row]


def figure_1(
    *,
    features: int | Iterable[int] | None = None,
    max_weight: int | Iterable[int] | None = None,
    excess_error: float | Iterable[float] | None = None,
) -> list[Panel]:
    """Rows against the risk. A value takes the place of the paper's, and several give a panel each."""
    risks = [0.001, 0.005, *(step / 100 for step in range(1, 51))]
    printed = [Setting(max_weight=4), Setting(max_weight=16)]
    panels = []
    for letter, at in _panels(printed, features=features, max_weight=max_weight, excess_error=excess_error):
        model_class = at.integers
        hoeffding = at.sized(paper.equation_8, model_class, at.excess_error).rows
        rows = [_sizes(model_class, at.excess_error, risk) | {"equation_8": hoeffding} for risk in risks]
        title = f"k = {at.max_weight}, d = {at.features}, ε = {at.excess_error:g}"
        panels.append(Panel(letter, title, "best_error", rows))
    return panels


def figure_2(
    *,
    features: int | Iterable[int] | None = None,
    max_weight: int | Iterable[int] | None = None,
    best_error: float | Iterable[float] | None = None,
) -> list[Panel]:
    """Rows against the excess error, for integer and for real weights. Values work as in `figure_1`."""
    excesses = [step / 200 for step in range(2, 21)]
    printed = [Setting(2, 4), Setting(10, 4), Setting(10, 16), Setting(10, 4, best_error=0.4)]
    panels = []
    for letter, at in _panels(printed, features=features, max_weight=max_weight, best_error=best_error):
        model_class, risk = at.integers, at.best_error
        rows = [
            _sizes(model_class, excess, risk)
            | {
                "equation_10": at.sized(paper.equation_10_rows, at.dimension, excess, risk).rows,
                "planner_real_weights": planned_rows(RealWeights(at.features), excess, risk),
            }
            for excess in excesses
        ]
        panels.append(
            Panel(letter, f"R = {risk:g}, k = {at.max_weight}, d = {at.features}", "excess_error", rows)
        )
    return panels


def _panels(printed: "list[Setting]", **given: Any) -> "list[tuple[str, Setting]]":
    """The paper's panels with the `given` values in place of theirs, each once, and their letters."""
    lists = {name: several(values) for name, values in given.items() if several(values)}
    for name, values in lists.items():
        for value in values:
            _check_value(name, value)
    changes = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    settings = dict.fromkeys(replace(at, **change) for at in printed for change in changes)
    if len(settings) > MOST_PANELS:
        raise UsageError(
            f"That makes {len(settings)} panels, and a figure holds {MOST_PANELS}. Give fewer values of "
            f"{listed((mention(name) for name, values in lists.items() if len(values) > 1), 'or')}."
        )
    return list(zip(ascii_lowercase, settings, strict=False))


def _check_value(name: str, value: Any) -> None:
    if name in ("features", "max_weight"):
        whole(name, value, 1)
        return
    check_rate(name, value, zero=name == "best_error")
    if name == "excess_error":
        check_margin(name, value)
    # A class holds both constants, so its best error is at most a half, and the axis of figure 1 ends there.
    if value > 0.5 or (value == 0.5 and name == "excess_error"):
        raise UsageError(
            f"{mention(name)} must be {'at most' if name == 'best_error' else 'below'} 0.5, not {value!r}."
        )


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


@lru_cache(maxsize=4096)  # The app asks for the same curves again, with one setting changed.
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
        return _fixed(self.across, self.setting, f"k = {self.setting.max_weight}")


def _fixed(across: Across, at: Setting, *more: str) -> str:
    other = f"d = {at.features}" if across == "epsilon" else f"ε = {at.excess_error:g}"
    return ", ".join((other, *more, f"R = {at.best_error:g}", f"δ = {miss_chance(at.confidence):g}"))


def compare_bounds(
    across: Across = "epsilon",
    curves: Iterable[str] | None = None,
    *,
    places: Iterable[float] | None = None,
    features: int = 2,
    max_weight: int = 4,
    excess_error: float = 0.05,
    best_error: float = 0.1,
    confidence: float = 0.95,
) -> Bounds:
    """`across` varies `excess_error` or `features` over `places`, and the other arguments stay as given.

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
    along = _along(across, setting, places)
    return Bounds(
        across, setting, tuple(along), {name: [*map(CURVES[name].rows, along.values())] for name in names}
    )


@dataclass(frozen=True)
class BreakEvens:
    """The paper's break-even at each of `places` along `across`. The setting's `max_weight` plays no part."""

    across: Across
    setting: Setting
    places: tuple[float, ...]
    values: tuple[paper.BreakEven, ...]

    @property
    def fixed(self) -> str:
        return _fixed(self.across, self.setting)


def break_evens(
    across: Across = "features",
    *,
    places: Iterable[float] | None = None,
    features: int = 2,
    excess_error: float = 0.05,
    best_error: float = 0.1,
    confidence: float = 0.95,
) -> BreakEvens:
    """The least k at which (6), for integer weights, asks more rows than (10) does for real ones.

    >>> [found.bits for found in break_evens(places=[2, 10], excess_error=0.025).values]
    [17, 13]
    """
    check_rate("best_error", best_error, zero=True)
    setting = Setting(features, excess_error=excess_error, best_error=best_error, confidence=confidence)
    along = _along(across, setting, places)
    values = (
        paper.break_even(at.features, at.excess_error, best_error, confidence=confidence)
        for at in along.values()
    )
    return BreakEvens(across, setting, tuple(along), tuple(values))


def _along(across: Across, setting: Setting, places: Iterable[float] | None) -> dict[float, Setting]:
    """The setting at each place, in rising order."""
    if across not in ("epsilon", "features"):
        raise UsageError(f"{mention('across')} must be 'epsilon' or 'features', not {across!r}.")
    given = several(places) or (EPSILONS if across == "epsilon" else FEATURES)
    if across == "epsilon":
        for place in given:
            check_margin("places", place)
        along = {place: replace(setting, excess_error=place) for place in sorted(given)}
    else:
        counts = (int(place) if isinstance(place, float) and place.is_integer() else place for place in given)
        along = {
            count: replace(setting, features=count)
            for count in sorted(whole("places", each, 1) for each in counts)
        }
    if across == "epsilon" and places is not None and max(along) + setting.best_error >= 1:
        raise UsageError(
            f"{mention('best_error')} and each of {mention('places')} must add up to less than 1."
        )
    if not 2 <= len(along) <= MOST_PLACES:
        raise UsageError(f"{mention('places')} takes from 2 to {MOST_PLACES} different values.")
    return along
