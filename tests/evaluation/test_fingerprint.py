from dataclasses import replace

import msgspec
import numpy as np
import pytest

from pactron.core.cards import Card, Term
from pactron.core.columns import NumberColumn, Table
from pactron.core.record import ModelRecord, Sampling, Training
from pactron.evaluation.evaluate import validate
from pactron.evaluation.fingerprint import fingerprint, match_training
from tests.evaluation.tables import labels_of, sample_of, table_of

CARDS = (Card((Term("x", ">", "1", 1),), 0),)
X, T, Y = [0.0, 1.5, np.nan, 2, 2], ["a", "b c", None, "a", "b c"], [0, 1, 0, 1, 1]
TABLE, LABELS = table_of(x=X, t=T), labels_of(Y)
NEW_ROWS = Sampling(new_rows=True)  # These models have no sketch.
PRINT = fingerprint(CARDS, TABLE, LABELS)
MODEL = ModelRecord(LABELS.target, CARDS, (), ("x", "t"), training=Training(5, ((2, 0), (0, 3)), 2, PRINT))


def test_it_is_pinned_so_that_saved_models_verify():
    assert PRINT == "98e913eb17ce18b2-a6d3c54d33224639"


def test_order_spelling_and_aggregation_play_no_part():
    order = np.array([3, 0, 4, 2, 1])
    assert fingerprint(CARDS, TABLE.take(order), LABELS.take(order)) == PRINT
    resaved = table_of(t=["A", "B  c", None, "A", "B  c"], x=[-0.0, 1.5, -np.nan, 2, 2])
    assert fingerprint(CARDS, resaved, LABELS) == PRINT
    counts = np.array([2, 0, 1, 3, 1])
    repeated = np.repeat(np.arange(5), counts)
    written_out = fingerprint(CARDS, TABLE.take(repeated), LABELS.take(repeated))
    assert fingerprint(CARDS, TABLE, LABELS, counts).split("-")[:2] == written_out.split("-")


def test_the_training_table_is_known_with_its_counts_left_out_or_added():
    counts = np.array([2, 5, 1, 3, 1])
    training = Training(12, ((3, 0), (0, 9)), 2, fingerprint(CARDS, TABLE, LABELS, counts))
    counted = msgspec.structs.replace(MODEL, training=training)
    assert validate(counted, sample_of(TABLE, LABELS), NEW_ROWS).certificate is None
    assert validate(MODEL, sample_of(TABLE, LABELS, counts=counts), NEW_ROWS).certificate is None
    assert validate(counted, sample_of(TABLE, LABELS, counts=counts + 1), NEW_ROWS).certificate is not None


def test_all_small_tables_are_told_apart():
    cells = [(x, z, y) for x in (0, 1, 2, -1, np.nan) for z in (0, 1, 2, -1) for y in (0, 1)]
    pairs = [(one, other) for index, one in enumerate(cells) for other in cells[index:]]
    prints = {
        fingerprint(CARDS, table_of(x=x, z=z), labels_of(y))
        for x, z, y in (zip(*pair, strict=True) for pair in pairs)
    }
    assert len(prints) == len(pairs)


def test_digits_beyond_a_double_count():
    def of(*exact):
        values = NumberColumn("x", np.array([2.0**60, 3]))
        column = replace(values, exact=np.array(exact, dtype=object))
        return fingerprint(CARDS, Table.of([column]), labels_of([0, 1]))

    assert of(2**60 + 1, None) == of(str(2**60 + 1), "3.0") != of(2**60 + 2, None)


def test_a_change_in_the_last_of_many_rows_counts():
    values, labels = np.arange(70_000.0), labels_of(np.zeros(70_000))
    changed = np.append(values[:-1], 0)
    assert fingerprint(CARDS, table_of(x=values), labels) != fingerprint(CARDS, table_of(x=changed), labels)


@pytest.mark.parametrize(
    ("table", "labels", "match"),
    [
        (TABLE, Y, "same"),
        (table_of(x=X, t=T, extra=range(5)), Y, "same"),
        (table_of(x=X), Y, "same_where_read"),
        (table_of(x=X, t=T[::-1]), Y, "same_where_read"),
        (TABLE, Y[::-1], "different"),
    ],
)
def test_only_other_rows_get_a_holdout_bound(table, labels, match):
    assert match_training(MODEL, table, labels_of(labels)) == match
    assert (validate(MODEL, sample_of(table, labels_of(labels)), NEW_ROWS).certificate is None) == (
        match != "different"
    )


def test_without_a_fingerprint_the_training_counts_give_the_table_away():
    model = msgspec.structs.replace(MODEL, training=Training(5, ((2, 0), (0, 3)), 2))
    assert validate(model, sample_of(TABLE, LABELS), NEW_ROWS).certificate is None
    assert validate(model, sample_of(TABLE, labels_of(Y[::-1])), NEW_ROWS).certificate is not None
