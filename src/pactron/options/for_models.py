"""The options of the jobs that check a finished model against labelled rows."""

from dataclasses import dataclass
from typing import Any

from pactron.options.columns import AS_FITTED
from pactron.options.declaration import option
from pactron.options.fit import INDEPENDENT, SEARCH, jobs_option, time_limit_option
from pactron.options.syntax import SHARE, one, texts

_COLUMN = one("COLUMN", str, "a column")
_BY_ROW = "It may also be a value for each row."


@dataclass(kw_only=True)
class ImportOptions:
    independent: bool = option(False, None, INDEPENDENT)


@dataclass(kw_only=True)
class BoundOptions:
    independent: bool = option(False, None, INDEPENDENT)
    confidence: float | None = option(None, SHARE, "How sure the bounds are.", usual=AS_FITTED)
    prevalence: float | None = option(
        None, SHARE, "The share of positives where the card will be used.", usual=AS_FITTED
    )
    positive: Any = option(
        None,
        texts("LABELS"),
        "Your word that the model's positive label is the event, if the fit guessed it.",
    )
    models: int = option(1, "N", "How many models you are choosing among on these rows.")
    new_rows: bool = option(
        False, None, "Your word that the card, and any rival, never saw these rows, where that is unknown."
    )


@dataclass(kw_only=True)
class BreakdownOptions:
    by: Any = option(
        None,
        texts("COLUMN"),
        "Add a subgroup for each value, or each range, as in age=40,65. Repeatable.",
        python="It may also be a value for each row, or a frame or dict of such vectors.",
    )
    against: Any = option(
        None,
        one("RIVAL", str, "a model file or a column"),
        "Compare with another model file, or a column of scores, which may have a cut, as in bureau<=680.",
        python="It may also be a `Model`, a fitted estimator or a score for each row.",
    )


@dataclass(kw_only=True)
class PartOptions:
    centre: Any = option(
        None,
        _COLUMN,
        "The hospital or branch of each row: measure each one, and pool them. Or none.",
        usual=AS_FITTED,
        python=_BY_ROW,
    )
    date: Any = option(
        None,
        _COLUMN,
        "When each row was recorded: measure each period. Or none.",
        usual=AS_FITTED,
        python=_BY_ROW,
    )


@dataclass(kw_only=True)
class SeedOption:
    random_state: int = option(0, "N", "For the draw of one row of each group.", flag="--seed")


@dataclass(kw_only=True)
class EvaluateOptions(SeedOption, BoundOptions, PartOptions, BreakdownOptions):
    details: bool = option(False, None, "Add every threshold, cut-off, bound and assumption.")


@dataclass(kw_only=True)
class ThresholdOptions(SeedOption, BoundOptions):
    min_sensitivity: float | None = option(
        None, SHARE, "Rule out low scores, but keep this share of the positives."
    )
    min_specificity: float | None = option(
        None, SHARE, "Rule in high scores, but spare this share of the negatives."
    )


@dataclass(kw_only=True)
class VerifyOptions:
    added_column: tuple[str, ...] = option(
        (), texts("COLUMN"), "A column that the table gained after the fit. Repeatable."
    )
    optimality: bool = option(False, None, "Also repeat the searches behind the model's proofs.", SEARCH)
    time_limit: float | None = time_limit_option(None)
    n_jobs: int | None = jobs_option()
