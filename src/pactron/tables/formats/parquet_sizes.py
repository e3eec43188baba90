"""What a Parquet file will unpack to, worked out without holding it."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import polars as pl

_LONGEST_FOOTER = 2**21  # A longer one would take seconds, and belongs to no small file.
# Numbers of fields in the format's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
_ROW_GROUPS, _COLUMNS, _ABOUT, _VALUES, _UNPACKED = 4, 1, 3, 5, 6
# Types of Thrift's compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def declared_sizes(stream: IO[bytes]) -> tuple[int, int]:
    """The values, those within lists included, and the bytes of the pages unpacked. Polars shows neither.

    A footer that cannot be followed declares nothing.
    """
    with suppress(LookupError, TypeError, ValueError, OSError, RecursionError):
        stream.seek(-8, io.SEEK_END)
        if (length := int.from_bytes(stream.read(4), "little")) <= _LONGEST_FOOTER:
            stream.seek(-8 - length, io.SEEK_END)
            footer = _value(io.BytesIO(stream.read(length)), _STRUCT)
            chunks = [chunk[_ABOUT] for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS]]
            return sum(chunk[_VALUES] for chunk in chunks), sum(chunk[_UNPACKED] for chunk in chunks)
    return 0, 0


def _value(stream: IO[bytes], kind: int) -> Any:
    if kind in (_I16, _I32, _I64):
        return _unsigned(stream) >> 1  # The lowest bit is the sign, and no size has one.
    if kind == _STRUCT:
        fields, number = {}, 0
        while head := stream.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _value(stream, _I16)
            fields[number] = None if head & 15 in (_TRUE, _FALSE) else _value(stream, head & 15)
        return fields
    if kind in (_LIST, _SET):
        count, kind = divmod(stream.read(1)[0], 16)
        return [_value(stream, kind) for _ in range(_unsigned(stream) if count == 15 else count)]
    if kind == _BINARY:
        return stream.read(min(_unsigned(stream), _LONGEST_FOOTER))
    return stream.read({_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind])[0]


def _unsigned(stream: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number


def text_bytes(scan: pl.LazyFrame) -> int:
    """Of all cells. The file, and Polars as it reads, hold a repeated text only once."""
    kinds = scan.collect_schema().dtypes()
    lengths = [each for place, kind in enumerate(kinds) for each in _lengths(pl.nth(place), kind)]
    if not lengths:
        return 0
    sums = (each.cast(pl.Int64).sum().alias(str(place)) for place, each in enumerate(lengths))
    return int(sum(scan.select(sums).collect(engine="streaming").row(0)))


def _lengths(cells: pl.Expr, kind: Any) -> Iterator[pl.Expr]:
    if kind == pl.String:
        yield cells.str.len_bytes()
    elif kind in (pl.Categorical, pl.Enum):
        yield cells.cat.len_bytes()
    elif kind == pl.Binary:
        yield cells.bin.size()
    elif isinstance(kind, pl.List | pl.Array):
        yield from _lengths(cells.explode(), kind.inner)
    elif isinstance(kind, pl.Struct):
        for place, field in enumerate(kind.fields):
            yield from _lengths(cells.struct[place], field.dtype)
