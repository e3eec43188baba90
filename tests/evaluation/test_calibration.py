"""Calibration's intervals and curve, against R's and against the spread of the estimates between samples."""

import json
from decimal import Decimal

import msgspec
import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from pactron import Term, parse
from pactron.core.labels import FollowUp
from pactron.core.population import Population
from pactron.core.record import RiskBand
from pactron.core.scales import Logistic
from pactron.core.scoring import Scores
from pactron.evaluation.measures import calibration_of
from pactron.evaluation.scored_rows import ScoredRows
from tests.evaluation.cards import card, model_of, risk_score, rows
from tests.evaluation.cohorts import HORIZON, cohort

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

MODEL = model_of([Term("x", "times", None, Decimal("0.5"))], -1, logistic=Logistic(1.5, -0.4))


def bent_rows(count):
    """The true risk bends away from the model's, and each group has a level of its own."""
    random = np.random.default_rng(0)
    x, groups = random.normal(1.5, 1.6, count).round(2), np.arange(count) % 40
    true = expit(0.5 * x + 0.08 * x**2 - 1.5 + random.normal(0, 0.5, 40)[groups])
    return (
        pl.DataFrame({"x": x}),
        (random.random(count) < true).astype(int),
        random.integers(1, 9, count),
        groups,
    )


X, y, WEIGHTS, GROUPS = bent_rows(900)
RISKS = MODEL.risks(X)

# From R 4.5.3, by `glm`: y on the log odds, on their offset, on that of the log risk (Poisson), and on
# `rcspline.eval` of rms 8.1.1, read at risks of 1.3%, 41% and 89%. The covariances are `vcov`, and those of
# sandwich 3.1.3: `sandwich`, and `vcovCL` with t on 39 degrees of freedom.
IN_R = {
    "plain": (
        (0.6904216, 0.9859302, 0.2319468, 0.530296, 1.205033, 1.122975, 1.293088),
        (0.1332681, 0.04692353, 0.3244144, 0.4686824, 0.4121336, 0.5260471, 0.9350472, 0.8416775, 0.974989),
    ),
    "sample_weight": (
        (0.6558249, 1.002949, 0.1600201, 0.5091674, 1.177694, 1.086074, 1.277044),
        (0.1140284, 0.03214462, 0.3327802, 0.4557529, 0.3923287, 0.5206454, 0.9306888, 0.8127108, 0.9764987),
    ),
    "groups": (
        (0.68577, 0.9905818, 0.2167429, 0.5454999, 1.205033, 1.119535, 1.297061),
        (0.1332681, 0.0516229, 0.3028111, 0.4686824, 0.4252888, 0.5125548, 0.9350472, 0.8582097, 0.9716226),
    ),
}


def figures(found):
    intervals = (*found.slope_interval, *found.intercept_interval)
    return (*intervals, found.observed_expected, *found.observed_expected_interval)


def on_curve(found, risks=(0.013, 0.41, 0.89)):
    return [end for at in found.curve if at.predicted in risks for end in (at.observed, at.low, at.high)]


@pytest.mark.parametrize("design", IN_R)
def test_the_intervals_and_the_curve_are_those_of_r(design):
    options = {"sample_weight": {design: WEIGHTS}, "groups": {design: GROUPS}}.get(design, {})
    found = MODEL.evaluate(X, y, **options).calibration
    assert figures(found) == pytest.approx(IN_R[design][0], abs=1e-6)
    assert on_curve(found) == pytest.approx(IN_R[design][1], abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.1}])
def test_counts_are_repeated_rows(options):
    repeated = np.repeat(np.arange(len(y)), WEIGHTS)
    counted = MODEL.evaluate(X, y, counts=WEIGHTS, independent=True, **options).calibration
    written_out = MODEL.evaluate(X[repeated], y[repeated], independent=True, **options).calibration
    assert figures(counted) == pytest.approx(figures(written_out))
    assert np.allclose(
        *([msgspec.structs.astuple(at) for at in each.curve] for each in (counted, written_out))
    )


TRUE_RISKS = expit(np.linspace(-2.5, 1.5, 9))


