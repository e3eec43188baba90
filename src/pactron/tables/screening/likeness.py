"""How alike the rows of a group are, by a one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np

from pactron.core.arrays import Codes, Floats, Ints
from pactron.core.columns import Column, TextColumn

_CLASSES_TRIED = 3
# Neighbouring groups differ as much as any two, on average, where their order means nothing.
_LEAST_ROUGHNESS = 0.35
_MOST_STRETCHES, _CHANCE_OF_TREND = 10, 0.005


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
