"""The addresses of the app. A screen is a module of `screens`, with a `view`, `ACTIONS` and a template."""

import threading
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import parse_qs, quote

from anyio import from_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from pactron.app.folder import TOO_LARGE, UPLOAD_GIGABYTES, NoSuchStudyError, StudyFolder
from pactron.app.guard import Guard
from pactron.app.pages import Download, Form, Page
from pactron.app.tasks import Tasks, explained
from pactron.base.errors import DataError, PactronError, UsageError

_SCREENS = ("start", "plan", "learn")
_OF_A_STUDY = ("data", "outcome", "fit", "shape", "compare", "threshold", "validate", "use")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FORM_BYTES = 2**24


class Site:
    """Only the first page is loaded at the start. The others follow while the user reads it."""

    def __init__(self, token: str, port: int, on_quit: Callable[[], None]) -> None:
        self.tasks, self._on_quit = Tasks(), on_quit
        routes = [
            Route("/", self._show),
            Route("/static/{file}", _static),
            Route("/download/{token}", self._download),
            Route("/quit", self._quit, methods=["POST"]),
            Route("/{screen}", self._show),
            Route("/{screen}/{action}", self._act, methods=["POST"]),
            Route("/study/{study}/{screen}", self._show),
            Route("/study/{study}/{screen}/{action}", self._act, methods=["POST"]),
        ]
        self.application = Guard(
            Starlette(routes=routes, exception_handlers={404: self._not_found}), token, port
        )

    @cached_property
    def _warming_up(self) -> threading.Timer:
        timer = threading.Timer(0.3, lambda: list(map(_screen, _OF_A_STUDY)))
        timer.daemon = True
        timer.start()
        return timer

    def _page(self, request: Request) -> tuple[Page, ModuleType]:
        name, screen = request.path_params.get("study"), request.path_params.get("screen", "start")
        if screen not in (_SCREENS if name is None else _OF_A_STUDY):
            raise HTTPException(404)
        known = self.tasks, screen, _form(request.url.query), "x-in-haste" in request.headers
        if name is None:
            return Page(*known), _screen(screen)
        from pactron.app.study_pages import StudyPage

        return StudyPage(*known, folder=(folder := StudyFolder(name)), study=folder.load()), _screen(screen)

    def _show(self, request: Request) -> Response:
        page = None
        try:
            page, screen = self._page(request)
            return HTMLResponse(page.render(f"{page.screen}.html", **screen.view(page)))
        except HTTPException:
            raise
        except Exception as error:
            status = (
                404
                if isinstance(error, NoSuchStudyError)
                else 200
                if isinstance(error, PactronError)
                else 500
            )
            return self._failed(page, explained(error), status, getattr(error, "screen", None))
        finally:
            self._warming_up  # noqa: B018

    def _failed(self, page: Page | None, message: str, status: int, earlier: str | None = None) -> Response:
        page = page or Page(self.tasks, "", Form({}))
        return HTMLResponse(page.render("failed.html", message=message, earlier=earlier), status)

    def _not_found(self, _request: Request, _error: Exception) -> Response:
        return self._failed(None, "The app has no page at this address.", 404)

    def _act(self, request: Request) -> Response:
        """It answers with where to go next, or with a sentence to stand beside the form."""
        page, name, body = Page(self.tasks, "", Form({})), request.path_params["action"], _chunks(request)
        try:
            page, screen = self._page(request)
            if name == "upload" and hasattr(screen, "upload"):
                if int(request.headers.get("content-length", 0)) > UPLOAD_GIGABYTES * 10**9:
                    raise DataError(TOO_LARGE)
                return JSONResponse({"go": screen.upload(page, page.query.text("name"), body)})
            if (action := _actions(page, screen).get(name)) is None:
                raise HTTPException(404)
            self.tasks.forget_failures(page.owner)
            return JSONResponse({"go": action(page, _form(_text_of(body)))})
        except HTTPException:
            raise
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return HTMLResponse(page.render("fault.html", message=explained(error)), 422)

    def _download(self, request: Request) -> Response:
        task = self.tasks.by_token(request.path_params["token"])
        if not isinstance(found := task and task.state().result, Download):
            return self._failed(None, "That file is no longer ready. Go back, and ask for it again.", 404)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(found.name, safe='')}"}
        if found.path is None:
            return Response(found.content, headers=headers, media_type="application/octet-stream")
        return FileResponse(found.path, headers=headers, media_type="application/octet-stream")

    def _quit(self, _request: Request) -> Response:
        self.tasks.wind_up()
        self._on_quit()
        return JSONResponse({"closed": True})


def _screen(name: str) -> ModuleType:
    return import_module(f"pactron.app.screens.{name}")


def _actions(page: Page, screen: ModuleType) -> dict[str, Callable[[Any, Form], str | None]]:
    shared = import_module("pactron.app.study_pages").ACTIONS if page.base else {}
    return {**shared, **screen.ACTIONS}


def _static(request: Request) -> Response:
    if (file := _static_files().get(request.path_params["file"])) is None:
        raise HTTPException(404)
    return Response(file.read_bytes(), media_type=_TYPES[Path(file.name).suffix])


@cache
def _static_files() -> dict[str, Traversable]:
    package = files("pactron")
    own = package.joinpath("app", "static").iterdir()
    return {file.name: file for file in (*own, package.joinpath("report", "templates", "calculator.js"))}


def _form(text: str) -> Form:
    return Form(parse_qs(text, keep_blank_values=True))


def _chunks(request: Request) -> Iterator[bytes]:
    """The body, for a worker thread."""
    stream = request.stream()

    async def following() -> bytes:
        return await anext(stream, b"")

    while chunk := from_thread.run(following):
        yield chunk


def _text_of(chunks: Iterator[bytes]) -> str:
    body = bytearray()
    for chunk in chunks:
        if len(body := body + chunk) > _FORM_BYTES:
            raise UsageError(f"The form holds more than {_FORM_BYTES >> 20} MB of text.")
    return body.decode(errors="replace")
