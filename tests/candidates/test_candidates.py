"""Cuts, steps and levels."""

from datetime import date
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from pactron.base.errors import DataError
from pactron.base.numbers import ordered_text
from pactron.base.round_numbers import roundest
from pactron.candidates.matrix import term_matrix
from pactron.candidates.offered import candidate_terms
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import holds


def terms_of(values, positive=None, weights=None, **options):
    column = NumberColumn("x", np.asarray(values, float))
    positive = np.arange(len(column)) % 2 == 0 if positive is None else positive
    return column, candidate_terms(Table.of([column]), positive, HypothesisClass(**options), weights)


def random_values(rng, rows):
    spread = [rng.normal(size=rows), rng.integers(0, 90, rows), rng.lognormal(0, 4, rows).round(3)]
    return (
        spread[rng.integers(3)] * (rng.random(rows) > rng.choice([0, 0.9])) * rng.choice([1, -1, 1e-9, 1e9])
    )


@pytest.mark.parametrize("seed", range(30))
def test_ten_distinct_cuts_with_the_tails_and_the_best_single_one(seed):
    rng = np.random.default_rng(seed)
    values = random_values(rng, 500)
    positive = (values > rng.choice(values)) ^ (rng.random(500) < 0.2)
    column, terms = terms_of(values, positive)
    sides = [holds(term, column) for term in terms]
    sizes = [int(side.sum()) for side in sides]
    assert len(terms) >= 10
    assert all(first > second for first, second in pairwise([500, *sizes, 0]))
    if len(set(values)) == 500:
        assert sizes[0] >= 475 and sizes[-1] <= 25

    def errors(side):
        return sum(min(positive[rows].sum(), (~positive[rows]).sum()) for rows in (side, ~side))

    assert min(map(errors, sides)) == min(errors(values > value) for value in values)


@pytest.mark.parametrize("seed", range(10))
def test_weights_are_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    values, positive, weights = random_values(rng, 200), rng.random(200) < 0.4, rng.integers(0, 5, 200)
    assert (
        terms_of(values, positive, weights)[1]
        == terms_of(values.repeat(weights), positive.repeat(weights))[1]
    )


def test_few_values_are_cut_at_every_gap():
    values = [-1, 0, 1, 2.5, 2.51, 63, 64, 1000]
    assert [term.value for term in terms_of(values)[1]] == ["-1", "0", "2", "2.5", "30", "63", "500"]


def test_neighbouring_doubles_and_long_integers_are_told_apart():
    column, (term,) = terms_of([0.1, np.nextafter(0.1, 1)])
    assert holds(term, column).tolist() == [False, True]
    long = [2**60, 2**60 + 1]
    column = NumberColumn("x", np.array(long, float), exact=np.array(long, object))
    (term,) = candidate_terms(Table.of([column]), np.array([False, True]), HypothesisClass())
    assert holds(term, column).tolist() == [False, True]


def test_dates_are_cut_at_the_end_of_a_year_or_month():
    def cut(first, last):
        low, high = (Decimal((date.fromisoformat(day) - date(1970, 1, 1)).days) for day in (first, last))
        return ordered_text(roundest(low, high, (low + high) / 2, "date"), "date")

    assert cut("2019-11-20", "2020-03-01") == "2019-12-31"
    assert cut("2020-02-10", "2020-03-05") == "2020-02-29"
    assert cut("2020-02-10", "2020-02-11") == "2020-02-10"


@pytest.mark.parametrize(
    ("values", "step"), [(range(18, 91), "10"), (range(4), "1"), (np.arange(40) / 100, "0.05")]
)
def test_steps_are_round(values, step):
    assert [(term.op, term.value) for term in terms_of(values, numeric="steps")[1]] == [("per", step)]


def test_missing_cells_bring_their_own_term_and_the_opposite_cuts():
    assert [term.text for term in terms_of([0, 1, np.nan, 1])[1]] == ["x > 0", "x <= 0", "x is missing"]


def test_levels_without_weight_are_no_candidates():
    table = Table.of([TextColumn("c", np.array([0, 1, 2], np.int32), ("b", "c", "a", "d"))])
    terms = candidate_terms(table, np.array([True, False, True]), HypothesisClass(), np.array([1, 0, 2]))
    assert [term.value for term in terms] == ["a", "b"]


@pytest.mark.parametrize("values", [[1e18, 2.0], [1e-17, 1e13]])
def test_scores_that_could_overflow_are_refused(values):
    column, terms = terms_of(values, numeric="raw")
    with pytest.raises(DataError, match=r"overflow.*'x'"):
        term_matrix(Table.of([column]), np.ones(len(column), bool), terms, HypothesisClass(numeric="raw"))
