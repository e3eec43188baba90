"""What `evaluate` shows, in short and in full: the thresholds in use, the gain, cut-offs and centres."""

import json
import re
from datetime import date, timedelta
from decimal import Decimal

import msgspec
import numpy as np
import polars as pl
import pytest
from scipy.stats import beta, binom, norm
from sklearn.metrics import roc_auc_score

import pactron
from pactron import DataError, InfeasibleError, UsageError
from pactron.core.zones import Zone
from pactron.evaluation.in_use import limits_in_use
from tests.evaluation.cards import card, line, model_of, risk_score, rows

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

X, y = rows(600, 2)


def loans(seed, count=1500):
    random = np.random.default_rng(seed)
    region, arrears = random.choice(["coast", "hills", "plain"], count), random.poisson(0.7, count)
    usage = (random.normal(50, 15, count) + 20 * (region == "hills")).round()
    return pl.DataFrame(
        {
            "usage": usage,
            "arrears": arrears,
            "region": region,
            "branch": random.integers(1, 5, count),
            "opened": [
                date(2020 + seed, 1, 1) + timedelta(int(day)) for day in random.integers(0, 365, count)
            ],
            "bureau": (750 - usage + random.normal(0, 25, count)).round(),
            "bad": (random.logistic(size=count) < 0.04 * usage + 0.6 * arrears - 4.5).astype(int),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(0).write_csv(folder / "train.csv")
    loans(1).write_csv(folder / "new.csv")
    options = {"ignore": ["region", "bureau"], "centre": "branch", "date": "opened", "holdout": 0.3}
    fitted = pactron.fit(folder / "train.csv", "bad", pdo=20, max_terms=3, n_jobs=1, **options)
    fitted.save(folder / "card.json")
    return folder


@pytest.fixture
def evaluate(cli, folder):
    def call(*options, data="new.csv"):
        outcome = cli("evaluate", folder / "card.json", folder / data, *options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out) if "--json" in options else outcome.out

    return call


def headings(text):
    return [each for each in text.splitlines() if each[:1].strip()]


def test_a_scorecard_gets_one_screen_with_a_few_cut_offs(evaluate):
    short = evaluate("--centre", "none", "--date", "none")
    starts = [each.split()[0].rstrip(":") for each in headings(short)]
    assert starts == ["Estimated", "Estimated", "Cut-offs", "Certified", "More"]
    assert len(short.splitlines()) <= 45 and "--details" in short
    assert short.splitlines()[2].split()[0] == "Area" and "Certified: sensitivity at least" in short
    full = evaluate("--details")
    assert {"Rates by threshold", "Net benefit", "Which claims hold together"} <= set(headings(full))
    assert 3 <= short.count(" or more") <= 5 <= full.count(" or more")


def test_a_lender_sees_approval_rates_by_group_and_swap_sets(evaluate, folder):
    model, table = pactron.load(folder / "card.json"), loans(1)
    approved, hills = model.predict(table) == 0, (table["region"] == "hills").to_numpy()
    highest = max(approved[table["region"] == each].mean() for each in ("coast", "plain"))
    text = evaluate("--by", "region", "--against", "bureau")
    bad_rate, ratio = table["bad"].to_numpy()[approved].mean(), approved[hills].mean() / highest
    assert re.search(rf"or more \(this card\) +{approved.mean():.1%} +{bad_rate:.1%}", text)
    assert re.search(rf"region: hills +{approved[hills].mean():.1%} +[\d.]+% +{ratio:.2f}", text)
    assert "below four fifths in 1 group" in " ".join(text.split())
    assert re.search(rf"The rival +{approved.mean():.1%}", text)


def test_a_holdout_stores_the_new_figures_and_verify_checks_them(cli, folder):
    model, table = pactron.load(folder / "card.json"), folder / "train.csv"
    stored, replace = model.validation, msgspec.structs.replace
    assert stored.strategy and stored.calibration.curve and stored.calibration.slope_interval
    assert cli("verify", folder / "card.json", table).status == 0
    first, *others = stored.strategy
    for name, changed in {
        "strategy": replace(stored, strategy=(replace(first, approved=0.123), *others)),
        "slope_interval": replace(stored, calibration=replace(stored.calibration, slope_interval=(0.9, 1.1))),
    }.items():
        replace(model, validation=changed).save(folder / "changed.json")
        outcome = cli("verify", folder / "changed.json", table)
        assert outcome.status == 3 and name in outcome.out


def test_centres_and_periods_default_to_the_columns_of_the_fit(evaluate, folder):
    table, found = loans(1), evaluate("--json")
    scores, bad = pactron.load(folder / "card.json").scores(table), table["bad"].to_numpy()
    assert [each["name"] for each in found["centres"]] == ["1", "2", "3", "4"]
    for each in found["centres"]:
        inside = (table["branch"] == int(each["name"])).to_numpy()
        assert each["auc"] == pytest.approx(roc_auc_score(bad[inside], scores[inside]))
    assert sum(each["rows"] for each in found["periods"]) == 1500 and "2021" in found["periods"][0]["name"]
    short = evaluate()
    assert "Estimated over 4 centres" in short and "('opened')" in short and "Pooled over" not in short
    assert "Pooled over centres" in evaluate("--centre", "branch")
    other = evaluate("--json", "--centre", "region", "--date", "none")
    assert ([each["name"] for each in other["centres"]], other["periods"]) == (
        ["coast", "hills", "plain"],
        [],
    )
    table.drop("branch", "opened").write_csv(folder / "bare.csv")
    bare = evaluate("--json", data="bare.csv")
    assert (bare["centres"], bare["periods"], bare["auc"]) == ([], [], found["auc"])


def test_a_fault_in_the_fits_date_column_says_how_to_do_without(cli, folder):
    loans(1).with_columns(opened=pl.lit("soon")).write_csv(folder / "undated.csv")
    outcome = cli("evaluate", folder / "card.json", folder / "undated.csv")
    assert outcome.status == 1 and "'soon'" in outcome.err and "--date none" in outcome.err


def test_new_zones_replace_the_marks_in_the_tables_of_the_holdout(cli, folder):
    path, before = folder / "zoned.json", pactron.load(folder / "card.json").validation
    for source, option in (("card.json", "--min-sensitivity"), ("zoned.json", "--min-specificity")):
        outcome = cli(
            "threshold", folder / source, folder / "new.csv", option, "0.6", "--new-rows", "-o", path
        )
        assert outcome.status == 0, outcome.err
        model = pactron.load(path)
        [name] = {zone.name for zone in model.zones} & {"rule-out", "rule-in"}
        for table in (model.validation.thresholds, model.validation.strategy):
            assert sorted(mark for row in table for mark in row.in_use) == [name, "this card"]
            assert [row.above for row in table if name in row.in_use] == [model.zones[1].above]
        assert len(model.validation.thresholds) == len(before.thresholds)
        assert cli("verify", path, folder / "train.csv").status == 0


def test_python_takes_a_name_or_a_value_for_each_row(evaluate, folder):
    model, table = pactron.load(folder / "card.json"), loans(1)
    table = table.with_columns(bad=pl.when(pl.int_range(1500) % 9 > 0).then("bad"))
    table.write_csv(folder / "gaps.csv")
    expected = json.loads(json.dumps(evaluate("--json", data="gaps.csv")))
    for options in ({}, {"centre": table["branch"].to_numpy(), "date": table["opened"]}):
        found = json.loads(msgspec.json.encode(model.evaluate(table, table["bad"], **options).as_json()))
        assert (found["centres"], found["periods"]) == (expected["centres"], expected["periods"])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"centre": "sight"}, DataError, "Did you mean 'site'"),
        ({"centre": [1, 2]}, DataError, "each of the 600 rows"),
        ({"centre": X.select("a", "b")}, UsageError, "takes one column"),
        ({"date": "site"}, DataError, "needs dates"),
        ({"details": "yes"}, UsageError, "details"),
    ],
)
def test_a_bad_centre_or_date_is_named(options, error, words):
    with pytest.raises(error, match=words):
        card().evaluate(X, y, **options)


