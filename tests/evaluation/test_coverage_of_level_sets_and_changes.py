"""Version 2 of the code on labels that are coin flips, where every card's true error is one half.

The cards are chosen to fit the rows as well as they can, so a bound that ignored the choice would fail.
"""

from decimal import Decimal

import numpy as np
import pytest
from scipy.stats import binom

from pactron.base.errors import UsageError
from pactron.core.cards import Card, Term
from pactron.core.hypothesis import Constraints, HypothesisClass, Near
from pactron.core.record import Sampling
from pactron.evaluation.certify import certify
from pactron.theory.binomial import error_upper
from tests.evaluation.tables import labels_of, sample_of, table_of

SAMPLING, DRAWS = Sampling(confidence=0.9), 60
MOST_FAILURES = binom.isf(0.01, DRAWS, 0.1)


def failures(certificates):
    """How many bounds are too low, and how many would be if the card cost nothing."""
    unpaid = sum(error_upper(each.errors, each.rows, np.log(10)) < 0.5 for each in certificates)
    return sum(each.error_upper < 0.5 for each in certificates), unpaid


@pytest.mark.parametrize("rows", [200, 1500])
@pytest.mark.parametrize("as_order", [False, True])
def test_the_best_set_of_200_levels_is_paid_for(rows, as_order):
    def certificate(random):
        codes, labels = random.integers(200, size=rows), random.integers(2, size=rows)
        listed = tuple(map(str, np.flatnonzero(np.bincount(codes, 2 * labels - 1) > 0)))
        term, hypothesis = Term("post", "in", None, 1, listed), HypothesisClass(level_sets=True)
        if as_order:
            order = (*sorted(set(map(str, codes)) - set(listed)), *listed)
            term = Term("post", ">=", listed[0], 1, listed)
            hypothesis = HypothesisClass(constraints=Constraints(order={"post": order}))
        sample = sample_of(table_of(post=map(str, codes)), labels_of(labels))
        return certify([Card((term,), 0)], sample, SAMPLING, hypothesis)

    paid, unpaid = failures([certificate(np.random.default_rng(seed)) for seed in range(DRAWS)])
    assert paid <= MOST_FAILURES and unpaid == DRAWS


def best_addition(cells, labels, chosen):
    """The unused column, and its points, that leave the fewest errors."""
    scores = sum((points * cells[index] for index, points in chosen), np.zeros(len(labels)))
    offers = [
        (index, points) for index in range(len(cells)) for points in (-1, 1) if index not in dict(chosen)
    ]
    return min(offers, key=lambda offer: np.sum((scores + offer[1] * cells[offer[0]] > 0) != labels))


def card_of(chosen):
    return Card(tuple(Term(f"x{index}", "=", "yes", points) for index, points in chosen), 0)


def near_certificate(seed, changes, fitted_start, claimed_fixed):
    random = np.random.default_rng(seed)
    cells, labels = random.random((40, 60)) < 0.3, random.integers(2, size=60)
    chosen = [] if fitted_start else [(0, 1), (1, -1)]
    for _ in range(8 * fitted_start):
        chosen.append(best_addition(cells, labels, chosen))
    near = Near(card_of(chosen), changes, claimed_fixed)
    for _ in range(changes):
        chosen.append(best_addition(cells, labels, chosen))
    table = table_of(**{f"x{index}": cells[index] for index, _ in chosen})
    return certify(
        [card_of(chosen)], sample_of(table, labels_of(labels), 40), SAMPLING, HypothesisClass(None, near=near)
    )


def test_changes_to_a_fixed_start_are_paid_for():
    paid, unpaid = failures([near_certificate(seed, 2, False, True) for seed in range(DRAWS)])
    assert paid <= MOST_FAILURES < unpaid


def test_a_start_that_was_fitted_on_the_same_rows_is_paid_for_too():
    assert failures([near_certificate(seed, 0, True, False) for seed in range(DRAWS)])[0] <= MOST_FAILURES
    assert failures([near_certificate(seed, 0, True, True) for seed in range(DRAWS)])[0] > MOST_FAILURES


def test_a_fixed_start_is_stated_as_an_assumption_and_tightens_the_bound():
    fixed, free = (near_certificate(0, 1, False, claimed) for claimed in (True, False))
    assert (fixed.code_version, free.code_version) == (2, 2) and fixed.cost_nats < free.cost_nats - 5
    assert [sum("starting card" in line for line in each.assumptions) for each in (fixed, free)] == [1, 0]


def test_a_typed_card_is_certified_and_cannot_be_prespecified():
    sample = sample_of(table_of(age=range(40), job="ab" * 20), labels_of(np.arange(40) % 2))
    either = Term("age", "any", None, Decimal("1.5"), parts=(Term("age", ">=", "38"), Term("job", "=", "b")))
    cards = [Card((either,), Decimal("-0.5"))]
    found = certify(cards, sample, SAMPLING, None)
    assert (found.code_version, found.errors, found.trials) == (2, 1, 39)
    for hypothesis in (None, HypothesisClass(near=Near(cards[0], 1))):
        with pytest.raises(UsageError, match="prespecified"):
            certify(cards, sample, Sampling(prespecified=True), hypothesis)
