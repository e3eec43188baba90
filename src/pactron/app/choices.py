"""The options that the app offers, under its own labels. None of them names a file or an address.

They are kept as typed, in scopes: one for the study's table, one for the next fit, one for each other file.
"""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, TypeVar

from pactron.app.study import Words
from pactron.base.errors import UsageError
from pactron.base.messages import quoted
from pactron.core.hypothesis import Shape
from pactron.options.columns import FittedColumns
from pactron.options.declaration import Option, given, options_of
from pactron.options.export import ExportOptions
from pactron.options.fit import FitOptions
from pactron.options.for_models import EvaluateOptions, ThresholdOptions
from pactron.options.monitor import MonitorOptions
from pactron.options.predict import PredictOptions
from pactron.options.reading import ReadOptions
from pactron.options.report import PageOptions

Options = TypeVar("Options")

YES, NO = ("yes",), ("no",)
# These decide which rows a file has, and so what the numbers of the sealed rows mean.
LAYOUT = {
    "input_format": "File format",
    "encoding": "Text encoding",
    "separator": "Separator",
    "sheet": "Sheet",
    "skip_rows": "Lines above the table",
    "header_rows": "Header rows",
    "column_names": "Column names",
    "skip_footer": "Rows to drop from the end",
    "empty_rows": "Empty rows",
    "hidden_rows": "Hidden rows",
}
CELLS = {
    "decimal_mark": "Decimal mark",
    "date_format": "Date format",
    "century_start": "First year of two-digit years",
    "missing": "Means missing",
    "not_missing": "Is a real value",
}
COLUMNS = {
    "as_text": "Read as categories",
    "as_number": "Read as numbers",
    "keep": "Offer to the card",
    "ignore": "Leave out",
    "special": "Special codes",
    "order": "Order of the values",
    "display_names": "Name on the card",
    "units": "Unit",
}
OUTCOME = {
    "target": "Outcome column",
    "positive": "The event",
    "time": "Follow-up time",
    "horizon": "Risk by time",
    "competing": "Competing events",
    "sample_weight": "Sampling weight",
    "groups": "Patient or customer",
}
KEYED = (
    "special",
    "order",
    "display_names",
    "units",
)  # Their words start with a column, as `age=years` does.
SIDES = ("target", "time", "groups", "sample_weight", "centre", "date")  # Their columns are on no card.
DRAW = {"groups": OUTCOME["groups"], "date": "Date of each row", "holdout": "Share to seal"}
SHAPES: dict[Shape, str] = {
    "one-turn": "Turns at most once",
    "rising": "Only rises",
    "falling": "Only falls",
    "monotone": "Only rises or only falls",
    "free": "Any shape",
}
_STUDY = {"centre": "Hospital or branch", "independent": "The rows are independent"}
_FIT = {
    "max_columns": "Most columns",
    "max_terms": "Most conditions",
    "max_weight": "Most points for a condition",
    "shape": "Shape",
    "if_missing": "A missing value scores as",
    "required": "Required columns",
    "forbidden": "Dropped columns",
    "bins": "Fixed cuts",
    "min_weight_fraction_leaf": "Least share of the rows in a bin",
    "pdo": "Points to double the odds",
    "base_score": "Base score",
    "base_odds": "Odds of a good outcome at that score",
    "max_changes": "Most changes",
    "new_rows": "The card never saw these rows",
    "time_limit": "Time limit in seconds",
    "cross_validate": "Cross-validation folds",
    "confidence": "Confidence",
}
_TEST = {
    "by": "Subgroups",
    "new_rows": _FIT["new_rows"],
    "date": DRAW["date"],
    "prevalence": "Share of events where the card will be used",
}
_READING = LAYOUT | CELLS
_SCOPES: dict[str, tuple[tuple[type, ...], Mapping[str, str]]] = {
    "table": ((FitOptions, ReadOptions), _READING | COLUMNS | OUTCOME | DRAW | _STUDY),
    "fit": ((FitOptions,), _FIT),
    "threshold": (
        (ThresholdOptions,),
        {
            "min_sensitivity": "Rule out, with a sensitivity of",
            "min_specificity": "Rule in, with a specificity of",
        },
    ),
    "sealed": ((EvaluateOptions, ReadOptions), CELLS | _STUDY | _TEST),
    "test": ((EvaluateOptions, FittedColumns, ReadOptions), _READING | OUTCOME | _STUDY | _TEST),
    "score": (
        (PredictOptions, ReadOptions),
        _READING
        | {
            "reasons": "Reasons for each row",
            "mark_unfamiliar": "Score and mark rows with unfamiliar values",
            "prefix": "Start the added columns with",
        },
    ),
    "drift": (
        (MonitorOptions, FittedColumns, ReadOptions),
        _READING | {"date": DRAW["date"], "sample_weight": OUTCOME["sample_weight"]},
    ),
    "report": ((PageOptions,), {"title": "Title", "authors": "Authors", "description": "About the data"}),
    "export": (
        (ExportOptions,),
        {
            "decimals": "Decimals of a column",
            "name": "Name in the code",
            "ranges": "Range of a column",
            "table": "Table to score",
            "schema": "Schema",
            "dialect": "Database",
            "readable": "A short query for a table with types",
            "columns": "The table's name for a column",
            "prefix": "Start the added columns with",
            "reasons": "Reasons for each row",
            "mark_unfamiliar": "Score and mark rows with unfamiliar values",
        },
    ),
}


def labels_in(scope: str) -> Mapping[str, str]:
    """Each test file has a scope of its own, such as `test-2`."""
    return _SCOPES.get(scope.partition("-")[0], ((), {}))[1]


@cache
def label_of(name: str) -> str | None:
    return next((labels[name] for _, labels in _SCOPES.values() if name in labels), None)


def declared(scope: str, name: str) -> Option:
    if name not in labels_in(scope):
        raise UsageError(f"The app has no setting {quoted(name)} here.")
    classes = _SCOPES[scope.partition("-")[0]][0]
    return next(each for owner in classes for each in options_of(owner) if each.name == name)


def value_of(option: Option, typed: tuple[str, ...]) -> Any:
    return typed == YES if option.kind is bool else option.read(typed)


def offered(words: Words, *scopes: str) -> Words:
    """A study's file may come from a stranger, so only the app's own options are taken from it."""
    return only(words, {name for scope in scopes for name in labels_in(scope)})


def only(words: Words, names: Collection[str]) -> Words:
    return {name: typed for name, typed in words.items() if name in names and typed}


def without(words: Words, names: Collection[str]) -> Words:
    return only(words, words.keys() - set(names))


def built(declaring: type[Options], words: Words) -> Options:
    """From those of the `words` that the class has."""
    owner: type = declaring
    known = (each for each in options_of(owner) if words.get(each.name))
    return declaring(**{each.name: value_of(each, words[each.name]) for each in known})


def as_words(options: Any) -> Words:
    """What `built` reads back."""
    return {
        each.name: (YES if value else NO) if each.kind is bool else tuple(each.words(value)[1::2])
        for each, value in given(options)
    }