@pytest.mark.parametrize("terms", [3, 4, 5])
def test_a_risk_score_fits_on_one_screen_however_many_scores_it_has(terms):
    cells = pl.DataFrame(np.random.default_rng(0).integers(0, 2, (600, 5)), list("abcde")).with_columns(
        a=X["a"]
    )
    points = [pactron.Term(name, ">", "0", 2**place) for place, name in enumerate("abcde"[:terms])]
    text = str(model_of(points, -3, logistic=risk_score().logistic).evaluate(cells, y))
    assert len(text.splitlines()) <= 45 and max(map(len, text.splitlines())) <= 100
    assert "Observed / expected" in text and "(this card)" in text


@pytest.mark.parametrize("model", [risk_score(), card()])
def test_the_gain_is_over_the_better_of_treating_all_and_none(model):
    found = model.evaluate(X, y, details=True)
    treats = model.risks(X) if model.logistic else model.predict(X)
    # Seven scores make eight rules, and one rule may be set against both alternatives.
    miss = 0.05 / (18 if model.logistic else 4)

    def least(count):
        return beta.ppf(miss, count, 601 - count) if count else 0

    for row in found.net_benefit:
        odds, treated = row.risk / (1 - row.risk), treats >= row.risk
        worth = np.where(y, 1, -odds) / 600
        assert row.gain == pytest.approx(worth @ treated - max(worth.sum(), 0), abs=1e-12)
        cleared, alarms, missed, caught = np.bincount(2 * y + treated, minlength=4)
        over_none = least(caught) - odds * (1 - least(600 - alarms))
        over_all = odds * least(cleared) - (1 - least(600 - missed))
        assert row.gain_lower == pytest.approx(min(over_none, over_all), abs=1e-8)
    half = next(row for row in found.net_benefit if row.risk == 0.5)
    assert half.treat_all < 0 and re.search(rf"50% .* {half.net_benefit:.3f} +\[\S+\]\n", str(found))


