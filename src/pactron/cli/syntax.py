"""The values of options, from the words that are typed."""

import csv
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal, TypeVar

import typer

from pactron.base.errors import UsageError

Number = TypeVar("Number", int, float)


def share(text: str | float) -> float:
    """0.05 or 5%."""
    typed = str(text).strip()
    try:
        return float(Decimal(typed[:-1]).scaleb(-2)) if typed.endswith("%") else float(typed)
    except (ValueError, ArithmeticError):
        raise typer.BadParameter(f"it takes a share such as 0.05 or 5%, not {typed!r}.") from None


def term_limit(text: str, form: str = "a whole number or all") -> int | None:
    return _limit("--max-terms", text, "all", int, form)


def term_limit_or_auto(text: str) -> int | Literal["auto"] | None:
    return "auto" if text == "auto" else term_limit(text, "a whole number, all or auto")


def intercept_limit(text: str) -> int | None:
    return _limit("--max-intercept", text, "any", int, "a whole number or any")


def seconds(text: str) -> float | None:
    return _limit("--time-limit", text, "none", float, "a number of seconds or none")


def whole_range(flag: str, text: str) -> tuple[int, int]:
    try:
        low, high = map(int, text.split(":"))
    except ValueError:
        raise UsageError(f"{flag} takes two whole numbers, as in {flag}=-2:3, not {text!r}.") from None
    return low, high


def by_column(flag: str, texts: Iterable[str], form: str) -> dict[str, str]:
    return _once(flag, [_pair(flag, text, form) for text in texts])


def cuts(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    return _lists(_pair("--cuts", _for_all(text), "COLUMN=CUT,CUT") for text in texts)


def special(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    return _lists(_pair("--special", _for_all(text), "COLUMN=CODE,CODE") for text in texts)


def order(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    return _lists(_pair("--order", text, "COLUMN=LOWEST,...,HIGHEST", at_first=True) for text in texts)


def levels(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """A level may hold = and, within double quotes, commas."""
    return _lists(_pair("--levels", text, "COLUMN=LEVEL,LEVEL", at_first=True) for text in texts)


def steps(texts: Iterable[str]) -> dict[str, str]:
    return by_column("--steps", map(_for_all, texts), "COLUMN=STEP")


def display_names(texts: Iterable[str]) -> dict[str, str]:
    return _once(
        "--display-name", [_pair("--display-name", text, "COLUMN=NAME", at_first=True) for text in texts]
    )


def units(texts: Iterable[str]) -> dict[str, str]:
    return by_column("--unit", texts, "COLUMN=UNIT")


def folds(text: str) -> int | bool:
    return _number("--cross-validate", text, int, "a whole number of folds") if text else True


def point_ranges(texts: Iterable[str]) -> dict[str, str]:
    return by_column("--points", texts, "COLUMN=+, COLUMN=- or COLUMN=LOW:HIGH")


def term_limits(texts: Iterable[str]) -> dict[tuple[str, ...], int]:
    pairs = (_pair("--term-limit", text, "COLUMN,COLUMN=N") for text in texts)
    form = "columns, = and a whole number"
    return _once(
        "--term-limit", [(_items(group), _number("--term-limit", most, int, form)) for group, most in pairs]
    )


def class_weight(texts: Sequence[str]) -> dict[str, float] | Literal["balanced"] | None:
    if list(texts) == ["balanced"]:
        return "balanced"
    form = "LABEL=COST, or balanced alone"
    pairs = (_pair("--class-weight", text, form) for text in texts)
    return (
        _once(
            "--class-weight", [(label, _number("--class-weight", cost, float, form)) for label, cost in pairs]
        )
        or None
    )


def _for_all(text: str) -> str:
    return text if "=" in text else f"*={text}"


def _lists(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    lists: dict[str, tuple[str, ...]] = {}
    for column, values in pairs:
        lists[column] = lists.get(column, ()) + _items(values)
    return lists


def _limit(flag: str, text: str, unlimited: str, kind: Callable[[str], Number], form: str) -> Number | None:
    return None if text.casefold() in (unlimited, "none") else _number(flag, text, kind, form)


def _number(flag: str, text: str, kind: Callable[[str], Number], form: str) -> Number:
    try:
        return kind(text)
    except ValueError:
        raise UsageError(f"{flag} takes {form}, not {text!r}.") from None


def _pair(flag: str, text: str, form: str, *, at_first: bool = False) -> tuple[str, str]:
    key, mark, value = text.partition("=") if at_first else text.rpartition("=")
    if not (key and mark):
        raise UsageError(f"{flag} takes {form}, not {text!r}.")
    return key, value


def _items(text: str) -> tuple[str, ...]:
    return tuple(item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row)


def _once(flag: str, pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    keys = [key for key, _ in pairs]
    for key in keys:
        if keys.count(key) > 1:
            raise UsageError(f"{flag} is given twice for {key!r}.")
    return dict(pairs)
