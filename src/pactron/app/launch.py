"""Starting and stopping the server, for `pactron app` and the launcher `pactron-app`."""

import http.client
import logging
import os
import re
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import chdir, closing, suppress
from html import escape
from pathlib import Path

import uvicorn

from pactron.app.guard import HOST
from pactron.app.server import Site
from pactron.base.errors import PactronError, UsageError
from pactron.base.messages import mention, shown_path

USUAL_FOLDER = "pactron-studies"
# A page that leads to the app. Other users of the machine could read a token among a browser's arguments.
OPENER = "Open pactron.html"

_ADDRESS = re.compile(rf"http://{re.escape(HOST)}:(\d{{1,5}})(/\?token=[\w-]+)")
_PROBE_SECONDS = 2


def serve(
    folder: Path | None, port: int | None, *, open_browser: bool, announce: Callable[..., None]
) -> None:
    """Until Quit or Ctrl-C. If the folder has a server already, it only leads there."""
    folder = _made(folder or Path.home() / USUAL_FOLDER)
    opener = folder / OPENER
    if running := _running_at(opener):
        announce(f"pactron is running already for {shown_path(folder)}, at {running}")
        if open_browser:
            webbrowser.open(opener.as_uri())
        return
    with closing(_listening(port)) as listener, chdir(folder):
        token, port = secrets.token_urlsafe(32), listener.getsockname()[1]
        address = f"http://{HOST}:{port}/?token={token}"
        site = Site(token, port, on_quit=lambda: setattr(server, "should_exit", True))
        settings = uvicorn.Config(
            site.application,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(settings)
        _write_opener(opener, address)
        try:
            announce(
                f"pactron is at {address}",
                f"Studies are saved in {shown_path(folder)}. To stop, press Ctrl-C, or Quit on the page.",
            )
            if open_browser:  # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
            server.run([listener])
        finally:
            opener.unlink(missing_ok=True)
            site.tasks.wind_up()


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {shown_path(folder)}: {error.strerror}.") from None
    return folder.resolve()


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(
            f"Cannot listen on port {port}: {cause}. Choose another {mention('port')}."
        ) from None
    # asyncio does this only for its own sockets. Without it, each answer's body waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _running_at(opener: Path) -> str | None:
    """The address in the page, if a server still takes its token."""
    with suppress(OSError, ValueError, OverflowError, http.client.HTTPException):
        if found := _ADDRESS.search(opener.read_text(encoding="utf-8")):
            with closing(http.client.HTTPConnection(HOST, int(found[1]), timeout=_PROBE_SECONDS)) as link:
                link.request("GET", found[2])
                return (
                    found[0] if link.getresponse().getheader("Set-Cookie", "").startswith("pactron") else None
                )
    return None


def _page(head: str, body: str) -> bytes:
    return f'<!DOCTYPE html><html lang="en"><meta charset="utf-8">{head}<title>pactron</title>{body}'.encode()


def _write_opener(opener: Path, address: str) -> None:
    page = _page(
        f'<meta http-equiv="refresh" content="0;url={address}">', f'<a href="{address}">Open pactron</a>'
    )
    try:
        opener.unlink(missing_ok=True)
        with open(os.open(opener, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:  # noqa: PTH123
            file.write(page)
    except OSError as error:
        raise UsageError(
            f"Cannot write in the folder {shown_path(opener.parent)}: {error.strerror}."
        ) from None


def main() -> None:
    """The launcher has no console, so it shows a failure to start in the browser."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        serve(None, None, open_browser=True, announce=lambda *_: None)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except PactronError as error:
        with tempfile.NamedTemporaryFile(suffix=".html", delete=False) as file:
            file.write(_page("", f"<p>pactron could not start. {escape(str(error))}</p>"))
        webbrowser.open(Path(file.name).as_uri())
        raise SystemExit(error.exit_status) from None
