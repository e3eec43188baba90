import getpass
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.export.engines import DIALECTS, MySQL, database, module, program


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
