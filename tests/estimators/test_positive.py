import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, recall_score

from pactron import DataError, DiscretePerceptron, PactronWarning, UsageError, fit, load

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
    assert "positive=&#39;died&#39;" in model.report()


def test_a_guessed_class_is_named_only_where_it_matters():
    with pytest.raises(UsageError, match="which of 'died' and 'survived'") as raised:
        DiscretePerceptron(1, min_sensitivity=0.5).fit(X, Y)
    assert raised.value.options == ("min_sensitivity", "positive")
    with pytest.raises(UsageError, match="which of '2' and '1'"):
        fit(X.assign(outcome=np.where(Y == "died", 2, 1)), "outcome", pdo=20)
    with pytest.warns(PactronWarning, match="positive label is 'worse'"):
        DiscretePerceptron(1, min_sensitivity=0.5).fit(X, Y.replace("died", "worse"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        DiscretePerceptron(2).fit(X, Y)
        DiscretePerceptron(2, min_sensitivity=0.5).fit(X, Y == "died")


def test_a_label_left_among_the_features_is_refused():
    with pytest.raises(DataError, match="'outcome', which is the label"):
        DiscretePerceptron(1).fit(X.assign(outcome=Y), Y)
    assert DiscretePerceptron(1).fit(X, Y.rename("a")).status_ == "optimal"  # It only has the name.


def test_a_fresh_random_state_is_kept_so_that_the_model_verifies():
    models = [DiscretePerceptron(1, holdout=0.3, random_state=None).fit(X, Y).model_ for _ in range(2)]
    assert models[0].training.sampling.seed != models[1].training.sampling.seed
    assert all(model.verify(X, Y) for model in models)
