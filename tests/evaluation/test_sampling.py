from collections import Counter

import numpy as np
import pytest

from pactron.base.errors import DataError, UsageError
from pactron.core.columns import NumberColumn
from pactron.evaluation.splits import one_per_group, split_holdout
from pactron.tables.memory.samples import group_codes
from tests.evaluation.tables import column, labels_of, table_of

RANDOM = np.random.default_rng(5)
X, Y = RANDOM.integers(0, 40, 300), RANDOM.integers(0, 2, 300)
GROUPS, COUNTS = RANDOM.integers(0, 70, 300), RANDOM.integers(0, 4, 300)
TABLE, LABELS = table_of(x=X), labels_of(Y)
KINDS = [{}, {"counts": COUNTS}, {"groups": GROUPS}, {"counts": COUNTS, "groups": GROUPS}]


def contents(rows, counts=None, order=slice(None)):
    repeated = np.repeat(rows, 1 if counts is None else counts)
    return Counter(zip(X[order][repeated], Y[order][repeated], strict=True))


@pytest.mark.parametrize("given", KINDS, ids=lambda given: "+".join(given))
def test_a_split_loses_no_row_and_is_the_same_in_any_row_order(given):
    training, held = split_holdout(TABLE, LABELS, 0.3, **given)
    whole = contents(np.arange(300), given.get("counts"))
    assert contents(training.rows, training.counts) + contents(held.rows, held.counts) == whole
    assert 0.2 < contents(held.rows, held.counts).total() / whole.total() < 0.4

    order = np.random.default_rng(0).permutation(300)
    moved = {name: values[order] for name, values in given.items()}
    _, again = split_holdout(TABLE.take(order), LABELS.take(order), 0.3, **moved)
    assert contents(again.rows, again.counts, order) == contents(held.rows, held.counts)
    assert split_holdout(TABLE, LABELS, 0.3, 1, **given)[1].rows.tolist() != held.rows.tolist()


def test_groups_are_held_out_whole():
    training, held = split_holdout(TABLE, LABELS, 0.3, groups=GROUPS)
    assert not set(GROUPS[training.rows]) & set(GROUPS[held.rows])
    assert len(set(GROUPS[held.rows])) == round(0.3 * len(set(GROUPS)))


def test_a_split_is_unstratified_and_parts_equal_rows():
    table, labels = table_of(x=np.zeros(100)), labels_of(np.arange(100) < 40)
    positives = [labels.codes[split_holdout(table, labels, 0.5, seed)[1].rows].sum() for seed in range(400)]
    assert np.mean(positives) == pytest.approx(20, abs=0.4)
    assert np.var(positives) == pytest.approx(50 * 0.4 * 0.6 * 50 / 99, rel=0.2)


def test_draws_are_pinned_so_that_saved_models_verify():
    table, labels = table_of(x=range(10), t=list("abcabcabca")), labels_of(np.arange(10) % 2)
    assert split_holdout(table, labels, 0.3, 7)[1].rows.tolist() == [0, 4, 6]
    assert one_per_group(table, labels, np.arange(10) // 4, 7).tolist() == [2, 7, 8]


@pytest.mark.parametrize("counts", [None, np.array([1, 0, 3, 0, 2, 2])])
def test_each_row_of_a_group_is_drawn_in_proportion(counts):
    table, labels, groups = table_of(x=range(6)), labels_of([0, 1] * 3), np.array([9, 9, 9, 4, 7, 7])
    drawn = np.concatenate([one_per_group(table, labels, groups, seed, counts=counts) for seed in range(600)])
    expected = [1 / 3, 1 / 3, 1 / 3, 1, 0.5, 0.5] if counts is None else [0.25, 0, 0.75, 0, 0.5, 0.5]
    assert np.bincount(drawn, minlength=6) / 600 == pytest.approx(expected, abs=0.06)


def test_the_rows_of_groups_do_not_depend_on_row_order_or_group_names():
    order = np.random.default_rng(0).permutation(300)
    drawn = one_per_group(TABLE, LABELS, GROUPS)
    again = one_per_group(TABLE.take(order), LABELS.take(order), 1000 - GROUPS[order])
    assert sorted(GROUPS[drawn]) == sorted(set(GROUPS))
    assert contents(again, order=order) == contents(drawn)


def test_group_codes_tell_long_identifiers_apart_and_refuse_gaps():
    exact = np.array([2**60, 2**60 + 1, 2**60], dtype=object)
    assert group_codes(NumberColumn("id", exact.astype(float), exact=exact)).tolist() == [0, 1, 0]
    with pytest.raises(DataError, match="Row 2 has no group"):
        group_codes(column("id", ["a", None]))


def test_impossible_splits_are_refused():
    with pytest.raises(DataError, match="too few groups"):
        split_holdout(TABLE, LABELS, 0.3, groups=np.zeros(300, np.int64))
    with pytest.raises(UsageError, match="holdout"):
        split_holdout(TABLE, LABELS, 30)
    with pytest.raises(UsageError, match="seed"):
        split_holdout(TABLE, LABELS, 0.3, -1)


def test_one_seed_is_fair_to_a_population_with_few_distinct_rows():
    # Drawn from the seed alone, this holdout had at most 2 errors in 17% of samples.
    random, low = np.random.default_rng(0), 0
    for _ in range(600):
        x, wrong = random.random(100) < 0.8, random.random(100) < 0.2
        held = split_holdout(table_of(x=x * 1.0), labels_of(x ^ wrong), 0.3)[1].rows
        low += wrong[held].sum() <= 2
    assert low / 600 < 0.08  # P(Binomial(30, 0.2) ≤ 2) = 0.044
