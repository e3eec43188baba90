"""A row that cannot be scored gets no answer, and counts as an error."""

import csv
import io
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import beta
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import cross_val_score

import pactron
from pactron import DataError, DiscretePerceptron, InfeasibleError, PactronWarning, Perceptron
from pactron.core.codes import codes_outside
from pactron.tables.unfamiliar import is_slip

QUICK = {"objective": "errors", "max_terms": 3, "n_jobs": 1, "missing_terms": False}
TYPED = "+1 if breed = spaniel\nThreshold: 1"


def kennel(seed, rows=600):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "weight": draw.integers(20, 95, rows).astype(float),
            "urea": draw.integers(5, 90, rows) / 10,
            "breed": draw.choice(["spaniel", "collie", "terrier"], rows, p=[0.5, 0.3, 0.2]),
        }
    )
    signs = 1 * (frame.weight > 45) + 1 * (frame.urea > 6) + 1 * (frame.breed == "spaniel")
    return frame.assign(sick=((signs >= 2) ^ (draw.random(rows) < 0.03)).astype(int))


def spoiled(frame):
    """Thirty rows lose their answer."""
    frame = frame.copy()
    frame.loc[0:9, "weight"], frame.loc[10:19, "urea"], frame.loc[20:29, "breed"] = np.nan, -9, "colie"
    return frame, np.arange(len(frame)) < 30


@pytest.fixture(scope="module")
def model():
    found = pactron.fit(kennel(1), "sick", **QUICK | {"objective": "log-loss"})
    assert len(found.columns) == 3
    return found


