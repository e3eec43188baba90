"""A rival is compared in the direction in which it runs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from pactron import DiscretePerceptron, RiskScore, parse
from pactron.base.errors import PactronWarning


def applicants(seed, rows=600, apart=2.0):
    """The card's one cut is at 0.5, and the rating is low for a bad loan."""
    random = np.random.default_rng(seed)
    bad = random.random(rows) < 0.4
    rating = np.round(700 - 40 * (apart * bad + random.normal(size=rows)))
    return pd.DataFrame({"debt": bad + random.normal(size=rows), "rating": rating}), bad


@pytest.fixture(scope="module")
def model():
    X, y = applicants(0)
    return DiscretePerceptron(1, cuts={"debt": [0.5]}).fit(X[["debt"]], y).model_


def test_a_score_on_which_low_is_bad_is_turned_round(model):
    X, y = applicants(1)
    with pytest.warns(PactronWarning, match="'rating' runs the other way"):
        result = model.evaluate(X, y, against="rating")
    found, upright = result.comparison, model.evaluate(X, y, against=-X.rating).comparison
    assert found.rival_auc == pytest.approx(roc_auc_score(y, -X.rating))
    assert found.auc_gain_lower == upright.auc_gain_lower < found.auc_gain < 0
    assert result.as_json()["comparison"]["rival_turned"] and not upright.rival_turned
    assert "turned round" in str(result) and "rating<=5" in str(result)


@pytest.mark.parametrize("cut", ["rating<=660", "rating < 660"])
def test_a_cut_may_say_that_low_scores_are_positive(model, cut):
    X, y = applicants(1)
    found = model.evaluate(X, y, against=cut).comparison
    assert (X.rating == 660).any() and found.rival_error_rate == pytest.approx((X.eval(cut) != y).mean())
    assert found.rival_auc == pytest.approx(roc_auc_score(y, -X.rating))
    assert found.errors.p_value is not None and not found.rival_turned


def test_a_decision_that_the_rows_turn_round_is_counted_and_not_tested(model):
    X, y = applicants(1)
    with pytest.warns(PactronWarning, match="runs the other way"):
        found = model.evaluate(X, y, against="rating>660").comparison
    assert found.rival_error_rate == pytest.approx(((X.rating <= 660) != y).mean())
    assert (found.errors.p_value, found.errors.better, found.errors.gain_lower) == (None, False, None)


def test_a_model_for_the_other_label_is_matched_and_tested(model):
    (X, y), (new, outcomes) = applicants(2), applicants(3)
    same, other = (DiscretePerceptron(1, positive=label).fit(X[["rating"]], y) for label in (True, False))
    found, expected = (model.evaluate(new, outcomes, against=each).comparison for each in (other, same))
    assert found.rival_has_other_label and not found.rival_turned
    assert found.rival_error_rate == pytest.approx((other.predict(new[["rating"]]) != outcomes).mean())
    assert (found.rival_auc, found.errors) == (pytest.approx(expected.rival_auc), expected.errors)


@pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")
def test_the_certified_gain_holds_against_the_better_direction(model):
    apart = 0.1  # So weak that the rows often choose the wrong direction.
    true_gain = norm.cdf(0.5) - norm.cdf(apart / 2**0.5)
    samples = (applicants(seed, 200, apart) for seed in range(10, 50))
    found = [model.evaluate(*each, against="rating", confidence=0.5).comparison for each in samples]
    assert 0 < sum(each.rival_turned for each in found) < 40
    assert sum(each.auc_gain_lower > true_gain for each in found) <= 20


def net_benefit(treated, bad, risk, weights=None):
    return np.average(treated * np.where(bad, 1, -risk / (1 - risk)), weights=weights)


