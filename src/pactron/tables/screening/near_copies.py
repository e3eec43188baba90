"""Rows that were made from others by adding noise, or by interpolating between two."""

import math

import numpy as np

from pactron.base.arrays import Codes, Floats, Ints
from pactron.core.columns import Table
from pactron.core.relatedness import Relatedness
from pactron.tables.screening.groupings import (
    FEWEST_GROUPS,
    as_measure,
    evenly,
    measurements,
)

_PROBES, _MOST_CLASSES = 60, 4
_LEAST_SHARE = 1 / 3  # Of the probes of one class.
_CHANCE_OF_GAP, _LEAST_GAP = 0.02, 1.25
_CHANCE_OF_LABELS = 0.1  # The gaps are the evidence. Labels only clear groups that do not matter.
_NEIGHBOURS = 8
_STRAIGHT = -0.998  # The cosine of the angle at a row that lies between two others.


def near_copies(table: Table, classes: Codes) -> tuple[Relatedness, float] | None:
    """The finding, and the usual number of rows in a group. Some rows of each class probe all the others."""
    from scipy.spatial.distance import cdist

    columns = [as_measure(column) for column in measurements(table)]
    if (
        len(columns := [each / each.std() for each in columns if each.std() > 0]) < 2
        or table.rows < 3 * FEWEST_GROUPS
    ):
        return None
    exact = np.column_stack(columns)
    # Spread each value over its step, or rounding would itself make groups with gaps between them.
    ties = np.array([((np.unique(each, return_counts=True)[1] / len(each)) ** 2).sum() for each in columns])
    steps = 2 * math.sqrt(math.pi) * ties  # As for a normal distribution.
    points = exact + steps * np.random.RandomState(0).uniform(-0.5, 0.5, exact.shape)
    straight = []
    for label in np.argsort(-np.bincount(classes), kind="stable")[:_MOST_CLASSES]:
        ours = np.flatnonzero(classes == label)
        if len(ours) <= _NEIGHBOURS:
            continue
        probes = ours[evenly(len(ours), _PROBES)]
        distances = cdist(points[probes], points)
        if (size := _group_size(distances, classes)) is not None:
            sign = "The rows seem related: they fall into groups of near copies, with labels that are alike."
            return Relatedness("unexplained", sign), size
        nearest = ours[np.argpartition(distances[:, ours], _NEIGHBOURS)[:, : _NEIGHBOURS + 1]]
        straight.append((_share_between(exact[nearest] - exact[probes, None], steps), len(probes)))
    # Columns that nearly determine each other put the rows of every class in line.
    most = max((share for share, probes in straight if probes == _PROBES), default=0)
    if len(columns) < 3 or most < _LEAST_SHARE / 2 + 3 * min(straight, default=(0, 0))[0]:
        return None
    sign = "The rows seem related: many of one class lie on a line between two others, as if interpolated."
    return Relatedness("unexplained", sign), math.inf


def _group_size(distances: Floats, classes: Codes) -> float | None:
    """If many probes lie in several groups that each end at a gap, and labels within them are alike.

    Among independent rows in d dimensions, with the kth neighbour at distance r(k), the numbers
    k·d·ln(r(k+1) / r(k)) are about standard exponential. So their median gives d, and a gap stands out.
    """
    most = len(classes) // FEWEST_GROUPS
    radii = np.sort(np.partition(distances, most + 1)[:, : most + 2])[:, 1:]
    ranks, gaps = np.arange(1, most + 1), np.diff(np.log(radii))
    spacings = ranks * gaps
    spacings = spacings * math.log(2) / np.median(spacings[:, : 2 * _NEIGHBOURS])
    gaps[spacings < np.log(ranks * (ranks + 1) / _CHANCE_OF_GAP)] = 0
    inside = np.flatnonzero(gaps.max(axis=1) >= math.log(_LEAST_GAP))
    if len(inside) < _LEAST_SHARE * len(distances):
        return None
    groups = np.full(len(classes), -1)
    for probe in inside:
        members = distances[probe] <= radii[probe, gaps[probe].argmax()]
        if (groups[members] < 0).all():
            groups[members] = probe
    sizes = np.unique(groups[groups >= 0], return_counts=True)[1]
    if 2 * len(sizes) < FEWEST_GROUPS:
        return None
    return float(sizes.mean()) if _share_a_label(classes, groups, classes[distances[0].argmin()]) else None


def _share_a_label(classes: Codes, groups: Ints, label: int) -> bool:
    """Whether the groups differ from the table in their shares of `label`, which each one's probe has."""
    from scipy.special import bdtrc, chdtrc

    share, inside = np.mean(classes == label), groups >= 0
    numbers = np.unique(groups[inside], return_inverse=True)[1]
    sizes, ours = np.bincount(numbers) - 1, np.bincount(numbers, classes[inside] == label) - 1
    if share == 1:
        return False
    spread = ((ours - share * sizes) ** 2 / sizes).sum() / (share * (1 - share))
    # The first shows groups that lean either way, and the second is keener where they are small.
    return bool(
        min(chdtrc(len(sizes), spread), bdtrc(ours.sum() - 1, sizes.sum(), share)) < _CHANCE_OF_LABELS
    )


def _share_between(offsets: Floats, steps: Floats) -> float:
    """`offsets[probe, neighbour]` lead from each probe to its neighbours."""
    lengths = np.linalg.norm(offsets, axis=2, keepdims=True)
    # Rounded values that are a step or two apart fall in line by chance.
    directions = offsets / np.where(lengths > 2 * np.linalg.norm(steps), lengths, np.inf)
    return float(np.mean(np.einsum("pad,pbd->pab", directions, directions).min(axis=(1, 2)) < _STRAIGHT))
