"""`pactron fit`: from its flags to a request for `workflows/fit.py`, and from the result to the screen."""

import dataclasses
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import SimpleNamespace
from typing import Any

import typer

from pactron.base.control import watching_interrupts
from pactron.base.errors import InfeasibleError, OutputError, PactronError, UsageError
from pactron.base.events import listening
from pactron.base.messages import paragraph, shown_path
from pactron.cli import examples, syntax
from pactron.cli.card_view import model_summary, print_model
from pactron.cli.next_steps import next_steps
from pactron.cli.output import (
    INTERRUPTED,
    MISMATCH,
    NotePrinter,
    check_ending,
    in_flags,
    note,
    print_json,
    print_notes,
    say,
)
from pactron.core.modelfile import write_model
from pactron.core.sample import Sample
from pactron.options.reading import ReadOptions
from pactron.perceptron.settings import Settings
from pactron.training.checked_options import CheckedOptions, search_settings
from pactron.training.near import starting_model
from pactron.training.train import Fit
from pactron.workflows.examples import EXAMPLES
from pactron.workflows.fit import FitRequest, TableRequest, check_outputs, learn, read

# These say where and how a fit runs. They stay out of the file, which is then the same on any machine.
_OF_THE_RUN = {"data", "output", "as_json", "n_jobs", "quiet", "checkpoint", "scheduler"}
_OF_THE_PERCEPTRON = {"variant", "max_iter", "shuffle"}
_OF_THE_SEARCH = {
    *(option.name for option in dataclasses.fields(CheckedOptions)),
    *("time_limit", "checkpoint", "scheduler"),
} - {"confidence", "holdout", "seed", "rule_out", "rule_in", "display_names", "units"}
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
    "order": syntax.order,
    "special": syntax.special,
    "objective": lambda name: name.replace("-", "_"),
    "display_names": syntax.display_names,
    "units": syntax.units,
    "cross_validate": syntax.folds,
    "near": starting_model,
    "class_weight": syntax.class_weight,
}


def fit(context: typer.Context, reading: ReadOptions) -> int:
    """Returns the exit status."""
    given = SimpleNamespace(**context.params)
    request = _request(context)
    if given.output is not None:
        check_ending(
            given.output, (".json",), "fit saves a model as JSON; export and report take it from there."
        )
    with (
        examples.data_paths(given.data, given.example) as paths,
        watching_interrupts() as interrupts,
        listening(NotePrinter()) if given.quiet else nullcontext(),
    ):
        check_outputs(paths, given.output, given.checkpoint)
        sample = read(paths, _table(given, reading), request.options)
        print_notes(sample.notes)
        try:
            result = learn(sample, request)
        except InfeasibleError as error:
            if given.as_json:
                print_json(_without_card(sample, error))
            raise
        interrupts.holding = True
        _save_and_print(result, context)
        stopped = "interrupted" if interrupts.pressed else result.stopped
    if stopped:
        kept = "shown" if given.output is None else f"in {shown_path(given.output)}"
        cause = "Interrupted" if stopped == "interrupted" else "Error: The search was aborted"
        note(f"{cause}; the best model found so far is {kept}.")
    elif not (given.as_json or given.quiet):
        note("Not saved; add -o card.json to keep it." if given.output is None else f"Wrote {given.output}.")
        for step in next_steps(result, given.output):
            note(f"Next: {step}")
    refused = result.thresholds and result.thresholds.refusals and (given.rule_out or given.rule_in)
    return _EXIT_STATUS[stopped] or (MISMATCH if refused else 0)


def _options(typed: dict[str, Any]) -> CheckedOptions:
    typed = typed | {"random_state": typed["seed"], "time_limit": syntax.seconds(typed["time_limit"])}
    values = {field.name: typed[field.name] for field in dataclasses.fields(CheckedOptions)}
    parsed = {name: parse(values[name]) for name, parse in _PARSERS.items() if values[name] is not None}
    return CheckedOptions(**{name: value for name, value in values.items() if value is not None} | parsed)


def _request(context: typer.Context) -> FitRequest:
    given = SimpleNamespace(**context.params)
    options = _options(context.params)
    search = search_settings(syntax.seconds(given.time_limit), -1 if given.n_jobs is None else given.n_jobs)
    perceptron = None
    if given.learner == "perceptron":
        perceptron = Settings(given.variant, given.max_iter, given.shuffle, options.random_state)
    return FitRequest(options, search, given.checkpoint, given.scheduler, perceptron, _command_of(context))


def _table(given: SimpleNamespace, reading: ReadOptions) -> TableRequest:
    target, positive = given.target, given.positive or ()
    if given.example and target is None:
        example = EXAMPLES[given.example]
        target, positive = example.target, positive or [example.positive]
    if target is None:
        raise UsageError("Name the column to predict with --target COLUMN: a name, a position or last.")
    return TableRequest(
        target, positive, given.ignore or (), given.groups, given.counts, given.sample_weight, reading
    )


def _save_and_print(result: Fit, context: typer.Context) -> None:
    """Each is tried even if the other fails, so that the card is kept somewhere."""
    output = context.params["output"]
    if output is None:
        _print(result, context)
        return
    try:
        write_model(result.model, output)
    except PactronError:
        with suppress(OutputError, BrokenPipeError):
            _print(result, context)
        raise
    try:
        _print(result, context)
    except OutputError as error:
        raise OutputError(f"{error} The model is in {shown_path(output)}.") from None


def _print(result: Fit, context: typer.Context) -> None:
    notes = [in_flags(text) for text in result.notes]
    if context.params["as_json"]:
        limits = {name: getattr(result.thresholds, name, None) for name in ("rule_out", "rule_in")}
        print_json(
            {**model_summary(result.model), **limits, "notes": notes, "search_seconds": result.search_seconds}
        )
        return
    print_model(result.model)
    for text in notes:
        say("", *paragraph(text, "Note: ", "  "))


def _changed(context: typer.Context) -> dict[str, tuple[str, Any]]:
    """The flag and value of each option that is not at its default, in the order of the help."""
    values = ((option, context.params[str(option.name)]) for option in context.command.params)
    return {
        str(option.name): (option.secondary_opts[0] if value is False else option.opts[0], value)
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
                words += (
                    [flag]
                    if isinstance(each, bool) or (name, each) == ("cross_validate", "")
                    else [flag, str(each)]
                )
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
