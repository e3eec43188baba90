"""A typed table from score to risk."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from pactron.core.decimals import EXACT
from pactron.core.record import RiskBand
from pactron.typed.source import Line
from pactron.typed.values import DASHES, NUMBER, number, whole_if_possible

RISK_HEADING = re.compile(
    r"(?:risks?(?: table| by score)?:?"
    r"|(?:score|total|points)\W+(?:rows|.*risk|mortality)\b.*)",
    re.IGNORECASE,
)
_TO = rf"(?: ?[{DASHES}] ?| to )"
_ROW = re.compile(
    rf"(?:(?:score|total)(?: of)? )?(?P<sign>[<>]=?|[≤≥])? ?(?P<low>{NUMBER})(?:{_TO}(?P<high>{NUMBER}))?"
    r"(?P<open>\+| or (?:more|higher|above|less|fewer|lower|below))?(?: points?)?"
    rf"(?:\s*(?:[:|=→]|->)\s*|\s+)(?P<counts>[0-9,]+\s+[0-9,]+\s+)?(?:risk )?"
    rf"[<>]?(?P<risk>{NUMBER}) ?%(?: to [<>]?(?P<last>{NUMBER})%)?(?: risk)?"
    rf"(?:\s+[0-9,]+\s+[0-9,]+|\s+\(?{NUMBER}%?{_TO}{NUMBER}%\)?)?",
    re.IGNORECASE,
)
_LEAST = 1e-6  # A risk is an estimate, so a paper's 0% or 100% is kept just inside.


@dataclass(frozen=True)
class RiskRow:
    """The risk for the totals from `low` to `high`. An open end is None; a `strict` end is left out."""

    line: Line
    low: Decimal | None
    high: Decimal | None
    strict: bool
    risk: float


def read_row(line: Line) -> RiskRow | None:
    found = _ROW.fullmatch(line.text.strip("| "))
    if found is None:
        return None
    low, high = number(found["low"], line), number(found["high"] or found["low"], line)
    percent, sign, end = number(found["risk"], line), found["sign"] or "=", (found["open"] or "").lower()
    percent = EXACT.multiply(EXACT.add(percent, number(found["last"] or found["risk"], line)), Decimal("0.5"))
    if not 0 <= percent <= 100 or low > high:
        raise line.expected("rising scores and a risk from 0% to 100%")
    downward = sign[0] in "<≤" or end.endswith(("less", "fewer", "lower", "below"))
    upward = sign[0] in ">≥" or (bool(end) and not downward)
    risk = min(max(float(EXACT.scaleb(percent, -2)), _LEAST), 1 - _LEAST)
    return RiskRow(line, None if downward else low, None if upward else high, sign in "<>", risk)


def risk_bands(
    rows: Sequence[RiskRow],
    score_of: Callable[[Decimal], Decimal],
    reach: tuple[Decimal, Decimal],
    step: Decimal,
) -> tuple[RiskBand, ...]:
    """`reach` has the least and greatest totals, which close the open ends. Totals lie `step` apart."""
    bands = []
    for row in rows:
        inward = step * row.strict
        low = None if row.low is None else EXACT.add(row.low, inward)
        high = None if row.high is None else EXACT.subtract(row.high, inward)
        known = [end for end in (low, high) if end is not None]
        ends = (
            min(reach[0], *known) if low is None else low,
            max(reach[1], *known) if high is None else high,
        )
        first, last = sorted(whole_if_possible(score_of(end)) for end in ends)
        bands.append((RiskBand(first, last, 0, 0, row.risk, row.risk, row.risk), row.line))
    bands.sort(key=lambda pair: pair[0].low)
    for (lower, other), (upper, line) in pairwise(bands):
        if lower.high >= upper.low:
            raise line.error(f"these scores already have a risk, on line {other.number}.")
    return tuple(band for band, _ in bands)
