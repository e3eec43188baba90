"""The least share of a bin holds of the printed card, and the card is the best that meets it."""

import re
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import pactron
from pactron import DiscretePerceptron, RiskScore
from pactron.candidates.bin_sizes import with_enough_rows
from pactron.candidates.offered import candidate_terms
from pactron.core.cards import Card, Term
from pactron.core.claims import sealed
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.scoring import holds_in
from pactron.search.problem import LogLoss, Problem, SearchSettings
from pactron.training import constraints, train
from pactron.verification.membership import breaches
from tests.effort import seeds
from tests.search.log_loss_oracle import least_losses
from tests.search.running import find_best_card

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")
ROWS, SHARE, LEVELS = 200, 0.125, tuple("abcde")


def table_and_labels(seed):
    """Each value has a risk of its own, and the rare ones at the ends are the most telling."""
    random = np.random.default_rng(seed)
    x = random.choice(6, ROWS, p=[0.07, 0.25, 0.25, 0.08, 0.15, 0.2])
    job = random.choice(6, ROWS, p=[0.3, 0.25, 0.2, 0.07, 0.04, 0.14])
    signal = np.array([3, -1, 1, -3, 1, 0])[x] + np.array([-1, -2, -1, 4, 4, 0])[job] * (seed % 2)
    table = Table.of(
        [
            NumberColumn("x", np.array([1, 2, 3, 4, -9, np.nan])[x]),
            TextColumn("job", np.where(job == 5, -1, job).astype(np.int32), LEVELS),
        ]
    )
    return table, signal + random.normal(size=ROWS) > 0


def bins_are_large(terms, table, weights):
    """Straight from the cells: ranges between the cuts, and the levels that meet the same conditions."""
    least = SHARE * weights.sum()
    on_x, on_job = ([term for term in terms if term.column == name] for name in ("x", "job"))
    x, job = table["x"].values, table["job"].codes
    ends = [-np.inf, *sorted({float(term.value) for term in on_x if term.op in (">", "<=")}), np.inf]
    ordinary = (x != -9) | (not any(term.excluding or term.op == "==" for term in on_x))
    sizes = [weights[ordinary & (low < x) & (x <= high)].sum() for low, high in pairwise(ends)]
    by_truths = Counter()
    truths = np.array([holds_in(term, table) for term in on_job]).reshape(-1, ROWS).T
    for row in np.flatnonzero(job >= 0):
        by_truths[tuple(truths[row])] += weights[row]
    return min([*sizes, *by_truths.values()]) >= least


KINDS = {
    "plain": {},
    "codes": {"special": {"x": ("-9",)}},
    "order": {"order": {"job": LEVELS}},
    "sets": {},
    "cuts": {"cuts": {"x": ("1", "2.2", "2.7", "3", "9")}},
}


