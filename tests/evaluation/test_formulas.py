"""Worked values of each bound, reached through the public interface wherever a card can give the counts."""

from decimal import Decimal
from itertools import product
from math import log

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

from pactron import Term
from pactron.core.scoring import Scores
from pactron.evaluation.measures import benefit_bounds
from pactron.evaluation.rate_bounds import auc_lower, paired_test
from pactron.evaluation.scored_rows import Tally, possible_scores
from pactron.theory.binomial import allowed_misses, events_needed
from tests.evaluation.cards import model_of


def staircase(steps):
    """It can give `steps` + 1 scores, of which the rows below show only the lowest and the highest."""
    return model_of([Term("x", ">", str(cut), 1) for cut in range(steps)], 0)


def evaluated(steps, caught, missed, alarms, cleared, **options):
    X = pl.DataFrame({"x": [99, 0, 99, 0]})
    return staircase(steps).evaluate(X, [1, 1, 0, 0], counts=[caught, missed, alarms, cleared], **options)


def test_all_thresholds_pay_for_the_scores_that_the_card_can_give():
    thresholds = evaluated(10, 90, 10, 40, 160).thresholds
    assert len(thresholds) == 10
    assert (thresholds[0].sensitivity_lower, thresholds[0].specificity_lower) == pytest.approx(
        (0.7880, 0.7102), abs=5e-5
    )


def test_a_band():
    bands = evaluated(4, 12, 1, 68, 1).calibration.bands
    assert (bands[-1].risk_lower, bands[-1].risk_upper) == pytest.approx((0.0643, 0.2792), abs=5e-5)
    assert (bands[1].observed, bands[1].risk_lower, bands[1].risk_upper) == (None, 0, 1)


def test_the_area():
    assert evaluated(1, 90, 10, 40, 160).auc_lower == pytest.approx(0.7496, abs=5e-5)
    assert (auc_lower(1.0, 100, 3.0), auc_lower(0.0, 100, 3.0)) == pytest.approx((np.exp(-0.03), 0))


def test_net_benefit():
    tally = Tally(Scores(np.arange(2), 0), np.array([[160.0, 40], [10, 90]]))
    assert benefit_bounds(tally, np.array([False, True]), 0.25, None, log(20 / 0.05))[0] == pytest.approx(
        0.1792, abs=5e-5
    )


def test_subgroups():
    X = pl.DataFrame({"x": [99, 0] * 4, "site": np.repeat(list("pqrs"), 2)})
    found = staircase(1).evaluate(X, [1] * 8, counts=[45, 5] * 4, by="site")
    assert [each.sensitivity_lower for each in found.subgroups] == pytest.approx([0.7640] * 4, abs=5e-5)


def test_the_paired_test():
    test = paired_test(30, 12, 300, log(20))
    assert (test.p_value, test.better) == (pytest.approx(0.003958, abs=5e-7), True)
    assert test.gain_lower == pytest.approx(0.0111, abs=5e-5)
    assert evaluated(1, 30, 8, 12, 250).validation.against_constants[0] == test


def test_the_misses_that_a_rule_out_may_have():
    assert [allowed_misses(events, 0.95) for events in (58, 59, 93, 200)] == [None, 0, 1, 4]
    for events, target in product((0, 7, 150, 5000), (0.5, 0.9, 0.99)):
        passing = np.flatnonzero(binom.cdf(np.arange(events + 1), events, 1 - target) <= 0.1)
        assert allowed_misses(events, target, confidence=0.9) == max(passing, default=None)
    needed = events_needed(0.97, misses=6)
    assert (allowed_misses(needed - 1, 0.97), allowed_misses(needed, 0.97)) == (5, 6)


def test_possible_scores_cover_half_points_and_conditions_on_several_columns():
    both = Term("a", "all", None, Decimal("1.5"), parts=(Term("a", ">", "0"), Term("b", "<", "2")))
    model = model_of(
        [Term("a", ">", "0", 1), Term("a", ">", "1", 2), Term("b", "missing", None, 7), both], -1
    )
    cells = pl.DataFrame(list(product([0, 1, 2, None], repeat=2)), ["a", "b"], orient="row")
    assert set(model.scores(cells)) <= set(possible_scores(model))
    assert len(possible_scores(model)) == 3 * 2 * 2
