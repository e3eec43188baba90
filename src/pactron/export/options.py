"""The formats, their options, and the checks on both."""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from pactron.base.errors import UsageError
from pactron.base.files import PathLike
from pactron.base.messages import listed, mention, suggestion

Format = Literal["c", "sql", "onnx", "markdown", "xlsx", "pmml"]
DialectName = Literal["sqlite", "duckdb", "postgresql", "mysql", "sqlserver"]
Number = int | float | str | Decimal

_MOST_DECIMALS = 18


FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".h": "c",
    ".c": "c",
    ".sql": "sql",
    ".onnx": "onnx",
    ".md": "markdown",
    ".xlsx": "xlsx",
    ".pmml": "pmml",
}
BINARY_FORMATS = ("onnx", "xlsx")
_OTHER_DIALECT_NAMES = {
    "sqlite3": "sqlite",
    "postgres": "postgresql",
    "pg": "postgresql",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
}


class ExportOptions(TypedDict, total=False):
    """Each is explained in docs/export.md."""

    name: str
    decimals: Mapping[str, int]
    ranges: Mapping[str, tuple[Number, Number]]
    self_test: Any  # A table; `Model.export` makes one of arrays and frames.
    table: str
    schema: str
    dialect: DialectName
    prefix: str
    mark_unfamiliar: bool
    float32: bool
    readable: bool
    columns: Mapping[str, str]
    reasons: int


_OPTIONS: dict[Format, tuple[str, ...]] = {
    "c": ("name", "decimals", "ranges", "self_test", "mark_unfamiliar"),
    "sql": (
        *("table", "schema", "dialect", "readable", "columns"),
        *("decimals", "prefix", "mark_unfamiliar", "reasons"),
    ),
    "onnx": ("float32", "decimals", "prefix", "mark_unfamiliar"),
    "markdown": (),
    "xlsx": ("decimals", "prefix", "mark_unfamiliar"),
    "pmml": ("decimals", "prefix", "reasons"),
}
_FORMATS = listed(_OPTIONS, "or")


def format_of(path: PathLike | None, options: Iterable[str] = ()) -> Format:
    """The format that the path's ending names, or else the only one that takes all of `options`."""
    fitting = [name for name, known in _OPTIONS.items() if set(options) <= set(known)]
    found = FORMAT_OF_SUFFIX.get(Path(path or "").suffix.lower(), fitting[0] if len(fitting) == 1 else None)
    if found is None:
        raise UsageError(f"Name the format with the option {mention('to')}: {_FORMATS}.")
    return found


def checked_dialect(name: str) -> str:
    key = name.lower().replace(" ", "").replace("-", "")
    dialect = _OTHER_DIALECT_NAMES.get(key, key)
    if dialect not in get_args(DialectName):
        raise UsageError(f"The dialect must be {listed(get_args(DialectName), 'or')}, not {name!r}.")
    return dialect


def check_options(to: Format, options: Mapping[str, object]) -> None:
    if to not in _OPTIONS:
        raise UsageError(f"The format must be {_FORMATS}, not {to!r}; a file's name goes in path.")
    for option, value in options.items():
        formats = [name for name, known in _OPTIONS.items() if option in known]
        if not formats:
            raise UsageError(f"There is no export option {option!r}.{suggestion(option, _OPTIONS[to])}")
        if to not in formats:
            raise UsageError(f"The option {mention(option)} is for {listed(formats)}, not for {to}.")
        if option in ("name", "table", "schema", "dialect", "prefix") and not isinstance(value, str):
            raise UsageError(f"{mention(option)} must be text, not {value!r}.")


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
            raise UsageError(f"The range of {column!r} must be two numbers, the lower first.")
        checked[column] = low, high
    return checked
