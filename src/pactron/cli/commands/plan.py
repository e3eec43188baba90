"""`pactron plan`."""

from types import SimpleNamespace
from typing import Annotated, Any

import typer

from pactron.base.errors import UsageError
from pactron.base.messages import counted
from pactron.cli import options, syntax
from pactron.cli.options import Texts, option, share_option
from pactron.cli.output import print_json, print_notes, say
from pactron.cli.planning import classes
from pactron.cli.reading import reads_tables
from pactron.options.reading import ReadOptions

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
    rule_out: Annotated[
        bool, option(_TEST, None, "Plan the test rows for a certified rule-out threshold.", "--rule-out")
    ] = False,
    develop: Annotated[
        bool, option(_TEST, None, "Plan the rows to develop a card, and then test it.", "--develop")
    ] = False,
    explained: Annotated[
        float | None,
        share_option(
            _TEST, "For --rule-out --develop: your guess at Nagelkerke's R-squared. [default: 0.15]"
        ),
    ] = None,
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

    Give a goal, and the kind of model, a pilot table, --test-set or --rule-out. Goals are errors, not
    accuracies. A SHARE is 0.05 or 5%.

    \b
    Examples:
      pactron plan --columns 12 --max-terms 3 --best-error 10% --certified-error 20%
      pactron plan --pilot pilot.csv --target outcome --certified-error 25%
      pactron plan --test-set --true-error 10% --certified-error 15%
      pactron plan --rule-out --min-sensitivity 95% --true-sensitivity 98% --prevalence 10%
      pactron plan --develop --columns 12 --best-error 10% --certified-error 20%
      pactron plan --features 2 --max-weight 4 --best-error 0.1 --excess-error 0.05
    """
    from pactron.cli.planning.view import plan_lines

    given, named = SimpleNamespace(**context.params), classes.ClassOptions.of(context.params)
    rates = {name: context.params[name] for name in _RATES if context.params[name] is not None}
    _check_combination(given, named, rates, reading)
    summary = _for_rates(given, rates) if rates or rule_out else _for_errors(given, named, reading)
    if columns is not None and not rule_out:
        terms = named.terms(classes.DEFAULT_TERMS)
        size = counted(columns if terms is None else terms, "term")
        summary["class"]["text"] = f"typical cards of {size}, from a table of {counted(columns, 'column')}"
    if as_json:
        print_json(summary)
    else:
        say(*plan_lines(summary))


def _check_combination(
    given: SimpleNamespace, named: classes.ClassOptions, rates: dict[str, float], reading: ReadOptions
) -> None:
    """Refuse any option that would have no effect."""
    about_a_table = given.target is not None or given.positive or given.ignore or reading != ReadOptions()
    if about_a_table and not given.pilot:
        raise UsageError("--target and the options for reading a table need a --pilot table.")
    if given.explained is not None and not (given.rule_out and given.develop):
        raise UsageError("--explained goes with --rule-out --develop.")
    errors = (given.certified_error, given.excess_error, given.best_error, given.true_error)
    for_errors = given.pilot or given.search_gap or any(value is not None for value in (given.rows, *errors))
    if given.rule_out:
        named.allow_only("rule_out", *(("columns",) if given.develop else ()))
        if for_errors or given.models != 1 or {"min_specificity", "true_specificity"} & set(rates):
            raise UsageError("--rule-out takes no errors, specificities, --rows, --models or --pilot.")
    elif given.test_set:
        if given.develop:
            raise UsageError("--develop plans the test rows too, so drop --test-set.")
        named.allow_only("test_set", *(("max_terms", "max_weight") if given.pilot else ()))
        if given.excess_error is not None or given.best_error is not None or given.search_gap:
            raise UsageError(
                "--test-set is about a finished model: plan by --true-error and --certified-error."
            )
        if rates and for_errors:
            raise UsageError("A plan for sensitivity or specificity takes no errors, --rows or --pilot.")
    elif rates:
        raise UsageError(f"{next(iter(rates))} is about a finished model: add --test-set or --rule-out.")
    elif given.models != 1 or given.true_error is not None:
        name = "models" if given.true_error is None else "true_error"
        raise UsageError(f"{name} is about a finished model, so it goes with --test-set.")


def _for_rates(given: SimpleNamespace, rates: dict[str, float]) -> dict[str, Any]:
    from pactron.cli.planning.summary import plan_summary
    from pactron.theory import plan_rates, plan_risk_study, plan_rule_out

    asked: dict[str, Any] = rates | {"confidence": given.confidence, "power": given.power}
    if not given.rule_out:
        asked["models"] = given.models
        return {"class": None, **asked, **plan_summary(plan_rates(**asked))}
    if given.min_sensitivity is None or given.true_sensitivity is None:
        raise UsageError("--rule-out needs --min-sensitivity, the goal, and --true-sensitivity, your guess.")
    if not given.develop:
        return {"class": None, **asked, **plan_summary(plan_rule_out(**asked))}
    if given.columns is None or given.prevalence is None:
        raise UsageError("--rule-out --develop needs --columns and --prevalence.")
    asked |= {"columns": given.columns} | ({} if given.explained is None else {"explained": given.explained})
    return {"class": None, **asked, **plan_summary(plan_risk_study(**asked))}


def _for_errors(given: SimpleNamespace, named: classes.ClassOptions, reading: ReadOptions) -> dict[str, Any]:
    from pactron.cli.planning.summary import answer_summary
    from pactron.workflows.planning.answers import answer
    from pactron.workflows.planning.question import Question

    question = Question(
        given.rows,
        given.excess_error,
        given.certified_error,
        given.true_error if given.test_set else given.best_error,
        given.search_gap,
        given.confidence,
        given.power,
        given.models if given.test_set else None,
        given.develop,
    )
    if not given.pilot:
        return answer_summary(answer(None if given.test_set else named.model_class(), question))
    from pactron.tables.for_training import read_training
    from pactron.training.checked_options import CheckedOptions
    from pactron.workflows.planning.pilot import answer_from_pilot

    if given.target is None:
        raise UsageError("Name the pilot's outcome with --target.")
    sample = read_training(
        given.pilot, given.target, positive=given.positive or (), ignore=given.ignore or (), reading=reading
    )
    print_notes(sample.notes)
    model_class = named.model_class() if set(named.given) - {"max_terms", "max_weight"} else None
    card = CheckedOptions(named.terms(classes.DEFAULT_TERMS), max_weight=named.weight)
    found, estimates = answer_from_pilot(
        sample, model_class, card, question, syntax.seconds(given.time_limit), given.seed
    )
    return answer_summary(found) | {"pilot": vars(estimates)}
