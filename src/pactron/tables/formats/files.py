"""One or more files with the same columns, or a data frame, as one run of batches."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from pactron.base.arrays import Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.events import Progress, ignore, listening, send
from pactron.base.files import PathLike
from pactron.base.messages import counted, mention, quoted, quoted_list
from pactron.base.numbers import WHOLE_IN_DOUBLE
from pactron.core.columns import fold
from pactron.options.reading import VALUE_LABELS, ReadOptions
from pactron.tables import limits
from pactron.tables.formats.batches import Batch, Sheet, cell_too_long
from pactron.tables.formats.columnar import FrameSheet, FrameSource, Parquet
from pactron.tables.formats.delimited import Delimited
from pactron.tables.formats.headers import Expected
from pactron.tables.formats.sources import Source, guess_format
from pactron.tables.formats.sparse import Arff, JsonLines, Libsvm
from pactron.tables.formats.totals import looks_like_totals
from pactron.tables.names import find_name
from pactron.tables.words import MissingWords

Sources = Sequence[Source | FrameSource]

_GRIDS = ("csv", "xlsx", "xls")
_FORMATS_OF_OPTION = {
    "sheet": ("xlsx", "xls", "r"),
    "hidden_rows": ("xlsx", "xls"),
    "separator": ("csv",),
    **dict.fromkeys(("skip_rows", "header_rows", "column_names", "skip_footer"), _GRIDS),
}


@dataclass(frozen=True, eq=False)
class Rows:
    """`count` rows, of which the first is row `start` of all the files together."""

    columns: dict[str, pl.Series]
    start: int
    count: int


class Files:
    """The first file names the columns. The others may have them in any order and any format."""

    def __init__(self, sources: Sources, reading: ReadOptions, expected: Expected) -> None:
        self.reading = reading
        self.gaps = MissingWords.of(reading.missing, reading.not_missing, earlier_rules=reading.earlier_rules)
        self.first = _open_sheet(sources[0], reading, expected)
        self.names, self.strays = self.first.names, self.first.stray_names
        like_first = Expected(
            [heading for at, heading in enumerate(self.first.headings) if at not in self.first.strays]
            if self.first.has_header
            else (),
            not self.first.has_header,
            {**({} if expected.specs else self.first.value_labels), **expected.value_labels},
            expected.specs,
            expected.has_earlier_rules,
            every_row=expected.every_row,
        )
        self.sheets = [self.first, *(_open_sheet(source, reading, like_first) for source in sources[1:])]
        self._positions = [self._align(sheet) for sheet in self.sheets]
        self.name = self.first.source.name if len(sources) == 1 else f"the {len(sources)} files"
        self.units = {name: unit for sheet in self.sheets for name, unit in sheet.units.items()}
        self.new_missing = reading.missing  # The words that were given for these files, and should match.
        if not (expected.specs or reading.earlier_rules):  # The model then knows them in files of any format.
            declared = self.first.missing_codes
            self.add_words(
                [each for each in declared if all(each in s.missing_codes for s in self.sheets)], ()
            )
        self.rows = 0
        self._listed = None if reading.only_rows is None else _listed_rows(reading.only_rows)
        self._spans: list[tuple[int, Sheet, Ints | range]] = []
        for option, formats in _FORMATS_OF_OPTION.items():
            if getattr(reading, option) is not None and all(
                sheet.format not in formats for sheet in self.sheets
            ):
                raise UsageError(
                    f"The option {mention(option)} does not apply to {self.name}, "
                    f"read as {self.first.format}."
                )
        self.keep_empty_rows(reading.empty_rows == "keep")

    def column(self, wanted: str | None) -> str | None:
        """A column as the user calls it, but `last` is the last of the table and not a remark beside it."""
        if wanted is None or fold(wanted) != "last" or find_name(wanted, self.names):
            return wanted
        return next((name for name in reversed(self.names) if name not in self.strays), wanted)

    def keep_empty_rows(self, keep: bool) -> None:
        for sheet in self.sheets:
            sheet.keeps_empty_rows = keep

    def add_words(self, missing: Sequence[str], not_missing: Sequence[str]) -> None:
        """As if the options had given them."""
        own = self.reading
        self.reading = replace(
            own, missing=(*own.missing, *missing), not_missing=(*own.not_missing, *not_missing)
        )
        self.gaps = self.gaps.changed(missing, not_missing)

    def stored_reading(self) -> dict[str, Any]:
        """What a model keeps of how its training files were read."""
        first = self.first
        # A database that imports the file keeps the stray spaces and split accents that a name has lost.
        untidy = {
            name: heading
            for name, heading in zip(first.names, first.headings, strict=True)
            if heading != name and fold(heading) == fold(name)
        }
        stored = self.reading.stored(
            first.source.digest, None if first.has_header else len(self.names), untidy
        )
        return stored | ({VALUE_LABELS: first.value_labels} if first.value_labels else {})

    def _align(self, sheet: Sheet) -> dict[str, int]:
        """Where the sheet has each column. It need not have the same cells beside its table."""
        position = {name: index for index, name in enumerate(sheet.names)}
        if sheet is self.first:
            return position
        ours = [name for name in self.names if name not in self.strays]
        position = {name: at for name, at in position.items() if at not in sheet.strays or name in ours}
        found = {name: name if name in position else find_name(name, list(position)) for name in ours}
        if set(found.values()) != set(position) or len(found) != len(position):
            absent = [name for name, match in found.items() if match is None]
            extra = [name for name in position if fold(name) not in set(map(fold, ours))]
            difference = (
                f"lacks {quoted_list(absent)}" if absent else f"also has {quoted_list(extra or sheet.names)}"
            )
            raise DataError(
                f"The files must have the same columns, but {sheet.source.name} {difference}, "
                f"unlike {self.first.source.name}."
            )
        return {name: position[str(match)] for name, match in found.items()}

    @property
    def notes(self) -> list[str]:
        notes = [note for sheet in self.sheets for note in sheet.notes]
        if empty := sum(sheet.empty_rows for sheet in self.sheets):
            notes.append(f"Skipped {counted(empty, 'empty row')} ({mention('empty_rows')}).")
        return notes

    def batches(self, shortcuts: Mapping[str, type[pl.DataType]]) -> Iterator[Rows]:
        """All rows. `shortcuts` names the columns that may come as numbers, and may change on the way."""
        self._spans, start, passed = [], 0, 0
        for sheet, positions in zip(self.sheets, self._positions, strict=True):
            last = None
            for whole in _read_ahead(sheet, positions, shortcuts):
                batch, passed = self._listed_part(whole, passed), passed + len(whole)
                last = batch if len(batch) and batch.lines[-1] == whole.lines[-1] else None
                if len(whole) and not len(batch):
                    continue
                self._spans.append((start, sheet, batch.lines))
                columns = {
                    name: batch.columns[positions[name]]
                    if name in positions
                    else pl.repeat(None, len(batch), dtype=pl.String, eager=True)
                    for name in self.names
                }
                rows = Rows(columns, start, len(batch))
                if batch.may_have_long_cells:
                    self._check_cell_sizes(rows)
                yield rows
                start += len(batch)
                send(Progress(f"Reading {sheet.source.name}: {counted(start, 'row')}"))
            if last is not None and self.reading.skip_footer is None and sheet.format in _GRIDS:
                self._check_for_totals(last, sheet, start - 1)
        if self._listed is not None and start < len(self._listed):
            raise DataError(
                f"{mention('only_rows')} lists row {self._listed[-1] + 1:,}, but {self.name} has only "
                f"{counted(passed, 'row')}."
            )
        self.rows = start

    def _listed_part(self, batch: Batch, passed: int) -> Batch:
        """So many rows have `passed` before this batch."""
        if self._listed is None:
            return batch
        places = self._listed[slice(*self._listed.searchsorted([passed, passed + len(batch)]))] - passed
        columns = [cells.gather(places) for cells in batch.columns]
        return replace(batch, columns=columns, lines=np.asarray(batch.lines, np.int64)[places])

    def _check_for_totals(self, last: Batch, sheet: Sheet, row: int) -> None:
        columns = [cells for index, cells in enumerate(last.columns) if index not in sheet.strays]
        if row and looks_like_totals(columns, earlier_rules=self.reading.earlier_rules):
            raise DataError(
                f"The last row, {self.place(row)}, looks like totals. "
                f"Drop it with {mention('skip_footer', 1)}, or keep it with {mention('skip_footer', 0)}."
            )

    def _check_cell_sizes(self, rows: Rows) -> None:
        for name, cells in rows.columns.items():
            if cells.dtype == pl.String and (long := cells.str.len_bytes() > limits.CELL_BYTES).any():
                raise cell_too_long(f"Column {name!r}, {self.place(rows.start + long.arg_true()[0])},")

    def place(self, row: int) -> str:
        """Where a row that has been read is, in words: its number among the data and its line in the file."""
        start, sheet, lines = self._spans[bisect_right(self._spans, row, key=lambda span: span[0]) - 1]
        line = int(lines[row - start])
        if len(self.sheets) > 1:
            return f"{sheet.line_word} {line} of {sheet.source.name}"
        number = 1 + (row if self._listed is None else int(self._listed[row]))
        return f"row {number}" if line == number else f"row {number} ({sheet.line_word} {line})"


def _listed_rows(path: PathLike) -> Ints:
    """Rising and from 0. The list is a table of one column, so it may be saved in any way that a table is."""
    files = Files([Source(path)], ReadOptions(), Expected(()))
    wanted = f"{mention('only_rows')} takes a list of row numbers from 1, one to a line, but {files.name}"
    if len(files.names) > 1:
        raise DataError(f"{wanted} has {len(files.names):,} columns.")
    parts = [np.zeros(0, np.int64)]
    with listening(ignore):
        batches = list(files.batches({}))
    for rows in batches:
        cells = rows.columns[files.names[0]].cast(pl.String).str.strip_chars()
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        if not (sound := (numbers >= 1) & (numbers < WHOLE_IN_DOUBLE) & (numbers == numbers.round())).all():
            place = int(sound.argmin())
            raise DataError(
                f"{wanted} has {quoted(cells[place] or '')} in {files.place(rows.start + place)}."
            )
        parts.append(numbers.astype(np.int64))
    listed = np.sort(np.concatenate(parts))
    if not len(listed):
        raise DataError(f"{wanted} has none.")
    if (twice := listed[1:][np.diff(listed) == 0]).size:
        raise DataError(f"{wanted} has {twice[0]} twice.")
    return listed - 1


def _read_ahead(
    sheet: Sheet, positions: dict[str, int], shortcuts: Mapping[str, type[pl.DataType]]
) -> Iterator[Batch]:
    """The sheet's batches. After the first two, each is split while the caller works on the one before."""
    by_position: dict[int, type[pl.DataType]] = {}
    sheet.abandoned = False
    batches = sheet.batches(by_position)

    def pass_on_shortcuts() -> None:
        by_position.clear()
        by_position.update({positions[name]: kind for name, kind in shortcuts.items() if name in positions})

    yield from islice(batches, 1 if sheet.reads_ahead else None)
    pass_on_shortcuts()
    batch = next(batches, None)
    with ThreadPoolExecutor(1) as thread:
        while batch is not None:
            pass_on_shortcuts()
            following = thread.submit(next, batches, None)
            try:
                yield batch
                batch = following.result()
            except BaseException:
                sheet.abandoned = True
                raise


def _open_sheet(source: Source | FrameSource, reading: ReadOptions, expected: Expected) -> Sheet:
    if isinstance(source, FrameSource):
        for option in ("input_format", "encoding", *_FORMATS_OF_OPTION):
            if getattr(reading, option) is not None:
                raise UsageError(f"The option {mention(option)} is for files, and does not apply to a frame.")
        return FrameSheet(source)
    # The formats that need a library load on demand, to keep the start short.
    match found := reading.input_format or guess_format(source):
        case "xlsx" | "xls":
            from pactron.tables.formats.workbooks import Workbook

            return Workbook(source, reading, expected)
        case "parquet":
            return Parquet(source)
        case "jsonl":
            return JsonLines(source, reading)
        case "arff":
            return Arff(source, reading)
        case "libsvm":
            return Libsvm(source, reading, expected)
        case "spss" | "stata" | "sas" | "r":
            from pactron.tables.formats.statistical import Statistical

            return Statistical(source, found, reading, expected)
        case _:
            return Delimited(source, reading, expected)
