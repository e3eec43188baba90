import contextlib
import csv
import os
import random
import warnings
from datetime import date
from decimal import Decimal

import pytest

from pactron.base.errors import DataError, PactronError
from pactron.base.numbers import plain
from pactron.tables.for_training import read_training
from tests.tables.reading import contents, read_typed, read_untyped
from tests.tables.ways import CLEAN, WAYS, delimited

# PACTRON_FUZZ=50 makes a long run.
EFFORT = int(os.environ.get("PACTRON_FUZZ", "1"))
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
PIECES = [*"ab1 ,;|\t\"'=é€#", "\n", "\r\n", '""']


def dialects(draw):
    return {
        "end": draw.choice(["\n", "\r\n"]),
        "encoding": draw.choice(ENCODINGS),
        "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }


@pytest.mark.parametrize("separator", ",;\t|")
def test_any_cells_survive_a_round_trip(separator, saved, tiny_batches):
    draw = random.Random(separator)
    for _ in range(40 * EFFORT):
        tiny_batches(draw.choice([64, 10_000]))
        names = [f"name {index}" for index in range(draw.randint(2, 4))]
        rows = [
            ["k", *("".join(draw.choices(PIECES, k=draw.randint(0, 5))) for _ in names[1:])]
            for _ in range(draw.randint(1, 25))
        ]
        options = dialects(draw)
        path = saved(delimited([names, *rows], separator, **options))
        given = {"separator": separator, "skip_rows": 0, "header_rows": 1, "encoding": options["encoding"]}
        assert read_untyped(path, **given) == (names, rows)


def random_column(draw, rows, mark):
    """Its kind, its cells as written, and what they mean."""
    kind = draw.choice(["number", "date", "yesno", "text"])
    if kind == "number":
        places, group = draw.choice([0, 1, 2, 4, 9]), draw.choice(["", " ", {".": ",", ",": "."}[mark]])
        values = [
            Decimal(draw.randint(-(10 ** draw.randint(1, 19)), 10**7)).scaleb(-places) for _ in range(rows)
        ]
        values[-1] = Decimal(1_234_567)  # It shows which mark is which.
        marks = str.maketrans({",": group, ".": mark})
        return kind, [f"{value:,.{places}f}".translate(marks) for value in values], list(map(plain, values))
    if kind == "date":
        days = [date.fromordinal(draw.randint(690_000, 750_000)) for _ in range(rows - 1)] + [
            date(2001, 1, 31)
        ]
        pattern = draw.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
        return kind, [day.strftime(pattern) for day in days], list(map(str, days))
    if kind == "yesno":
        values, spellings = (
            [draw.randint(0, 1) for _ in range(rows)],
            draw.choice([("No", "Yes"), ("FALSE", "TRUE")]),
        )
        return kind, [spellings[value] for value in values], [("no", "yes")[value] for value in values]
    levels = draw.choices(["café", "a, b", "c;d", 'the "best"', "left|right", "New York"], k=rows)
    return kind, levels, levels.copy()


@pytest.mark.parametrize("separator", ",;\t| ")
def test_typed_tables_survive_a_round_trip(separator, saved):
    draw = random.Random(separator)
    for _ in range(12 * EFFORT):
        rows, mark = draw.randint(4, 30), draw.choice(".,")
        columns = {f"name{index}": random_column(draw, rows, mark) for index in range(draw.randint(2, 5))}
        for _, written, meant in list(columns.values())[1:]:
            gap = draw.randrange(rows - 1)
            written[gap], meant[gap] = draw.choice(["NA", "?"] + [""] * (separator != " ")), None
        grid = [list(columns), *zip(*(written for _, written, _ in columns.values()), strict=True)]
        path = saved(delimited(grid, separator, **dialects(draw)))
        try:
            typed = read_typed(path)
        except DataError as refusal:  # Between spaces, a comma in every row may be the separator too.
            assert (separator, refusal.options) == (" ", ("separator",))
            typed = read_typed(path, separator=separator)
        assert contents(typed.table) == {name: (kind, meant) for name, (kind, _, meant) in columns.items()}


_SPLINTERS = [
    *(bytes([code]) for code in b"\"',;\t |\r\n\0\\{}[]%@?#-.e9\xff\xc3"),
    b"\xff\xfe",
    b"1e999",
    b"9" * 30,
    b"@data\n",
    b"null",
    b"sep=",
    b"31/02/",
]


def damaged(content, draw):
    data = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 5, 20])):
        start = draw.randint(0, min(len(data), draw.choice([40, 300, len(data)])))
        end = start + draw.choice([0, 0, 1, 1, 7, 200, len(data)])
        data[start:end] = draw.choice(
            [b"", draw.choice(_SPLINTERS), draw.choice(_SPLINTERS) * 3, data[start:end] * 2]
        )
    return bytes(data)


@pytest.mark.parametrize(
    "way",
    [
        "all quoted",
        "padded title",
        "thousands '.'",
        "spaces",
        "utf-16",
        "arff",
        "sparse arff",
        "json lines",
        "gzip",
        "xlsx",
        "parquet",
    ],
)
def test_damaged_files_end_in_a_result_or_our_own_error(way, saved):
    draw, refused = random.Random(way), 0
    for _ in range(20 * EFFORT):
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                dataset = read_training(
                    saved(damaged(WAYS[way], draw), "damaged"), draw.choice(["last", "outcome"])
                )
            assert {len(column) for column in dataset.table} == {len(dataset.labels.codes)}
        except PactronError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused


def test_scraps_end_in_a_result_or_our_own_error(saved):
    draw = random.Random(0)
    for _ in range(150 * EFFORT):
        scraps = b"".join(
            draw.choices([*_SPLINTERS[:8], b"\n", b"a", b"1", b",", b"NA"], k=draw.randint(1, 14))
        )
        with contextlib.suppress(PactronError):
            assert read_typed(saved(scraps, "scraps")).table.rows


def test_damaged_models_end_in_predictions_or_our_own_error(cli, saved, fitted):
    draw, table = random.Random(0), saved(CLEAN)
    model = fitted(table, "--missing", "gone", "--skip-footer", 0).read_bytes()
    values = [b"null", b"-1", b"0", b"1e400", b'""', b'"x"', b"[]", b"{}", b"true", b'"1/2/3"', b"9" * 30]
    statuses = set()
    for turn in range(60 * EFFORT):
        lines = model.split(b"\n")
        index = draw.choice(
            [index for index, line in enumerate(lines) if b": " in line and line[-1:] not in b"[{"]
        )
        lines[index] = (
            lines[index].partition(b": ")[0]
            + b": "
            + draw.choice(values)
            + b"," * lines[index].endswith(b",")
        )
        path = saved(b"\n".join(lines) if turn % 3 else damaged(model, draw), "damaged.json")
        statuses.add(cli("predict", path, table).status)
    assert statuses == {0, 1}
