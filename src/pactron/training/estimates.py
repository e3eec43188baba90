"""Cross-validation of a whole fit: the one that is asked for, and the quick one of the default card."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pactron.base.control import Interrupts
from pactron.base.errors import DataError, PactronError
from pactron.base.memory import Memory
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.validation import CrossValidation
from pactron.evaluation.crossvalidation import USUAL_REPEATS, cross_validate
from pactron.search.problem import Effort, SearchSettings

# With more rows, another deal of the folds moves the estimates too little to be worth its time.
_MOST_ROWS_REPEATED = 2000

_QUICK_FOLDS = 5
# With so many rows, and so many of each class, a card from two thirds of them is as good as one from all.
_FOLDS_IF_LARGE, _MANY_ROWS, _MANY_OF_A_CLASS = 3, 20_000, 500
_FEWEST_OF_A_CLASS = 10
_FOLD_EFFORT = Effort(heuristics=0.2)  # A fold needs a good card and no proof.

Estimates = tuple[CrossValidation | None, str | None]  # With the reason why there are none.


@dataclass(frozen=True, eq=False)
class CrossValidator:
    """`learn` is the whole fit, and `settings` are those of the main search. Ctrl-C gives None."""

    learn: Callable[[Sample, SearchSettings], ModelRecord]
    training: Sample
    sampling: Sampling
    settings: SearchSettings
    interrupts: Interrupts

    def asked(self, folds: int, memory: Memory) -> Estimates:
        """The fits share a time limit as long as the main search's, or stop by work where that does."""
        training, limit = self.training, self.settings.time_limit
        worth_repeating = training.times is None and sum(training.class_sizes()) <= _MOST_ROWS_REPEATED
        repeats = USUAL_REPEATS if worth_repeating else 1
        fits = folds * repeats
        share = None if limit is None else limit * min(self.settings.threads, fits) / fits
        effort = None if self.settings.effort is None else _FOLD_EFFORT
        try:
            with memory.survived():
                return self._run(folds, repeats, SearchSettings(share, effort=effort)), None
        except DataError as error:
            return None, error.message
        return None, None

    def quick(self) -> Estimates:
        """Nobody asked for these, so they never fail a fit."""
        memory = Memory()
        try:
            with memory.survived():
                found = self._run(self._quick_folds(), 1, SearchSettings(None, effort=_FOLD_EFFORT))
                if found is not None and (found.failed or found.auc is None):
                    raise DataError("Some of the folds had rows of only one class, or gave no card.")
                return found, None
        except PactronError as error:
            return None, error.message
        return None, "Memory ran out."

    def _quick_folds(self) -> int:
        groups, codes = self.training.groups, self.training.labels.codes
        sizes = self.training.class_sizes()
        if groups is not None:
            sizes = [len(np.unique(groups[codes == label])) for label in range(len(sizes))]
        if min(sizes) < _FEWEST_OF_A_CLASS:
            units = "rows of" if groups is None else "groups with"
            raise DataError(f"It needs {_FEWEST_OF_A_CLASS} {units} each class, and one has {min(sizes)}.")
        is_large = self.training.table.rows >= _MANY_ROWS and min(sizes) >= _MANY_OF_A_CLASS
        return _FOLDS_IF_LARGE if is_large else _QUICK_FOLDS

    def _run(self, folds: int, repeats: int, settings: SearchSettings) -> CrossValidation | None:
        from pactron.search.find import one_blas_thread  # This loads Numba.

        def unless_stopped(rows: Sample) -> ModelRecord:
            if self.interrupts.pressed:
                raise KeyboardInterrupt
            return self.learn(rows, settings)

        try:
            with one_blas_thread():  # Or the first search to end would lift the limit for the others.
                found, _ = cross_validate(
                    unless_stopped,
                    self.training,
                    folds,
                    repeats,
                    seed=self.sampling.seed,
                    threads=self.settings.threads,
                    prevalence=self.sampling.prevalence,
                )
        except KeyboardInterrupt:
            if not self.interrupts.pressed:
                raise
            return None
        return None if self.interrupts.pressed else found
