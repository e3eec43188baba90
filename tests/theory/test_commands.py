"""`pactron count`, `pactron plan` and `pactron reproduce`."""

import csv
import json
import math
import subprocess
import sys

import numpy as np
import pytest

from pactron import theory
from pactron.reproduce.drawing import draw_figure_1
from pactron.reproduce.sample_sizes import figure_1


@pytest.fixture
def ask(cli):
    def call(command, *more):
        outcome = cli(*command.split(), *more, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return call


def test_count_gives_every_digit(cli, ask):
    command = "count --features 2 --max-weight 220000"
    counts = ask(command)
    assert (counts["hyperplanes"], counts["classifiers"]) == ("35432792710914240", "70865585421828482")
    assert counts["ln_classifiers"] == pytest.approx(math.log(70865585421828482))
    text = cli(*command.split()).out
    assert "35432792710914240" in text and "all terms, intercept in [-220000, 220000]" in text


def test_count_of_other_classes(cli, ask):
    assert ask("count --features 3 --max-terms 2 --max-weight 2 --max-intercept 5")["classifiers"] == "572"
    ranged = "count --features 3 --weight-range 0:3 --weight-range -2:0 --weight-range -4:4"
    ranged += " --max-terms 2 --intercept-range -5:5"
    assert ask(ranged)["classifiers"] == "561"
    assert ask("count --features 1 --max-weight 1 --list")["list"] == [[1, -1], [1, 0], [1, 1]]
    assert ask("count --conditions 3 --max-terms 1")["ln_classifiers"] == pytest.approx(math.log(2 + 3 * 4))
    huge = "count --features 1000000 --max-weight 1000000000"
    assert ask(huge)["classifiers"] is None
    assert "at most 10^9301039." in cli(*huge.split()).out


def test_plan_shows_the_papers_figures_beside_ours(cli, ask):
    command = "plan --features 2 --max-weight 4 --excess-error 0.05 --best-error 0.1"
    plan = ask(command)
    sixth = next(found for found in plan["comparisons"] if found["name"] == "paper (6)")
    assert (plan["rows"], sixth["rows"], sixth["standing"]) == (1515, 2918, "comparison only")
    text = cli(*command.split()).out
    assert text.startswith("1515 rows") and "at most 15%" in text and "2918" in text


@pytest.mark.parametrize(
    "options, plan",
    [
        ("--conditions 40 --excess-error 0.1", lambda: theory.plan_excess_error(theory.ScoreCards(40), 0.1)),
        (
            "--cost-nats 30 --certified-error 0.3 --best-error 0.2 --power 0.8",
            lambda: theory.plan_certificate(theory.StatedCost(30), 0.3, best_error=0.2, power=0.8),
        ),
        (
            "--features 3 --real-weights --excess-error 0.1 --best-error 0",
            lambda: theory.plan_excess_error(theory.RealWeights(3), 0.1, best_error=0),
        ),
        (
            "--features 3 --max-intercept any --max-terms 2 "
            "--excess-error 0.1 --best-error 0.1 --search-gap 0.01",
            lambda: theory.plan_excess_error(
                theory.RealWeights(3, max_terms=2), 0.1, best_error=0.1, search_gap=0.01
            ),
        ),
        (
            "--test-set --certified-error 0.15 --true-error 0.1 --models 3 --confidence 0.99",
            lambda: theory.plan_test_set(0.15, true_error=0.1, models=3, confidence=0.99),
        ),
        (
            "--features 1000000 --max-weight 1000000000 --excess-error 0.0001 --confidence 0.999999999999",
            lambda: theory.plan_excess_error(
                theory.IntegerWeights(10**6, 10**9), 1e-4, confidence=0.999999999999
            ),
        ),
    ],
)
def test_plan_is_the_librarys(cli, ask, options, plan):
    rows = plan().rows
    assert ask(f"plan {options}")["rows"] == rows
    assert cli("plan", *options.split()).out.startswith(f"{rows} ")
    verdicts = [ask(f"plan {options} --rows {n}")["supported"]["enough"] for n in (rows, rows - 1)]
    assert verdicts == [True, False]
    assert "are not enough" in cli("plan", *options.split(), "--rows", 3).out


def test_plan_backwards(ask):
    supported = ask("plan --features 2 --max-weight 4 --rows 1515 --best-error 0.1 --excess-error 0.05")[
        "supported"
    ]
    assert supported["excess_error"] == 0.05
    assert (supported["max_terms"], supported["bits"], supported["max_weight"]) == (2, 3, 3)
    published = ask("plan --features 2 --max-weight 4 --rows 2918 --best-error 0.1")["comparisons"]
    assert published[0]["name"] == "paper (6)" and published[0]["excess_error"] == 0.05


@pytest.mark.parametrize(
    "command, cause",
    [
        ("count", "--features"),
        ("count --features 0", "--features"),
        ("count --features 2 --max-weight 0", "--max-weight"),
        ("count --features 2 --max-weight 1e30", "--max-weight"),
        ("count --features 2 --max-terms few", "--max-terms"),
        ("count --features 2 --max-intercept any", "infinite"),
        ("count --features 2 --weight-range 1-3", "--weight-range"),
        ("count --features 9 --list", "1,000,000"),
        ("count --features 2 --max-terms 1 --list", "--list"),
        ("count --features 2 --conditions 3", "--conditions"),
        ("plan --features 2", "goal"),
        ("plan --excess-error 0.1", "--features"),
        ("plan --features 2 --excess-error nan", "--excess-error"),
        ("plan --features 2 --excess-error 1e-300", "--excess-error"),
        ("plan --features 2 --excess-error 0.1 --best-error nan", "--best-error"),
        ("plan --features 2 --excess-error 0.1 --confidence 95", "--confidence"),
        ("plan --features 2 --excess-error 0.1 --search-gap 0.1", "--search-gap"),
        ("plan --features 2 --excess-error 0.1 --certified-error 0.2", "one goal"),
        ("plan --features 2 --certified-error 0.2", "--best-error"),
        ("plan --features 2 --certified-error 0.2 --best-error 0.2", "--certified-error"),
        ("plan --features 2 --rows 0", "--rows"),
        ("plan --features 2 --cost-nats 3 --rows 10", "--cost-nats"),
        ("plan --cost-nats inf --rows 10", "finite"),
        ("plan --cost-nats 1e17 --excess-error 0.01", "10^18"),
        ("plan --features 2 --rows 10 --target y", "--pilot"),
        ("plan --features 2 --rows 10 --models 2", "--test-set"),
        ("plan --test-set --features 2 --rows 10 --true-error 0.1", "--test-set"),
        ("plan --test-set --excess-error 0.1", "--certified-error"),
        ("plan --pilot absent.csv --rows 10", "--target"),
        ("reproduce --repeats -1", "--repeats"),
    ],
)
def test_bad_usage_gets_one_line(cli, command, cause):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


def test_planning_needs_no_heavy_library():
    script = (
        "import sys; from pactron.cli.main import run; run('plan --features 2 --excess-error 0.1'.split());"
        "sys.exit(bool({'scipy', 'numba', 'sklearn', 'polars'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0


def write_table(path, rows, seed=0):
    """The label is u > 4, flipped one time in ten."""
    random = np.random.default_rng(seed)
    u, v = random.integers(10, size=(2, rows))
    labels = (u > 4) ^ (random.random(rows) < 0.1)
    path.write_text("u,v,y\n" + "".join(f"{a},{b},{int(y)}\n" for a, b, y in zip(u, v, labels, strict=True)))
    return path


def test_a_pilot_gives_estimates_and_says_so(cli, ask, tmp_path):
    pilot = ("--pilot", write_table(tmp_path / "pilot.csv", 400), "--target", "y")
    command = "plan --certified-error 0.2 --max-terms 1"
    plan = ask(command, *pilot)
    assert plan["best_error"] == pytest.approx(0.1, abs=0.04)
    assert plan["best_error"] > plan["pilot"]["cross_validated_error"] >= plan["pilot"]["training_error"]
    cost = theory.StatedCost(plan["pilot"]["cost_nats"])
    assert plan["rows"] == pytest.approx(
        theory.plan_certificate(cost, 0.2, best_error=plan["best_error"]).rows, rel=0.03
    )
    assert cli(*command.split(), *pilot).out.startswith("Estimated from the pilot")
    assert (
        ask("plan --features 2 --excess-error 0.05", *pilot)["ln_classifiers"]
        == theory.IntegerWeights(2, 5).ln_classifiers
    )
    assert ask("plan --test-set --rows 200 --max-terms 1", *pilot)["true_error"] == plan["best_error"]
    assert "no number of rows" in cli("plan", "--certified-error", "0.02", "--max-terms", "1", *pilot).err


@pytest.mark.parametrize(
    "planned, fitted",
    [
        ("--features 2 --max-weight 4", ""),
        ("--features 2 --max-terms 1 --max-intercept 30", ""),
        ("--conditions 4 --max-terms 2", "--max-terms 2 --cuts u=2,4,6 --cuts v=5 --prespecified"),
    ],
)
def test_a_fit_pays_no_more_than_its_plan(ask, tmp_path, planned, fitted):
    plan = ask(f"plan {planned} --certified-error 0.25 --best-error 0.15")
    table = write_table(tmp_path / "study.csv", plan["rows"])
    options = fitted.split() or plan["fit_options"]
    certificate = ask("fit --target y", table, *options, "-o", tmp_path / "card.json")["certificate"]
    assert certificate["trials"] == plan["rows"]
    assert certificate["cost_nats"] == pytest.approx(plan["ln_classifiers"], rel=1e-9)


def test_reproduce(ask, tmp_path):
    made = ask("reproduce --repeats 3", "-o", tmp_path / "new")

    def rows(name):
        return list(csv.DictReader((tmp_path / "new" / name).read_text().splitlines()))

    assert sorted(made["files"]) == sorted(map(str, (tmp_path / "new").iterdir())) and len(made["files"]) == 7
    assert all(
        (tmp_path / "new" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        for name in ("figure-1", "figure-2", "learning-curves")
    )
    verdicts = {found["printed"]: (found["recomputed"], found["verdict"]) for found in made["examples"]}
    assert verdicts["45083"] == ("45083", "reproduced")
    assert verdicts["5.58e16"] == ("5.18e14", "not reproduced")
    assert verdicts["377943"] == ("382379", "corrected")
    first = next(row for row in rows("figure-1.csv") if row["best_error"] == "0.1")
    assert (first["planner"], first["equation_6"], first["equation_8"]) == ("1515", "2918", "7482")
    assert {row["panel"] for row in rows("figure-2.csv")} == set("abcd")
    curves = rows("learning-curves.csv")
    assert all(
        float(row["best_error"]) <= float(row["true_error"]) + 1e-12 <= float(row["planner"])
        for row in curves
    )
    assert float(curves[0]["true_error"]) > float(curves[8]["true_error"]) == pytest.approx(0.1)


def test_every_curve_of_the_papers_figure_counts_rows():
    for ax in draw_figure_1(figure_1()).axes:
        assert len(ax.lines) == 4 and all(min(line.get_ydata()) > 100 for line in ax.lines)
