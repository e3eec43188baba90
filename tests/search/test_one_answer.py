"""A finished search has one answer, and its points are the best of the equally good ones."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import card_scores, holds
from pactron.search.problem import Problem, SearchSettings
from tests.search.problems import table_of, wide_problem
from tests.search.running import find_best_card


@pytest.mark.parametrize("numeric", ["cuts", "steps", "raw"])
@pytest.mark.parametrize("seed", range(5))
def test_rows_and_threads_do_not_change_the_card(seed, numeric):
    rng = np.random.default_rng(seed)
    matrix = np.column_stack([rng.normal(size=(70, 4)).round(1), rng.integers(0, 2, (70, 5))])
    positive = matrix @ rng.normal(size=9) + rng.normal(size=70) * (seed % 3) > 0
    hypothesis = HypothesisClass(4, 40 if numeric == "raw" else 5, None, numeric)
    cards = set()
    for threads in (1, 2, 5):
        order = rng.permutation(70)
        problem = Problem(table_of(matrix[order]), positive[order], hypothesis)
        cards.add(find_best_card(problem, SearchSettings(None, threads)).card)
    assert len(cards) == 1


@pytest.mark.parametrize("seed", range(8))
def test_of_equally_good_points_the_best_ranking_and_then_the_smallest_win(seed):
    problem = replace(wide_problem(seed, 8, 3, 4), costs=None)
    result = find_best_card(problem, SearchSettings(None))
    truth = np.array([holds(term, problem.table[term.column]) for term in result.card.terms]).astype(int)
    merits = []
    for points in product([-4, -3, -2, -1, 1, 2, 3, 4], repeat=len(truth)):
        scores = np.array(points) @ truth
        if min(((scores > cut) != problem.positive).sum() for cut in range(-13, 13)) == result.value:
            merits.append((round(roc_auc_score(problem.positive, scores), 12), -np.abs(points).sum()))
    area = roc_auc_score(problem.positive, card_scores(result.card, problem.table).whole)
    assert (round(area, 12), -sum(abs(term.points) for term in result.card.terms)) == max(merits)


def test_wide_gaps_between_scores_hide_no_equally_good_points():
    matrix = np.array([[1, 3e8], [3e8, 1], [3e8, 2], [-1e7, -1e7], [1e7, 1], [-1e7, 3e8]])
    positive = np.arange(6) > 3
    problem = Problem(table_of(matrix), positive, HypothesisClass(2, 3, None, "raw"))
    result = find_best_card(problem, SearchSettings(None))
    every = [matrix @ points for points in product([-3, -2, -1, 1, 2, 3], repeat=2)]
    tied = [each for each in every if min(((each > cut) != positive).sum() for cut in each) == result.value]
    area = roc_auc_score(positive, card_scores(result.card, problem.table).whole)
    assert area == max(roc_auc_score(positive, each) for each in tied)
