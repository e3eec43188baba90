"""The plane on which the perceptron learns: its points as the address holds them, and where a line lies."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from pactron.base.errors import UsageError

Place = tuple[int, int]
Points = Mapping[Place, int]  # The sign at each place, in the order of the rows.
Spot = tuple[float, float]

REACH = 6
UNIT = 36
_EDGE = REACH + 0.5
_CORNERS = ((-_EDGE, -_EDGE), (_EDGE, -_EDGE), (_EDGE, _EDGE), (-_EDGE, _EDGE))
_POINT = re.compile(r"([pn])(-?[0-9])_(-?[0-9])")


def points_of(text: str) -> dict[Place, int]:
    """From text such as `p2_3.n-1_1`, which needs no escape in an address."""
    points = {}
    for word in filter(None, text.split(".")):
        found = _POINT.fullmatch(word)
        if not found or max(map(abs, place := (int(found[2]), int(found[3])))) > REACH:
            raise UsageError("The points in this address cannot be read. Start again from an example.")
        points[place] = 1 if found[1] == "p" else -1
    return points


def as_text(points: Points) -> str:
    return ".".join(f"{'p' if sign > 0 else 'n'}{x}_{y}" for (x, y), sign in points.items())


@dataclass(frozen=True)
class Boundary:
    """In the units of the drawing, whose y runs down.

    `side` is the polygon of positive scores. `arrow` is where w starts on the line, and its angle.
    """

    side: str
    line: str
    arrow: tuple[float, float, float] | None


def boundary(weights: tuple[float, ...], intercept: float) -> Boundary:
    def score(spot: Spot) -> float:
        return weights[0] * spot[0] + weights[1] * spot[1] + intercept

    side: list[Spot] = []
    ends: list[Spot] = []
    for start, end in pairwise((*_CORNERS, _CORNERS[0])):
        if score(start) > 0:
            side.append(start)
        if (score(start) > 0) != (score(end) > 0):
            part = score(start) / (score(start) - score(end))
            ends.append((start[0] + part * (end[0] - start[0]), start[1] + part * (end[1] - start[1])))
            side.append(ends[-1])
    if not ends:
        return Boundary(_drawn(side), "", None)
    x, y = (UNIT * sum(both) / 2 for both in zip(*ends, strict=True))
    angle = math.degrees(math.atan2(-weights[1], weights[0]))
    return Boundary(_drawn(side), _drawn(ends), (round(x, 1), round(-y, 1), round(angle, 1)))


def _drawn(spots: list[Spot]) -> str:
    return " ".join(f"{UNIT * x:.1f},{-UNIT * y:.1f}" for x, y in spots)
