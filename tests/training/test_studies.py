"""Centres, periods, the bootstrap and the AUC by size, through `fit`, the model file and `monitor`."""

import io
import json
import signal
from importlib import import_module

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import pactron
from pactron import DataError, RiskScore, UsageError
from pactron.core.claims import in_force

QUICK = {"objective": "log_loss", "max_terms": 2, "n_jobs": 1, "time_limit": None}


def patients(count=1200, seed=0):
    """The last of four hospitals has a higher risk, and patients are older from October on."""
    random = np.random.default_rng(seed)
    day, hospital = random.integers(366, size=count), random.integers(4, size=count)
    age, shock = random.integers(4, 9, count) * 10 + 20 * (day > 273), random.integers(2, size=count)
    risk = expit(-2 + 1.2 * (age > 60) + 1.5 * shock + 1.2 * (hospital == 3))
    return pl.DataFrame(
        {
            "age": age,
            "shock": shock,
            "hospital": np.array(["Aske", "Brent", "Cole", "Dane"])[hospital],
            "admitted": np.datetime64("2024-01-01") + day,
            "died": (random.random(count) < risk).astype(int),
        }
    )


TABLE = patients()
UNDATED = TABLE.drop("admitted")


def test_a_centre_is_left_out_and_is_no_group(cli, tmp_path):
    UNDATED.write_csv(data := tmp_path / "patients.csv")
    words = ("fit", data, "--target", "died", "--objective", "log-loss", "--max-terms", 2, "--jobs", 1)
    found = json.loads(
        cli(*words, "--centre", "hospital", "--json", "-o", card := tmp_path / "card.json").out
    )
    plain = json.loads(cli(*words, "--ignore", "hospital", "--json").out)
    assert (found["terms"], found["certificate"]) == (plain["terms"], plain["certificate"])
    assert (found["roles"]["hospital"], plain["centres"]) == ("centre", [])
    for centre in found["centres"]:
        own = pl.col("hospital") == centre["name"]
        refit = pactron.fit(UNDATED.filter(~own), "died", ignore=["hospital"], **QUICK)
        risks, died = refit.risks(UNDATED.filter(own)), UNDATED.filter(own)["died"]
        assert centre["auc"] == pytest.approx(roc_auc_score(died, risks))
        assert centre["observed_expected"] == pytest.approx(died.sum() / risks.sum())
    assert found["centres"][3]["observed_expected_interval"][0] > 1.3
    assert found["over_centres"]["intercept"]["tau"] > 0.4
    assert json.loads(cli("show", card, "--json").out)["centres"] == found["centres"]
    assert "leaving out each of 4 centres" in cli("show", card).out
    assert "Pooled over centres" in cli("show", card, "--details").out
    assert cli("verify", card, data).status == 0


def test_the_estimates_are_the_same_for_any_order_and_threads_and_go_with_the_card(tmp_path):
    options = {"centre": "hospital", "bootstrap": 4, "cross_validate": 2, "size_path": True}
    one = pactron.fit(UNDATED.head(400), "died", **options, **QUICK)
    other = pactron.fit(UNDATED.head(400).reverse(), "died", **options, **QUICK | {"n_jobs": 2})
    assert (one.centres, one.bootstrap, one.auc_by_size) == (
        other.centres,
        other.bootstrap,
        other.auc_by_size,
    )
    assert [each.terms for each in one.auc_by_size] == [1, 2]
    assert one.auc_by_size[0].left_out < one.auc_by_size[1].left_out
    assert one.auc_by_size[1].training == pytest.approx(one.bootstrap.auc.apparent)
    assert all(heading in str(one) for heading in ("by the bootstrap: AUC", "AUC by the card's size"))
    one.save(tmp_path / "card.json")
    assert pactron.load(tmp_path / "card.json") == one
    edited = in_force(replace(one, cards=(replace(one.cards[0], intercept=99),)))
    assert (edited.centres, edited.bootstrap, edited.auc_by_size) == (None, None, ())


def test_a_model_does_not_name_a_rare_centre(tmp_path):
    rare = pl.when(pl.int_range(pl.len()) < 3).then(pl.lit("Dr Quill")).otherwise("hospital")
    model = pactron.fit(UNDATED.with_columns(hospital=rare), "died", centre="hospital", **QUICK)
    model.save(tmp_path / "card.json")
    assert "Quill" not in (tmp_path / "card.json").read_text()
    assert [(each.rows, each.events) for each in model.centres.centres[4:]] == [(3, None)]


def test_ctrl_c_in_the_bootstrap_keeps_the_model_and_its_other_estimates(monkeypatch):
    resampler = import_module("pactron.evaluation.bootstrap").Resampler
    prepare = resampler.__init__
    monkeypatch.setattr(
        resampler, "__init__", lambda *given: signal.raise_signal(signal.SIGINT) or prepare(*given)
    )
    with pytest.warns(UserWarning, match="interrupted"):
        model = pactron.fit(UNDATED, "died", centre="hospital", bootstrap=True, **QUICK)
    assert (model.status, model.bootstrap, len(model.centres.centres)) == ("optimal", None, 4)


def test_an_estimator_takes_a_bootstrap():
    fitted = RiskScore(2, bootstrap=3).fit(TABLE["age", "shock"], TABLE["died"])
    assert fitted.model_.bootstrap.stability == {"age": 1, "shock": 1}


