"""Whether a hyperplane separates labelled points, decided in exact arithmetic on their decimals.

A *signed row* is y(x, 1). A separator has a positive inner product with every signed row, so one exists
unless 0 is in their convex hull. The hull's point nearest to 0 is the separator of the widest margin. Wolfe's
algorithm finds that point. Floats only suggest where it starts, and which rows are worth an exact look.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import mul

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from pactron.base.arrays import Floats, Ints
from pactron.base.errors import DataError
from pactron.base.numbers import as_fraction

Vector = Sequence[Fraction]
Shares = dict[int, Fraction]  # Of signed rows, by their places. They are positive and add up to 1.

MOST_WORK = 1.5e9  # In products of two machine words; some seconds.
_ROUNDING = 2.0**-50  # Eight times the relative error of one operation on doubles.


class TooWideError(Exception):
    """Exact arithmetic on so many columns would take too long."""


def as_floats(given: ArrayLike) -> Floats:
    """Empty if they are not numbers."""
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)


def as_points(given: ArrayLike, subject: str) -> Floats:
    points = as_floats(given)
    if points.ndim != 2 or not points.size or not np.isfinite(points).all():
        raise DataError(f"{subject} must be finite numbers, as many for each point.")
    return points


def exact(numbers: Iterable[float]) -> list[Fraction]:
    return [as_fraction(number) for number in numbers]


def dot(first: Vector, second: Vector) -> Fraction:
    return Fraction(sum(map(mul, first, second)))


def whole_multiple(vector: Vector) -> list[int]:
    """The shortest vector of whole numbers in the same direction."""
    scale = math.lcm(*(each.denominator for each in vector))
    numbers = [int(each * scale) for each in vector]
    divisor = math.gcd(*numbers) or 1
    return [number // divisor for number in numbers]


class SignedRows:
    def __init__(self, points: Floats, signs: Ints) -> None:
        self.points, self.signs = points, signs
        self.rows = _signed(points, signs)
        self._work = 0.0

    def least_score(self, vector: Vector) -> tuple[Fraction, int]:
        """The least inner product of a signed row with `vector`, and that row's place."""
        largest = max(map(abs, vector)) or 1
        rough = np.array([float(each / largest) for each in vector])
        scores = self.rows @ rough
        doubt = _ROUNDING * len(rough) * (np.abs(self.rows) @ (np.abs(rough) + 1e-290)) + 1e-300
        places = self._distinct(np.flatnonzero(scores - doubt <= (scores + doubt).min()))
        return min((dot(exact(self.rows[place]), vector), place) for place in places)

    def greatest_square(self) -> Fraction:
        """The squared length of the longest signed row."""
        squares = np.square(self.rows / np.abs(self.rows).max()).sum(axis=1)
        places = np.flatnonzero(squares >= squares.max() * (1 - _ROUNDING * self.rows.shape[1]))
        return max(dot(row, row) for row in map(exact, np.unique(np.abs(self.rows[places]), axis=0)))

    def guesses(self) -> list[list[Fraction]]:
        """Vectors that floats take for separators: on the columns as they are, and scaled to −1..1."""
        centre, reach = self._frame()
        weights = (rows := self._scaled()).T @ _rough_shares(rows)
        slopes = [weight / size for weight, size in zip(exact(weights[:-1]), exact(reach), strict=True)]
        intercept = exact(weights[-1:])[0] - dot(slopes, exact(centre))
        return [exact(self.rows.T @ _rough_shares(self.rows)), [*slopes, intercept]]

    def surely_overlap(self) -> bool:
        """True only if no separator exists. It is quick, and succeeds on rows in general position.

        With d + 2 rows, the shares that give 0 solve a square system M s = e. If X is near enough to M's
        inverse, the error of X e is bounded, and so is the sign of each true share.
        """
        rows = np.delete(self.rows, np.flatnonzero(np.ptp(self.points, axis=0) == 0), axis=1)
        rows = np.unique(rows, axis=1)  # A constant or a repeated column adds no equation.
        chosen = rows[_rough_shares(self._scaled()) > 0]
        if len(chosen) != rows.shape[1] + 1:
            return False
        system = np.vstack([chosen.T, np.ones(len(chosen))])
        with np.errstate(all="ignore"):
            try:
                inverse = np.linalg.inv(system)
            except np.linalg.LinAlgError:
                return False
            gaps = np.abs(np.eye(len(system)) - inverse @ system)
            gap = (gaps + _ROUNDING * len(system) * np.abs(inverse) @ np.abs(system)).sum(axis=1).max()
            shares = inverse[:, -1]
            return bool(gap < 0.25 and shares.min() > 2 * gap * shares.max())

    def nearest(self) -> tuple[list[Fraction], Shares]:
        """The point of the hull that is nearest to 0, and the shares of the rows that make it."""
        rough = _rough_shares(self._scaled())
        if np.abs(self._scaled().T @ rough).max() > 1e-9:  # Scaling keeps an overlap, but not a margin.
            rough = _rough_shares(self.rows)
        first = np.flatnonzero(rough).tolist()
        shares = dict.fromkeys(first, Fraction(1, len(first)))
        while True:
            shares = self._nearest_among(shares)
            columns = zip(*(exact(self.rows[place]) for place in shares), strict=True)
            point = [dot(list(shares.values()), column) for column in columns]
            if not any(point):
                return point, shares
            score, place = self.least_score(point)
            if score >= dot(point, point):
                return point, shares
            shares[place] = Fraction(0)

    def _nearest_among(self, shares: Shares) -> Shares:
        """Move towards the nearest point of the rows' affine hull, dropping rows whose shares reach 0."""
        while True:
            aims = dict(zip(shares, self._affine_shares(list(shares)), strict=True))
            steps = [share / (share - aims[place]) for place, share in shares.items() if aims[place] < 0]
            step = min(steps, default=Fraction(1))
            moved = {place: share + step * (aims[place] - share) for place, share in shares.items()}
            shares = {place: share for place, share in moved.items() if share or aims[place] > 0}
            if not steps:
                return shares

    def _affine_shares(self, places: list[int]) -> list[Fraction]:
        """They are proportional to the solution of (G + 1) s = 1, for the rows' Gram matrix G."""
        size = len(places)
        cells = whole_multiple(exact(self.rows[places].ravel()))
        self._work += size**3 * (30 + (size * max(map(abs, cells)).bit_length() / 30) ** 2 / 8)
        if self._work > MOST_WORK:
            raise TooWideError
        rows = np.array(cells, object).reshape(size, -1)
        solution = _solve_semidefinite((rows @ rows.T + 1).tolist())
        total = sum(solution)
        return [Fraction(each, total) for each in solution]

    def _distinct(self, places: Ints) -> list[int]:
        return list(places[np.unique(self.rows[places], axis=0, return_index=True)[1]].tolist())

    def _frame(self) -> tuple[Floats, Floats]:
        low, high = self.points.min(axis=0) / 2, self.points.max(axis=0) / 2
        return low + high, np.where(high > low, high - low, 1)

    def _scaled(self) -> Floats:
        centre, reach = self._frame()
        return _signed((self.points - centre) / reach, self.signs)


