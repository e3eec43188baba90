"""The chance of the positive class at each score. It is an estimate from the rows, and is not certified."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Decimal
from functools import reduce
from itertools import accumulate, groupby, pairwise
from operator import add
from statistics import NormalDist
from typing import Self

import numpy as np

from pactron.base.arrays import Array, Bools, Floats, Ints
from pactron.base.numbers import EXACT, unshifted, whole_if_possible
from pactron.core.disclosure import LEAST_ROWS
from pactron.core.record import ModelRecord, RiskBand, ScoreCount
from pactron.core.scales import LEAST_RISK, CreditScale, Curve, Logistic, ScaleRequest
from pactron.core.scoring import Scores
from pactron.core.strategy import NEIGHBOURS, Cutoff
from pactron.evaluation.score_steps import round_spans, step_starts

_MOST_STEPS = 400
# Of the loss. It is far below rounding, because a far outlier can hide the other rows for many steps.
_CONVERGED = 1e-24
_ROUNDING = 1e-14

MOST_STEPS = 200
MOST_SINGLE_SCORES = 30
_CURVE_BANDS = 20
_LIGHTEST_ROW = 5  # A row counts as no lighter than the mean divided by this.
_DENSE_RANGE = 1 << 16
_TINY = float(np.finfo(np.float64).tiny)
_EQUAL = 1e-12  # Risks this close are equal: a common factor in the weights moves only the last digits.


@dataclass(frozen=True, eq=False)
class ScoreTotals:
    """The weight of each class at each distinct score. `scores` rise, and are measured from `centre`."""

    centre: float
    scores: Floats
    negatives: Floats
    positives: Floats

    @classmethod
    def of(cls, scores: Scores, positive: Bools, weights: Array | None) -> Self:
        distinct, places = np.unique(scores.whole, return_inverse=True)
        totals = (
            np.bincount(2 * places + positive, weights, 2 * len(distinct)).astype(np.float64).reshape(-1, 2)
        )
        distinct, totals = distinct[totals.any(axis=1)], totals[totals.any(axis=1)]
        middle: Ints = distinct[[len(distinct) // 2]]
        centre, centred = (Scores(whole, scores.digits).floats() for whole in (middle, distinct - middle))
        return cls(float(centre[0]), centred, *totals.T)

    @property
    def separable(self) -> bool:
        """Whether no negative row scores above a positive one, so that no finite slope is best."""
        return bool(
            len(self.scores) > 1 and self.scores[self.negatives > 0][-1] <= self.scores[self.positives > 0][0]
        )

    def fit(self, penalty: float, slope: float | None = None) -> tuple[Logistic, float]:
        """The curve with the least log loss plus `penalty` / 2 × slope², and that sum. It never falls.

        A given `slope` is kept, and only the offset is fitted.
        """
        scores, negatives, positives = self.scores, self.negatives, self.positives
        if slope is None and (positives / positives.sum() - negatives / negatives.sum()) @ scores <= 0:
            slope = 0.0

        def evaluate(line: Floats) -> tuple[float, Floats]:
            logits = line[0] * scores + line[1]
            losses = np.logaddexp(0, [logits, -logits])
            return float(negatives @ losses[0] + positives @ losses[1] + penalty * line[0] ** 2 / 2), losses

        line = np.array([slope or 0.0, math.log(positives.sum()) - math.log(negatives.sum())])
        loss, losses = evaluate(line)
        least = min(float((negatives + positives).min()), 1.0)
        for _ in range(_MOST_STEPS):
            safeties, risks = np.exp(-losses)
            residuals, curvatures = (
                positives * safeties - negatives * risks,
                (negatives + positives) * risks * safeties,
            )
            # About the mean score the Hessian is diagonal.
            curvature = curvatures.sum() + 1e-300
            centred = scores - curvatures @ scores / curvature
            pull = residuals @ centred - penalty * line[0] if slope is None else 0.0
            turn = pull / (curvatures @ centred**2 + penalty + 1e-300)
            step = np.array([turn, residuals.sum() / curvature + turn * (centred - scores)[0]])
            if pull * turn + residuals.sum() ** 2 / curvature <= _CONVERGED * max(loss, least):
                break
            while not (tried := evaluate(line + step))[0] <= loss + _ROUNDING * max(loss, least):
                step /= 4
            line, (loss, losses) = line + step, tried
        return Logistic(max(float(line[0]), 0.0), float(line[1] - line[0] * self.centre)), loss

    def free_slope(self) -> float:
        """The slope with the least log loss, which may be below 0. The classes must overlap."""
        mirrored = type(self)(-self.centre, -self.scores[::-1], self.negatives[::-1], self.positives[::-1])
        return self.fit(0.0)[0].slope or -mirrored.fit(0.0)[0].slope

    def loss(self, curve: Curve, penalty: float) -> float:
        """The log loss of `curve`, plus `penalty` / 2 × slope²."""
        logits = curve.slope * self.scores + (curve.offset + curve.slope * self.centre)
        losses = np.logaddexp(0, [logits, -logits])
        return float(self.negatives @ losses[0] + self.positives @ losses[1] + penalty * curve.slope**2 / 2)

    def least_loss(self, penalty: float, scale: ScaleRequest | None) -> float:
        """That of the best curve, or of the best start where the scores are points of a `scale`."""
        return self.fit(penalty)[1] if scale is None else self.loss(self.on_scale(scale)[0], penalty)

    def on_scale(self, wanted: ScaleRequest) -> tuple[Logistic, CreditScale]:
        """The scores as points of a credit scale, from the whole start that has the least log loss."""
        below = math.floor(self._best_origin(wanted, 1))
        return min((wanted.met(below + side, 1) for side in (0, 1)), key=lambda each: self.loss(each[0], 0.0))

    def near_scale(self, curve: Curve, wanted: ScaleRequest) -> tuple[Logistic, CreditScale]:
        """The nearest to `curve` whose credit scores are whole numbers."""
        multiplier = max(1, round(curve.slope / wanted.slope))
        return wanted.met(round(self._best_origin(wanted, multiplier)), multiplier)

    def _best_origin(self, wanted: ScaleRequest, multiplier: int) -> float:
        """By bisection, as a given slope can make every risk 0 or 1, where Newton's method has no step."""
        slope = multiplier * wanted.slope
        base = math.log(self.positives.sum()) - math.log(self.negatives.sum())
        low, high = base - slope * self.scores[-1], base - slope * self.scores[0]
        while high - low > _ROUNDING * max(abs(low), abs(high), 1.0):
            middle = (low + high) / 2
            logits = slope * self.scores + middle
            safeties, risks = np.exp(-np.logaddexp(0, [logits, -logits]))
            low, high = (
                (middle, high) if self.positives @ safeties > self.negatives @ risks else (low, middle)
            )
        return wanted.at_even_odds - float(low - slope * self.centre) / wanted.slope


