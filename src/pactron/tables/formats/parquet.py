"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from pactron.base.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.sheets import Batch, Sheet, Shortcuts, plain_cells
from pactron.tables.formats.sources import Source, refusing_damage
from pactron.tables.words import SECONDS

_FIRST_ROWS = 64


class Parquet(Sheet):
    format = "parquet"
    line_word = "row"
    reads_ahead = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with self._scan() as scan:
            schema = scan.collect_schema()
            self._rows = int(scan.select(pl.len()).collect().item())
        self._name_columns(schema.names())
        if not self.names:
            raise DataError(f"There is no table in {source.name}: it has no columns.")
        self._check_cells(self._rows)
        for name, kind in zip(self.names, schema.dtypes(), strict=True):
            if kind.is_numeric() or kind == pl.Duration:
                self.stored_numbers.add(name)
            if kind == pl.Duration:
                self.units[name] = SECONDS
            if kind in (pl.Categorical, pl.Enum):
                self.declared_text.add(name)
            if isinstance(kind, pl.Enum):
                self.orders[name] = tuple(kind.categories)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        refusal = f"Cannot read {self.source.name}, which is not a sound Parquet file"
        # An open file, as Polars would read a name as a pattern or an address.
        with self.source.open() as stream, refusing_damage(refusal, pl.exceptions.PolarsError, OSError):
            yield pl.scan_parquet(stream)

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        start, count = 0, max(_FIRST_ROWS, limits.FIRST_BLOCK_BYTES // 8 // len(self.names))
        while start < self._rows:
            with self._scan() as scan:
                frame = scan.slice(start, count).collect()
            columns = [plain_cells(cells) for cells in frame.rechunk()]
            end = start + len(columns[0])
            if end == start:
                raise DataError(f"{self.source.name} is damaged: it has fewer rows than it says.")
            yield Batch(columns, range(start + 1, end + 1))
            start, count = end, max(1, limits.BATCH_CELLS // len(self.names))
