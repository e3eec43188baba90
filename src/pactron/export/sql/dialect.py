"""What a query needs from a database, and the parts that they spell alike."""

import re
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.messages import printable
from pactron.base.numbers import ISO_TIME, SAFE_DIGITS, from_float, places, plain, unshifted
from pactron.core.conditions import Relation
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.inputs import Input
from pactron.export.levels import OTHER_SPACES

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
SPACES = f"({'|'.join(' ' + OTHER_SPACES)})+"
NUMERAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
WITHOUT_ZONE = f"'{ISO_TIME})?$'"

# Databases limit the depth of an expression, and a plain chain is as deep as it is long.
_CHAIN = 50
_LITERAL_DIGITS = 30  # MySQL keeps no more decimals.
# Stands for a line break of ours until the query is laid out, so that one in a name is never indented.
BREAK = "\0"


@dataclass(frozen=True)
class Cell:
    """One input on its way through a query.

    `raw` is the table's column. `value` is read from `text`, and is NULL for a missing or unreadable cell.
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


def as_folded(text: str, letters: Mapping[str, str]) -> str:
    """What `Dialect.folded` makes of a cell."""
    spaced = re.sub(SPACES, " ", text).strip(" ")
    return "".join(letters.get(char, char) for char in spaced).translate(ASCII_LOWER)


def whole_digits(value: Decimal) -> int:
    return max(value.adjusted() + 1, 0) if value else 0


def fits_a_double(column: Input, cut: Decimal) -> bool:
    """Whether doubles tell apart the cut and all cells like those of training."""
    cell_digits = whole_digits(column.training_size) + column.spec.decimals
    return max(whole_digits(cut) + places(cut), cell_digits) <= SAFE_DIGITS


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
    """How a database reads a cell and spells the readable query. The defaults are standard SQL."""

    title: str
    oldest: str  # The first version that the query is meant for.
    character, joiner, string_prefix = "chr", "||", ""  # From a code point to a string; between strings.
    # Control characters go by number, out of reach of editors and shells, and so does the backslash.
    by_number = r"([\x01-\x1f\x7f\\])"
    greatest: str | None = "greatest"
    double_type, integer_type = "DOUBLE PRECISION", "BIGINT"
    true, false = "TRUE", "FALSE"
    quotes = '""'
    longest_name: int | None = None
    most_columns: int | None = None  # Of one SELECT.
    lowers_any_letter = False  # Whether lower() knows more than A to Z.
    bits: tuple[str, ...] = ()  # The text of a bit that is 0 and of one that is 1, if not those digits.
    time_rule = "Dates and times may be typed or ISO text. One with a time zone counts in UTC."

    def requirement(self, model: ModelRecord) -> str:
        return f"For {self.title} {self.oldest} and later."

    def check_width(self, columns: int) -> None:
        if self.most_columns is not None and columns > self.most_columns:
            raise ExportError(
                f"This model reads too many columns for {self.title}: the query needs {columns:,}, and "
                f"{self.most_columns:,} are allowed. Export for DuckDB instead."
            )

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
        if "\0" in text:
            raise ExportError(f"SQL text cannot hold the NUL character of {text!r}; rename that value.")
        pieces = [
            f"{self.character}({ord(piece)})"
            if index % 2
            else f"{self.string_prefix}'" + piece.replace("'", "''") + "'"
            for index, piece in enumerate(re.split(self.by_number, text))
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
        op, value, literal = relation_sign(relation), cell.value, plain(cut)
        if fits_a_double(cell.column, cut):
            return f"{value} {op} {literal}"
        if whole_digits(cut) + places(cut) <= _LITERAL_DIGITS:
            # Rounding to a double keeps order, so only a cell on the cut's own double needs its digits.
            on_cut = f"{value} = {literal} AND {self.all_digits(cell)} {op} {literal}"
            return f"({value} <> {literal} AND {value} {op} {literal} OR {on_cut})"
        if from_float(float(cut)) != cut:
            raise ExportError(
                f"{self.title} cannot hold the cut {literal} of {cell.column.name!r}: it is neither a "
                f"double nor a decimal of up to {_LITERAL_DIGITS} digits. Export for PostgreSQL instead."
            )
        return f"{value} {op} {self.double(float(cut))}"

    def all_digits(self, cell: Cell) -> str:
        """A number whose value is a double, with any further digits that the table has."""
        return cell.raw

    def listed(self, value: str, literals: Iterable[str]) -> str:
        """Whether `value` is one of `literals`. For NULL, it may be NULL or false."""
        return f"{value} IN {value_list(literals)}"

    def among(self, value: str, texts: Sequence[str]) -> str:
        """The same for `texts`, letter for letter."""
        if len(texts) == 1:
            return f"{value} = {self.string(texts[0])}"
        return self.listed(value, map(self.string, texts))

    def folded(self, text: str, letters: Mapping[str, str]) -> str:
        """With single spaces, none at the ends, A to Z in lower case, and `letters` replaced."""
        single = {letter: other for letter, other in letters.items() if len(other) == 1}
        text = self.replaced(text, {letter: letters[letter] for letter in letters if letter not in single})
        return self.lower(f"trim({self.single_spaced(self.translated(text, single) if single else text)})")

    def replaced(self, text: str, letters: Mapping[str, str]) -> str:
        for letter, other in letters.items():
            text = f"replace({text}, {self.string(letter)}, {self.string(other)})"
        return text

    def translated(self, text: str, letters: Mapping[str, str]) -> str:
        """`replaced`, where each letter becomes one other."""
        return f"translate({text}, {self.string(''.join(letters))}, {self.string(''.join(letters.values()))})"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def single_spaced(self, text: str) -> str:
        for space in OTHER_SPACES:
            text = f"replace({text}, {self.character}({ord(space)}), ' ')"
        # No tab is left, so one can mark each space, and go with the space that follows it.
        tab, join = f"{self.character}(9)", self.joiner
        return f"replace(replace(replace({text}, ' ', ' ' {join} {tab}), {tab} {join} ' ', ''), {tab}, '')"

    @abstractmethod
    def text(self, raw: str) -> str:
        """A cell of any type as text, without the column's collation."""

    @abstractmethod
    def is_text(self, raw: str) -> str: ...

    def word(self, raw: str) -> str:
        """A cell as text that may be a word for yes, no or missing."""
        return f"lower(trim({self.text(raw)}))"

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

    def with_values(self, table: str, values: Stage) -> str:
        """`values`, and then every column of `table`, known as t."""
        return select([*named(values), "t.*"], f"{table} AS t")

    def rounded(self, number: str) -> str:
        return f"CAST(round({number}) AS {self.integer_type})"

    def grid_doubles(self, whole: str, decimals: int) -> list[str]:
        """The doubles that a cell worth `whole` / 10^decimals may be stored as."""
        return [f"{whole} / 1e{decimals}"]

    def steps(self, whole: str, step: int) -> str:
        """`whole` / `step`, rounded down. Below 2^53, no quotient of doubles rounds up to a whole one."""
        return f"CAST(floor(CAST({whole} AS {self.double_type}) / {step}) AS {self.integer_type})"

    def unshifted(self, whole: str, decimals: int) -> str:
        """`whole` / 10^decimals, as a factor."""
        return f"{whole} * {plain(unshifted(1, decimals))}"

    def addend(self, points: str, digits: int) -> str:
        """`points`, of a type in which a sum keeps `digits` decimals."""
        return points

    def exactly(self, total: str, digits: int) -> str:
        """A sum of decimals, whose true value has at most `digits` decimals."""
        return total


class StagedDialect(Dialect):
    """A database that has the default query too, whose stages stay out of the result."""

    # The largest whole number that a sum may reach. None where decimals are exact at any size.
    room: int | None

    def stage_width(self, working_columns: int, table_columns: int) -> int:
        """The most columns that one SELECT of the default query has."""
        return working_columns + table_columns

    def literal(self, value: int | Decimal, reach: int) -> str:
        """`value`, of a type that can add up to `reach`."""
        return plain(value)

    def score(self, total: str, digits: int) -> str:
        """`total` / 10^digits. Only a database with a `room` sums in whole numbers, and so has `digits`."""
        return total

    @abstractmethod
    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        """Every column of `table`, known as t, and then `results`, which use `stages` and `sums`."""
