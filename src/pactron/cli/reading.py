"""The reader's options, defined once for every command that takes a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from pactron.base.messages import listed
from pactron.cli.options import option
from pactron.options.reading import DecimalMark, EmptyRows, Format, ReadOptions

DataPaths = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="CSV, Excel, Parquet, SPSS, Stata, SAS, JSON Lines, ARFF or libsvm: "
        "one file or many, or - for standard input.",
    ),
]

_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "input_format": (Format, "FORMAT", f"{listed(get_args(Format), 'or')}. [default: guessed]"),
    "encoding": (str, "NAME", "Such as utf-8, utf-16 or cp1252. [default: guessed]"),
    "separator": (str, "MARK", "comma, semicolon, tab, bar, space or one character. [default: guessed]"),
    "sheet": (str, "SHEET", "A workbook's sheet, by name or position. [default: the first with a table]"),
    "skip_rows": (int, "N", "Lines above the table, such as a title. [default: guessed]"),
    "header_rows": (int, "N", "Header rows, the first with the names; 0 for none. [default: guessed]"),
    "column_names": (str, "NAMES", "A name for each column, in order, with commas between."),
    "skip_footer": (int, "N", "Rows to drop from the end, such as totals."),
    "empty_rows": (EmptyRows, None, "Whether a row of empty cells counts as a row. [default: guessed]"),
    "decimal_mark": (DecimalMark, "MARK", "A point or a comma. [default: guessed]"),
    "date_format": (str, "FORMAT", "day-first, month-first, year-first or a pattern such as %Y%m%d."),
    "missing": (list[str], "[COLUMN=]WORD", "One more spelling of a missing cell. Repeatable."),
    "not_missing": (list[str], "WORD", "A spelling, such as NA, that is a real value. Repeatable."),
    "as_text": (list[str], "COLUMNS", "Read these as levels."),
    "as_number": (list[str], "COLUMNS", "Read these as numbers."),
    "keep": (list[str], "COLUMNS", "Offer these to the search though they look like identifiers."),
}
# A model has already settled these.
_FOR_TRAINING = ("as_text", "as_number", "keep")

Command = Callable[..., Any]


def reads_tables(command: Command) -> Command:
    """Replace a command's parameter `reading` by all of the reader's options."""
    return _with_options(command, list(_OPTIONS))


def reads_tables_for_model(command: Command) -> Command:
    """As `reads_tables`, without the options that choose and type the columns."""
    return _with_options(command, [name for name in _OPTIONS if name not in _FOR_TRAINING])


def _with_options(command: Command, names: list[str]) -> Command:
    @wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        given = {name: value for name in names if (value := options.pop(name, None)) is not None}
        frozen: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in given.items()
        }
        return command(*arguments, reading=ReadOptions(**frozen), **options)

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    parameters += map(_parameter, names)
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _OPTIONS[name]
    annotation = Annotated[kind | None, option("Reading the table", metavar, text)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
