"""The texts that stand for a level, for formats that cannot fold letter case and spaces as `predict` does."""

import re
from collections.abc import Iterable

from pactron.core.columns import fold
from pactron.export.inputs import Input, spellings
from pactron.tables.words import without_point_zero

# What a query, a workbook and PMML turn into plain spaces, before they drop stray ones.
OTHER_SPACES = "\t\n\r\xa0"


def level_forms(column: Input, levels: Iterable[str]) -> list[str]:
    """Each level in its usual spellings. A whole number is the same level with and without `.0`."""
    forms = []
    for level in levels:
        forms += spellings(column, level)
        if column.spec.spelling.folded:
            forms += [fold(level), fold(level).replace("ss", "ß")]
        whole = without_point_zero(level)
        if without_point_zero(f"{whole}.0") == whole:
            forms += [form for form in (whole, f"{whole}.0") if form not in column.levels]
    return list(dict.fromkeys(forms))


def compared_forms(column: Input, levels: Iterable[str]) -> list[str]:
    """As `level_forms`, but in lower case and without stray spaces if the model ignores both."""
    forms = level_forms(column, levels)
    if not column.spec.spelling.folded:
        return forms
    spaced = (re.sub(f"[ {OTHER_SPACES}]+", " ", form).strip(" ") for form in forms)
    return list(dict.fromkeys(map(str.lower, spaced)))
