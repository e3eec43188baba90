"""How many rows a study needs. docs/planning.md has the assumptions and docs/theory.md the proofs."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from pactron.base.checks import LARGEST_SIZE
from pactron.base.errors import UsageError
from pactron.base.numbers import as_fraction
from pactron.documents.blocks import Bullets, Paragraph
from pactron.theory import paper, slides
from pactron.theory.checks import confidence_nats
from pactron.theory.goals import (
    CertificateGoal,
    ExcessGoal,
    Goal,
    Size,
    capacity_of,
    charged_class,
    hoeffding_rows,
)
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, StatedCost
from pactron.theory.standing import SampleSize
from pactron.wording.numbers import percent_exact

_WORST_RISK = 0.5

_METHOD_NOTES = {
    "split": "It promises the supposed best error plus the excess.",
    "pair": "It promises the excess over the true best error, even if that is lower than supposed.",
}


def excess_comparisons(model_class: ModelClass, goal: ExcessGoal) -> list[SampleSize]:
    ours = _real_weights(model_class, goal) if goal.best_error is not None else []
    if goal.best_error is None and not isinstance(model_class, RealWeights):
        rows = goal.hoeffding_rows(model_class.ln_classifiers)
        ours.append(SampleSize("split by Hoeffding", rows, "sound", "It holds whatever the best error."))
    published = []
    for formula in published_formulas(model_class, goal.best_error, goal.confidence):
        with suppress(UsageError):  # Outside a formula's domain there is nothing to compare.
            published.append(under_gap(formula(goal.excess_error), goal.search_gap))
    return _within_limit(ours + published)


def under_gap(published: SampleSize, search_gap: float) -> SampleSize:
    if not search_gap:
        return published
    return replace(published, standing="comparison only", note="It supposes a finished search.")


def published_formulas(
    model_class: ModelClass, best_error: float | None, confidence: float
) -> list[Callable[[float], SampleSize]]:
    """The papers' sample sizes that apply to the class, each as a function of the excess error."""
    risk = _WORST_RISK if best_error is None else best_error
    formulas: list[Callable[[float], SampleSize]] = []
    if not isinstance(model_class, RealWeights):
        finite = model_class
        formulas += [
            lambda excess: paper.equation_6(finite, excess, risk, confidence=confidence),
            lambda excess: paper.equation_7(finite, excess, risk, confidence=confidence),
            lambda excess: paper.equation_8(finite, excess, confidence=confidence),
        ]
    if isinstance(model_class, IntegerWeights):
        features, widest = model_class.features, max(model_class.max_weight, *map(abs, model_class.intercept))
        formulas.append(lambda excess: paper.b_bit_rows(features, widest, excess, confidence=confidence))
    if isinstance(model_class, IntegerWeights | RealWeights):
        dimension = slides.vc_dimension(model_class.features)
        formulas += [
            lambda excess: paper.equation_10_rows(dimension, excess, risk, confidence=confidence),
            lambda excess: slides.upper_bound(dimension, excess, confidence=confidence),
        ]
    return formulas


def certificate_comparisons(model_class: ModelClass, goal: CertificateGoal) -> list[SampleSize]:
    holdout = replace(goal, search_gap=0.0).sizes(0.0)["binomial"].rows
    found = [
        SampleSize(
            "test set, besides training rows", holdout, "sound", "For one finished model of that error."
        )
    ]
    if not isinstance(model_class, RealWeights):
        nats = math.log(2) + model_class.ln_classifiers + confidence_nats(goal.confidence)
        margin = goal.certified_error - goal.best_error - goal.search_gap
        rows = hoeffding_rows(confidence_nats(goal.power), nats, margin)
        found.append(
            SampleSize("paper (1)", rows, "sound", "With Hoeffding's inequality as the certificate.")
        )
    return _within_limit(_real_weights(model_class, goal) + found)


def _real_weights(model_class: ModelClass, goal: Goal) -> list[SampleSize]:
    if not isinstance(model_class, IntegerWeights):
        return []
    rows = goal.sizes(RealWeights(model_class.features, max_terms=model_class.max_terms))["halfspaces"].rows
    return [
        SampleSize("halfspaces", rows, "sound", "Our bound for real weights, at exactly this number of rows.")
    ]


def _within_limit(sizes: list[SampleSize]) -> list[SampleSize]:
    return [size for size in sizes if size.value <= LARGEST_SIZE]


@dataclass(frozen=True)
class Plan:
    """Collect `rows` rows, and `promise` holds under `assumptions`.

    Unless a note says otherwise it holds for every larger number too, and `method` fails with one row fewer.
    """

    rows: int
    method: str
    promise: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...] = ()
    comparisons: tuple[SampleSize, ...] = ()

    def __str__(self) -> str:
        return "\n".join([f"{self.rows} rows. {self.promise}", *self.assumptions, *self.notes])

    def _repr_html_(self) -> str:
        from pactron.documents.html import as_html  # Commands that only print never load Jinja.

        answer = Paragraph(f" {self.promise}", lead=f"{self.rows:,} rows.")
        return str(as_html([answer, Bullets("Assumptions", self.assumptions), Bullets("Notes", self.notes)]))


