"""The thresholds and bands that bounds are given for. They come from the model, never from the new rows."""

from bisect import bisect_left
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import accumulate

from pactron.core.bins import bins_of
from pactron.core.cards import Card
from pactron.core.decimals import EXACT, places, plain, unshifted
from pactron.core.record import ModelRecord

Score = int | Decimal

_MOST_SCORES = 4096  # Of those that a card can give, to list them at all.
_MOST_THRESHOLDS = 100
_QUANTILES = 40
_MOST_BANDS = 20
_POOLED_BANDS = 10
_ROUND_NUMBERS = [
    Decimal(digits).scaleb(power) for power in range(-2, 3) for digits in (10, 15, 20, 30, 50, 70)
]


@dataclass(frozen=True)
class Grid:
    """Rising limits, each of which parts the scores above it from the rest.

    `scores` holds every score that the card can give, and is empty where there are too many to list.
    """

    scores: tuple[Score, ...]
    thresholds: tuple[Score, ...]
    band_limits: tuple[Score, ...]


def grid_of(model: ModelRecord) -> Grid:
    scores = possible_scores(model)
    if 0 < len(scores) <= _MOST_THRESHOLDS + 1:
        thresholds = scores[:-1]
    else:
        spread = _training_quantiles(model, _QUANTILES) or _evenly(scores[:-1], _QUANTILES)
        thresholds = _rising([0, *(spread or [*_ROUND_NUMBERS, *(-each for each in _ROUND_NUMBERS)])])
    if 0 < len(scores) <= _MOST_BANDS:
        return Grid(scores, thresholds, thresholds)
    pooled = _training_quantiles(model, _POOLED_BANDS) or _evenly(thresholds, _MOST_BANDS)
    return Grid(scores, thresholds, _rising(pooled))


def possible_scores(model: ModelRecord) -> tuple[Score, ...]:
    """Every score that the card can give; none if a term is not a condition, or if there are thousands.

    A condition on several columns is taken to be free of the other terms, which can only add scores.
    """
    [card] = model.cards
    if not all(term.is_condition for term in card.terms):
        return ()
    simple = Card(tuple(term for term in card.terms if len(term.columns) == 1), 0)
    read = {term.column for term in simple.terms}
    choices = [{each.points for each in bins_of(simple, spec)} for spec in model.columns if spec.name in read]
    choices += [{0, term.points} for term in card.terms if len(term.columns) > 1]
    totals = {Decimal(card.intercept)}
    for points in choices:
        totals = {EXACT.add(total, each) for total in totals for each in points}
        if len(totals) > _MOST_SCORES:
            return ()
    return _rising(list(totals))


def next_score(model: ModelRecord, score: Score, direction: int, least_digits: int = 0) -> Score:
    """The next score that the card can give above (1) or below (−1), or else one last digit away."""
    beyond = [each for each in possible_scores(model) if EXACT.subtract(each, score) * direction > 0]
    if beyond:
        return beyond[0 if direction > 0 else -1]
    [card] = model.cards
    decimals = {spec.name: spec.decimals for spec in model.columns}
    by_term = (
        places(term.points) + decimals[term.column] * (not term.has_whole_values) for term in card.terms
    )
    digits = max(least_digits, places(score), places(card.intercept), *by_term)
    return as_score(EXACT.add(score, unshifted(direction, digits)))


def as_score(number: Score) -> Score:
    return int(number) if number == int(number) else Decimal(plain(number))


def _rising(numbers: list[Score]) -> tuple[Score, ...]:
    return tuple(sorted(set(map(as_score, numbers))))


def _training_quantiles(model: ModelRecord, parts: int) -> list[Score]:
    """Scores that cut the training rows into about so many equal parts, with their long fractions rounded."""
    steps = model.score_counts
    totals = list(accumulate(step.negatives + step.positives for step in steps))
    lows = [steps[bisect_left(totals, totals[-1] * part / parts)].low for part in range(1, parts) if steps]
    return [low if isinstance(low, int) else Context(prec=4).plus(low) for low in lows]


def _evenly(scores: tuple[Score, ...], parts: int) -> list[Score]:
    return [scores[len(scores) * part // parts] for part in range(1, parts) if scores]
