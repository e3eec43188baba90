"""The formats that a model is exported in, their options, and the checks on both."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, get_args

from pactron.base.errors import UsageError
from pactron.base.files import PathLike
from pactron.base.messages import listed, mention
from pactron.options.declaration import Section, check_kinds, given, option
from pactron.options.syntax import OTHER_NUMBERS, one, pairs

Format = Literal["c", "sql", "onnx", "markdown", "xlsx", "pmml"]
DialectName = Literal["sqlite", "duckdb", "postgresql", "mysql", "sqlserver"]
Number = int | float | str | Decimal

# The endings of each format's files, the usual one first. An option's tags are the formats that take it.
ENDINGS: dict[Format, tuple[str, ...]] = {
    "c": (".h", ".c"),
    "sql": (".sql",),
    "onnx": (".onnx",),
    "markdown": (".md",),
    "xlsx": (".xlsx",),
    "pmml": (".pmml",),
}
BINARY_FORMATS = ("onnx", "xlsx")
USUAL_NAME, USUAL_TABLE, USUAL_DIALECT = "card", "data", "sqlite"

_MOST_DECIMALS = 18
_OTHER_DIALECT_NAMES = {
    "sqlite3": "sqlite",
    "postgres": "postgresql",
    "pg": "postgresql",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
}
_C, _SQL, _ONNX, _ADDED = Section("C"), Section("SQL"), Section("ONNX"), Section("Added columns")


@dataclass(kw_only=True)
class ExportOptions:
    decimals: Mapping[str, int] | None = option(
        None,
        pairs("COLUMN=N", f"COLUMN=N, with a count from 0 to {_MOST_DECIMALS}", int),
        "The decimals that a column's values will have. Repeatable.",
        python='`{"dose": 1}`.',
        tags=["c", "sql", "onnx", "xlsx", "pmml"],
    )
    name: str | None = option(
        None, "NAME", "The start of every name in the header.", _C, usual=USUAL_NAME, tags=["c"]
    )
    ranges: Mapping[str, tuple[Number, Number]] | tuple[Number, Number] | None = option(
        None,
        pairs(
            "[COLUMN=]LOW:HIGH",
            "LOW:HIGH or COLUMN=LOW:HIGH",
            lambda text: tuple(text.strip().split(":")),
            for_all=True,
        ),
        "The values that a column can take, or without a name, every column of numbers. Repeatable.",
        _C,
        flag="--range",
        python='`{"age": (0, 120)}`, or `(0, 1023)` for every column.',
        tags=["c"],
    )
    self_test: Any = option(
        None,
        one("DATA", str, "a table"),
        "Add a self-test made from up to 100 rows of this table.",
        _C,
        python="Rows, as `predict` takes them.",
        tags=["c"],
    )
    table: str | None = option(None, "NAME", "The table to score.", _SQL, usual=USUAL_TABLE, tags=["sql"])
    schema: str | None = option(None, "NAME", "The table's schema.", _SQL, tags=["sql"])
    dialect: str | None = option(
        None,
        "NAME",
        f"The database: {listed(get_args(DialectName), 'or')}.",
        _SQL,
        usual=USUAL_DIALECT,
        tags=["sql"],
    )
    readable: bool = option(
        False, None, "A short query with one CASE a column, for a table with types.", _SQL, tags=["sql"]
    )
    columns: Mapping[str, str] | None = option(
        None,
        pairs("COLUMN=NAME", "COLUMN=NAME, as in age=AGE_YEARS", at_first=True),
        "What the table calls a column of the card. Repeatable.",
        _SQL,
        flag="--column",
        python='`{"age": "AGE_YEARS"}`.',
        tags=["sql"],
    )
    float32: bool = option(False, None, "Take numbers as float32, not float64.", _ONNX, tags=["onnx"])
    prefix: str | None = option(
        None,
        "TEXT",
        "Start the names of the added columns with this.",
        _ADDED,
        tags=["sql", "onnx", "xlsx", "pmml"],
    )
    reasons: int | None = option(
        None,
        "N",
        "Add the N columns on which a row lost most points (SQL and PMML).",
        _ADDED,
        tags=["sql", "pmml"],
    )
    mark_unfamiliar: bool = option(
        False,
        None,
        "Score the rows that would get no answer, and flag them in the column unfamiliar.",
        _ADDED,
        tags=["c", "sql", "onnx", "xlsx", "pmml"],
    )


def format_of(path: PathLike | None, options: ExportOptions) -> Format:
    """The format that the path's ending names, or else the only one that takes all of `options`."""
    named = [name for name, endings in ENDINGS.items() if Path(path or "").suffix.lower() in endings]
    fitting = named or [name for name in ENDINGS if all(name in each.tags for each, _ in given(options))]
    if len(fitting) != 1:
        raise UsageError(f"Name the format with the option {mention('to')}: {listed(ENDINGS, 'or')}.")
    return fitting[0]


def check_options(to: Format, options: ExportOptions) -> None:
    if to not in ENDINGS:
        raise UsageError(
            f"The format must be {listed(ENDINGS, 'or')}, not {to!r}; a file's name goes in path."
        )
    for each, _ in given(options):
        if to not in each.tags:
            formats = listed(name for name in ENDINGS if name in each.tags)
            raise UsageError(f"The option {mention(each.name)} is for {formats}, not for {to}.")
    check_kinds(options)


def checked_dialect(name: str) -> str:
    key = name.lower().replace(" ", "").replace("-", "")
    dialect = _OTHER_DIALECT_NAMES.get(key, key)
    if dialect not in get_args(DialectName):
        raise UsageError(f"The dialect must be {listed(get_args(DialectName), 'or')}, not {name!r}.")
    return dialect


def checked_decimals(decimals: Mapping[str, object]) -> dict[str, int]:
    checked = {}
    for column, count in decimals.items():
        if (
            isinstance(count, bool)
            or not isinstance(count, Integral)
            or not 0 <= int(count) <= _MOST_DECIMALS
        ):
            raise UsageError(
                f"The decimals of {column!r} must be a count from 0 to {_MOST_DECIMALS}, not {count!r}."
            )
        checked[column] = int(count)
    return checked


def checked_ranges(ranges: Mapping[str, tuple[Number, Number]]) -> dict[str, tuple[Decimal, Decimal]]:
    checked = {}
    for column, ends in ranges.items():
        try:
            low, high = (Decimal(str(end)) for end in ends)
            sound = low <= high and all(end.is_finite() and abs(end.adjusted()) < 400 for end in (low, high))
        except (InvalidOperation, TypeError, ValueError):
            sound = False
        if not sound or isinstance(ends, str):
            of = "" if column == OTHER_NUMBERS else f" of {column!r}"
            raise UsageError(f"The range{of} must be two numbers, the lower first.")
        checked[column] = low, high
    return checked
