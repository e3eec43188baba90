import gzip
import io
import json
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from pactron.tables import limits
from tests.tables.reading import read_typed

MOST_MEGABYTES = 700
MOST_CPU_SECONDS = 30

# The kernel ends the process at the cap on time; the peak is the process's own, not inherited.
CAPPED = f"""
import contextlib, io, json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, ({MOST_CPU_SECONDS}, {MOST_CPU_SECONDS}))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from pactron.cli.main import run
outcomes = []
for arguments in json.loads(sys.argv[1]):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        outcomes.append((run(arguments), said.getvalue()))
peak = pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(json.dumps([outcomes, int(peak) / 1024]))
"""


def far_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_048_575, 16_383, 1)
    return content.getvalue()


def swollen_workbook():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(limits.UNPACKED_BYTES // 2**20 + 1):
            part.write(bytes(2**20))
    return content.getvalue()


def swollen_parquet():
    content = io.BytesIO()
    pl.select(pl.repeat(True, 3 * 10**8).alias("a")).write_parquet(content, row_group_size=10**8)
    return content.getvalue()


def oversized():
    cell = b"x" * (limits.CELL_BYTES + 1)
    return [
        ("columns", b"a," * limits.COLUMNS + b"a\n" + b"1," * limits.COLUMNS + b"1\n"),
        ("columns", b"@relation r\n" + b"@attribute a real\n" * (limits.COLUMNS + 1)),
        ("columns", json.dumps(dict.fromkeys(range(limits.COLUMNS + 1), 1)).encode()),
        ("cell longer", b"a,b\n1,2\n3," + cell + b"\n"),
        ("cell longer", b'a,b\n1,2\n3,"' + b"line\n" * limits.CELL_BYTES),
        ("cell longer", b'{"a": "' + cell + b'"}'),
        ("cell longer", cell + b",b\n1,2\n"),
        ("line longer", b"a," * limits.LINE_BYTES),
        ("unpacks to more", gzip.compress(b"1,0\n" * 2**20) * 300),
        ("unpacks to more", swollen_workbook()),
        ("unpacks to more", swollen_parquet()),
        ("spans 1,048,576 rows", far_cell()),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_input_past_each_limit_is_refused_within_a_cap(saved):
    cases = [(cause, ["inspect", str(saved(content))]) for cause, content in oversized()]
    with (model := saved("{", "huge.json")).open("ab") as file:
        file.truncate(8 * 2**30)
    cases.append(("too large", ["predict", str(model), str(saved("a\n1\n"))]))
    command = [sys.executable, "-c", CAPPED, json.dumps([arguments for _, arguments in cases])]
    outcomes, peak = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    for (cause, _), (status, said) in zip(cases, outcomes, strict=True):
        assert (status, said.count("\n")) == (1, 1)
        assert cause in said
    assert peak < MOST_MEGABYTES


def test_a_cell_at_the_limit_is_read(saved):
    cell = "x\n" * (limits.CELL_BYTES // 2)
    assert read_typed(saved(f'a,b\n1,"{cell}"\n2,y\n')).table.rows == 2
