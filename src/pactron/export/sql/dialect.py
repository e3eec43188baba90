"""What a query needs from a database, and the parts that they spell alike."""

import re
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.messages import printable
from pactron.base.numbers import DAY, OrderedKind, from_float, places, plain
from pactron.core.conditions import Relation
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.inputs import Input

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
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


def relation_sign(relation: Relation) -> str:
    return "=" if relation == "==" else relation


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


def case(cases: Sequence[tuple[str, str]], otherwise: str | None = None, *, of: str | None = None) -> str:
    """A line for each test and its result. With `of`, the tests are values that it may equal."""
    if not cases:
        return otherwise or "NULL"
    return lines(
        f"CASE {of}" if of else "CASE",
        *(f"  WHEN {test} THEN {result}" for test, result in cases),
        *([f"  ELSE {otherwise}"] if otherwise else []),
        "END",
    )


def only_if(test: str, result: str) -> str:
    return lines(f"CASE WHEN {test} THEN", indented(result), "END")


def select(items: Sequence[str], source: str = "") -> str:
    return lines("SELECT", indented(f",{BREAK}".join(items)), *([f"FROM {source}"] if source else []))


def bracketed(query: str) -> str:
    return lines("(", indented(query), ")")


def named(stage: Iterable[Item]) -> list[str]:
    return [f"{item.expression} AS {item.name}" for item in stage]


class Dialect(ABC):
    """How a database spells what the readable query needs. The defaults are standard SQL."""

    title: str
    oldest: str  # The first version that the query is meant for.
    character, joiner, string_prefix = "chr", "||", ""  # From a code point to a string; between strings.
    greatest: str | None = "greatest"
    double_type, integer_type = "DOUBLE PRECISION", "BIGINT"
    true, false = "TRUE", "FALSE"
    quotes = '""'
    longest_name: int | None = None
    most_digits: int | None = None  # Of a decimal literal.

    def requirement(self, model: ModelRecord) -> str:
        return f"For {self.title} {self.oldest} and later."

    def imported(self, heading: str) -> str:
        """What the database calls the column that has this heading in a CSV file."""
        return heading

    def name_key(self, name: str) -> str:
        """Equal for two names that the database takes for one."""
        return name.translate(ASCII_LOWER)

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise ExportError(f"SQL has no way to write the name {name!r}; rename it.")
        if self.longest_name is not None and len(name) > self.longest_name:
            raise ExportError(
                f"{self.title} has no name of over {self.longest_name} characters; rename {name!r}."
            )
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def string(self, text: str) -> str:
        """Control characters go by number, out of reach of editors and shells, and so does the backslash."""
        if "\0" in text:
            raise ExportError(f"SQL text cannot hold the NUL character of {text!r}; rename that value.")
        pieces = [
            f"{self.character}({ord(piece)})"
            if index % 2
            else f"{self.string_prefix}'" + piece.replace("'", "''") + "'"
            for index, piece in enumerate(re.split(r"([\x01-\x1f\x7f\\])", text))
            if piece or not text
        ]
        return pieces[0] if len(pieces) == 1 else "(" + f" {self.joiner} ".join(pieces) + ")"

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.true if label else self.false
        if isinstance(label, float):
            return self.double(label)
        return self.string(label) if isinstance(label, str) else str(label)

    def double(self, value: float) -> str:
        return f"CAST('{value!r}' AS {self.double_type})"

    def compare(self, cell: Cell, relation: Relation, cut: Decimal) -> str:
        """An exact comparison of a number with a cut."""
        literal = plain(cut)
        if self.most_digits is not None and max(cut.adjusted() + 1, 0) + places(cut) > self.most_digits:
            if from_float(float(cut)) != cut:
                raise ExportError(
                    f"{self.title} cannot hold the cut {literal} of {cell.column.name!r}: it is neither a "
                    f"double nor a decimal of up to {self.most_digits} digits. Export for PostgreSQL instead."
                )
            literal = self.double(float(cut))
        return f"{cell.value} {relation_sign(relation)} {literal}"

    @abstractmethod
    def level(self, raw: str, folded: bool) -> str:
        """A cell of a typed column as text that compares letter for letter, whatever its collation."""

    def moment(self, text: str, kind: OrderedKind) -> str:
        """The literal of an ISO date, or date and time."""
        return f"{'DATE' if kind == 'date' else 'TIMESTAMP'} '{text}'"

    def typed_moment(self, raw: str, kind: OrderedKind) -> str:
        """A cell in the form that compares with `moment`."""
        return raw

    def since_1970(self, raw: str, kind: OrderedKind) -> str:
        """A typed cell's days or seconds."""
        return f"floor(extract(epoch FROM {raw}){f' / {DAY}' if kind == 'date' else ''})"

    def rounded(self, number: str) -> str:
        return f"CAST(round({number}) AS {self.integer_type})"

    def grid_doubles(self, whole: str, decimals: int) -> list[str]:
        """The doubles that a cell worth `whole` / 10^decimals may be stored as."""
        return [f"{whole} / 1e{decimals}"]

    def steps(self, whole: str, step: int) -> str:
        """`whole` / `step`, rounded down. Below 2^53, no quotient of doubles rounds up to a whole one."""
        return f"CAST(floor(CAST({whole} AS {self.double_type}) / {step}) AS {self.integer_type})"

    def exactly(self, total: str, digits: int) -> str:
        """A sum of decimals, whose true value has at most `digits` decimals."""
        return total


class TextDialect(Dialect):
    """A database in which the default query can also read cells from text."""

    # The largest whole number that a sum may reach. None where decimals are exact at any size.
    room: int | None

    def has_room(self, working_columns: int, table_columns: int) -> bool:
        return True

    def literal(self, value: int | Decimal, reach: int) -> str:
        """`value`, of a type that can add up to `reach`."""
        return plain(value)

    def score(self, total: str, digits: int) -> str:
        """`total` / 10^digits. Only a database with a `room` sums in whole numbers, and so has `digits`."""
        return total

    def level(self, raw: str, folded: bool) -> str:
        return f"lower(trim({self.text(raw)}))" if folded else self.text(raw)

    def among(self, value: str, texts: Iterable[str]) -> str:
        """Whether `value` is one of `texts`. For NULL, it may be NULL or false."""
        return f"{value} IN {value_list(map(self.string, texts))}"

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
    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        """Every column of `table`, known as t, and then `results`, which use `stages` and `sums`."""
