import pickle
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from pactron import DiscretePerceptron, PactronWarning, load
from pactron.base.errors import DataError, InfeasibleError, UsageError


@pytest.fixture(scope="module")
def clinic():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 90, 300),
            "dose": np.where(random.random(300) < 0.2, np.nan, random.uniform(0, 2, 300).round(1)),
            "ward": random.choice(["north", "south", "east"], 300),
            "smoker": random.random(300) < 0.4,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D"),
        }
    )
    ill = ((frame.age > 60) | (frame.ward == "east")) ^ (random.random(300) < 0.05)
    return frame, pd.Series(np.where(ill, "unwell", "fine"), name="state")


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@parametrize_with_checks([DiscretePerceptron(max_terms=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
def test_names_of_columns_are_checked():
    check_dataframe_column_names_consistency("DiscretePerceptron", DiscretePerceptron(max_terms=1))


def test_pandas_and_polars_give_the_same_model_which_survives_files_and_pickles(clinic, tmp_path):
    frame, y = clinic
    clf = DiscretePerceptron(max_terms=2).fit(frame, y)
    polars = pl.DataFrame({name: frame[name].to_numpy() for name in frame}, nan_to_null=True)
    clf.model_.save(tmp_path / "card.json")

    assert [term.text for term in clf.terms_] == ["age > 60", "ward = east"]
    assert clf.feature_names_in_.tolist() == list(frame) and clf.classes_.tolist() == ["fine", "unwell"]
    assert clone(clf).fit(polars, pl.Series("state", y.tolist())).model_ == clf.model_
    assert load(tmp_path / "card.json") == pickle.loads(pickle.dumps(clf)).model_ == clf.model_
    assert (clf.predict(polars) != y).sum() == clf.train_errors_ == clf.lower_bound_ == clf.objective_
    assert not hasattr(clf, "coef_")


def test_a_pipeline_with_sparse_output_in_a_parallel_grid_search(clinic):
    frame, y = clinic
    wards = frame[["ward"]].assign(old=frame.age > 60)
    pipeline = make_pipeline(OneHotEncoder(), DiscretePerceptron())
    search = GridSearchCV(
        pipeline, {"discreteperceptron__max_terms": [1, 2]}, cv=2, n_jobs=2, error_score="raise"
    )
    search.fit(wards, y)
    assert search.best_params_ == {"discreteperceptron__max_terms": 2} and search.best_score_ > 0.9


def test_a_clone_shares_a_client_and_a_pickle_keeps_its_address():
    client = SimpleNamespace(scheduler=SimpleNamespace(address="tcp://127.0.0.1:1"), lock=threading.Lock())
    clf = DiscretePerceptron(scheduler=client)
    assert clone(make_pipeline(clf))[0].scheduler is client
    assert pickle.loads(pickle.dumps(clf)).scheduler == "tcp://127.0.0.1:1" and clf.scheduler is client


def test_raw_coefficients_give_the_scores():
    X = np.random.default_rng(0).integers(-5, 6, (200, 4))
    clf = DiscretePerceptron(numeric="raw").fit(X, X @ [2, 0, -3, 0] > 1)
    assert clf.train_errors_ == 0
    assert (X @ clf.coef_[0] + clf.intercept_[0] == clf.decision_function(X)).all()
    assert clone(clf).fit(sparse.csr_array(X), X @ [2, 0, -3, 0] > 1).model_ == clf.model_


def test_three_species_get_two_cards_and_one_certificate():
    X, y = load_iris(return_X_y=True)
    clf = DiscretePerceptron(max_terms=2).fit(X, y)
    assert [card.label for card in clf.model_.cards] == [0, 2]
    assert clf.certificate_.errors == clf.train_errors_ == (clf.predict(X) != y).sum() <= 5
    for label in range(3):
        given = clf.predict(X) == label
        assert clf.predict_proba(X[given])[0] == pytest.approx(
            np.bincount(y[given], minlength=3) / given.sum(), abs=0.03
        )


def test_counts_are_repeated_rows(clinic):
    frame, y = clinic
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(len(y)), counts))
    counted = DiscretePerceptron(max_terms=2, independent=True).fit(frame, y, counts=counts)
    repeated = DiscretePerceptron(max_terms=2, independent=True).fit(frame.iloc[rows], y.iloc[rows])
    assert (counted.terms_, counted.certificate_) == (repeated.terms_, repeated.certificate_)
    assert counted.model_.risk == repeated.model_.risk


def test_own_cuts_and_levels_are_the_only_ones_tried(clinic):
    limits = {"cuts": {"AGE": [50, 65.5], "seen": pd.Timestamp("2021-01-01")}, "levels": {"ward": "North"}}
    clf = DiscretePerceptron(max_terms=3, required=["age", "ward", "seen"], **limits).fit(*clinic)
    assert {term.value for term in clf.terms_} - {"50", "65.5"} == {"north", "2021-01-01"}
    assert clf.model_.hypothesis.constraints.cuts == {"age": ("50", "65.5"), "seen": ("2021-01-01",)}


def test_a_condition_needs_its_share_of_the_weight_on_both_sides():
    X = pd.DataFrame({"ward": ["rare"] * 7 + ["north"] * 50 + ["south"] * 43})

    def errors(share, **arguments):
        clf = DiscretePerceptron(1, min_weight_fraction_leaf=share, false_negative_cost=1)
        return clf.fit(X, X.ward == "rare", **arguments).train_errors_

    with pytest.warns(PactronWarning, match="every training row"):
        assert (errors(0.07), errors(0.071)) == (0, 7)
    assert errors(0.071, sample_weight=1 + (X.ward == "rare")) == 0


def test_a_search_that_is_cut_short_warns():
    random = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="not proven optimal"):
        clf = DiscretePerceptron(time_limit=0).fit(random.normal(size=(400, 30)), random.integers(0, 2, 400))
    assert clf.status_ == "time_limit" and clf.lower_bound_ < clf.train_errors_


