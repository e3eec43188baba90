"""Follow-up times, statuses, centres and dates, as people write them."""

import json

import numpy as np
import pandas as pd
import pytest

import pactron
from pactron.base.errors import DataError, UsageError
from pactron.core.labels import Horizon
from pactron.tables.for_training import read_training
from tests.evaluation.cohorts import CARD, cohort

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

QUICK = ("--max-terms", 1, "--jobs", 1)


def read(status, times=(1, 2, 5, 5, 7, 9), *, name="status", length=5, competing=None, **options):
    frame = pd.DataFrame({"x": range(len(times)), "t": times, name: status})
    return read_training(frame, name, horizon=Horizon(length, ("t",), competing), **options).labels


def test_each_row_is_cut_at_the_horizon():
    labels = read([1, 0, 1, 0, 1, 0])
    assert labels.codes.tolist() == [1, 0, 1, 0, 0, 0]
    assert labels.follow_up.censored.tolist() == [False, True, False, False, False, False]
    assert labels.follow_up.times.tolist() == [1, 2, 5, 5, 5, 5]


@pytest.mark.parametrize(
    ("status", "name"),
    [
        ([2, 1, 2, 1, 2, 1], "status"),
        ([1, 0, 1, 0, 1, 0], "censored"),
        *(([1, 0, 1, 0, 1, 0], name) for name in ("CNSR", "no_event", "survive", "rightcensored")),
    ],
)
def test_the_event_is_never_guessed(status, name):
    with pytest.raises(UsageError, match=r"which of .* is the event.*positive"):
        read(status, name=name)
    assert read(status, name=name, positive=[str(status[0])]).codes.tolist() == [1, 0, 1, 0, 0, 0]


def test_plain_words_need_no_option():
    assert read(["dead", "alive"] * 3).codes.tolist() == [1, 0, 1, 0, 0, 0]


def test_a_third_label_must_be_explained():
    status = [1, 2, 1, 0, 2, 0]
    with pytest.raises(DataError, match=r"holds '0', '2'.*competing"):
        read(status, positive=["1"])
    competes, only_ends = read(status, competing=("2.0",)), read(status, competing=("none",), positive=["1"])
    assert competes.follow_up.competing.tolist() == [False, True, False, False, False, False]
    assert not competes.follow_up.censored.any()
    assert only_ends.follow_up.censored.tolist() == [False, True, False, False, False, False]
    with pytest.raises(UsageError, match="same label"):
        read(status, competing=("2",), positive=["1", "2"])
    with pytest.raises(DataError, match="never holds '3'"):
        read(status, competing=("3",))


@pytest.mark.parametrize(("time", "words"), [(-1, "is -1 in row 2"), (None, "is missing in row 2")])
def test_a_bad_time_is_refused_with_its_row(time, words):
    with pytest.raises(DataError, match=words):
        read([1, 0] * 3, (1, time, 5, 5, 7, 9))


def test_a_horizon_beyond_all_follow_up_is_refused_with_the_longest():
    with pytest.raises(DataError, match="at most 9"):
        read([1, 0] * 3, length=10)


def test_labels_left_blank_for_want_of_follow_up_are_censored():
    table, _ = cohort(1, 600, censoring="blind")
    event = (table.status == 1) & (table.years <= 5)
    worked_out = np.where(event, 1, np.where(table.years >= 5, 0, np.nan))
    worked_out[table.years.argmax()] = np.nan  # A stray gap.
    for length in (3, 5):
        whole, found = (read(status, table.years, length=length) for status in (table.status, worked_out))
        assert len(found.codes) == 599 and found.codes.sum() == whole.codes.sum()
        assert found.follow_up.censored.sum() == whole.follow_up.censored.sum()
    with pytest.raises(DataError, match="say nothing of events by 7"):
        read(worked_out, table.years, length=7)
    assert len(read(table.status.mask(table.intake == 0), table.years).codes) == np.sum(table.intake > 0)


def test_two_dates_give_the_days_between_them():
    frame = pd.DataFrame(
        {
            "x": [1, 2, 3],
            "in": ["2020-02-01", "2020-12-31", "2021-01-01"],
            "out": ["2020-03-01", "2021-01-02 12:00", "2022-01-01"],
            "died": [1, 0, 0],
        }
    )
    rows = read_training(frame, "died", horizon=Horizon(365, ("in,out",)))
    assert rows.labels.follow_up.times.tolist() == [29, 2.5, 365]
    assert rows.table.names == ("x",)
    with pytest.raises(DataError, match="holds dates"):
        read_training(frame, "died", horizon=Horizon(365, ("out",)))
    with pytest.raises(DataError, match="is -29 in row 1"):
        read_training(frame, "died", horizon=Horizon(365, ("out,in",)))


@pytest.mark.parametrize("name", ["rfstime", "follow_up_years", "time", "os_months"])
def test_censored_rows_are_not_fitted_without_a_horizon(cli, tmp_path, name):
    path = tmp_path / "cohort.csv"
    cohort(0, 400, censoring="blind")[0].rename(columns={"years": name}).to_csv(path, index=False)
    refused = cli("fit", path, "--target", "status", *QUICK)
    assert refused.status == 1 and not refused.out
    words = " ".join(refused.err.split())
    command = words[words.index("--time") : words.index(". If every")].replace("'", "").split()
    assert json.loads(cli("fit", path, "--target", "status", *QUICK, *command, "--json").out)["censored"] > 0
    assert cli("fit", path, "--target", "status", *QUICK, "--ignore", name).status == 0


