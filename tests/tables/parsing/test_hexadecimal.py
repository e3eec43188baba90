"""Counts that a device logged as 0x1F4 are numbers. Its addresses and serial numbers are not."""

import random

import polars as pl
import pytest

import pactron
from pactron.base.errors import DataError
from pactron.options.reading import ReadOptions
from pactron.tables.for_training import read_training
from tests.tables.reading import read_typed
from tests.tables.ways import delimited

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
DRAW = random.Random(8)
COUNTS = [DRAW.randrange(4096) for _ in range(90)]
LABELS = [int(count + DRAW.randrange(900) > 2500) for count in COUNTS]
LOGGED = [f"0x{count:03X}" for count in COUNTS]


def table(**columns):
    return delimited([list(columns), *zip(*columns.values(), strict=True)], ",")


@pytest.fixture
def column(saved):
    def read(cells, **options):
        return read_typed(saved(table(x=cells, n=[1] * len(cells))), **options).table["x"]

    return read


def test_every_spelling_has_its_value(column):
    cells = ["0x1e5", "0X1E5", "0x0", " 0xff ", "-0x10", "0x00000000000000000b", "12", "0xFFFFFF"]
    assert column(cells).values.tolist() == [485, 485, 0, 255, -16, 11, 12, 2**24 - 1]


def test_a_value_may_be_declared_missing_in_either_base(column):
    for word in ("0xffff", "65535"):
        assert column(["0x1", "0xFFFF", "0x3"], missing=(word,)).missing.tolist() == [False, True, False]


def test_long_values_are_numbers_only_on_request_and_then_exactly(column):
    cells = ["0x1000000", "0xFFFFFFFFFFFFFFF", "0x2000000"]
    assert column(cells).kind == "text"
    assert column(cells, as_number=("x",)).decimal(1) == 2**60 - 1
    with pytest.raises(DataError, match="0x1G"):
        column([*LOGGED, "0x1G"])


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_log_fits_and_predicts_as_its_counts_do(saved, as_frame):
    def given(cells):
        return (
            pl.DataFrame({"level": cells, "y": LABELS}) if as_frame else saved(table(level=cells, y=LABELS))
        )

    logged, counted = (
        pactron.fit(given(cells), "y", objective="errors", max_terms=1) for cells in (LOGGED, COUNTS)
    )
    assert logged.cards == counted.cards and logged.terms
    wanted = list(counted.predict(pl.DataFrame({"level": COUNTS})))
    assert list(logged.predict(pl.DataFrame({"level": LOGGED}))) == wanted


def test_identifiers_stay_identifiers(saved):
    draw = random.Random(2)
    columns = {
        "node_id": LOGGED,
        "crc16": LOGGED[::-1],
        "source": [f"0x{draw.getrandbits(32):08x}" for _ in range(89)] + ["0x00001234"],
        "wallet": [f"0x{draw.getrandbits(160):040x}" for _ in range(90)],
    }
    roles = read_training(saved(table(**columns, level=sorted(LOGGED), y=LABELS)), "y").roles
    assert roles == {**dict.fromkeys(columns, "identifier"), "level": "predictor", "y": "target"}


@pytest.mark.parametrize("labels", [LABELS, [("cold", "hot")[label] for label in LABELS]])
def test_a_log_without_a_header_keeps_its_first_row(saved, labels):
    found = read_typed(saved(delimited(list(zip(LOGGED, LOGGED[::-1], labels, strict=True)), ","))).table
    assert next(iter(found)).values.tolist() == COUNTS


def test_the_table_of_a_released_model_keeps_its_levels(saved):
    path = saved(table(mode=["0x1", "0x2", "0x4"] * 30, y=LABELS))
    found = read_training(path, "y", reading=ReadOptions(earlier_rules=True)).table["mode"]
    assert found.levels == ("0x1", "0x2", "0x4")
