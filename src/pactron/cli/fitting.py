"""The work of `pactron fit`: read, train, write the model file and print."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import typer
from msgspec.structs import replace

from pactron.cli import examples, syntax
from pactron.cli.card_view import model_summary, print_model
from pactron.cli.flags import in_flags
from pactron.cli.output import INTERRUPTED, check_ending, note, print_json, print_notes, say
from pactron.cluster import executors_for
from pactron.core.errors import InfeasibleError, UsageError
from pactron.core.files import check_output
from pactron.core.interrupts import watching_interrupts
from pactron.core.modelfile import write_model
from pactron.core.progress import showing_progress
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.wording import paragraph
from pactron.search.problem import SearchSettings
from pactron.tables.for_training import read_training
from pactron.tables.names import resolve_columns
from pactron.tables.options import ReadOptions
from pactron.training.constraints import OTHER_NUMBERS
from pactron.training.options import Options, search_settings
from pactron.training.workflow import Fit, train

# These say where and how a fit runs. They stay out of the file, which is then the same on any machine.
_OF_THE_RUN = {"data", "output", "as_json", "n_jobs", "quiet", "checkpoint", "scheduler"}
_OF_THE_PERCEPTRON = {"variant", "max_iter", "shuffle"}
_OF_THE_SEARCH = {
    *(option.name for option in dataclasses.fields(Options)),
    *("time_limit", "checkpoint", "scheduler"),
} - {"confidence", "holdout", "seed"}
_EXIT_STATUS = {None: 0, "aborted": 1, "interrupted": INTERRUPTED}


# The other options come as `Options` takes them.
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "max_terms": syntax.term_limit_or_auto,
    "max_intercept": syntax.intercept_limit,
    "points": syntax.point_ranges,
    "term_limits": syntax.term_limits,
    "cuts": syntax.cuts,
    "levels": syntax.levels,
    "steps": syntax.steps,
    "class_weight": syntax.class_weight,
}


def fit(context: typer.Context, reading: ReadOptions) -> int:
    """Returns the exit status."""
    given = SimpleNamespace(**context.params)
    options, effort = _options(context.params), _effort(given)
    _check_learner(context)
    if given.output is not None:
        check_ending(
            given.output, (".json",), "fit saves a model as JSON; export and report take it from there."
        )
        check_output(given.output, given.data or ())
    with (
        examples.data_paths(given.data, given.example) as paths,
        watching_interrupts() as interrupts,
        showing_progress(not given.quiet),
    ):
        sample = _read(paths, given, options, reading)
        try:
            result = _learn(sample, given, options, effort)
        except InfeasibleError as error:
            if given.as_json:
                print_json(_without_card(sample, error))
            raise
        interrupts.holding = True
        assert result.model.training is not None
        model = replace(result.model, training=replace(result.model.training, command=_command_of(context)))
        notes = [in_flags(text, context.command) for text in result.notes]
        try:
            if given.output is not None:
                write_model(model, given.output)
        finally:
            _print(model, notes, result.search_seconds, given.as_json)
        stopped = "interrupted" if interrupts.pressed else result.stopped
    if stopped:
        kept = "shown" if given.output is None else f"in {given.output!r}"
        cause = "Interrupted" if stopped == "interrupted" else "Error: The search was aborted"
        note(f"{cause}; the best model found so far is {kept}.")
    elif not (given.as_json or given.quiet):
        note("Not saved; add -o card.json to keep it." if given.output is None else f"Wrote {given.output}.")
    return _EXIT_STATUS[stopped]


def _options(typed: dict[str, Any]) -> Options:
    values = {field.name: typed[field.name] for field in dataclasses.fields(Options) if field.name in typed}
    parsed = {name: parse(values[name]) for name, parse in _PARSERS.items() if values[name] is not None}
    return Options(**values | parsed)


def _effort(given: SimpleNamespace) -> SearchSettings:
    effort = search_settings(syntax.seconds(given.time_limit), -1 if given.n_jobs is None else given.n_jobs)
    if given.checkpoint is None:
        return effort
    from pactron.search.runtime.checkpoint import Checkpoint

    check_output(given.checkpoint, given.data or ())
    if given.output is not None and Path(given.output).resolve() == Path(given.checkpoint).resolve():
        raise UsageError("--checkpoint and --output name the same file; give each its own.")
    return dataclasses.replace(effort, checkpoint=Checkpoint(given.checkpoint))


def _read(paths: list[str], given: SimpleNamespace, options: Options, reading: ReadOptions) -> Sample:
    target, positive, ignore = given.target, given.positive or (), given.ignore or ()
    if given.example and target is None:
        target, positive = examples.TARGET, positive or [examples.POSITIVE]
    if target is None:
        raise UsageError("Name the column to predict with --target COLUMN: a name, a position or last.")
    named = (options.required, options.points, options.cuts, options.levels, options.steps)
    dataset = read_training(
        paths,
        target,
        positive=positive,
        ignore=ignore,
        group=given.groups,
        counts=given.counts,
        weights=given.sample_weight,
        keep=[name for names in named for name in names or () if name != OTHER_NUMBERS],
        reading=reading,
    )
    print_notes(dataset.notes)
    if not options.prespecified:
        return dataset
    # The user's own choice of columns was made beforehand; the reader's screening was not.
    aside = {*resolve_columns(ignore, dataset.names), *dataset.side_columns, dataset.labels.target.column}
    return dataclasses.replace(dataset, table_columns=len(set(dataset.names) - aside))


def _learn(sample: Sample, given: SimpleNamespace, options: Options, effort: SearchSettings) -> Fit:
    if given.learner == "perceptron":
        from pactron.perceptron.settings import Settings
        from pactron.training.rosenblatt import train_perceptron

        settings = Settings(given.variant, given.max_iter, given.shuffle, options.seed)
        return train_perceptron(sample, options, settings)
    with executors_for(given.scheduler) as make_executor:
        return train(sample, options, dataclasses.replace(effort, make_executor=make_executor))


def _print(model: ModelRecord, notes: list[str], search_seconds: float, as_json: bool) -> None:
    if as_json:
        print_json({**model_summary(model), "notes": notes, "search_seconds": search_seconds})
        return
    print_model(model)
    for text in notes:
        say("", *paragraph(text, "Note: ", "  "))


def _changed(context: typer.Context) -> dict[str, tuple[str, Any]]:
    """The flag and value of each option that is not at its default, in the order of the help."""
    values = ((option, context.params[str(option.name)]) for option in context.command.params)
    return {
        str(option.name): (option.opts[0], value)
        for option, value in values
        if value not in (option.default, None, (), [])
    }


def _check_learner(context: typer.Context) -> None:
    learner = context.params["learner"]
    foreign = _OF_THE_SEARCH if learner == "perceptron" else _OF_THE_PERCEPTRON
    for name, (flag, _) in _changed(context).items():
        if name in foreign:
            other = "exact" if learner == "perceptron" else "perceptron"
            raise UsageError(f"{flag} belongs to --learner {other}, and would do nothing here.")


def _command_of(context: typer.Context) -> tuple[str, ...]:
    words = [] if context.params["example"] else ["DATA"]
    for name, (flag, value) in _changed(context).items():
        if name not in _OF_THE_RUN:
            for each in value if isinstance(value, tuple | list) else [value]:
                words += [flag] if each is True else [flag, str(each)]
    return tuple(words)


def _without_card(sample: Sample, error: InfeasibleError) -> dict[str, Any]:
    sizes = sample.class_sizes()
    return {
        "rows": sum(sizes),
        "positives": sizes[1] if len(sizes) == 2 else None,
        "status": error.status,
        **dict.fromkeys(("errors", "objective", "lower_bound", "terms", "intercept", "certificate")),
        "search_seconds": error.search_seconds,
    }
