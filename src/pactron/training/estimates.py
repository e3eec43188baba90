"""Estimates from repeating a whole fit: by cross-validation, without each centre, and by the bootstrap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from pactron.base.blas import one_blas_thread
from pactron.base.control import Interrupts
from pactron.base.errors import DataError, PactronError, UsageError
from pactron.base.memory import Memory
from pactron.base.messages import Message, mention, quoted
from pactron.core.centres import Centre, Centres
from pactron.core.claims import amended
from pactron.core.disclosure import LEAST_ROWS, placeholder
from pactron.core.periods import Period
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.evaluation.bootstrap import bootstrap
from pactron.evaluation.centres import centres_in
from pactron.evaluation.crossvalidation import USUAL_REPEATS, cross_validate
from pactron.evaluation.left_out_centres import leave_out_centres
from pactron.evaluation.measures import risks_by_score
from pactron.evaluation.periods import by_period
from pactron.evaluation.refits import Learner, for_estimates
from pactron.evaluation.scored_rows import rows_by_score
from pactron.evaluation.sizes import Areas, auc_by_size
from pactron.evaluation.splits import deal
from pactron.evaluation.widths import MOST_FOLDS, Path, judge_by_refits, judge_on_holdout
from pactron.search.problem import Effort, SearchSettings
from pactron.training.checked_options import CheckedOptions
from pactron.training.near import Start
from pactron.wording.widths import notes_on_widths

# With more rows, another deal of the folds moves the estimates too little to be worth its time.
_MOST_ROWS_REPEATED = 2000

_QUICK_FOLDS = 5
# With so many rows, and so many of each class, a card from two thirds of them is as good as one from all.
_FOLDS_IF_LARGE, _MANY_ROWS, _MANY_OF_A_CLASS = 3, 20_000, 500
_FEWEST_OF_A_CLASS = 10
_FOLD_EFFORT = Effort(heuristics=0.2)  # A fold needs a good card and no proof.
# These stop by work, as a share of a time limit would leave each of many fits too little.
_BY_WORK = SearchSettings(None, effort=_FOLD_EFFORT)
_FOR_A_RESAMPLE = SearchSettings(None, effort=Effort(heuristics=0.05))  # More hardly moves the optimism.

Fields = dict[str, Any]  # Of a model.


def check_refits(options: CheckedOptions, training: Sample, start: Start | None) -> None:
    """Before the search, so that a refusal loses no work."""
    if options.folds:
        deal(training, options.folds, 1, 0)
    for name, given in (("centre", options.centre), ("bootstrap", options.resamples)):
        if given and (classes := len(training.labels.target.classes)) > 2:
            raise UsageError(f"{mention(name)} needs two classes, but the labels have {classes}.")
        if given and start is not None and not start.near.fixed_beforehand:
            raise UsageError(
                f"{mention(name)} would flatter this fit, as the starting card may have seen the rows. "
                f"{start.seen.reason}"
            )
    if options.resamples and training.repaired is not None and training.repaired.times is not None:
        raise DataError(
            f"The rows come in runs in time, and {mention('bootstrap')} needs independent rows or groups. "
            "The held-out rows give the estimates."
        )
    column = training.centres
    if column is not None and sum(bool(training.rows_among(rows)) for _, rows in centres_in(column)) < 2:
        raise DataError(
            f"The training rows are all of one centre in {quoted(column.name)}, so none can be left out."
        )


def with_periods(model: ModelRecord, held_out: Sample | None, sampling: Sampling) -> ModelRecord:
    """Of a period with a rare number of rows, a model keeps only that number."""
    if held_out is None or (dates := held_out.dates) is None or dates.missing.all() or len(model.cards) > 1:
        return model
    rows = rows_by_score(model, held_out, sampling)
    found = by_period(model, held_out, rows, risks_by_score(model, rows), dates, sampling.confidence)
    kept = (each if each.rows >= LEAST_ROWS else Period(each.name, rows=each.rows) for each in found.periods)
    return amended(model, periods=replace(found, periods=tuple(kept)))


def _without_rare_centres(found: Centres) -> Centres:
    """A model names no rare level, and says nothing of such a centre's outcomes."""
    sizes = sorted(each.rows for each in found.centres if each.rows < LEAST_ROWS)
    rare = (Centre(placeholder(place), rows=rows) for place, rows in enumerate(sizes))
    return replace(found, centres=(*(each for each in found.centres if each.rows >= LEAST_ROWS), *rare))


