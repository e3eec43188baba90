"""Numbers such as 999 and -9, which stand for an answer like "refused" and are no amounts."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.base.numbers import from_float, plain
from pactron.core.columns import NumberColumn, fold

_MOST_CODES = 5  # At each end.
_NEIGHBOURS = 10
_LEAST_STEPS = 3
_MANY_ROWS = 10
_BY_CHANCE = 1 / 2000
_USUAL_CODE = re.compile(r"-?(?:9+[5-9]|[7-9]|7+|8+|6{3,}|9+\.9+)")

# The commonest codes. Every export spells out those that lie outside a column's range, so they are few.
_COMMON_CODES = (
    *(-99999, -9999, -999, -99, -98, -88, -77, -9, -8, -7, -1),
    *(77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999),
    *(99999, 999999, 9999999, 99999999, 999999999),
)
_BESIDE_0_AND_1 = (7, 8, 9)
_SHORT_SCALE = 50  # On a scale from 0 to at most this, such as degrees, -1 may be just the next value.

_NO_ANSWER = re.compile(
    r"refus(?:ed|al)|declined|(?:refused|declined|prefers? not|rather not) to (?:answer|say|state|respond)"
    r"|(?:do|does|did) ?n[o’' ]?t (?:know|remember|recall)|dk|unk|unknown|unsure|missing(?: data| value)?"
    r"|not (?:sure|known|stated|asked|answered|applicable|available|ascertained|recorded|reported|assessed"
    r"|specified|in universe)|inapplicable|unspecified|undetermined|unanswered|skipped|no (?:answer|data"
    r"|information)|lost to follow.?up|weiß nicht|weiss nicht|keine angabe|unbekannt|verweigert|ne sait pas"
    r"|inconnu|refus|no sabe|no contesta|desconocido"
)
_AN_AMOUNT = re.compile(r"\d|\b(?:or|and) (?:more|over|above|older|higher|less|fewer|under|below)\b")


def means_no_answer(label: str) -> bool:
    """Whether a label is like "Refused", "9. Don't know" or "Unknown / not sure"."""
    parts = re.split(r"\s*(?:[/,;(]| or )\s*", fold(label).lstrip("-0123456789.:=[]() ").rstrip(".) "))
    return _NO_ANSWER.fullmatch(parts[0]) is not None


def is_spelled_as_code(number: float) -> bool:
    """Whether a number is of the sort that is chosen for a code: 7, 98, 888, 9999, -1 or -99."""
    return _USUAL_CODE.fullmatch(_spelled(number)) is not None or (-10 < number < 0 and not number % 1)


def codes_outside(low: Decimal, high: Decimal, decimals: int) -> tuple[Decimal, ...]:
    """The common codes that cannot be amounts in a column of this range, from the lowest up.

    Such a code is negative where the range is not, or lies beyond an end by more than the width of the
    range and more than the size of that end. So 99 may be an age where the oldest was 50.
    """
    width = high - low
    least = low - max(width, -low) if low < 0 else -1 if not low and high <= _SHORT_SCALE else 0
    most = high + max(width, abs(high))
    is_flag = low == 0 and high == 1 and not decimals
    codes = sorted(_COMMON_CODES + _BESIDE_0_AND_1 * is_flag)
    return tuple(Decimal(code) for code in codes if not least <= code <= most)


def likely_codes(column: NumberColumn, counts: Ints | None = None) -> tuple[str, ...]:
    """The special codes that the cells show, from the lowest up, spelled as on a card.

    They are a few values at an end that stand apart from the others, the bulk.
    docs/internals/reading.md has the rule.
    """
    if column.kind != "number":
        return ()
    present = ~column.missing if counts is None else ~column.missing & (counts > 0)
    cells = column.values[present]
    if not len(cells) or not (column.value_labels or _may_have_codes(cells)):
        return ()
    if counts is None:
        values, rows = np.unique(cells, return_counts=True)
    else:
        values, which = np.unique(cells, return_inverse=True)
        rows = np.bincount(which, counts[present]).astype(np.int64)
    labelled = _labelled_codes(column, values)
    is_other = ~np.isin(values, labelled)
    values, rows = values[is_other], rows[is_other]
    # Codes at one end can hide how far out those at the other are.
    high = _codes_at_end(values, rows)
    low = _codes_at_end(-values[::-1][high:], rows[::-1][high:], mirrored=True)
    high = high or (low and _codes_at_end(values[low:], rows[low:]))
    found = {*([] if is_other.all() else labelled), *values[:low], *values[len(values) - high :]}
    return tuple(map(_spelled, sorted(found)))


def _may_have_codes(cells: Floats) -> bool:
    """This saves sorting most columns."""
    low = cells.min()
    return is_spelled_as_code(cells.max()) or is_spelled_as_code(low) or (low < 0 and not low % 1)


def _spelled(value: float) -> str:
    return plain(from_float(value))


def _labelled_codes(column: NumberColumn, values: Floats) -> list[float]:
    """Those whose value label is like "Refused", or like "Never smoked" on 96. Not the ends of a scale."""
    amounts = values[~np.isin(values, list(column.value_labels))]

    def is_apart(code: float) -> bool:
        return len(amounts) > 0 and (code < min(0, amounts[0] - 1) or code > max(10, amounts[-1] + 1))

    return [
        code
        for code, label in column.value_labels.items()
        if means_no_answer(label)
        or (is_spelled_as_code(code) and is_apart(code) and not _AN_AMOUNT.search(fold(label)))
    ]


def _codes_at_end(values: Floats, rows: Ints, *, mirrored: bool = False) -> int:
    """How many of the highest values are codes. For the lowest, the values come `mirrored` about 0."""
    for count in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        end = _End(values[-count:], rows[-count:], values[:-count], rows[:-count])
        if end.codes[0] > 0 and (end.is_negative_code if mirrored and end.bulk[-1] <= 0 else end.is_code):
            return count
    return 0


@dataclass(frozen=True, eq=False)
class _End:
    """The highest values of a column, which may be codes, and the bulk below them. Both are sorted."""

    codes: Floats
    code_rows: Ints
    bulk: Floats
    bulk_rows: Ints

    @property
    def is_code(self) -> bool:
        texts = list(map(_spelled, self.codes))
        if not all(map(_USUAL_CODE.fullmatch, texts)) or texts[-1] in ("7", "8", "95") or self._is_honest:
            return False
        first, width = self.codes[0], self.bulk[-1] - self.bulk[0]
        size = max(width, abs(self.bulk[-1]))
        # A few rows understate the range.
        reach = 3 * size if self.bulk_rows.sum() < _MANY_ROWS else size if first > 990 else 3 * width
        if first >= 77 and self._gap > reach and self._steps >= _LEAST_STEPS:
            return True
        if first < 10 and self._step > 1:
            return False
        if self._steps < _LEAST_STEPS:  # As for 9 after a scale of 1 to 7.
            is_scale = self.bulk[0] in (0, 1) and width == len(self.bulk) - 1 and first < 10
            return bool(is_scale and self._is_heap and self.bulk_rows[-1] >= _MANY_ROWS)
        return self._is_heap or (self._ends_abruptly and 2 * self._gap >= width)

    @property
    def is_negative_code(self) -> bool:
        """Where the bulk is never negative. Whole numbers that run on from below 0, or mirror it, are not."""
        if (self.codes % 1).any() or np.array_equal(self.codes, -self.bulk[self.bulk < 0][::-1]):
            return False
        if not all(is_spelled_as_code(-code) for code in self.codes):
            is_far = self._gap > self.bulk[-1] - self.bulk[0]
            return bool(len(self.codes) == 1 and is_far and self.code_rows[0] >= _MANY_ROWS and self._is_heap)
        towers = self.code_rows.max() >= max(_MANY_ROWS, 3 * self.bulk_rows[-3:].max())
        if (towers and len(self.bulk) > 2 * _NEIGHBOURS) or self.is_code:
            return True
        is_stray = not 1 < self.codes[-1] < 7 and self._ends_abruptly and self._steps >= _LEAST_STEPS
        return self._gap > 1 and (self._is_heap or is_stray)

    @property
    def _gap(self) -> float:
        return float(self.codes[0] - self.bulk[-1])

    @property
    def _step(self) -> float:
        return float(np.diff(self.bulk[-_NEIGHBOURS:]).mean())

    @property
    def _steps(self) -> float:
        return self._gap / self._step

    @property
    def _is_heap(self) -> bool:
        """Whether the rows of a thinning tail would hardly all have missed the values in the gap."""
        places = len(self.codes) + max(self._steps - 1, 0)
        return bool(self.code_rows.sum() * math.log(len(self.codes) / places) < math.log(_BY_CHANCE))

    @property
    def _ends_abruptly(self) -> bool:
        edge = self.bulk > self.bulk[-1] - min(self._gap, self.bulk[-1] - self.bulk[0]) / 4
        return bool(self.bulk_rows[edge].sum() >= _MANY_ROWS)

    @property
    def _is_honest(self) -> bool:
        """Prices such as 19, 49 and 99, or a second cluster, such as the years 95 to 99 beside 0 to 9."""
        are_prices = all(_spelled(value).endswith("9") for value in self.bulk[-3:])
        is_run = len(self.codes) >= 4 and self.codes[-1] - self.codes[0] == len(self.codes) - 1
        return are_prices or bool(is_run and 2 * self.code_rows.sum() > self.bulk_rows.sum())
