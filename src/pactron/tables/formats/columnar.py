"""Columns that come with types: those of a Parquet file, and those of a data frame."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from pactron.base.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.batches import Batch, Sheet, Shortcuts, plain_cells
from pactron.tables.formats.parquet_sizes import declared_sizes, text_bytes
from pactron.tables.formats.sources import Source, refusing_damage
from pactron.tables.words import SECONDS

_FIRST_ROWS = 64


class FrameSource:
    """A data frame in place of a file. `with_numbers` are the text columns made of some numbers."""

    name = "the frame"
    notes: Sequence[str] = ()

    def __init__(self, columns: Sequence[pl.Series], with_numbers: Iterable[str]) -> None:
        self.columns, self.with_numbers = columns, set(with_numbers)

    @property
    def digest(self) -> str:
        """Tells this frame from others, well enough to reuse the options that it was read with."""
        digest = hashlib.sha256()
        for cells in self.columns:
            head = plain_cells(cells.head(_FIRST_ROWS)).to_list()
            digest.update(repr((cells.name, len(cells), head)).encode())
        return digest.hexdigest()[:16]


class _Columnar(Sheet):
    reads_ahead = True
    _rows: int

    def _declare(self, headings: Sequence[str], kinds: Sequence[pl.DataType]) -> None:
        self._name_columns(headings)
        if not self.names:
            raise DataError(f"There is no table in {self.source.name}: it has no columns.")
        for name, kind in zip(self.names, kinds, strict=True):
            if kind.is_numeric() or kind == pl.Duration:
                self.stored_numbers.add(name)
            if kind == pl.Duration:
                self.units[name] = SECONDS
            if kind in (pl.Categorical, pl.Enum):
                self.declared_text.add(name)
            if isinstance(kind, pl.Enum):
                self.orders[name] = tuple(kind.categories)

    @abstractmethod
    def _slice(self, start: int, count: int) -> Iterable[pl.Series]:
        """Each column's cells in these rows."""

    def _lines(self, start: int, end: int) -> range:
        return range(start + 1, end + 1)

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        start, count = 0, max(_FIRST_ROWS, limits.FIRST_BLOCK_BYTES // 8 // len(self.names))
        while start < self._rows:
            columns = [plain_cells(cells.rechunk()) for cells in self._slice(start, count)]
            end = start + len(columns[0])
            if end == start:
                raise DataError(f"{self.source.name} is damaged: it has fewer rows than it says.")
            yield Batch(columns, self._lines(start, end))
            start, count = end, max(1, limits.BATCH_CELLS // len(self.names))


class Parquet(_Columnar):
    format = "parquet"
    line_word = "row"
    source: Source

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with self._scan() as scan:
            schema = scan.collect_schema()
            self._rows = int(scan.select(pl.len()).collect().item())
        self._declare(schema.names(), schema.dtypes())
        with source.open() as stream:
            values, unpacked = declared_sizes(stream)
        self._check_cells(max(values, self._rows * len(self.names)), source.packed_size)
        source.check_unpacked(unpacked, limits.UNPACKED_RATIO)
        with self._scan() as scan:
            source.check_unpacked(text_bytes(scan), limits.TEXT_RATIO)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        refusal = f"Cannot read {self.source.name}, which is not a sound Parquet file"
        # An open file, as Polars would read a name as a pattern or an address.
        with self.source.open() as stream, refusing_damage(refusal, pl.exceptions.PolarsError, OSError):
            yield pl.scan_parquet(stream)

    def _slice(self, start: int, count: int) -> Iterable[pl.Series]:
        with self._scan() as scan:
            return scan.slice(start, count).collect()


class FrameSheet(_Columnar):
    format = "frame"
    line_word = "position"

    def __init__(self, source: FrameSource) -> None:
        super().__init__(source)
        self._columns = source.columns
        self._declare([cells.name for cells in self._columns], [cells.dtype for cells in self._columns])
        self._rows = len(self._columns[0])
        pairs = zip(self.names, self._columns, strict=True)
        self.truth_values = {name for name, cells in pairs if cells.dtype == pl.Boolean}
        for name, heading in zip(self.names, self.headings, strict=True):
            if heading in source.with_numbers:
                self.stored_numbers.add(name)

    def _slice(self, start: int, count: int) -> Iterable[pl.Series]:
        return (cells.slice(start, count) for cells in self._columns)

    def _lines(self, start: int, end: int) -> range:
        return range(start, end)  # As Python counts.