def test_limits_have_the_names_of_their_zones():
    def names(*zones):
        return limits_in_use([Zone(name, above) for name, above in zip(zones, (None, 0, 3), strict=False)])

    assert names("rule-out", "intermediate", "rule-in") == {0: ("this card", "rule-out"), 3: ("rule-in",)}
    assert names("rule-out", "rule-in") == {0: ("this card", "rule-out", "rule-in")}
    assert names("low", "intermediate", "high") == {0: ("this card", "intermediate"), 3: ("high",)}


def test_a_long_card_shows_every_threshold_and_marks_those_in_use():
    cells = pl.DataFrame(np.random.default_rng(0).integers(0, 2, (600, 6)), list("abcdef"))
    points = [pactron.Term(name, ">", "0", 2**place) for place, name in enumerate("abcdef")]
    plain = model_of(points, -31)
    zones = (Zone("rule-out", None), Zone("intermediate", -29), Zone("rule-in", 28))
    found = msgspec.structs.replace(plain, zones=zones).evaluate(cells, y)
    marked = {row.above: row.in_use for row in found.thresholds if row.in_use}
    assert marked == {-29: ("rule-out",), 0: ("this card",), 28: ("rule-in",)}
    unmarked = [
        [msgspec.structs.astuple(row)[:-1] for row in each.thresholds]
        for each in (found, plain.evaluate(cells, y))
    ]
    assert unmarked[0] == unmarked[1]
    assert re.findall(r"above (-?\d+) \(", str(found)) == ["-29", "0", "28"]
    assert len(set(re.findall(r"above .?(\d+)", found._repr_html_()))) == 32
    full = str(msgspec.structs.replace(found, details=True))
    assert len(re.findall(r"^  above .*\]$", full.split("Risk by")[0], re.MULTILINE)) == 63


@pytest.mark.parametrize(("intercept", "rates"), [(1, (1, 0)), (-9, (0, 1))])
def test_a_card_that_gives_one_answer_still_has_its_own_row(intercept, rates):
    [own] = [row for row in card(intercept=intercept).evaluate(X, y).thresholds if row.in_use]
    assert (own.above, own.sensitivity, own.specificity) == (0, *rates)
    assert own.sensitivity_lower <= rates[0] and own.specificity_lower <= rates[1]


def test_bounds_hold_at_a_limit_that_the_same_rows_chose():
    """The scores of `line` are too many to list, so its rule-out limit is none of its fixed thresholds."""
    failures = added = 0
    for seed in range(20):
        cells, ill = rows(300, seed)
        try:
            model = line().with_zones(line().threshold(cells, ill, min_sensitivity=0.8, confidence=0.6))
        except InfeasibleError:
            continue
        found = model.evaluate(cells, ill, confidence=0.6)
        [row] = [row for row in found.thresholds if "rule-out" in row.in_use]
        assert row.above == model.zones[1].above
        assert row.sensitivity == np.mean(model.scores(cells)[ill == 1] > row.above)
        assert min(row.sensitivity_lower, row.specificity_lower) > 0.4
        cut = float(2 * (row.above + 1) + Decimal("0.005"))
        failures += row.sensitivity_lower > norm.sf(cut - 3) or row.specificity_lower > norm.cdf(cut)
        added += len(found.thresholds) - len(line().evaluate(cells, ill).thresholds)
    assert added > 12 and failures <= binom.isf(0.01, 20, 0.4)


def test_a_fit_marks_its_zones_in_the_tables_of_its_holdout():
    table = loans(0)
    options = {"ignore": ["region", "bureau"], "holdout": 0.5, "rule_out": 0.6, "max_terms": 3, "n_jobs": 1}
    model = pactron.fit(table, "bad", pdo=20, **options)
    [row] = [row for row in model.validation.thresholds if "rule-out" in row.in_use]
    assert row.above == model.zones[1].above and model.verify(table, table["bad"])
    assert "Cut-offs on the 750 held-out rows" in (text := model.to_text(details=True))
    assert np.array_equal(pactron.parse(text).totals(table), model.totals(table))
    rezoned = model.with_zones(model.threshold(loans(1), loans(1)["bad"], min_specificity=0.6, new_rows=True))
    assert {mark for row in rezoned.validation.thresholds for mark in row.in_use} == {"this card", "rule-in"}
