"""Planning from a pilot table: fit a card to it, and take the card's error and cost as estimates."""

import math
from dataclasses import dataclass, replace

from pactron.base.checks import whole
from pactron.base.errors import DataError, UsageError
from pactron.base.events import Started, ignore, listening, send
from pactron.base.messages import Message, mention
from pactron.core.certificate import Certificate
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.specs import unanswered_rows
from pactron.evaluation.confusion import confusion, rows_and_errors
from pactron.evaluation.gate import Fitting, judge
from pactron.evaluation.splits import deal, independent_rows
from pactron.options.fit import FitOptions
from pactron.options.planning import PlanOptions
from pactron.options.reading import ReadOptions
from pactron.search.problem import SearchSettings
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, StatedCost
from pactron.theory.studies import StudyPlan
from pactron.training.checked_options import CheckedOptions, search_settings
from pactron.training.train import train
from pactron.wording.numbers import percent
from pactron.workflows.planning.count import class_options, planned_class, term_limit, weight_limit
from pactron.workflows.planning.questions import Answer, Question, Support, answer
from pactron.workflows.table_rows import TableRows

FOLDS = 5
FEWEST_ROWS = 20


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
    warning: Message | None


@dataclass(frozen=True)
class _PilotFit:
    """`error` is the true error to suppose; it and `cross_validated_error` are None unless asked for."""

    training_error: float
    certificate: Certificate
    finished: bool
    cross_validated_error: float | None = None
    error: float | None = None


def answer_from_pilot(
    options: PlanOptions, reading: ReadOptions, question: Question
) -> tuple[Answer, PilotEstimates]:
    """The pilot supplies what is left open: the error, and the cost if the options name no class."""
    sample = _independent_pilot(_read(options, reading), options.seed)
    rows = sample.table.rows
    model_class = (
        planned_class(options) if set(class_options(options)) - {"max_terms", "max_weight"} else None
    )
    card = _card_limits(options, model_class)
    guessed = question.best_error is not None
    at_cost = model_class is None and question.test_models is None
    if guessed and not at_cost:
        raise UsageError(
            f"The options leave nothing for the pilot to estimate; drop {mention('pilot')} or your guess."
        )
    send(Started("Fitting the pilot table..."))
    pilot = _fit_pilot(sample, card, options.time_limit, options.seed, estimate_error=not guessed)
    if pilot.error is not None:
        _check_goal(question, pilot.error)
        question = replace(question, best_error=pilot.error)
    found = _answer_at_cost(pilot.certificate, question) if at_cost else answer(model_class, question)
    constant_error = (rows - max(sample.class_sizes())) / rows
    return found, PilotEstimates(
        rows,
        pilot.training_error,
        pilot.cross_validated_error,
        pilot.error and math.sqrt(pilot.error * (1 - pilot.error) / rows),
        pilot.finished,
        pilot.certificate.cost_nats if at_cost else None,
        constant_error,
        _warning_of_constant(found, constant_error),
    )


def _read(options: PlanOptions, reading: ReadOptions) -> Sample:
    if options.target is None:
        raise UsageError(f"Name the pilot's outcome with {mention('target')}.")
    labels = FitOptions(target=options.target, positive=options.positive, ignore=options.ignore)
    return TableRows(options.pilot, reading).with_known_outcomes(labels)


def _card_limits(options: PlanOptions, model_class: ModelClass | None) -> CheckedOptions:
    weight = weight_limit(options)
    if not isinstance(model_class, IntegerWeights | RealWeights):
        return CheckedOptions(objective="errors", max_terms=term_limit(options), max_weight=weight)
    intercept = max(map(abs, model_class.intercept)) if isinstance(model_class, IntegerWeights) else None
    return CheckedOptions(
        max_terms=model_class.terms, max_weight=weight, max_intercept=intercept, numeric="raw"
    )


def _independent_pilot(sample: Sample, seed: int) -> Sample:
    """A plan counts independent rows, so of related ones it takes one from each group."""
    verdict = judge(Fitting(can_hold_out=False), sample, Sampling())
    if not verdict.certifies:
        raise DataError(f"{verdict.reason} Give a pilot with one row of each independent unit.")
    rows = independent_rows(verdict.rows, whole("seed", seed, 0))
    return replace(rows, groups=None, repaired=None, cautions=(), relatedness=None)


def _fit_pilot(
    sample: Sample, card: CheckedOptions, time_limit: float | None, seed: int, *, estimate_error: bool
) -> _PilotFit:
    rows, seed = sample.table.rows, whole("seed", seed, 0)
    if rows < FEWEST_ROWS:
        raise DataError(f"A pilot needs at least {FEWEST_ROWS} rows; this one has {rows}.")
    settings = search_settings(time_limit, -1)
    if estimate_error and settings.time_limit is not None:
        settings = replace(settings, time_limit=settings.time_limit / (FOLDS + 1))
    model = _fit(sample, card, settings)
    assert model.training is not None and model.certificate is not None
    errors, finished = model.training.errors, _is_proven(model)
    if not estimate_error:
        return _PilotFit(errors / rows, model.certificate, finished)
    unseen, all_finished = _cross_validated_errors(sample, card, settings, seed)
    # One more error keeps a lucky pilot from passing for a problem with no noise.
    error = math.ceil((max(errors, unseen) + 1) / (rows + 2) * 10**4) / 10**4
    return _PilotFit(errors / rows, model.certificate, finished and all_finished, unseen / rows, error)


def _fit(sample: Sample, card: CheckedOptions, settings: SearchSettings) -> ModelRecord:
    fit = train(sample, replace(card, independent=True), settings)  # The whole pilot has passed the gate.
    if fit.stopped:
        raise KeyboardInterrupt
    return fit.model


def _is_proven(model: ModelRecord) -> bool:
    return all(proof.status == "optimal" for proof in model.proofs)


def _cross_validated_errors(
    sample: Sample, card: CheckedOptions, settings: SearchSettings, seed: int
) -> tuple[int, bool]:
    """The errors on rows that each fit left out, and whether every search finished."""
    if min(size for size in sample.class_sizes() if size) < 2:
        raise DataError(
            "A class of the pilot has a single row, too few to cross-validate; give a guess at the error."
        )
    (folds,) = deal(sample, FOLDS, 1, seed)
    errors, finished = 0, True
    for kept, left_out in map(folds.split, range(FOLDS)):
        with listening(ignore):  # The fit to all rows has given the warnings.
            model = _fit(kept, card, settings)
        counted = confusion(model.cards, left_out, unanswered_rows(model, left_out.table))
        errors += rows_and_errors(counted)[1]
        finished = finished and _is_proven(model)
    return errors, finished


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


def _warning_of_constant(found: Answer, constant_error: float) -> Message | None:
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
    return Message(
        f"An error of {percent(aim)} is no better than a constant answer: always giving the commonest class "
        f"errs on {percent(constant_error)} of the pilot. Aim below that or, for a rare outcome, plan with "
        f"{mention('rule_out')}."
    )
