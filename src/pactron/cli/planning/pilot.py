"""Planning from a pilot table: fit a card to it, and take the card's error and cost as estimates."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pactron.cli.output import print_notes
from pactron.cli.planning.answers import Question, Summary, answer, answer_test_set
from pactron.cli.planning.classes import DEFAULT_TERMS, ClassOptions
from pactron.core.certificate import Certificate
from pactron.core.errors import DataError, UsageError
from pactron.core.progress import announce
from pactron.core.sample import Sample
from pactron.tables.for_training import read_training
from pactron.tables.options import ReadOptions
from pactron.theory.classes import IntegerWeights, ModelClass, RealWeights, StatedCost
from pactron.training.options import Options
from pactron.training.pilot import run_pilot


def read_pilot(
    paths: Sequence[str],
    target: str | None,
    positive: Sequence[str],
    ignore: Sequence[str],
    reading: ReadOptions,
) -> Sample:
    if target is None:
        raise UsageError("Name the pilot's outcome with --target.")
    dataset = read_training(paths, target, positive=positive, ignore=ignore, reading=reading)
    print_notes(dataset.notes)
    return dataset


def answer_from_pilot(
    sample: Sample,
    named: ClassOptions,
    question: Question,
    test_set_models: int | None,
    time_limit: float | None,
    seed: int,
) -> Summary:
    """The pilot supplies what the options leave open: the error, and the cost if no class is named."""
    model_class = named.model_class() if set(named.given) - {"max_terms", "max_weight"} else None
    guessed = question.best_error is not None
    if guessed and (model_class is not None or test_set_models is not None):
        raise UsageError("The options leave nothing for the pilot to estimate; drop --pilot or your guess.")
    announce("Fitting the pilot table...")
    pilot = run_pilot(sample, _fit_options(named, model_class), time_limit, seed, estimate_error=not guessed)
    estimates: Summary = {
        "rows": pilot.rows,
        "training_error": pilot.training_error,
        "cross_validated_error": pilot.cross_validated_error,
        "standard_error": pilot.error and math.sqrt(pilot.error * (1 - pilot.error) / pilot.rows),
        "finished": pilot.finished,
        "cost_nats": None,
    }
    if pilot.error is not None:
        _check_goal(question, pilot.error)
        question = replace(question, best_error=pilot.error)
    if test_set_models is not None:
        summary = answer_test_set(question, test_set_models)
    elif model_class is not None:
        summary = answer(model_class, question)
    else:
        summary = _answer_at_cost(pilot.certificate, question)
        estimates["cost_nats"] = pilot.certificate.cost_nats
    return summary | {"pilot": estimates}


def _fit_options(named: ClassOptions, model_class: ModelClass | None) -> Options:
    if isinstance(model_class, IntegerWeights | RealWeights):
        intercept = max(map(abs, model_class.intercept)) if isinstance(model_class, IntegerWeights) else None
        return Options(model_class.terms, named.weight, intercept, numeric="raw")
    return Options(named.terms(DEFAULT_TERMS), named.weight)


def _check_goal(question: Question, error: float) -> None:
    if question.certified_error is not None and question.certified_error <= error:
        raise DataError(
            f"The pilot suggests a true error of {error:g}, so no number of rows would certify "
            f"{question.certified_error:g}; allow a larger error, or give a lower guess of your own."
        )


def _answer_at_cost(certificate: Certificate, question: Question) -> Summary:
    """A level that is named by a row costs ln(rows), so the cost and the rows are raised in turn."""
    named_rows = certificate.rows - certificate.trials
    rows = question.rows or certificate.rows
    while True:
        nats = certificate.cost_nats + named_rows * math.log(max(1, rows / certificate.rows))
        summary = answer(StatedCost(math.ceil(nats * 100) / 100), question)
        if summary["rows"] <= rows or not named_rows:
            return summary
        rows = summary["rows"]
