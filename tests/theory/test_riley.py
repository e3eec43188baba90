"""Riley's criteria, against published examples, the authors' programs and simulation."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from pactron import theory


def rows_by_criterion(plan):
    assert plan.rows == max(each.rows for each in plan.criteria)
    return [each.rows for each in plan.criteria]


@pytest.mark.parametrize(
    ("parameters", "prevalence", "cox_snell", "rows"), [(24, 0.174, 0.288, 662), (30, 0.05, 0.05, 5249)]
)
def test_rileys_published_examples(parameters, prevalence, cox_snell, rows):
    largest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    found = theory.risk_model_rows(parameters, prevalence, explained=cox_snell / largest)
    assert found == pytest.approx(rows, rel=0.005)  # They round the shrinkage.


# From the Python ports pmsampsize 0.1.0 and pmvalsampsize 0.2.1, which simulate a million rows. The second
# had `lpcstat`, and the prevalence as its `threshold`.
@pytest.mark.parametrize(
    ("prevalence", "auc", "parameters", "development", "validation"),
    [
        (0.174, 0.89, 24, [615, 660, 221], [1826, 2128, 300, 517]),
        (0.07, 0.75, 19, [2986, 919, 101], [5108, 7611, 1393, 1869]),
        (0.4, 0.65, 8, [1046, 205, 369], [577, 6187, 477, 628]),
    ],
)
def test_the_authors_programs_agree(prevalence, auc, parameters, development, validation):
    developed = theory.plan_development(parameters, prevalence, auc=auc)
    validated = theory.plan_validation(prevalence, auc=auc, decision_risk=prevalence)
    assert rows_by_criterion(developed) == pytest.approx(development, rel=0.01)
    assert rows_by_criterion(validated) == pytest.approx(validation, rel=0.01)
    assert theory.plan_development(parameters, prevalence, explained=developed.explained).auc == auc


def test_simulated_validations_are_as_precise_as_planned():
    share, auc, risk, random = 0.25, 0.8, 0.4, np.random.default_rng(0)
    widths = {"observed_expected": 0.3, "slope": 0.4, "auc": 0.08, "net_benefit": 0.2}
    plan = theory.plan_validation(share, auc=auc, decision_risk=risk, widths=widths)
    spread = np.sqrt(2) * ndtri(auc)

    def measured(name, rows):
        events = random.random(rows) < share
        log_odds = logit(share) + spread**2 * (events - 0.5) + spread * random.normal(size=rows)
        treated, design, line = log_odds > logit(risk), np.c_[np.ones(rows), log_odds], np.array([0.0, 1.0])
        for _ in range(4 * (name == "slope")):
            fitted = expit(design @ line)
            line += np.linalg.solve(design.T * (fitted * (1 - fitted)) @ design, design.T @ (events - fitted))
        return {
            "observed_expected": events.mean() / share,  # The criterion takes the expected number as fixed.
            "slope": line[1],
            "auc": (rankdata(log_odds)[events].mean() - (events.sum() + 1) / 2) / (~events).sum(),
            "net_benefit": np.where(events, 1, -risk / (1 - risk))[treated].sum() / events.sum(),
        }[name]

    for each in plan.criteria:
        error = np.std([measured(each.name, each.rows) for _ in range(500)])
        assert 2 * 1.96 * error == pytest.approx(widths[each.name], rel=0.1), each


def test_a_prevalence_and_the_columns_are_enough_to_plan_a_development(cli):
    command = ["plan", "--develop", "--columns", 14, "--prevalence", "9%"]
    printed, found = " ".join(cli(*command).out.split()), json.loads(cli(*command, "--json").out)
    most = 1 - (0.09**0.09 * 0.91**0.91) ** 2
    assert found["rows"] == np.ceil(14 / (-0.1 * np.log(1 - 0.15 * most / 0.9)))
    assert found["estimates"]["validation"]["rows"] == theory.plan_validation(0.09).rows
    assert printed.startswith(f"Estimated: {found['rows']} rows") and "is not certified" in printed
    assert "R-squared of 0.15" in printed and "rule" not in printed


@pytest.mark.parametrize(
    "certified",
    [
        "--test-set --true-error 10% --certified-error 15%",
        "--rule-out --min-sensitivity 90% --true-sensitivity 96% --prevalence 0.2",
        "--develop --columns 6 --best-error 10% --certified-error 25%",
    ],
)
def test_estimates_stand_beside_a_certified_plan_and_leave_it_alone(cli, certified):
    alone, more = ["plan", *certified.split()], ["--auc", 0.8, "--prevalence", 0.2, "--width", "slope=0.3"]
    both = json.loads(cli(*alone, *more, "--json").out)
    assert both.pop("estimates")["validation"]["rows"] == (
        theory.plan_validation(0.2, auc=0.8, widths={"slope": 0.3}).rows
    )
    assert both == json.loads(cli(*alone, "--json").out)
    assert cli(*alone, *more).out.startswith(cli(*alone).out)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--develop --columns 5", "needs --columns and --prevalence"),
        ("--test-set --prevalence 0.1", "Give --auc"),
        ("--test-set --prevalence 0.1 --decision-risk 0.1", "guess at the --auc"),
        ("--auc 0.8 --prevalence 0.1", "--develop or --test-set"),
        ("--test-set --prevalence 0.1 --auc 0.4", "from 0.501 to 0.999"),
        ("--test-set --prevalence 0.1 --auc 0.8 --explained 0.2", "one follows from the other"),
        ("--test-set --prevalence 0.1 --auc 0.8 --power 0.8", "--power has no part"),
        ("--test-set --prevalence 0.1 --auc 0.8 --width brier=0.1", "not 'brier'"),
        ("--test-set --prevalence 0.1 --auc 0.8 --width net-benefit=0.1", "needs --decision-risk"),
        ("--test-set --prevalence 0.1 --auc 0.8 --width auc=1e-300", "10^18 rows"),
        ("--develop --columns 5 --prevalence 1e-300", "at least 1e-09"),
    ],
)
def test_refusals_name_the_cause(cli, options, cause):
    refused = cli("plan", *options.split())
    assert (refused.status, cause in refused.err) == (2, True), refused.err
