"""The estimates against independent implementations, and the rows that could break them."""

import json

import msgspec
import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import ks_2samp, norm
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from pactron import DataError, PactronWarning, Perceptron, UsageError, parse
from tests.evaluation.cards import card, line, risk_score, rows

X, y = rows(400, 0)


def placements(scores):
    """DeLong's, from every pair of a positive and a negative row."""
    wins = (np.sign(scores[y == 1, None] - scores[None, y == 0]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong(positives, negatives):
    error = np.sqrt(positives.var(ddof=1) / len(positives) + negatives.var(ddof=1) / len(negatives))
    return norm.interval(0.95, positives.mean(), error)


@pytest.mark.parametrize("model", [card(), line()])
def test_the_area_its_interval_and_ks(model):
    found, scores = model.evaluate(X, y), model.decision_function(X)
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, scores))
    assert found.auc_interval == pytest.approx(delong(*placements(scores)))
    assert found.ks == pytest.approx(ks_2samp(scores[y == 1], scores[y == 0]).statistic)
    for row in found.thresholds:
        flagged = scores > float(row.above)
        assert (row.true_positives, row.false_positives) == (flagged[y == 1].sum(), flagged[y == 0].sum())


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_calibration_and_net_benefit(prevalence):
    model = risk_score()
    found, risks = model.evaluate(X, y, prevalence=prevalence), model.predict_proba(X)[:, 1]
    mix = prevalence or y.mean()
    weights = np.where(y, mix / y.mean(), (1 - mix) / (1 - y.mean()))
    assert found.brier == pytest.approx(metrics.brier_score_loss(y, risks, sample_weight=weights))
    assert found.log_loss == pytest.approx(metrics.log_loss(y, risks, sample_weight=weights))
    fitted = LogisticRegression(C=1e12, tol=1e-12).fit(logit(risks)[:, None], y, weights)
    assert found.calibration.slope == pytest.approx(fitted.coef_.item(), abs=1e-5)
    shift = brentq(lambda shift: weights @ (y - expit(logit(risks) + shift)), -9, 9)
    assert found.calibration.intercept == pytest.approx(shift)
    for row in found.net_benefit:
        worth = weights * np.where(y, 1, -row.risk / (1 - row.risk))
        assert (row.net_benefit, row.treat_all) == pytest.approx(
            ((worth * (risks >= row.risk)).mean(), worth.mean())
        )
    for row in found.thresholds:
        precision = metrics.precision_score(y, model.scores(X) > row.above, sample_weight=weights)
        assert row.positive_predictive == pytest.approx(precision)


def test_a_comparison_is_paired_however_the_rival_is_given():
    ours, theirs = card().decision_function(X), line().decision_function(X)
    differences = [left - right for left, right in zip(placements(ours), placements(theirs), strict=True)]
    right, rival_right = (ours > 0) == y, (theirs > 0) == y
    for against in (line(), "x>2", "x", X["x"], X["x"].to_numpy()):
        found = card().evaluate(X, y, against=against).comparison
        assert found.auc_gain_interval == pytest.approx(delong(*differences))
    for against in (line(), "x > 2", theirs > 0):
        test = card().evaluate(X, y, against=against).comparison.errors
        assert (test.wins, test.losses) == ((right & ~rival_right).sum(), (rival_right & ~right).sum())


def test_a_subgroup_is_an_evaluation_of_its_rows():
    east = (X["site"] == "east").to_numpy()
    alone = card().evaluate(X.filter(east), y[east])
    for by in ("site", ["site"], X["site"], {"place": X["site"].to_list()}, X.select("site")):
        found = card().evaluate(X, y, by=by).subgroups[0]
        assert (found.level, found.error_rate, found.auc) == ("east", alone.error_rate, alone.auc)
    ranges = card().evaluate(X, y, by="x=1,99").subgroups
    assert [(each.level, each.rows) for each in ranges] == [
        ("under 1", (X["x"] < 1).sum()),
        ("1 to under 99", (X["x"] >= 1).sum()),
    ]


def test_copies_within_a_group_narrow_nothing():
    once = card().evaluate(X, y, by="site")
    copied = card().evaluate(pl.concat([X] * 3), np.tile(y, 3), groups=np.tile(np.arange(400), 3), by="site")
    assert copied.auc_interval == pytest.approx(once.auc_interval, abs=1e-3)
    assert copied.auc_lower == once.auc_lower
    assert copied.thresholds[2].sensitivity_lower == once.thresholds[2].sensitivity_lower
    assert copied.subgroups[0].error_upper == once.subgroups[0].error_upper


