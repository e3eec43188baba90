"""A signal or a full disk leaves no rows in the temporary folder and no draft beside the output."""

import os
import signal
import subprocess
import sys

import pytest

import pactron

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and files without a name")

# The command stops itself once its first batch of rows is written.
STOPPED = """
import os, signal, sys, time
from pactron.cli.main import main
from pactron.tables.predictions import Predictions
number, batches = int(sys.argv.pop(1)), Predictions.batches
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def stopping(self, **how):
    yield next(batches(self, **how))
    os.kill(os.getpid(), number)
    time.sleep(30)
Predictions.batches = stopping
main()
"""
NAMED_DRAFT = "import os; del os.O_TMPFILE\n"
COPIES = """
import os
from pactron.workflows.table_rows import TableRows
rows = TableRows(["-"]).rereadable(), TableRows(None, example="credit").rereadable()
os.kill(os.getpid(), 9)
"""
SMALL_DISK = """
import resource, sys
from pactron.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""
ROWS = "age,note\n" + "".join(f"{20 + row % 70},{row**5:x}\n" for row in range(2000))


@pytest.fixture
def run(tmp_path):
    """Run a script, check that it left the earlier output and nothing else, and give its outcome."""
    card = pactron.parse("Card for ill = yes\n+1 if age >= 60\nA score of 1 or more predicts yes")
    card.save(tmp_path / "card.json")
    (folder := tmp_path / "out").mkdir()

    def call(script, number, ending="csv"):
        (output := folder / f"scored.{ending}").write_text("old")
        words = [str(number), "predict", tmp_path / "card.json", "-", "--force", "-o", output]
        environment = {**os.environ, "TMPDIR": str(folder)}
        command = [sys.executable, "-B", "-c", script, *words]
        done = subprocess.run(
            command, input=ROWS, env=environment, capture_output=True, text=True, check=False
        )
        assert (list(folder.iterdir()), output.read_text()) == ([output], "old")
        return done

    return call


@pytest.mark.parametrize(
    ("name", "ending", "start"),
    [
        *((name, "xlsx", NAMED_DRAFT) for name in ("SIGTERM", "SIGHUP", "SIGINT")),
        *(("SIGKILL", ending, "") for ending in ("csv", "parquet")),
    ],
)
def test_a_signal_leaves_nothing(run, name, ending, start):
    number = getattr(signal, name)
    done = run(start + STOPPED, int(number), ending)
    assert (done.returncode, done.stderr) == (130 if name == "SIGINT" else -number, "")


def test_copies_of_standard_input_and_examples_have_no_name(run):
    assert run(COPIES, 0).returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("ending", "size"),
    [("csv", len(ROWS) + 9), ("parquet", len(ROWS) + 9), ("xlsx", len(ROWS) + 9), ("xlsx", 2000)],
)
def test_a_full_disk_gives_one_line(run, ending, size):
    done = run(SMALL_DISK, size, ending)
    assert (done.returncode, done.stderr.count("\n"), done.stderr[:19]) == (1, 1, "Error: Cannot write")


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_full_device_gives_one_line(cli, run, tmp_path, ending):
    (tmp_path / "rows.csv").write_text(ROWS)
    (output := tmp_path / f"full.{ending}").symlink_to("/dev/full")
    outcome = cli("predict", tmp_path / "card.json", tmp_path / "rows.csv", "-o", output)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert f"Cannot write '{output}'" in outcome.err