@dataclass(frozen=True)
class _Pool:
    low: int
    high: int
    rows: int
    positives: int
    weight: float
    positive_weight: float
    squares: float

    @property
    def risk(self) -> float:
        return min(self.positive_weight / self.weight, 1.0)

    def __add__(self, above: "_Pool") -> "_Pool":
        return _Pool(
            self.low,
            above.high,
            self.rows + above.rows,
            self.positives + above.positives,
            self.weight + above.weight,
            self.positive_weight + above.positive_weight,
            self.squares + above.squares,
        )


def risk_table(
    scores: Scores,
    positive: Bools,
    *,
    counts: Ints | None = None,
    weights: Floats | None = None,
    confidence: float = 0.95,
    half_row: float = 0.0,
    coarse: bool = False,
) -> tuple[RiskBand, ...]:
    """Bands of scores whose weighted share of positives never falls, by pooling adjacent violators.

    A row stands for `counts` rows, each of weight `weights`. Each band has its own Wilson interval, at the
    number of equal rows that its weights are worth. `half_row` is added to the class that a band lacks, so
    that its risk is neither 0 nor 1; see `half_a_row`. `coarse` bands are not rare, and have round ends.
    """
    pools: list[_Pool] = []
    for pool in _steps(scores, positive, counts, weights, coarse):
        while pools and _must_pool(pools[-1], pool):
            pool = pools.pop() + pool
        pools.append(pool)
    shares = list(accumulate((pool.risk for pool in pools), max))
    risks = _short_of_certain(pools, shares, half_row) if half_row else shares
    return tuple(
        _band(pool, share, risk, scores.digits, confidence)
        for pool, share, risk in zip(pools, shares, risks, strict=True)
    )


def half_a_row(weights: Floats | None) -> float:
    """Half the weight of a light row, where the heaviest weighs 1.

    With the lightest, whole weights give the risks that repeated rows give. One far below the mean would
    make risks all but certain.
    """
    if weights is None:
        return 0.5
    weights = weights[weights > 0] / weights.max()
    return max(float(weights.min()), float(weights.mean()) / _LIGHTEST_ROW) / 2


def _short_of_certain(pools: list[_Pool], shares: list[float], half_row: float) -> list[float]:
    """As under Jeffreys' prior, 0 of n rows gives 0.5 / (n + 1), but never passes a neighbouring band."""
    risks = list(shares)
    margins = [half_row / (pool.weight + 2 * half_row) for pool in pools]
    for index in reversed(range(len(pools))):
        if not pools[index].positives:
            risks[index] = min([margins[index], *risks[index + 1 : index + 2]])
    for index, pool in enumerate(pools):
        if pool.positives == pool.rows:
            risks[index] = max([1 - margins[index], *risks[index - 1 : index]])
    return [min(max(risk, LEAST_RISK), 1 - LEAST_RISK) for risk in risks]


