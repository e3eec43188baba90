"""Numbers and dates as people write them."""

import re
from dataclasses import dataclass
from decimal import Decimal

from pactron.core.dates import OrderedKind, ordered_text, parse_ordered
from pactron.core.decimals import EXACT, plain
from pactron.explain.terms import is_unit
from pactron.typed.source import Line

DASHES = "-−–—‑‒‐"
_FRACTIONS = {"½": Decimal("0.5"), "¼": Decimal("0.25"), "¾": Decimal("0.75")}
NUMBER = (
    rf"(?<![0-9])(?:[{DASHES}+] ?)?"
    r"(?>[0-9]++ ?[½¼¾]|[½¼¾]|(?:[0-9]++(?:[.,·][0-9]++)*+|\.[0-9]++)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?)"
)
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?"
VALUE = f"(?>{_DATE}|{NUMBER})"
_QUANTITY = re.compile(rf"([$€£¥]?)({VALUE}) *(.*)")


@dataclass(frozen=True)
class Quantity:
    """A number with any unit, or a date. `text` spells it as a card does."""

    text: str
    kind: OrderedKind = "number"
    unit: str | None = None


def number(text: str, line: Line) -> Decimal:
    """The value of a match of `NUMBER`."""
    digits = text.lstrip(f"{DASHES}+ ").replace("·", ".")
    if digits[-1] in _FRACTIONS:
        value = EXACT.add(Decimal(digits[:-1].strip() or 0), _FRACTIONS[digits[-1]])
    elif re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", digits):
        either = digits.replace(",", ""), digits.replace(",", ".")
        raise line.error(f"{digits} could be {either[0]} or {either[1]}; write one of those.")
    elif re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", digits):
        value = Decimal(digits.replace(",", ""))
    elif digits.count(",") + digits.count(".") > 1:
        raise line.expected("a number such as 2.5", text)
    else:
        value = Decimal(digits.replace(",", "."))
    return value.copy_negate() if text[0] in DASHES else value


def whole_if_possible(value: Decimal | int) -> int | Decimal:
    return int(value) if value == int(value) else Decimal(plain(value))


def is_quantity(text: str) -> bool:
    found = _QUANTITY.fullmatch(text.strip().removesuffix("."))
    return found is not None and (not found[3] or is_unit(found[3]))


def quantity(text: str, line: Line) -> Quantity:
    found = _QUANTITY.fullmatch(text.strip().removesuffix("."))
    if found is None or not is_quantity(text):
        raise line.expected("a number with at most a unit after it, or a date such as 2024-01-31", text)
    currency, value, unit = found.groups()
    if not re.fullmatch(_DATE, value):
        return Quantity(plain(number(value, line)), "number", unit or currency or None)
    kind: OrderedKind = "datetime" if ":" in value else "date"
    try:
        if not unit:
            return Quantity(ordered_text(parse_ordered(value), kind), kind)
    except ValueError:
        pass
    raise line.expected("a date that exists, such as 2024-01-31", text)