@pytest.mark.parametrize("log_loss", [None, LogLoss(1, 1)], ids=["errors", "log_loss"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", seeds([1, 2], 3))
def test_the_search_and_verify_agree_with_enumeration(seed, kind, log_loss):
    table, positive = table_and_labels(seed)
    weights = np.random.default_rng(seed).integers(1, 4, ROWS) if seed == 2 else np.ones(ROWS, np.int64)
    limits = Constraints(max_columns=2, min_weight_fraction_leaf=SHARE, leaf_binds_bins=True, **KINDS[kind])
    hypothesis = HypothesisClass(3, 1, constraints=limits, level_sets=kind == "sets")
    problem = Problem(table, positive, hypothesis, counts=weights, log_loss=log_loss)
    terms = candidate_terms(table, positive, hypothesis, weights, criterion=problem.objective.criterion)
    truths, lines, refused = np.array([holds_in(term, table) for term in terms], float), [], 0
    for chosen in (each for size in range(4) for each in combinations(range(len(terms)), size)):
        card = Card(tuple(replace(terms[place], points=1) for place in chosen), 0)
        is_allowed = bins_are_large(card.terms, table, weights)
        assert is_allowed == (not any(breaches(card, hypothesis, table, terms, weights=weights)))
        refused += not is_allowed
        for points in product((-1, 1), repeat=len(chosen)) if is_allowed else ():
            lines.append(np.bincount(np.array(chosen, int), points, len(terms)))
    scores = np.array(lines) @ truths
    if log_loss:
        best = least_losses(scores, positive, weights * 1.0, (np.array(lines) ** 2).sum(axis=1)).min()
    else:
        best = min((((scores > limit) != positive) @ weights).min() for limit in range(-4, 4))
    result = find_best_card(problem, SearchSettings(None))
    assert refused and result.status == "optimal" and bins_are_large(result.card.terms, table, weights)
    assert result.value * (log_loss.value_unit if log_loss else 1) == pytest.approx(best, rel=1e-8)


def loans():
    """The few highest debts all default, and missing cells would make up the share of that side."""
    random = np.random.default_rng(0)
    debt = np.where(random.random(600) < 0.12, np.nan, random.integers(0, 1000, 600))
    return pd.DataFrame({"debt": debt}), (debt > 975) | (random.random(600) < 0.05)


def said(model):
    return " ".join(model.to_text(details=True).split())


def test_printed_ranges_hold_their_share_and_a_stored_model_keeps_its_own_rule():
    X, y = loans()
    model = RiskScore(max_columns=1, max_terms=2, min_weight_fraction_leaf=0.05).fit(X, y).model_
    assert min(map(float, re.findall(r"([\d.]+)%\n", str(model).partition("predicts")[0]))) >= 5
    assert "each bin holds at least 5% of the rows, except a bin of missing cells" in said(model)
    assert model.verify(X, y, optimality=True)

    thin = Card((Term("debt", "<=", "975", -1),), 0)
    table, hypothesis = Table.of([NumberColumn("debt", X.debt.to_numpy())]), model.hypothesis
    earlier = replace(hypothesis, constraints=replace(hypothesis.constraints, leaf_binds_bins=False))
    terms = [replace(thin.terms[0], points=0)]
    assert "has a bin of 'debt' with" in next(breaches(thin, hypothesis, table, terms))
    assert not list(breaches(thin, earlier, table, terms))
    assert "each bin holds" not in said(sealed(replace(model, hypothesis=earlier)))


def test_a_checkpoint_resumes_under_the_rule_that_it_was_made_with(monkeypatch, tmp_path):
    X, y = loans()
    estimator = RiskScore(max_columns=1, min_weight_fraction_leaf=0.05, checkpoint=tmp_path / "search")
    with monkeypatch.context() as earlier:
        earlier.setattr(train, "least_rows_for_term", lambda *_: None)
        earlier.setattr(train.CheckedOptions, "is_risk_score_on_cuts", False)
        earlier.setattr(
            constraints, "Constraints", lambda **of: Constraints(**of | {"leaf_binds_bins": False})
        )
        cards = estimator.fit(X, y).model_.cards
    with pytest.warns(pactron.PactronWarning, match="let rare levels and bins onto the card"):
        model = estimator.fit(X, y).model_
    assert model.cards == cards and "each bin holds" not in said(model) and model.verify(X, y)


@pytest.mark.parametrize("columns", [None, 1])
def test_a_starting_term_that_is_too_rare_must_change(columns):
    X, y = loans()
    start = DiscretePerceptron(1, cuts={"debt": [975]}).fit(X, y)
    options = {"near": start, "max_columns": columns, "min_weight_fraction_leaf": 0.05}
    model = RiskScore(max_changes=1, **options).fit(X, y).model_
    assert "975" not in [term.value for term in model.cards[0].terms] and model.verify(X, y)
    with pytest.raises(pactron.InfeasibleError):
        RiskScore(max_changes=0, **options).fit(X, y)


def test_the_kind_says_what_the_search_enforced():
    X, y = loans()
    start = DiscretePerceptron(1, max_weight=9, points={"debt": (9, 9)}, cuts={"debt": [975]}).fit(X, y)
    assert "A range of points is mirrored" in said(start.model_)
    near = said(RiskScore(near=start, max_changes=1, cuts={"debt": [500]}).fit(X, y).model_)
    assert "new whole points from -9 to 9" in near and "binds only new terms" in near
    costly = DiscretePerceptron(1, class_weight="balanced", min_weight_fraction_leaf=0.1).fit(X, y)
    assert "10% of the rows, weighted by the cost of an error" in said(costly.model_)
    assert "prints them with the other sign" in said(RiskScore(1, pdo=20).fit(X, y).model_)


@pytest.mark.parametrize("least", [1, 14, 15, 60, 150])
@pytest.mark.parametrize("counted", [False, True])
def test_a_cut_is_offered_if_both_sides_have_enough_recorded_rows(least, counted):
    cells = np.repeat([1, 2, 3, 4, np.nan], [14, 46, 80, 15, 45])
    counts = np.resize([1, 3], ROWS) if counted else np.ones(ROWS, np.int64)
    cuts = [Term("x", op, str(cut)) for op in (">", "<=") for cut in range(5)]
    sides = {str(cut): min(counts[cells > cut].sum(), counts[cells <= cut].sum()) for cut in range(5)}
    table, limits = Table.of([NumberColumn("x", cells)]), Constraints(least_bin_rows=least)
    offered = with_enough_rows(cuts, table, None, counts if counted else None, limits)
    assert offered == [term for term in cuts if sides[term.value] >= least]
