"""How a text file separates and quotes its cells: guessing it, and splitting lines by it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from pactron.core.columns import fold
from pactron.core.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.headers import Record, filled, is_value

_CANDIDATES = "\t;|, "  # On a tie, the one that is least likely inside a cell wins.
_SNIFFED_ROWS = 60
_SNIFFED_CELLS = 50
_SINGLE_QUOTED = re.compile(r"(?:^|[,;\t|]) ?'[^'\n]*'(?=[,;\t|\r]|$)", re.MULTILINE)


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
    """The dialect that splits the first lines most evenly and cleanly."""
    head = text[: 2**14]
    wrapped = len(_SINGLE_QUOTED.findall(head))
    quote = "'" if '"' not in head and wrapped >= max(2, head.count("\n") // 2) else '"'
    if separator is not None:
        return Dialect(separator, '"' if separator == quote else quote)
    dialects = [Dialect(mark, quote) for mark in _CANDIDATES if mark in text]
    merits = {dialect: _merit(dialect, text) for dialect in dialects}
    best = max(merits, key=merits.__getitem__, default=None)
    only_name = len(names) == 1 and fold(text.partition("\n")[0].strip(quote + "\r")) == fold(names[0])
    if best is not None and merits[best] > 0 and not only_name:
        return best
    return Dialect(next((mark for mark in ",;\t|" if mark not in text), "\x1f"), quote)  # A single column.


def _merit(dialect: Dialect, text: str) -> float:
    rows = [row.cells for row in dialect.sample(text, _SNIFFED_ROWS) if filled(row.cells)]
    rows = [cells for cells in rows if not cells[0].startswith("#")] or rows
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if dialect.separator == " " and (2 * count <= len(rows) or len(rows[-1]) == 1):
        return 0
    cells = [cell.strip() for row in rows if len(row) == width for cell in row[:_SNIFFED_CELLS]]
    quoted_cells = dialect.quote in text[: 2**14]
    clean = sum(_is_clean(cell, dialect, quoted_cells) for cell in cells) / len(cells)
    # Words of a sentence split evenly by chance, so spaces must do better than a real separator.
    doubt = 1 if dialect.separator != " " else 0.99 if count == len(rows) else 0.7
    return count / len(rows) * (0.1 + clean) * doubt


def _is_clean(cell: str, dialect: Dialect, has_quotes: bool) -> bool:
    """Whether a cell shows no sign of another separator."""
    if any(mark in cell for mark in "\t;|") or (has_quotes and cell.count(dialect.quote) % 2):
        return False
    if dialect.separator == ",":
        return not re.match(r"\d+ +[-+]?\d", cell)
    return "," not in cell.replace(", ", "") or (
        cell.count(",") < 3 and is_value(fold(cell)) and cell[-1] != ","
    )
