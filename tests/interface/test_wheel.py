"""The wheel holds the whole package, and works where nothing can be cached."""

import os
import resource
import subprocess
import sys
from importlib import import_module, reload
from pathlib import Path
from zipfile import ZipFile

import pytest

from pactron.kernels import compiler
from tests.interface.stored import CARD

ROOT = Path(__file__).parents[2]
PROGRAM = "from pactron.__main__ import main; main()"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


@pytest.fixture
def installed(wheel, tmp_path):
    """Run Python on the unpacked wheel. Files stand where cache folders would go, which stops root too."""
    site, home = tmp_path / "site", tmp_path / "home"
    wheel.extractall(site)
    for path in (home, *(package.with_name("__pycache__") for package in site.rglob("__init__.py"))):
        path.touch()
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA_", "MPL", "XDG_"))}
    kept |= {"HOME": str(home), "PYTHONPATH": os.pathsep.join([str(site), *filter(None, sys.path)])}

    def run(program, *arguments, status=0, **variables):
        command = [sys.executable, "-c", program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=kept | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = (path for path in (ROOT / "src" / "pactron").rglob("*") if path.is_file())
    names = {path.relative_to(ROOT / "src").as_posix() for path in files if "__pycache__" not in path.parts}
    assert {"pactron/py.typed", "pactron/documents/templates/page.html"} <= names
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == names


def test_with_no_cache_kernels_run_and_the_notice_says_how_to_get_one(installed):
    program = """
import numpy as np
from pactron.kernels.scan.rows import group_rows
from pactron.terminal import showing_progress
from pactron.kernels.compiler import announcing_compiles

slots, groups, firsts = np.zeros((3, 8), np.int32)
with showing_progress(True), announcing_compiles():
    print(group_rows(np.array([[5], [7], [5]]), slots, 3, groups, firsts))
"""
    done = installed(program)
    assert done.stdout == "2\n"
    (line,) = done.stderr.splitlines()
    assert "NUMBA_CACHE_DIR" in line


def test_with_no_cache_a_report_is_written_quietly(installed, tmp_path):
    lines = installed(PROGRAM, "report", CARD, "-o", "report.html").stderr.splitlines()
    assert [line for line in lines if not line.startswith("Note:")] == ["Wrote report.html."]
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("arguments", [["report", CARD], ["reproduce"]])
def test_with_no_temporary_folder_the_error_says_so(installed, arguments):
    program = f"import tempfile; tempfile.tempdir = 'home'; {PROGRAM}"
    (line,) = installed(program, *arguments, status=1).stderr.splitlines()
    assert "TMPDIR" in line


def test_with_no_temporary_folder_the_example_says_so(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.tempdir", CARD)
        outcome = cli("fit", "--example", "breast-cancer", "--objective", "errors")
    assert outcome.status == 1 and "TMPDIR" in outcome.err


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Define one small kernel anew, as another process would."""
    (path := tmp_path / "twice.py").write_text("def twice(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)

    def define():
        compiler._folder_digest.cache_clear()
        return compiler.kernel(reload(import_module(path.stem)).twice)

    yield define
    del sys.modules[path.stem]
    compiler._folder_digest.cache_clear()


def is_reused(twice):
    assert twice(21) == 42
    return bool(twice.stats.cache_hits)


def test_a_full_disk_costs_only_the_cache(fresh_kernel):
    twice, limits = fresh_kernel(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        answer = twice(21)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert answer == 42 and not is_reused(fresh_kernel())


def test_cached_code_is_used_until_the_compilers_options_change(fresh_kernel, tmp_path, monkeypatch):
    assert [is_reused(fresh_kernel()) for _ in range(2)] == [False, True]
    (edited := tmp_path / "compiler.txt").write_text("other options")
    monkeypatch.setattr(compiler, "__file__", str(edited))
    assert not is_reused(fresh_kernel())


def test_switching_numba_off_is_refused_with_the_reason(installed):
    done = installed("import pactron.kernels.compiler", status=1, NUMBA_DISABLE_JIT="1")
    assert done.stderr.endswith("unset NUMBA_DISABLE_JIT.\n")
