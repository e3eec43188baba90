"""Planning from a pilot table: fit a card to it, and take the card's error and cost as estimates."""

import math
from dataclasses import dataclass, replace

from pactron.base.errors import DataError, UsageError
from pactron.base.events import Started, send
from pactron.base.messages import mention
from pactron.core.certificate import Certificate
from pactron.core.sample import Sample
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, StatedCost
from pactron.theory.study import StudyPlan
from pactron.training.checked_options import CheckedOptions
from pactron.training.pilot import run_pilot
from pactron.wording.numbers import percent
from pactron.workflows.planning.answers import Answer, Support, answer
from pactron.workflows.planning.question import Question


@dataclass(frozen=True)
class PilotEstimates:
    """`constant_error` is the error of always answering with the commonest class."""

    rows: int
    training_error: float
    cross_validated_error: float | None
    standard_error: float | None
    finished: bool
    cost_nats: float | None
    constant_error: float
    warning: str | None


def answer_from_pilot(
    sample: Sample,
    model_class: ModelClass | None,
    card: CheckedOptions,
    question: Question,
    time_limit: float | None,
    seed: int,
) -> tuple[Answer, PilotEstimates]:
    """The pilot supplies what is left open: the error, and the cost if there is no `model_class`.

    `card` has the limits of the card that is fitted to the pilot.
    """
    guessed = question.best_error is not None
    at_cost = model_class is None and question.test_models is None
    if guessed and not at_cost:
        raise UsageError(
            f"The options leave nothing for the pilot to estimate; drop {mention('pilot')} or your guess."
        )
    send(Started("Fitting the pilot table..."))
    pilot = run_pilot(sample, _fit_options(card, model_class), time_limit, seed, estimate_error=not guessed)
    if pilot.error is not None:
        _check_goal(question, pilot.error)
        question = replace(question, best_error=pilot.error)
    found = _answer_at_cost(pilot.certificate, question) if at_cost else answer(model_class, question)
    constant_error = (pilot.rows - max(sample.class_sizes())) / pilot.rows
    return found, PilotEstimates(
        pilot.rows,
        pilot.training_error,
        pilot.cross_validated_error,
        pilot.error and math.sqrt(pilot.error * (1 - pilot.error) / pilot.rows),
        pilot.finished,
        pilot.certificate.cost_nats if at_cost else None,
        constant_error,
        _warning_of_constant(found, constant_error),
    )


def _fit_options(card: CheckedOptions, model_class: ModelClass | None) -> CheckedOptions:
    if isinstance(model_class, IntegerWeights | RealWeights):
        intercept = max(map(abs, model_class.intercept)) if isinstance(model_class, IntegerWeights) else None
        return CheckedOptions(
            model_class.terms, max_weight=card.max_weight, max_intercept=intercept, numeric="raw"
        )
    return card


def _warning_of_constant(found: Answer, constant_error: float) -> str | None:
    question = found.question
    if question.certified_error is not None:
        aim = question.certified_error
    elif question.excess_error is not None:
        aim = question.supposed_error + question.excess_error
    else:
        assert isinstance(found.result, Support)
        aim = found.result.supported["certified_error"]
    if aim < constant_error:
        return None
    return (
        f"An error of {percent(aim)} is no better than a constant answer: always giving the commonest class "
        f"errs on {percent(constant_error)} of the pilot. Aim below that or, for a rare outcome, plan with "
        f"{mention('rule_out')}."
    )


def _check_goal(question: Question, error: float) -> None:
    if question.certified_error is not None and question.certified_error <= error:
        raise DataError(
            f"The pilot suggests a true error of {error:g}, so no number of rows would certify "
            f"{question.certified_error:g}; allow a larger error, or give a lower guess of your own."
        )


def _answer_at_cost(certificate: Certificate, question: Question) -> Answer:
    """A level that is named by a row costs ln(rows), so the cost and the rows are raised in turn."""
    named_rows = certificate.rows - certificate.trials
    rows = question.rows or certificate.rows
    while True:
        nats = certificate.cost_nats + named_rows * math.log(max(1, rows / certificate.rows))
        found = answer(StatedCost(math.ceil(nats * 100) / 100), question)
        training = found.result.development if isinstance(found.result, StudyPlan) else found.result
        if training.rows <= rows or not named_rows:
            return found
        rows = training.rows