@pytest.mark.parametrize("model", [risk_score(), line(), card((0, 0, 0))])
@pytest.mark.parametrize("kept", [y == 0, y == 1, np.arange(400) < 1, X["a"].to_numpy() == y])
@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_odd_rows_give_no_nan(model, kept, prevalence):
    found = model.evaluate(X.filter(kept), y[kept], by="site", against="x>=1", prevalence=prevalence)
    json.dumps(msgspec.to_builtins(found), allow_nan=False)
    assert "nan" not in str(found).lower().split()


def test_training_rows_get_estimates_and_no_bound():
    numbers = X.drop("site").to_numpy()
    model = Perceptron(variant="pocket", max_iter=3).fit(numbers, y).model_
    found = json.loads(msgspec.json.encode(model.evaluate(numbers, y, by=X["site"], against=X["x"])))

    def bounds(value):
        if isinstance(value, dict):
            return [each for name, each in value.items() if name.endswith(("_lower", "_upper"))] + bounds(
                [*value.values()]
            )
        return [bound for each in value for bound in bounds(each)] if isinstance(value, list) else []

    assert set(bounds(found)) == {None}
    assert found["auc"] > 0.5
    rival = card().evaluate(X.drop("site"), y, against=model).comparison
    assert (rival.rival_saw_rows, rival.errors.p_value, rival.auc_gain_lower) == (True, None, None)


def test_a_typed_card_states_its_assumption_and_html_escapes_names():
    found = card().evaluate(X, y, by={"<i>": X["site"]})
    assert "the card was fixed before these rows were seen" in " ".join(str(found).split())
    assert "&lt;i&gt;: east" in found._repr_html_()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"by": "sight"}, DataError, "Did you mean 'site'"),
        ({"by": "x"}, DataError, "Name cuts"),
        ({"by": "x=old"}, UsageError, "not a number"),
        ({"by": [1, 2]}, DataError, "each of the 400 rows"),
        ({"against": "site"}, DataError, "needs scores"),
        ({"against": np.full(400, np.nan)}, DataError, "nothing to compare"),
    ],
)
def test_a_bad_subgroup_or_rival_is_named(options, error, words):
    with pytest.raises(error, match=words):
        card().evaluate(X, y, **options)


def test_the_sign_of_a_risk_scores_decision_function_is_its_prediction():
    cells = X.with_columns(x=pl.col("x").round())
    for model in (risk_score(), msgspec.structs.replace(line(), logistic=risk_score().logistic)):
        values = model.decision_function(cells)
        assert (model.scores(cells) == 0).any()
        assert np.array_equal(np.sign(values), 2 * model.predict(cells) - 1)


def test_net_benefit_follows_typed_risks_that_do_not_rise():
    model = parse("+2 if a > 0\n+1 if b > 0\nThreshold: 2\nScore Risk\n0 4%\n1 45%\n2 15%\n3 70%")
    X, y = rows(400, 3)
    risks = model.predict_proba(X)[:, 1]
    for row in model.evaluate(X, y).net_benefit:
        worth = np.where(y, 1, -row.risk / (1 - row.risk))
        assert row.net_benefit == pytest.approx(worth[risks >= row.risk].sum() / len(y), abs=1e-12)
        assert row.net_benefit_lower < row.net_benefit


def test_related_rows_and_leaks_in_the_new_rows_are_pointed_out(cli, tmp_path):
    X, y = rows(300, 4)
    visits = pl.concat([X.with_columns(y=y, patient_id=np.arange(300))] * 3).sample(
        fraction=1, shuffle=True, seed=0
    )
    with pytest.warns(PactronWarning, match="'patient_id' repeats"):
        page = risk_score().report(None, visits, visits["y"])
    assert "300 rows, one of each group" in page and "found to be related" in page
    risk_score().save(card := tmp_path / "card.json")
    visits.write_csv(data := tmp_path / "visits.csv")
    assert cli("threshold", card, data).err.count("'patient_id' repeats") == 1
    for options in ((), ("--group", "patient_id")):
        found = json.loads(cli("evaluate", card, data, "--json", *options).out)
        assert found["certificate"]["rows"] == 300 and not found["cautions"]
    assert risk_score().evaluate(X.with_columns(unread=y), y).cautions == ()
    with pytest.warns(PactronWarning, match="'a' gives the label away"):
        risk_score().evaluate(X.with_columns(a=y), y)
