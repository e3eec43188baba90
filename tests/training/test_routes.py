"""Automatic sizes, certified minimums, groups, holdouts, the time limit and Ctrl-C."""

import signal
from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import pactron.search.find
from pactron import DiscretePerceptron, PactronWarning
from pactron.base.errors import DataError, InfeasibleError
from pactron.core.specs import coarse_columns
from pactron.search.problem import Progress
from pactron.tables.memory.arrays import as_table
from pactron.terminal import showing_progress
from pactron.training.fitter import CardFitter
from pactron.training.searches import ProgressLabel, show_search


def votes(rows, seed=0, noise=0.1):
    """The majority of three of six yes/no columns."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 6)) < 0.5
    return X, (X[:, :3].sum(axis=1) >= 2) ^ (random.random(rows) < noise)


@pytest.fixture
def searches(monkeypatch):
    """The problem and effort of each search, with `after` free to change a result."""
    real = pactron.search.find.find_best_card

    class Log(list):
        def after(self, result):
            return result

    log = Log()

    def logged(problem, settings):
        log.append((problem, settings))
        return log.after(real(problem, settings))

    monkeypatch.setattr(pactron.search.find, "find_best_card", logged)
    return log


def test_an_automatic_size_has_the_lowest_bound_on_its_path():
    X, y = votes(600)
    clf = DiscretePerceptron(max_terms="auto").fit(X, y)
    bounds = [DiscretePerceptron(max_terms=size).fit(X, y).certificate_.error_upper for size in range(1, 6)]
    assert [step.error_upper for step in clf.model_.size_path] == bounds
    assert clf.certificate_.error_upper == min(bounds)
    assert clf.model_.hypothesis.max_terms == len(clf.terms_) == 3
    assert clf.model_.verify(X, y, optimality=True).optimality == "confirmed"


def test_an_automatic_size_goes_on_while_it_gains():
    X = np.random.default_rng(0).random((4000, 7)) < 0.2
    assert len(DiscretePerceptron(max_terms="auto").fit(X, X.any(axis=1)).terms_) == 7


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("options", [{}, {"min_specificity": 0.2}, {"prespecified": True}])
def test_certified_minimums_bind_the_certificate(options, grouped):
    X, y = votes(3000, noise=0.12)
    arguments = {"groups": np.arange(3000) // 2} if grouped else {}
    on_training = DiscretePerceptron(max_terms=3, min_sensitivity=0.85, **options).fit(X, y, **arguments)
    certified = DiscretePerceptron(**{**on_training.get_params(), "certified_minimums": True}).fit(
        X, y, **arguments
    )

    assert (
        on_training.certificate_.rates.sensitivity_lower
        < 0.85
        <= certified.certificate_.rates.sensitivity_lower
    )
    assert certified.certificate_.rates.specificity_lower >= 0.2
    assert certified.model_.training.confusion[1][0] <= certified.model_.proofs[0].max_false_negatives
    assert certified.model_.verify(X, y, **arguments, optimality=True).optimality == "confirmed"


@pytest.mark.parametrize(
    "rows, minimums, status",
    [
        (30, (0.99, None), "infeasible"),
        (600, (0.9, 0.9), "infeasible"),
        (600, (0.8, 0.8), "no_feasible_found"),
    ],
)
def test_certified_minimums_are_called_infeasible_only_with_a_proof(rows, minimums, status):
    clf = DiscretePerceptron(
        3, min_sensitivity=minimums[0], min_specificity=minimums[1], certified_minimums=True
    )
    with pytest.raises(InfeasibleError) as refusal:
        clf.fit(*votes(rows))
    assert refusal.value.status == status


def test_certified_minimums_allow_for_a_fixed_start_being_cheaper_than_a_constant():
    X, y = votes(600)
    text = DiscretePerceptron(3).fit(*votes(600, seed=1)).model_.editable()
    start = pactron.parse(text)
    free = DiscretePerceptron(near=start, max_changes=1).fit(X, y).certificate_
    reached = {
        "min_sensitivity": free.rates.sensitivity_lower - 0.001,
        "min_specificity": free.rates.specificity_lower - 0.001,
    }
    bound = DiscretePerceptron(near=start, max_changes=1, certified_minimums=True, **reached).fit(X, y)
    assert bound.certificate_ == free


def test_held_out_groups_never_reach_a_search(searches):
    X, y = votes(400)
    groups = np.arange(400) // 4
    X = np.column_stack([X, groups])
    clf = DiscretePerceptron("auto", holdout=0.25, forbidden=["x6"], alternatives=1).fit(X, y, groups=groups)

    seen = {tuple(problem.table["x6"].values) for problem, _ in searches}
    assert len(seen) == 1 and set(np.unique(next(iter(seen)), return_counts=True)[1]) == {4}
    assert (clf.model_.training.rows, clf.certificate_.rows, clf.certificate_.method) == (300, 25, "holdout")
    assert clf.model_.verify(X, y, groups=groups)


def test_a_holdout_counts_the_errors_that_training_does_not():
    X, y = votes(300)
    whole, split = (DiscretePerceptron(holdout=share).fit(X, y) for share in (None, 0.3))
    assert split.train_errors_ + split.certificate_.errors == (split.predict(X) != y).sum()
    assert not split.notes_ and split.certificate_.rows == 90
    X, y = np.random.default_rng(0).normal(size=(200, 8)).round(2), y[:200]
    assert "holdout" in DiscretePerceptron(3).fit(X, X[:, :3].max(axis=1) > 0.77).notes_[0]
    assert whole.certificate_.rows == 300


def test_runs_of_equal_rows_get_no_bound_unless_there_are_groups(recwarn):
    X, y = (np.repeat(part, 10, axis=0) for part in votes(60))
    DiscretePerceptron(3).fit(X, y, groups=np.arange(600) // 10)
    assert not recwarn
    with pytest.warns(PactronWarning, match="Nothing is certified. The rows seem related"):
        assert DiscretePerceptron(3).fit(X, y).certificate_ is None


def test_searches_share_one_time_limit(searches):
    searches.after = lambda result: replace(result, seconds=searches[-1][1].time_limit)
    clf = DiscretePerceptron(3, time_limit=1000, size_path=True, weight_path=True, alternatives=2).fit(
        *votes(300)
    )
    assert len(searches) > 4 and min(settings.time_limit for _, settings in searches) > 10
    assert clf.search_seconds_ == pytest.approx(1000, rel=0.01)


def test_a_better_card_from_the_path_replaces_an_unproven_one(searches):
    X, y = votes(300)
    poor = DiscretePerceptron(2, forbidden=["x0", "x1", "x2"], required=["x4", "x5"]).fit(X, y)
    searches.clear()

    def cut_short(result):
        fields = {
            "card": poor.model_.cards[0],
            "value": poor.train_errors_,
            "lower_bound": 0,
            "proven_terms": 0,
        }
        return replace(result, status="time_limit", covered=0.1, **fields) if len(searches) == 1 else result

    searches.after = cut_short
    with pytest.warns(PactronWarning, match="time limit"):
        clf = DiscretePerceptron(3, size_path=True).fit(X, y)
    assert clf.train_errors_ == clf.objective_ == clf.model_.size_path[0].errors < poor.train_errors_
    assert clf.status_ == "time_limit" and clf.model_.verify(X, y)


def test_ctrl_c_between_searches_keeps_the_model_and_starts_no_more(searches, monkeypatch):
    solve = CardFitter.solve

    def then_interrupt(*arguments):
        found = solve(*arguments)
        signal.raise_signal(signal.SIGINT)
        return found

    monkeypatch.setattr(CardFitter, "solve", then_interrupt)
    with pytest.warns(PactronWarning, match="interrupted"):
        clf = DiscretePerceptron(3, alternatives=3).fit(*votes(300))
    assert (len(searches), clf.status_, clf.model_.alternatives) == (1, "optimal", ())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_in_a_list_still_gives_every_class_its_card(searches):
    X, _ = votes(300)
    y = X[:, :3].sum(axis=1)

    def interrupt_the_fifth(result):
        if len(searches) != 5:
            return result
        signal.raise_signal(signal.SIGINT)
        return replace(result, status="interrupted")

    searches.after = interrupt_the_fifth
    with pytest.warns(PactronWarning, match="interrupted"):
        clf = DiscretePerceptron(3).fit(X, y)
    assert (len(clf.model_.cards), clf.status_) == (3, "interrupted")
    assert [settings.time_limit for _, settings in searches[5:]] == [0, 0]


def test_ctrl_c_before_any_card_is_raised(searches):
    searches.after = lambda result: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        DiscretePerceptron().fit(*votes(50))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e25])
def test_long_floats_are_described_as_if_every_cell_were_spelled_out(scale):
    X = np.random.default_rng(0).normal(size=(300, 2)) * scale
    X[:9, 0], X[9, 1] = np.nan, 0
    model = DiscretePerceptron(2).fit(X, (X > 0).all(axis=1)).model_
    assert len(model.columns) == 2 and model.columns == coarse_columns(model, as_table(X))


def test_a_card_that_no_rows_reach_still_meets_the_constraints():
    X, y = np.array([[0, 1], [1, 0], [1, 1], [1, 1]]), [0, 1, 2, 3]
    weights = [1, 1, 0, 0]
    clf = DiscretePerceptron(2, numeric="raw", required=["x1"]).fit(X, y, sample_weight=weights)
    assert all("x1" in [term.column for term in card.terms] for card in clf.model_.cards)
    assert (clf.objective_, clf.status_) == (0, "optimal")
    assert clf.model_.verify(X, y, sample_weight=weights, optimality=True)
    with pytest.raises(InfeasibleError, match="Card 2") as refusal:
        clf.set_params(numeric="cuts").fit(X, y, sample_weight=weights)
    assert refusal.value.status == "no_feasible_found"


def test_only_long_searches_show_progress_and_only_when_asked(capsys):
    task = ProgressLabel("Searching", "cost", Fraction(1, 4))
    for wanted, seconds in ((True, 0.0), (False, 3.0), (True, 3.0)):
        with showing_progress(wanted):
            show_search(task, Progress(seconds, 10, 0, 2, 0.5))
    assert capsys.readouterr().err == "Searching, 3 s: cost 2.5, 50.0% covered, proven to 2 terms\n"


def test_a_stopped_search_is_confirmed_only_in_part(searches):
    X, y = votes(300)
    searches.after = lambda result: replace(
        result, status="time_limit", lower_bound=1, proven_terms=1, covered=0.1
    )
    with pytest.warns(PactronWarning, match="time limit"):
        model = DiscretePerceptron(3).fit(X, y).model_
    searches.after = lambda result: result
    assert model.verify(X, y, optimality=True).optimality == "confirmed_in_part"


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("learner", [{"max_terms": 1}, {"bits": 2}, {"learner": "perceptron"}])
def test_each_learner_blames_the_holdout_if_the_earlier_rows_have_one_class(learner):
    days = np.arange(100)
    sizes = np.random.default_rng(0).integers(0, 9, 100)
    rows = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "size": sizes, "y": (days > 90) * 1})
    with pytest.raises(DataError, match="earlier ones hold only one class"):
        pactron.fit(rows, "y", date="day", independent=True, **learner)