@dataclass(frozen=True, eq=False)
class CrossValidator:
    """`learn` is the whole fit, with its size path or without. `settings` are those of the main search."""

    learn: Callable[[Sample, SearchSettings, bool], ModelRecord]
    training: Sample
    sampling: Sampling
    settings: SearchSettings
    interrupts: Interrupts
    memory: Memory

    def with_estimates(
        self, model: ModelRecord, options: CheckedOptions
    ) -> tuple[ModelRecord, list[Message]]:
        """Also why any that were asked for are lacking. After Ctrl-C, the model has those that were done."""
        fields: Fields = {}
        reasons: list[Message] = []

        def add(step: Callable[[], Fields], memory: Memory = self.memory) -> Message | None:
            try:
                with memory.survived():
                    if not self.interrupts.pressed:
                        found = step()
                        fields.update({} if self.interrupts.pressed else found)
            except KeyboardInterrupt:
                if not self.interrupts.pressed:
                    raise
            except PactronError as error:
                return error.message
            return None

        spare = Memory()  # Nobody asked for what this watches, so it never fails a fit.
        if options.folds:
            reason = add(partial(self._asked, model, options.folds))
            reasons += [reason] if reason else []
            fields["not_cross_validated"] = reason and str(reason)
        elif options.has_quick_estimate:
            reason = add(partial(self._quick, model), spare)
            fields["not_cross_validated"] = "Memory ran out." if spare.ran_out else reason and str(reason)
        if "auc_by_size" not in fields:
            add(partial(self._sizes, model), spare)
        if self.training.centres is not None and (reason := add(self._centres)):
            reasons.append(reason)
        if options.resamples and (reason := add(partial(self._bootstrap, model, options.resamples))):
            reasons.append(reason)
        return amended(model, **fields), reasons

    def with_widths(
        self,
        model: ModelRecord,
        learn: Callable[[Sample, SearchSettings], Path],
        own: Callable[[], Path],
        held_out: Sample | None,
    ) -> tuple[ModelRecord, list[Message]]:
        """Held-out rows judge the model's `own` weight path. Without them, each fold must `learn` one."""
        limit = self.settings.time_limit
        settings = SearchSettings(limit and limit / MOST_FOLDS, effort=_FOLD_EFFORT)
        try:
            if held_out is not None:
                widths = judge_on_holdout(own(), held_out, self.sampling)
            else:
                with one_blas_thread():
                    widths = judge_by_refits(
                        lambda rows: learn(rows, settings),
                        self.training,
                        self.sampling,
                        self.settings.threads,
                    )
        except PactronError as error:
            return model, [
                Message(f"The sizes of points were not judged by unseen rows. {error.message.source}")
            ]
        except KeyboardInterrupt:
            if not self.interrupts.pressed:
                raise
        if self.interrupts.pressed:
            return model, []
        model = amended(model, widths=widths)
        return model, list(map(Message, notes_on_widths(model)))

    def _asked(self, model: ModelRecord, folds: int) -> Fields:
        """The fits share a time limit as long as the main search's, or stop by work where that does."""
        training, limit = self.training, self.settings.time_limit
        worth_repeating = training.times is None and sum(training.class_sizes()) <= _MOST_ROWS_REPEATED
        repeats = USUAL_REPEATS if worth_repeating else 1
        fits = folds * repeats
        share = None if limit is None else limit * min(self.settings.threads, fits) / fits
        effort = None if self.settings.effort is None else _FOLD_EFFORT
        return self._cross_validated(model, folds, repeats, SearchSettings(share, effort=effort))

    def _quick(self, model: ModelRecord) -> Fields:
        fields = self._cross_validated(model, self._quick_folds(), 1, _BY_WORK)
        if (found := fields["cross_validation"]).failed or found.auc is None:
            raise DataError("Some of the folds had rows of only one class, or gave no card.")
        return fields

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

    def _cross_validated(
        self, model: ModelRecord, folds: int, repeats: int, settings: SearchSettings
    ) -> Fields:
        with self._learner(settings, with_path=True) as learn:
            found, left_out = cross_validate(
                learn,
                self.training,
                folds,
                repeats,
                seed=self.sampling.seed,
                threads=self.settings.threads,
                prevalence=self.sampling.prevalence,
            )
        return {"cross_validation": found, **self._sizes(model, left_out, folds)}

    def _sizes(self, model: ModelRecord, left_out: Sequence[Areas] = (), folds: int = 1) -> Fields:
        if len(model.cards) > 1:
            return {}
        return {"auc_by_size": auc_by_size(model, self.training, self._estimating, left_out, folds)}

    def _centres(self) -> Fields:
        rows, confidence, threads = self.training, self.sampling.confidence, self.settings.threads
        assert rows.centres is not None
        with self._learner(_BY_WORK) as learn:
            found = leave_out_centres(learn, rows, rows.centres, self._estimating, confidence, threads)
        return {"centres": _without_rare_centres(found)}

    def _bootstrap(self, model: ModelRecord, resamples: int) -> Fields:
        with self._learner(_FOR_A_RESAMPLE) as learn:
            found = bootstrap(learn, model, self.training, resamples, self._estimating, self.settings.threads)
        return {"bootstrap": found}

    @property
    def _estimating(self) -> Sampling:
        return for_estimates(self.sampling.seed, self.sampling.prevalence)

    @contextmanager
    def _learner(self, settings: SearchSettings, *, with_path: bool = False) -> Iterator[Learner]:
        def unless_stopped(rows: Sample) -> ModelRecord:
            if self.interrupts.pressed:
                raise KeyboardInterrupt
            return self.learn(rows, settings, with_path)

        with one_blas_thread():
            yield unless_stopped
