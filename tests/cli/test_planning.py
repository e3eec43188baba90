"""`pactron count` and `pactron plan`: their flags, their text and their refusals."""

import json
import math
import subprocess
import sys

import pytest

from pactron import theory

RULE_OUT = "plan --rule-out --min-sensitivity 95% --true-sensitivity 98% --power 80%"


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


def test_the_command_gives_each_plan(cli):
    assert cli(*f"{RULE_OUT} --prevalence 10%".split()).out.startswith("2635 test rows\nRecruit until")
    whole = json.loads(cli(*f"{RULE_OUT} --prevalence 10% --develop --columns 12 --json".split()).out)
    assert whole["development"]["rows"] == theory.risk_model_rows(12, 0.1) == whole["rows"] - 2635
    assert whole["validation"]["positives"] == 286 and "an estimate" in whole["promise"]
    study = theory.plan_study(theory.ScoreCards(30), 0.2, best_error=0.1)
    printed = cli(
        *["plan", "--develop", "--conditions", "30", "--best-error", "0.1", "--certified-error", "0.2"]
    ).out
    assert printed.startswith(f"{study.rows} rows\nDevelop the card on {study.development.rows:,} rows")
    assert f"{study.rows:,} rows" in study._repr_html_()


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
        ("plan --rule-out --min-sensitivity 95%", "needs --min-sensitivity"),
        ("plan --rule-out --min-sensitivity 95% --true-sensitivity 95%", "must be below --true-sensitivity"),
        (f"{RULE_OUT} --prevalence 10", "--prevalence must be"),
        (f"{RULE_OUT} --prevalence 1e-30", "10^18"),
        (f"{RULE_OUT} --models 2", "takes no"),
        (f"{RULE_OUT} --develop --columns 3 --prevalence 10% --rows 100", "takes no --rows"),
        (f"{RULE_OUT} --clears 30%", "--pilot"),
        (f"{RULE_OUT} --dropout 100%", "--dropout"),
        (f"{RULE_OUT} --rows-per-unit 0.5", "--rows-per-unit must be at least 1"),
        (f"{RULE_OUT} --rows 2 --rows-per-unit 3", "no complete unit"),
        (f"{RULE_OUT} --prevalence 5%,10%", "--vary prevalence=5%,10%"),
        (f"{RULE_OUT} --vary prevalance=5%,10%", "Did you mean 'prevalence'"),
        (f"{RULE_OUT} --vary power=80%,90%", "--power is given twice"),
        (f"{RULE_OUT} --vary dropout=few", "--dropout takes"),
        (f"{RULE_OUT} --vary dropout=2,3", "--dropout must be"),
        (f"{RULE_OUT} --vary dropout=0 --vary rows=9 --vary prevalence=1%", "one or two"),
        (f"{RULE_OUT} -o plan.png", "--vary"),
        (f"{RULE_OUT} --vary dropout=0,5% -o plan.txt", ".png"),
        ("plan --rule-out --rows 100", "--true-sensitivity"),
        ("plan --test-set --rows 100 --true-sensitivity 0.9 --true-specificity 0.9", "--prevalence"),
        ("plan --features 2 --digits 2 --rows 10", "--digits goes with"),
        ("plan --columns 2 --digits 0 --rows 10", "--digits"),
        (f"{RULE_OUT} --columns 3", "does not go with"),
        (f"{RULE_OUT} --develop --columns 3", "needs --columns and --prevalence"),
        ("plan --develop --columns 3 --excess-error 0.1", "needs a --certified-error"),
        ("plan --develop --columns 3 --best-error 0.1 --excess-error 0.1 --certified-error 0.2", "add up"),
        ("plan --test-set --min-specificity 0.8", "--min-specificity, the goal, and --true-specificity"),
    ],
)
def test_bad_usage_gets_one_line(cli, command, cause):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


def test_an_accuracy_in_place_of_an_error_is_noticed(cli):
    asked = cli("plan", "--test-set", "--certified-error", "85%", "--true-error", "10%")
    assert "the error is 15%" in asked.err


def test_a_result_names_its_options_as_flags(cli, ask, tmp_path):
    backwards = "plan --features 2 --rows 1515 --best-error 0.1 --excess-error 0.05"
    assert "weight: 3 (--max-weight 3)" in cli(*backwards.split()).out
    (pilot := tmp_path / "pilot.csv").write_text("x,y\n" + "0,0\n1,0\n2,1\n" * 20)
    command = "plan --certified-error 0.4 --target y --pilot"
    assert ask(command, pilot)["pilot"]["warning"].endswith("plan with --rule-out.")
    assert "--rule-out." in cli(*command.split(), pilot).out


def test_test_rows_beside_a_plan_say_what_more_they_suppose(cli, ask):
    command = "plan --conditions 20 --best-error 8% --certified-error 16%"
    (test_rows,) = (each for each in ask(command)["comparisons"] if each["name"].startswith("test set"))
    assert test_rows["standing"] == "comparison only"
    assert "the trained model itself errs on at most 8%" in " ".join(cli(*command.split()).out.split())


def test_a_table_has_the_plan_for_each_pair_of_guesses(cli, ask, tmp_path):
    command = "plan --test-set --certified-error 20% --vary true-error=12%,8%,20% --vary dropout=0,10%"
    plans = ask(command)["plans"]
    assert [each["varied"]["true_error"] for each in plans] == [0.08, 0.08, 0.12, 0.12, 0.2, 0.2]
    single = ask("plan --test-set --certified-error 20% --true-error 12% --dropout 10%")
    assert plans[3] == {"varied": {"true_error": 0.12, "dropout": 0.1}, **single}
    assert plans[4]["no_plan"].startswith("--certified-error must be above")
    lines = cli(*command.split(), "-o", tmp_path / "plan.png").out.splitlines()
    assert ["12%", "10%", str(single["enrolment"]["rows"])] in [line.split() for line in lines]
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_planning_needs_no_heavy_library():
    script = (
        "import sys; from pactron.cli.main import run; run('plan --features 2 --excess-error 0.1'.split());"
        "sys.exit(bool({'scipy', 'numba', 'sklearn', 'polars'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0
