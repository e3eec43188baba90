"""Planning from a pilot table: fit a card to it, and take the card's error and cost as estimates."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pactron.assessment.confusion import confusion, rows_and_errors
from pactron.assessment.sampling import Part
from pactron.cli.model_class import DEFAULT_TERMS, ClassOptions
from pactron.cli.output import note
from pactron.cli.plan_answers import Question, Summary, answer, answer_holdout
from pactron.cli.reading import print_notes
from pactron.core.certificate import Certificate
from pactron.core.checks import check_positive, whole
from pactron.core.errors import DataError, PactronWarning, UsageError
from pactron.core.record import ModelRecord
from pactron.search.problem import Effort
from pactron.tables.datasets import read_training
from pactron.tables.options import Reading
from pactron.theory.classes import IntegerWeights, ModelClass, RealWeights, StatedCost
from pactron.training.options import Options
from pactron.training.sample import Sample
from pactron.training.workflow import train

FOLDS = 5
FEWEST_ROWS = 20


@dataclass(frozen=True)
class Pilot:
    paths: Sequence[str]
    target: str | None
    positive: Sequence[str]
    ignore: Sequence[str]
    reading: Reading
    time_limit: float
    seed: int

    def __post_init__(self) -> None:
        check_positive("--time-limit", self.time_limit, zero=True)
        whole("--seed", self.seed, 0)

    def read(self) -> Sample:
        if self.target is None:
            raise UsageError("Name the pilot's outcome with --target.")
        dataset = read_training(
            self.paths, self.target, positive=self.positive, ignore=self.ignore, reading=self.reading
        )
        print_notes(dataset.notes)
        if dataset.table.rows < FEWEST_ROWS:
            raise DataError(f"A pilot needs at least {FEWEST_ROWS} rows; this one has {dataset.table.rows}.")
        return Sample.from_dataset(dataset)


def answer_from_pilot(
    pilot: Pilot, named: ClassOptions, question: Question, holdout_models: int | None
) -> Summary:
    """The pilot supplies what the options leave open: the best error, and the cost if no class is named."""
    model_class = named.model_class() if set(named.given) - {"max_terms", "max_weight"} else None
    if question.best_error is not None and (model_class is not None or holdout_models is not None):
        raise UsageError("The options leave nothing for the pilot to estimate; drop --pilot or --best-error.")
    options, sample = _fit_options(named, model_class), pilot.read()
    note("Fitting the pilot table...")
    effort = Effort(pilot.time_limit / (1 if question.best_error is not None else FOLDS + 1))
    model = _fit(sample, options, effort)
    assert model.training is not None and model.certificate is not None
    rows, errors, finished = model.training.rows, model.training.errors, _is_finished(model)
    estimates: Summary = {"rows": rows, "training_error": errors / rows, "cross_validated_error": None}
    if question.best_error is None:
        unseen, all_finished = _cross_validated_errors(sample, options, effort, pilot.seed)
        # One more error keeps a lucky pilot from passing for a problem with no noise.
        error = math.ceil((max(errors, unseen) + 1) / (rows + 2) * 10**4) / 10**4
        _check_goal(question, error)
        question, finished = replace(question, best_error=error), finished and all_finished
        estimates |= {
            "cross_validated_error": unseen / rows,
            "standard_error": math.sqrt(error * (1 - error) / rows),
        }
    estimates |= {"finished": finished, "cost_nats": None}
    if holdout_models is not None:
        summary = answer_holdout(question, holdout_models)
    elif model_class is not None:
        summary = answer(model_class, question)
    else:
        summary, estimates["cost_nats"] = (
            _answer_at_cost(model.certificate, question),
            model.certificate.cost_nats,
        )
    return summary | {"pilot": estimates}


def _fit_options(named: ClassOptions, model_class: ModelClass | None) -> Options:
    if isinstance(model_class, IntegerWeights | RealWeights):
        intercept = max(map(abs, model_class.intercept)) if isinstance(model_class, IntegerWeights) else None
        return Options(model_class.terms, named.weight, intercept, numeric="raw")
    return Options(named.terms(DEFAULT_TERMS), named.weight)


def _fit(sample: Sample, options: Options, effort: Effort) -> ModelRecord:
    fit = train(sample, options, effort)
    if fit.stopped:
        raise KeyboardInterrupt
    return fit.model


def _is_finished(model: ModelRecord) -> bool:
    return all(proof.status == "optimal" for proof in model.proofs)


def _cross_validated_errors(sample: Sample, options: Options, effort: Effort, seed: int) -> tuple[int, bool]:
    """The errors on rows that each fit left out, and whether every search finished."""
    if min(size for size in sample.class_sizes() if size) < 2:
        raise DataError(
            "A class of the pilot has a single row, too few to cross-validate; give --best-error."
        )
    shuffled = np.random.default_rng(seed).permutation(sample.table.rows)
    # Dealing out one class after the other leaves every class in every fit.
    folds = np.empty_like(shuffled)
    folds[shuffled[np.argsort(sample.labels.codes[shuffled], kind="stable")]] = np.arange(len(folds)) % FOLDS
    errors, finished = 0, True
    for fold in range(FOLDS):
        kept, left_out = (
            sample.take(Part(np.flatnonzero(rows), None)) for rows in (folds != fold, folds == fold)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PactronWarning)  # The fit to all rows has given them.
            model = _fit(kept, options, effort)
        errors += rows_and_errors(confusion(model.cards, left_out.table, left_out.labels))[1]
        finished = finished and _is_finished(model)
    return errors, finished


def _check_goal(question: Question, error: float) -> None:
    if question.certified_error is not None and question.certified_error <= error:
        raise DataError(
            f"The pilot suggests a true error of {error:g}, so no number of rows would certify "
            f"{question.certified_error:g}; aim higher, or suppose a lower --best-error."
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