def _signed(points: Floats, signs: Ints) -> Floats:
    return np.asarray(signs[:, np.newaxis] * np.column_stack([points, np.ones(len(points))]), np.float64)


def _rough_shares(rows: Floats) -> Floats:
    """The shares of the nearest point in floats, by non-negative least squares."""
    system = np.vstack([rows.T / np.abs(rows).max(), np.ones(len(rows))])
    try:
        shares = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(system) + 3 * len(rows))[0]
    except RuntimeError:  # It ran out of iterations.
        shares = np.zeros(len(rows))
    return np.asarray(shares / shares.sum() if shares.sum() > 0 else np.arange(len(rows)) == 0, np.float64)


def _solve_semidefinite(matrix: list[list[int]]) -> list[int]:
    """A positive multiple of a solution of `matrix` s = 1, by Bareiss's elimination in whole numbers.

    The matrix is symmetric, so only its upper half is kept up. A pivot of 0 marks a row that depends on
    earlier ones, and its unknown is 0.
    """
    size, last = len(matrix), 1
    rows = [[*row, 1] for row in matrix]
    for place, own in enumerate(rows):
        if pivot := own[place]:
            for below in range(place + 1, size):
                pairs = zip(rows[below][below:], own[below:], strict=True)
                rows[below][below:] = [(cell * pivot - own[below] * above) // last for cell, above in pairs]
            last = pivot
    solution = [0] * size
    for place, own in reversed(list(enumerate(rows))):
        if own[place]:
            known = sum(map(mul, own[place + 1 : size], solution[place + 1 :]))
            solution[place] = (last * own[size] - known) // own[place]
    return solution


def small_separator(rows: SignedRows, separator: Vector) -> list[int]:
    """Small whole numbers that separate too: a cut on one column, or `separator` rounded coarsely."""
    return min([*_cuts(rows), _rounded(rows, separator)], key=lambda each: max(map(abs, each)))


def _cuts(rows: SignedRows) -> Iterator[list[int]]:
    for side in (1, -1):
        above, below = rows.points[rows.signs == side], rows.points[rows.signs != side]
        if len(above) and len(below):
            least, most = above.min(axis=0), below.max(axis=0)
            for column in np.flatnonzero(least > most):
                weights = (Fraction(2 * side * int(other == column)) for other in range(len(least)))
                yield whole_multiple(
                    [*weights, -side * sum(exact([least[column], most[column]]), Fraction())]
                )


def _rounded(rows: SignedRows, separator: Vector) -> list[int]:
    largest, reach = max(map(abs, separator)), 1
    while True:
        rounded = [Fraction(round(each * reach / largest)) for each in separator]
        if any(rounded) and rows.least_score(rounded)[0] > 0:
            return whole_multiple(rounded)
        reach += 1 if reach < 16 else reach
