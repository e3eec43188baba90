"""The objective's second derivatives within each card, which steer the regression, rounding and search."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from pactron.base.arrays import Floats, Ints
from pactron.dense.rows import Rows, stop_if_cancelled

_LARGEST_GROUP = 1024
_MOST_ENTRIES = 1 << 23
_MOST_PRODUCTS = 1 << 31  # Beyond this, a sample of the rows stands for all.


@dataclass(frozen=True, eq=False)
class Curvature:
    """The Hessian of each card's weights, with its intercept free to follow them.

    The intercept follows by −`means` for each unit of a weight, and has the second derivative `totals`. The
    columns are in equal groups, the last filled up with columns of zeros, and `hessians[card, group]` leaves
    out what joins two groups. Only very wide tables have more than one.
    """

    hessians: Floats
    means: Floats
    totals: Floats

    @classmethod
    def at(cls, rows: Rows, risks: Floats, ridge: float) -> Self:
        largest = max(1, min(_LARGEST_GROUP, _MOST_ENTRIES // (rows.cards * rows.columns)))
        groups = -(-rows.columns // largest)
        size = -(-rows.columns // groups)
        spreads = rows.mass * (risks * (1 - risks) + 1e-12)
        sums = rows.sums(spreads)
        totals = sums[:, -1]
        means = sums[:, :-1] / totals[:, None]
        sample = max(6 * size, _MOST_PRODUCTS // (rows.cards * rows.columns * size))
        hessians = np.zeros((rows.cards, groups, size, size))
        for card, spread in enumerate(spreads):
            chosen, shares = _sample(spread, sample)
            roots = np.sqrt(shares).astype(rows.values.dtype)
            for group, hessian in enumerate(hessians[card]):
                stop_if_cancelled()
                lines = slice(group * size, (group + 1) * size)
                cells = rows.values[lines].take(chosen, axis=1)
                cells -= means[card, lines, None].astype(cells.dtype)
                cells *= roots
                hessian[: len(cells), : len(cells)] = cells @ cells.T
                # The factor keeps the matrix positive definite despite rounding.
                diagonal = hessian.diagonal() * (1 + 8 * size * float(np.finfo(cells.dtype).eps) ** 1.2)
                np.fill_diagonal(hessian, diagonal + ridge)
        return cls(hessians, means, totals)

    def grouped(self, lines: Floats) -> Floats:
        """An entry for each card and column, as one for each card, group and place in it."""
        cards, groups, size, _ = self.hessians.shape
        filled = np.zeros((cards, groups * size))
        filled[:, : lines.shape[1]] = lines
        return filled.reshape(cards, groups, size)

    @property
    def diagonal(self) -> Floats:
        return np.asarray(self.hessians.diagonal(axis1=2, axis2=3))


def _sample(shares: Floats, size: int) -> tuple[Ints, Floats]:
    """At most `size` rows, at even steps of the summed shares, with the shares that they stand for."""
    if len(shares) <= size:
        return np.arange(len(shares)), shares
    running = np.cumsum(shares)
    step = running[-1] / size
    chosen, times = np.unique(np.searchsorted(running, (np.arange(size) + 0.5) * step), return_counts=True)
    return chosen, times * step


class Factors:
    """The inverse Cholesky factors of a `Curvature`, with each group's columns in the `order` given.

    The leading block of a factor is that of the leading columns alone. So the same factors serve while the
    weights are fixed one at a time from the last.
    """

    def __init__(self, curvature: Curvature, order: Ints | None = None) -> None:
        self.curvature = curvature
        shape = curvature.hessians.shape
        self.size = shape[2]
        self.order = np.broadcast_to(np.arange(self.size), shape[:3]) if order is None else order
        self._places = self.order + self.size * np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1)
        self.inverses = np.empty(shape)
        for at in np.ndindex(shape[:2]):
            stop_if_cancelled()
            hessian = curvature.hessians[at].take(self.order[at], axis=0).take(self.order[at], axis=1)
            factor, failed = lapack.dpotrf(hessian, lower=True)
            if failed:
                factor = np.diag(np.sqrt(hessian.diagonal()))
            self.inverses[at] = lapack.dtrtri(factor, lower=True)[0]

    def ordered(self, lines: Floats) -> Floats:
        return np.asarray(self.curvature.grouped(lines).take(self._places))

    def unordered(self, grouped: Floats) -> Floats:
        lines = np.empty(grouped.size)
        lines[self._places] = grouped
        return lines.reshape(len(grouped), -1)[:, : self.curvature.means.shape[1]]

    def solve(self, gradient: Floats, free: int) -> Floats:
        """The inverse Hessian times `gradient`, where the intercepts and the first `free` places may move."""
        means = self.curvature.means
        grouped = self.ordered(gradient[:, :-1] - means * gradient[:, -1:])
        inverses = self.inverses[:, :, :free, :free]
        grouped[:, :, :free] = (inverses.mT @ (inverses @ grouped[:, :, :free, None]))[..., 0]
        grouped[:, :, free:] = 0
        step = np.empty_like(gradient)
        step[:, :-1] = self.unordered(grouped)
        step[:, -1] = gradient[:, -1] / self.curvature.totals - (means * step[:, :-1]).sum(axis=1)
        return step

    def effective_weights(self, ridge: float) -> float:
        """How many weights the rows settle rather than the ridge: the trace of 1 − ridge / Hessian."""
        return self.order.size - ridge * float(np.vdot(self.inverses, self.inverses))

    def log_determinant(self, ridge: float) -> float:
        """Of the Hessian over the ridge."""
        return float(-np.log(self.inverses.diagonal(axis1=2, axis2=3) ** 2 * ridge).sum())
