import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from pactron import DataError
from pactron.core.columns import NumberColumn
from pactron.core.drift import table_profile
from pactron.core.record import Sampling
from pactron.evaluation.calendar import calendar_of
from pactron.evaluation.measures import risks_by_score
from pactron.evaluation.periods import by_period
from pactron.evaluation.scored_rows import rows_by_score
from pactron.tables.for_arrays import sample_for
from pactron.wording.periods import period_table
from tests.evaluation.cards import risk_score, rows


def days(first, last, count=5000, unit="D"):
    ends = np.array([first, last], f"datetime64[{unit}]").astype(np.int64)
    whole = np.linspace(*ends, count).round().astype(np.int64).astype(f"datetime64[{unit}]")
    return NumberColumn("when", whole.astype("datetime64[D]").astype(np.float64), "date")


def numbers(*values):
    return NumberColumn("when", np.repeat(np.array(values, np.float64), 500))


@pytest.mark.parametrize(
    ("dates", "length", "first", "last"),
    [
        (days("2024-03-01", "2024-03-09"), "day", "2024-03-01", "2024-03-09"),
        (days("2024-03-01", "2024-03-31"), "week", "from 2024-02-26", "from 2024-03-25"),
        (days("2023-06-15", "2024-06-14"), "month", "2023-06", "2024-06"),
        (days("2023-06-15", "2024-06-14", 600), "quarter", "2023 Q2", "2024 Q2"),
        (days("2023-12", "2024-01", unit="M"), "month", "2023-12", "2024-01"),
        (days("1967-01-01", "1971-12-31"), "half-year", "1967 H1", "1971 H2"),
        (days("2010-01-01", "2019-12-31"), "year", "2010", "2019"),
        (days("1961-01-01", "2019-12-31"), "5 years", "1960 to 1964", "2015 to 2019"),
        (days("2024-03-02", "2024-03-02"), "day", "2024-03-02", "2024-03-02"),
        (days("2024-01-01", "2024-02-29", 20), "month", "2024-01", "2024-02"),
        (
            NumberColumn("when", np.arange(0.0, 36_000, 9), "datetime"),
            "hour",
            "1970-01-01 00:00",
            "1970-01-01 09:00",
        ),
        (numbers(2019, 2020, 2022), "year", "2019", "2022"),
        (numbers(20234, 20241), "quarter", "2023 Q4", "2024 Q1"),
        (numbers(202311, 202312, 202401), "month", "2023-11", "2024-01"),
        (numbers(20240131, 20240229, 20240331), "month", "2024-01", "2024-03"),
        (numbers(2019), "year", "2019", "2019"),
        (numbers(1, 2, 3), "period", "1", "3"),
        (numbers(*range(1, 53)), "5 periods", "0 to 4", "50 to 54"),
    ],
)
def test_the_length_of_a_period_suits_the_dates_and_rows(dates, length, first, last):
    found = calendar_of(dates)
    assert (found.length, found.names[0], found.names[-1]) == (length, first, last)
    assert (np.diff(found.codes) >= 0).all()


def test_few_events_make_longer_periods_and_no_dates_make_none():
    assert calendar_of(days("2024-01-01", "2024-12-31"), events=45).length == "quarter"
    with pytest.raises(DataError, match="no dates"):
        calendar_of(numbers(np.nan))


def test_each_period_has_its_own_figures_and_a_finite_index():
    (then, then_y), (X, y) = rows(2000, 1), rows(1500, 2)
    model = risk_score()
    model = replace(model, profile=table_profile(model, sample_for(model, then, then_y).table))
    scores = X["a", "b", "c"].to_numpy() @ [3, 2, 1]
    years = np.where(scores >= 4, 2020 + np.arange(1500) % 2, 2020.0)  # 2021 lacks the low scores.
    years[:7] = np.nan
    sample = sample_for(model, X, y)
    scored = rows_by_score(model, sample, Sampling())
    found = by_period(model, sample, scored, risks_by_score(model, scored), NumberColumn("year", years), 0.95)
    before = np.bincount(then["a", "b", "c"].to_numpy() @ [3, 2, 1]) / 2000
    for period in found.periods:
        inside = years == int(period.name)
        assert (period.rows, period.observed) == (inside.sum(), pytest.approx(y[inside].mean()))
        assert period.auc == pytest.approx(roc_auc_score(y[inside], scores[inside]))
        after = np.bincount(scores[inside]).clip(0.5) / inside.sum()
        assert period.psi == pytest.approx(((after - before) * np.log(after / before)).sum())
    text = " ".join(period_table(found).sentences)
    assert found.undated == 7
    assert all(
        phrase in text for phrase in ("Drift in the score: 2021.", "half a row", "7 rows without a date")
    )
