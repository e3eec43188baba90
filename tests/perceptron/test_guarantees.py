import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pactron import Perceptron
from pactron.perceptron.guarantees import Layout, all_certificates
from pactron.perceptron.inputs import Form
from pactron.perceptron.learning import Settings, learn
from pactron.perceptron.rows import dense_rows
from pactron.theory.binomial import error_upper

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::pactron.PactronWarning"
)

GRID = np.array(list(product(range(-5, 6), repeat=2)))
ABOVE = (GRID @ [2, -3] + 1 > 0).astype(int)
CHOICES = math.log(4 * 2 * 2 * 2)  # Four claims, no column dropped, none unusual, and the positive class.


def draw(seed, rows, noise=0.0, truth=ABOVE):
    random = np.random.default_rng(seed)
    points = random.integers(0, len(truth), rows)
    return points, np.where(
        random.random(rows) < noise, random.integers(0, truth.max() + 1, rows), truth[points]
    )


def true_error(predicted, truth, noise):
    return (1 - noise) * np.mean(predicted != truth) + noise * truth.max() / (truth.max() + 1)


def test_the_compression_bound_is_the_binomial_one_for_the_rows_that_caused_updates():
    points, y = draw(0, 2000, truth=(GRID[:, 0] > 0).astype(int))
    clf = Perceptron(trace=True).fit(GRID[points] / 3, y)
    used, certificate = len(set(clf.trace_[0].rows)), clf.certificate_
    cost = math.log(math.comb(2000, used) * (used + 1) * (used + 2)) + CHOICES
    expected = 1 - math.exp(-(cost + math.log(20)) / (2000 - used))
    offered = [offer for offer in offers(GRID[points] / 3, y) if offer.method == "compression"]
    assert offered[0].error_upper == pytest.approx(expected, rel=1e-6)
    assert certificate.error_upper <= offered[0].error_upper


def offers(X, y, **options):
    weights, start = options.pop("weights", None), options.pop("start", None)
    classes, width = len(set(y)), X.shape[1]
    learned = learn(dense_rows(X), y, classes, Settings(**options), weights, start)
    return list(all_certificates(learned, Layout(width, width, width), y, classes, 0, 0.95))


@pytest.mark.parametrize(
    ("scale", "options", "methods"),
    [
        (1, {}, {"compression", "updates"}),
        (10, {"variant": "pocket"}, {"compression", "updates"}),
        (3, {}, {"compression"}),
        (1, {"shuffle": True}, {"updates"}),
        (3, {"shuffle": True}, set()),
        (1, {"max_iter": 1}, {"updates"}),
        (3, {"max_iter": 1}, set()),
        (1, {"variant": "averaged"}, set()),
        (1, {"start": np.array([[2.0, -3, 1]])}, set()),
        (1, {"weights": np.arange(200.0) % 2 + 1}, set()),
    ],
)
def test_each_bound_is_offered_only_where_its_argument_holds(scale, options, methods):
    points, y = draw(1, 200)
    assert {offer.method for offer in offers(GRID[points] / scale, y, **options)} == {"halfspaces", *methods}


@pytest.mark.parametrize("scale", [1, 10, 3, 7])
def test_the_rows_that_caused_updates_alone_repeat_the_run(scale):
    for seed in range(10):
        points, y = draw(seed, 150)
        X = GRID[points] / scale
        whole = Perceptron(trace=True).fit(X, y)
        used = np.unique(whole.trace_[0].rows)
        assert whole.converged_
        assert Perceptron().fit(X[used], y[used]).model_.cards == whole.model_.cards


def test_no_order_of_the_rows_breaks_the_mistake_bound():
    for seed in range(20):
        points, y = draw(seed, 40)
        fits = [Perceptron(shuffle=True, random_state=order).fit(GRID[points] / 10, y) for order in range(5)]
        assert max(fit.n_updates_ for fit in fits) <= min(fit.mistake_bound_ for fit in fits)


def test_the_costs_of_all_layouts_add_up_to_at_most_one():
    columns, forms_of_a_column = 6, 60
    total = sum(
        forms_of_a_column**unusual
        * math.comb(len(kept), unusual)
        * math.exp(-Layout(columns, len(kept), 0, (Form(),) * unusual).nats)
        for size in range(columns + 1)
        for kept in combinations(range(columns), size)
        for unusual in range(size + 1)
    )
    assert 0.5 < total <= 1


def wide_world():
    """Forty features, of which the first decides by a wide margin."""
    random = np.random.default_rng(0)
    points = random.integers(-1, 2, (3000, 40))
    points[:, 0] = random.choice([-4, 4], 3000)
    return points, (points[:, 0] > 0).astype(int)


def rare_levels():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"ward": random.integers(0, 24, 900).astype(str), "x": random.integers(0, 3, 900) / 2}
    )
    return frame.assign(ward="a" + frame.ward, x=frame.x.where(frame.x > 0)), random.integers(0, 2, 900)


WIDE, WIDE_TRUTH = wide_world()
WORLDS = {
    "separable": (GRID, ABOVE, 0.0, 150, {}, "halfspaces"),
    "wide": (WIDE / 3, WIDE_TRUTH, 0.0, 100, {}, "compression"),
    "wide, shuffled": (WIDE, WIDE_TRUTH, 0.0, 100, {"shuffle": True}, "updates"),
    "wide, stopped": (WIDE, WIDE_TRUTH, 0.01, 200, {"max_iter": 1, "variant": "pocket"}, "updates"),
    "noisy, averaged": (GRID, ABOVE, 0.3, 300, {"max_iter": 5, "variant": "averaged"}, "halfspaces"),
    "coin flips": (WIDE, WIDE_TRUTH, 1.0, 60, {"max_iter": 30}, "halfspaces"),
    "three classes": (GRID, np.digitize(GRID[:, 0], [-2, 2]), 0.1, 400, {"max_iter": 5}, "halfspaces"),
    "rare levels": (*rare_levels(), 1.0, 120, {"max_iter": 30, "variant": "pocket"}, "halfspaces"),
}


@pytest.mark.parametrize("world", WORLDS)
def test_certificates_hold_in_simulation_and_would_not_without_their_cost(world):
    population, truth, noise, rows, options, method = WORLDS[world]
    draws, confidence = 40, 0.9
    failures = uncharged_failures = 0
    methods = []
    for seed in range(draws):
        points, y = draw(seed, rows, noise, truth)
        clf = Perceptron(confidence=confidence, **options).fit(population.take(points, axis=0), y)
        risk = true_error(clf.predict(population), truth, noise)
        failures += risk > clf.certificate_.error_upper
        uncharged_failures += risk > error_upper(clf.train_errors_, rows, -math.log(1 - confidence))
        methods.append(clf.certificate_.method)
        assert noise == 1 or clf.certificate_.error_upper < 1
    allowed = stats.binom.ppf(0.99, draws, 1 - confidence)
    assert failures <= allowed
    assert method in methods
    if noise == 1:
        assert uncharged_failures > allowed
