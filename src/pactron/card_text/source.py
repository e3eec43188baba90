"""The text of a card: its limits, its lines, and the quotations, numbers and dates in them."""

import json
import re
import sys
import textwrap
from contextlib import nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from pactron.base.errors import ModelFileError
from pactron.base.events import warn
from pactron.base.files import PathLike
from pactron.base.messages import quoted, shown_path
from pactron.base.numbers import EXACT, OrderedKind, ordered_text, parse_ordered, plain
from pactron.wording.quoting import QUOTES
from pactron.wording.terms import is_unit

MAX_BYTES = 4 * 2**20
MAX_LINE = 200_000  # Room for a set of 10,000 levels.
MAX_PLAIN = 2_000  # Of a line, outside its quotes and braces.
MAX_TERMS = 5_000
MAX_DEPTH = 5  # Of `and` and `or` within each other. The model file has room for no more.

_HIDDEN = re.compile("\0([0-9]+)\0")
_QUOTED = re.compile(
    r'(?<!\w)(?:"(?>[^"\\]|\\.)*+"|'
    + "|".join(f"{start}[^{start}{ends}]*+[{ends}]" for start, ends in QUOTES.items() if start != '"')
    + r")(?!\w)"
)
_FIXED_SPACE = re.compile(f"({_QUOTED.pattern})|[\u00a0\u2007\u202f]")  # As in text from a web page.
_SET = re.compile(r"\{[^{}]*+\}")
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[\"\\nrtbf])")
_ESCAPED = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_COMMENT = re.compile(r"(?:^|\s)#.*")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff]")

DASHES = "-−–—‑‒‐"
_FRACTIONS = {"½": Decimal("0.5"), "¼": Decimal("0.25"), "¾": Decimal("0.75")}
NUMBER = (
    rf"(?<![0-9])(?:[{DASHES}+] ?)?"
    r"(?>[0-9]++ ?[½¼¾]|[½¼¾]|(?:[0-9]++(?>[.,·][0-9]++)*+|\.[0-9]++)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?)"
)
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?"
VALUE = f"(?>{_DATE}|{NUMBER})"
_QUANTITY = re.compile(rf"([$€£¥]?)({VALUE}) *(.*)")


class CardTextError(ModelFileError):
    """The text is not a card. The message names the line, if one is at fault, and what was expected."""


@dataclass
class Line:
    """One line as it was typed (`raw`), and as `text`: without its comment, and with plain spaces.

    In `text` a short token stands for each quoted part and each set, so that no pattern looks inside them.
    """

    number: int
    raw: str
    text: str = field(init=False)
    _hidden: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        text = _QUOTED.sub(self._hide, self.raw).translate(_INVISIBLE)
        text = re.sub(r"[^\S\t]", " ", _COMMENT.sub("", text))
        self.text = _SET.sub(self._hide, text).strip()

    def _hide(self, found: re.Match[str]) -> str:
        self._hidden.append(found[0])
        return f"\0{len(self._hidden) - 1}\0"

    def restored(self, part: str) -> str:
        return _HIDDEN.sub(lambda found: self.restored(self._hidden[int(found[1])]), part)

    def _token(self, part: str) -> str:
        found = _HIDDEN.fullmatch(part.strip())
        return self._hidden[int(found[1])] if found else ""

    def is_quoted(self, part: str) -> bool:
        return self._token(part)[:1] in QUOTES

    def literal(self, part: str) -> str:
        """The name or level that `part` of `text` spells."""
        if not self.is_quoted(part):
            return self.restored(part.strip())
        token = self._token(part)
        return _ESCAPE.sub(self._unescaped, token[1:-1]) if token[0] == '"' else token[1:-1]

    def _unescaped(self, found: re.Match[str]) -> str:
        char = _ESCAPED.get(found[1]) or chr(int(found[1][1:], 16))
        if "\ud800" <= char <= "\udfff":
            raise self.expected("a whole character", found[0])
        return char

    def members(self, part: str) -> list[str] | None:
        """The parts of a set in braces, or None if `part` is no set."""
        token = self._token(part)
        return self.items(token[1:-1]) if token.startswith("{") else None

    def items(self, text: str) -> list[str]:
        items = [item.strip() for item in re.split("[,;]", text)]
        if not all(items):
            raise self.expected("levels with commas between them", text)
        return items

    def error(self, message: str) -> CardTextError:
        return CardTextError(f"Line {self.number}: {message}")

    def expected(self, what: str, found: str | None = None) -> CardTextError:
        shown = self.restored(self.text if found is None else found).strip()
        return self.error(f"expected {what}, but found {quoted(shown) if shown else 'nothing'}.")

    def too_deep(self) -> CardTextError:
        return self.error(f"conditions may be nested at most {MAX_DEPTH} deep.")

    def warn(self, message: str) -> None:
        warn(f"Line {self.number}: {message}")


def matched(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def lines_of(text: str) -> list[Line]:
    if len(text) > MAX_BYTES:
        raise CardTextError(f"The text of a card may have at most {MAX_BYTES >> 20} MiB.")
    lines = []
    unified = "\n".join(re.split("\r\n|[\n\r\v\f\x85\u2028\u2029]", text.removeprefix("\ufeff")))
    for number, raw in enumerate(textwrap.dedent(unified).split("\n"), 1):
        if odd := _CONTROL.search(raw):
            raise CardTextError(f"Line {number}: expected plain text, but found the character {odd[0]!a}.")
        if len(raw) > MAX_LINE:
            raise CardTextError(f"Line {number}: a line may have at most {MAX_LINE:,} characters.")
        if raw.strip():
            lines.append(Line(number, _FIXED_SPACE.sub(lambda found: found[1] or " ", raw).rstrip()))
    return lines


def read_text(path: PathLike) -> str:
    """The text of a file, or for `-` of standard input, in any Unicode encoding."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CardTextError(f"Cannot read {shown_path(path)}: {reason}.") from None
    if len(content) > MAX_BYTES:
        raise CardTextError(f"{shown_path(path)} is too large: a card has at most {MAX_BYTES >> 20} MiB.")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CardTextError(
            f"Line {line}: expected Unicode text. Save {shown_path(path)} as plain text in UTF-8."
        ) from None


@dataclass(frozen=True)
class Quantity:
    """A number with any unit, or a date. `text` spells it as a card does; `decimals` are as typed."""

    text: str
    kind: OrderedKind = "number"
    unit: str | None = None
    decimals: int = 0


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


def is_quantity(text: str) -> bool:
    found = _QUANTITY.fullmatch(text.strip().removesuffix("."))
    return found is not None and (not found[3] or is_unit(found[3]))


def quantity(text: str, line: Line) -> Quantity:
    found = _QUANTITY.fullmatch(text.strip().removesuffix("."))
    if found is None or not is_quantity(text):
        raise line.expected("a number with at most a unit after it, or a date such as 2024-01-31", text)
    currency, value, unit = found.groups()
    if not re.fullmatch(_DATE, value):
        if currency and unit and not re.match("/|per ", unit):  # $5m
            raise line.expected("an amount written out in full", text)
        amount = number(value, line)
        decimals = max(0, -int(amount.as_tuple().exponent))
        return Quantity(plain(amount), "number", unit or currency or None, decimals)
    kind: OrderedKind = "datetime" if ":" in value else "date"
    try:
        if not unit:
            return Quantity(ordered_text(parse_ordered(value), kind), kind)
    except ValueError:
        pass
    raise line.expected("a date that exists, such as 2024-01-31", text)
