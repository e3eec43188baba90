"""How many rows a study needs. docs/internals/planning.md has the assumptions and the proofs."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from pactron.base.checks import LARGEST_SIZE
from pactron.base.errors import UsageError
from pactron.base.messages import counted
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
from pactron.theory.model_classes import (
    IntegerWeights,
    ModelClass,
    RealWeights,
    ScoreCards,
    StatedCost,
    TypicalCards,
)
from pactron.theory.standing import SampleSize
from pactron.wording.numbers import percent_exact

_WORST_RISK = 0.5
COST_UNKNOWN = "the cost of the trained card is not known beforehand"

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
            "test set, besides training rows",
            holdout,
            "comparison only",
            f"It supposes that the trained model itself errs on at most {percent_exact(goal.best_error)}, "
            "which training does not promise. A plan to develop and then validate allows for a worse one.",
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
    A plan that is `estimated` is no theorem, and its promise says why.
    """

    rows: int
    method: str
    promise: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...] = ()
    comparisons: tuple[SampleSize, ...] = ()
    estimated: bool = False

    def as_estimate(self, reason: str) -> Self:
        return replace(self, promise=estimated_promise(self.promise, self.estimated, reason), estimated=True)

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
    supposed = assumptions(model_class, best_error, search_gap)
    return for_class(Plan(size.rows, method, promise, supposed, notes, comparisons), model_class)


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
    supposed = assumptions(model_class, best_error, search_gap, certified=True)
    return for_class(Plan(size.rows, method, promise, supposed, notes, comparisons), model_class)


def for_class(plan: Plan, model_class: ModelClass) -> Plan:
    return plan.as_estimate(COST_UNKNOWN) if isinstance(model_class, StatedCost) else plan


def estimated_promise(promise: str, already: bool, reason: str) -> str:
    return f"{promise} {'Also,' if already else 'That is an estimate and no guarantee, as'} {reason}."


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


def assumptions(
    model_class: ModelClass, best_error: float | None, search_gap: float, *, certified: bool = False
) -> tuple[str, ...]:
    """With `certified`, the promise is about a certificate from the training rows."""
    found = [
        "The rows are independent, and drawn from where the model will be used.",
        *_of_class(model_class),
        f"Training ends within {percent_exact(search_gap)} of the rows of the fewest errors in the class."
        if search_gap
        else "Training finds the fewest errors in the class.",
    ]
    if isinstance(model_class, RealWeights):
        found[-1] += (
            " It may keep to a part of the class that holds the supposed model, such as integer weights."
            " Rosenblatt's algorithm finds the fewest only if it converges."
        )
        if certified:
            found.append(
                "The certificate is that of halfspace_error_upper in pactron.theory. No fit prints it: to "
                "plan for the certificate of a fit, limit the weights and the intercept."
            )
    if best_error is not None:
        found.append(f"Some model of the class has a true error of at most {percent_exact(best_error)}.")
    return tuple(found)


def _of_class(model_class: ModelClass) -> tuple[str, ...]:
    fixed = "The outcome has two classes. The kind of model and the positive label are fixed beforehand."
    whole_table = (
        "No cell is missing or a special code, and the fit is told to keep any column that it would "
        "leave out."
    )
    match model_class:
        case TypicalCards():
            return (
                "No column has special codes, and the fit is told to keep any that it would leave out.",
                f"The trained card costs at most {model_class.nats:g} nats. With two classes, that is "
                f"enough for cuts of {counted(model_class.digits, 'significant digit')}, of either sign, "
                "from 0.01 to 9,999.",
                "The class has only the cuts that the fit tries: near quantiles, and where a column "
                "alone changes the risk most. Its best card can be worse than the best with any cuts.",
            )
        case StatedCost():
            return ("The trained model is no more complex than that: see the cost_nats of its certificate.",)
        case ScoreCards():
            listed = (
                f"Beside the outcome, the table has only the columns of the {model_class.conditions:,} "
                "conditions. The cuts or levels of each are declared, and a yes/no column is one condition."
            )
            return fixed, listed, whole_table
        case _:
            columns = counted(model_class.features, "column")
            return fixed, f"Beside the outcome, the table has only {columns} of numbers.", whole_table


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
