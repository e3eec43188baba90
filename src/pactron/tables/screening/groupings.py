"""Ways to put rows in groups that may each be one patient, device or other unit."""

import re
from dataclasses import dataclass

import numpy as np

from pactron.base.arrays import Bools, Codes, Floats, Ints
from pactron.base.numbers import PLAIN_NUMBER
from pactron.core.columns import Column, NumberColumn, Table, TextColumn
from pactron.tables.memory.samples import block_of_each_row
from pactron.tables.roles import GLANCE
from pactron.tables.words import name_words, names_an_identifier

_CLASSES_TRIED = 3
# Neighbouring groups differ as much as any two, on average, where their order means nothing.
_LEAST_ROUGHNESS = 0.35
_MOST_STRETCHES, _CHANCE_OF_TREND = 10, 0.005

FEWEST_GROUPS = 8
_FEWEST_NAMED_GROUPS = 4
_FEWEST_EFFECTIVE_GROUPS = 6  # Equal groups in which two rows would meet as often.
_UNITS = re.compile(
    r"(patient|subject|participant|person|individual|user|customer|client|account|household|family|animal"
    r"|mouse|rat|device|speaker|session|cluster)( name| code)?|pid"
)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_COMPARED_ROWS = 800  # Each is compared with every other.
_COMPARED_COLUMNS = 20
_MANY_VALUES = 10
_LEAST_JUMP = 2.0


