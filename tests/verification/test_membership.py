"""Cards that leave their class in just one way, and their neighbours that stay in it."""

from decimal import Decimal

import numpy as np
import pytest
from msgspec.structs import replace

from pactron.core.cards import Card, Term
from pactron.core.hypothesis import Constraints, HypothesisClass, Near
from pactron.verification.membership import breaches
from tests.evaluation.tables import table_of

STAGES = ("low", "mid", "high")
TABLE = table_of(x=range(30), stage=STAGES * 10)
ORDERED, CODED = {"order": {"stage": STAGES}}, {"special": {"x": ("7",)}}
BINS = {"max_columns": 1, "min_weight_fraction_leaf": 0.1}
HIGH, GAP = Term("stage", ">=", "mid", 1, STAGES[1:]), Term("x", "missing", None, 1)


def cut(value, points=1, **more):
    return Term("x", ">", str(value), points, **more)


def faults(terms, hypothesis, intercept=0, offered=None, **options):
    candidates = [replace(term, points=0) for term in (terms if offered is None else offered)]
    return list(breaches(Card(tuple(terms), intercept), hypothesis, TABLE, candidates, **options))


@pytest.mark.parametrize(
    ("limits", "within", "outside", "words"),
    [
        (ORDERED, [HIGH], [replace(HIGH, levels=("mid",))], "stated order"),
        (ORDERED, [HIGH], [Term("stage", "=", "mid", 1)], "stated order"),
        ({}, [Term("stage", "=", "mid", 1)], [Term("stage", "in", None, 1, STAGES[1:])], "level_sets"),
        (
            ORDERED | {"points": {"stage": (0, 5)}},
            [HIGH],
            [Term("stage", "<", "mid", 1, STAGES[:1])],
            "range",
        ),
        (CODED, [cut(3, excluding=("7",))], [cut(3)], "special codes"),
        (
            CODED | {"points": {"x": (0, 5)}},
            [Term("x", "==", "7", -1)],
            [Term("x", "==", "8", 1)],
            "special codes",
        ),
        ({"no_missing_terms": True}, [cut(3)], [GAP], "missing_terms"),
        ({"required": ("x",), "required_by_value": True}, [GAP, cut(3)], [GAP], "is missing"),
        ({"max_columns": 1}, [cut(3), cut(4)], [cut(3), Term("stage", "=", "mid", 1)], "max_columns"),
        (BINS, [cut(10), cut(13)], [cut(10), cut(12)], "between"),
        (BINS, [cut(10), cut(10.5)], [cut(10), cut(11)], "between"),
    ],
)
def test_each_limit_is_checked(limits, within, outside, words):
    hypothesis = HypothesisClass(constraints=Constraints(**limits))
    assert faults(within, hypothesis) == []
    (clause,) = faults(outside, hypothesis)
    assert words in clause


def test_a_bin_is_measured_by_weight():
    hypothesis = HypothesisClass(constraints=Constraints(**BINS))
    assert faults([cut(10), cut(11)], hypothesis, weights=np.where(np.arange(30) == 11, 9, 1)) == []


def test_a_stored_model_may_meet_required_with_a_missing_term():
    assert faults([GAP], HypothesisClass(constraints=Constraints(required=("x",)))) == []


def test_the_threshold_of_a_risk_score_is_free():
    hypothesis = HypothesisClass(max_intercept=1)
    assert faults([cut(3)], hypothesis, Decimal("-2.5"), log_loss=True) == []
    assert len(faults([cut(3)], hypothesis, Decimal("-0.5"))) == 1


def test_a_card_near_another_may_keep_its_terms_and_their_size():
    typed = Term("x", "any", None, 8, parts=(Term("x", "<", "2"), Term("stage", "=", "low")))
    hypothesis = HypothesisClass(None, near=Near(Card((typed, cut(11.5)), 0), 1))

    def near(*terms):
        return faults(terms, hypothesis, offered=[cut(3)])

    assert near(typed, cut(3)) == near(typed, cut(11.5), cut(3, -8)) == []
    assert "2 changes" in near(typed, cut(3, 2))[0]
    assert "max_weight is 8" in near(typed, cut(11.5, 9))[0]
    assert "not a candidate" in near(typed, cut(4))[0]