def plan_excess_error(
    model_class: ModelClass,
    excess_error: float,
    *,
    best_error: float | None = None,
    search_gap: float = 0.0,
    confidence: float = 0.95,
) -> Plan:
    """The rows with which exact training comes within `excess_error` of the best model of the class.

    `best_error` is what you suppose the best model's true error to be at most; None supposes nothing.
    `search_gap` allows a search that stops that share of the rows above the fewest errors.

    >>> from pactron.theory import IntegerWeights
    >>> plan_excess_error(IntegerWeights(2, 4), 0.05, best_error=0.1).rows
    1515
    """
    goal = ExcessGoal(excess_error, best_error, search_gap, confidence)
    sizes = goal.sizes(capacity_of(model_class))
    method = min(sizes, key=lambda name: sizes[name].rows)
    size = within_limit(sizes.pop(method))
    others = [
        SampleSize(name, other.rows, "sound", _METHOD_NOTES[name])
        for name, other in sizes.items()
        if other.rows <= LARGEST_SIZE
    ]
    comparisons = (*others, *excess_comparisons(model_class, goal))
    notes = size_notes(size) + tuple(
        f"The bound '{other.name}' keeps the same promise with {other.rows} rows."
        for other in comparisons
        if other.standing == "sound" and other.rows < size.rows
    )
    if best_error is None:
        notes += ("The paper's (6), (7) and (10) need a risk, and are shown for 1/2.",)
    promise = excess_promise(excess_error, best_error, confidence)
    return Plan(
        size.rows, method, promise, assumptions(model_class, best_error, search_gap), notes, comparisons
    )


def plan_certificate(
    model_class: ModelClass,
    certified_error: float,
    *,
    best_error: float,
    search_gap: float = 0.0,
    confidence: float = 0.95,
    power: float = 0.9,
) -> Plan:
    """The rows with which the certificate comes out at most `certified_error`, with probability `power`.

    >>> from pactron.theory import IntegerWeights
    >>> plan_certificate(IntegerWeights(2, 4), 0.15, best_error=0.1).rows
    1165
    """
    goal = CertificateGoal(certified_error, best_error, search_gap, confidence, power)
    charged = charged_class(model_class)
    ((method, size),) = goal.sizes(capacity_of(charged)).items()
    notes = size_notes(within_limit(size))
    if charged is not model_class:
        notes += ("A certificate pays for the class without its signs and ranges, and so does this plan.",)
    promise = certificate_promise(certified_error, confidence, power)
    comparisons = tuple(certificate_comparisons(charged, goal))
    return Plan(
        size.rows, method, promise, assumptions(model_class, best_error, search_gap), notes, comparisons
    )


def excess_promise(excess_error: float, best_error: float | None, confidence: float) -> str:
    start = f"With probability {percent_exact(confidence)}, the trained model's true error is at most"
    if best_error is None:
        return f"{start} {_points(excess_error)} above the best in the class."
    return f"{start} {percent_exact(float(as_fraction(best_error) + as_fraction(excess_error)))}."


def certificate_promise(certified_error: float, confidence: float, power: float) -> str:
    return (
        f"With probability {percent_exact(power)}, the error certified at {percent_exact(confidence)} "
        f"confidence comes out at most {percent_exact(certified_error)}."
    )


def assumptions(model_class: ModelClass, best_error: float | None, search_gap: float) -> tuple[str, ...]:
    found = [
        "The rows are independent, and drawn from where the model will be used.",
        "The trained model is no more complex than that: see the cost_nats of its certificate."
        if isinstance(model_class, StatedCost)
        else "The class is fixed before anyone sees the rows.",
        f"Training ends within {percent_exact(search_gap)} of the rows of the fewest errors in the class."
        if search_gap
        else "Training finds the fewest errors in the class.",
    ]
    if isinstance(model_class, RealWeights):
        found[-1] += (
            " It may keep to a part of the class that holds the supposed model, such as integer weights."
            " Rosenblatt's algorithm finds the fewest only if it converges."
        )
    if best_error is not None:
        found.append(f"Some model of the class has a true error of at most {percent_exact(best_error)}.")
    return tuple(found)


def within_limit(size: Size) -> Size:
    if size.rows > LARGEST_SIZE:
        raise UsageError("This plan needs more than 10^18 rows, which is the limit; allow a larger error.")
    return size


def size_notes(size: Size) -> tuple[str, ...]:
    if not size.stable:
        return ("This is proved for exactly this number of rows. A few more can fail the test; check yours.",)
    if not size.least:
        return ("The size rests in part on Chernoff's bound, as a full scan is too long. Fewer rows may do.",)
    return ()


def _points(rate: float) -> str:
    amount = percent_exact(rate).removesuffix("%")
    return f"{amount} percentage point{'' if amount == '1' else 's'}"
