"""The least log loss by trying every card, each fitted by bisection, which shares nothing with the search."""

from itertools import combinations, product

import numpy as np
from scipy.special import expit

from pactron.core.scoring import card_scores
from pactron.training.card_rows import with_terms
from tests.search.oracle import allowed_points, cell_value, may_stand_together

_LARGEST_SLOPE = 4000.0


def _root(rising, low, high, steps):
    for _ in range(steps):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2


def least_losses(scores, positive, weights, penalties):
    """For each line of `scores`: the least over a ≥ 0 and b of its log loss, plus penalty / 2 × a²."""
    cells, cell_of = np.unique(np.vstack([scores, positive]), axis=1, return_inverse=True)
    scores, positive, weights = cells[:-1], cells[-1], np.bincount(cell_of.ravel(), weights)

    def logits(slopes):
        lines = slopes[:, None] * scores
        reach = np.abs(lines).max(axis=1) + 60
        offsets = _root(lambda b: (expit(lines + b[:, None]) - positive) @ weights, -reach, reach, 48)
        return lines + offsets[:, None]

    def derivative(root_of_slope):
        slopes = root_of_slope**4
        return ((expit(logits(slopes)) - positive) * scores) @ weights + penalties * slopes

    slopes = _root(derivative, np.zeros(len(scores)), np.full(len(scores), _LARGEST_SLOPE**0.25), 26) ** 4
    return np.logaddexp(0, logits(slopes) * (1 - 2 * positive)) @ weights + penalties * slopes**2 / 2


def _weights(problem):
    return np.ones(problem.table.rows) if problem.row_costs is None else problem.row_costs.astype(float)


def _price(problem):
    return problem.term_price * problem.log_loss.value_unit


def card_loss(problem, card):
    scores = card_scores(card, problem.table).floats()[None]
    penalty = problem.log_loss.ridge * sum(term.points**2 for term in card.terms)
    loss = least_losses(scores, problem.positive, _weights(problem), np.array([penalty]))[0]
    return loss + _price(problem) * len(card.terms)


def every_card(problem):
    """The terms on offer, and the points of each card of the class on them."""
    hypothesis, terms = problem.hypothesis, with_terms(problem).terms
    cards = []
    for length in range(min(len(terms), hypothesis.max_terms) + 1):
        for chosen in combinations(range(len(terms)), length):
            if may_stand_together([terms[index] for index in chosen], hypothesis.constraints):
                for points in product(*(allowed_points(terms[index], hypothesis) for index in chosen)):
                    cards.append(np.zeros(len(terms)))
                    cards[-1][list(chosen)] = points
    return terms, np.array(cards).reshape(len(cards), len(terms))


def enumerate_log_loss(problem, cards=None):
    """The least objective of the class, or of these (terms, points); None if there is no card."""
    terms, points = cards or every_card(problem)
    if not len(points):
        return None
    table = problem.table
    values = np.array(
        [[float(cell_value(term, table[term.column], row)) for row in range(table.rows)] for term in terms]
    )
    scores = (points @ values.reshape(len(terms), table.rows)).round(9)
    losses = least_losses(
        scores, problem.positive, _weights(problem), problem.log_loss.ridge * (points**2).sum(axis=1)
    )
    return (losses + _price(problem) * np.count_nonzero(points, axis=1)).min()
