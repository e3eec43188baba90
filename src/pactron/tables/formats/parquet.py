"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from pactron.core.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.sheets import Batch, Sheet, Shortcuts
from pactron.tables.formats.sources import Source

_IN_INT64 = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_FIRST_ROWS = 64


class Parquet(Sheet):
    format = "parquet"
    line_word = "row"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with self._scan() as scan:
            schema = scan.collect_schema()
            self._rows = int(scan.select(pl.len()).collect().item())
        self._name_columns(schema.names())
        if not self.names:
            raise DataError(f"There is no table in {source.name}: it has no columns.")
        most = max(limits.UNPACKED_BYTES, limits.PARQUET_CELLS_PER_BYTE * source.size)
        if self._rows * len(self.names) > most:
            raise DataError(
                f"{source.name} unpacks to more than the limit of {most:,} cells for a file of its size."
            )
        self.stored_numbers = {
            name for name, kind in zip(self.names, schema.dtypes(), strict=True) if kind.is_numeric()
        }
        self.declared_text = {
            name
            for name, kind in zip(self.names, schema.dtypes(), strict=True)
            if kind in (pl.Categorical, pl.Enum)
        }

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        # An open file, as Polars would read a name as a pattern or an address.
        try:
            with self.source.open() as stream:
                yield pl.scan_parquet(stream)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise DataError(
                f"Cannot read {self.source.name}, which is not a sound Parquet file: {cause}."
            ) from None

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        start, count = 0, max(_FIRST_ROWS, limits.FIRST_BLOCK_BYTES // 8 // len(self.names))
        while start < self._rows:
            with self._scan() as scan:
                columns = [_plain(cells) for cells in scan.slice(start, count).collect().rechunk()]
            end = start + len(columns[0])
            if end == start:
                raise DataError(f"{self.source.name} is damaged: it has fewer rows than it says.")
            yield Batch(columns, range(start + 1, end + 1))
            start, count = end, max(1, limits.BATCH_CELLS // len(self.names))


def _plain(cells: pl.Series) -> pl.Series:
    kind, cells = cells.dtype, cells.alias("")
    if kind in _IN_INT64:
        return cells.cast(pl.Int64)
    if kind == pl.Float64:
        return cells
    if isinstance(kind, pl.Duration):
        return cells.dt.total_microseconds() / 1e6
    if kind.is_nested() or kind == pl.Binary:
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)  # A float32 becomes its own shortest decimal.
