"""A data frame is read as a file is."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pactron.base.errors import DataError, UsageError
from pactron.core.modelfile import read_model
from pactron.options.reading import ReadOptions
from pactron.tables.for_model import read_labelled
from pactron.tables.for_training import read_training
from tests.tables.reading import contents, read_typed
from tests.tables.ways import delimited, grid

pytestmark = pytest.mark.filterwarnings("error::polars.exceptions.PerformanceWarning")

READERS = {
    "pandas": pd.read_csv,
    "pandas with types": lambda path: pd.read_csv(path, parse_dates=["visit"]).convert_dtypes(),
    "pandas of objects": lambda path: pd.read_csv(path).astype(object),
    "pandas of text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "polars": pl.read_csv,
    "polars with dates": lambda path: pl.read_csv(path, try_parse_dates=True),
    "lazy polars": pl.scan_csv,
}
SIDES = {"group": "ward", "counts": "n", "weights": "w"}


@pytest.fixture
def clinic(saved):
    names, *rows = grid()
    more = ["patient_id", "remark", "blank", "insured", "ward", "n", "w", "stage"]
    for index, row in enumerate(rows):
        insured, stage = ("true", "false", "")[index % 3], "" if index == 7 else 1 + (index % 4 > 0)
        row += [100 + index, f"seen again on day {index}", "", insured, index // 2, 1 + index % 3, 0.5, stage]
    return saved(delimited([names + more, *rows]))


def facts(dataset):
    sides = (dataset.labels.codes, dataset.groups, dataset.counts, dataset.weights)
    vectors = [None if vector is None else vector.tolist() for vector in sides]
    return contents(dataset.table), dataset.labels.target, dataset.roles, dataset.table_columns, vectors


@pytest.mark.parametrize("target", ["outcome", "stage", "insured"])
@pytest.mark.parametrize("reader", READERS)
def test_a_file_and_its_frames_give_the_same_columns_labels_and_roles(reader, target, clinic):
    of_file, of_frame = (
        read_training(data, target, ignore=["income"], **SIDES) for data in (clinic, READERS[reader](clinic))
    )
    if (reader, target) == ("pandas of objects", "stage"):  # Its labels are the floats 1.0 and 2.0.
        assert of_frame.labels.target.classes == of_file.labels.target.classes
        assert facts(of_frame)[2:] == facts(of_file)[2:]
    elif target == "insured" and reader != "pandas of text":  # A frame's truth values stay truth values.
        assert (of_frame.labels.target.classes, of_file.labels.target.classes) == (
            (False, True),
            ("false", "true"),
        )
        assert (facts(of_frame)[0], facts(of_frame)[2:]) == (facts(of_file)[0], facts(of_file)[2:])
    else:
        assert facts(of_frame) == facts(of_file)
    assert {name: role for name, role in of_frame.roles.items() if role != "predictor"} == {
        target: "target",
        "income": "ignored",
        "patient_id": "identifier",
        "remark": "free_text",
        "blank": "empty",
        "ward": "group",
        "n": "counts",
        "w": "weight",
    }


@pytest.mark.parametrize("reader", ["pandas", "lazy polars"])
def test_a_model_reads_a_frame_as_it_reads_the_file(reader, clinic, fitted):
    model = read_model(fitted(clinic, "--ignore", "ward,n,w"))
    of_file, of_frame = (read_labelled(data, model, **SIDES) for data in (clinic, READERS[reader](clinic)))
    assert facts(of_frame) == facts(of_file)
    assert [of_frame.roles[name] for name in ("age", "stage", "ward", "remark")] == [
        "predictor",
        "target",
        "group",
        "ignored",
    ]
    with pytest.raises(DataError, match="which the frame lacks"):
        read_labelled(pd.DataFrame({"stage": [1, 2]}), model)


def test_the_types_and_gaps_of_pandas(tiny_batches):
    tiny_batches()
    noon, stages = datetime(2024, 1, 2, 12, tzinfo=UTC), ["mild", "marked", "extreme"]
    cases = {
        "single": (np.float32([0.1, np.nan, 2]), "number", ["0.1", None, "2"]),
        "long": (pd.array([2**60 + 1, pd.NA, 3]), "number", [str(2**60 + 1), None, "3"]),
        "exact": ([Decimal("1.234"), None, Decimal("NaN")], "number", ["1.234", None, None]),
        "mixed": ([1.234, "2.5", pd.NA], "number", ["1.234", "2.5", None]),
        "written": (["1,5", "NA", None], "number", ["1.5", None, None]),
        "truth": (pd.array([True, pd.NA, False]), "yesno", ["yes", None, "no"]),
        "day": ([date(2024, 1, 2), pd.NaT, None], "date", ["2024-01-02", None, None]),
        "midnight": (np.array(["2024-01-02", "NaT", "NaT"], "M8[s]"), "date", ["2024-01-02", None, None]),
        "moment": (
            pd.Series([noon, pd.NaT, pd.NaT]).dt.tz_convert("Asia/Tokyo"),
            "datetime",
            ["2024-01-02 12:00:00", None, None],
        ),
        "stay": ([timedelta(minutes=1), pd.NaT, timedelta(0)], "number", ["60", None, "0"]),
        "wait": (pd.Series([timedelta(minutes=1), None, None], dtype=object), "number", ["60", None, None]),
        "code": (pd.Categorical([7, None, 8]), "text", ["7", None, "8"]),
        "stage": (pd.Categorical(["extreme", None, "mild"], stages, True), "text", ["extreme", None, "mild"]),
    }
    frame = pd.concat([pd.DataFrame({name: cells for name, (cells, _, _) in cases.items()})] * 50)
    before = frame.copy()
    table = read_typed(frame).table
    assert contents(table) == {name: (kind, cells * 50) for name, (_, kind, cells) in cases.items()}
    assert table["stage"].order == tuple(stages)
    pd.testing.assert_frame_equal(frame, before)


def test_a_polars_frame_is_read_as_its_parquet_file(tmp_path):
    frame = pl.DataFrame(
        {
            "dose": pl.Series([0.1, float("nan"), None], dtype=pl.Float32),
            "stage": pl.Series(["b", "a", None], dtype=pl.Enum(["b", "a"])),
            "code": pl.Series(["1", "2", "1"], dtype=pl.Categorical),
            "stay": [timedelta(hours=1), None, timedelta(0)],
        }
    )
    frame.write_parquet(tmp_path / "table")
    of_frame, of_file = read_typed(frame).table, read_typed(tmp_path / "table").table
    assert contents(of_frame) == contents(of_file)
    assert (of_frame["stage"].order, of_frame["code"].kind) == (("b", "a"), "text")


def test_objects_in_a_polars_frame():
    frame = pl.DataFrame({"dose": pl.Series([1, "2.5", None], dtype=pl.Object)})
    assert contents(read_typed(frame).table) == {"dose": ("number", ["1", "2.5", None])}


def test_options_that_describe_the_training_frame_apply_to_it_alone():
    reading = ReadOptions(date_format="day-first")
    frames = [
        pd.DataFrame({"seen": ["01/02/2024", day], "y": [0, 1]}) for day in ("03/04/2024", "05/04/2024")
    ]
    first, again, other = (read_training(frames[index], "y", reading=reading).reading for index in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pd.DataFrame(), "no table in the frame: it has no columns"),
        (pl.DataFrame({"x": [], "y": []}), "no table in the frame: it has a header but no rows"),
        (pd.DataFrame({"y": [0, 1]}), "no column to predict 'y' from in the frame; check its columns"),
        (pd.DataFrame({"x": [1, 2, "old", 4], "y": [0, 1] * 2}), r"'old' in row 3 \(position 2\)"),
        (pd.DataFrame({"x": [1, 2, np.inf, 4], "y": [0, 1] * 2}), r"'inf' in row 3"),
        (pd.DataFrame([[1, 2, 0]], columns=["x", "x", "y"]), "more than one column named 'x'"),
    ],
)
def test_a_faulty_frame_is_refused(frame, cause):
    with pytest.raises(DataError, match=cause):
        read_training(frame, "y")


@pytest.mark.parametrize("given", [{"separator": ";"}, {"encoding": "cp1252"}, {"input_format": "csv"}])
def test_an_option_for_files_is_refused(given):
    with pytest.raises(UsageError, match="does not apply to a frame") as refusal:
        read_training(pd.DataFrame({"x": [1, 2], "y": [0, 1]}), "y", reading=ReadOptions(**given))
    assert refusal.value.options == tuple(given)


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (None, "it is None"),
        (np.eye(2), "it is of type ndarray"),
        ({"x": [1], "y": [0]}, "it is of type dict"),
        (pd.Series([1]), "it is of type Series"),
        ([[1, 0]], "an item of the list is of type list"),
        ([pd.DataFrame({"y": [0]})], "an item of the list is of type DataFrame"),
    ],
)
def test_what_is_neither_paths_nor_a_frame_is_refused(data, found):
    with pytest.raises(UsageError, match=f"a list of paths or one data frame, but {found}"):
        read_training(data, "y")


def test_a_model_takes_a_pandas_frame_without_polars():
    code = (
        "import sys, pandas, pactron.model; from pactron.tables.memory.arrays import as_table; "
        "as_table(pandas.DataFrame({'x': [1]})); assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
