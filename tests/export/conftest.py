import getpass
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from pactron.base.numbers import ordered_text
from tests.export.engines import DIALECTS, MySQL, database, module, program
from tests.export.models import answer_of, exported_as


@pytest.fixture(params=DIALECTS)
def db(request):
    yield from database(request.param)


@pytest.fixture
def sqlite():
    yield from database("sqlite")


@pytest.fixture
def duckdb():
    yield from database("duckdb")


@pytest.fixture
def postgresql():
    yield from database("postgresql")


@pytest.fixture(scope="session")
def mysql():
    """A throw-away MariaDB server that listens only on a socket in its own folder."""
    server = program("mariadbd")
    module("pymysql")
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = [f"--datadir={folder}", f"--socket={socket}", f"--user={getpass.getuser()}"]
        # An empty folder will do for a server with no accounts and no InnoDB.
        bare = [
            "--skip-networking",
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
        ]
        process = subprocess.Popen([server, "--no-defaults", *options, *bare], stderr=subprocess.DEVNULL)
        try:
            while not socket.exists():
                assert process.poll() is None, "MariaDB did not start"
                time.sleep(0.1)
            opened = MySQL(socket)
            with closing(opened.connection):
                yield opened
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def jpmml(tmp_path_factory):
    """JPMML, the reference evaluator, in a Java machine inside this process."""
    program("java")
    package = module("jpmml_evaluator")
    path = tmp_path_factory.mktemp("pmml") / "card.pmml"

    def run(model, cells, **options):
        path.write_text(exported_as(model, "pmml", **options), encoding="utf-8", newline="")
        evaluator = package.make_evaluator(str(path), backend="jpype").verify()
        rows = zip(
            *([_given(spec, cell) for cell in cells[spec.name]] for spec in model.columns), strict=True
        )
        return [answer_of(model, evaluator.evaluate(dict(zip(cells, row, strict=True)))) for row in rows]

    return run


def _given(spec, cell):
    if cell is None or isinstance(cell, str):
        return cell
    return float(cell) if spec.kind == "number" else ordered_text(cell, spec.kind).replace(" ", "T")
