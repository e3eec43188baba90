"""Labels that are plainly bands of numbers, such as `20-29`, `<5k`, `60+` and `[0, 10)`."""

import math
import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from pactron.core.columns import fold

_LONGEST_LABEL = 80
_AMOUNT = r"[$€£¥]?-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:k\b)?%?"
_UNIT = r"(?: ?(?P<unit>[^\W\d_]+(?:/[^\W\d_]+)?))?"
_LOW, _HIGH = f"(?P<low>{_AMOUNT})", f"(?P<high>{_AMOUNT})"
_END = r"-?(?:\d+(?:\.\d+)?(?:e[+-]?\d+)?|inf)"
_ONE_NUMBER = re.compile(f"(?=(?P<high>{_AMOUNT})){_LOW}{_UNIT}")
_FORMS = tuple(
    re.compile(form)
    for form in (
        f"{_LOW}(?: ?- ?| to )<? ?{_HIGH}{_UNIT}",
        f"(?:<=?|≤|under|below|less than|fewer than|up to) ?{_HIGH}{_UNIT}",
        f"{_HIGH}{_UNIT} (?:or|and) (?:less|fewer|under|below|younger)",
        f"(?:>=?|≥|over|above|more than) ?{_LOW}{_UNIT}",
        f"{_LOW}{_UNIT} (?:or|and) (?:more|over|above|older|up)",
        rf"{_LOW} ?\+{_UNIT}",
        rf"[\[(] ?(?P<low>{_END}) ?[,;] ?(?P<high>{_END}) ?[\])]{_UNIT}",
    )
)
_SIGNS = str.maketrans({"–": "-", "—": "-", "−": "-", "∞": "inf"})


class _Band(NamedTuple):
    low: float
    high: float
    units: frozenset[str]


def band_order(labels: Collection[str]) -> tuple[str, ...] | None:
    """The labels from lowest to highest, or None if there is any doubt.

    Each must be a band or one number, in one unit, and no two may overlap. Numbers alone are not bands, as
    they may be codes.
    """
    bands = {}
    for label in labels:
        if (band := _band(label)) is None:
            return None
        bands[label] = band
    if len(bands) < 2 or all(band.low == band.high for band in bands.values()):
        return None
    units = {unit for band in bands.values() for unit in band.units}
    order = sorted(bands, key=lambda label: bands[label][:2])
    neighbours = pairwise(bands[label] for label in order)
    apart = all(lower.high <= upper.low and lower[:2] != upper[:2] for lower, upper in neighbours)
    return tuple(order) if apart and len(units) <= 1 else None


def _band(label: str) -> _Band | None:
    text = fold(label).translate(_SIGNS)
    matches = (form.fullmatch(text) for form in (*_FORMS, _ONE_NUMBER) if len(text) <= _LONGEST_LABEL)
    match = next(filter(None, matches), None)
    if match is None:
        return None
    first, last = (match.groupdict().get(end, "") for end in ("low", "high"))
    low, high = _amount(first or "-inf"), _amount(last or "inf")
    if "k" in last and "k" not in first and 1000 * low < high:
        low *= 1000  # As in 5-10k.
    units = {*re.findall("[$€£¥%]", text), (match["unit"] or "").removesuffix("s")} - {""}
    return _Band(low, high, frozenset(units)) if low <= high and low != math.inf else None


def _amount(text: str) -> float:
    return float(re.sub("[$€£¥%,k]", "", text)) * (1000 if "k" in text else 1)
