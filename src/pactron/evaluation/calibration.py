"""Calibration as journals ask for it: observed over expected, intervals, and a smooth curve with its band."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Floats, Ints
from pactron.core.validation import Calibration, CurvePoint
from pactron.evaluation.scored_rows import ScoredRows, ratio
from pactron.evaluation.variance import sandwich, standard_errors

Interval = tuple[float, float]

# The usual quantiles for the knots of a restricted cubic spline, by the rows that they take of each class.
_KNOTS = {1000: (0.05, 0.275, 0.5, 0.725, 0.95), 100: (0.05, 0.35, 0.65, 0.95), 0: (0.1, 0.5, 0.9)}
_NO_KNOTS = np.zeros(0)
_DRAWN = (0.005, 0.995)  # The curve spans these quantiles of the risks.
_POINTS = 30
_MOST_RISKS = 20_000  # With more, log odds are pooled to three places.
_MOST_STEPS = 40
_CONVERGED = 1e-8  # In log odds.
_SINGULAR = 1e12


def observed_expected(rows: ScoredRows, risks: Floats) -> float | None:
    """The share of positives over the mean of the `risks`, which are by score. Censored rows have one too."""
    weighed, counted = rows.weighed.answered, _with_risks(rows)
    observed, expected = ratio(weighed[1].sum(), weighed.sum()), ratio((counted * risks).sum(), counted.sum())
    return None if observed is None or expected is None else ratio(observed, expected)


def _with_risks(rows: ScoredRows) -> Floats:
    return (rows.weighed if rows.follow_up is None else rows.tally).answered


def in_full(
    found: Calibration, rows: ScoredRows, risks: Floats, confidence: float, *, curve: bool
) -> Calibration:
    """`found` has the slope and intercept of the `rows`, whose `risks` are by score."""
    rows = rows.at_prevalence()
    found = replace(found, observed_expected=observed_expected(rows, risks))
    if found.intercept is None or (reach := standard_errors(rows, confidence)) is None:
        return found
    odds = _LogOdds.of(rows, risks)
    shift = odds.regression(np.ones((1, len(odds.values))), odds.values + found.intercept)
    line = None if found.slope is None else odds.regression(_spline(odds.values))
    return replace(
        found,
        slope_interval=line and _around(found.slope, reach, line.covariance[1, 1]),
        intercept_interval=shift and _around(found.intercept, reach, shift.covariance[0, 0]),
        observed_expected_interval=_ratio_interval(found.observed_expected, rows, risks, reach),
        curve=_curve(odds, line, reach) if line and curve else (),
    )


def _around(centre: float | None, reach: float, variance: float) -> Interval | None:
    half = reach * math.sqrt(max(variance, 0))
    return None if centre is None else (centre - half, centre + half)


def _ratio_interval(value: float | None, rows: ScoredRows, risks: Floats, reach: float) -> Interval | None:
    """By the delta method, on the log scale."""
    mass = rows.weighed.answered
    of_observed = (np.array([[0], [1]]) / mass[1].sum() - 1 / mass.sum()) * (mass > 0)
    counted = _with_risks(rows).sum(axis=0)
    of_expected = (risks / (counted @ risks) - 1 / counted.sum()) * (counted > 0)
    parts = (of_observed - of_expected, None) if rows.follow_up is None else (of_observed, -of_expected)
    variance = sandwich(rows, parts[0][None], parts[1])[0, 0]
    ends = _around(math.log(value) if value else None, reach, variance)
    return ends and (math.exp(ends[0]), math.exp(ends[1]))


@dataclass(frozen=True, eq=False)
class _Regression:
    coefficients: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class _LogOdds:
    """The distinct log odds of the risks of some `rows`. The scores at `places` have those at `indices`."""

    rows: ScoredRows
    values: Floats
    places: Ints
    indices: Ints

    @classmethod
    def of(cls, rows: ScoredRows, risks: Floats) -> "_LogOdds":
        places = np.flatnonzero(rows.weighed.answered.any(axis=0) & (risks > 0) & (risks < 1))
        logits = np.log(risks[places]) - np.log1p(-risks[places])
        values, indices = np.unique(
            logits.round(3) if len(places) > _MOST_RISKS else logits, return_inverse=True
        )
        return cls(rows, values, places, indices)

    @cached_property
    def mass(self) -> Floats:
        """By class and value."""
        return np.array([np.bincount(self.indices, each[self.places]) for each in self.rows.weighed.counts])

    def quantiles(self, shares: tuple[float, ...]) -> Floats:
        reached = (self.mass.sum(axis=0).cumsum() / self.mass.sum()).round(9)
        return self.values[np.searchsorted(reached, shares)]

    def regression(self, design: Floats, offset: Floats | float = 0.0) -> _Regression | None:
        """Of the outcome on the lines of `design`, by Newton's method. None where no finite fit is best.

        Independent rows of equal weight get the usual covariance, and all others the sandwich.
        """
        mass, coefficients = self.mass, np.zeros(len(design))

        def losses(at: Floats) -> Floats:
            logits = at @ design + offset
            return np.asarray(np.logaddexp(0, [logits, -logits]))

        for _ in range(_MOST_STEPS):
            safeties, risks = np.exp(-(present := losses(coefficients)))
            information = design * (mass.sum(axis=0) * risks * safeties) @ design.T
            if not information.any() or np.linalg.cond(information) > _SINGULAR:
                return None
            step = np.linalg.solve(information, design @ (mass[1] * safeties - mass[0] * risks))
            if np.abs(step @ design).max() < _CONVERGED:
                return _Regression(coefficients + step, self._covariance(information, design, risks))
            while (mass * losses(coefficients + step)).sum() > (mass * present).sum() * (1 + 1e-12):
                step /= 2
            coefficients = coefficients + step
        return None

    def _covariance(self, information: Floats, design: Floats, risks: Floats) -> Floats:
        inverse = np.linalg.inv(information)
        if self.rows.weights is None and self.rows.groups is None:
            return np.asarray(inverse, np.float64)
        influence = np.zeros((len(design), *self.rows.weighed.counts.shape))
        influence[..., self.places] = ((inverse @ design)[:, None] * [-risks, 1 - risks])[..., self.indices]
        return sandwich(self.rows, influence)


def _spline(values: Floats, knots: Floats = _NO_KNOTS) -> Floats:
    """The lines of a restricted cubic spline, which is straight beyond its outer `knots`, or without any."""
    lines = [np.ones(len(values)), values]
    if len(knots):
        cubes = np.maximum(values - knots[:, None], 0) ** 3
        bends = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        lines += [*(bends[:-1] - bends[-1]) / (knots[-1] - knots[0])]
    return np.array(lines)


def _smoothest(odds: _LogOdds, line: _Regression) -> tuple[Floats, _Regression]:
    """The most knots that the rows allow and that have a finite fit, and that fit."""
    for least, shares in _KNOTS.items():
        if odds.rows.known.sizes.min() >= least and len(odds.values) >= len(shares):
            knots = odds.quantiles(shares)
            if len(set(knots)) < len(knots):  # One score holds many of the rows.
                knots = np.quantile(odds.values, shares)
            if fit := odds.regression(_spline(odds.values, knots)):
                return knots, fit
    return _NO_KNOTS, line


def _curve(odds: _LogOdds, line: _Regression, reach: float) -> tuple[CurvePoint, ...]:
    knots, fit = _smoothest(odds, line)
    predicted = _drawn_risks(*_risks(odds.quantiles(_DRAWN)))
    design = _spline(np.log(predicted) - np.log1p(-predicted), knots)
    logits, half = (
        fit.coefficients @ design,
        reach * np.sqrt((fit.covariance @ design * design).sum(0).clip(0)),
    )
    points = np.column_stack([predicted, *_risks(np.array([logits, logits - half, logits + half]))])
    return tuple(CurvePoint(*point) for point in points.tolist())


def _risks(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def _drawn_risks(least: float, most: float) -> Floats:
    """Closest near 0 and 1, where the curve bends most. They are round, so that none is a lone row's risk."""
    risks = np.sin(np.linspace(math.asin(least**0.5), math.asin(most**0.5), _POINTS)) ** 2
    gaps = [float(f"{max(min(risk, 1 - risk), 1e-6):.2g}") for risk in risks.round(9)]
    return np.unique(np.where(risks < 0.5, gaps, np.subtract(1, gaps)).round(9))
