"""How a text file separates and quotes its cells: guessing it, and splitting lines by it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from pactron.core.columns import fold
from pactron.core.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.headers import SAMPLE_ROWS, Record

_MARKS = "\t;|,"
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 2**15
_SPACED_NUMBERS = re.compile(
    r"(?:\s*+[-+]?\d++(?:,\d++)?+(?: ++[-+]?\d++(?:,\d++)?+)++ *+\r?$)++", re.MULTILINE
)
_TITLE = re.compile(r"\A(?:.+\n){1,3}\r?\n(?=.+\n.+\n.)")  # A few lines, set off by an empty one.
_INSIDE_CELLS = re.compile(r'"[^"\n]*"|(?<=\d),(?=\d)')


class QuoteError(DataError):
    """A quoted cell that starts on `line` does not end as it should."""

    def __init__(self, line: int, *, unfinished: bool = False, too_long: bool = False) -> None:
        super().__init__(line)
        self.line, self.unfinished, self.too_long = line, unfinished, too_long


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    def records(self, text: str, first_line: int = 1) -> Iterator[Record]:
        """Split whole lines into records. A blank line has one empty cell."""
        lines = iter(io.StringIO(text, newline="\n"))
        number = first_line
        for line in lines:
            if self.quote in line:
                cells, spanned = self._quoted_record(line, lines, number)
                yield Record(number, cells)
                number += spanned
                continue
            for part in line.rstrip("\r\n").split("\r"):
                yield Record(
                    number, (part.split() or [""]) if self.separator == " " else part.split(self.separator)
                )
            number += 1

    def _quoted_record(self, line: str, later: Iterator[str], number: int) -> tuple[list[str], int]:
        if csv.field_size_limit() < limits.CELL_BYTES:
            csv.field_size_limit(limits.CELL_BYTES)
        if self.separator == " ":
            line = line.strip().replace("\t", " ") + "\n"
        padded = self.separator == " " or self._has_padded_quote(line)
        options = {"delimiter": self.separator, "quotechar": self.quote, "skipinitialspace": padded}
        reader = csv.reader(chain([line], later), strict=True, **options)  # type: ignore[arg-type]
        try:
            return next(reader), reader.line_num
        except csv.Error as error:
            unfinished, too_long = "end of data" in str(error), "field limit" in str(error)
        # Text after a closing quote is harmless where the quotes pair up within the line.
        if reader.line_num == 1 and not unfinished and line.count(self.quote) % 2 == 0:
            with suppress(csv.Error):
                return next(csv.reader([line], **options)), 1  # type: ignore[arg-type]
        raise QuoteError(number, unfinished=unfinished, too_long=too_long)

    def _has_padded_quote(self, line: str) -> bool:
        """Whether spaces come before the quote that opens some cell."""
        if f" {self.quote}" not in line:
            return False
        start, quote = f"(?:^|{re.escape(self.separator)})", self.quote
        quoted_or_padded = f"{start}(?:{quote}(?:[^{quote}]|{quote * 2})*+|( +){quote})"
        return any(re.findall(quoted_or_padded, line))

    def sample(self, text: str, count: int, first_line: int = 1) -> list[Record]:
        """The first records, up to any broken quote."""
        records: list[Record] = []
        with suppress(QuoteError):
            for record in islice(self.records(text, first_line), count):
                records.append(record)
        return records


def guess_dialect(text: str, separator: str | None, names: Sequence[str]) -> Dialect:
    """The dialect of the first lines. `names` are columns that the table is known to have."""
    from clevercsv import Sniffer

    below_title = _TITLE.sub("", text)
    lines = [line for line in below_title.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    rows = [line for line in lines if not line.startswith("#")] or lines
    head = "\n".join(rows[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    found = Sniffer().sniff(head, separator or _candidates(head))
    may_be_single = '"' not in head and not any(row.count("'") % 2 for row in rows)  # Else an apostrophe.
    quote = "'" if found and found.quotechar == "'" != separator and may_be_single else '"'
    only_name = len(names) == 1 and fold(text.partition("\n")[0].strip(quote + "\r")) == fold(names[0])
    if separator is None and found and not only_name:
        separator = found.delimiter
    # A single column gets a separator that it does not hold.
    return Dialect(separator or next((mark for mark in ",;\t|" if mark not in text), "\x1f"), quote)


def _candidates(head: str) -> str:
    """The separators to choose from. Words split evenly by chance, so the space is not always among them."""
    if _SPACED_NUMBERS.fullmatch(head):  # As in `1,5 2,5`, where the commas split as evenly as the spaces.
        return " "
    lines = _INSIDE_CELLS.sub("", head).split("\n")
    # The second line may be the header, below a title; the last may be cut short.
    has_other = any(all(mark in line for line in lines[1:-1] or lines) for mark in _MARKS)
    return _MARKS if has_other else _MARKS + " "
