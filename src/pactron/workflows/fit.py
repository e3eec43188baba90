"""From rows and options to a model. Every front end that fits a card comes through here."""

import os
from dataclasses import replace
from typing import Any

import msgspec

from pactron.base.control import watching_interrupts
from pactron.base.errors import InfeasibleError, OtherSearchError, UsageError
from pactron.base.events import warn
from pactron.base.files import PathLike, check_output
from pactron.base.messages import Aside, Message, mention
from pactron.core.sample import Sample
from pactron.documents.blocks import Document
from pactron.evaluation.row_keys import with_keys
from pactron.options.declaration import rereadable, words_of
from pactron.options.fit import OF_THE_RUN, FitOptions
from pactron.perceptron.learning import Settings
from pactron.search.cluster import executors_for
from pactron.training.checked_options import CheckedOptions
from pactron.training.near import starting_model
from pactron.training.shortage import OUT_OF_MEMORY
from pactron.training.train import Fit, train
from pactron.wording.model import model_document
from pactron.workflows.outputs import MODEL
from pactron.workflows.rows import Rows
from pactron.workflows.show import ShownModel, files_of

_KEPT = "the model is the best found so far, and any certificate that it has holds."
_CUT_SHORT = {
    "time_limit": "The search stopped before a proof, at or ahead of its time limit, so the model is not "
    "proven optimal. Any certificate that it has holds all the same. "
    f"Raise {mention('time_limit')} or lower {mention('max_terms')} for a proof.",
    "interrupted": f"The fit was interrupted; {_KEPT}",
    "aborted": "The search was aborted; the model is the best found so far.",
}


class FitResult(Fit):
    """A `Fit`, as a front end shows it."""

    @property
    def shown(self) -> ShownModel:
        return ShownModel(self.model)

    @property
    def cut_short(self) -> str | None:
        """What to tell a user who may not look at the model's status."""
        if OUT_OF_MEMORY in self.notes:
            return OUT_OF_MEMORY
        return _CUT_SHORT.get(self.stopped or str(self.model.status))

    def advice(self, *, details: bool = False) -> list[Message]:
        return [note for note in self.notes if details or not isinstance(note, Aside)]

    def document(self, *, details: bool = False) -> Document:
        return model_document(self.model, details=details, notes=self.advice(details=details))

    def as_json(self) -> dict[str, Any]:
        limits = {name: getattr(self.thresholds, name, None) for name in ("rule_out", "rule_in")}
        return {
            **self.shown.as_json(),
            **limits,
            "roles": dict(self.roles),
            "notes": self.notes,
            "search_seconds": self.search_seconds,
        }


def fit(
    rows: Rows,
    options: FitOptions,
    output: PathLike | None = None,
    *,
    force: bool = False,
    by_estimator: bool = False,
) -> FitResult:
    """Search, prove and certify. `output` is where the caller will save the model; it is checked first."""
    options = FitOptions(**rereadable(vars(options)))
    checked = CheckedOptions(**vars(options), keeps_half=by_estimator)
    if by_estimator and checked.cross_validate is None:  # Its user has scikit-learn's own.
        checked.cross_validate = False
    if options.near is not None:
        checked.near = starting_model(options.near)  # Its file may be a pipe, so it is read once.
    checked.search_settings()  # So that a wrong value is refused before any row is read.
    _check_outputs([*rows.files(), *files_of(options.near)], output, options.checkpoint, force)
    with watching_interrupts():
        sample = rows.for_training(checked)
        if options.holdout is not None:
            sample = with_keys(sample)
        try:
            found, added = _learn_or_resume(sample, checked)
        except InfeasibleError as error:
            error.class_sizes = tuple(sample.class_sizes())
            raise
    assert found.model.training is not None
    training = msgspec.structs.replace(
        found.model.training, command=rows.recipe(words_of(replace(options, **added), OF_THE_RUN))
    )
    return FitResult(**vars(replace(found, model=msgspec.structs.replace(found.model, training=training))))


def json_without_card(error: InfeasibleError) -> dict[str, Any]:
    """What takes the place of `FitResult.as_json` when no card meets the constraints."""
    sizes = error.class_sizes
    return {
        "rows": sum(sizes),
        "positives": sizes[1] if len(sizes) == 2 else None,
        "status": error.status,
        **dict.fromkeys(
            ("unlabelled", "errors", "objective", "lower_bound", "terms", "intercept", "certificate")
        ),
        "not_certified": "There is no card to certify.",
        "search_seconds": error.search_seconds,
    }


def _check_outputs(
    inputs: list[PathLike], output: PathLike | None, checkpoint: PathLike | None, force: bool
) -> None:
    """Refuse a model file or checkpoint that could not be written, or that would replace another file."""
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise UsageError(f"{mention('checkpoint')} must be the path of a file, not {checkpoint!r}.")
    if checkpoint is not None:
        check_output(checkpoint, None, inputs)
    if (
        checkpoint is not None
        and output is not None
        and os.path.realpath(checkpoint) == os.path.realpath(output)
    ):
        raise UsageError(
            f"{mention('checkpoint')} and the option {mention('output')} name the same file; give each its "
            "own."
        )
    if output is not None:
        check_output(output, MODEL, inputs, force=force)


def _learn_or_resume(sample: Sample, options: CheckedOptions) -> tuple[Fit, dict[str, Any]]:
    """The fit, and the options that were added for a checkpoint made under an earlier release's defaults."""
    try:
        return _learn(sample, options), {}
    except OtherSearchError:
        if not (added := options.earlier_defaults()):
            raise
    found = _learn(sample, replace(options, **added))
    [(name, value)] = added.items()
    warn(f"The checkpoint was made with {mention(name, value)}, once the default, and so was this card.")
    return found, added


def _learn(sample: Sample, options: CheckedOptions) -> Fit:
    # These imports load Numba, which a fit that is refused early can do without.
    if options.bits is not None:
        from pactron.training.dense import train_dense

        return train_dense(sample, options)
    if options.learner == "perceptron":
        from pactron.training.rosenblatt import train_perceptron

        settings = Settings(options.variant, options.max_iter, options.shuffle, options.random_state)
        return train_perceptron(sample, options, settings)
    from pactron.search.checkpoint import Checkpoint

    search = options.for_target(sample.labels.target).search_settings()
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint)
    with executors_for(options.scheduler) as make_executor:
        return train(sample, options, replace(search, checkpoint=checkpoint, make_executor=make_executor))
