"""What a study's designer asks about the error, and the plan that answers it or what its rows support."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.events import warn
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory import planning, studies, support
from pactron.theory.checks import check_margin
from pactron.theory.goals import check_suppositions
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, ScoreCards, StatedCost
from pactron.theory.planning import Plan
from pactron.theory.standing import FormulaValue
from pactron.wording.numbers import percent_exact


@dataclass(frozen=True)
class Question:
    """A goal for the error, or with `rows` what those support.

    `test_models` asks about test rows for so many finished models, and `best_error` is then their true
    error. `develop` asks for training rows and test rows together.
    """

    rows: int | None
    excess_error: float | None
    certified_error: float | None
    best_error: float | None
    search_gap: float
    confidence: float
    power: float
    test_models: int | None = None
    develop: bool = False

    def __post_init__(self) -> None:
        check_suppositions(self.best_error or 0.0, self.search_gap, self.confidence, self.power)
        if self.rows is not None:
            whole("rows", self.rows, 1)
        if self.excess_error is not None:
            check_margin("excess_error", self.excess_error)
        if self.certified_error is not None:
            check_rate("certified_error", self.certified_error)
        if self.develop and (self.certified_error is None or self.rows is not None):
            raise UsageError(
                f"{mention('develop')} needs a {mention('certified_error')} or {mention('rule_out')}, and "
                f"takes no {mention('rows')}."
            )
        if not self.develop and self.excess_error is not None and self.certified_error is not None:
            raise UsageError(
                f"Plan for one goal at a time: {mention('excess_error')} or {mention('certified_error')}."
            )
        if self.rows is None and not self.has_goal:
            raise UsageError(
                f"Give a goal, such as {mention('certified_error', '20%')}, or ask what some "
                f"{mention('rows')} support."
            )
        if (error := max(self.certified_error or 0, self.best_error or 0)) > 0.5:
            warn(
                f"Plans take errors. If {percent_exact(error)} is an accuracy, the error is "
                f"{percent_exact(float(1 - as_fraction(error)))}."
            )

    @property
    def has_goal(self) -> bool:
        return self.excess_error is not None or self.certified_error is not None

    @property
    def supposed_error(self) -> float:
        if self.best_error is None:
            guess = mention("best_error" if self.test_models is None else "true_error")
            raise UsageError(
                f"A certificate follows the errors made, so its plan needs a {guess} to suppose."
            )
        return self.best_error

    @property
    def suppositions(self) -> dict[str, Any]:
        return {"best_error": self.best_error, "search_gap": self.search_gap, "confidence": self.confidence}

    @property
    def goal(self) -> dict[str, Any]:
        """The arguments that the functions of `theory.support` take."""
        errors = {"excess_error": self.excess_error, "certified_error": self.certified_error}
        return errors | self.suppositions | {"power": self.power}


class Supported(TypedDict, total=False):
    """A figure is absent if it was not asked for, and None if the rows support nothing."""

    excess_error: float | None
    certified_error: float
    enough: bool
    max_terms: int | None
    bits: int | None
    max_weight: int | None
    sensitivity: float | None
    specificity: float | None


@dataclass(frozen=True)
class Support:
    """What a given number of rows supports."""

    rows: int
    supported: Supported
    promise: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...] = ()
    comparisons: tuple[FormulaValue, ...] = ()
    estimated: bool = False

    def as_estimate(self, reason: str) -> Self:
        promise = planning.estimated_promise(self.promise, self.estimated, reason)
        return replace(self, promise=promise, estimated=True)


@dataclass(frozen=True)
class Answer:
    """A finished model has no `model_class`."""

    question: Question
    model_class: ModelClass | None
    result: Plan | Support


def answer(model_class: ModelClass | None, question: Question) -> Answer:
    if model_class is None:
        return Answer(question, None, _for_test_rows(question))
    if question.rows is None:
        return Answer(question, model_class, _plan(model_class, question))
    return Answer(question, model_class, _support(model_class, question, question.rows))


def _plan(model_class: ModelClass, question: Question) -> Plan:
    if question.certified_error is None:
        assert question.excess_error is not None
        return planning.plan_excess_error(model_class, question.excess_error, **question.suppositions)
    supposed = question.suppositions | {"best_error": question.supposed_error, "power": question.power}
    if question.develop:
        return studies.plan_study(
            model_class, question.certified_error, excess_error=question.excess_error, **supposed
        )
    return planning.plan_certificate(model_class, question.certified_error, **supposed)


def _for_test_rows(question: Question) -> Plan | Support:
    error, confidence, power = question.supposed_error, question.confidence, question.power
    models = whole("models", question.test_models, 1)
    if question.rows is None:
        assert question.certified_error is not None
        return studies.plan_test_set(
            question.certified_error, true_error=error, models=models, confidence=confidence, power=power
        )
    cost = StatedCost(math.log(models))
    bound = support.supported_certificate(cost, question.rows, power=power, **question.suppositions)
    supported = Supported(certified_error=bound)
    if question.certified_error is not None:
        supported["enough"] = _is_enough(cost, question, question.rows)
    promise = planning.certificate_promise(bound, confidence, power)
    return Support(question.rows, supported, promise, studies.holdout_assumptions(error, models))


def _support(model_class: ModelClass, question: Question, rows: int) -> Support:
    best, confidence = question.best_error, question.confidence
    if question.certified_error is not None:
        best = question.supposed_error
    excess = support.supported_excess_error(model_class, rows, **question.suppositions)
    supported = Supported(excess_error=excess)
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
        supported["enough"] = _is_enough(model_class, question, rows)
        supported |= _largest(model_class, question, rows)
    published = support.published_excess_errors(model_class, rows, **question.suppositions)
    assumptions = planning.assumptions(model_class, best, question.search_gap, certified=best is not None)
    found = Support(rows, supported, " ".join(promises), assumptions, (), tuple(published))
    return found.as_estimate(planning.COST_UNKNOWN) if isinstance(model_class, StatedCost) else found


def _is_enough(model_class: ModelClass, question: Question, rows: int) -> bool:
    return support.is_met(support.goal_of(**question.goal), model_class, rows)


def _largest(model_class: ModelClass, question: Question, rows: int) -> Supported:
    largest = Supported()
    if isinstance(model_class, IntegerWeights | ScoreCards | RealWeights):
        largest["max_terms"] = support.supported_terms(model_class, rows, **question.goal)
    if isinstance(model_class, IntegerWeights) and not model_class.ranges:
        bits = support.supported_bits(model_class, rows, **question.goal)
        largest |= {"bits": bits, "max_weight": bits and 2 ** (bits - 1) - 1}
    return largest
