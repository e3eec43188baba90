"""What a query needs from a database, and the parts that all three spell alike."""

import re
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pactron.core.dates import ISO_TIME
from pactron.core.errors import ExportError
from pactron.core.labels import Label
from pactron.core.wording import printable
from pactron.export.inputs import Input

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
WITHOUT_ZONE = f"'{ISO_TIME})?$'"
WITH_ZONE = f"'{ISO_TIME} ?(Z|[+-][0-9]{{2}}(:?[0-9]{{2}}){{0,2}}))$'"
FRACTION = "'[.][0-9]+'"
OTHER_SPACES = "\t\n\r\xa0"
_SPACES = f"({'|'.join(' ' + OTHER_SPACES)})+"

# Databases limit the depth of an expression, and a plain chain is as deep as it is long.
_CHAIN = 50
# Stands for a line break of ours until the query is laid out, so that one in a name is never indented.
BREAK = "\0"


@dataclass(frozen=True)
class Cell:
    """One input on its way through a query.

    `raw` is the table's column. `text` is NULL for a missing cell. `value` is NULL for an unreadable one too.
    """

    column: Input
    raw: str
    text: str
    value: str


@dataclass(frozen=True)
class Item:
    """`expression AS name`"""

    name: str
    expression: str


Stage = list[Item]


def as_folded(text: str) -> str:
    """What `Dialect.folded` makes of a cell."""
    return re.sub(_SPACES, " ", text).strip(" ").translate(ASCII_LOWER)


def comment(text: str) -> str:
    return f"-- {printable(text)}".rstrip()


def indented(text: str) -> str:
    return "  " + text.replace(BREAK, BREAK + "  ")


def lines(*parts: str) -> str:
    return BREAK.join(parts)


def value_list(values: Iterable[str]) -> str:
    """In brackets, with a few to a line."""
    rows = [""]
    for value in dict.fromkeys(values):
        if len(rows[-1]) > 70:
            rows.append("")
        rows[-1] += f"{value}, "
    return "(" + (BREAK + "    ").join(row.rstrip() for row in rows).removesuffix(",") + ")"


def chunks(parts: Sequence[str]) -> list[Sequence[str]]:
    return [parts[start : start + _CHAIN] for start in range(0, len(parts), _CHAIN)]


def chain(operator: str, parts: Sequence[str]) -> str:
    """`parts` joined by `operator`, one to a line. A part may end in a comment."""
    if len(parts) > _CHAIN:
        return chain(operator, [lines(f"({chain(operator, chunk)}", ")") for chunk in chunks(parts)])
    return f"{BREAK}{operator} ".join(parts)


def select(items: Sequence[str], source: str = "") -> str:
    return lines("SELECT", indented(f",{BREAK}".join(items)), *([f"FROM {source}"] if source else []))


def bracketed(query: str) -> str:
    return lines("(", indented(query), ")")


def named(stage: Stage) -> list[str]:
    return [f"{item.expression} AS {item.name}" for item in stage]


def nested(stages: Sequence[Stage]) -> str:
    """A subquery of one row with the items of all `stages`, each of which may use those before it."""
    query = select(named(stages[0]))
    for stage in stages[1:]:
        query = select(["*", *named(stage)], f"{bracketed(query)} AS cells")
    return query


class Dialect(ABC):
    title: str
    oldest: str  # The first version that the query is meant for.
    character: str  # The function from a code point to a string.
    greatest: str
    true, false = "TRUE", "FALSE"

    def has_room(self, working_columns: int, table_columns: int) -> bool:
        return True

    def name_key(self, name: str) -> str:
        """Equal for two names that the database takes for one."""
        return name.translate(ASCII_LOWER)

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise ExportError(f"SQL has no way to write the name {name!r}; rename it.")
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        """Control characters go by number, out of reach of editors and shells, and so does the backslash."""
        if "\0" in text:
            raise ExportError(f"SQL text cannot hold the NUL character of {text!r}; rename that value.")
        pieces = [
            f"{self.character}({ord(piece)})" if index % 2 else "'" + piece.replace("'", "''") + "'"
            for index, piece in enumerate(re.split(r"([\x01-\x1f\x7f\\])", text))
            if piece or not text
        ]
        return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"

    def among(self, value: str, texts: Iterable[str]) -> str:
        """Whether `value` is one of `texts`. For NULL, it may be NULL or false."""
        return f"{value} IN {value_list(map(self.string, texts))}"

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.true if label else self.false
        if isinstance(label, float):
            return self.double(label)
        return self.string(label) if isinstance(label, str) else str(label)

    def double(self, value: float) -> str:
        return f"CAST('{value!r}' AS DOUBLE PRECISION)"

    def folded(self, text: str) -> str:
        """With single spaces, none at the ends, and A to Z, but no other letters, in lower case."""
        return f"lower(trim({self.single_spaced(text)}))"

    def single_spaced(self, text: str) -> str:
        return f"regexp_replace({text}, {self.string(_SPACES)}, ' ', 'g')"

    @abstractmethod
    def text(self, raw: str) -> str:
        """A cell of any type as text that compares letter for letter, whatever the column's collation."""

    @abstractmethod
    def is_text(self, raw: str) -> str: ...

    def number_text(self, raw: str) -> str:
        return f"trim({self.text(raw)})"

    def time_text(self, raw: str) -> str:
        return f"upper(trim({self.text(raw)}))"

    @abstractmethod
    def number(self, cell: Cell) -> str:
        """The cell's value, if it is a finite number."""

    @abstractmethod
    def time(self, cell: Cell, unit: int) -> str:
        """The whole units of `unit` seconds since 1970 in UTC, if the cell is an ISO date or time."""

    @abstractmethod
    def compare(self, cell: Cell, op: str, cut: Decimal) -> str:
        """An exact comparison of a number with a cut."""

    @abstractmethod
    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        """Every column of `table`, known as t, and then `results`, which use `stages` and `sums`."""
