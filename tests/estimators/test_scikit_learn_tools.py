import pickle

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from pactron import DiscretePerceptron, PactronWarning, Perceptron

_RANDOM = np.random.default_rng(0)
UNIT = _RANDOM.permutation(np.repeat(np.arange(12), 20))
X = _RANDOM.normal(size=(12, 3))[UNIT] + _RANDOM.normal(0, 0.01, (240, 3))
Y = _RANDOM.random(240) < np.resize([0.15, 0.85], 12)[UNIT]


def test_groups_are_routed_to_the_certificate():
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(DiscretePerceptron(), {"max_terms": [1]}, cv=GroupKFold(2))
        assert search.fit(X, Y, groups=UNIT).best_estimator_.certificate_.rows == 12
        pipeline = make_pipeline(DiscretePerceptron(1))
        folds = cross_validate(
            pipeline, X, Y, cv=GroupKFold(2), params={"groups": UNIT}, return_estimator=True
        )
    assert [each[-1].certificate_.rows for each in folds["estimator"]] == [6, 6]


def test_without_routing_the_rows_themselves_give_a_warning():
    with pytest.warns(PactronWarning, match="metadata routing"):
        search = GridSearchCV(DiscretePerceptron(), {"max_terms": [1]}, cv=GroupKFold(2)).fit(
            X, Y, groups=UNIT
        )
    assert search.best_estimator_.model_.cautions


def test_the_smallest_positive_threshold_reproduces_predict():
    random = np.random.default_rng(1)
    flags = random.integers(0, 2, (200, 2))
    y = flags.all(axis=1) ^ (random.random(200) < 0.1)
    clf = DiscretePerceptron(2).fit(flags, y)
    fixed = FixedThresholdClassifier(clf, threshold=1e-300, response_method="decision_function").fit(flags, y)
    assert (clf.decision_function(flags) == 0).any() and (fixed.predict(flags) == clf.predict(flags)).all()


@pytest.mark.parametrize("estimator", [DiscretePerceptron(2), Perceptron(max_iter=3)])
def test_a_pickle_from_before_an_option_gets_its_default(estimator):
    expected = estimator.get_params()
    del estimator.confidence
    assert pickle.loads(pickle.dumps(estimator)).get_params() == expected
