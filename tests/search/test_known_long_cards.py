"""The tree's optima on public tables, against those of an independent program. PACTRON_SLOW=1 runs all."""

import math
import os

import numpy as np
import pytest

from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.options.reading import ReadOptions
from pactron.search.problem import LogLoss, Problem, SearchSettings
from pactron.tables.for_training import read_training
from tests.search.problems import table_of
from tests.search.running import find_best_card

SLOW = bool(os.environ.get("PACTRON_SLOW"))
LOSS = LogLoss(ridge=1, resolution=1)

# Each table's file, target and positive labels, then its least loss with 8 terms, with 10, and with a price.
TABLES = {
    "cleveland": ("raw/processed.cleveland.data", "last", "1234", 105.717566, 102.244300, 126.835573),
    "german": ("raw/german.data", "last", ["2"], 493.213816, 483.645767, 517.567033),
    "bank": ("raw/bank.csv", "y", ["yes"], 1109.993764, 1091.593739, 1106.534025),
    "telco": ("raw/Telco-Customer-Churn.csv", "Churn", ["Yes"], 2944.039868, 2917.580609, 2942.286437),
    "loans": (
        "studies/lending_club.csv",
        "loan_status",
        ["Charged Off"],
        4662.302086,
        4646.586090,
        4691.054010,
    ),
}
SIZES = ("eight", "ten", "priced")
YEARS = ("< 1 year", "1 year", *(f"{years} years" for years in range(2, 10)), "10+ years")


def hypothesis_of(size, order):
    if size == "priced":
        limits = Constraints(max_columns=8, shape="one-turn", order=order)
        return HypothesisClass(16, 10, level_sets=True, constraints=limits)
    return HypothesisClass(
        {"eight": 8, "ten": 10}[size], 5, level_sets=True, constraints=Constraints(order=order)
    )


def assert_proves(problem, loss):
    result = find_best_card(problem, SearchSettings(None, 2))
    assert result.status == "optimal"
    assert result.value * LOSS.value_unit == pytest.approx(loss, rel=1e-8, abs=1e-6)


@pytest.mark.parametrize(
    ("table", "terms", "loss"),
    [
        ("mammo", 8, 444.346899),
        ("mammo", 10, 443.836820),
        *([("adult", 8, 11729.388933), ("adult", 10, 11548.740358)] if SLOW else []),
    ],
)
def test_the_optima_on_yes_or_no_columns(table, terms, loss, shared):
    cells = np.loadtxt(shared / "data" / "numeric" / f"{table}.csv", delimiter=",", skiprows=1)
    X = cells[:, 1:][:, np.isin(cells[:, 1:], (0, 1)).all(axis=0)]
    assert_proves(Problem(table_of(X), cells[:, 0] == 1, HypothesisClass(terms, 5), log_loss=LOSS), loss)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("table", TABLES if SLOW else ["cleveland"])
def test_the_optima_on_the_candidates_of_a_released_model(table, size, shared):
    file, target, positive, *losses = TABLES[table]
    ignore, order = (["issue_d"], {"emp_length": YEARS}) if table == "loans" else ([], {})
    reading = ReadOptions(earlier_rules=True)
    rows = read_training(
        [shared / "data" / file], target, positive=list(positive), ignore=ignore, reading=reading
    )
    price = math.floor(math.log(rows.table.rows) / 2 / LOSS.value_unit) if size == "priced" else 0
    problem = Problem(
        rows.table, rows.labels.codes == 1, hypothesis_of(size, order), term_price=price, log_loss=LOSS
    )
    assert_proves(problem, dict(zip(SIZES, losses, strict=True))[size])
