"""Studies carried out as `pactron plan` prints them, on rows of which every guess is exactly true."""

import json
import shlex
from math import log

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import pactron
from tests.effort import seeds

NOISE = 0.1
READINGS = {  # Mean, standard deviation and decimals.
    "whole": (52, 14, 0),
    "hundreds": (870, 9, 0),
    "two decimals": (9.6, 0.08, 2),
    "four digits": (460, 30, 1),
    "below zero": (-0.3, 1, 6),
}


class Study:
    """A plan, and its commands with the capitals filled in."""

    def __init__(self, cli, asked, **words):
        self.cli, self.words = cli, {"OUTCOME": ["y"], "LABEL": ["ill"], "UNIT": ["person"], **words}
        self.plan = self.run("plan", *asked.split())
        lines = cli("plan", *asked.split()).out.splitlines()
        self.commands = [
            shlex.split(line)[3:] for line in lines if line.startswith(("Fit with", "Test with"))
        ]
        self.rows = self.plan.get("enrolment", self.plan)["rows"]

    def run(self, *words):
        outcome = self.cli(*words, "--json")
        assert outcome.status in (0, 3), outcome.err
        return json.loads(outcome.out)

    def step(self, place, table, *more):
        table.write_csv("rows.csv")
        words = {"DATA": ["rows.csv"], "NEW_DATA": ["rows.csv"], "MODEL": ["card.json"], **self.words}
        command = [each for word in self.commands[place] for each in words.get(word, [word])]
        return self.run(*command, *(["--jobs", "1"] if command[0] == "fit" else []), *more)


