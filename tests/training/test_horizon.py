"""Fits of the risk by a horizon: against enumeration, R's survival and cmprsk, and known true risks."""

import json
import math
import os
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import binom

import pactron
from pactron.base.errors import DataError, UsageError
from tests.evaluation.cohorts import CARD, HORIZON, cohort, incidence

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

SAMPLES = 200 if os.environ.get("PACTRON_SLOW") else 15
FOLLOWED = {"time": "years", "horizon": HORIZON}
FLAGS = ("--target", "status", "--time", "years", "--horizon", HORIZON, "--jobs", 1)


def fitted(table, **options):
    return pactron.fit(table, "status", **{"cross_validate": False, "n_jobs": 1, **FOLLOWED, **options})


@pytest.fixture(scope="module")
def table():
    return cohort(4, 1500, censoring="blind", competing=0.05)[0]


@pytest.fixture(scope="module")
def model(table):
    return fitted(table, competing=2, holdout=0.4, rule_out=0.5)


# R 4: survival's coxph with Breslow's ties and survfit, and cmprsk's crr. The risks are by times 2 and 5.
@pytest.mark.parametrize(
    ("competing", "slope", "risks", "overall"),
    [
        (
            0,
            0.392508527,
            [[0.11209, 0.22945, 0.57094], [0.32058, 0.57147, 0.93613]],
            (0.62927318, 0.57470399, 0.68389008),
        ),
        (0.08, 0.325536266, [[0.12229, 0.22129, 0.48530], [0.28191, 0.47007, 0.81479]], (0.52514003,)),
    ],
)
def test_a_typed_card_gets_the_risks_that_r_gives(competing, slope, risks, overall):
    table, _ = cohort(11, 400, censoring="blind", competing=competing, digits=3)
    model = pactron.parse(CARD, table, table.status, competing=2, independent=True, **FOLLOWED)
    rows = pd.DataFrame({"stage": [0, 2, 3], "smoker": [0, 0, 1]})
    assert model.cox.slope == pytest.approx(slope, abs=2e-5)
    assert np.array([model.risks(rows, horizon=2), model.risks(rows)]) == pytest.approx(
        np.array(risks), abs=0.002
    )
    found = model.evaluate(table, table.status).follow_up
    assert found.hazard_slope == pytest.approx(1)
    if not competing:  # coxph gives the score's coefficient this standard error.
        assert found.hazard_slope_interval[1] == pytest.approx(1 + 1.959964 * 0.0474296 / slope, abs=1e-4)
    assert (found.risk, *found.interval)[: len(overall)] == pytest.approx(overall, abs=1e-7)


def periods_at_risk(times, status):
    """Twenty periods of equal hazard. A row with a competing event stays, as far as it would be followed."""
    times, status = np.minimum(times, HORIZON), np.where(times > HORIZON, 0, status)

    def followed(until):
        left = np.unique(times[(status == 0) & (times < until)])
        return math.prod(
            1 - np.sum((times == t) & (status == 0)) / np.sum((times > t) | ((times == t) & (status == 0)))
            for t in left
        )

    own, hazards = np.array([followed(time) for time in times]), []
    for time in np.unique(times[status == 1]):
        at_risk = np.where(times >= time, 1, (status == 2) * followed(time) / own)
        hazards.append(at_risk * np.sum((times == time) & (status == 1)) / at_risk.sum())
    exposure = np.sum(hazards, axis=0)
    return np.ceil((20 * exposure / exposure.max()).round(9)).clip(1), status == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_is_that_of_enumeration(seed):
    table, _ = cohort(seed, 90, censoring="blind", competing=0.1 * (seed % 2), digits=1)
    table = table.assign(stage=table.stage > 1, intake=table.intake > 3, smoker=table.smoker > 0)
    table.loc[:2, "years"] = 0
    periods, event = periods_at_risk(table.years.to_numpy(), table.status.to_numpy())

    def least_loss(names, points):
        scores = table[list(names)].to_numpy() @ points

        def loss(line):
            logits = line[0] * scores + line[1]
            return (
                periods @ np.logaddexp(0, logits) - event @ logits + line[0] ** 2 * np.dot(points, points) / 2
            )

        return minimize(loss, [0, -3], tol=1e-10).fun

    best = min(
        least_loss(names, np.array(points))
        for names in combinations(["stage", "smoker", "intake"], 2)
        for points in product(range(3), range(-2, 3))
    )
    model = fitted(
        table, max_terms=2, max_weight=2, min_weight_fraction_leaf=0, competing=2 if seed % 2 else None
    )
    assert model.status == "optimal" and model.proofs[0].objective.value == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("competing", [0, 0.08])
def test_the_mean_risk_is_right_where_censoring_depends_on_the_columns(competing):
    table, event = cohort(1, 8000, competing=competing)
    model = fitted(table, competing=2 if competing else None, independent=True)
    assert "intake" not in {term.column for term in model.terms}  # It only foretells the censoring.
    assert model.risks(table).mean() == pytest.approx(event.mean(), abs=0.02)
    assert np.mean((table.status == 1) & (table.years <= HORIZON)) < event.mean() - 0.1


@pytest.mark.parametrize("censoring", ["columns", "informed"])
def test_the_certificate_holds_whatever_the_censoring(censoring):
    population, truly = cohort(0, 50_000, censoring=censoring)
    false = 0
    for seed in range(1, SAMPLES + 1):
        options = {"holdout": 0.5 if seed % 2 else None, "false_negative_cost": 2}
        model = fitted(
            cohort(seed, 600, censoring=censoring)[0],
            max_terms=2,
            confidence=0.9,
            independent=True,
            **options,
        )
        flagged, bounds = model.predict(population) == 1, model.certificate
        false += np.array(
            [
                bounds.error_upper < np.mean(flagged != truly),
                bounds.rates.sensitivity_lower > flagged[truly].mean(),
                bounds.rates.specificity_lower > np.mean(~flagged[~truly]),
                bounds.rates.expected_cost_upper < np.mean(flagged & ~truly) + 2 * np.mean(~flagged & truly),
            ]
        )
    assert (false <= binom.ppf(0.999, SAMPLES, 0.1)).all()