def test_one_answer_for_everyone_points_to_costs():
    X, y = np.tile([[0], [1], [1], [1], [1]], (20, 1)), np.tile([0, 0, 0, 0, 1], 20)
    with pytest.warns(PactronWarning, match="answers 0 for every training row.*false_negative_cost"):
        DiscretePerceptron().fit(X, y)
    assert DiscretePerceptron(false_negative_cost=4).fit(X, y).predict([[0], [1]]).tolist() == [0, 1]


def test_constraints_that_cannot_be_met_raise_an_error_that_pickles(clinic):
    clf = (
        DiscretePerceptron(max_terms=1, positive="unwell")
        .fit(*clinic)
        .set_params(min_sensitivity=1, min_specificity=1)
    )
    with pytest.raises(InfeasibleError) as refusal:
        clf.fit(*clinic)
    assert pickle.loads(pickle.dumps(refusal.value)).status == "infeasible"
    assert not hasattr(clf, "terms_")


@pytest.mark.parametrize(
    "options, words",
    [
        ({"max_terms": -1}, "max_terms"),
        ({"max_terms": 2.5}, "max_terms"),
        ({"max_terms": "many"}, "None or 'auto'"),
        ({"max_weight": True}, "max_weight"),
        ({"max_intercept": -1}, "max_intercept"),
        ({"numeric": "bins"}, "cuts, steps or raw"),
        ({"confidence": 95}, "confidence"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"prespecified": "no"}, "True or False"),
        ({"prespecified": True, "max_terms": "auto"}, "not prespecified"),
        ({"points": ["age"]}, "dict"),
        ({"points": {"age": "up"}}, "such as 1:3"),
        ({"points": {"age": (0.5, 2)}}, "such as 1:3"),
        ({"points": {"age": (3, 1)}}, "empty"),
        ({"points": {"age": (1, 9)}}, "beyond max_weight"),
        ({"points": {"age": "+", "Age": "-"}}, "twice"),
        ({"required": [1]}, "column names"),
        ({"term_limits": {"age": -1}}, "term_limits"),
        ({"cuts": {"ward": [1]}}, "holds text"),
        ({"cuts": {"age": [float("inf")]}}, "like 2.5"),
        ({"cuts": {"seen": ["2020-13-01"]}}, "like 2024-01-31"),
        ({"levels": {"age": [1]}}, "give it cuts"),
        ({"min_sensitivity": 80}, "min_sensitivity"),
        ({"certified_minimums": True}, "needs min_sensitivity"),
        ({"certified_minimums": True, "min_sensitivity": 0.5, "holdout": 0.3}, "holdout"),
        ({"class_weight": "auto"}, "balanced"),
        ({"class_weight": {"ill": 2}}, "the classes are 'fine', 'unwell'"),
        ({"class_weight": {"fine": -2}}, "class_weight"),
        ({"class_weight": "balanced", "false_negative_cost": 2}, "give one"),
        ({"term_price": -1}, "term_price"),
        ({"holdout": 1}, "holdout"),
        ({"random_state": -1}, "random_state"),
        ({"positive": "neither"}, "positive must be"),
        ({"steps": {"*": 0}}, "above 0"),
        ({"steps": {"*": 1}, "cuts": {"*": [1]}}, "not both"),
    ],
)
def test_bad_options_are_named_in_one_line(clinic, options, words):
    with pytest.raises(UsageError, match=words) as refusal:
        DiscretePerceptron(**options).fit(*clinic)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"sample_weight": [1, -1, 1]}, "negative"),
        ({"sample_weight": [1, np.nan, 1]}, "missing"),
        ({"sample_weight": [1, np.inf, 1]}, "infinity"),
        ({"sample_weight": ["a", "b", "c"]}, "numbers"),
        ({"counts": [1, 0.5, 1]}, "whole numbers"),
        ({"counts": [1, 0, 1]}, "only one class"),
        ({"groups": ["a", None, "b"]}, "no group"),
        ({"groups": [1, 2]}, "each of the 3 rows"),
    ],
)
def test_bad_vectors_are_refused(arguments, words):
    with pytest.raises(DataError, match=words):
        DiscretePerceptron().fit([[1], [2], [3]], [0, 1, 0], **arguments)
