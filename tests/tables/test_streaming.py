import errno
import io
import tempfile

import polars as pl
import pytest

from pactron.base.errors import DataError, PactronError, UsageError
from pactron.core.modelfile import read_model
from pactron.tables import limits
from pactron.tables.for_training import read_training
from tests.tables.reading import cells_of, contents, read_typed
from tests.tables.ways import CLEAN, NAMES, ROWS, WAYS, delimited, grid, parquet


@pytest.mark.parametrize(
    "way",
    [
        "line end '\\r'",
        "line end '\\r\\n'",
        "utf-16",
        "cp1252",
        "empty rows",
        "dates %m/%d/%Y",
        "thousands '.'",
        "parquet",
        "json lines",
        "arff",
    ],
)
def test_batches_and_the_temporary_file_change_nothing(way, saved, tiny_batches):
    whole = read_typed(saved(WAYS[way]))
    tiny_batches(block=301)
    streamed = read_typed(saved(WAYS[way]))
    assert (whole.in_memory, streamed.in_memory) == (True, False)
    assert contents(streamed.table) == contents(whole.table)


def test_a_streamed_fit_gives_the_same_model_and_predictions(cli, saved, fitted, tiny_batches):
    table = saved(CLEAN)
    model, predicted = read_model(card := fitted(table)), cli("predict", card, table).out
    tiny_batches()
    assert read_model(fitted(table)) == model
    assert cli("predict", card, table).out == predicted


@pytest.mark.parametrize(
    ("early", "late", "kind", "first", "last"),
    [
        ("2", "1.5", "number", "2", "1.5"),
        ("2", "NA", "number", "2", None),
        ("2", "9007199254740993", "number", "2", "9007199254740993"),
        ("0.5", "0.30000000000000001", "number", "0.5", "0.30000000000000001"),
        ("0.5", "NaN", "number", "0.5", None),
        ("1.234", "0,5", "number", "1234", "0.5"),
        ("1", "no", "yesno", "yes", "no"),
        ("yes", "maybe", "text", "yes", "maybe"),
        ("", "red", "text", None, "red"),
        ("01/02/2024", "01/13/2024", "date", "2024-01-02", "2024-01-13"),
        ("2024-01-02", "2024-01-02 03:04", "datetime", "2024-01-02 00:00:00", "2024-01-02 03:04:00"),
        ("a", "é", "text", "a", "é"),
    ],
)
def test_the_last_cell_can_change_the_whole_column(early, late, kind, first, last, saved, tiny_batches):
    tiny_batches()
    column = read_typed(saved(("x\tn\n" + f"{early}\t1\n" * 700 + f"{late}\t1\n").encode("cp1252"))).table[
        "x"
    ]
    assert (column.kind, cells_of(column)) == (kind, [first] * 700 + [last])


@pytest.mark.parametrize(
    ("late", "cause"),
    [("x,1", r"'x' in row 702 \(line 705\)"), ("inf,1", "'inf' in row 702"), ("1", "Line 705 ")],
)
def test_a_late_fault_is_placed(late, cause, saved, tiny_batches):
    tiny_batches()
    with pytest.raises(DataError, match=cause):
        read_typed(saved('a,b\n1,"two\nlines"\n\n' + "1.5,b\n" * 700 + late + "\n2,b\n"))


def test_many_files_in_any_format_and_column_order(saved, tmp_path):
    rows = grid()
    once = contents(read_training(saved(delimited([*rows, *rows[1:], *rows[1:]])), "outcome").table)
    (tmp_path / "parts").mkdir()
    parts = [
        saved(CLEAN, "parts/a"),
        saved(parquet(), "parts/b"),
        saved(delimited([row[::-1] for row in rows], ";"), "parts/c"),
    ]
    assert contents(read_training(parts, "outcome").table) == once
    assert contents(read_training(tmp_path / "parts", "outcome").table) == once
    with pytest.raises(DataError, match="lacks 'age'"):
        read_training([parts[0], saved(delimited([row[1:] for row in rows]))], "outcome")
    with pytest.raises(UsageError, match="given twice"):
        read_training([parts[0], parts[0]], "outcome")


def test_a_parquet_file_of_many_row_groups(saved, tiny_batches):
    content = io.BytesIO()
    pl.DataFrame(ROWS * 5, schema=NAMES, orient="row").write_parquet(content, row_group_size=37)
    tiny_batches()
    assert cells_of(read_typed(saved(content.getvalue(), "[a]*.parquet")).table["age"]) == [
        str(row[0]) for row in ROWS * 5
    ]


def test_identifiers_too_many_to_list_still_make_groups(saved, tiny_batches, monkeypatch):
    tiny_batches()
    monkeypatch.setattr(limits, "LEVELS", 100)
    path = saved("id,x,y\n" + "".join(f"P{row % 250},{row % 7},{row % 3 // 2}\n" for row in range(500)))
    dataset = read_training(path, "y")
    assert "500 rows have 250 different values" in dataset.cautions[0].message
    assert dataset.roles == {"id": "identifier", "x": "predictor", "y": "target"}
    groups = read_training(path, "y", group="id").groups
    assert len(set(groups)) == 250
    assert (groups[:250] == groups[250:]).all()


def test_a_full_disk_is_named(saved, tiny_batches, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    tiny_batches()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(PactronError, match=r"temporary folder: No space left on device.*TMPDIR"):
        read_typed(saved(CLEAN))


def test_the_temporary_folder_stays_empty(saved, tiny_batches, monkeypatch, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    tiny_batches()
    typed = read_typed(saved(WAYS["gzip"]))
    assert not typed.in_memory
    assert not list(folder.iterdir())
