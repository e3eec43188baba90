"""The format of libsvm and SVMlight: a label, then `index:value` for each feature that is not 0."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from pactron.base.errors import DataError
from pactron.base.messages import quoted
from pactron.options.reading import ReadOptions
from pactron.tables import limits
from pactron.tables.formats.headers import Expected
from pactron.tables.formats.sheets import TOO_SMALL, Batch, Sheet, Shortcuts, plain_cells
from pactron.tables.formats.sources import Source
from pactron.tables.formats.text import Text

_FEATURE = re.compile(r"feature_(\d{1,9})")
_TINY = re.compile(rb":[-+]?[0.]*+[1-9][\d.]*+[eE]-\d{3,}")


class Libsvm(Sheet):
    """The columns are `label`, then `feature_1` and so on by the file's own indices."""

    format = "libsvm"
    line_word = "row"

    def __init__(self, source: Source, reading: ReadOptions, expected: Expected) -> None:
        super().__init__(source)
        parts, line = [], 1
        for block in Text(source, reading.encoding, self.notes).blocks():
            parts.append(self._parse(block, line))
            line += block.count(b"\n")
        # A feature that is 0 in every row is not written, so a model may know of more than the file shows.
        known = [int(match[1]) for name in expected.names if (match := _FEATURE.fullmatch(name))]
        last = max([*known, *(features.shape[1] - 1 for features, _ in parts)], default=0)
        first = 0 if 0 in known or any(0 in features.indices for features, _ in parts) else 1
        self._check_width(last + 2 - first)
        for features, _ in parts:
            features.resize(features.shape[0], last + 1)
        self._cells = sparse.vstack(
            [sparse.hstack([labels[:, None], features[:, first:]]) for features, labels in parts], "csr"
        )
        self._name_columns(["label", *(f"feature_{index}" for index in range(first, last + 1))])
        self._check_cells(self._cells.shape[0], source.size)
        self.stored_numbers = set(self.names)

    def _parse(self, block: bytes, line: int) -> tuple[Any, Any]:
        if tiny := next((found for found in _TINY.finditer(block) if not float(found[0][1:])), None):
            line += block.count(b"\n", 0, tiny.start())
            raise DataError(
                f"Line {line:,} of {self.source.name} has {quoted(tiny[0][1:].decode())}, {TOO_SMALL}"
            )
        try:
            features, labels = load_svmlight_file(
                io.BytesIO(block), dtype=np.float64, multilabel=False, zero_based=True, query_id=False
            )
        except (ValueError, OverflowError):
            if (middle := block.rfind(b"\n", 0, max(len(block) // 2, block.find(b"\n") + 1)) + 1) < len(
                block
            ):
                # The loader does not say which line is at fault; one of the halves will.
                self._parse(block[:middle], line)
                self._parse(block[middle:], line + block.count(b"\n", 0, middle))
            raise DataError(
                f"Line {line:,} of {self.source.name} is not a libsvm row, which has one number as its label "
                f"and then index:value pairs in rising order: {quoted(block.decode().strip())}."
            ) from None
        return features, labels

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        step = max(1, 4 * limits.BATCH_CELLS // len(self.names))
        for start in range(0, self._cells.shape[0], step):
            cells = self._cells[start : start + step].toarray(order="F")
            columns = [plain_cells(pl.Series(column), whole=True) for column in np.transpose(cells)]
            yield Batch(columns, range(start + 1, start + len(cells) + 1))
