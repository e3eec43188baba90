"""Cross-validation as a part of a fit: how often the fit is repeated, and how long each repeat may take."""

from collections.abc import Callable

from pactron.core.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.core.interrupts import Interrupts
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.validation import CrossValidation
from pactron.search.problem import SearchSettings
from pactron.validation.crossvalidation import USUAL_REPEATS, cross_validate
from pactron.validation.folds import deal

# With more rows, another deal of the folds moves the estimates too little to be worth its time.
_MOST_ROWS_REPEATED = 2000


def check_folds(training: Sample, folds: int, declared: HypothesisClass) -> None:
    """Before the search, so that a refusal loses no work."""
    if declared.near is not None and not declared.near.fixed_beforehand:
        raise UsageError(
            "cross_validate would flatter this fit, as the starting card may have seen the left-out rows."
        )
    deal(training, folds, 1, 0)


def cross_validated(
    learn: Callable[[Sample, SearchSettings], ModelRecord],
    training: Sample,
    folds: int,
    seed: int,
    settings: SearchSettings,
    interrupts: Interrupts,
) -> CrossValidation | None:
    """The fits share a time limit as long as the main search's, and have a thread each. None after Ctrl-C."""
    repeats = USUAL_REPEATS if sum(training.class_sizes()) <= _MOST_ROWS_REPEATED else 1
    fits, limit = folds * repeats, settings.time_limit
    threads = min(settings.threads, fits)
    short = SearchSettings(None if limit is None else limit * threads / fits, 1)

    def unless_stopped(rows: Sample) -> ModelRecord:
        if interrupts.pressed:
            raise KeyboardInterrupt
        return learn(rows, short)

    try:
        found = cross_validate(unless_stopped, training, folds, repeats, seed=seed, threads=threads)
    except KeyboardInterrupt:
        if not interrupts.pressed:
            raise
        return None
    return None if interrupts.pressed else found
