"""A number for each identifier, the same in every format of file, in frames and in every release."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pactron.base.arrays import Words
from pactron.core.columns import Column, NumberColumn

if TYPE_CHECKING:
    import polars as pl

_DIGITS = 15  # A double holds so many exactly.
_TEXT = np.uint64(2**63)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HEX_DIGITS = 14  # That fit a signed integer.
_PARTS = (0, 1, -1, -2, -3, -4)  # Of a long text, the start and the end are enough.


def text_keys(texts: "pl.Series | Sequence[str]") -> Words:
    """A whole number, as in `17`, `0017` or `17.0`, gives that number. Other texts give 2^63 or more."""
    import polars as pl

    cells = pl.Series(texts, dtype=pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    cells = cells.str.replace(r"^0*([0-9]+)(?:\.0+)?$", "${1}")
    digits = cells.str.encode("hex")
    keys = cells.str.len_bytes().to_numpy().astype(np.uint64)
    for part in _PARTS:
        word = digits.str.slice(part * _HEX_DIGITS, _HEX_DIGITS).str.to_integer(base=16, strict=False)
        keys = (keys ^ word.fill_null(0).to_numpy().astype(np.uint64)) * _ODD
        keys ^= keys >> np.uint64(32)
    numbers = cells.str.to_integer(strict=False).fill_null(-1).to_numpy()
    return np.where((numbers >= 0) & (numbers < 10**_DIGITS), numbers.astype(np.uint64), keys | _TEXT)


def unit_keys(column: Column) -> Words:
    """One for each cell that is not missing."""
    if not isinstance(column, NumberColumn):
        return text_keys(column.levels)[column.codes[~column.missing]]
    column = column.take(~column.missing)
    values = column.values
    whole = (values >= 0) & (values < 10**_DIGITS) & (np.rint(values) == values) & (column.kind == "number")
    keys = np.where(whole, values, 0).astype(np.uint64)
    if not whole.all():
        keys[~whole] = text_keys([column.text(row) for row in np.flatnonzero(~whole).tolist()])
    return keys