@pytest.fixture
def predicted(cli, tmp_path):
    def run(model, table, *options):
        model.save(tmp_path / "card.json", force=True)
        (tmp_path / "new.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        return cli("predict", tmp_path / "card.json", tmp_path / "new.csv", *options)

    return run


def column(outcome, name):
    assert outcome.status == 0, outcome.err
    return [row[name] for row in csv.DictReader(io.StringIO(outcome.out))]


@pytest.mark.parametrize(
    ("low", "high", "codes", "amounts"),
    [
        (0, 100, [999, 9999, -9, -1, -99], [99, 98]),
        (40, 70, [999, -1], [99, 77]),
        (0, 10, [99, 98, 88, -9], [9, -1]),
        (20_000, 200_000, [-9, 9_999_999], [9999, 99_999, 999]),
        (-20, 40, [-99, 999], [-9, -1, 77]),
        (0, 1, [9, 8, 99], [2]),
        (1980, 2030, [9999, -9], [999]),
    ],
)
def test_codes_are_far_from_the_range(low, high, codes, amounts):
    found = set(codes_outside(Decimal(low), Decimal(high), 0))
    assert set(codes) <= found and found.isdisjoint(amounts)


@pytest.mark.parametrize(
    ("name", "cell"),
    [("weight", 999), ("weight", -9), ("urea", 99), ("urea", None), ("breed", "pug"), ("urea", "clotted")],
)
def test_no_answer_unless_asked(model, predicted, name, cell):
    rows = pd.DataFrame([{"weight": 99, "urea": 9.9, "breed": "collie"}] * 2).astype(object)
    rows.loc[1, name] = cell
    for method in (model.predict, model.predict_proba, model.scores, model.decision_function, model.reasons):
        with pytest.raises(DataError, match=name):
            method(rows)
        assert len(method(rows, score_unfamiliar=True)) == 2 and len(method(rows[:1])) == 1
    assert model.unfamiliar(rows) == [[], [name]]
    refused, marked = predicted(model, rows), predicted(model, rows, "--mark-unfamiliar")
    assert (refused.status, refused.out) == (1, "") and name in refused.err
    assert column(marked, "unfamiliar") == ["", name]
    assert column(marked, "score") == list(map(str, model.scores(rows, score_unfamiliar=True)))


def test_text_in_a_number_is_marked_where_gaps_have_a_rule(predicted):
    card = pactron.parse("+2 if urea > 5\n+1 if urea is missing\n+1 if cough\nThreshold: 2")
    marked = predicted(card, "urea,cough\n7,no\n,no\nclotted,no\nlost,maybe\n", "--mark-unfamiliar")
    assert column(marked, "unfamiliar") == ["", "", "urea", "urea; cough"]


def test_a_special_code_does_not_hide_the_others():
    frame = kennel(2)
    frame.loc[:39, "urea"] = 999
    found = pactron.fit(frame, "sick", special={"urea": [999]}, **QUICK)
    rows = frame[:3].assign(urea=[999, 99, 9.9])
    assert found.unfamiliar(rows) == [[], ["urea"], []]


@pytest.mark.parametrize(("gaps", "unanswered"), [(1, 1), (4, 4), (5, 0)])
def test_a_few_gaps_make_no_rule(predicted, tmp_path, gaps, unanswered):
    frame = kennel(3)
    frame.loc[: gaps - 1, "urea"] = np.nan
    found = pactron.fit(frame, "sick", **QUICK)
    X = frame.drop(columns="sick")
    wrong = found.predict(X, score_unfamiliar=True) != frame.sick
    assert found.training.errors == wrong.sum()
    assert found.certificate.errors == unanswered + wrong[unanswered:].sum()
    assert "missing value gets no answer" in str(found) if unanswered else "But a row gets no" in str(found)
    assert pactron.parse(str(found)).cards == found.cards
    assert (found.certificate.unanswered or 0) == unanswered and found.verify(X, frame.sick)
    answers = column(predicted(found, frame, "--risk"), "prediction")
    assert [not answer for answer in answers] == [row < unanswered for row in range(len(frame))]
    counts = json.loads(predicted(found, frame, "--json").out)
    assert counts["unanswered_rows"] == counts["predictions"].count(None) == unanswered
    assert sum(counts["predicted"].values()) == len(frame) - unanswered
    for ending in ("parquet", "xlsx"):
        assert predicted(found, frame, "-o", tmp_path / f"out.{ending}").status == 0
    assert pl.read_parquet(tmp_path / "out.parquet")["prediction"].null_count() == unanswered
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine").score.isna().sum() == unanswered


def test_held_out_rows_have_no_say_in_the_rule(predicted):
    frame, met = kennel(4, 300), 0
    frame.loc[0, "breed"] = "pug"
    for seed in range(4):
        found = pactron.fit(frame, "sick", holdout=0.5, random_state=seed, **QUICK)
        [breed] = [spec for spec in found.columns if spec.name == "breed"]
        was_held_out = not breed.has_rare_levels
        assert (found.certificate.unanswered or 0) == (found.validation.unanswered or 0) == was_held_out
        assert column(predicted(found, frame), "prediction").count("") == was_held_out
        assert found.verify(frame.drop(columns="sick"), frame.sick)
        met += was_held_out
    assert met


def test_folds_count_them():
    frame = kennel(5, 300)
    frame.loc[:2, "weight"] = np.nan
    found = pactron.fit(frame, "sick", cross_validate=2, **QUICK).cross_validation
    assert found.unanswered == 3 * found.repeats


def test_every_measure_takes_the_worst_case(model):
    frame, lost = spoiled(kennel(6))
    X, y = frame.drop(columns="sick"), frame.sick.to_numpy()
    scores = np.where(lost, np.where(y, -1000, 1000), model.scores(X, score_unfamiliar=True))
    errors = int(((scores > 0) != y).sum())
    with pytest.warns(PactronWarning, match="no answer"):
        found = model.evaluate(X, y, by="breed", against=model)
    assert (found.errors, found.unanswered, found.as_json()["unanswered"]) == (errors, 30, 30)
    assert found.certificate.error_upper == pytest.approx(beta.ppf(0.95, errors + 1, len(y) - errors))
    assert found.auc == pytest.approx(roc_auc_score(y, scores))
    for rates in found.thresholds:
        assert rates.sensitivity == pytest.approx((scores[y == 1] > rates.above).mean())
        assert rates.specificity == pytest.approx((scores[y == 0] <= rates.above).mean())
    risks = model.predict_proba(X, score_unfamiliar=True)[:, 1]
    assert found.brier == pytest.approx(brier_score_loss(y[~lost], risks[~lost]))
    assert sum(band.rows for band in found.calibration.bands) == len(y) - 30
    for each in found.net_benefit:
        treated = np.where(lost, y == 0, risks >= each.risk)
        worth = np.where(y, 1, -each.risk / (1 - each.risk))
        assert each.net_benefit == pytest.approx((treated * worth).mean())
    assert [group.error_rate for group in found.subgroups if group.level == "colie"] == [1]
    rival = found.comparison
    assert (rival.auc_gain, rival.errors.wins, rival.errors.losses, rival.rival_unanswered) == (0, 0, 0, 30)
    assert rival.rows == len(y) - 30 and rival.rival_auc == pytest.approx(
        roc_auc_score(y[~lost], scores[~lost])
    )
    assert (
        "30 rows count as wrong" in (text := " ".join(str(found).split())) and "no score for 30 rows" in text
    )
    assert model.monitor(X).unanswered == 30


def test_text_in_a_number_is_an_error_of_its_row(model, cli, tmp_path):
    frame = kennel(15, 200)
    X, y = frame.drop(columns="sick"), frame.sick
    errors = 3 + int((model.predict(X) != y)[3:].sum())
    frame["urea"] = ["clotted", "lost", "clotted", *map(str, frame.urea[3:])]
    model.save(tmp_path / "card.json")
    frame.to_csv(tmp_path / "new.csv", index=False)
    found = json.loads(cli("evaluate", tmp_path / "card.json", tmp_path / "new.csv", "--json").out)
    assert (found["errors"], found["unanswered"]) == (errors, 3)
    assert model.evaluate(frame.drop(columns="sick"), y).errors == errors
    with pytest.raises(DataError, match="'urea' holds text"):
        pactron.parse("+1 if urea > 5\nThreshold: 1", frame.drop(columns="sick"), y)


def test_no_row_has_an_answer(model):
    frame = kennel(7, 60).assign(urea=np.nan)
    found = model.evaluate(frame.drop(columns="sick"), frame.sick, by="breed")
    assert (found.error_rate, found.auc, found.ks, found.brier) == (1, 0, 0, None) and str(found)


def test_several_classes():
    frame = kennel(8, 300).assign(sick=lambda rows: np.digitize(rows.weight, [40, 70]))
    found = pactron.fit(frame, "sick", **QUICK)
    new = kennel(9, 90).assign(sick=lambda rows: np.digitize(rows.weight, [40, 70]))
    new.loc[:19, "weight"] = 999
    assert found.evaluate(new.drop(columns="sick"), new.sick).errors == 20


def test_zones_count_them_against_each_claim(model):
    frame, lost = spoiled(kennel(10, 900))
    X, y = frame.drop(columns="sick"), frame.sick.to_numpy()
    found = model.threshold(X, y, min_sensitivity=0.85, min_specificity=0.85)
    zones = model.with_zones(found).predict_zone(X, score_unfamiliar=True)
    for zone, label in ((found.zones[0], 1), (found.zones[-1], 0)):
        assert zone.claim.errors == (((zones == zone.name) | lost) & (y == label)).sum()
        assert zone.claim.unanswered == (lost & (y == label)).sum()
    assert sum(zone.share for zone in found.zones) == pytest.approx(1 - lost.mean())
    for rate in ("min_sensitivity", "min_specificity"):
        with pytest.raises(InfeasibleError, match="gives no answer to"):
            model.threshold(X, y, **{rate: 0.98})


@pytest.mark.parametrize("text", ["spanial", "spanel", "spainel", "spaniels", "S", "spaniél", "span iel"])
def test_slips(text):
    assert is_slip(text, "spaniel")


@pytest.mark.parametrize(
    "pair",
    [
        "male/female",
        "stage II/stage III",
        "type A/type B",
        "A/AB",
        "A-/A+",
        "A/A-",
        "Iran/Iraq",
        "1.5/15",
        "Zambia/Gambia",
        "grade1/grade2",
        "north/northeast",
        "unmarried/married",
        "typeA/typeB",
    ],
)
def test_levels_of_their_own(pair):
    one, other = pair.split("/")
    assert not is_slip(one, other) and not is_slip(other, one)


def test_a_typed_card_refuses_slips_and_another_spelling(predicted):
    card = pactron.parse(TYPED)
    assert column(predicted(card, "breed\nSpaniel\ncollie\n"), "score") == ["1", "0"]
    assert column(predicted(card, "breed\ncollie\n"), "score") == ["0"]
    assert "slip for 'spaniel'" in predicted(card, "breed\nspaniel\nspanial\n").err
    marked = predicted(card, "breed\nspaniel\nspanial\npug\n", "--mark-unfamiliar")
    assert column(marked, "unfamiliar") == ["", "breed", ""]
    coded = pd.DataFrame({"breed": ["b1", "b2", "b1"]})
    for options in ((), ("--mark-unfamiliar",)):
        refused = predicted(card, coded, *options)
        assert (refused.status, refused.out) == (1, "") and "No cell of column 'breed'" in refused.err
    for job in (
        card.predict,
        lambda X: card.evaluate(X, [0, 1, 0]),
        lambda X: pactron.parse(TYPED, X, [0, 1, 0]),
    ):
        with pytest.raises(DataError, match="No cell of column 'breed'"):
            job(coded)
    listed = pactron.parse(f"{TYPED}\nbreed has the levels {{spaniel, b1, b2}}.")
    assert listed.predict(coded).tolist() == [0, 0, 0]


def test_rare_levels_do_not_excuse_another_spelling(predicted):
    frame = kennel(11)
    frame.loc[0, "breed"] = "pug"
    found = pactron.fit(frame, "sick", **QUICK)
    assert len(column(predicted(found, frame[:1]), "score")) == 1
    assert "No cell of column 'breed'" in predicted(found, frame[1:4].assign(breed=["SP", "CO", "SP"])).err


@pytest.mark.parametrize("estimator", [DiscretePerceptron(3), pactron.RiskScore(3), Perceptron(max_iter=5)])
def test_estimators_score_the_typical_value(estimator):
    frame = kennel(12, 2000)
    X, y = frame.drop(columns="sick"), frame.sick
    fitted = pickle.loads(pickle.dumps(estimator.fit(X, y)))
    typical = {"weight": X.weight.median(), "urea": X.urea.median(), "breed": "spaniel"}
    for name, cell in [("weight", np.nan), ("weight", -9), ("urea", 99), ("urea", "lost"), ("breed", "pug")]:
        with pytest.warns(PactronWarning, match="typical value"):
            scores = fitted.decision_function(X[:50].assign(**{name: cell}))
        assert scores == pytest.approx(fitted.decision_function(X[:50].assign(**{name: typical[name]})))


def test_a_rare_median_is_not_kept_and_every_fold_is_answered():
    X = np.random.default_rng(13).random((101, 1))
    y = X[:, 0] >= np.median(X)
    fitted = DiscretePerceptron(1).fit(X, y)
    assert fitted._typical["x0"] not in X and fitted.predict([[np.nan]])[0]
    del fitted._typical  # As in a pickle of an earlier release.
    assert len(fitted.predict([[np.nan]])) == 1
    X[0] = np.nan
    assert cross_val_score(DiscretePerceptron(1), X, y, cv=3, error_score="raise").min() > 0.8


def test_a_perceptron_on_a_matrix_scores_the_mean():
    X = np.random.default_rng(14).integers(0, 9, (200, 2)).astype(float)
    y = X.sum(axis=1) > 8
    streamed = Perceptron().partial_fit(X[:50], y[:50], [False, True]).partial_fit(X[50:], y[50:])
    for fitted in (Perceptron().fit(X, y), streamed):
        expected = fitted.decision_function([[X[:, 0].mean(), 3], [12, 3]])
        for rows in ([[np.nan, 3], [12, 3]], [[999, 3], [12, 3]], sparse.csr_array([[999, 3], [12, 3]])):
            assert fitted.decision_function(rows) == pytest.approx(expected, abs=0.1)


def test_gaps_in_rows_without_a_label_do_not_stop_predict_on_the_training_file(cli, tmp_path):
    table, card = tmp_path / "ward.csv", tmp_path / "card.json"
    table.write_text("bed,pulse,ill\nA,,\nB,60,0\nC,120,1\nD,70,0\nE,130,1\n")
    options = ("--target", "ill", "--ignore", "bed", "--objective", "errors", "--max-terms", 1)
    assert cli("fit", table, *options, "-o", card).status == 0
    assert json.loads(cli("predict", card, table, "--json").out)["predictions"] == [None, 0, 1, 0, 1]