def test_blank_labels_are_refused_beside_a_follow_up_and_named_without_one(cli, tmp_path):
    table, _ = cohort(1, 400, censoring="blind")
    event = (table.status == 1) & (table.years <= 5)
    table = table.assign(status=np.where(event, "1", np.where(table.years >= 5, "0", "")))
    table.rename(columns={"years": "follow_up"}).to_csv(path := tmp_path / "cohort.csv", index=False)
    assert "--horizon" in cli("fit", path, "--target", "status", *QUICK).err
    table.drop(columns="years").to_csv(path, index=False)
    blank = (table.status == "").sum()
    assert f"({blank} rows had none)" in " ".join(cli("fit", path, "--target", "status", *QUICK).out.split())


def test_a_follow_up_that_all_rows_completed_is_only_left_out(cli, tmp_path):
    table, _ = cohort(2, 400, censoring="none")
    table.rename(columns={"years": "follow_up"}).to_csv(path := tmp_path / "cohort.csv", index=False)
    found = json.loads(cli("fit", path, "--target", "status", *QUICK, "--json").out)
    assert found["roles"]["follow_up"] == "follow_up" and found["horizon"] is None


@pytest.mark.parametrize(
    "dates",
    [
        ["2021-11-30", "2021-02-01", "2020-12-01"],
        ["2021Q4", "2021Q1", "2020Q4"],
        ["11/2021", "2/2021", "12/2020"],
        ["Nov-2021", "Feb-2021", "Dec-2020"],
        [202111, 202102, 202012],
    ],
)
def test_dates_and_periods_rise_with_time(dates):
    rows = read_training(pd.DataFrame({"x": [1, 2, 3], "when": dates, "y": [0, 1, 0]}), "y", date="when")
    assert (np.diff(rows.times) < 0).all() and rows.roles["when"] == "date"


def test_a_date_holds_out_the_latest_rows_and_verifies(cli, tmp_path):
    rng = np.random.default_rng(3)
    x, month = rng.integers(0, 5, 600), rng.permutation(np.repeat(np.arange(1, 11), 60))
    y = rng.random(600) < 0.15 + 0.12 * x
    table = pd.DataFrame({"x": x, "made": [f"2023-{each:02}-15" for each in month], "bad": y.astype(int)})
    table.to_csv(path := tmp_path / "loans.csv", index=False)
    model = tmp_path / "model.json"
    found = json.loads(
        cli("fit", path, "--target", "bad", "--date", "made", *QUICK, "-o", model, "--json").out
    )
    assert (found["rows"], found["validation"]["positives"]) == (420, y[month > 7].sum())
    assert "latest rows" in " ".join(found["certificate"]["assumptions"])
    assert cli("verify", model, path).status == 0


def test_a_column_has_one_role():
    frame = pd.DataFrame({"x": [1, 2, 3], "site": ["a", None, "b"], "y": [0, 1, 0]})
    with pytest.raises(UsageError, match="two roles"):
        read_training(frame, "y", centre="y")
    with pytest.raises(DataError, match=r"row 2.*needs a centre"):
        read_training(frame, "y", centre="site")
    with pytest.raises(DataError, match="needs dates"):
        read_training(frame, "y", date="site")


def test_a_status_of_three_labels_is_no_target_of_three_classes(cli):
    assert "--horizon" in cli("fit", "--example", "relapse", "--target", "status").err


@pytest.mark.parametrize(
    ("time", "status"), [("T", "E"), ("_t", "_d"), ("TIMECVD", "CVD"), ("days", "dead"), ("time", "stroke")]
)
def test_censoring_is_seen_under_the_usual_names(time, status):
    table = cohort(0, 600, censoring="blind")[0].assign(years=lambda each: each.years * 365)
    assert read_training(table.rename(columns={"years": time, "status": status}), status).censoring.time == (
        time,
    )


def test_censoring_is_seen_in_two_dates_and_not_in_the_length_of_a_call():
    table, _ = cohort(0, 600, censoring="blind")
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(table.intake * 100, "D")
    dated = table.drop(columns="years").assign(
        date_diagnosis=start, date_last_followup=start + pd.to_timedelta((table.years * 365).round(), "D")
    )
    assert read_training(dated, "status").censoring.time == ("date_diagnosis", "date_last_followup")
    calls = table.assign(duration=table.years * 60 + 400 * table.status).drop(columns="years")
    assert read_training(calls.rename(columns={"status": "y"}), "y").censoring is None


def test_a_card_is_not_judged_on_censored_rows_without_a_horizon(cli, tmp_path):
    table = cohort(0, 400, censoring="blind")[0].rename(columns={"years": "follow_up_years"})
    table.to_csv(path := tmp_path / "cohort.csv", index=False)
    (text := tmp_path / "card.txt").write_text(CARD)
    cli("import", text, "-o", card := tmp_path / "card.json")
    for words in (("evaluate", card, path), ("threshold", card, path), ("import", text, "--data", path)):
        assert "--horizon" in cli(*words).err
    with pytest.raises(DataError, match="horizon"):
        pactron.load(card).evaluate(table, table.status)
    assert cli("evaluate", card, path, "--time", "none").status == 0
    cli("fit", path, "--target", "status", *QUICK, "--ignore", "follow_up_years", "-o", card)
    assert cli("evaluate", card, path).status == 0


def test_the_follow_up_of_another_outcome_stops_no_fit(cli):
    assert cli("fit", "--example", "relapse", "--target", "margin", *QUICK).status == 0


def test_a_pilot_with_censored_rows_is_refused_without_options_that_it_lacks(cli, tmp_path):
    cohort(0, 400, censoring="blind")[0].rename(columns={"years": "futime"}).to_csv(
        path := tmp_path / "c.csv", index=False
    )
    said = cli("plan", "--pilot", path, "--target", "status", "--certified-error", "45%").err
    assert "outcome is known" in " ".join(said.split()) and "--horizon" not in said