def evenly(count: int, most: int) -> Ints:
    """At most `most` of `count` positions, spread over them all.

    The gaps between them vary a little, so that rows which take turns in a fixed order are all met.
    """
    if count <= most:
        return np.arange(count)
    starts = np.arange(most) * count // most
    return np.asarray(starts + np.random.RandomState(0).randint(count // most, size=most))


@dataclass(frozen=True, order=True)
class Likeness:
    """`correlation` is that of two rows of one group, and `chance` its p-value for independent rows.

    `follows_order` says that neighbouring groups are alike too, as for the values of a measurement and
    unlike those of an identifier.
    """

    correlation: float = 0.0
    chance: float = 1.0
    follows_order: bool = False


def likeness(values: Floats, groups: Ints) -> Likeness:
    """`groups` numbers the groups in their order from 0. There are at least four, of two rows or more."""
    sizes = np.bincount(groups)
    rows, count = len(values), len(sizes)
    centred = values - values.mean()
    means = np.bincount(groups, centred) / sizes
    # Not `@`: waking the threads of BLAS takes far longer than these sums.
    total, explained = float((centred**2).sum()), float((sizes * means**2).sum())
    if not explained > 0:
        return Likeness()
    between, within = explained / (count - 1), max(total - explained, 1e-12 * total) / (rows - count)
    size = (rows - float(sizes @ sizes) / rows) / (count - 1)
    steps = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
    return Likeness(
        (between - within) / (between + (size - 1) * within),
        _f_tail(between / within, count - 1, rows - count),
        bool(steps.mean() - within < _LEAST_ROUGHNESS * (between - within))
        or _has_trend(means, sizes, within),
    )


def _has_trend(means: Floats, sizes: Ints, within: float) -> bool:
    """Whether a few stretches of neighbouring groups account for much of what sets the groups apart."""
    count = len(means)
    stretches = max(2, min(count // 4, _MOST_STRETCHES))
    stretch = np.arange(count) * stretches // count
    trend = float((np.bincount(stretch, sizes * means) ** 2 / np.bincount(stretch, sizes)).sum())
    rest = max(float((sizes * means**2).sum()) - trend, 1e-12 * trend)
    chance = _f_tail(trend / (stretches - 1) / (rest / (count - stretches)), stretches - 1, count - stretches)
    return chance < _CHANCE_OF_TREND and 2 * trend > rest - (count - stretches) * within


def _f_tail(ratio: float, above: int, below: int) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(above, below, ratio))


def label_likeness(classes: Codes, groups: Ints) -> Likeness:
    """The greatest among the commonest classes, each against the rest."""
    sizes = np.bincount(classes)
    tried = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) == 2 else _CLASSES_TRIED]
    return max(likeness((classes == label).astype(np.float64), groups) for label in tried)


def as_measure(column: Column) -> Floats:
    """Numbers from −1 to 1 with their outliers drawn in and gaps filled, or 1 for text's commonest level."""
    if isinstance(column, TextColumn):
        return np.asarray(column.codes + 1 == np.bincount(column.codes + 1).argmax(), np.float64)
    present = column.values[~column.missing]
    if not len(present):
        return np.zeros(len(column))
    low, middle, high = np.quantile(present, [0.02, 0.5, 0.98], method="nearest")
    return np.asarray(np.nan_to_num(column.values, nan=middle).clip(low, high) / (max(-low, high) or 1))


@dataclass(frozen=True, eq=False)
class Grouping:
    """`groups` numbers the group of each of `rows` from 0, in the order of the column's values.

    The rest are hints that the groups are units and not categories. `named`: the column's name says so.
    `coded`: its values are such as P07. `regular`: the groups are blocks of rows, or equal in size.
    """

    column: str
    rows: Ints
    groups: Ints
    named: bool = False
    coded: bool = False
    regular: bool = False
    numeric: bool = False
    once_per_block: bool = False

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


def by_value(column: Column) -> Grouping | None:
    """The rows that share a value, if most rows do so in one of many groups."""
    named = names_an_identifier(column.name) or _UNITS.fullmatch(name_words(column.name)) is not None
    fewest = _FEWEST_NAMED_GROUPS if named else FEWEST_GROUPS
    if not isinstance(column, NumberColumn) and len(column.levels) < fewest:
        return None
    cells, numeric = in_order(column)
    blocks = block_of_each_row(cells)
    cells = cells if blocks is None else blocks.astype(np.float64)
    rows = _whole_groups(cells)
    _, groups, sizes = np.unique(cells[rows], return_inverse=True, return_counts=True)
    # One very common value, such as 0 or a sensor's limit, is no unit.
    kept = (sizes > 1) & (sizes <= len(rows) * 2 / fewest)
    if kept.sum() < fewest or 2 * sizes[kept].sum() < len(rows):
        return None
    if not named and (sizes @ sizes) * _FEWEST_EFFECTIVE_GROUPS > len(rows) ** 2:
        return None
    in_blocks = np.count_nonzero(np.diff(groups)) < 1.2 * len(sizes)
    # Categories that are drawn at random have sizes whose variance is about their mean, or more.
    even = sizes.var() < 0.1 * sizes.mean()
    texts = () if numeric or isinstance(column, NumberColumn) else column.levels[:_MANY_VALUES]
    return Grouping(
        column.name,
        *_renumbered(rows, groups, kept),
        named=named,
        coded=bool(texts) and all(re.search(r"\d", text) for text in texts),
        regular=bool(in_blocks or even),
        numeric=numeric,
        once_per_block=blocks is not None,
    )


def _renumbered(rows: Ints, groups: Ints, kept: Bools) -> tuple[Ints, Ints]:
    return rows[kept[groups]], (np.cumsum(kept) - 1)[groups[kept[groups]]]


def in_order(column: Column) -> tuple[Floats, bool]:
    """A number for each cell that rises with it, or NaN; and whether the cells are numbers themselves."""
    if isinstance(column, NumberColumn):
        return column.values, True
    numeric = all(map(PLAIN_NUMBER.fullmatch, column.levels))
    keys = [float(level) for level in column.levels] if numeric else column.levels
    ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    return np.append(ranks, np.nan)[column.codes], numeric


def _whole_groups(cells: Floats) -> Ints:
    """About `GLANCE` rows that have a value. Where groups are small, values are drawn in place of rows."""
    rows = evenly(len(cells), GLANCE)
    if len(rows) < len(cells) and 4 * len(np.unique(cells[rows])) > len(rows):
        bits = cells.view(np.uint64)
        draws = (bits ^ (bits >> np.uint64(32))) * _GOLDEN
        rows = np.flatnonzero(draws < np.uint64(2**64 // len(cells) * GLANCE))
    return rows[~np.isnan(cells[rows])]


def near_copies(table: Table) -> Grouping | None:
    """Groups of rows whose measurements nearly coincide, with wide gaps between one group and the next."""
    names = _measurements(table)
    if len(names) < 3:
        return None
    rows = evenly(table.rows, GLANCE)
    points = np.column_stack([as_measure(table[name].take(rows)) for name in names])
    points /= np.where(points.std(axis=0) > 0, points.std(axis=0), 1)
    # Spread rows show large groups. Only the rows around one point show small groups in a long table.
    choices = [evenly(len(rows), _COMPARED_ROWS)]
    if len(rows) > _COMPARED_ROWS:
        choices.append(np.argsort(((points - np.median(points, axis=0)) ** 2).sum(axis=1))[:_COMPARED_ROWS])
    for chosen in choices:
        if (groups := _clumps(points[chosen])) is not None:
            kept = np.bincount(groups) > 1
            if kept.sum() >= FEWEST_GROUPS:
                return Grouping("", *_renumbered(rows[chosen], groups, kept))
    return None


def _measurements(table: Table) -> list[str]:
    """Some columns of numbers with many values. Rows agree on few-valued ones by chance."""
    rows, names = evenly(table.rows, _COMPARED_ROWS), []
    for index in evenly(len(table.names), 2 * _COMPARED_COLUMNS):
        column = table[table.names[index]]
        if isinstance(column, NumberColumn) and not names_an_identifier(column.name):
            sizes = np.unique(column.values[rows], return_counts=True)[1]
            if len(sizes) > _MANY_VALUES and 3 * sizes.max() < len(rows):
                names.append(column.name)
    return names[:_COMPARED_COLUMNS]


def _clumps(points: Floats) -> Ints | None:
    """Single linkage, cut where the distance between the clusters that it joins jumps most."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(points, "single")
    # Whole numbers are a step apart however they were drawn, so a jump to about that is none.
    steps = [np.median(gaps) for line in points.T if len(gaps := np.diff(np.unique(line)))]
    heights = np.maximum(tree[:, 2], np.linalg.norm(steps) or 1)
    # The jump may take a few joins, as two groups can lie close by chance.
    left = np.arange(len(points) // 2, FEWEST_GROUPS - 1, -1)
    jumps = heights[-(left * 3 // 4)] / heights[-left]
    if not len(jumps) or jumps.max() < _LEAST_JUMP:
        return None
    return np.asarray(fcluster(tree, tree[-left[jumps.argmax()], 2], "distance") - 1, np.int64)


def value_codes(column: Column) -> Ints:
    """Numbers the different values from 0. A missing cell is one more value."""
    if isinstance(column, TextColumn):
        return np.unique(column.codes, return_inverse=True)[1]
    if column.exact is None:
        return np.unique(column.values, return_inverse=True)[1]
    codes = np.unique(column.scaled()[0], return_inverse=True)[1]
    return np.unique(np.where(column.missing, -1, codes), return_inverse=True)[1]
