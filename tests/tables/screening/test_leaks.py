import numpy as np
import pandas as pd
import pytest

from pactron import DiscretePerceptron, PactronWarning
from pactron.tables.screening import leaks
from pactron.tables.screening.cautions import examined
from tests.evaluation.clusters import sigmoid
from tests.evaluation.tables import labels_of, sample_of, table_of


def named(y, counts=None, **columns):
    cautions = examined(sample_of(table_of(**columns), labels_of(y), counts=counts)).cautions
    return [set(caution.columns) for caution in cautions if caution.kind == "leak"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rows", [300, 5000])
def test_time_that_ends_with_the_event_is_noticed(rows, sign):
    random = np.random.default_rng(rows)
    event, end = random.exponential(40, rows), random.uniform(24, 48, rows)
    months = sign * np.minimum(event, end).round(1)
    assert named(event < end, months=months, age=random.integers(20, 90, rows)) == [{"months"}]


@pytest.mark.parametrize("slope", [2, 5, 10])
def test_a_strong_measurement_is_no_leak(slope):
    random = np.random.default_rng(slope)
    for rows in [200, 600, 3000] * 5:
        x = random.normal(size=rows)
        assert not named(random.random(rows) < sigmoid(slope * x), x=x.round(2))


@pytest.mark.parametrize("partner", ["even", "skewed", "flag", "unrecorded"])
def test_a_measurement_that_decides_together_with_another_is_no_leak(partner):
    random = np.random.default_rng(2)
    for rows in [400, 500, 700] * 12:
        heat, load = random.uniform(0, 9, (2, rows)).round(2)
        load = {"skewed": random.exponential(2.5, rows), "flag": 5.0 * (load > 4.5)}.get(partner, load)
        y = 4 * heat - 3 * load + random.normal(0, 0.5, rows) > 5
        assert not named(y, heat=heat, **({} if partner == "unrecorded" else {"load": load}))


def test_neither_an_honest_predictor_nor_another_leak_excuses_a_tail():
    random = np.random.default_rng(3)
    age, end = random.normal(size=900), random.uniform(24, 48, 900)
    event = random.exponential(40, 900) * np.exp(-0.7 * age)
    found = named(
        event < end, v7=np.minimum(event, end).round(1), age=age, ward=np.where(event < end, "a", "b")
    )
    assert found == [{"v7"}, {"ward"}]


def test_a_long_table_of_matched_pairs_hides_no_leak(monkeypatch):
    monkeypatch.setattr(leaks, "GLANCE", 1000)
    random, y = np.random.default_rng(0), np.arange(1500) % 2
    columns = {"left_for": np.where(y, "morgue", "home"), "bill": y * 900 + random.integers(0, 500, 1500)}
    assert named(y, **columns) == [{"left_for"}, {"bill"}]


@pytest.mark.parametrize("glance", [20_000, 1000])
def test_flags_of_any_kind_are_named_together(monkeypatch, glance):
    monkeypatch.setattr(leaks, "GLANCE", glance)
    random = np.random.default_rng(0)
    cause = random.choice(5, 3000, p=[0.88, 0.03, 0.03, 0.03, 0.03])
    found = named(
        cause > 0,
        written_off=cause == 1,
        desk=np.where(cause == 2, "recovery", random.choice(["north", "south"], 3000)),
        recovered=np.where(cause == 3, random.integers(1, 999, 3000), np.nan),
        owner=random.random(3000) < 0.3 + 0.4 * (cause > 0),
    )
    assert found == [{"written_off", "desk", "recovered"}]


def test_a_small_pure_group_is_no_leak_unless_its_counts_make_it_large():
    flag, y = np.arange(40) % 10 == 0, np.arange(40) % 5 == 0
    assert not named(y, flag=flag)
    assert named(y, np.full(40, 50), flag=flag) == [{"flag"}]


def test_the_caution_stays_with_the_model():
    random = np.random.default_rng(1)
    cause = random.choice(3, 500, p=[0.8, 0.1, 0.1])
    with pytest.warns(PactronWarning, match="known only after the outcome"):
        model = DiscretePerceptron(2).fit(pd.DataFrame({"a": cause == 1, "b": cause == 2}), cause > 0).model_
    assert "Caution: Columns" in str(model)
