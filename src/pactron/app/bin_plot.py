"""Where the parts of a column's plot go. Each bin is a bar: as high as its risk, and wider with more rows."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from pactron.wording.numbers import risk_text, short_percent
from pactron.workflows.editing.effect import BinView, ColumnView

WIDTH, HEIGHT = 640, 250
LEFT, TOP, BASE = 44, 26, 206
_APART = 14  # Before a bin that is not one of the ranges.
_EVEN = 0.45  # So much of the width is shared evenly, so that a small bin can be seen and labelled.
_LETTER = 7.0
_TOPS = (0.001, 0.002, 0.004, 0.01, 0.02, 0.04, 0.06, 0.1, 0.16, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Bar:
    bin: BinView
    x: float
    width: float
    y: float
    risk: str
    label: str


@dataclass(frozen=True)
class BinPlot:
    """`lines` are the heights of the grid, and `stops` the places where a cut may be dropped."""

    bars: list[Bar]
    lines: list[tuple[float, str]]
    stops: list[tuple[float, str]]


def bin_plot(column: ColumnView) -> BinPlot:
    bins = column.bins
    risks = [each.seen.risk if each.seen else None for each in bins]
    top = _TOPS[bisect_left(_TOPS, max((risk or 0 for risk in risks), default=0))]
    apart = min(_APART, WIDTH / 4 / len(bins))
    gaps = [apart * (place > 0 and each.kind != "range") for place, each in enumerate(bins)]
    room = WIDTH - LEFT - sum(gaps)
    widths = [
        room * (_EVEN / len(bins) + (1 - _EVEN) * (each.seen.share if each.seen else 0)) for each in bins
    ]
    ends = accumulate(gap + width for gap, width in zip(gaps, widths, strict=True))
    bars = [
        Bar(
            each,
            LEFT + end - width,
            width,
            _height((risk or 0) / top),
            "" if risk is None or width < 5 * _LETTER else risk_text(risk),
            "" if each.kind == "range" and len(column.stops) else _fitted(each.words, width),
        )
        for each, risk, width, end in zip(bins, risks, widths, ends, strict=True)
    ]
    lines = [(_height(part), short_percent(part * top)) for part in (0, 0.5, 1)]
    return BinPlot(bars, lines, _stops(column, [bar for bar in bars if bar.bin.kind == "range"]))


def _height(part: float) -> float:
    return BASE - (BASE - TOP) * part


def _fitted(words: str, width: float) -> str:
    letters = int(width / _LETTER)
    return words if len(words) <= letters else words[: max(letters - 1, 0)] + "…"


def _stops(column: ColumnView, ranges: list[Bar]) -> list[tuple[float, str]]:
    """Within a bar, a cut stands as far along as its rows do."""
    ends, found = [bar.bin.up_to for bar in ranges], []
    for cut, share in column.stops if ranges else ():
        bar = ranges[place := bisect_left(ends, share)]
        start = ends[place - 1] if place else 0
        found.append((round(bar.x + bar.width * (share - start) / ((ends[place] - start) or 1), 1), cut))
    return found
