"""What a pilot table suggests about a study: a card's error and cost. These are estimates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pactron.base.checks import whole
from pactron.base.errors import DataError
from pactron.base.events import ignore, listening
from pactron.core.certificate import Certificate
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.evaluation.confusion import count_errors
from pactron.search.problem import SearchSettings
from pactron.training.checked_options import CheckedOptions, search_settings
from pactron.training.train import train

FOLDS = 5
FEWEST_ROWS = 20


@dataclass(frozen=True)
class Pilot:
    """`error` is the true error to suppose; it and `cross_validated_error` are None unless asked for."""

    rows: int
    training_error: float
    certificate: Certificate
    finished: bool
    cross_validated_error: float | None = None
    error: float | None = None


def run_pilot(
    sample: Sample, options: CheckedOptions, time_limit: float | None, seed: int, *, estimate_error: bool
) -> Pilot:
    rows, seed = sample.table.rows, whole("seed", seed, 0)
    if rows < FEWEST_ROWS:
        raise DataError(f"A pilot needs at least {FEWEST_ROWS} rows; this one has {rows}.")
    settings = search_settings(time_limit, -1)
    if estimate_error and settings.time_limit is not None:
        settings = replace(settings, time_limit=settings.time_limit / (FOLDS + 1))
    model = _fit(sample, options, settings)
    assert model.training is not None and model.certificate is not None
    errors, finished = model.training.errors, _is_proven(model)
    if not estimate_error:
        return Pilot(rows, errors / rows, model.certificate, finished)
    unseen, all_finished = _cross_validated_errors(sample, options, settings, seed)
    # One more error keeps a lucky pilot from passing for a problem with no noise.
    error = math.ceil((max(errors, unseen) + 1) / (rows + 2) * 10**4) / 10**4
    return Pilot(rows, errors / rows, model.certificate, finished and all_finished, unseen / rows, error)


def _is_proven(model: ModelRecord) -> bool:
    return all(proof.status == "optimal" for proof in model.proofs)


def _fit(sample: Sample, options: CheckedOptions, settings: SearchSettings) -> ModelRecord:
    fit = train(sample, options, settings)
    if fit.stopped:
        raise KeyboardInterrupt
    return fit.model


def _cross_validated_errors(
    sample: Sample, options: CheckedOptions, settings: SearchSettings, seed: int
) -> tuple[int, bool]:
    """The errors on rows that each fit left out, and whether every search finished."""
    if min(size for size in sample.class_sizes() if size) < 2:
        raise DataError(
            "A class of the pilot has a single row, too few to cross-validate; give a guess at the error."
        )
    shuffled = np.random.default_rng(seed).permutation(sample.table.rows)
    # Dealing out one class after the other leaves every class in every fit.
    folds = np.empty_like(shuffled)
    folds[shuffled[np.argsort(sample.labels.codes[shuffled], kind="stable")]] = np.arange(len(folds)) % FOLDS
    errors, finished = 0, True
    for fold in range(FOLDS):
        kept, left_out = (sample.take(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold))
        with listening(ignore):  # The fit to all rows has given them.
            model = _fit(kept, options, settings)
        errors += count_errors(model.cards, left_out)
        finished = finished and _is_proven(model)
    return errors, finished
