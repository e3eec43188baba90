"""The figures of a description, against other programs and against the textbook's formulas."""

import json
import math

import numpy as np
import polars as pl
import pytest

import pactron
from tests.description.cohort import CUTS, cohort

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")


def described(table, target="died", **options):
    found = pactron.describe(pl.DataFrame(table), target, **options)
    json.dumps(found.as_json(), allow_nan=False)
    assert "nan" not in str(found).split()
    return {column.name: column for column in found.columns}


def tallied(rows):
    """From (level, negatives, positives)."""
    cells = [(level, died, n) for level, *sizes in rows for died, n in enumerate(sizes) if n]
    return described(pl.DataFrame(cells, ["x", "died", "n"], orient="row"), counts="n", keep="x")["x"]


def numbers(value):
    """All of the numbers in a JSON value."""
    if isinstance(value, dict | list | tuple):
        return [n for each in (value.values() if isinstance(value, dict) else value) for n in numbers(each)]
    return [value] if isinstance(value, int | float) else []


def test_weights_of_evidence_are_those_of_optbinning():
    """From optbinning 1.0.0 with the same cuts and `special_codes=[-9]`."""
    found = described(cohort(), bins=CUTS)
    for name, weights, value in (
        ("age", [1.559064, 0.539463, -0.141523, -0.881923], 0.555846),
        ("marker", [0.132808, 0.023439, 0.047912, -0.238926, -0.277412, 0.020381], 0.015234),
    ):
        assert [each.weight_of_evidence for each in found[name].bins] == pytest.approx(weights, abs=1e-6)
        assert found[name].information_value == pytest.approx(value, abs=1e-6)


def test_standardised_differences_are_those_of_tableone():
    """From tableone 0.9.6, with the code made a missing cell."""
    found = described(cohort(), ignore="noise")
    differences = {name: column.standardised_difference for name, column in found.items()}
    assert differences == pytest.approx(
        {"age": 0.77, "marker": 0.177, "ward": 0.297, "smoker": 0.325}, abs=5e-4
    )


