"""Sets of levels, ordered levels, special codes, and the cut that is best for log loss."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from pactron.candidates.levels import MOST_SETS, MOST_SINGLE_LEVELS, band_order
from pactron.candidates.matrix import chain_keys, term_matrix
from pactron.candidates.offered import candidate_terms
from pactron.core.cards import Term
from pactron.core.columns import Spelling, Table, TextColumn
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.scoring import card_scores, holds_in, term_values
from pactron.search.find import find_best_card
from pactron.search.problem import Problem, SearchSettings
from pactron.training.card_rows import with_terms
from tests.evaluation.tables import table_of

SETS = HypothesisClass(level_sets=True)
STAGES = ("none", "slight", "marked", "grave", "fatal")


def limited(**constraints):
    return HypothesisClass(constraints=Constraints(**constraints))


def levels_with(risks, rows, seed=0, shares=None):
    random = np.random.default_rng(seed)
    codes = random.choice(len(risks), rows, p=shares)
    return table_of(job=[f"j{code:03}" for code in codes]), random.random(rows) < np.asarray(risks)[codes]


def test_a_rule_on_twenty_levels_is_found_as_one_term():
    risky = (0, 3, 4, 9, 13, 14, 18)
    table, positive = levels_with([0.93 if code in risky else 0.07 for code in range(20)], 1000)
    found = find_best_card(
        with_terms(Problem(table, positive, HypothesisClass(1, level_sets=True))), SearchSettings()
    )
    (term,) = found.card.terms
    assert (term.op, term.levels) == ("in", tuple(f"j{code:03}" for code in risky))
    assert not card_scores(found.card, table_of(job=["unseen", None])).positive.any()


@pytest.mark.parametrize(("levels", "rows", "risk"), [(400, 1200, 0.5), (200, 2000, 0.1), (100, 5000, 0.3)])
def test_postcodes_without_signal_give_no_terms(levels, rows, risk):
    offered = [candidate_terms(*levels_with([risk] * levels, rows, seed), SETS) for seed in range(20)]
    assert sum(map(bool, offered)) == 0


def test_a_telling_level_does_not_bring_the_noise_beside_it():
    table, positive = levels_with([0.9] + [0.3] * 150, 2000, shares=[0.1] + [0.006] * 150)
    assert candidate_terms(table, positive, SETS) == [Term("job", "=", "j000")]


def test_costs_on_a_large_scale_are_no_evidence_where_counts_are_given():
    table, positive = levels_with([0.5] * 200, 1000)
    costs = np.where(positive, 900, 1100)
    assert candidate_terms(table, positive, SETS, costs)
    assert not candidate_terms(table, positive, SETS, costs, counts=np.ones(1000, np.int64))


def test_rare_levels_are_pooled_on_the_side_that_is_not_listed():
    cells = ["a", "b"] * 200 + ["c"] * 40 + [f"rare{index}" for index in range(60)]
    terms = candidate_terms(table_of(job=cells), np.arange(500) >= 400, SETS)
    assert [term.levels for term in terms if term.op == "in"] == [("a", "b")]


@pytest.mark.parametrize("seed", range(5))
def test_sets_are_few_and_alike_for_any_order_of_rows_and_for_weights_written_out(seed):
    random = np.random.default_rng(seed)
    table, positive = levels_with(random.random(30), 3000, seed, random.dirichlet(np.ones(30)))
    weights = random.integers(0, 4, 3000)
    terms = candidate_terms(table, positive, SETS, weights)
    assert 1 < sum(term.op == "in" for term in terms) <= MOST_SETS
    assert len(terms) <= MOST_SETS + MOST_SINGLE_LEVELS
    rows = random.permutation(np.arange(3000).repeat(weights))
    job = table["job"].take(rows)
    renumbered = TextColumn("job", len(job.levels) - 1 - job.codes, job.levels[::-1])
    assert candidate_terms(Table.of([renumbered]), positive[rows], SETS) == terms
    assert len(set(chain_keys([term for term in terms if term.op == "in"]))) <= 2


def test_a_required_column_keeps_a_term():
    hypothesis = HypothesisClass(level_sets=True, constraints=Constraints(required=("job",)))
    assert len(candidate_terms(*levels_with([0.5] * 300, 900), hypothesis)) == 1


def test_ordered_levels_are_cut_between_those_that_occur():
    cells = ["grave", "none", "marked", "none"]
    hypothesis, positive = limited(order={"stage": STAGES}), np.arange(4) < 2
    above = [Term("stage", ">=", STAGES[start], levels=STAGES[start:]) for start in (2, 3)]
    assert candidate_terms(table_of(stage=cells), positive, hypothesis) == above
    below = [Term("stage", "<", STAGES[start], levels=STAGES[:start]) for start in (2, 3)]
    with_gap = candidate_terms(table_of(stage=[*cells[:3], None]), positive, hypothesis)
    assert with_gap == [*above, *below, Term("stage", "missing")]


def test_a_long_order_gets_few_cuts_and_the_best_among_them():
    order = tuple(f"j{code:03}" for code in range(80))
    table, positive = levels_with([0] * 37 + [1] * 43, 800)
    terms = candidate_terms(table, positive, limited(order={"job": order}))
    assert len(terms) <= 11 and Term("job", ">=", "j037", levels=order[37:]) in terms


@pytest.mark.parametrize("numeric", ["cuts", "steps", "raw"])
def test_special_codes_get_their_own_terms_and_play_no_part_in_the_others(numeric):
    values = np.arange(100.0)
    codes = ("-9", "-7", "999")
    hypothesis = HypothesisClass(numeric=numeric, constraints=Constraints(special={"x": codes}))
    table, positive = table_of(x=[*values, -7, 999, 999]), np.arange(103) > 60
    *on_values, first, second = candidate_terms(table, positive, hypothesis)
    assert (first, second) == (Term("x", "==", "-7"), Term("x", "==", "999"))
    plain = candidate_terms(table_of(x=values), positive[:100], HypothesisClass(numeric=numeric))
    assert on_values == [Term("x", term.op, term.value, excluding=codes) for term in plain]
    assert not any(term_values(term, table["x"]).whole[100:].any() for term in on_values)


def test_a_column_of_codes_alone_has_no_cuts():
    terms = candidate_terms(table_of(x=[-7, -7]), np.arange(2) > 0, limited(special={"x": ("-7",)}))
    assert terms == [Term("x", "==", "-7")]


def test_missing_terms_can_be_kept_off():
    table, positive = table_of(x=[1, np.nan], job=["a", None]), np.arange(2) > 0
    assert candidate_terms(table, positive, limited(no_missing_terms=True)) == [Term("job", "=", "a")]


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_by_entropy_is_that_of_a_decision_stump(seed):
    random = np.random.default_rng(seed)
    values = random.integers(0, 500, 2000).astype(float)
    table, positive = table_of(x=values), random.random(2000) < np.where(values > 371, 0.15, 0.02)
    stump = DecisionTreeClassifier(max_depth=1, criterion="entropy").fit(values[:, None], positive)
    terms = candidate_terms(table, positive, HypothesisClass(), criterion="entropy")
    assert any(np.array_equal(holds_in(term, table), values > stump.tree_.threshold[0]) for term in terms)


def mixed_table():
    random = np.random.default_rng(3)
    job = TextColumn(
        "job", random.integers(-1, 9, 600, np.int32), tuple("ABCDEFGHI"), spelling=Spelling(True)
    )
    others = table_of(
        x=random.choice([-7, 0, 1, 2, 3, np.nan], 600), stage=random.choice(STAGES, 600).tolist()
    )
    return Table.of([job, *others]), random.random(600) < np.linspace(0, 1, 9)[job.codes]


def test_the_least_share_of_rows_binds_every_kind_of_condition():
    table, positive = mixed_table()
    weights = np.arange(600) % 3

    def offered(share):
        limits = Constraints(order={"stage": STAGES}, special={"x": ("-7",)}, min_weight_fraction_leaf=share)
        return candidate_terms(table, positive, HypothesisClass(constraints=limits, level_sets=True), weights)

    wide = [term for term in offered(0) if 150 <= weights[holds_in(term, table)].sum() <= 450]
    assert offered(0.25) == wide and {term.column for term in wide} == set(table.names)


def test_the_matrix_and_the_chains_agree_with_scoring():
    table, positive = mixed_table()
    limits = Constraints(order={"stage": STAGES}, special={"x": ("-7",)})
    hypothesis = HypothesisClass(max_intercept=3, constraints=limits, level_sets=True)
    terms = candidate_terms(table, positive, hypothesis)
    terms += [Term("job", "in", levels=("a", "c", "z")), Term("job", "=", "z"), Term("x", ">", "-8")]
    terms.append(Term("x", "any", parts=(Term("x", "<", "1"), Term("job", "=", "b"))))
    planes = term_matrix(table, positive, terms, hypothesis).planes
    truths = np.array([holds_in(term, table) for term in terms])
    assert np.array_equal(np.unpackbits(planes.view(np.uint8), axis=1, count=600, bitorder="little"), truths)
    keys = chain_keys(terms)
    pairs = [(a, b) for a, b in combinations(range(len(terms)), 2) if keys[a] and keys[a] == keys[b]]
    assert {terms[a].op for a, _ in pairs} == {"in", ">", "<=", ">=", "<"}
    assert all((truths[a] <= truths[b]).all() or (truths[a] >= truths[b]).all() for a, b in pairs)


def test_a_raw_term_on_noughts_and_ones_still_leaves_out_its_code():
    term = Term("x", "times", excluding=("1",))
    matrix = term_matrix(table_of(x=[0, 1]), np.arange(2) > 0, [term], HypothesisClass())
    assert matrix.numbers.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "labels",
    [
        ("<20", "20-29", "30–39", "100+"),
        ("<5k", "5-10k", "10k-20k", ">20k"),
        ("[0, 10)", "[10, 20)", "[100, inf)"),
        ("(-inf, -2.5]", "(-2.5, 1e+03]"),
        ("Under 18 years", "18 to 64 years", "65 years and over"),
        ("0", "1", "2-5", "6 or more"),
        ("$0-$9,999", "$10,000-$49,999", "$50,000+"),
        ("≤1 year", "2-5 years"),
    ],
)
def test_bands_are_put_in_order(labels):
    assert band_order(sorted(labels)) == band_order(labels[::-1]) == labels


@pytest.mark.parametrize(
    "labels",
    [
        ("20-29", "30-39", "unknown"),
        ("20-29", "25-34"),
        ("<5", "<10"),
        ("1", "2", "3"),
        ("2020-01", "2021-02"),
        ("<6 months", "7-9 years"),
        ("$1-5", "€6-9"),
        ("1,5-2,5", "3-4"),
        ("1-2", "1 to 2"),
        ("20-29",),
        ("9" * 400, "1-2"),
    ],
)
def test_doubtful_labels_have_no_order(labels):
    assert band_order(labels) is None
