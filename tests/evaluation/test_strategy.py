"""The cut-off table, swap sets and approval rates by group, against counts made row by row."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from pactron import parse
from pactron.core.validation import own_row
from tests.evaluation.cards import card, line, risk_score, rows

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

X, y = rows(600, 1)
WEIGHTS = np.random.default_rng(0).integers(1, 6, 600)
DESIGNS = {
    "plain": ({}, np.ones(600)),
    "counts": ({"counts": WEIGHTS}, WEIGHTS),
    "weights": ({"sample_weight": WEIGHTS}, WEIGHTS),
    "prevalence": ({"prevalence": 0.05}, np.where(y, 0.05 / y.mean(), 0.95 / (1 - y.mean()))),
}


def rates(approved, weights):
    """The share of the rows that is `approved`, perhaps in part, and its bad rate."""
    mass = approved * weights
    return mass.sum() / weights.sum(), mass @ y / mass.sum() if mass.any() else None


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", [risk_score(), line()])
def test_each_cut_off_in_all_and_by_group(model, design):
    options, weights = DESIGNS[design]
    found, scores = model.evaluate(X, y, by=["site", "a"], **options), np.array(model.scores(X), float)
    assert [each.above for each in found.strategy] == [row.above for row in found.thresholds]
    for each in found.strategy:
        approved = scores <= float(each.above)
        assert (each.approved, each.bad_rate) == pytest.approx(rates(approved, weights))
        bads, goods = (np.average(~approved[y == label], weights=weights[y == label]) for label in (1, 0))
        assert (each.bads_declined, each.ks) == pytest.approx((bads, bads - goods))
        for column in ("site", "a"):
            groups = [group for group in each.groups if group.column == column]
            expected = [
                rates(approved, weights * (X[column].cast(str) == g.level).to_numpy()) for g in groups
            ]
            highest = max(rate for rate, _ in expected)
            for group, (rate, bad_rate) in zip(groups, expected, strict=True):
                ratio = rate / highest if highest else None
                assert (group.approved, group.bad_rate, group.ratio) == pytest.approx((rate, bad_rate, ratio))


def test_the_widest_gap_of_the_cut_offs_is_the_ks_statistic():
    scores = card().scores(X)
    widest = max(each.ks for each in card().evaluate(X, y).strategy)
    assert widest == pytest.approx(ks_2samp(scores[y == 1], scores[y == 0]).statistic)


@pytest.mark.parametrize(("level", "size"), [("kiosk", 3), (None, 100)])
def test_a_tiny_group_or_the_missing_cells_are_no_measure_for_the_others(level, size):
    approved = card().scores(X) <= 0
    sites = pl.Series(np.where(approved & (approved.cumsum() <= size), level, X["site"]).tolist())
    ratios = {each.level: each.ratio for each in own_row(card().evaluate(X, y, by=sites).strategy).groups}
    assert max(ratios["east"], ratios["west"]) == 1 < ratios[level]


def assert_swaps(swaps, we, they, weights):
    sets = {
        "card": we,
        "rival": they,
        "both": we * they,
        "only_card": we * (1 - they),
        "only_rival": (1 - we) * they,
        "neither": (1 - we) * (1 - they),
    }
    for name, approved in sets.items():
        part = getattr(swaps, name)
        assert (part.share, part.bad_rate) == pytest.approx(rates(approved, weights), abs=1e-8), name


@pytest.mark.parametrize("design", DESIGNS)
def test_swap_sets_at_the_rivals_cut_and_at_an_equal_approval_rate(design):
    options, weights = DESIGNS[design]
    cells, we = X.with_columns(bureau=(700 - 20 * pl.col("x").round())), 1.0 * (card().scores(X) <= 0)
    bureau, equally, room = cells["bureau"].to_numpy(), np.zeros(600), we @ weights
    for value in np.unique(bureau)[::-1]:
        tied = weights @ (bureau == value)
        equally[bureau == value], room = min(room / tied, 1), max(room - tied, 0)
    assert ((equally > 0) & (equally < 1)).any()
    own_cut, equal = own_row(card().evaluate(cells, y, against="bureau<660", **options).strategy).swaps
    assert_swaps(own_cut, we, 1.0 * (bureau >= 660), weights)
    assert_swaps(equal, we, equally, weights)
    [uncut] = own_row(card().evaluate(cells, y, against="bureau", **options).strategy).swaps
    assert uncut == equal and uncut.equal_approval and not own_cut.equal_approval


def test_a_rival_that_only_decides_has_only_its_own_cut():
    found = card().evaluate(X, y, against=X["x"] > 2).strategy
    assert [[swaps.equal_approval for swaps in each.swaps] for each in found if each.swaps] == [[False]]


def test_a_row_without_an_answer_is_not_approved():
    model = parse("+1 if x > 0\n+1 if x > 2\nThreshold: 2")
    cells = X.with_columns(x=pl.when(pl.int_range(600) >= 30).then("x"))
    found = model.evaluate(cells, y, against="a")
    own, approved = own_row(found.strategy), (cells["x"] <= 2).fill_null(False).to_numpy()
    assert found.unanswered == 30
    assert (own.approved, own.bad_rate) == pytest.approx(rates(approved, np.ones(600)))
    assert_swaps(own.swaps[0], 1.0 * approved, 1.0 - X["a"].to_numpy(), np.ones(600))
