"""Predictions for files of any size: the input's rows and cells, with the model's answers added."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl

from pactron.core.arrays import Bools, Codes, Floats
from pactron.core.columns import Column, Table, fold
from pactron.core.errors import DataError, UsageError
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.scoring import Scores, decide, model_scores
from pactron.core.specs import unfamiliar_cells
from pactron.core.wording import quoted_list
from pactron.tables.binding import Binding
from pactron.tables.formats.files import Rows, open_sources
from pactron.tables.formats.sources import Paths
from pactron.tables.memory.matching import conform, describe_unfamiliar
from pactron.tables.options import ReadOptions
from pactron.tables.parsing.conversion import Misfit, convert
from pactron.tables.parsing.inference import notes_on_spellings
from pactron.tables.reader import Survey

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# A number in any spelling, or a dash that stands for nothing: neither can call a function.
_HARMLESS = r"^\s*(?:[+\-]?[ $€£¥]*[0-9.,'’ \u{a0}\u{202f}]*(?:[eE][+\-]?[0-9]+)?[ %$€£¥]*|-+)\s*$"


@dataclass(frozen=True, eq=False)
class Scored:
    """One batch. `unfamiliar` has, for each column that the model reads, the rows where it is so."""

    rows: Rows
    scores: list[Scores]
    classes: Codes
    unfamiliar: dict[str, Bools]


class Predictions:
    """A first pass settles how the files spell numbers and dates; a second scores them batch by batch."""

    def __init__(
        self, model: ModelRecord, paths: Paths, reading: ReadOptions, *, mark_unfamiliar: bool
    ) -> None:
        self.model = model
        self.rows_by_class = np.zeros(len(model.target.classes), dtype=np.int64)
        self.unfamiliar_rows = 0
        self._mark_unfamiliar = mark_unfamiliar
        self._binding = Binding.open(
            open_sources(paths), model, reading, [spec.name for spec in model.columns]
        )
        self.files = files = self._binding.files
        # With no label or identifier to show that it is only padding, an empty row is a case to answer.
        if files.reading.empty_rows is None and set(map(fold, files.names)) <= set(map(fold, model.features)):
            files.keep_empty_rows(True)
        self._survey = Survey(files, self._binding.wanted)
        for _ in self._survey.gather():
            pass
        self._types = self._survey.types()
        self._binding.warn_of_other_units(self._types)
        self.notes = [*files.notes, *notes_on_spellings(self._types, self._survey.gap_spellings(self._types))]

    def __iter__(self) -> Iterator[Scored]:
        for rows in self.files.batches({}):
            table = Table.of((self._column(rows, spec) for spec in self.model.columns), rows.count)
            odd = {spec.name: unfamiliar_cells(spec, table[spec.name]) for spec in self.model.columns}
            odd_rows = np.flatnonzero(np.any(list(odd.values()), axis=0))
            if len(odd_rows) and not self._mark_unfamiliar:
                raise self._refusal(table, odd, rows.start, int(odd_rows[0]))
            scores = model_scores(self.model, table)
            classes = decide(self.model, scores)
            self.unfamiliar_rows += len(odd_rows)
            self.rows_by_class += np.bincount(classes, minlength=len(self.rows_by_class))
            yield Scored(rows, scores, classes, odd)

    def _column(self, rows: Rows, spec: ColumnSpec) -> Column:
        name, gaps = self._binding.names[spec.name], self._survey.gaps
        try:
            column = convert(name, self._survey.cells(rows, name), self._types[name], gaps)
        except Misfit as misfit:
            raise misfit.explained(name, spec.kind, self.files.place(misfit.row)) from None
        return conform(column, spec, gaps, from_file=True)

    def _refusal(self, table: Table, odd: dict[str, Bools], start: int, row: int) -> DataError:
        name = next(name for name, rows in odd.items() if rows[row])
        may_be_padding = self.files.first.keeps_empty_rows and all(column.missing[row] for column in table)
        return DataError(
            f"In {self.files.place(start + row)}, column {name!r} {describe_unfamiliar(table[name], row)}. "
            "Correct it, or score and mark such rows with --mark-unfamiliar"
            f"{', or drop empty rows with --empty-rows skip' * may_be_padding}."
        )

    def added_names(self, prefix: str, with_risk: bool) -> list[str]:
        names = (
            *self.model.score_names,
            "prediction",
            *["risk"] * with_risk,
            *["unfamiliar"] * self._mark_unfamiliar,
        )
        added = [prefix + name for name in names]
        taken = set(map(fold, self.files.names))
        if clashes := [name for name in added if fold(name) in taken]:
            raise UsageError(
                f"There is already a column {quoted_list(clashes)} in {self.files.name}; "
                "give the new columns a prefix, as in --prefix card_."
            )
        return added

    def write_csv(
        self,
        stream: IO[bytes],
        *,
        separator: str,
        prefix: str,
        escape: bool,
        risk: Callable[[Scores], Floats] | None = None,
    ) -> None:
        """Write UTF-8 with a header, whatever the input was."""
        guard = escaped if escape else lambda cells: cells
        first = self.files.first
        headings = [heading or name for heading, name in zip(first.headings, first.names, strict=True)]
        header = io.StringIO()
        csv.writer(header, delimiter=separator).writerow(
            guard(pl.Series([*headings, *self.added_names(prefix, risk is not None)]))
        )
        stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        labels = guard(pl.Series([str(label) for label in self.model.target.classes]))
        for scored in self:
            columns = [*map(guard, scored.rows.columns.values()), *map(_score_cells, scored.scores)]
            columns.append(labels.gather(scored.classes))
            if risk is not None:
                columns.append(pl.Series(risk(scored.scores[0])).round_sig_figs(4))
            if self._mark_unfamiliar:
                columns.append(guard(_marks(scored)))
            frame = pl.DataFrame({str(index): cells for index, cells in enumerate(columns)})
            text = io.BytesIO()
            frame.with_columns(pl.col(pl.String).replace("", None)).write_csv(
                text, include_header=False, separator=separator
            )
            stream.write(text.getbuffer())


def escaped(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String:
        return cells
    rows = cells.str.contains(_FORMULA).arg_true()
    if len(rows) and len(rows := rows.filter(~cells.gather(rows).str.contains(_HARMLESS))):
        return cells.clone().scatter(rows, "'" + cells.gather(rows))
    return cells


def _score_cells(scores: Scores) -> pl.Series:
    if scores.whole.dtype == object:
        return pl.Series(scores.texts(), dtype=pl.String)
    if not scores.digits:
        return pl.Series(scores.whole)
    whole = pl.col("whole")
    digits = whole.abs().cast(pl.String).str.zfill(scores.digits + 1)
    sign = pl.when(whole < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    text = sign + digits.str.head(-scores.digits) + "." + digits.str.tail(scores.digits)
    return (
        pl.DataFrame({"whole": scores.whole})
        .select(text.str.strip_chars_end("0").str.strip_suffix("."))
        .to_series()
    )


def _marks(scored: Scored) -> pl.Series:
    """The names of each row's unfamiliar columns."""
    marks = pl.repeat("", scored.rows.count, dtype=pl.String, eager=True)
    for name, rows in scored.unfamiliar.items():
        if rows.any():
            marks += pl.Series(["", f"{name}; "]).gather(rows.astype(np.int64))
    return marks.str.strip_suffix("; ")
