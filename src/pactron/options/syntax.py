"""The forms in which values are typed. Each is read from words, and written as words again."""

import csv
import io
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral
from typing import Any

from pactron.base.checks import as_float
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.options.declaration import Syntax, parsed, several

OTHER_NUMBERS = "*"  # As a key: every column of numbers that the option does not name.
NO_CODES = "none"  # In place of special codes: every number is an amount.


def number_text(number: Any) -> str:
    return str(number if isinstance(number, str | Integral) else as_float(number)).removesuffix(".0")


def one(metavar: str, kind: Callable[[str], Any], form: str, write: Callable[[Any], str] = str) -> Syntax:
    return Syntax(
        metavar, lambda name, texts: parsed(name, texts[-1], kind, form), lambda value: [write(value)]
    )


def _share(text: str) -> float:
    typed = text.strip()
    return float(Decimal(typed[:-1]).scaleb(-2)) if typed.endswith("%") else float(typed)


SHARE = one("SHARE", _share, "a share such as 0.05 or 5%", lambda share: str(as_float(share)))


def _odds(text: str) -> float:
    of, mark, against = text.replace(" to ", ":").partition(":")
    return float(of) / float(against) if mark else float(of)


ODDS = one("ODDS", _odds, "odds such as 50 or 50:1", lambda odds: str(as_float(odds)))


def limit(metavar: str, kind: Callable[[str], Any], form: str, unlimited: str, *words: str) -> Syntax:
    """A number, one of `words`, or `unlimited` for None."""

    def read(text: str) -> Any:
        return None if text.casefold() in (unlimited, "none") else text if text in words else kind(text)

    return one(
        metavar, read, form, lambda value: unlimited if value in (None, math.inf) else number_text(value)
    )


SECONDS = limit("SECONDS", float, "a number of seconds or none", "none")


def texts(metavar: str) -> Syntax:
    """Names or labels. Commas are left alone, as only the table can say whether one is part of a name."""
    return Syntax(metavar, lambda _, typed: tuple(typed), lambda given: list(map(str, several(given))), True)


def pairs(
    metavar: str,
    form: str,
    kind: Callable[[str], Any] = str,
    write: Callable[[Any], str] = str,
    *,
    at_first: bool = False,
    for_all: bool = False,
) -> Syntax:
    """KEY=VALUE as a dict. The values of a key that comes twice are joined if they are `items`.

    A name may hold `=`, unless `at_first` lets the value hold it. With `for_all`, the key may be left out.
    """

    def parse(name: str, typed: Sequence[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for text in typed:
            whole = f"{OTHER_NUMBERS}={text}" if for_all and "=" not in text else text
            key, mark, value = whole.partition("=") if at_first else whole.rpartition("=")
            if not (key and mark):
                raise UsageError(f"{mention(name)} takes {form}, not {text!r}.")
            if key in found and kind is not items:
                raise UsageError(f"{mention(name)} is given twice for {key!r}.")
            read = parsed(name, value, kind, form)
            found[key] = found[key] + read if key in found else read
        return found

    def words(given: Any) -> list[str]:
        keyed = given if isinstance(given, Mapping) else {OTHER_NUMBERS: given}
        return [
            write(value) if for_all and key == OTHER_NUMBERS else f"{key}={write(value)}"
            for key, value in keyed.items()
        ]

    return Syntax(metavar, parse, words, True)


def items(text: str) -> tuple[str, ...]:
    """What stands between commas. An item may hold commas within double quotes."""
    return tuple(item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row)


def items_text(given: object) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(str, several(given)))
    return text.getvalue()