def test_a_card_without_terms_has_kaplan_and_meiers_risk_however_coarse_the_times():
    table, _ = cohort(2, 500, censoring="blind", digits=0)
    table = table.assign(years=table.years * 365)
    model = fitted(table, max_terms=0, horizon=9 * 365)
    for time in (364, 365, 1000, 3 * 365, 9 * 365):
        wanted = incidence(table.years.to_numpy(), table.status.to_numpy(), time)
        assert model.risks(table[:1], horizon=time)[0] == pytest.approx(wanted, abs=1e-5)


def test_counts_and_the_order_of_rows_change_nothing():
    table, _ = cohort(3, 600, censoring="blind", digits=0)
    tally = table.value_counts().rename("rows").reset_index()
    plain, *others = (
        fitted(rows, max_terms=3, independent=True, **options)
        for rows, options in ((table, {}), (table[::-1], {}), (tally, {"counts": "rows"}))
    )
    assert all((other.cards, other.cox) == (plain.cards, plain.cox) for other in others)
    first, second = (fitted(rows, max_terms=1, holdout=0.3) for rows in (table, table[::-1]))
    assert (first.certificate, first.validation.follow_up) == (
        second.certificate,
        second.validation.follow_up,
    )


def test_the_model_file_verifies_and_notices_other_times(model, table, tmp_path):
    model.save(path := tmp_path / "model.json")
    loaded = pactron.load(path)
    assert loaded == model and loaded.zones
    assert loaded.verify(table, table.status, optimality=True).optimality == "confirmed"
    assert not loaded.verify(table, table.status, time=table.years * 0.99)
    stored = json.loads(path.read_text())
    stored["cox"]["slope"] *= 2
    path.write_text(json.dumps(stored))
    assert pactron.load(path).certificate is None


def test_risks_by_earlier_times(model, table, cli, tmp_path):
    early, late = model.risks(table, horizon=1), model.risks(table)
    assert (early < late).all() and (model.risks(table, horizon=HORIZON) == late).all()
    with pytest.raises(UsageError, match="up to time 5"):
        model.risks(table, horizon=6)
    new, _ = cohort(9, 3000, censoring="blind", competing=0.05)
    found = model.evaluate(new, new.status, horizon=1, independent=True)
    assert found.follow_up.risk == pytest.approx(model.risks(new, horizon=1).mean(), abs=0.03)
    assert not any("own bound" in note for note in found.notes)
    model.save(path := tmp_path / "model.json")
    table.to_csv(data := tmp_path / "rows.csv", index=False)
    assert json.loads(cli("predict", path, data, "--horizon", 1, "--json").out)["risks"] == pytest.approx(
        early, abs=1e-4
    )


def test_the_card_as_text_keeps_its_horizon(model, table):
    again = pactron.parse(model.editable())
    assert (again.target, again.cox) == (model.target, model.cox)
    with pytest.raises(pactron.PactronError, match="horizon"):
        pactron.parse(model.editable().replace("by time 5", "by time 3"))
    for details in (False, True):
        printed = pactron.parse(model.to_text(details=details))
        assert (
            printed.target.horizon.length == HORIZON
            and (printed.predict(table) == model.predict(table)).all()
        )
    with pytest.raises(DataError, match="competing"):
        printed.evaluate(table, table.status, time="years")
    assert pactron.parse(model.editable(), table, table.status).optimum.edited == pytest.approx(
        model.proofs[0].objective.value
    )


def test_a_typed_card_is_improved_and_given_zones_from_the_command_line(cli, tmp_path):
    cohort(5, 1500, censoring="blind")[0].to_csv(data := tmp_path / "rows.csv", index=False)
    (text := tmp_path / "card.txt").write_text(CARD.replace("+2 if", "-2 if"))
    cli("import", text, "-o", typed := tmp_path / "typed.json")
    near = cli(
        "fit", data, *FLAGS, "--near", typed, "--max-changes", 1, "-o", better := tmp_path / "better.json"
    )
    assert near.status == 0 and min(term.points for term in pactron.load(better).terms) > 0
    assert cli("verify", better, data, "--optimality").status == 0
    text.write_text(CARD)
    cli("import", text, "-o", typed)
    assert cli("threshold", typed, data, *FLAGS[2:6], "--min-sensitivity", "60%", "-o", typed).status == 0
    assert pactron.load(typed).target.horizon.length == HORIZON and pactron.load(typed).zones


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"objective": "errors"}, "no errors to count"),
        ({"learner": "perceptron"}, "no errors to count"),
        ({"pdo": 20}, "multiply the hazard"),
        ({"min_sensitivity": 0.9}, "rule_out"),
        ({"prevalence": 0.1}, "plain sample"),
        ({"sample_weight": "intake"}, "plain sample"),
        ({"horizon": None}, "time needs horizon"),
        ({"time": None}, "needs time"),
        ({"time": np.ones(300)}, "names a column"),
        ({"horizon": -1}, "horizon"),
        ({"horizon": 0.001}, "No row had the event"),
        ({"date": "intake"}, "held-out rows is"),
    ],
)
def test_what_cannot_be_fitted_by_a_horizon_is_refused(options, words):
    table, _ = cohort(0, 300)
    with pytest.raises((UsageError, DataError), match=words):
        fitted(table.assign(years=table.years.clip(upper=11 - 1.3 * table.intake)), **options)
