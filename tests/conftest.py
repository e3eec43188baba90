import gc
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["MPLBACKEND"] = "Agg"
os.environ["COLUMNS"] = "80"
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"  # Idle threads would spin on the core of the other worker.
# A shell's background job starts with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000, 20)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The second of two workers starts halfway. There it needs no kernel, while the first compiles them."""
    if os.environ.get("PYTEST_XDIST_WORKER_COUNT") == "2":
        theory, half = Path(__file__).with_name("theory"), len(items) // 2
        others = [item for item in items if item.path.parent != theory]
        items[:] = [*others[:half], *(item for item in items if item.path.parent == theory), *others[half:]]


@pytest.fixture(scope="module", autouse=True)
def lasting_objects_left_alone():
    """Libraries, tests and kernels are millions of objects. Each full collection would visit them all."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def short_workbooks(monkeypatch):
    """A workbook has formulas for a thousand cases, which are all alike and take seconds to write."""
    monkeypatch.setattr("pactron.export.xlsx.workbook.MOST_ROWS", 3)


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables and reference values, which is not part of the project."""
    folder = Path(os.environ.get("PACTRON_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public tables are absent; set PACTRON_SHARED to their folder")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run the command line in this process: `cli("show", path).out`."""
    from pactron.cli.main import run

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capfd.readouterr())
        assert "\ufdd0" not in outcome.out + outcome.err, "an option was mentioned outside a Message"
        return outcome

    return call