@pytest.fixture
def study(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda asked, **words: Study(cli, asked, **words)


@pytest.fixture
def keeps(record_property):
    """Asserts that `succeeds` does so as often as promised, but for chance."""

    def check(succeeds, promised=0.9, usual=4, every=60):
        results = [bool(succeeds(np.random.default_rng([7, seed]))) for seed in seeds(range(usual), every)]
        record_property("successes", f"{sum(results)} of {len(results)}")
        assert binom.cdf(sum(results), len(results), promised) > 0.005, results

    return check


def labelled(cells, positive):
    table = pl.DataFrame({f"x{place}": column for place, column in enumerate(cells.T)})
    return table.with_columns(y=pl.Series(np.where(positive, "ill", "well")))


def noisy(random, cells, rule):
    return labelled(cells, rule ^ (random.random(len(cells)) < NOISE))


def by_votes(random, rows, kind="whole", columns=6):
    """Two of three cuts decide, and none of the cuts is round or at the median."""
    mean, spread, decimals = READINGS[kind]
    cells = random.normal(mean, spread, (rows, columns)).round(decimals)
    return noisy(random, cells, (cells[:, :3] > mean + spread * np.array([0.37, -0.21, 0.13])).sum(1) >= 2)


def by_line(random, rows):
    cells = random.normal(size=(rows, 2)).round(3)
    return noisy(random, cells, cells @ (3, -2) + 1 > 0)


def in_units(random, draw, plan, copies):
    """The hardest related rows: those of a unit are alike, in their label too. Some units drop out."""
    units = draw(random, plan["enrolment"]["units"]).with_row_index("person")
    return pl.concat([units.filter(random.random(len(units)) >= plan["dropout"])] * copies)


def error_of(result):
    return result["certificate"]["error_upper"]


@pytest.mark.parametrize("kind", READINGS)
def test_cards_on_columns_of_any_ordinary_digits(study, keeps, kind):
    planned = study("--columns 6 --max-terms 3 --best-error 10% --certified-error 20%")
    assert planned.plan["estimated"] and "an estimate" in planned.plan["promise"]
    keeps(lambda random: error_of(planned.step(0, by_votes(random, planned.rows, kind))) <= 0.2, usual=2)


def test_a_card_whose_cuts_show_in_no_single_columns_errors(study, keeps):
    """Positives are the fewer on both sides of each cut, so no cut alone beats a constant answer."""
    planned = study("--columns 6 --max-terms 3 --best-error 10% --certified-error 18%")

    def succeeds(random):
        cells = random.normal(300, 20, (planned.rows, 6)).round()
        table = noisy(random, cells, (cells[:, :3] > (293, 286, 294)).all(axis=1))
        return error_of(planned.step(0, table)) <= 0.18

    keeps(succeeds)


def test_cards_with_cuts_of_stated_digits(study, keeps):
    planned = study("--columns 6 --max-terms 3 --digits 2 --best-error 10% --certified-error 20%")
    keeps(lambda random: error_of(planned.step(0, by_votes(random, planned.rows))) <= 0.2, usual=2)


@pytest.mark.parametrize("more", ["", "--confidence 99% --signed 1"])
def test_integer_weights_pay_just_what_was_planned(study, keeps, more):
    asked = f"--features 2 --max-weight 3 --best-error 10% --certified-error 17% {more}"
    planned = study(asked, **{"COLUMN=SIGN": ["x0=+"]})

    def succeeds(random):
        certificate = planned.step(0, by_line(random, planned.rows))["certificate"]
        assert certificate["cost_nats"] == pytest.approx(pactron.theory.IntegerWeights(2, 3).ln_classifiers)
        assert (certificate["trials"], certificate["confidence"]) == (
            planned.rows,
            planned.plan["confidence"],
        )
        return certificate["error_upper"] <= 0.17

    assert not planned.plan["estimated"]
    keeps(succeeds)


def test_declared_conditions_pay_just_what_was_planned(study, keeps):
    cuts = ["x0=45,57", "--cuts", "x1=49,60", "--cuts", "x2=53"]
    planned = study(
        "--conditions 7 --max-terms 3 --best-error 10% --certified-error 18%",
        **{"COLUMN=CUTS": cuts, "COLUMN=LEVELS": ["ward=north,south"]},
    )

    def succeeds(random):
        wards = pl.Series(random.choice(["north", "south", "east"], planned.rows))
        table = by_votes(random, planned.rows, columns=3).with_columns(ward=wards)
        certificate = planned.step(0, table)["certificate"]
        assert certificate["cost_nats"] == pytest.approx(planned.plan["ln_classifiers"])
        return certificate["error_upper"] <= 0.18

    keeps(succeeds)


def test_a_stated_cost(study, keeps):
    planned = study("--cost-nats 45 --best-error 10% --certified-error 20%", TERMS=["3"], WEIGHT=["2"])
    keeps(lambda random: error_of(planned.step(0, by_votes(random, planned.rows))) <= 0.2, usual=2)


def test_the_excess_error(study, keeps):
    planned = study("--features 2 --max-weight 3 --best-error 10% --excess-error 8%")
    population = by_line(np.random.default_rng(0), 20_000)
    truth = population.select("x0", "x1").to_numpy() @ (3, -2) + 1 > 0

    def succeeds(random):
        planned.step(0, by_line(random, planned.rows), "-o", "card.json")
        differs = (np.asarray(pactron.load("card.json").predict(population)) == "ill") != truth
        return NOISE + (1 - 2 * NOISE) * differs.mean() <= 0.18

    keeps(succeeds, 0.95)


def test_what_some_rows_support(study, keeps):
    planned = study("--features 2 --max-weight 3 --best-error 10% --rows 400")
    goal = planned.plan["supported"]["certified_error"]
    keeps(lambda random: error_of(planned.step(0, by_line(random, 400))) <= goal)


def test_related_rows_that_drop_out(study, keeps):
    planned = study(
        "--features 2 --max-weight 3 --best-error 10% --certified-error 18% --rows-per-unit 3 --dropout 20%"
    )

    def succeeds(random):
        table = in_units(random, by_line, planned.plan, 3)
        certificate = planned.step(0, table)["certificate"]
        assert certificate["trials"] == len(table) // 3
        assert certificate["cost_nats"] == pytest.approx(planned.plan["ln_classifiers"])
        return certificate["error_upper"] <= 0.18

    keeps(succeeds)


def test_developing_and_then_testing(study, keeps):
    planned = study("--develop --columns 6 --max-terms 3 --best-error 10% --certified-error 24%")

    def succeeds(random):
        planned.step(0, by_votes(random, planned.plan["development"]["rows"], "two decimals"))
        table = by_votes(random, planned.plan["validation"]["rows"], "two decimals")
        return error_of(planned.step(1, table)) <= 0.24

    keeps(succeeds, usual=2)


def test_a_pilot(study, keeps):
    def succeeds(random):
        by_votes(random, 300, "four digits").write_csv("pilot.csv")
        planned = study("--pilot pilot.csv --target y --max-terms 3 --certified-error 28%")
        return error_of(planned.step(0, by_votes(random, planned.rows, "four digits"))) <= 0.28

    keeps(succeeds, usual=1, every=30)


def flagged(random, positive, sensitivity=0.9, specificity=0.8):
    """The rows repeat, so that they cannot be told from those that the card was fitted on."""
    flags = random.random(len(positive)) < np.where(positive, sensitivity, 1 - specificity)
    return labelled(np.c_[flags.astype(int), random.integers(2, size=len(flags))], positive)


def at_prevalence(random, rows, **rates):
    return flagged(random, random.random(rows) < 0.3, **rates)


@pytest.fixture
def finished(study):
    """A plan for a card that answers with the flag."""
    table = at_prevalence(np.random.default_rng(0), 400)
    pactron.fit(table, "y", positive="ill", objective="errors", max_terms=1, jobs=1).save("card.json")
    return study


@pytest.mark.parametrize("more", ["", "--models 4 --confidence 99%", "--rows-per-unit 2 --dropout 10%"])
def test_a_test_set(finished, keeps, more):
    planned = finished(f"--test-set --true-error 17% --certified-error 25% {more}")

    def succeeds(random):
        related = "enrolment" in planned.plan
        table = (
            in_units(random, at_prevalence, planned.plan, 2)
            if related
            else at_prevalence(random, planned.rows)
        )
        certificate = planned.step(0, table)["certificate"]
        assert certificate["cost_nats"] == pytest.approx(log(planned.plan["models"]), abs=1e-9)
        return certificate["error_upper"] <= 0.25

    keeps(succeeds, every=100)


def reaches(result, sensitivity, specificity=0):
    rates = result["certificate"]["rates"]
    return rates["sensitivity_lower"] >= sensitivity and rates["specificity_lower"] >= specificity


def test_both_rates(finished, keeps):
    planned = finished(
        "--test-set --true-sensitivity 90% --min-sensitivity 80% --true-specificity 80% --min-specificity 70%"
    )
    classes = np.repeat([True, False], [planned.plan["positives"], planned.plan["negatives"]])
    keeps(lambda random: reaches(planned.step(0, flagged(random, classes)), 0.8, 0.7), every=100)


def test_the_rates_that_some_rows_support(finished, keeps):
    planned = finished("--test-set --true-sensitivity 90% --true-specificity 80% --prevalence 30% --rows 500")
    supported = planned.plan["supported"]
    keeps(lambda random: reaches(planned.step(0, at_prevalence(random, 500)), **supported), every=100)


def rules_out(result):
    return result["rule_out"] is not None and result["rule_out"]["share"] > 0.2


@pytest.mark.parametrize("goal", ["--min-sensitivity 80%", "--rows 500"])
def test_a_rule_out_threshold(finished, keeps, goal):
    planned = finished(f"--rule-out --true-sensitivity 90% --prevalence 30% {goal}")
    keeps(lambda random: rules_out(planned.step(0, at_prevalence(random, planned.rows))), every=100)


def test_developing_a_risk_score_with_a_rule_out_threshold(study, keeps):
    planned = study(
        "--develop --rule-out --columns 2 --min-sensitivity 80% --true-sensitivity 90% --prevalence 30%"
    )

    def succeeds(random):
        planned.step(0, at_prevalence(random, planned.plan["development"]["rows"]))
        return rules_out(planned.step(1, at_prevalence(random, planned.plan["validation"]["rows"])))

    keeps(succeeds, usual=2)


@pytest.mark.parametrize(
    ("kind", "succeeded"), [("--rule-out", rules_out), ("--test-set", lambda result: reaches(result, 0.7))]
)
def test_a_sensitivity_from_a_pilot(study, keeps, kind, succeeded):
    def succeeds(random):
        (pilot := at_prevalence(random, 500)).write_csv("pilot.csv")
        planned = study(
            f"{kind} --pilot pilot.csv --target y --positive ill --max-terms 1 --min-sensitivity 70%"
        )
        planned.step(0, pilot)
        return succeeded(planned.step(1, at_prevalence(random, planned.rows)))

    keeps(succeeds, usual=1, every=30)


def test_a_plan_for_the_error_says_that_it_takes_no_prevalence(cli):
    errors = ("--true-error", "10%", "--certified-error", "15%")
    assert "takes no --prevalence" in cli("plan", "--test-set", *errors, "--prevalence", "8%").err
