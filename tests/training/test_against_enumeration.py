"""Options go in as a user gives them, and the result is compared with trying every card."""

from fractions import Fraction

import numpy as np
import pytest

from pactron import DiscretePerceptron, PactronWarning
from pactron.base.errors import InfeasibleError
from tests.effort import seeds
from tests.training.enumeration import least_cost, small_table

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")


def exact(number):
    return Fraction(repr(float(number)))


def raw(**options):
    return DiscretePerceptron(
        **{"max_terms": 2, "max_weight": 2, "numeric": "raw", "time_limit": None, **options}
    )


def random_costs(random, y):
    """Options, arguments of `fit`, and what they should make an error on each row cost."""
    options, arguments, costs = {}, {}, [Fraction(1)] * len(y)
    if random.random() < 0.4:
        arguments["counts"] = random.integers(1, 5, len(y))
    if random.random() < 0.6:
        arguments["sample_weight"] = random.uniform(0.5, 3, len(y)).round(random.choice([0, 1, 20]))
    for vector in arguments.values():
        costs = [cost * exact(factor) for cost, factor in zip(costs, vector, strict=True)]
    totals = [sum(cost for cost, label in zip(costs, y, strict=True) if label == code) for code in (0, 1)]
    given, prices = [
        ({}, [1, 1]),
        ({"class_weight": "balanced"}, [sum(totals) / (2 * total) for total in totals]),
        ({"class_weight": {1: 2.5}}, [1, Fraction(5, 2)]),
        ({"false_positive_cost": 0.3, "false_negative_cost": 0.1}, [Fraction(3, 10), Fraction(1, 10)]),
    ][random.integers(4)]
    options.update(given, term_price=random.choice([0, 0, 0.4, 1.5]))
    return options, arguments, [cost * prices[label] for cost, label in zip(costs, y, strict=True)]


def random_constraints(random, y, counts):
    def found(wrong, label):
        return Fraction(int(counts[~wrong & (y == label)].sum()), int(counts[y == label].sum()))

    offers = [
        ({"points": {"x0": "+", "x1": (-2, -1)}}, lambda w, _: w[0] >= 0 and w[1] <= 0),
        ({"required": ["x1"]}, lambda w, _: w[1] != 0),
        ({"forbidden": "last"}, lambda w, _: w[2] == 0),
        ({"term_limits": {("x0", "x1"): 1}}, lambda w, _: not (w[0] and w[1])),
        ({"min_sensitivity": 0.8}, lambda _, wrong: found(wrong, 1) >= Fraction(4, 5)),
        ({"min_specificity": 0.7}, lambda _, wrong: found(wrong, 0) >= Fraction(7, 10)),
    ]
    chosen = [offer for offer in offers if random.random() < 0.35]
    options = {name: value for given, _ in chosen for name, value in given.items()}
    return options, lambda weights, wrong: all(test(weights, wrong) for _, test in chosen)


@pytest.mark.parametrize("seed", range(60))
def test_costs_and_constraints(seed):
    random = np.random.default_rng(seed)
    X, y = small_table(seed)
    options, arguments, costs = random_costs(random, y)
    constraints, admits = random_constraints(random, y, arguments.get("counts", np.ones(len(y), int)))
    best = least_cost(X, y == 1, 2, 2, costs, exact(options["term_price"]), admits)
    clf = raw(**options, **constraints)
    if best is None:
        with pytest.raises(InfeasibleError) as refusal:
            clf.fit(X, y, **arguments)
        assert refusal.value.status == "infeasible"
        return

    clf.fit(X, y, **arguments)

    wrong = clf.predict(X) != y
    achieved = sum(np.array(costs)[wrong]) + len(clf.terms_) * exact(options["term_price"])
    tolerance = Fraction(clf.model_.proofs[0].tolerance)
    assert clf.status_ == "optimal" and admits(clf.coef_[0], wrong)
    assert best <= achieved <= best + tolerance and tolerance < 1e-9
    assert clf.objective_ == pytest.approx(float(achieved), rel=1e-14)
    assert float(best) - 1e-9 <= clf.lower_bound_ <= float(best)
    assert str(clf.model_.verify(X, y, **arguments, optimality=True)).splitlines()[1] == (
        "Optimality was rechecked: a new search confirms what the model claims."
    )


def test_a_minimum_rate_is_rounded_in_exact_fractions():
    assert int(35 * (1 - 0.8)) == 6
    X, y = np.repeat([[0], [0], [1]], [100, 7, 28], axis=0), np.repeat([0, 1, 1], [100, 7, 28])
    assert raw(min_sensitivity=0.8).fit(X, y).train_errors_ == 7
    assert raw(min_sensitivity=np.float32(0.8)).fit(X, y).train_errors_ == 7
    assert raw(min_sensitivity=0.8000001).fit(X, y).train_errors_ == 100


@pytest.mark.parametrize("seed", seeds(range(3), 6))
def test_paths_and_alternatives(seed):
    X, y = small_table(seed, rows=60)
    model = raw(max_terms=3, max_weight=3, size_path=True, weight_path=True, alternatives=4).fit(X, y).model_

    assert [(step.max_terms, step.errors) for step in model.size_path] == [
        (size, least_cost(X, y == 1, size, 3)) for size in (1, 2, 3)
    ]
    assert [(step.max_weight, step.errors) for step in model.weight_path] == [
        (most, least_cost(X, y == 1, 3, most)) for most in (1, 2, 3)
    ]
    for other in model.alternatives:
        kept = [column for column in range(3) if f"x{column}" not in other.without]
        assert other.errors == least_cost(X[:, kept], y == 1, 3, 3)
    spared = {name for other in model.alternatives for name in other.without}
    assert spared >= {term.column for term in model.terms}
    assert len({model.cards, *(other.cards for other in model.alternatives)}) == len(model.alternatives) + 1
    assert model.verify(X, y, optimality=True).optimality == "confirmed"


@pytest.mark.parametrize("seed", range(10))
def test_each_card_of_a_list_is_the_best_after_those_before_it(seed):
    X, y = small_table(seed, rows=50, classes=3 + seed % 2)
    weights = np.random.default_rng(seed).integers(1, 4, len(y))
    clf = raw().fit(X, y, sample_weight=weights)

    left = np.ones(len(y), bool)
    for card, proof, scores in zip(clf.model_.cards, clf.model_.proofs, clf.model_.scores(X).T, strict=True):
        assert proof.objective.value == least_cost(X[left], y[left] == card.label, 2, 2, weights[left])
        left &= (scores <= 0) & (y != card.label)
    assert clf.objective_ == weights[clf.predict(X) != y].sum() > 0
    assert (clf.status_, clf.lower_bound_) == ("optimal_per_card", 0)
    assert (clf.classes_[clf.decision_function(X).argmax(axis=1)] == clf.predict(X)).all()
    assert clf.model_.verify(X, y, sample_weight=weights, optimality=True).optimality == "confirmed"


def test_weights_that_are_rounded_away_leave_a_true_lower_bound_and_a_warning():
    X, y = small_table(3)
    weights = np.r_[1e40, np.ones(len(y) - 1)]
    with pytest.warns(PactronWarning) as caught:
        clf = raw().fit(X, y, sample_weight=weights)
    best = least_cost(X, y == 1, 2, 2, [exact(weight) for weight in weights])
    assert any("rounded away" in str(warning.message) for warning in caught)
    assert clf.lower_bound_ <= best and clf.objective_ - clf.model_.proofs[0].tolerance <= best
