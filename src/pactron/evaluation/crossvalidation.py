"""Estimates for a whole way of fitting, by repeating it on all but one fold of the rows at a time."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Floats
from pactron.base.checks import whole
from pactron.base.errors import DataError
from pactron.core.cards import columns_of
from pactron.core.record import Sampling
from pactron.core.sample import Sample
from pactron.core.validation import CrossValidation
from pactron.evaluation import measures
from pactron.evaluation.confusion import judged
from pactron.evaluation.measures import auc, risks_by_score
from pactron.evaluation.population import class_factors, confusion_mass, population_of, stored
from pactron.evaluation.refits import Learner, for_estimates, run_fits, stability
from pactron.evaluation.scored_rows import Tally, ratio, rows_by_score
from pactron.evaluation.sizes import Areas, areas, ladder_of
from pactron.evaluation.splits import Folds, deal
from pactron.options.fit import USUAL_FOLDS

USUAL_REPEATS = 5


@dataclass(frozen=True, eq=False)
class _Outcome:
    """One fit on its left-out rows. `tally`, `risks` and `by_size` need two classes."""

    columns: list[str]
    finished: bool
    confusion: Floats
    unanswered: int
    tally: Tally | None = None
    risks: Floats | None = None
    by_size: Areas | None = None


def cross_validate(
    learn: Learner,
    sample: Sample,
    folds: int = USUAL_FOLDS,
    repeats: int = USUAL_REPEATS,
    *,
    seed: int = 0,
    threads: int = 1,
    prevalence: float | None = None,
) -> tuple[CrossValidation, list[Areas]]:
    """The estimates, which follow counts and weights, and each fit's left-out AUC at each size."""
    folds, repeats = whole("cross_validate", folds, 2), whole("repeats", repeats, 1)
    dealt = deal(sample, folds, repeats, whole("seed", seed, 0, 2**64 - 1))
    sampling = for_estimates(seed, prevalence)
    fits = [partial(_fit, learn, each, fold, sampling) for each in dealt for fold in range(folds)]
    outcomes = [each for each in run_fits(fits, threads, "Cross-validating") if each is not None]
    found = _summary(outcomes, folds, repeats, sampling)
    by_size = [outcome.by_size for outcome in outcomes if outcome.by_size]
    return replace(found, population=stored(population_of(sample, sampling))), by_size


def _fit(learn: Learner, folds: Folds, fold: int, sampling: Sampling) -> _Outcome:
    training, left_out = folds.split(fold)
    model = learn(training)
    predicted, unanswered = judged(model, left_out, sampling)
    finished = model.status in (None, "optimal", "optimal_per_card", "work_limit")
    outcome = partial(_Outcome, columns_of(model.cards), finished, unanswered=left_out.rows_among(unanswered))
    if len(left_out.labels.target.classes) > 2:
        return outcome(confusion_mass(predicted, left_out, sampling))
    rows = rows_by_score(model, left_out, sampling)
    return outcome(
        np.reshape(rows.weighed.parts(rows.weighed.place(0)), (2, 2)),
        tally=rows.weighed,
        risks=risks_by_score(model, rows),
        by_size=areas(ladder_of(model, training, sampling), model, left_out, sampling),
    )


def _summary(outcomes: list[_Outcome], folds: int, repeats: int, sampling: Sampling) -> CrossValidation:
    confusion = np.sum([outcome.confusion for outcome in outcomes], axis=0)
    if not confusion.any():
        raise DataError("In no fold were the left-out rows followed until the horizon.")
    factors = class_factors(confusion.sum(axis=1), sampling.prevalence)[:, None]
    if sampling.prevalence is not None:
        confusion = confusion * factors
    rates = [
        ratio(row[label], row.sum()) if len(confusion) == 2 else None for label, row in enumerate(confusion)
    ]
    tallies = [outcome.tally for outcome in outcomes if outcome.tally is not None]
    aucs = [area for area in map(auc, tallies) if area is not None]
    by_fold = [outcome.risks for outcome in outcomes if outcome.risks is not None]
    brier = log_loss = slope = None
    if len(by_fold) == len(outcomes):
        risks, mass = (np.concatenate(by_fold), np.hstack([tally.answered for tally in tallies]) * factors)
        brier, log_loss = measures.brier(risks, mass), measures.log_loss(risks, mass)
        if any(outcome.columns for outcome in outcomes):  # Otherwise the risks differ only by fold.
            slope = measures.slope_and_intercept(risks, mass)[0]
    return CrossValidation(
        folds=folds,
        repeats=repeats,
        seed=sampling.seed,
        error=float((confusion.sum() - confusion.trace()) / confusion.sum()),
        sensitivity=rates[1],
        specificity=rates[0],
        auc=ratio(sum(aucs), len(aucs)),
        brier=brier,
        log_loss=log_loss,
        calibration_slope=slope,
        stability=stability([outcome.columns for outcome in outcomes]),
        unfinished=sum(not outcome.finished for outcome in outcomes),
        failed=folds * repeats - len(outcomes),
        unanswered=sum(outcome.unanswered for outcome in outcomes) or None,
    )
