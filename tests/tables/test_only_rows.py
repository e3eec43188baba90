"""`only_rows` reads a part of a table as if it were a file of its own."""

import json

import numpy as np
import polars as pl
import pytest

import pactron
from pactron.tables import limits
from pactron.workflows.examples import example_csv

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")

FRAME = pl.read_csv(example_csv("pneumonia", 400, 1).encode())
LISTED = np.random.default_rng(0).permutation(np.r_[1:40, 250:400:2])


@pytest.fixture
def listed(tmp_path):
    (path := tmp_path / "rows.txt").write_text("\n".join(map(str, LISTED)))
    return path


@pytest.fixture
def table(tmp_path):
    FRAME.write_csv(path := tmp_path / "table.csv")
    return path


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_it_gives_the_rows_of_a_file_with_just_those(tmp_path, listed, cli, monkeypatch, ending):
    for name in ("FIRST_BLOCK_BYTES", "BLOCK_BYTES"):  # So that some batches have none of the rows.
        monkeypatch.setattr(limits, name, 4096)
    write = {"csv": "write_csv", "parquet": "write_parquet", "xlsx": "write_excel"}[ending]
    whole, part = tmp_path / f"whole.{ending}", tmp_path / f"part.{ending}"
    getattr(FRAME, write)(whole)
    getattr(FRAME[np.sort(LISTED) - 1], write)(part)
    described = (
        cli("describe", *data, "--target", "died", "--json").out
        for data in ([whole, "--only-rows", listed], [part])
    )
    found, wanted = map(json.loads, described)
    assert found == wanted and found["rows"] == len(LISTED)


def test_rows_are_counted_through_several_files_and_no_model_keeps_the_list(tmp_path, listed, table, cli):
    halves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    FRAME[:260].write_csv(halves[0])
    FRAME[260:].write_csv(halves[1])
    model = pactron.fit(table, "died", max_terms=1, only_rows=listed)
    assert model.verify(FRAME[np.sort(LISTED) - 1].drop("died"), FRAME[np.sort(LISTED) - 1]["died"])
    model.save(card := tmp_path / "card.json")
    assert cli("verify", card, *halves, "--only-rows", listed).status == 0
    assert json.loads(cli("predict", card, table, "--json").out)["rows"] == 400
    assert cli("predict", card, table, "--only-rows", listed, "-o", listed).status == 2


def test_a_fault_names_the_rows_place_in_the_file(tmp_path, listed, cli):
    ages = FRAME["age"].cast(str).scatter([100, 251], "old")  # Only the second is listed.
    FRAME.with_columns(ages).write_csv(table := tmp_path / "table.csv")
    assert "row 252 (line 253)" in cli("inspect", table, "--only-rows", listed).err


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("1\n401\n", "lists row 401, but"),
        ("row\n0\n1\n", "has '0'"),
        ("1\n2.5\n", "has '2.5'"),
        ("3\n1\n3\n", "has 3 twice"),
        ("1,2,3\n4,5,6\n", "has 3 columns"),
        ("row\n", "has none"),
    ],
)
def test_a_faulty_list_is_refused(table, listed, cli, text, fault):
    listed.write_text(text)
    outcome = cli("inspect", table, "--only-rows", listed)
    assert outcome.status == 1 and fault in outcome.err