def curve_table(
    curve: Curve,
    scores: Scores,
    positive: Bools,
    *,
    counts: Ints | None = None,
    weights: Floats | None = None,
    confidence: float = 0.95,
    coarse: bool = False,
) -> tuple[RiskBand, ...]:
    """The curve's risk beside the counts at each score, or in bands of about equal rows if scores are many.

    A band's risk is the mean over its rows. Its interval is that of the observed share, widened if need be
    to hold the risk.
    """
    pools = _steps(scores, positive, counts, weights, coarse)
    if len(pools) > MOST_SINGLE_SCORES:
        sizes = np.array([pool.rows for pool in pools], np.float64)
        places = (np.cumsum(sizes) - sizes / 2) * _CURVE_BANDS // sizes.sum()
        runs = groupby(zip(places, pools, strict=True), key=lambda pair: (pair[0], pair[1].low > 0))
        pools = [reduce(add, (pool for _, pool in run)) for _, run in runs]
    mass = np.ones(len(positive)) if weights is None else weights / weights.max()
    lows = np.array([pool.low for pool in pools], scores.whole.dtype)
    band = np.maximum(np.searchsorted(lows, scores.whole, side="right") - 1, 0)
    parts = curve.risk(scores.floats()) * mass * (1 if counts is None else counts)
    order = np.argsort(parts)  # So that the sums' last digits owe nothing to the order of the rows.
    totals = np.bincount(band[order], parts[order])
    highs = np.array([pool.high for pool in pools], lows.dtype)
    # Clipping gives a single score the curve's own risk, to the last digit.
    least, most = (curve.risk(Scores(ends, scores.digits).floats()) for ends in (lows, highs))
    risks = (totals / [pool.weight for pool in pools]).clip(least, most)
    if coarse:  # The mean risk of a lone row would tell its score.
        risks = np.where([pool.rows < LEAST_ROWS for pool in pools], (least + most) / 2, risks)
    return tuple(
        _band(pool, pool.risk, risk, scores.digits, confidence)
        for pool, risk in zip(pools, risks.tolist(), strict=True)
    )


def _band(pool: _Pool, share: float, risk: float, digits: int, confidence: float) -> RiskBand:
    deviations = -NormalDist().inv_cdf((1 - confidence) / 2)
    lower, upper = _wilson(share, pool.weight * (pool.weight / pool.squares), deviations)
    ends = _number(pool.low, digits), _number(pool.high, digits)
    return RiskBand(*ends, pool.rows, pool.positives, risk, min(lower, risk), max(upper, risk))


def score_counts(
    scores: Scores, positive: Bools, *, counts: Ints | None = None, coarse: bool = False
) -> tuple[ScoreCount, ...]:
    """Rows of each class by score, in at most `MOST_STEPS` entries, none of which reaches across 0."""
    return tuple(
        ScoreCount(_number(step.low, scores.digits), step.rows - step.positives, step.positives)
        for step in _steps(scores, positive, counts, None, coarse)
    )


def nearby_cutoffs(
    scores: Scores, positive: Bools, *, counts: Ints | None, weights: Floats | None, coarse: bool
) -> tuple[Cutoff, ...]:
    """The card's own cut-off and up to two on each side of it, by rising approval rate."""
    steps = _steps(scores, positive, counts, weights, coarse)
    weight, bad = np.cumsum([(0, 0), *((step.weight, step.positive_weight) for step in steps)], axis=0).T
    if not bad[-1]:
        return ()
    shares, own = weight / weight[-1], sum(step.low <= 0 for step in steps)
    places = {own}  # Each is the number of steps that a cut-off approves.
    for side, free in ((-1, [*range(1, own)]), (1, [*range(own + 1, len(steps) + 1)])):
        for distance in NEIGHBOURS[: len(free)]:
            misses = np.abs(shares[free] - shares[own] - side * distance).round(9)
            places.add(free.pop(int(misses.argmin())))
    return tuple(
        Cutoff(
            0 if place == own else _number(steps[place - 1].high, scores.digits),
            float(shares[place]),
            float(bad[place] / weight[place]) if place else None,
            float(1 - bad[place] / bad[-1]),
        )
        for place in sorted(places)
    )


