"""CSV, TSV and their kin: guessing how the cells are separated and quoted, and splitting the lines."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from pactron.base.errors import DataError
from pactron.base.messages import counted, mention, quoted
from pactron.core.columns import fold
from pactron.options.reading import SEPARATORS, ReadOptions
from pactron.tables import limits
from pactron.tables.formats.batches import Batch, Sheet, Shortcuts, blank_rows, cell_too_long
from pactron.tables.formats.grids import Record, filled, filled_width, is_value
from pactron.tables.formats.headers import SAMPLE_ROWS, Expected, find_layout
from pactron.tables.formats.margins import find_footer
from pactron.tables.formats.sources import Source, Text
from pactron.tables.formats.totals import TAIL_ROWS
from pactron.tables.words import MissingWords

_MARKS = "\t;|,^ "  # The later ones are the more often found inside cells.
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 2**15
_SPACED_NUMBERS = re.compile(
    r"(?>\s*+[-+]?\d++(?>,\d++)?+(?> ++[-+]?\d++(?>,\d++)?+)++ *+\r?$)++", re.MULTILINE
)
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\r?\n', re.IGNORECASE)
_LONG_FIRST_CELL = re.compile(f"[^\n{_MARKS}]{{{limits.CELL_BYTES + 1}}}")
_LEAST_SAMPLE_LINES = 20
_SCAN_BYTES = 2**18


class QuoteError(DataError):
    """A quoted cell that starts on `line` does not end as it should."""

    def __init__(self, line: int, *, unfinished: bool = False, too_long: bool = False) -> None:
        super().__init__(f"The quoted cell that starts on line {line} does not end as it should.")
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
        quoted_or_padded = f"{start}(?:{quote}(?>[^{quote}]|{quote * 2})*+|( +){quote})"
        return any(re.findall(quoted_or_padded, line))

    def sample(self, text: str, count: int, first_line: int = 1) -> list[Record]:
        """The first records, up to any broken quote."""
        records: list[Record] = []
        with suppress(QuoteError):
            for record in islice(self.records(text, first_line), count):
                records.append(record)
        return records


def guess_dialect(text: str, separator: str | None, names: Sequence[str], where: str) -> Dialect:
    """The dialect of the first lines. `names` are columns that the table is known to have."""
    lines = text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    head = "\n".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    may_be_single = '"' not in head and not any(line.count("'") % 2 for line in lines if line[:1] != "#")
    guess, quote = (separator or _evident_separator(head)), '"'
    if guess is None or (may_be_single and "'" in head):
        from clevercsv import Detector  # It takes a third of a second to load.

        found = Detector().detect(head, delimiters=separator or _MARKS, method="auto")
        guess = (found and found.delimiter) or None
        quote = "'" if found and found.quotechar == "'" != separator and may_be_single else '"'
    if separator is None and list(map(fold, names)) != [fold(lines[0].strip(quote + "\r"))]:
        separator = guess
        if _is_in_doubt(separator, re.sub(f"{quote}[^{quote}]*{quote}", "q", "\n".join(lines))):
            raise DataError(f"The separator in {where} is in doubt; say which with {mention('separator')}.")
    # A single column gets a separator that it does not hold.
    return Dialect(separator or next((mark for mark in ",;\t|" if mark not in text), "\x1f"), quote)


def _evident_separator(head: str) -> str | None:
    """The mark that splits every line alike into three cells or more, if no other mark could be meant."""
    lines = re.sub('"[^"\n]*"', "q", head).rstrip("\r\n").split("\n")
    if len(lines) < _LEAST_SAMPLE_LINES or any('"' in line for line in lines):
        return None
    rows = lines[len(lines) // 2 :]
    marks = [mark for mark in _MARKS if all(mark in row for row in rows)]
    if " " in marks and len({len(row.split()) for row in rows}) > 1:  # They are then between words.
        marks.remove(" ")
    counts = {line.count(marks[0]) for line in lines} if len(marks) == 1 else set()
    return marks[0] if len(counts) == 1 and min(counts) >= 2 else None


def _is_in_doubt(guess: str | None, unquoted: str) -> bool:
    """Whether a likelier separator splits the rows evenly, below a title that may have misled the guess."""
    lines = [line.strip(" \r") for line in unquoted.rstrip("\r\n").split("\n")]
    rows = [line for line in lines[len(lines) // 2 :] if line] or [""]
    is_spaced = guess == "," and bool(_SPACED_NUMBERS.fullmatch("\n".join(rows)))  # As in `1,5 2,5`.
    if is_spaced or (guess and guess != " " and len({line.count(guess) for line in lines}) == 1):
        return is_spaced
    even = (mark for mark in _MARKS if mark == guess or len({row.count(mark) for row in rows}) == 1)
    return next((mark for mark in even if all(mark in row for row in rows)), guess) != guess


class Delimited(Sheet):
    """Polars splits each block of lines.

    Where it cannot vouch for one record on each line, of the right width, the block is split again in Python,
    which names the faulty line.
    """

    format = "csv"
    reads_ahead = True

    def __init__(self, source: Source, reading: ReadOptions, expected: Expected) -> None:
        super().__init__(source)
        self._text = Text(source, reading.encoding, self.notes)
        self._footer = reading.skip_footer or 0
        self._finds_footer = reading.skip_footer is None and not reading.earlier_rules
        self._gaps = MissingWords.of(reading.missing, reading.not_missing)
        skipped, separator = reading.skip_rows or 0, reading.separator_character
        sample = self._sample(skipped)
        if declared := _SEPARATOR_LINE.match(sample):  # Excel's own way to say it.
            separator, sample, skipped = separator or declared[1], sample[declared.end() :], skipped + 1
        if separator is None and _LONG_FIRST_CELL.match(sample):
            raise cell_too_long(f"The first line of {source.name}")
        self._dialect = guess_dialect(sample, separator, expected.names, source.name)
        self.separator = self._dialect.separator
        records = self._dialect.sample(sample, SAMPLE_ROWS, skipped + 1)
        if not any(filled(record.cells) for record in records):
            self._check_quotes(sample, skipped + 1)
        self._check_width(max((len(record.cells) for record in records), default=0))
        marks_names = self._marks_row_names(sample, records)
        layout = find_layout(records, reading, expected, source.name, marks_names=marks_names)
        if separator is None and self.separator != "," and len(layout.headings) > 1:
            word = next((word for word, mark in SEPARATORS.items() if mark == self.separator), "nothing")
            self.notes.append(f"The separator in {source.name} is the {word} ({mention('separator')}).")
        self.notes += layout.notes
        self.has_header, self._first_line = layout.has_header, layout.first_line
        self.strays, self._has_margin = layout.strays, layout.is_padded
        self._name_columns(layout.headings)
        if layout.has_row_names and not all(
            row.cells[0].isdigit() for row in records if row.line >= self._first_line
        ):
            # R's name for a row drawn twice, such as 4.1, is no number.
            self.declared_text.add(self.names[0])
        # With trailing separators, a line has more fields than the table has columns.
        self._fields = max(len(self.names), len(records[len(records) // 2].cells))

    def _marks_row_names(self, sample: str, records: list[Record]) -> bool:
        """Whether the rows start as R writes their names, and not as with a bare decimal comma or space."""
        rows = [row.cells for row in records[len(records) // 2 :] if len(row.cells) > 1]
        if all(f"\n{self._dialect.quote}{cells[0]}{self._dialect.quote}" in sample for cells in rows):
            return True
        if self.separator == ",":
            has_points = "." in sample and any(
                "." in cell and is_value(cell) for cells in rows for cell in cells
            )
            return has_points and all(cells[0].isdigit() for cells in rows)
        return all(cells[0].isdigit() or (self.separator != " " and not is_value(cells[0])) for cells in rows)

    def _sample(self, skipped: int) -> str:
        sample = b""
        for block in self._blocks(skipped + 1, trim=self._footer > 0):
            sample += block
            has_enough_lines = sample.count(b"\n") >= _LEAST_SAMPLE_LINES and sample.strip()
            if has_enough_lines or len(sample) > limits.BLOCK_BYTES:
                break
        return sample.decode()

    def _check_quotes(self, sample: str, first_line: int) -> None:
        try:
            for _ in self._dialect.records(sample, first_line):
                pass
        except QuoteError as error:
            raise self._explain(error) from None

    def _blocks(self, first_line: int, *, trim: bool) -> Iterator[bytes]:
        """The text from `first_line` on. `trim` drops the footer and the empty lines at the end."""
        above, held = first_line - 1, b""
        for block in self._text.blocks():
            if above:
                *dropped, block = block.split(b"\n", min(above, len(block)))
                above -= len(dropped)
            if trim:
                block = held + block
                end = _footer_start(block, self._footer)
                block, held = block[:end], block[end:]
            if block:
                yield block

    def _without_footer(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        held = b""
        for block in blocks:
            if held and len(block) > limits.BLOCK_BYTES // 8:  # A shorter one may be little but the footer.
                yield held
                held = b""
            held += block
        start = end = _footer_start(held, 0)
        lines: list[bytes] = []
        while start and len(lines) < TAIL_ROWS:
            line = held[held.rfind(b"\n", 0, start - 1) + 1 : start]
            if line.count(self._dialect.quote.encode()) % 2:  # It may end a cell of several lines.
                break
            lines.insert(0, line)
            start -= len(line)
        records = self._dialect.sample(held[start:end].decode(), TAIL_ROWS, 0)
        if footer := find_footer(records, self.strays, len(self.names), self._gaps, self.source.name):
            self._note_once(footer[1])
            held = held[: start + sum(map(len, lines[: footer[0]]))]
            held = held[: _footer_start(held, 0)]
        if held:
            yield held

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        self.empty_rows = 0
        line, unfinished = self._first_line, b""
        blocks = self._blocks(line, trim=self._footer > 0 or len(self.names) == 1)
        for whole_lines in self._without_footer(blocks) if self._finds_footer else blocks:
            block, unfinished = unfinished + whole_lines, b""
            batch = self._split_quickly(block, line, shortcuts)
            if batch is not None:
                line += len(batch)
            else:
                batch, unfinished = self._split_carefully(block, line)
                line += block.count(b"\n") - unfinished.count(b"\n")
            if len(batch) and len(batch := self._without_empty_rows(batch)):
                yield batch
        if unfinished:
            raise self._explain(QuoteError(line))

    def _split_quickly(self, block: bytes, line: int, shortcuts: Shortcuts) -> Batch | None:
        separator, quote = self._dialect.separator, self._dialect.quote.encode()
        has_quotes = quote in block
        if separator == " " and (has_quotes or any(gap in b"\n" + block for gap in (b"  ", b"\n ", b"\t"))):
            return None
        if has_quotes and (separator.encode() + b" " + quote in block or block.count(quote) % 2):
            return None
        if pl.Float64 in shortcuts.values() and (_has_long_numbers(block) or _has_tiny_numbers(block)):
            shortcuts = {index: kind for index, kind in shortcuts.items() if kind != pl.Float64}
        schema = {str(index): shortcuts.get(index, pl.String) for index in range(self._fields)}
        # The made-up header also keeps Polars from taking the first bytes for a compressed stream.
        header = separator.join(f"{self._dialect.quote}{name}{self._dialect.quote}" for name in schema)
        try:
            frame = pl.read_csv(
                header.encode() + b"\n" + block,
                schema=schema,
                separator=separator,
                quote_char=quote.decode(),
                has_header=True,
                # Every line is a row and every cell is kept as written. What does not fit is an error.
                comment_prefix=None,
                null_values=None,
                empty_string_is_null=True,
                decimal_comma=False,
                ignore_errors=False,
                truncate_ragged_lines=False,
            )
        except pl.exceptions.PolarsError:
            return self._split_quickly(block, line, {}) if shortcuts else None
        columns, width = frame.get_columns(), len(self.names)
        if has_quotes and frame.height != block.count(b"\n"):
            return None
        if any(len(blank_rows(extra)) < frame.height for extra in columns[width:]):
            return None
        # Polars pads a short row in silence, which leaves its last cell empty.
        if columns[width - 1].null_count() and not self._are_whole(block, frame):
            return None
        return Batch(columns[:width], range(line, line + frame.height), _may_have_long_lines(block))

    def _are_whole(self, block: bytes, frame: pl.DataFrame) -> bool:
        octets = np.frombuffer(block, np.uint8)
        separators = np.flatnonzero(octets == ord(self._dialect.separator))
        quotes = np.flatnonzero(octets == ord(self._dialect.quote))
        if len(quotes):
            separators = separators[np.searchsorted(quotes, separators) % 2 == 0]
        ends = np.flatnonzero(octets == ord("\n"))
        fields = np.diff(np.searchsorted(separators, ends), prepend=0) + 1
        short = np.flatnonzero(fields < len(self.names))
        if len(ends) != frame.height or (len(short) and self.keeps_empty_rows):
            return False
        return not len(short) or all(cells.gather(short).is_null().all() for cells in frame)

    def _split_carefully(self, block: bytes, line: int) -> tuple[Batch, bytes]:
        """The block's records, and the start of one that runs on into the next block."""
        width, rows, lines, unfinished = len(self.names), [], [], b""
        try:
            for number, cells in self._dialect.records(block.decode(), line):
                if self.abandoned:
                    raise CancelledError
                if len(cells) < width and not filled(cells):
                    self.empty_rows += 1
                    continue
                is_wider = len(cells) > width and filled(cells[width:])
                if is_wider and self._has_margin and len(cells) == self._fields:
                    self._note_once(f"Skipped cells beside the table in {self.source.name}, under no name.")
                elif is_wider or len(cells) < width:
                    raise self._ragged(number, cells)
                rows.append(cells[:width])
                lines.append(number)
        except QuoteError as error:
            unfinished = block.split(b"\n", error.line - line)[-1]
            if not error.unfinished or len(unfinished) > limits.LINE_BYTES:
                raise self._explain(error) from None
        return Batch.of_rows(rows, lines), unfinished

    def _ragged(self, line: int, cells: list[str]) -> DataError:
        if max(map(len, cells)) > limits.CELL_BYTES:
            return cell_too_long(f"Line {line:,} of {self.source.name}")
        width = len(self.names)
        count = len(cells) if len(cells) < width else filled_width(cells)
        advice = (
            "Put quotes around cells that hold the separator"
            if count > width
            else f"Complete the line, or drop closing lines with {mention('skip_footer')}"
        )
        return DataError(
            f"Line {line:,} of {self.source.name} has {counted(count, 'cell')}, but the table has "
            f"{counted(width, 'column')}: {quoted(self._dialect.separator.join(cells))}. "
            f"{advice}, or check {mention('skip_rows')} and the option {mention('separator')}."
        )

    def _explain(self, error: QuoteError) -> DataError:
        where = f"Line {error.line:,} of {self.source.name}"
        if error.too_long:
            return DataError(f"{cell_too_long(where)} A closing quote may be missing.")
        return DataError(
            f"{where} opens a quote that is not closed where the cell ends; close it, "
            "and double any quotes inside the cell."
        )


