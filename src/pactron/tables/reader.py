"""Files or a frame to typed columns, in bounded memory.

Each column is converted as its first batch suggests, while the evidence of every cell is gathered. The
type is then settled on the whole column, and the few columns that began under another are read again.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import polars as pl

from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention, quoted, quoted_list, suggestion
from pactron.core.columns import Column, LazyColumns, Spelling, Table, TextColumn, fold
from pactron.options.reading import DATE_ORDERS
from pactron.tables.formats.batches import Sheet
from pactron.tables.formats.files import Files, Rows, Sources
from pactron.tables.formats.sources import Paths, Source, expand
from pactron.tables.measures import restores_zeros
from pactron.tables.memory.arrays import is_frame
from pactron.tables.memory.vectors import with_one_level_per_number, with_order
from pactron.tables.parsing.cells import Cells
from pactron.tables.parsing.conversion import Misfit, Store, TextStore, ValueStore, new_store
from pactron.tables.parsing.evidence import Evidence, Wanted
from pactron.tables.parsing.inference import TEXT, Type, TypeInference, notes_on_spellings
from pactron.tables.spill import Spill
from pactron.tables.words import (
    DURATIONS,
    HOURS,
    REDCAP_WORDS,
    column_words,
    has_na_among_codes,
    names_a_hexadecimal_identifier,
)

_HEXADECIMAL_COUNTS = 2**24  # Converters give up to 24 bits. Serial numbers and hashes have more.


class DataFrame(Protocol):
    """A frame of pandas, Polars or another library that narwhals knows. It may be lazy."""

    @property
    def columns(self) -> Any: ...


Data = Paths | DataFrame


def open_sources(data: Data) -> Sources:
    if is_frame(data):
        from pactron.tables.memory.frames import Frame

        return [Frame(data).as_source()]
    paths: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            found = "None" if path is None else f"of type {type(path).__name__}"
            raise UsageError(
                "The data must be a path, a list of paths or one data frame, but "
                f"{'it is' if path is data else 'an item of the list is'} {found}. "
                "Make a frame of the rows first, as with pandas.DataFrame or pandas.concat."
            )
    return [Source(path) for path in expand(paths)]


@dataclass(frozen=True, eq=False)
class Typed:
    """`keys` has the text columns with too many levels to list, and `table` has the others."""

    table: Table
    keys: Mapping[str, TextStore]
    types: dict[str, Type]
    notes: list[str]
    in_memory: bool


class Survey:
    """The evidence on the wanted columns of some files, and the types that follow from it."""

    def __init__(self, files: Files, wanted: Mapping[str, Wanted]) -> None:
        self.files, self._wanted = files, wanted
        self.evidence = {
            name: Evidence(
                files.gaps.of_column(name),
                self._pattern(name),
                clocks=self._has_clocks(name),
                top_codes=not files.reading.earlier_rules,
                every_point=self._may_group_with_points(name),
                hexadecimal=self._hexadecimal_limit(name),
            )
            for name in wanted
            if wanted[name].kind != "text"
        }
        self._shortcuts: dict[str, type[pl.DataType]] = {}

    def _pattern(self, name: str) -> str | None:
        wanted = self._wanted[name]
        date_format = self.files.reading.date_format or (wanted.trained or Spelling()).date_format
        return None if date_format in DATE_ORDERS or wanted.kind == "number" else date_format

    def _has_clocks(self, name: str) -> bool:
        """Whether 36:30 is a duration: the file, the model or the option as_number says so."""
        wanted = self._wanted[name]
        if self.files.units.get(name) == HOURS:
            return True
        return wanted.kind == "number" if wanted.trained is None else wanted.trained.unit in DURATIONS

    def _hexadecimal_limit(self, name: str) -> float:
        """A hexadecimal cell of this size or more is taken for an identifier, and so for a word."""
        if self.files.reading.earlier_rules:
            return 0
        if self._wanted[name].kind == "number":
            return math.inf
        return 0 if names_a_hexadecimal_identifier(name) else _HEXADECIMAL_COUNTS

    def _may_group_with_points(self, name: str) -> bool:
        """Whether a model could take 1.250 for 1250, were the cell alone in its file."""
        trained = self._wanted[name].trained
        if trained is None or trained.decimal_mark == "." or self.files.reading.earlier_rules:
            return False
        return trained.decimal_mark == "," or self.files.first.separator != ","

    def cells(self, rows: Rows, name: str) -> Cells:
        return Cells(rows.columns[name], rows.start, self._pattern(name))

    def gather(self) -> Iterator[dict[str, Cells]]:
        """Go through the files once, handing on each batch after its evidence is in."""
        for rows in self.files.batches(self._shortcuts):
            batch = {name: self.cells(rows, name) for name in self._wanted}
            self._shortcuts.clear()
            for name, evidence in self.evidence.items():
                evidence.add(batch[name])
                if (parsed := evidence.may_come_parsed) is not None:
                    self._shortcuts[name] = parsed
            yield batch

    def _decide(self, inference: TypeInference, name: str) -> Type:
        wanted = self._wanted[name]
        if name in self.evidence:
            found = inference.decide(name, self.evidence[name], wanted)
        else:  # A model that was fitted on a frame may tell "a" from "A".
            found = TEXT if wanted.trained is None else Type("text", wanted.trained)
        keeps = self.files.reading.earlier_rules or (wanted.spec and not restores_zeros(wanted.spec))
        return replace(found, restores_zeros=False) if keeps else found

    def types(self) -> dict[str, Type]:
        inference = TypeInference(self.evidence, self._wanted, self.files)
        return {name: self._decide(inference, name) for name in self._wanted}

    def types_so_far(self) -> dict[str, Type]:
        inference, types = TypeInference(self.evidence, self._wanted, self.files), {}
        for name in self._wanted:
            with suppress(DataError):
                types[name] = self._decide(inference, name)
        return types

    def gap_spellings(self, types: dict[str, Type]) -> Counter[str]:
        """The words read as missing in the columns that are not text."""
        found = Counter[str]()
        for name, evidence in self.evidence.items():
            if types[name].kind != "text":
                found.update(evidence.gap_spellings)
        return found


def read_columns(files: Files, wanted: Mapping[str, Wanted]) -> Typed:
    survey, spill = Survey(files, wanted), Spill(len(wanted))
    stores: dict[str, Store] = {}
    for index, batch in enumerate(survey.gather()):
        if not index:
            stores = {
                name: new_store(found, files.gaps.of_column(name), spill)
                for name, found in survey.types_so_far().items()
            }
        for name, store in list(stores.items()):
            try:
                store.add(batch[name])
            except Misfit:
                del stores[name]
            if isinstance(store, TextStore) and store.overflowed and _plainly_text(survey.evidence.get(name)):
                del survey.evidence[name]
    if not files.rows:
        raise DataError(f"There is no table in {files.name}: it has a header but no rows.")
    types = survey.types()
    again = {
        name: new_store(found, files.gaps.of_column(name), spill, lenient=wanted[name].lenient)
        for name, found in types.items()
        if name not in stores or not found.reads_like(stores[name].type)
    }
    if again:
        _fill(survey, again)
    stores = {name: again.get(name) or stores[name] for name in types}
    on_words = [] if files.reading.earlier_rules else _settle_missing_words(survey, stores, types, spill)
    gap_spellings = survey.gap_spellings(types)
    for name, store in stores.items():
        store.type = types[name]
        if isinstance(store, TextStore):
            gap_spellings.update(store.levels.gap_spellings)
    keys = {
        name: store for name, store in stores.items() if isinstance(store, TextStore) and store.overflowed
    }
    names = dict.fromkeys(name for name in stores if name not in keys)
    notes = [*files.notes, *notes_on_spellings(types, gap_spellings), *on_words]
    notes += _notes_on_unmatched(survey, stores)
    if zeros := [
        name for name, store in stores.items() if isinstance(store, ValueStore) and store.had_sas_zeros
    ]:
        notes.append(f"Read 5.4e-79, which pandas makes of a zero from SAS, as 0 in {quoted_list(zeros)}.")

    def load(name: str, store: Store) -> Column:
        return _as_declared(store.column(name), files.first, is_new=wanted[name].trained is None)

    columns: Mapping[str, Column] = LazyColumns(names, lambda name: load(name, stores[name]))
    if not spill.on_disk:
        columns = {name: load(name, stores.pop(name)) for name in names}
    return Typed(Table(columns, files.rows), keys, types, notes, not spill.on_disk)


def _settle_missing_words(
    survey: Survey, stores: dict[str, Store], types: dict[str, Type], spill: Spill
) -> list[str]:
    """Read a column of text again if its levels show that NA is one of them, or that REDCap's codes are not.

    The words join the options, so a model keeps them for every later row.
    """
    files, notes, again = survey.files, [], {}
    texts = {name: store for name, store in stores.items() if isinstance(store, TextStore)}
    with_na = {name for name, store in texts.items() if "NA" in store.levels.gap_spellings}
    is_missing_elsewhere = len(with_na) > 1 or "NA" in survey.gap_spellings(types)
    for name, store in texts.items():
        if not store.levels.gap_spellings or name not in survey.evidence or store.overflowed:
            continue
        levels, missing, real = store.levels.sorted()[0], [], []
        if not {"NASK", "ASKU", "NAVU"}.isdisjoint(store.levels.gap_spellings):
            missing = [level for level in levels if fold(level) in REDCAP_WORDS - files.gaps.real - {"oth"}]
        elif name in with_na and "na" not in files.gaps.of_column(name).given:
            real = ["NA"] * has_na_among_codes(levels, is_missing_elsewhere=is_missing_elsewhere)
        if real:
            notes.append(
                f"In column {name!r}, 'NA' is read as a level like {quoted(levels[0])} "
                f"({mention('missing', quoted(f'{name}=NA'))})."
            )
        if missing or real:
            files.add_words(*([f"{name}={word}" for word in words] for words in (missing, real)))
            again[name] = new_store(types[name], files.gaps.of_column(name), spill)
    if again:
        _fill(survey, again)
        stores.update(again)
    return notes


def _as_declared(column: Column, sheet: Sheet, *, is_new: bool) -> Column:
    """The column with its file's title, value labels and order. A model matches levels by itself."""
    if title := sheet.titles.get(column.name):
        column = replace(column, title=title)
    if labels := sheet.code_labels.get(column.name):
        if not sheet.value_labels[fold(column.name)]:
            column = replace(column, value_labels=labels)
        elif isinstance(column, TextColumn):
            column = replace(column, label_codes={fold(label): code for code, label in labels.items()})
    if not isinstance(column, TextColumn) or column.kind == "yesno" or not is_new:
        return column
    return with_order(with_one_level_per_number(column), sheet.orders.get(column.name, ()))


