import math
from itertools import combinations_with_replacement, product

import pytest
from scipy import stats

from pactron import theory
from pactron.base.errors import UsageError


@pytest.mark.parametrize("exact_sums", [True, False])
def test_the_update_certificate_pays_for_every_sum(exact_sums):
    sums = combinations_with_replacement(range(30), 3) if exact_sums else product(range(30), repeat=3)
    share = 1 / (4 * 5) / len(list(sums))
    certificate = theory.update_certificate(2, 30, updates=3, update_rows=2, exact_sums=exact_sums)
    assert certificate.trials == 28
    assert stats.binom.cdf(2, 28, certificate.error_upper) == pytest.approx(0.05 * share, rel=1e-9)


def test_the_compression_code_sums_to_at_most_one():
    costs = [theory.compression_certificate(60, used).cost_nats for used in range(61)]
    assert 0.98 < sum(math.comb(60, used) * math.exp(-cost) for used, cost in enumerate(costs)) < 1


def test_the_mistake_bound_holds_where_it_is_nearly_reached():
    # Orthogonal rows, long enough that the intercept hardly helps: each one causes an update.
    size, length = 20, 100
    labels = [(-1) ** row for row in range(size)]
    weights, intercept, updates = [0] * size, 0, 0
    for row, label in enumerate(labels):
        if label * (weights[row] * length + intercept) <= 0:
            weights[row], intercept, updates = label * length, intercept + label, updates + 1
    assert updates <= theory.mistake_bound(length, math.sqrt(size), length) < updates + 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.mistake_bound(1, 1, 0),
        lambda: theory.compression_certificate(10, 11),
        lambda: theory.update_certificate(0, 10, updates=2, update_rows=3),
        lambda: theory.update_certificate(0, 10, updates=2, update_rows=0),
        lambda: theory.halfspace_error_upper(11, 10, 2),
    ],
)
def test_impossible_runs_are_refused(call):
    with pytest.raises(UsageError):
        call()
