"""`pactron fit`: its options. `cli/fitting.py` takes them from here."""

from typing import Annotated, Literal

import typer

from pactron.cli import options
from pactron.cli.examples import Example, OptionalData
from pactron.cli.options import Texts, option, share_option
from pactron.cli.reading import reads_tables
from pactron.options.reading import ReadOptions

_KIND, _LIMITS, _COSTS = "The kind of card", "Constraints", "Costs of errors"
_BOUND, _MORE, _SEARCH, _CLASSIC = "The certificate", "More cards", "Search", "Rosenblatt's perceptron"
_NEAR, _SCALE, _WORDS = "Improving a card", "A credit scale", "Words on the card"


@reads_tables
def run(
    context: typer.Context,
    data: OptionalData = None,
    example: Example = None,
    target: options.Target = None,
    positive: options.Positive = None,
    ignore: options.Ignore = None,
    output: Annotated[
        str | None, option(None, "FILE", "Save the model here, as JSON.", "--output", "-o")
    ] = None,
    as_json: options.JsonFlag = False,
    objective: Annotated[
        Literal["errors", "log-loss"],
        option(_KIND, None, "The fewest errors, or the least log loss: a risk score, for a rare outcome."),
    ] = "errors",
    max_terms: Annotated[
        str | None, option(_KIND, "N", "The most terms: a number, all, or auto to choose one. [default: 5]")
    ] = None,
    max_columns: Annotated[
        int | None, option(_KIND, "N", "The most columns, each shown in bins. Allows 3 terms for each.")
    ] = None,
    max_weight: Annotated[int, option(_KIND, "K", "A term's points, its weight, run from -K to K.")] = 5,
    max_intercept: Annotated[str, option(_KIND, "B", "The score starts at a number from -B to B.")] = "any",
    numeric: Annotated[
        Literal["cuts", "steps", "raw"],
        option(_KIND, None, "Points for passing a cut, per step, or per unit."),
    ] = "cuts",
    cuts: Annotated[
        Texts, option(_KIND, "[COLUMN=]CUTS", "The only cuts to try, as in age=40,65. Repeatable.")
    ] = None,
    steps: Annotated[
        Texts,
        option(_KIND, "[COLUMN=]STEP", "Count in these steps, as in volts=0.01: fixed point. Repeatable."),
    ] = None,
    levels: Annotated[Texts, option(_KIND, "COLUMN=LEVELS", "The only levels to try. Repeatable.")] = None,
    level_sets: Annotated[
        bool | None,
        option(
            _KIND,
            None,
            "Try terms such as job in {a, b}. [default: for log loss]",
            "--level-sets/--no-level-sets",
        ),
    ] = None,
    order: Annotated[
        Texts,
        option(_KIND, "COLUMN=LEVELS", "Levels from lowest to highest, to be cut like numbers. Repeatable."),
    ] = None,
    special: Annotated[
        Texts, option(_KIND, "[COLUMN=]CODES", "Numbers that are codes, as in months=-7,99. Repeatable.")
    ] = None,
    missing_terms: Annotated[
        bool, option(_KIND, None, "Let a missing cell earn points.", "--missing-terms/--no-missing-terms")
    ] = True,
    ridge: Annotated[
        float | None,
        option(_KIND, "R", "How strongly log loss holds the risks back from 0 and 1. [default: 1]"),
    ] = None,
    near: Annotated[str | None, option(_NEAR, "MODEL", "Start from this card, and change it little.")] = None,
    max_changes: Annotated[
        int | None, option(_NEAR, "N", "The most terms to add, drop, move or give other points.")
    ] = None,
    pdo: Annotated[
        float | None,
        option(_SCALE, "POINTS", "Show the card on a credit scale: so many points double the odds."),
    ] = None,
    base_score: Annotated[
        float | None, option(_SCALE, "SCORE", "One score of that scale. [default: 600]")
    ] = None,
    base_odds: Annotated[
        float | None, option(_SCALE, "ODDS", "The odds of a good outcome at that score. [default: 50]")
    ] = None,
    display_names: Annotated[
        Texts, option(_WORDS, "COLUMN=NAME", "What to call a column. Repeatable.", "--display-name")
    ] = None,
    units: Annotated[
        Texts, option(_WORDS, "COLUMN=UNIT", "What its numbers measure. Repeatable.", "--unit")
    ] = None,
    min_sensitivity: Annotated[
        float | None, share_option(_LIMITS, "The least share of positives to find.")
    ] = None,
    min_specificity: Annotated[
        float | None, share_option(_LIMITS, "The least share of negatives to clear.")
    ] = None,
    certified_minimums: Annotated[
        bool,
        option(
            _LIMITS,
            None,
            "Those two bind the certified rates, not the training rates.",
            "--certified-minimums",
        ),
    ] = False,
    points: Annotated[
        Texts,
        option(_LIMITS, "COLUMN=RANGE", "+ or - for the way it may move the score, or LOW:HIGH. Repeatable."),
    ] = None,
    required: Annotated[Texts, option(_LIMITS, "COLUMNS", "These must be on the card.")] = None,
    forbidden: Annotated[
        Texts, option(_LIMITS, "COLUMNS", "These must not. Unlike --ignore, the card's claim says so.")
    ] = None,
    max_terms_per_column: Annotated[
        int | None, option(_LIMITS, "N", "The most terms on any one column.")
    ] = None,
    term_limits: Annotated[
        Texts,
        option(_LIMITS, "COLUMNS=N", "The most terms on these together: a,b=1. Repeatable.", "--term-limit"),
    ] = None,
    min_weight_fraction_leaf: Annotated[
        float, share_option(_LIMITS, "The least share of the rows on each side of a condition.")
    ] = 0.0,
    false_negative_cost: Annotated[
        float | None, option(_COSTS, "COST", "Of a missed positive. [default: 1]")
    ] = None,
    false_positive_cost: Annotated[
        float | None, option(_COSTS, "COST", "Of a false alarm. [default: 1]")
    ] = None,
    class_weight: Annotated[
        Texts, option(_COSTS, "LABEL=COST", "Of an error on a class. Repeatable. Or: balanced.")
    ] = None,
    sample_weight: Annotated[
        str | None, option(_COSTS, "COLUMN", "Of an error on each row. The certificate still counts rows.")
    ] = None,
    term_price: Annotated[float, option(_COSTS, "COST", "What each term adds to the cost.")] = 0.0,
    confidence: Annotated[float, share_option(_BOUND, "How sure the bounds are.")] = 0.95,
    holdout: Annotated[
        float | None, share_option(_BOUND, "Keep these rows back and certify on them.")
    ] = None,
    rule_out: Annotated[
        float | None, share_option(_BOUND, "Certify a rule-out score with this sensitivity on the holdout.")
    ] = None,
    rule_in: Annotated[
        float | None, share_option(_BOUND, "Certify a rule-in score with this specificity on the holdout.")
    ] = None,
    cross_validate: Annotated[
        str | None, option(_BOUND, "[K]", "Also estimate how the whole fit does, in K folds (10 if no K).")
    ] = None,
    prespecified: Annotated[
        bool,
        option(_BOUND, None, "The kind of card was fixed before anyone saw these rows.", "--prespecified"),
    ] = False,
    prevalence: Annotated[
        float | None, share_option(_BOUND, "Certify predictive values at this share of positives.")
    ] = None,
    groups: Annotated[
        str | None, option(_BOUND, "COLUMN", "Marks related rows, such as one patient's visits.", "--group")
    ] = None,
    counts: Annotated[
        str | None, option(_BOUND, "COLUMN", "How many independent rows each stands for.")
    ] = None,
    seed: Annotated[int, option(_BOUND, "N", "For the holdout, the draw from each group and --shuffle.")] = 0,
    size_path: Annotated[bool, option(_MORE, None, "The best of each smaller size.", "--size-path")] = False,
    weight_path: Annotated[
        bool,
        option(_MORE, None, "The best with smaller points, and so how many bits they need.", "--weight-path"),
    ] = False,
    alternatives: Annotated[int, option(_MORE, "N", "N cards that each do without a column.")] = 0,
    time_limit: options.TimeLimit = "30",
    n_jobs: options.Jobs = None,
    checkpoint: Annotated[
        str | None,
        option(_SEARCH, "FILE", "Save the search here as it goes, and go on from it if it exists."),
    ] = None,
    scheduler: Annotated[
        str | None, option(_SEARCH, "ADDRESS", "Use the workers of this Dask scheduler.")
    ] = None,
    quiet: Annotated[bool, option(_SEARCH, None, "Show no progress.", "--quiet")] = False,
    learner: Annotated[
        Literal["exact", "perceptron"], option(_CLASSIC, None, "The exact search, or Rosenblatt's algorithm.")
    ] = "exact",
    variant: Annotated[
        Literal["plain", "pocket", "averaged"], option(_CLASSIC, None, "Its last, best or mean weights.")
    ] = "plain",
    max_iter: Annotated[int, option(_CLASSIC, "N", "The most passes over the rows.")] = 1000,
    shuffle: Annotated[bool, option(_CLASSIC, None, "Visit the rows in random order.", "--shuffle")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Find the best point score for a table, prove that it is the best, and certify its error.

    A COLUMN is a name, a position from 1, or last. COLUMNS and LABELS take commas, or the option several
    times. A SHARE is 0.8 or 80%.

    \b
    Examples:
      pactron fit --example pneumonia --objective log-loss
      pactron fit data.csv --target outcome --max-terms 3 -o card.json
      pactron fit data.xlsx --target died --min-sensitivity 90% --points age=+
      pactron fit log.csv --target fault --steps 0.01 --max-weight 127 --weight-path
    """
    from pactron.cli.fitting import fit

    raise typer.Exit(fit(context, reading))
