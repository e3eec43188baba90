"""From the question that `pactron plan` was asked to one summary, which is printed as text or as JSON."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

from pactron.cli.planning.classes import class_summary
from pactron.core.checks import check_rate, whole
from pactron.core.decimals import as_fraction
from pactron.core.errors import PactronWarning, UsageError
from pactron.explain.numbers import percent_exact
from pactron.theory import planning, support, testing
from pactron.theory.checks import check_margin
from pactron.theory.classes import IntegerWeights, ModelClass, RealWeights, ScoreCards, StatedCost
from pactron.theory.goals import charged_class, check_suppositions
from pactron.theory.standing import FormulaValue, SampleSize

Summary = dict[str, Any]


@dataclass(frozen=True)
class Question:
    rows: int | None
    excess_error: float | None
    certified_error: float | None
    best_error: float | None
    search_gap: float
    confidence: float
    power: float

    def __post_init__(self) -> None:
        check_suppositions(self.best_error or 0.0, self.search_gap, self.confidence, self.power)
        if self.rows is not None:
            whole("rows", self.rows, 1)
        if self.excess_error is not None:
            check_margin("excess_error", self.excess_error)
        if self.certified_error is not None:
            check_rate("certified_error", self.certified_error)
        if self.excess_error is not None and self.certified_error is not None:
            raise UsageError("Plan for one goal at a time: --excess-error or --certified-error.")
        if self.rows is None and not self.has_goal:
            raise UsageError("Give a goal, such as --excess-error 0.05, or ask what some --rows support.")
        if (error := max(self.certified_error or 0, self.best_error or 0)) > 0.5:
            warnings.warn(
                f"Plans take errors. If {percent_exact(error)} is an accuracy, the error is "
                f"{percent_exact(float(1 - as_fraction(error)))}.",
                PactronWarning,
                stacklevel=1,
            )

    @property
    def has_goal(self) -> bool:
        return self.excess_error is not None or self.certified_error is not None

    @property
    def supposed_error(self) -> float:
        if self.best_error is None:
            raise UsageError(
                "A certificate follows the errors made, so its plan needs a --best-error to suppose."
            )
        return self.best_error

    @property
    def suppositions(self) -> dict[str, Any]:
        return {"best_error": self.best_error, "search_gap": self.search_gap, "confidence": self.confidence}


def answer(model_class: ModelClass, question: Question) -> Summary:
    nats = None if isinstance(model_class, RealWeights) else model_class.ln_classifiers
    summary = {"class": class_summary(model_class), "ln_classifiers": nats, **_asked(question)}
    summary["fit_options"] = _fit_options(model_class)
    if question.rows is not None:
        return summary | _supported(model_class, question, question.rows)
    if question.excess_error is not None:
        plan = planning.plan_excess_error(model_class, question.excess_error, **question.suppositions)
    else:
        assert question.certified_error is not None
        supposed = question.suppositions | {"best_error": question.supposed_error}
        plan = planning.plan_certificate(
            model_class, question.certified_error, power=question.power, **supposed
        )
    return summary | _plan_summary(plan)


def answer_test_set(question: Question, models: int) -> Summary:
    error, confidence, power = question.best_error, question.confidence, question.power
    if error is None:
        raise UsageError(
            "A certificate follows the errors made, so its plan needs a --true-error to suppose."
        )
    summary: Summary = {"class": None, "models": whole("models", models, 1), "true_error": error}
    summary |= {"certified_error": question.certified_error, "confidence": confidence, "power": power}
    if question.rows is None:
        assert question.certified_error is not None
        return summary | _plan_summary(
            testing.plan_test_set(
                question.certified_error, true_error=error, models=models, confidence=confidence, power=power
            )
        )
    cost = StatedCost(math.log(models))
    bound = support.supported_certificate(cost, question.rows, power=power, **question.suppositions)
    supported: Summary = {"certified_error": bound}
    if question.certified_error is not None:
        supported["enough"] = _is_enough(cost, question, question.rows)
    return summary | {
        "rows": question.rows,
        "supported": supported,
        "promise": planning.certificate_promise(bound, confidence, power),
        "assumptions": testing.holdout_assumptions(error, models),
        "notes": (),
        "comparisons": [],
    }


def answer_rates(**asked: Any) -> Summary:
    return {"class": None, **asked, **_plan_summary(testing.plan_rates(**asked))}


def _fit_options(model_class: ModelClass) -> list[str] | None:
    """What makes `pactron fit` search this class. Capitals stand for what the user must fill in."""
    if isinstance(model_class, ScoreCards):
        limits = f"--max-terms {model_class.terms} --max-weight {model_class.max_weight}"
        return f"{limits} --prespecified --positive LABEL --cuts COLUMN=CUTS --levels COLUMN=LEVELS".split()
    if not isinstance(model_class, IntegerWeights) or charged_class(model_class) is not model_class:
        return None
    terms = "all" if model_class.terms == model_class.features else model_class.terms
    limits = f"--max-weight {model_class.max_weight} --max-intercept {model_class.intercept[1]}"
    return f"--numeric raw --max-terms {terms} {limits} --prespecified".split()


def _asked(question: Question) -> Summary:
    return {name: value for name, value in vars(question).items() if name != "rows"}


def _plan_summary(plan: planning.Plan) -> Summary:
    return vars(plan) | {"comparisons": [_comparison(found) for found in plan.comparisons]}


def _comparison(found: FormulaValue) -> Summary:
    value = {"rows": found.rows} if isinstance(found, SampleSize) else {"excess_error": found.value}
    summary: Summary = {"name": found.name, **value}
    if found.printed is not None:
        summary["printed"] = math.ceil(found.printed) if math.isfinite(found.printed) else None
    return summary | {"standing": found.standing, "note": found.note}


def _supported(model_class: ModelClass, question: Question, rows: int) -> Summary:
    best, confidence = question.best_error, question.confidence
    if question.certified_error is not None:
        best = question.supposed_error
    excess = support.supported_excess_error(model_class, rows, **question.suppositions)
    supported: Summary = {"excess_error": excess}
    promises = [
        planning.excess_promise(excess, best, confidence) if excess else "So few rows promise no error."
    ]
    if best is not None:
        bound = support.supported_certificate(
            model_class, rows, power=question.power, **question.suppositions
        )
        supported["certified_error"] = bound
        promises.append(planning.certificate_promise(bound, confidence, question.power))
    if question.has_goal:
        supported |= {"enough": _is_enough(model_class, question, rows)} | _largest(
            model_class, question, rows
        )
    published = support.published_excess_errors(model_class, rows, **question.suppositions)
    return {
        "rows": rows,
        "supported": supported,
        "promise": " ".join(promises),
        "assumptions": planning.assumptions(model_class, best, question.search_gap),
        "notes": (),
        "comparisons": [_comparison(found) for found in published],
    }


def _is_enough(model_class: ModelClass, question: Question, rows: int) -> bool:
    return support.is_met(support.goal_of(**_asked(question)), model_class, rows)


def _largest(model_class: ModelClass, question: Question, rows: int) -> Summary:
    largest: Summary = {}
    if isinstance(model_class, IntegerWeights | ScoreCards | RealWeights):
        largest["max_terms"] = support.supported_terms(model_class, rows, **_asked(question))
    if isinstance(model_class, IntegerWeights) and not model_class.ranges:
        bits = support.supported_bits(model_class, rows, **_asked(question))
        largest |= {"bits": bits, "max_weight": bits and 2 ** (bits - 1) - 1}
    return largest
