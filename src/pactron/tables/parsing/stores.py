"""Columns that grow batch by batch."""

import numpy as np
import polars as pl

from pactron.core.arrays import Words
from pactron.core.columns import Column, TextColumn
from pactron.tables import limits
from pactron.tables.formats.sheets import SPACES
from pactron.tables.parsing.cells import Cells
from pactron.tables.parsing.conversion import Levels, Values, convert_values, value_column
from pactron.tables.parsing.inference import Type
from pactron.tables.spill import Spill, Vector
from pactron.tables.words import MissingWords

NO_KEY = np.uint64(0)


class ValueStore:
    """Numbers, dates, or yes and no."""

    def __init__(self, found: Type, gaps: MissingWords, spill: Spill) -> None:
        self.type = found
        self._gaps = gaps
        self.missing_codes: set[str] = set()
        self._nearest = Vector(np.float64, spill)
        self._long_rows = Vector(np.int64, spill)
        self._long_texts = Vector(np.uint8, spill)  # Each ends with a space.

    def add(self, cells: Cells) -> None:
        values = convert_values(cells, self.type, self._gaps)
        self.missing_codes.update(values.missing_codes)
        if values.long_texts:
            self._long_rows.append(values.long_rows + self._nearest.size)
            self._long_texts.append(np.frombuffer(f"{' '.join(values.long_texts)} ".encode(), np.uint8))
        self._nearest.append(values.nearest)

    def column(self, name: str) -> Column:
        long_texts = self._long_texts.load().tobytes().decode().split()
        return value_column(name, self.type, Values(self._nearest.load(), self._long_rows.load(), long_texts))


class TextStore:
    """Levels while they are few enough to list. After that only a hash of each cell, to tell rows apart."""

    def __init__(self, found: Type, gaps: MissingWords, spill: Spill) -> None:
        self.type = found
        self.levels = Levels(gaps, folded=found.spelling.folded)
        self.overflowed = False
        self._gaps, self._spill = gaps, spill
        self._cells = Vector(np.int32, spill)

    def add(self, cells: Cells) -> None:
        if not self.overflowed:
            self._cells.append(self.levels.encode(cells))
            if len(self.levels) > limits.LEVELS:
                self._overflow()
        else:
            self._cells.append(self._hashed(cells.texts))

    def _overflow(self) -> None:
        by_code = np.append(self._hashed(pl.Series(self.levels.spellings, dtype=pl.String)), NO_KEY)
        codes, self._cells = self._cells.load(), Vector(np.uint64, self._spill)
        self._cells.append(by_code[codes])
        gap_spellings = self.levels.gap_spellings
        self.overflowed, self.levels = True, Levels(self._gaps, folded=True)
        self.levels.gap_spellings = gap_spellings

    def _hashed(self, texts: pl.Series) -> Words:
        keys = texts.str.strip_chars(SPACES).str.to_lowercase()
        is_gap = keys.is_in(list(self._gaps.in_text)).fill_null(True).to_numpy()
        return np.where(is_gap, NO_KEY, keys.hash().to_numpy())

    def keys(self) -> Words:
        return self._cells.load()

    def column(self, name: str) -> TextColumn:
        shown, places = self.levels.sorted()
        return TextColumn(name, places.take(self._cells.load()), shown, spelling=self.type.spelling)


Store = ValueStore | TextStore


def new_store(found: Type, gaps: MissingWords, spill: Spill) -> Store:
    return (TextStore if found.kind == "text" else ValueStore)(found, gaps, spill)