def _footer_start(block: bytes, rows: int) -> int:
    """Where the last `rows` lines with any cells start, empty lines around them included."""
    end = len(block)
    while end:
        start = block.rfind(b"\n", 0, end - 1) + 1
        if block[start:end].strip(b" \t\r\n,;|"):
            if not rows:
                break
            rows -= 1
        end = start
    return end


def _may_have_long_lines(block: bytes) -> bool:
    step = limits.CELL_BYTES // 2
    return any(block.find(b"\n", start, start + step) < 0 for start in range(0, len(block), step))


def _has_tiny_numbers(block: bytes) -> bool:
    """Whether some exponent is so low that a double might turn its number into 0."""
    if b"-" not in block:
        return False
    octets = np.frombuffer(block, np.uint8)
    signs = np.flatnonzero(octets[1:-3] == ord("-")) + 1
    signs = signs[octets[signs - 1] | 32 == ord("e")]  # In either letter case.
    return bool((octets[signs[:, None] + [1, 2, 3]] - np.uint8(ord("0")) < 10).all(axis=1).any())


def _has_long_numbers(block: bytes) -> bool:
    """True if some run of digits and points is 15 long, and may be for 12: a double might round those."""
    octets = np.frombuffer(block, np.uint8, len(block) // 4 * 4)
    for start in range(0, len(octets), _SCAN_BYTES):
        digits = octets[start : start + _SCAN_BYTES + 8] - np.uint8(ord(".")) < 12
        full = digits.view(np.uint32) == 0x01010101
        if (full[:-2] & full[1:-1] & full[2:]).any():
            return True
    return False
