import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, recall_score

from pactron import DataError, DiscretePerceptron, Perceptron, RiskScore, UsageError, fit, load

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(0, 10, (400, 3)), columns=["a", "b", "c"])
Y = pd.Series(np.where(X.a + X.b + RANDOM.normal(0, 3, 400) > 13, "died", "survived"), name="outcome")


def test_the_named_class_is_the_one_protected_and_scikit_learn_still_reads_the_scores(tmp_path):
    clf = DiscretePerceptron(2, positive="died", min_sensitivity=0.95).fit(X, Y)
    predicted = clf.predict(X)
    assert (
        recall_score(Y, predicted, pos_label="died")
        >= 0.95
        > recall_score(Y, predicted, pos_label="survived")
    )
    assert clf.classes_.tolist() == ["died", "survived"]
    assert (clf.classes_[(clf.decision_function(X) > 0).astype(int)] == predicted).all()
    assert get_scorer("roc_auc")(clf, X, Y) > 0.7
    assert clf.predict_proba(X)[Y == "died", 0].mean() > (Y == "died").mean()

    clf.model_.save(tmp_path / "card.json")
    model = load(tmp_path / "card.json")
    assert ((model.decision_function(X) > 0) == (predicted == "died")).all()
    assert model.verify(X, Y, optimality=True)
    assert "positive=&#x27;died&#x27;" in model.report()


@pytest.mark.parametrize("estimator", [DiscretePerceptron, RiskScore])
def test_a_word_for_the_event_is_positive_wherever_it_sorts(estimator):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        clf = estimator(2, min_sensitivity=0.9).fit(X, Y)
    assert clf.model_.classes[1] == "died" and clf.classes_.tolist() == ["died", "survived"]
    assert recall_score(Y, clf.predict(X), pos_label="died") >= 0.9
    assert clf.predict_proba(X)[Y == "died", 0].mean() > (Y == "died").mean()


def test_the_coefficients_still_give_the_decision_function():
    clf = DiscretePerceptron(2, numeric="raw").fit(X, Y)
    assert np.allclose(X @ clf.coef_[0] + clf.intercept_, clf.decision_function(X))


@pytest.mark.parametrize("names", [("north", "south"), ("south", "north"), (1, 2), (2, 1)])
@pytest.mark.parametrize(
    "sided",
    [{"min_sensitivity": 0.5}, {"pdo": 20}, {"false_negative_cost": 2}, {"points": {"a": "+"}}],
    ids=lambda options: next(iter(options)),
)
def test_an_option_with_a_side_never_rests_on_a_guess(names, sided):
    y = np.where(Y == "died", *names)
    for attempt in (
        lambda: DiscretePerceptron(1, **sided).fit(X, y),
        lambda: fit(X.assign(y=y), "y", **sided),
    ):
        with pytest.raises(UsageError, match="is the event") as raised, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attempt()
        assert raised.value.options == (*sided, "positive")


@pytest.mark.parametrize("estimator", [DiscretePerceptron(2), Perceptron(max_iter=2)])
@pytest.mark.filterwarnings("ignore")
def test_zones_and_a_prevalence_need_a_guess_confirmed(estimator):
    y = np.where(Y == "died", 2, 1)
    model, later = estimator.fit(X[:200], y[:200]).model_, (X[200:], y[200:])
    with pytest.raises(UsageError, match="is the event"):
        model.threshold(*later, min_sensitivity=0.3)
    with pytest.raises(UsageError, match="is the event"):
        model.evaluate(*later, prevalence=0.1)
    with pytest.raises(UsageError, match="fit it again"):
        model.evaluate(*later, prevalence=0.1, positive=1)
    assert model.evaluate(*later, prevalence=0.1, positive=2).rows == model.evaluate(*later).rows == 200


def test_a_label_left_among_the_features_is_refused():
    with pytest.raises(DataError, match="'outcome', which is the label"):
        DiscretePerceptron(1).fit(X.assign(outcome=Y), Y)
    assert DiscretePerceptron(1).fit(X, Y.rename("a")).status_ == "optimal"  # It only has the name.


def test_a_fresh_random_state_is_kept_so_that_the_model_verifies():
    models = [DiscretePerceptron(1, holdout=0.3, random_state=None).fit(X, Y).model_ for _ in range(2)]
    assert models[0].training.sampling.seed != models[1].training.sampling.seed
    assert all(model.verify(X, Y) for model in models)
