"""Seeded simulations in which every true error is known, so that a broken promise can be seen."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from pactron import theory
from pactron.theory import IntegerWeights, RealWeights
from pactron.theory.binomial import error_upper

PAPER = IntegerWeights(2, 4)


def too_often(failures, runs, chance):
    return stats.binom.sf(failures - 1, runs, chance) < 1e-3


def failures_among_rivals(rows, best, excess, gap, runs):
    """The hardest case for the split: 577 independent rivals, each just too bad, that win every tie."""
    random = np.random.default_rng(0)
    good = random.binomial(rows, best, runs)
    fewest = np.searchsorted(
        1 - stats.binom.sf(np.arange(rows + 1), rows, best + excess) ** 577, random.random(runs)
    )
    return int((fewest <= good + int(gap * rows)).sum())


@pytest.mark.parametrize("best, gap", [(0.1, 0), (0, 0), (0.01, 0), (0.3, 0.02), (0, 0.01)])
def test_the_planner_against_the_hardest_rivals(best, gap):
    rows = theory.plan_excess_error(PAPER, 0.05, best_error=best, search_gap=gap).rows
    assert not too_often(failures_among_rivals(rows, best, 0.05, gap, 20000), 20000, 0.05)
    assert too_often(failures_among_rivals(rows // 2, best, 0.05, gap, 20000), 20000, 0.05)


@pytest.mark.parametrize("best", [0.05, 0.25, 0.475])
def test_a_plan_that_supposes_nothing(best):
    rows = theory.plan_excess_error(PAPER, 0.05).rows
    assert not too_often(failures_among_rivals(rows, best, 0.05, 0, 20000), 20000, 0.05)


@pytest.mark.parametrize("noise, gap", [(0, 0), (0.1, 0), (0.3, 0), (0.1, 0.02)])
def test_the_planner_on_the_papers_class(noise, gap):
    random = np.random.default_rng(1)
    points = np.column_stack([random.normal(size=(60, 2)), np.ones(60)])
    predictions = np.array(list(product(range(-4, 5), repeat=3))) @ points.T > 0
    chances = np.where(points @ (3, -2, 1) > 0, 1 - noise, noise)
    masses = np.concatenate([chances, 1 - chances]) / 60
    wrong = np.hstack([~predictions, predictions]).astype(float)
    true_errors = wrong @ masses

    def failures(rows):
        errors = random.multinomial(rows, masses, 1000) @ wrong.T
        allowed = errors <= errors.min(axis=1, keepdims=True) + int(gap * rows)
        return int((np.where(allowed, true_errors, 0).max(axis=1) > noise + 0.05).sum())

    rows = theory.plan_excess_error(PAPER, 0.05, best_error=noise, search_gap=gap).rows
    assert not too_often(failures(rows), 1000, 0.05)
    assert too_often(failures(rows // 60), 1000, 0.05)


def test_a_planned_certificate_comes_out_as_often_as_promised():
    def misses(rows):
        errors, runs = np.unique(np.random.default_rng(2).binomial(rows, 0.1, 20000), return_counts=True)
        nats = PAPER.ln_classifiers + np.log(20)
        return int(runs[[error_upper(int(count), rows, nats) > 0.15 for count in errors]].sum())

    rows = theory.plan_certificate(PAPER, 0.15, best_error=0.1, power=0.9).rows
    assert not too_often(misses(rows), 20000, 0.1)
    assert too_often(misses(rows * 9 // 10), 20000, 0.1)


def test_real_weights_on_a_line():
    """x is uniform on (0, 1) and the label is x > 0.3, flipped one time in five: every cut is tried."""
    random = np.random.default_rng(3)
    rows = theory.plan_excess_error(RealWeights(1), 0.15, best_error=0.2).rows
    bounds = np.array([theory.halfspace_error_upper(errors, rows, 1) for errors in range(rows + 1)])
    broken_plans = broken_bounds = broken_without_cost = 0
    without_cost = np.array([error_upper(errors, rows, np.log(20)) for errors in range(rows + 1)])
    for _ in range(500):
        x = np.sort(random.random(rows))
        positive = (x > 0.3) ^ (random.random(rows) < 0.2)
        errors = np.cumsum(positive) + (~positive).sum() - np.cumsum(~positive)
        true_errors = 0.2 + 0.6 * np.abs(x - 0.3)
        broken_plans += true_errors[errors == errors.min()].max() > 0.35
        broken_bounds += (true_errors > bounds[errors]).any()
        broken_without_cost += (true_errors > without_cost[errors]).any()
    assert not too_often(broken_plans, 500, 0.05) and not too_often(broken_bounds, 500, 0.05)
    assert too_often(broken_without_cost, 500, 0.05)
