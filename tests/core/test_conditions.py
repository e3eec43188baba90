"""Scoring and bins against a reading of each term that works one cell at a time, in exact fractions."""

import operator
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from pactron.core.bins import bin_of, bins_of, has_bins
from pactron.core.cards import Card, Term
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.scoring import Scores, card_scores, zone_of
from pactron.core.specs import describe_columns
from pactron.core.zones import Zone

NUMBERS = ["-7", "0", "0.1", "0.10000000000000000001", "0.3", "2", "99"]
LEVELS = ("a", "b", "c", "d")
RELATIONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "==": operator.eq}
ROWS = [{"x": x, "t": t} for x in [*NUMBERS, "-8", "1", "100", None] for t in [*LEVELS, None]]
TABLE = Table.of(
    [
        NumberColumn(
            "x",
            np.array([float(row["x"] or "nan") for row in ROWS]),
            exact=np.array([row["x"] for row in ROWS], object),
        ),
        TextColumn("t", np.array([LEVELS.index(r["t"]) if r["t"] else -1 for r in ROWS], np.int32), LEVELS),
    ]
)


def random_condition(draw, columns, points=0, depth=2):
    column, kind = draw.choice(columns), draw.random()
    if depth and kind < 0.3:
        parts = tuple(random_condition(draw, columns, 0, depth - 1) for _ in range(draw.randint(2, 3)))
        return Term(parts[0].column, draw.choice(["all", "any"]), None, points, parts=parts)
    if kind > 0.9:
        return Term(column, "missing", None, points)
    if column == "t":
        return Term("t", "in", None, points, levels=tuple(draw.sample(LEVELS[:3], draw.randint(1, 2))))
    codes = draw.choice([(), ("-7", "99"), ("2",)])
    return Term("x", draw.choice(list(RELATIONS)), draw.choice(NUMBERS), points, excluding=codes)


def by_hand(term, row):
    cell = row[term.column]
    if term.parts:
        return (all if term.op == "all" else any)(by_hand(part, row) for part in term.parts)
    if term.op == "missing" or cell is None:
        return term.op == "missing" and cell is None
    if term.op == "in":
        return cell in term.levels
    if cell in term.excluding:
        return 0
    if term.op == "per":
        return Fraction(cell) // Fraction(term.value)
    return RELATIONS[term.op](Fraction(cell), Fraction(term.value))


@pytest.mark.parametrize("seed", range(40))
def test_scores_are_those_worked_out_by_hand(seed):
    draw = random.Random(seed)
    terms = [random_condition(draw, ["x", "t"], draw.choice([-2, 1, Decimal("1.5")])) for _ in range(4)]
    card = Card((*terms, Term("x", "per", "0.2", 3, excluding=("99",))), -1)
    expected = [-1 + sum(Fraction(term.points) * by_hand(term, row) for term in card.terms) for row in ROWS]
    assert list(map(Fraction, card_scores(card, TABLE).texts())) == expected


@pytest.mark.parametrize("column", ["x", "t"])
@pytest.mark.parametrize("seed", range(60))
def test_each_cell_gets_its_points_from_its_bin(seed, column):
    draw = random.Random(seed)
    card = Card(tuple(random_condition(draw, [column], points) for points in (1, -2, Decimal("4.5"))), 0)
    bins = bins_of(card, describe_columns([card], TABLE)[0])
    assert has_bins(card, column)
    assert [bins[index].points for index in bin_of(bins, TABLE[column])] == [
        sum(term.points * by_hand(term, row) for term in card.terms) for row in ROWS
    ]


def test_two_cuts_make_three_bins_and_one_for_missing_cells():
    card = Card((Term("x", ">", "0", -2), Term("x", ">", "2", 3)), 0)
    bins = bins_of(card, describe_columns([card], TABLE)[0])
    assert [(each.kind, each.low, each.high, each.points) for each in bins] == [
        ("range", None, 0, 0),
        ("range", 0, 2, -2),
        ("range", 2, None, 1),
        ("missing", None, None, 0),
    ]


def test_a_score_on_a_limit_is_in_the_lower_zone():
    zones = [Zone("low", None), Zone("middle", -1), Zone("high", Decimal("0.25"))]
    assert zone_of(zones, Scores(np.array([-11, -10, -9, 2, 3]), 1)).tolist() == [0, 0, 1, 1, 2]