def drawn(design, random, count=600):
    """Rows whose true risks are `TRUE_RISKS`, in a population where each is as common."""
    ranks, scores = random.integers(0, 9, count), Scores(np.arange(9), 0)
    chances = random.random(count)
    if design == "groups":
        groups = np.arange(count) // 5
        return ScoredRows(scores, ranks, chances[groups] < TRUE_RISKS[ranks], groups=groups)
    if design == "case-control":
        ill, well = (
            random.choice(9, count // 2, p=each / each.sum()) for each in (TRUE_RISKS, 1 - TRUE_RISKS)
        )
        population = Population(prevalence=TRUE_RISKS.mean())
        return ScoredRows(scores, np.append(ill, well), np.arange(count) < count // 2, population=population)
    if design == "weights":
        ill = chances < TRUE_RISKS[ranks]
        weights = np.where(ill & (ranks > 3), 4.0, 1.0)
        return ScoredRows(scores, ranks, ill, weights=weights).take(random.random(count) < 1 / weights)
    event, leaving = np.log1p(-chances) / np.log1p(-TRUE_RISKS[ranks]), random.uniform(0, 1.3, count)
    times = np.minimum(np.minimum(event, leaving), 1)
    follow_up = FollowUp(1.0, times, leaving == times, np.zeros(count, bool))
    return ScoredRows(scores, ranks, event == times, follow_up=follow_up).weighted_for_censoring()


@pytest.mark.parametrize("design", ["groups", "case-control", "weights", "censored"])
def test_an_interval_is_as_wide_as_its_estimate_varies(design):
    random, z = np.random.default_rng(2), norm.ppf(0.975)
    found = [calibration_of(drawn(design, random), TRUE_RISKS, 0.95, curve=True) for _ in range(250)]
    for name, ideal in (("slope", 1), ("intercept", 0), ("observed_expected", 1)):
        values = np.array([getattr(each, name) for each in found])
        low, high = np.array([getattr(each, f"{name}_interval") for each in found]).T
        assert np.sqrt(np.mean((high - low) ** 2)) / (2 * z) == pytest.approx(values.std(), rel=0.12), name
        assert np.mean((low < ideal) & (ideal < high)) > 0.9, name
    assert np.mean([at.low < at.predicted < at.high for each in found for at in each.curve]) > 0.9


def test_the_curve_takes_fewer_knots_where_no_spline_is_finite():
    cells = pl.DataFrame({"x": np.repeat([0.0, 1, 2, 3], 150)})
    ill = np.concatenate([np.arange(150) < events for events in (0, 40, 80, 150)]).astype(int)
    curve = MODEL.evaluate(cells, ill, independent=True).calibration.curve
    assert len(curve) > 10 and all(0 < at.low < at.observed < at.high < 1 for at in curve)
    assert max(at.high - at.low for at in curve) < 0.3


def test_a_score_that_most_rows_share_leaves_the_curve_free_to_bend():
    risks, sizes = np.array([0.2, 0.5, 0.3, 0.3, 0.6]), [8000, 400, 400, 400, 400]
    cells = pl.DataFrame({"x": np.repeat(np.arange(5.0), sizes)})
    ill = np.concatenate([np.arange(size) < risk * size for risk, size in zip(risks, sizes, strict=True)])
    curve = MODEL.evaluate(cells, ill.astype(int), independent=True).calibration.curve
    smooth = np.interp(
        MODEL.risks(cells.unique().sort("x")),
        *zip(*((at.predicted, at.observed) for at in curve), strict=True),
    )
    assert smooth == pytest.approx(risks, abs=0.05)


def test_many_distinct_risks_are_pooled_without_harm():
    random = np.random.default_rng(3)
    risks = np.sort(expit(random.normal(size=30_000)))
    scored = ScoredRows(Scores(np.arange(30_000), 0), np.arange(30_000), random.random(30_000) < risks)
    found = calibration_of(scored, risks, 0.95)
    fitted = expit(logit(risks) + found.intercept)
    assert found.intercept_interval == pytest.approx(
        norm.interval(0.95, found.intercept, (fitted @ (1 - fitted)) ** -0.5), abs=1e-6
    )


BANDS = ((-2, -2, 0.0), (-1, 0, 0.3), (1, 2, 0.6), (3, 4, 1.0))
CERTAIN = card(risk=tuple(RiskBand(low, high, 0, 0, risk, risk, risk) for low, high, risk in BANDS))


@pytest.mark.parametrize("as_column", [False, True])
def test_a_rivals_risks_of_0_and_1_drop_no_row_in_silence(as_column):
    cells, ill = rows(400, 5)
    rival, risks = CERTAIN, CERTAIN.risks(cells)
    found = risk_score().evaluate(cells, ill, against=risks if as_column else rival)
    comparison, certain = found.comparison, np.isin(risks, (0, 1))
    assert ill[risks == 0].any() and not ill[risks == 1].all()
    assert (comparison.rows, comparison.certain_rows) == (400, (0, certain.sum()))
    assert comparison.briers[1] == pytest.approx(np.mean((risks - ill) ** 2))
    assert comparison.observed_expected[1] == pytest.approx(ill.sum() / risks.sum())
    inner = rival.evaluate(cells.filter(~certain), ill[~certain]).calibration
    assert comparison.calibration_slopes[1] == pytest.approx(inner.slope)
    for row in comparison.net_benefit:
        worth = np.where(ill, 1, -row.risk / (1 - row.risk))
        assert row.rival_net_benefit == pytest.approx(worth @ (risks >= row.risk) / 400)
    assert f"rival's slope and intercept leave out {certain.sum()} rows" in " ".join(str(found).split())
    for each in (found, rival.evaluate(cells, ill)):
        json.dumps(each.as_json(), allow_nan=False, default=str)


@pytest.mark.parametrize(("cut", "rates"), [("risk>=0", (1, 0)), ("risk>1", (0, 1))])
def test_a_decision_threshold_of_0_or_1_keeps_every_row(cut, rates):
    cells, ill = rows(400, 5)
    found = risk_score().evaluate(cells.with_columns(risk=CERTAIN.risks(cells)), ill, against=cut)
    comparison = found.comparison
    assert (comparison.rows, comparison.sensitivities[1], comparison.specificities[1]) == (400, *rates)
    assert [row.rival_net_benefit for row in comparison.net_benefit] == pytest.approx(
        [row.treat_all * rates[0] for row in comparison.net_benefit]
    )
    json.dumps(found.as_json(), allow_nan=False, default=str)


def test_two_that_treat_all_have_one_net_benefit_whatever_the_censoring():
    table, _ = cohort(1, 800)
    risks = 0.2 + 0.15 * table.stage
    model = parse("+1 if smoker > -1\nThreshold: 1")
    found = model.evaluate(
        table, table.status, time="years", horizon=HORIZON, against=risks, independent=True
    )
    row = found.comparison.net_benefit[0]
    assert [row.net_benefit, row.rival_net_benefit] == pytest.approx([row.treat_all] * 2)
