from fractions import Fraction

import numpy as np
import pytest

from pactron.base.errors import DataError
from pactron.core.columns import Table
from pactron.core.labels import Labels, Target
from pactron.core.record import Sampling
from pactron.core.sample import MOST_COUNTED, Sample
from pactron.training.costs import whole_costs

CODES = np.array([0, 0, 0, 1, 1, 0, 1], dtype=np.int32)


def costs_of(codes=CODES, weights=None, counts=None, **sampling):
    labels = Labels(Target(tuple(range(max(2, codes.max() + 1)))), codes.astype(np.int32))
    weights = None if weights is None else np.asarray(weights, dtype=np.float64)
    counts = None if counts is None else np.asarray(counts)
    return whole_costs(Sample(Table({}, len(codes)), labels, (), 0, weights, counts), Sampling(**sampling))


def decimal(number):
    return Fraction(repr(float(number)))


def test_floats_mean_their_shortest_decimals():
    costs = costs_of(class_costs=(0.1, 0.3), term_price=0.25)
    assert (costs.rows.tolist(), costs.term_price, costs.unit) == ([2, 2, 2, 6, 6, 2, 6], 5, Fraction(1, 20))


def test_balanced_costs_are_exact_fractions():
    costs = costs_of(balanced=True)
    assert [costs.unit * cost for cost in costs.rows[2:4].tolist()] == [Fraction(7, 8), Fraction(7, 6)]


@pytest.mark.parametrize("factor", [1, 1000, 1e-9, 1e200])
def test_a_common_factor_changes_nothing(factor):
    weights = [float(decimal(factor) * weight) for weight in (1, 99, 3, 0, 5, 1, 1)]
    assert costs_of(weights=weights).rows.tolist() == [1, 99, 3, 0, 5, 1, 1]


def test_equal_weights_leave_the_search_unweighted():
    costs = costs_of(weights=[1 / 3] * 7, counts=[1, 2, 3, 4, 5, 6, 7])
    assert costs.rows is None and costs.unit == decimal(1 / 3)


@pytest.mark.parametrize("seed", range(40))
def test_whole_costs_are_the_true_ones_or_just_below(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([12, 1500]))
    codes = np.r_[0, 1, 2, random.integers(0, 3, rows - 3)]
    weights = (random.uniform(0.1, 9, rows) * 10.0 ** random.integers(-3, 4)).round(random.choice([4, 6, 25]))
    counts = random.integers(1, 50, rows)
    mass = [decimal(weight) * int(count) for weight, count in zip(weights, counts, strict=True)]
    prices, options = [Fraction(1, 2), Fraction(7, 10), Fraction(3)], {"class_costs": (0.5, 0.7, 3.0)}
    if seed % 2:
        totals = [sum(mass[row] for row in np.flatnonzero(codes == code)) for code in range(3)]
        prices, options = [sum(totals) / (3 * total) for total in totals], {"balanced": True}
    true = [prices[code] * part for code, part in zip(codes, mass, strict=True)]

    costs = costs_of(codes, weights, counts, term_price=0.3, **options)

    seen = [costs.unit * cost for cost in costs.rows.tolist()]
    assert int(costs.rows.sum()) + costs.term_price < MOST_COUNTED
    if costs.unrounded is None:
        assert seen == true and costs.unit * costs.term_price == Fraction(3, 10)
    else:
        assert all(low <= exact for low, exact in zip(seen, true, strict=True))
        lost = sum(true) + Fraction(6, 10) - costs.as_searched(np.ones(rows, bool), 2, counts)
        assert 0 <= lost <= costs.tolerance(np.ones(rows, bool), 2) < 1e-10 * sum(true)


def test_weights_that_are_all_zero_or_beyond_floats_are_refused():
    with pytest.raises(DataError, match="weight or cost of zero"):
        costs_of(class_costs=(0.0, 0.0))
    with pytest.raises(DataError, match="too large"):
        costs_of(weights=[1e308] * 7)
