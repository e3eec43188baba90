"""Many conditions on one column of text, in a time that does not grow with its number of levels."""

from collections.abc import Iterable

import numpy as np

from pactron.core.arrays import Bools
from pactron.core.columns import TextColumn


class LevelLookup:
    """Agrees with `TextColumn.among`, which goes through all the levels at each call."""

    def __init__(self, column: TextColumn) -> None:
        self._column = column
        self._code_of = {column.spelling.key(level): code for code, level in enumerate(column.levels)}

    def codes(self, levels: Iterable[str]) -> list[int]:
        """Of those among `levels` that the column has."""
        keys = map(self._column.spelling.key, levels)
        return sorted({self._code_of[key] for key in keys if key in self._code_of})

    def among(self, levels: Iterable[str]) -> Bools:
        codes = self.codes(levels)
        return (
            np.asarray(self._column.codes == codes[0])
            if len(codes) == 1
            else np.isin(self._column.codes, codes)
        )