@pytest.mark.parametrize("rival_label", [True, False])
@pytest.mark.parametrize("population", ["rows", "weights", "prevalence"])
def test_both_cards_have_their_calibration_and_net_benefit(rival_label, population):
    (X, y), (old, outcomes), (new, bad) = applicants(4), applicants(5, apart=1), applicants(6)
    ours = RiskScore(2).fit(X[["debt"]], y).model_
    theirs = RiskScore(2, positive=rival_label).fit(old[["rating"]], outcomes).model_
    weights, options = np.ones(len(bad)), {}
    if population == "weights":
        options = {"sample_weight": (weights := 1.0 + np.arange(len(bad)) % 3)}
    elif population == "prevalence":
        weights, options = np.where(bad, 0.1 / bad.mean(), 0.9 / (~bad).mean()), {"prevalence": 0.1}
    result = ours.evaluate(new, bad, against=theirs, **options)
    found = result.comparison
    risks = ours.risks(new), theirs.risks(new) if rival_label else 1 - theirs.risks(new)
    for side, each in enumerate(risks):
        line = LogisticRegression(C=1e9, tol=1e-9).fit(logit(each)[:, None], bad, weights)
        assert found.calibration_slopes[side] == pytest.approx(line.coef_[0, 0], rel=1e-4)
        shifted = expit(logit(each) + found.calibration_intercepts[side])
        assert shifted @ weights == pytest.approx(bad @ weights)
        assert found.briers[side] == pytest.approx(brier_score_loss(bad, each, sample_weight=weights))
    assert len(found.net_benefit) == len(result.net_benefit)
    for row in found.net_benefit:
        expected = [net_benefit(each >= row.risk, bad, row.risk, weights) for each in (*risks, 1)]
        assert [row.net_benefit, row.rival_net_benefit, row.treat_all] == pytest.approx(expected)
    assert f"{found.calibration_slopes[1]:.2f}" in str(result) and "Net benefit at 20%" in str(result)


@pytest.mark.filterwarnings("ignore:.*unfamiliar cells")
def test_a_rival_without_risks_has_the_net_benefit_of_its_decision(model):
    X, y = applicants(1)
    X.loc[:19, "rating"] = np.nan
    low, scored = (X.rating <= 660).to_numpy(), X.rating.notna().to_numpy()
    typed = parse("+1 if rating <= 660\nThreshold: 1")
    for rival in ("rating<=660", typed):
        result = model.evaluate(X, y, against=rival)
        assert result.comparison.briers[1] is None and "The rival gives no risks" in " ".join(
            str(result).split()
        )
        assert {row.risk: row.rival_net_benefit for row in result.comparison.net_benefit}[
            0.2
        ] == pytest.approx(net_benefit(low[scored], y[scored], 0.2))
    assert model.evaluate(X, y, against=-X.rating).comparison.net_benefit == ()


def test_rows_that_a_rival_card_does_not_answer_win_nothing(model):
    X, y = applicants(4, apart=4)
    X.loc[:399, "rating"] = np.nan
    with pytest.warns(PactronWarning, match="Of the rival: Column 'rating' has 400"):
        found = model.evaluate(X, y, against=parse("+1 if rating <= 620\nThreshold: 1")).comparison
    assert (found.rows, found.rival_unanswered) == (200, 400) and not found.errors.better
    assert found.rival_error_rate == pytest.approx(((X.rating <= 620) != y)[400:].mean())


def test_grades_are_ranked_and_other_text_is_refused(model, cli, tmp_path):
    X, y = applicants(5)
    ranks = np.digitize(-X.rating, [-720, -680, -640, -600])
    X["grade"], X["agency"] = (np.array(each.split())[ranks] for each in ("A1 A2 B1 c1 D", "AAA AA A BBB BB"))
    model.save(card := tmp_path / "card.json")
    X.assign(**{model.target.column or "bad": y}).to_csv(table := tmp_path / "loans.csv", index=False)
    command = ("evaluate", card, table, "--target", "last", "--against")
    found = json.loads(cli(*command, "grade", "--json").out)["comparison"]
    assert found["rival_auc"] == pytest.approx(roc_auc_score(y, ranks)) and not found["rival_turned"]
    assert "cannot be cut" in cli(*command, "grade>=2").err
    assert (
        "needs scores, or grades" in (refusal := cli(*command, "agency").err) and "--missing" not in refusal
    )


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (lambda odds: odds + 1, "too low on the whole"),
        (lambda odds: odds - 1, "too high on the whole"),
        (lambda odds: odds / 2, "too far apart"),
        (lambda odds: odds * 2, "too close together"),
        (lambda odds: odds, None),
    ],
)
def test_risks_that_are_plainly_off_are_called_so(truth, verdict):
    X, y = applicants(6, 400)
    fitted, (new, _) = RiskScore(2).fit(X, y), applicants(7, 3000)
    risks = expit(truth(logit(fitted.predict_proba(new)[:, 1])))
    outcomes = np.argsort(np.argsort(risks)) * 0.618034 % 1 < risks  # Evenly spread, so without noise.
    text = " ".join(str(fitted.model_.evaluate(new, outcomes)).split())
    assert verdict in text if verdict else "The card's risks are" not in text