@pytest.mark.parametrize(
    ("table", "target", "options", "error", "reason"),
    [
        (UNDATED.select("age", ward="hospital"), "ward", {"bootstrap": 5}, UsageError, "needs two classes"),
        (UNDATED, "died", {"bootstrap": 1}, UsageError, "at least 2"),
        (UNDATED, "died", {"centre": "hospital", "learner": "perceptron"}, UsageError, "belongs to"),
        (UNDATED.filter(hospital="Aske"), "died", {"centre": "hospital"}, DataError, "all of one centre"),
    ],
)
@pytest.mark.filterwarnings("ignore:The target")
def test_what_cannot_be_refitted_is_refused(table, target, options, error, reason):
    with pytest.raises(error, match=reason):
        pactron.fit(table, target, **options)


def test_a_starting_card_that_saw_the_rows_is_refused():
    start = pactron.fit(UNDATED, "died", ignore=["hospital"], **QUICK)
    with pytest.raises(UsageError, match="would flatter"):
        pactron.fit(UNDATED, "died", near=start, max_changes=1, centre="hospital")


@pytest.fixture(scope="module")
def dated():
    return pactron.fit(TABLE, "died", date="admitted", ignore=["hospital"], **QUICK)


def test_the_held_out_rows_are_reported_by_period(dated):
    periods = dated.periods.periods
    assert sum(each.rows for each in periods) == dated.validation.rows
    late = TABLE.filter(pl.col("admitted").dt.quarter() == 4)
    assert (periods[-1].name, periods[-1].rows) == ("2024 Q4", len(late))
    assert periods[-1].auc == pytest.approx(roc_auc_score(late["died"], dated.risks(late)))
    assert "Held-out rows by quarter" in str(dated)


def test_monitor_goes_by_the_fits_dates_with_any_labels_that_there_are(dated, cli, tmp_path):
    new = patients(3000, 1).with_columns(died=pl.when(pl.col("admitted").dt.month() < 12).then("died"))
    new.write_csv(data := tmp_path / "new.csv")
    dated.save(card := tmp_path / "card.json")
    outcome = cli("monitor", card, data, "--json")
    found = json.loads(outcome.out)
    assert (outcome.status, found["score_drifted"], found["over_periods"]["length"]) == (3, False, "month")
    assert [each["drifted_columns"] for each in found["periods"]] == [[]] * 9 + [["age"]] * 3
    march, december = new.filter(pl.col("admitted").dt.month() == 3), found["periods"][-1]
    assert found["periods"][2]["auc"] == pytest.approx(roc_auc_score(march["died"], dated.risks(march)))
    assert (december["auc"], december["unlabelled"]) == (None, december["rows"])
    assert json.loads(json.dumps(dated.monitor(new).as_json())) == found
    assert "2024-10 and the next 2 periods" in cli("monitor", card, data).out
    assert json.loads(cli("monitor", card, data, "--date", "none", "--json").out)["periods"] == []


def test_monitor_needs_neither_labels_nor_the_fits_dates(dated, cli, tmp_path):
    dated.save(card := tmp_path / "card.json")
    month = pl.col("admitted").dt.strftime("%Y%m").cast(int)
    TABLE.select("age", "shock", month=month).write_csv(data := tmp_path / "new.csv")
    assert "By " not in cli("monitor", card, data).out
    printed = cli("monitor", card, data, "--date", "month").out
    assert "By month" in printed and "AUC" not in printed
    assert "no column 'year'" in cli("monitor", card, data, "--date", "year").err


def test_by_a_horizon_each_left_out_centre_has_its_risk_by_kaplan_and_meier():
    random = np.random.default_rng(0)
    hazard = 0.1 * (1 + 2 * UNDATED["shock"].to_numpy())
    event, lost = random.exponential(1 / hazard), random.uniform(0, 12, len(hazard))
    lost = np.where(UNDATED["hospital"] == "Dane", lost / 4, lost)  # It opened too late to reach the horizon.
    table = UNDATED.with_columns(years=np.minimum(event, lost), died=(event < lost).astype(int))
    model = pactron.fit(
        table, "died", time="years", horizon=5, centre="hospital", bootstrap=3, cross_validate=3, **QUICK
    )
    truth = -np.expm1(-5 * hazard)
    assert [each.observed for each in model.centres.centres[:3]] == pytest.approx(
        [truth.mean()] * 3, abs=0.07
    )
    assert (model.centres.centres[3].observed, model.centres.auc.centres) == (None, 3)
    assert model.centres.observed_expected.value == pytest.approx(1, abs=0.1)
    for brier in (model.cross_validation.brier, model.bootstrap.brier.corrected):
        assert brier == pytest.approx((truth * (1 - truth)).mean(), abs=0.02)
    assert "followed until the horizon" in str(model)


def test_drift_in_one_period_raises_the_alarm_only_if_it_is_recent(dated):
    month = pl.col("admitted").dt.month()
    new = patients(3000, 1).filter(month <= 10)
    assert not dated.monitor(new, date="none").drifted
    assert "Drift only in the latest periods" in str(dated.monitor(new))
    passed = dated.monitor(new.with_columns(admitted=11 - month))
    assert (passed.drifted, passed.periods.periods[0].drifted_columns) == (False, ("age",))


def test_monitor_reads_dates_and_labels_from_standard_input(dated, cli, tmp_path, monkeypatch):
    dated.save(card := tmp_path / "card.json")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TABLE.write_csv().encode())))
    periods = json.loads(cli("monitor", card, "-", "--json").out)["periods"]
    assert sum(each["events"] for each in periods) == TABLE["died"].sum()
