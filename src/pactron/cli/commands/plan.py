"""`pactron plan`."""

from typing import Annotated

import typer

from pactron.cli import options, syntax
from pactron.cli.options import Texts, option, share_option
from pactron.cli.output import print_json, say
from pactron.cli.planning import classes
from pactron.cli.reading import reads_tables
from pactron.core.errors import UsageError
from pactron.core.wording import counted
from pactron.tables.options import ReadOptions

_GOAL, _TEST, _PILOT = "The goal", "Testing a finished model", "A pilot table"
_RATES = ("min_sensitivity", "true_sensitivity", "min_specificity", "true_specificity", "prevalence")


@reads_tables
def run(
    context: typer.Context,
    certified_error: Annotated[
        float | None, share_option(_GOAL, "The error on the certificate comes out at most this.")
    ] = None,
    excess_error: Annotated[
        float | None, share_option(_GOAL, "Or: the model's true error is at most this far above the best.")
    ] = None,
    best_error: Annotated[
        float | None, share_option(_GOAL, "Your guess at the best model's true error. [default: unknown]")
    ] = None,
    rows: Annotated[
        int | None, option(_GOAL, "N", "Ask backwards: what error, terms or bits do N rows support?")
    ] = None,
    confidence: Annotated[float, share_option(_GOAL, "Of the promise or the certificate.")] = 0.95,
    power: Annotated[float, share_option(_GOAL, "The chance that a certificate comes out as planned.")] = 0.9,
    search_gap: Annotated[
        float, share_option(_GOAL, "Let the search stop this share of the rows above the fewest errors.")
    ] = 0.0,
    columns: Annotated[
        int | None, option(classes.SECTION, "N", "Cards as fit makes them, from a table of N columns.")
    ] = None,
    conditions: classes.Conditions = None,
    features: classes.Features = None,
    cost_nats: Annotated[
        float | None,
        option(classes.SECTION, "NATS", "Cards whose certificate states at most this cost_nats."),
    ] = None,
    max_terms: classes.MaxTerms = None,
    max_weight: classes.MaxWeight = None,
    max_intercept: classes.MaxIntercept = None,
    signed: classes.Signed = None,
    weight_range: classes.WeightRanges = None,
    intercept_range: classes.InterceptRange = None,
    real_weights: Annotated[
        bool, option(classes.SECTION, None, "Weights of any size.", "--real-weights")
    ] = False,
    test_set: Annotated[
        bool, option(_TEST, None, "Plan the test rows, not the training rows.", "--test-set")
    ] = False,
    true_error: Annotated[float | None, share_option(_TEST, "Your guess at the model's true error.")] = None,
    min_sensitivity: Annotated[float | None, share_option(_TEST, "The sensitivity to certify.")] = None,
    true_sensitivity: Annotated[float | None, share_option(_TEST, "Your guess at the true one.")] = None,
    min_specificity: Annotated[float | None, share_option(_TEST, "The specificity to certify.")] = None,
    true_specificity: Annotated[float | None, share_option(_TEST, "Your guess at the true one.")] = None,
    prevalence: Annotated[float | None, share_option(_TEST, "The share of positives among recruits.")] = None,
    models: Annotated[int, option(_TEST, "N", "How many models share the test rows.")] = 1,
    pilot: Annotated[
        Texts, option(_PILOT, "DATA", "Estimate the error and the kind of card from this table.")
    ] = None,
    target: Annotated[str | None, option(_PILOT, "COLUMN", "The column to predict.")] = None,
    positive: Annotated[Texts, option(_PILOT, "LABELS", "The labels of the positive class.")] = None,
    ignore: Annotated[Texts, option(_PILOT, "COLUMNS", "Do not read these columns at all.")] = None,
    time_limit: Annotated[str, option(_PILOT, "SECONDS", "For all searches together, or none.")] = "30",
    seed: Annotated[int, option(_PILOT, "N", "For the folds of its cross-validation.")] = 0,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Plan how many rows a study needs, or what a number of rows supports.

    Give a goal, and the kind of model, a pilot table or --test-set. Goals are errors, not accuracies. A
    SHARE is 0.05 or 5%.

    \b
    Examples:
      pactron plan --columns 12 --max-terms 3 --best-error 10% --certified-error 20%
      pactron plan --pilot pilot.csv --target outcome --certified-error 25%
      pactron plan --test-set --true-error 10% --certified-error 15%
      pactron plan --test-set --true-sensitivity 90% --min-sensitivity 85%
      pactron plan --features 2 --max-weight 4 --best-error 0.1 --excess-error 0.05
    """
    from pactron.cli.planning.answers import Question, answer, answer_rates, answer_test_set
    from pactron.cli.planning.view import plan_lines

    named = classes.ClassOptions.of(context.params)
    rates = {name: context.params[name] for name in _RATES if context.params[name] is not None}
    if not pilot and (target is not None or positive or ignore or reading != ReadOptions()):
        raise UsageError("--target and the options for reading a table need a --pilot table.")
    if not test_set and (rates or models != 1 or true_error is not None):
        name = next(iter(rates), "models" if true_error is None else "true_error")
        raise UsageError(f"{name} is about a finished model, so it goes with --test-set.")
    if test_set:
        named.allow_only("test_set", *(("max_terms", "max_weight") if pilot else ()))
        if excess_error is not None or best_error is not None or search_gap:
            raise UsageError(
                "--test-set is about a finished model: plan by --true-error and --certified-error."
            )
    if rates:
        if pilot or any(value is not None for value in (rows, certified_error, true_error)):
            raise UsageError("A plan for sensitivity or specificity takes no errors, --rows or --pilot.")
        summary = answer_rates(**rates, models=models, confidence=confidence, power=power)
    else:
        supposed = true_error if test_set else best_error
        question = Question(rows, excess_error, certified_error, supposed, search_gap, confidence, power)
        if pilot:
            from pactron.cli.planning.pilot import answer_from_pilot, read_pilot

            sample = read_pilot(pilot, target, positive or (), ignore or (), reading)
            shared_by = models if test_set else None
            summary = answer_from_pilot(sample, named, question, shared_by, syntax.seconds(time_limit), seed)
        else:
            summary = answer_test_set(question, models) if test_set else answer(named.model_class(), question)
    if columns is not None:
        terms = named.terms(classes.DEFAULT_TERMS)
        size = counted(columns if terms is None else terms, "term")
        summary["class"]["text"] = f"typical cards of {size}, from a table of {counted(columns, 'column')}"
    if as_json:
        print_json(summary)
    else:
        say(*plan_lines(summary))
