"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

import fastexcel
import polars as pl

from pactron.core.errors import DataError
from pactron.core.wording import quoted, quoted_list, suggestion
from pactron.tables import limits
from pactron.tables.formats.headers import SAMPLE_ROWS, Expected, Record, find_layout
from pactron.tables.formats.sheets import Batch, Sheet, Shortcuts, blank_rows
from pactron.tables.formats.sources import DAMAGED_ARCHIVE, Source
from pactron.tables.names import find_name
from pactron.tables.options import ReadOptions

# A cell with content; one that only has a style closes at once, and takes no room.
_CELL_REFERENCE = re.compile(rb"""r=["']([A-Za-z]{1,9})(\d{1,12})["'][^>]{0,150}(?<!/)>""")


class Workbook(Sheet):
    format = "xlsx"
    line_word = "sheet row"

    def __init__(self, source: Source, reading: ReadOptions, expected: Expected) -> None:
        super().__init__(source)
        try:
            with source.open() as stream:
                _check_size(stream, source.name)
                stream.seek(0)
                book = fastexcel.read_excel(stream.read())
            name = self._choose_sheet(book, reading.sheet)
            cells = _cells(book, name)
            stored = _load(book, name, "boolean")  # Numbers give true or false, and text gives nothing.
        except DataError:
            raise
        except (fastexcel.FastExcelError, pl.exceptions.PolarsError, *DAMAGED_ARCHIVE) as error:
            cause = str(error).partition("\n")[0]
            raise DataError(
                f"Cannot read {source.name}, which is not a sound xlsx workbook: {cause}."
            ) from None
        cells = _without_footer(cells, reading.skip_footer or 0)
        top = max(reading.skip_rows or 0, _first_filled_row(cells))
        rows = cells.slice(min(top, cells.height), SAMPLE_ROWS).fill_null("").rows()
        records = [Record(line, list(row)) for line, row in enumerate(rows, top + 1)]
        layout = find_layout(records, reading, expected, source.name)
        self.notes += layout.notes
        self.has_header = layout.has_header
        columns = cells.slice(layout.first_line - 1).get_columns()
        headings = layout.headings + [""] * (len(columns) - len(layout.headings))
        # A title or a margin may reach into columns that the table leaves empty.
        used = [
            index
            for index, column in enumerate(columns)
            if headings[index] or len(blank_rows(column)) < len(column)
        ]
        self._name_columns(headings[used[0] : used[-1] + 1])
        stored_cells = stored.slice(layout.first_line - 1).get_columns()[used[0] : used[-1] + 1]
        self.stored_numbers = {
            name for name, found in zip(self.names, stored_cells, strict=True) if found.count()
        }
        self._batch = Batch(
            columns[used[0] : used[-1] + 1], range(layout.first_line, layout.first_line + len(columns[0]))
        )

    def _choose_sheet(self, book: fastexcel.ExcelReader, wanted: str | None) -> str:
        names = book.sheet_names
        if wanted is not None:
            by_position = {str(position): name for position, name in enumerate(names, 1)}
            if (name := find_name(wanted, names) or by_position.get(wanted)) is None:
                raise DataError(
                    f"{self.source.name} has no sheet {quoted(wanted)}, "
                    f"only {quoted_list(names)}.{suggestion(wanted, names)}"
                )
            return name
        sizes = {}
        for name in names:
            sheet = book.load_sheet(name, header_row=None, dtypes="string")
            sizes[name] = sheet.width * sheet.height if sheet.visible == "visible" else 0
        if not any(sizes.values()):
            raise DataError(f"There is no table in {self.source.name}: its visible sheets are empty.")
        # A cover or a note is far smaller than the table.
        chosen = next(name for name in names if 4 * sizes[name] >= max(sizes.values()))
        if others := [name for name in names if sizes[name] and name != chosen]:
            self.notes.append(
                f"Read the sheet {quoted(chosen)} of {self.source.name}, not {quoted_list(others)} (--sheet)."
            )
        return chosen

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        self.empty_rows = 0
        if len(batch := self._without_empty_rows(self._batch)):
            yield batch


def _load(book: fastexcel.ExcelReader, name: str, kind: "fastexcel.DType") -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. fastexcel rounds numbers to nine places in text, so they are read as floats too."""
    texts = _load(book, name, "string")
    floats = _load(book, name, "float")
    columns = []
    for text, number in zip(texts, floats, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text).str.strip_suffix(" 00:00:00"))
    return pl.DataFrame(columns)


def _filled_rows(cells: pl.DataFrame) -> pl.Series:
    if not cells.width:
        return pl.Series(dtype=pl.UInt32)
    return cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()


def _first_filled_row(cells: pl.DataFrame) -> int:
    return next(iter(_filled_rows(cells)), 0)


def _without_footer(cells: pl.DataFrame, rows: int) -> pl.DataFrame:
    filled = _filled_rows(cells)
    return cells.head(filled[-1 - rows] + 1 if rows < len(filled) else 0)


def _check_size(stream: IO[bytes], where: str) -> None:
    """Refuse what would not fit: a sheet is held as a full rectangle, out to its farthest cell."""
    archive = zipfile.ZipFile(stream)
    packed = sum(member.compress_size for member in archive.infolist())
    most = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * packed)
    if sum(member.file_size for member in archive.infolist()) > most:
        raise DataError(
            f"{where} unpacks to more than the limit of {limits.megabytes(most)}; save it as CSV."
        )
    for member in archive.namelist():
        rows, letters, tail = 0, set[bytes](), b""
        with archive.open(member) as part:
            while chunk := part.read(2**22):
                found = set(_CELL_REFERENCE.findall(tail + chunk))
                rows = max([rows, *(int(row) for _, row in found)])
                letters |= {column.upper() for column, _ in found}
                tail = chunk[-200:]
        columns = max(map(_column_number, letters), default=0)
        if rows * columns > limits.SHEET_CELLS:
            raise DataError(
                f"A sheet of {where} spans {rows:,} rows and {columns:,} columns; the limit is "
                f"{limits.SHEET_CELLS:,} cells. Clear any far-off cells, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