def test_summaries_leave_out_missing_cells_and_codes_column_by_column():
    table = cohort()
    found = described(table)
    for name in ("age", "marker"):
        parts = [table, *(table.filter(pl.col("died") == label) for label in ("no", "yes"))]
        for part, summary in zip(parts, [found[name].overall, *found[name].by_outcome], strict=True):
            values = part[name].filter(part[name] != -9).to_numpy()
            quartiles = np.quantile(values, [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
            assert summary.rows == len(values)
            assert [summary.mean, summary.sd, *summary.quartiles] == pytest.approx(
                [values.mean(), values.std(ddof=1), *quartiles]
            )
    assert (found["age"].missing, found["marker"].missing) == (0, table["marker"].null_count())
    assert [each.label for each in found["marker"].bins[-2:]] == ["code -9", "missing"]


@pytest.mark.parametrize("rows", [60, 900, 20_000])
def test_each_range_holds_the_rows_that_it_names_and_none_is_small(rows):
    table = cohort(rows)
    for name in ("age", "noise"):
        bins = described(table)[name].bins
        assert 2 <= len(bins) <= (3 if rows == 60 else 10) and sum(each.rows for each in bins) == rows
        for each in bins:
            low, high = float(each.above or "-inf"), float(each.up_to or "inf")
            died = table.filter(pl.col(name).is_between(low, high, "right"))["died"] == "yes"
            assert (each.rows, each.counts[1], each.risk) == (
                len(died),
                died.sum(),
                pytest.approx(died.mean()),
            )
            assert each.rows >= max(5, rows / 100) and len((each.up_to or "").strip("-0.")) <= 3


def test_the_labels_have_no_say_in_the_bins_so_that_one_unrelated_column_in_twenty_passes():
    random = np.random.default_rng(1)
    table = {f"x{place}": random.normal(size=600).round(2) for place in range(200)}
    died = random.random(600) < 0.3
    found, again = (described(table | {"died": labels}) for labels in (died, random.permutation(died)))
    assert all([b.up_to for b in found[name].bins] == [b.up_to for b in again[name].bins] for name in table)
    passed = sum(column.strength != "within chance" for each in (found, again) for column in each.values())
    assert 8 <= passed <= 35
    assert np.median([column.information_value for column in found.values()]) > 0.02  # Called weak by rote.


def test_counts_give_what_the_rows_themselves_give():
    table = cohort(300).with_columns(n=np.random.default_rng(2).integers(0, 4, 300))
    rows = table.select(pl.exclude("n").repeat_by("n").explode(empty_as_null=False))
    counted, plain = pactron.describe(table, "died", counts="n"), pactron.describe(rows, "died")
    assert numbers(counted.as_json()) == pytest.approx(numbers(plain.as_json()))
    assert str(counted) == str(plain)


def test_weights_reach_every_figure_but_the_counts_of_rows():
    table = cohort().with_columns(n=np.random.default_rng(2).integers(1, 6, 900))
    copies = described(table, counts="n", bins=CUTS)
    weighed = described(table.with_columns(pl.col("n") / 7), sample_weight="n", bins=CUTS)
    for name in ("age", "marker", "ward"):
        one, other = weighed[name], copies[name]
        assert sum(each.rows for each in one.bins) == 900
        assert [b.risk for b in one.bins] == pytest.approx([b.risk for b in other.bins])
        assert one.information_value == pytest.approx(other.information_value)
        assert one.standardised_difference == pytest.approx(other.standardised_difference, rel=0.01)
        assert one.by_chance > 3 * other.by_chance
    assert weighed["age"].by_outcome[1].quartiles == copies["age"].by_outcome[1].quartiles


def test_copies_of_a_patient_are_no_further_evidence():
    once = cohort(300).with_row_index("patient")
    grouped = described(pl.concat([once] * 6), group="patient")["ward"]
    assert grouped.by_chance == pytest.approx(described(once)["ward"].by_chance)


def test_a_bin_without_events_has_a_finite_weight_that_points_the_right_way():
    column = tallied([("a", 9_000, 100), ("b", 110, 0), ("c", 890, 0)])
    _, small, large = column.bins
    assert small.weight_of_evidence == pytest.approx(math.log((0.011 + 0.005) / 0.005))
    assert large.information_value == pytest.approx(0.089 * math.log((0.089 + 0.005) / 0.005))
    assert [(each.adjusted, each.risk == 0) for each in column.bins] == [(False, False), *[(True, True)] * 2]


def test_classes_that_share_no_level_are_a_finite_way_apart():
    column = tallied([("a", 40, 0), ("b", 0, 10)])
    first, second = 0.5 / 41, 10.5 / 11
    spread = math.sqrt((first * (1 - first) + second * (1 - second)) / 2)
    assert column.standardised_difference == pytest.approx((second - first) / spread)
    assert column.bins[0].weight_of_evidence > 0 > column.bins[1].weight_of_evidence


def test_rare_levels_are_pooled_and_never_named():
    column = tallied([("a", 500, 50), ("b", 400, 40), ("Ms Ito", 1, 0), ("c", 5, 1), ("d", 2, 1)])
    assert [(each.label, each.rows) for each in column.bins] == [
        ("a", 550),
        ("b", 440),
        ("(3 other levels)", 10),
    ]


def test_levels_come_in_their_own_order():
    table = {"band": ["<5", "10-20", "5-10", ">20"] * 10, "died": [0, 1, 1, 0, 0] * 8}
    assert [each.label.strip('"') for each in described(table)["band"].bins] == ["<5", "5-10", "10-20", ">20"]
    given = described(cohort(), order={"ward": ["south", "east", "north"]})["ward"]
    assert [each.label for each in given.bins] == ["south", "east", "north"]


def test_a_count_that_is_mostly_zero_keeps_its_tail_apart():
    column = tallied([(0, 9_300, 200), (1, 250, 50), (2, 90, 30), *((n, 10, 6) for n in range(3, 8))])
    assert [each.label for each in column.bins][:2] == ["0", "1"] and column.strength == "strong"


def test_columns_at_the_edges_give_finite_figures():
    died = np.arange(40) % 4 == 0
    table = {
        "constant": np.ones(40),
        "huge": np.linspace(-1, 1.7, 40) * 1e308,
        "tiny": np.linspace(1, 2, 40) * 1e-300,
        "long": [str(10**20 + n) for n in range(40)],
        "one_class": [None if dead else n / 3 for n, dead in enumerate(died)],
        "one_cell": [1.5, *[None] * 39],
        "day": np.datetime64("1960-01-01") + np.arange(40) * 200,
    }
    for means in (False, True):
        found = described(table | {"died": died}, keep=list(table), means=means)
    assert (found["constant"].information_value, found["constant"].standardised_difference) == (0, 0)
    assert found["huge"].standardised_difference == pytest.approx(found["tiny"].standardised_difference)
    assert found["one_class"].standardised_difference is None and found["one_class"].bins[-1].risk == 1
    assert found["day"].bins[0].label.endswith("-12-31")
    assert all(sum(each.rows for each in column.bins) == 40 for column in found.values())


def test_several_classes_have_a_table_one_with_the_mean_difference_of_their_pairs():
    table = cohort()
    found = described(table, "ward")["age"]
    pairs = [table.filter(pl.col("ward") != level) for level in ("east", "north", "south")]
    each = [abs(described(pair, "ward")["age"].standardised_difference) for pair in pairs]
    assert found.standardised_difference == pytest.approx(np.mean(each))
    assert found.information_value is None and len(found.by_outcome) == 3