def band_of(bands: Sequence[RiskBand], scores: Scores) -> Ints:
    """The band of any score. Between two bands it is the lower, unless only that one is at or below 0."""
    starts = []
    for below, band in zip(bands, bands[1:], strict=False):  # noqa: RUF007
        start = EXACT.scaleb(Decimal(band.low), scores.digits).to_integral_value(ROUND_CEILING)
        starts.append(1 if below.high <= 0 < band.low else int(start))
    fits = scores.whole.dtype != object and all(abs(start) < 2**63 for start in starts)
    kind = np.int64 if fits else object
    found = np.searchsorted(np.array(starts, dtype=kind), scores.whole.astype(kind, copy=False), side="right")
    return found.astype(np.int64, copy=False)


def risk_of(bands: Sequence[RiskBand], scores: Scores) -> Floats:
    """The estimated chance of the positive class at any score, seen in training or not."""
    return np.array([band.risk for band in bands])[band_of(bands, scores)]


def has_risks(model: ModelRecord) -> bool:
    return model.curve is not None or bool(model.risk)


def model_risks(model: ModelRecord, scores: Scores) -> Floats:
    """The risks of a model that `has_risks`: from its curve, or else from its table."""
    return risk_of(model.risk, scores) if model.curve is None else model.curve.risk(scores.floats())


def _must_pool(below: _Pool, above: _Pool) -> bool:
    # Equal risks make one band, except on the two sides of the decision.
    margin = _EQUAL if below.high <= 0 < above.low else -_EQUAL
    return below.risk > above.risk + margin


def _steps(
    scores: Scores, positive: Bools, counts: Ints | None, weights: Floats | None, coarse: bool
) -> list[_Pool]:
    steps = _exact_steps(scores, positive, counts, weights)
    if not (coarse and steps):
        return steps
    starts = step_starts([step.low for step in steps], [step.rows for step in steps])
    pools = [reduce(add, steps[start:end]) for start, end in pairwise([*starts, len(steps)])]
    spans = round_spans([(pool.low, pool.high) for pool in pools], [pool.rows for pool in pools])
    return [replace(pool, low=low, high=high) for pool, (low, high) in zip(pools, spans, strict=True)]


def _exact_steps(scores: Scores, positive: Bools, counts: Ints | None, weights: Floats | None) -> list[_Pool]:
    """A pool for each score, or for equally many distinct scores where there are too many."""
    whole = scores.whole
    mass: Array | None = counts
    if weights is not None:
        weights = weights / (weights.max(initial=0) or 1)
        mass = weights if counts is None else weights * counts
    if mass is not None and not mass.all():
        kept = mass > 0
        return _exact_steps(
            Scores(whole[kept], scores.digits),
            positive[kept],
            None if counts is None else counts[kept],
            None if weights is None else weights[kept],
        )
    if not len(whole):
        return []
    lows, highs, step_of_row = _divide(whole)
    cells = step_of_row * 2 + positive

    def totals(of: Array | None) -> Array:
        return np.bincount(cells, of, minlength=2 * len(lows)).reshape(-1, 2)

    rows = totals(counts)
    weight = rows if weights is None else totals(mass)
    squares = rows if weights is None or mass is None else np.maximum(totals(weights * mass), _TINY)
    columns = (rows.sum(1), rows[:, 1], weight.sum(1), weight[:, 1], squares.sum(1))
    return [
        _Pool(int(low), int(high), int(size), int(positives), float(total), float(share), float(square))
        for low, high, size, positives, total, share, square in zip(lows, highs, *columns, strict=True)
    ]


def _divide(whole: Array) -> tuple[Array, Array, Array]:
    """The lowest and highest score of each step, and each row's step."""
    least, most = int(whole.min()), int(whole.max())
    dense = whole.dtype != object and most - least < _DENSE_RANGE
    distinct = np.flatnonzero(np.bincount(whole - least)) + least if dense else np.unique(whole)
    starts = np.arange(len(distinct))
    if len(distinct) > MOST_STEPS:
        first_positive = min(int(np.count_nonzero(distinct <= 0)), len(distinct) - 1)
        starts = np.union1d(np.arange(MOST_STEPS - 1) * len(distinct) // (MOST_STEPS - 1), [first_positive])
    lows, highs = distinct[starts], distinct[np.append(starts[1:], len(distinct)) - 1]
    if dense:
        return lows, highs, np.searchsorted(highs, np.arange(most - least + 1) + least)[whole - least]
    return lows, highs, np.searchsorted(highs, whole)


def _number(whole: int, digits: int) -> int | Decimal:
    return whole_if_possible(unshifted(whole, digits))


def _wilson(share: float, rows: float, deviations: float) -> tuple[float, float]:
    added = deviations**2
    centre = (share * rows + added / 2) / (rows + added)
    reach = deviations * math.sqrt(share * (1 - share) * rows + added / 4) / (rows + added)
    return min(share, max(0.0, centre - reach)), max(share, min(1.0, centre + reach))
