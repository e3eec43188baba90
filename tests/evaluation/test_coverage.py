"""Whole fits on draws from finite populations, where every true risk is known exactly.

A bound may fail in a share 1 − confidence of the draws. These bounds have much slack, so the tests here
catch a missing charge; the sums in tests/theory/test_code.py catch a small one.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy.stats import binom

from pactron.core.columns import Table
from pactron.core.record import Sampling
from pactron.core.scoring import predict_codes
from pactron.evaluation.certify import certify_holdout
from pactron.evaluation.evaluate import validate
from pactron.search.problem import SearchSettings
from pactron.tables.memory.samples import as_sample
from pactron.theory.binomial import error_upper
from pactron.training.checked_options import CheckedOptions
from pactron.training.train import train
from tests.effort import SLOW
from tests.evaluation.tables import labels_of, table_of

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")

CONFIDENCE, DRAWS, PEOPLE = 0.9, 30, 5000
MOST_FAILURES = binom.isf(0.01, DRAWS, 1 - CONFIDENCE)


@dataclass(frozen=True)
class Population:
    """Equally likely rows, with the chance `chances[row, label]` of each label."""

    table: Table
    chances: np.ndarray

    def labels(self, rows, random):
        codes = (random.random((len(rows), 1)) > self.chances[rows].cumsum(axis=1)[:, :-1]).sum(axis=1)
        return labels_of(codes, self.chances.shape[1])

    def sample(self, size, random, **vectors):
        rows = random.integers(self.table.rows, size=size)
        return as_sample(self.table.take(rows), self.labels(rows, random), **vectors)

    def joint(self, model):
        """The true `[actual][predicted]` shares."""
        predicted = np.eye(self.chances.shape[1])[predict_codes(model, self.table)]
        return self.chances.T @ predicted / self.table.rows

    def risk(self, model):
        return 1 - np.trace(self.joint(model))

    def rates_fail(self, model, rates, costs=None):
        joint = self.joint(model)
        specificity, sensitivity = np.diag(joint) / joint.sum(axis=1)
        share = joint[1].sum() if rates.prevalence is None else rates.prevalence
        hits, misses = share * sensitivity, share * (1 - sensitivity)
        cleared, alarms = (1 - share) * specificity, (1 - share) * (1 - specificity)
        holds = [
            sensitivity >= rates.sensitivity_lower,
            specificity >= rates.specificity_lower,
            1 - (sensitivity + specificity) / 2 <= rates.balanced_error_upper,
        ]
        if costs is not None:
            holds.append(costs[0] * alarms + costs[1] * misses <= rates.expected_cost_upper)
        if rates.prevalence is not None:
            holds.append(hits >= rates.positive_predictive_lower * (hits + alarms))
            holds.append(cleared >= rates.negative_predictive_lower * (cleared + misses))
        return not all(holds)


def two_classes(table, chance):
    return Population(table, np.column_stack([1 - chance, chance]))


@cache
def coin_flips(columns=8):
    values = np.random.default_rng(0).normal(size=(columns, PEOPLE)).round(2)
    return two_classes(
        table_of(**{f"x{index}": row for index, row in enumerate(values)}), np.full(PEOPLE, 0.5)
    )


@cache
def clinic(shift=0.0):
    """Numbers with missing cells that matter, a yes/no column, and text with many rare levels."""
    random = np.random.default_rng(1)
    age, dose = random.integers(20, 90, PEOPLE), random.gamma(2, 1, PEOPLE).round(1)
    dose[random.random(PEOPLE) < 0.15] = np.nan
    smoker, site = random.random(PEOPLE) < 0.3, np.minimum(random.zipf(1.5, PEOPLE), 60)
    logit = (age - 55) / 8 + 1.5 * smoker + 2 * np.isnan(dose) + 2 * (site % 3 == 2) - 1.3 + shift
    table = table_of(age=age, dose=dose, smoker=smoker, site=[f"the site numbered {each}" for each in site])
    return two_classes(table, 1 / (1 + np.exp(-logit)))


@cache
def readings():
    x, z = np.random.default_rng(2).integers(-9, 10, (2, PEOPLE))
    return two_classes(table_of(x=x, z=z), np.where(2 * x - z > 1, 0.85, 0.15))


def fit(sample, **options):
    options = {"max_terms": 2, "confidence": CONFIDENCE, **options}
    return train(
        sample, CheckedOptions(**{"objective": "errors", **options}), SearchSettings(time_limit=None)
    ).model


def draws(count=DRAWS):
    return (np.random.default_rng([7, seed]) for seed in range(count))


def check(population, models, useful=0.5):
    """The bounds hold often enough, and are low enough to mean something."""
    assert sum(population.risk(model) > model.certificate.error_upper for model in models) <= MOST_FAILURES
    assert np.mean([model.certificate.error_upper for model in models]) < useful
    if population.chances.shape[1] == 2:
        costs = models[0].training.sampling.class_costs
        failed = sum(population.rates_fail(model, model.certificate.rates, costs) for model in models)
        assert failed <= MOST_FAILURES


@cache
def cards_for_coin_flips():
    samples = [coin_flips(30).sample(100, random) for random in draws()]
    return samples, [fit(sample, confidence=0.95) for sample in samples]


def test_coin_flips_are_not_certified_below_a_half_even_after_a_refit_with_the_cards_own_terms():
    samples, models = cards_for_coin_flips()
    refits = []
    for sample, model in zip(samples, models, strict=True):
        terms = model.cards[0].terms
        cuts = {term.column: [each.value for each in terms if each.column == term.column] for term in terms}
        others = [name for name in sample.names if name not in cuts]
        refits.append(fit(sample, confidence=0.95, required=list(cuts), forbidden=others, cuts=cuts))
    for fits in (models, refits):
        assert np.mean([model.certificate.error_upper >= 0.5 for model in fits]) >= 0.95


def test_the_simulation_catches_a_certificate_whose_cost_is_removed():
    population, (_, models) = coin_flips(30), cards_for_coin_flips()
    uncharged = [error_upper(model.certificate.errors, 100, math.log(20)) for model in models]
    failures = sum(population.risk(model) > bound for model, bound in zip(models, uncharged, strict=True))
    assert failures > 3 * MOST_FAILURES


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_terms": "auto"},
        {"numeric": "steps"},
        {"numeric": "raw"},
        {"prespecified": True, "cuts": {"age": [40, 50, 60]}},
        {"false_negative_cost": 4},
        {"class_weight": "balanced"},
        {"holdout": 0.3},
    ],
    ids=lambda options: "-".join(options) or "default",
)
def test_rare_levels_and_missing_cells(options):
    check(clinic(), [fit(clinic().sample(300, random), **options) for random in draws()])


def test_a_level_that_one_row_holds_is_not_taken_for_knowledge():
    people = two_classes(table_of(name=[f"person {row % 150}" for row in range(300)]), np.full(300, 0.5))
    check(people, [fit(people.sample(40, random), max_terms=3) for random in draws()], useful=1)


def test_the_prespecified_class_of_the_paper():
    options = {"numeric": "raw", "max_weight": 4, "max_intercept": 4, "prespecified": True}
    models = [fit(readings().sample(150, random), **options) for random in draws()]
    assert all(model.certificate.cost_nats == pytest.approx(math.log(578)) for model in models)
    check(readings(), models, useful=0.3)


@pytest.mark.parametrize(("tail", "useful"), [(0.5, 1), (20, 0.8)])
def test_weights_that_owe_nothing_to_the_rows_cost_trials_and_leave_the_population(tail, useful):
    samples = [clinic().sample(200, random, sample_weight=1 + random.pareto(tail, 200)) for random in draws()]
    models = [fit(sample) for sample in samples]
    assert all(model.certificate.trials < 200 for model in models)
    check(clinic(), models, useful=useful)


def test_aggregated_rows():
    def aggregated(random):
        sample = readings().sample(600, random)
        cells = np.column_stack([*(column.values for column in sample.table), sample.labels.codes])
        _, rows, counts = np.unique(cells, axis=0, return_index=True, return_counts=True)
        return as_sample(sample.table.take(rows), sample.labels.take(rows), counts=counts)

    samples = list(map(aggregated, draws()))
    check(readings(), [fit(sample) for sample in samples], useful=0.35)
    check(readings(), [fit(sample, holdout=0.3) for sample in samples], useful=0.35)


def test_rates_survive_case_control_sampling():
    population = clinic(shift=-6.0)
    prevalence = population.chances[:, 1].mean()
    assert prevalence < 0.1

    def cases_and_controls(random):
        rows = [random.choice(PEOPLE, 200, p=chance / chance.sum()) for chance in population.chances.T]
        return as_sample(population.table.take(np.concatenate(rows)), labels_of(np.repeat([0, 1], 200)))

    models = [
        fit(cases_and_controls(random), prevalence=prevalence, false_negative_cost=2) for random in draws()
    ]
    failed = sum(population.rates_fail(model, model.certificate.rates, (1, 2)) for model in models)
    assert failed <= MOST_FAILURES
    assert np.mean([model.certificate.rates.sensitivity_lower for model in models]) > 0.6


def test_a_certified_minimum_sensitivity_is_met_in_truth():
    options = {"min_sensitivity": 0.7, "certified_minimums": True}
    models = [fit(clinic().sample(400, random), **options) for random in draws()]
    assert all(model.certificate.rates.sensitivity_lower >= 0.7 for model in models)
    assert (
        sum((joint := clinic().joint(model))[1, 1] < 0.7 * joint[1].sum() for model in models)
        <= MOST_FAILURES
    )


def test_several_classes():
    table = clinic().table
    likeliest = np.where(table["smoker"].codes == 1, 0, np.where(table["age"].values > 55, 2, 1))
    population = Population(table, 0.06 + 0.82 * np.eye(3)[likeliest])
    check(population, [fit(population.sample(250, random)) for random in draws()], useful=0.4)


@pytest.mark.parametrize("holdout", [None, 0.4])
def test_repeated_visits_break_the_bound_unless_they_are_grouped(holdout):
    def visits(random, grouped):
        people = coin_flips().sample(30, random)
        rows = np.repeat(np.arange(30), random.integers(10, 40, 30))
        return as_sample(people.table.take(rows), people.labels.take(rows), groups=rows if grouped else None)

    check(coin_flips(), [fit(visits(random, True), holdout=holdout) for random in draws()], useful=0.9)
    naive = [fit(visits(random, False), holdout=holdout, independent=True) for random in draws(15)]
    assert sum(model.certificate.error_upper < 0.5 for model in naive) > MOST_FAILURES


def test_a_holdout_bound_fails_nearly_as_often_as_it_may_and_no_more():
    population, sampling = clinic(), Sampling(confidence=0.8, new_rows=True)
    model = fit(population.sample(300, np.random.default_rng(0)))
    samples = [population.sample(500, random) for random in draws(500)]
    found = [certify_holdout(model, sample, sample.described(sampling)) for sample in samples]
    # The gate and the other measures take nearly all of an evaluation's time.
    for sample, certificate in zip(samples if SLOW else samples[:20], found, strict=False):
        assert validate(model, sample, sampling).certificate == certificate
    risk = population.risk(model)
    assert 60 < sum(risk > each.error_upper for each in found) <= binom.isf(0.01, 500, 0.2)
    assert 50 < sum(population.rates_fail(model, each.rates) for each in found) <= binom.isf(0.01, 500, 0.2)