def _notes_on_unmatched(survey: Survey, stores: dict[str, Store]) -> list[str]:
    """A note for each word that was given for missing cells, and that no cell holds."""
    files, matched = survey.files, set[tuple[str | None, str]]()
    for name, store in stores.items() if files.new_missing else ():
        if isinstance(store, TextStore):
            words = [*store.levels.gap_spellings]
        else:
            words = [*store.missing_codes, *survey.evidence[name].gap_spellings]
        matched |= {(column, fold(word)) for word in words for column in (None, fold(name))}
    notes = []
    for word in files.new_missing:
        if word.strip() and matched.isdisjoint([(None, fold(word)), *column_words(word)]):
            column = word.rpartition("=")[0]
            is_unknown = column and fold(column) not in map(fold, files.names)
            hint = (
                f" There is no column {quoted(column)}.{suggestion(column, files.names)}"
                if is_unknown
                else ""
            )
            notes.append(f"{mention('missing', quoted(word))} matches no cell.{hint}")
    return notes


def _plainly_text(evidence: Evidence | None) -> bool:
    """Whether a column has so many different words that it is left out, whatever comes later."""
    return evidence is not None and not evidence.numbers and not evidence.dates


def _fill(survey: Survey, stores: dict[str, Store]) -> None:
    files, expected = survey.files, survey.files.rows
    for rows in files.batches({}):
        for name, store in stores.items():
            try:
                store.add(survey.cells(rows, name))
            except Misfit as misfit:
                raise misfit.explained(name, store.type.kind, files.place(misfit.row)) from None
    if files.rows != expected:
        raise DataError(f"The rows of {files.name} changed while they were being read.")
