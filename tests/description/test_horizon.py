"""Descriptions of censored rows."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import CensoredData, ecdf

import pactron

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")

BY_FIVE = {"time": "follow_up_years", "horizon": 5}


def followed(rows=600, seed=0, other_hazard=1e-9, noises=1):
    """The hazard of relapse doubles with `high`. Rows of the late `wave` are followed for 4 years at most."""
    random = np.random.default_rng(seed)
    high, late = random.random((2, rows)) < [[0.4], [0.2]]
    ends = [
        np.where(late, random.uniform(0, 4, rows), random.uniform(0, 12, rows)),
        random.exponential(1 / (0.08 * (1 + high))),
        random.exponential(1 / other_hazard, rows),
    ]
    return pl.DataFrame(
        {
            "high": high,
            "wave": np.where(late, "late", "early"),
            **{f"noise{place}": random.normal(size=rows).round(2) for place in range(noises)},
            "follow_up_years": np.min(ends, axis=0).round(2),
            "status": np.array(["censored", "relapsed", "died"])[np.argmin(ends, axis=0)],
        }
    )


def kaplan_meier(rows):
    times = CensoredData.right_censored(rows["follow_up_years"], rows["status"] != "relapsed")
    return float(ecdf(times).cdf.evaluate(5))


def test_risks_are_scipys_kaplan_meier_and_the_evidence_follows_from_them():
    table = followed()
    found = pactron.describe(table, "status", positive="relapsed", **BY_FIVE)
    sides = [table.filter(high=side) for side in (False, True)]
    risks, sizes = np.array(list(map(kaplan_meier, sides))), np.array(list(map(len, sides)))
    events, others = (each * sizes / (each @ sizes) for each in (risks, 1 - risks))
    high = found.columns[0]
    assert [found.risk, *(each.risk for each in high.bins)] == pytest.approx([kaplan_meier(table), *risks])
    assert high.information_value == pytest.approx((others - events) @ np.log(others / events))
    early = table.filter(pl.col("follow_up_years") < 5, status="censored")
    assert (found.outcomes[2].label, found.outcomes[2].rows) == ("censored", len(early))
    assert high.bins[1].counts[2] == early["high"].sum() and "Kaplan-Meier" in str(found)


def test_with_competing_events_each_bin_has_the_true_incidence():
    table = followed(20_000, other_hazard=0.1)
    found = pactron.describe(table, "status", positive="relapsed", competing="died", **BY_FIVE)
    truth = [own / (own + 0.1) * -math.expm1(-5 * (own + 0.1)) for own in (0.08, 0.16)]
    assert [each.risk for each in found.columns[0].bins] == pytest.approx(truth, abs=0.015)
    assert [each.label for each in found.outcomes] == [
        "event-free",
        "relapsed",
        "competing event",
        "censored",
    ]
    assert sum(each.rows for each in found.outcomes) == 20_000 and "Aalen-Johansen" in str(found)


def test_a_column_that_only_foretells_censoring_is_no_risk_factor(tmp_path):
    found = pactron.describe(followed(seed=1), "status", positive="relapsed", **BY_FIVE)
    wave = found.columns[1]
    assert (wave.bins[1].label, wave.bins[1].risk, wave.information_value) == ("late", None, 0)
    assert "nobody is followed to the horizon" in " ".join(str(found).split())
    found.save(tmp_path / "columns.docx")


def test_few_unrelated_columns_pass_for_more_than_chance():
    found = pactron.describe(followed(noises=200), "status", positive="relapsed", **BY_FIVE)
    assert 1 <= sum(column.strength != "within chance" for column in found.columns[2:]) <= 18


def test_censored_rows_without_a_horizon_are_refused_as_by_a_fit(cli, tmp_path):
    followed().with_columns(relapse=pl.col("status") == "relapsed").drop("status").write_csv(
        tmp_path / "t.csv"
    )
    described, fitted = (cli(job, tmp_path / "t.csv", "--target", "relapse") for job in ("describe", "fit"))
    assert (described.status, described.err) == (1, fitted.err) and "--horizon" in described.err


def test_the_published_risk_of_the_german_breast_cancer_study(shared):
    found = pactron.describe(shared / "data/studies/gbsg.csv", "status", time="rfstime", horizon=1826)
    assert [each.rows for each in found.outcomes] == [123, 285, 278]
    assert found.risk == pytest.approx(0.5083551)
