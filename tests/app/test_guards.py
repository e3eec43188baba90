"""The app answers only its own pages on this machine, and stays inside its folder."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys

import pytest

from pactron.app.choices import _SCOPES, labels_in
from pactron.app.folder import StudyFolder, safe_name
from pactron.app.launch import OPENER
from pactron.base.errors import DataError
from tests.app.driving import App

TABLE = "age,ill\n" + "".join(f"{20 + row},{'yes' if row % 3 == 0 else 'no'}\n" for row in range(60))
SECRET = "a-secret-outside"


def names_in(folder):
    return [path.name for path in folder.iterdir()]


@pytest.fixture
def study(app):
    return app.started("clinic.csv", TABLE)


@pytest.fixture
def outside(tmp_path):
    (path := tmp_path / "outside.csv").write_text(f"{SECRET},ill\n1,yes\n2,no\n")
    return path


def test_it_listens_on_the_loopback_address_alone(app):
    from pactron.app.launch import _listening

    with _listening(None) as listener:
        assert listener.getsockname()[0] == "127.0.0.1" and listener.family == socket.AF_INET
    assert app.address.startswith("http://127.0.0.1:") and len(app.token) >= 43


def test_nothing_is_served_without_the_token(app, study):
    for cookie in (
        None,
        f"pactron-{app.port}=",
        f"pactron-{app.port}={app.token[:-1]}é",
        f"pactron-1={app.token}",
    ):
        for path in ("/", "/static/app.js", f"{study}/data", "/?token=guess", "/nowhere"):
            answer = app.request("GET", path, Cookie=cookie)
            assert answer.status == 403 and "clinic" not in answer.text
        for path in ("/quit", f"/start/example?token={app.token}", "/start/upload?name=a.csv"):
            assert app.request("POST", path, "name=credit", Cookie=cookie).status == 403


def test_the_token_becomes_a_cookie_that_no_script_reads(app):
    answer = app.request("GET", f"/?token={app.token}", Cookie=None, Origin=None)
    assert (answer.status, answer.headers["Location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["Set-Cookie"].split("; "))
    assert stat.S_IMODE((app.folder / OPENER).stat().st_mode) == 0o600


def test_another_host_or_origin_is_refused_even_with_the_token(app):
    for host in (
        "clinic.example",
        f"clinic.example:{app.port}",
        "127.0.0.1",
        f"127.0.0.1.example:{app.port}",
    ):
        assert app.request("GET", f"/?token={app.token}", Host=host, Origin=None).status == 403
    for origin in (
        "http://clinic.example",
        "null",
        f"http://127.0.0.1:{app.port + 1}",
        f"https://127.0.0.1:{app.port}",
    ):
        assert app.request("GET", "/", Origin=origin).status == 403
        assert app.request("POST", "/quit", Origin=origin).status == 403
    assert app.request("POST", "/quit", Origin=None).status == 403
    assert app.request("GET", "/", Host=f"localhost:{app.port}", Origin=None).status == 200


def test_every_answer_has_the_strict_policy(app, study):
    for path in ("/", f"{study}/data", "/static/app.css", "/nowhere", "/download/none"):
        headers = app.request("GET", path).headers
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_an_address_cannot_leave_the_folder(app, tmp_path):
    (tmp_path / "study.json").write_text(
        json.dumps({"format": "pactron-study", "version": 1, "title": SECRET})
    )
    (app.folder / "link").symlink_to(tmp_path)
    away = os.path.relpath(tmp_path, app.folder)
    for name in ("link", "..", away.replace("/", "%2F"), away.replace("/", "%5C"), "%00"):
        answer = app.request("GET", f"/study/{name}/data")
        assert answer.status in (404, 405) and SECRET not in answer.text
    assert SECRET not in app.request("GET", "/").text
    assert app.request("GET", "/static/..%2Fserver.py").status == 404


def test_a_strangers_study_cannot_read_or_write_elsewhere(app, study, outside, tmp_path):
    folder = app.folder / study.rpartition("/")[2]
    saved = json.loads((file := folder / "study.json").read_text())
    (folder / "tables" / "link.csv").symlink_to(outside)
    for table in (str(outside), os.path.relpath(outside, folder / "tables"), "link.csv", "*.csv"):
        file.write_text(json.dumps(saved | {"table": table}))
        text = app.finished(f"{study}/data")
        assert "not inside the app" in text and SECRET not in text
    elsewhere = {
        "only_rows": [str(outside)],
        "checkpoint": [str(tmp_path / "written")],
        "near": [str(outside)],
    }
    choices = {"table": {"target": ["ill"], "positive": ["yes"], **elsewhere}, "fit": elsewhere}
    file.write_text(json.dumps(saved | {"choices": choices}))
    app.post(f"{study}/outcome/seal")
    app.finished(f"{study}/outcome")
    app.post(f"{study}/fit/start")
    assert "Card 1" in app.finished(f"{study}/fit") and names_in(tmp_path) == ["outside.csv"]
    assert app.post(f"{study}/fit/choose", {"fit.checkpoint": "x"}).status == 422

    app.request("POST", f"{study}/validate/upload?name=new.csv", TABLE + "99,no\n")
    app.post(f"{study}/validate/open", {"test": 0, "card": 1, "revision": 1})
    app.post(f"{study}/validate/rival", {"rival": f"column:{folder / 'card-1.json'}"})
    assert "The rival is not a column" in app.finished(f"{study}/validate")


def test_no_setting_names_a_file_or_an_address():
    from pactron.app.choices import declared

    options = [declared(scope, name) for scope in _SCOPES for name in labels_in(scope)]
    assert len(options) > 100
    assert not {each.metavar for each in options} & {"FILE", "FOLDER", "DATA", "MODEL", "RIVAL", "ADDRESS"}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../etc/passwd", "passwd"),
        ("C:\\Users\\me\\loans 2024.xlsx", "loans-2024.xlsx"),
        ("..", "table"),
        ("-rf*.csv", "rf-.csv"),
        ("NUL.csv", "table-NUL.csv"),
        ("données.csv.gz", "données.csv.gz"),
        ("x" * 500 + ".sav", "x" * 40 + ".sav"),
        ("a\0\n<b>.csv", "a-b-.csv"),
    ],
)
def test_a_file_keeps_only_a_plain_name(given, kept):
    assert safe_name(given) == kept


def test_an_upload_beyond_the_stated_limit_is_refused_and_leaves_nothing(app, tmp_path, monkeypatch):
    before = set(app.folder.iterdir())
    assert "up to 2 GB" in app.request("GET", "/").text
    answer = app.request("POST", "/start/upload?name=big.csv", Content_Length=str(2 * 10**9 + 1))
    assert answer.status == 422 and "limit of 2 GB" in answer.text and set(app.folder.iterdir()) == before
    # One that does not state its length is counted as it comes.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pactron.app.folder.UPLOAD_GIGABYTES", 1e-6)
    with pytest.raises(DataError, match="limit"):
        StudyFolder.made_for("study").add_table("big.csv", [b"x" * 600] * 2)
    assert not list(tmp_path.glob("study/tables/*"))


def test_a_port_in_use_is_refused_in_a_sentence(app, cli, tmp_path):
    outcome = cli("app", "--folder", tmp_path, "--port", app.port, "--no-browser")
    assert outcome.status == 2 and "Choose another --port" in outcome.err


def test_a_second_start_leads_to_the_first(app, cli):
    assert app.address in cli("app", "--folder", app.folder, "--no-browser").out


def test_the_launcher_needs_no_console_and_opens_the_browser(tmp_path):
    """Its browser here is a script that uses the page as a user would, and then presses Quit."""
    program = """
import re, sys, urllib.request, webbrowser
from pactron.app.launch import main

def browse(page):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    client = urllib.request.build_opener(*handlers)
    address = re.search('href="(.*?)"', client.open(page).read().decode())[1]
    open("seen.html", "wb").write(client.open(address).read())
    root = address.partition("/?")[0]
    client.open(urllib.request.Request(root + "/quit", b"", {"Origin": root}))

webbrowser.open = browse
sys.stdin = sys.stdout = sys.stderr = None
main()
"""
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | home, check=True, timeout=100)
    assert names_in(tmp_path / "pactron-studies") == ["seen.html"]
    assert "Start from your table" in (tmp_path / "pactron-studies" / "seen.html").read_text()


def test_ctrl_c_stops_it_quietly(tmp_path):
    app = App(tmp_path / "studies")
    assert app.request("GET", "/").status == 200
    app.process.send_signal(signal.SIGINT)
    app.process.communicate(timeout=60)
    assert (app.process.returncode, app.errors, names_in(app.folder)) == (130, "", [])
