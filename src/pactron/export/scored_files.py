"""Scored rows written as CSV, Parquet or a workbook, one batch at a time."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import IO

import polars as pl

from pactron.base.errors import DataError
from pactron.base.files import temporary_space
from pactron.base.messages import printable
from pactron.base.numbers import SAFE_DIGITS

Batches = Iterable[list[pl.Series]]
Guard = Callable[[pl.Series], pl.Series]

SHEET_ROWS = 1_048_575  # Below the header.
_SHEET_COLUMNS = 16_384
_LONGEST_SHEET_CELL = 32_767
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# A number in any spelling, or a dash that stands for nothing: neither can call a function.
_HARMLESS = r"^\s*(?:[+\-]?[ $€£¥]*[0-9.,'’ \u{a0}\u{202f}]*(?:[eE][+\-]?[0-9]+)?[ %$€£¥]*|-+)\s*$"
# Text that loses nothing as a number. Leading zeros and long runs of digits are codes.
_WHOLE = rf"^-?(?:0|[1-9][0-9]{{0,{SAFE_DIGITS - 1}}})$"
_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$"


def escaped(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String:
        return cells
    rows = cells.str.contains(_FORMULA).arg_true()
    if len(rows) and len(rows := rows.filter(~cells.gather(rows).str.contains(_HARMLESS))):
        return cells.clone().scatter(rows, "'" + cells.gather(rows))
    return cells


def visible(cells: pl.Series) -> pl.Series:
    """Spell out whatever a terminal would obey."""
    if cells.dtype != pl.String:
        return cells
    rows = cells.str.contains(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]").arg_true()
    return cells.clone().scatter(rows, list(map(printable, cells.gather(rows)))) if len(rows) else cells


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    """With columns named by their places, as headings may repeat; an empty text is a missing cell."""
    frame = pl.DataFrame({str(index): cells for index, cells in enumerate(columns)})
    return frame.with_columns(pl.col(pl.String).replace("", None))


def write_csv(
    stream: IO[bytes],
    headings: Sequence[str],
    batches: Batches,
    *,
    separator: str,
    guards: Sequence[Guard],
    bom: bool,
) -> None:
    """UTF-8 with a header, whatever the input was. Excel needs the byte-order mark to read it as such."""

    def guarded(cells: pl.Series) -> pl.Series:
        for guard in guards:
            cells = guard(cells)
        return cells

    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(guarded(pl.Series(headings)))
    stream.write(codecs.BOM_UTF8 * bom + header.getvalue().removesuffix("\r\n").encode() + b"\n")
    for columns in batches:
        text = io.BytesIO()
        _frame(list(map(guarded, columns))).write_csv(text, include_header=False, separator=separator)
        stream.write(text.getbuffer())


def write_parquet(path: Path, names: Sequence[str], batches: Batches, *, text: Sequence[int]) -> None:
    """A column of text whose cells are all plain numbers becomes numbers, unless its place is in `text`."""
    with temporary_space(), tempfile.TemporaryDirectory() as folder:
        parts = []
        for index, columns in enumerate(batches):
            _frame(columns).write_ipc(Path(folder, str(index)))
            parts.append(pl.scan_ipc(Path(folder, str(index)), glob=False))
        empty = pl.LazyFrame(schema={str(place): pl.String for place in range(len(names))})
        rows = pl.concat(parts, how="vertical_relaxed") if parts else empty
        schema = rows.collect_schema()
        typed = (
            pl.col(str(place))
            .cast(_number_type(rows, str(place)) if kind == pl.String and place not in text else kind)
            .alias(name)
            for place, (name, kind) in enumerate(zip(names, schema.dtypes(), strict=True))
        )
        with path.open("wb") as stream:
            rows.select(typed).sink_parquet(stream)


def _number_type(rows: pl.LazyFrame, name: str) -> type[pl.DataType]:
    cells = pl.col(name).drop_nulls()
    short = cells.str.replace_all(r"[-.]", "").str.strip_chars_start("0").str.len_bytes() <= SAFE_DIGITS
    # A fraction with more digits was printed from a double.
    number = cells.str.contains(_NUMBER) & (
        short | (cells.cast(pl.Float64, strict=False).cast(pl.String) == cells)
    )
    present, whole, numbers = (
        rows.select(present=cells.len() > 0, whole=cells.str.contains(_WHOLE).all(), numbers=number.all())
        .collect(engine="streaming")
        .row(0)
    )
    return pl.Int64 if present and whole else pl.Float64 if present and numbers else pl.String


def write_workbook(path: Path, headings: Sequence[str], batches: Batches, *, text: Sequence[int]) -> None:
    """Text is never a formula or a link. A plain number becomes a number, unless its place is in `text`."""
    import xlsxwriter  # type: ignore[import-untyped]

    if len(headings) > _SHEET_COLUMNS:
        raise DataError(f"A worksheet holds {_SHEET_COLUMNS:,} columns. Write .csv or .parquet instead.")
    with temporary_space(), tempfile.TemporaryDirectory() as folder, path.open("wb") as stream:
        settings = {
            "constant_memory": True,
            "tmpdir": folder,
            "nan_inf_to_errors": True,
            "remove_timezone": True,
        }
        with xlsxwriter.Workbook(stream, settings) as book:
            sheet = book.add_worksheet("Scored")
            bold = book.add_format({"bold": True})
            day, moment = (
                book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
            )
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(headings) - 1, 14)
            for place, heading in enumerate(headings):
                sheet.write_string(0, place, heading, bold)
            row = 0
            for columns in batches:
                styles = [
                    day if each.dtype == pl.Date else moment if each.dtype == pl.Datetime else None
                    for each in columns
                ]
                for cells in _frame(list(map(_for_sheet, columns))).iter_rows():
                    row += 1
                    for place, cell in enumerate(cells):
                        if not isinstance(cell, str):
                            sheet.write(row, place, cell, styles[place])
                        elif place not in text and _fits_a_double(cell):
                            sheet.write_number(row, place, float(cell))
                        elif len(cell) <= _LONGEST_SHEET_CELL:
                            sheet.write_string(row, place, cell)
                        else:
                            raise DataError(
                                f"Row {row:,} has a cell of {len(cell):,} characters; a worksheet's holds "
                                f"{_LONGEST_SHEET_CELL:,}. Write .csv or .parquet instead."
                            )


def _fits_a_double(cell: str) -> bool:
    """Whether text is a plain number that loses no digit as one."""
    if "." not in cell:
        return bool(re.fullmatch(_WHOLE, cell))
    return bool(re.fullmatch(_NUMBER, cell)) and Decimal(repr(float(cell))) == Decimal(cell)


def _for_sheet(cells: pl.Series) -> pl.Series:
    """Whole numbers go by way of text, so that one too long for a worksheet stays as it is."""
    keeps_type = cells.dtype in (pl.Float64, pl.Boolean, pl.Date, pl.Datetime)
    return (
        cells.fill_nan(None) if cells.dtype == pl.Float64 else cells if keeps_type else cells.cast(pl.String)
    )
