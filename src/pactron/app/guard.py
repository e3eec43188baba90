"""Who may use the app: a browser on this machine that has the token, and no page from anywhere else."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NO_TOKEN = (
    "This page lacks pactron's token, which changes each time that the app starts. Start the app again, and "
    "use the page that it opens or the address that it prints. Your studies are saved."
)


@dataclass(frozen=True)
class Guard:
    """The token in an address is traded for a cookie, so that it stays out of the browser's history."""

    application: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._instead(Request(scope)) or self.application)(scope, receive, with_headers)

    def _instead(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        # Another site's name may be made to point here, but its pages cannot send this Host or Origin.
        port = f":{self.port}" * (self.port != 80)
        if host not in (f"{HOST}{port}", f"localhost{port}"):
            return PlainTextResponse(f"pactron answers only at {HOST}{port}.", 403)
        if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
            return PlainTextResponse("pactron takes requests only from its own pages.", 403)
        cookie = f"pactron-{self.port}"  # All ports of a host share their cookies.
        if request.method == "GET" and self._is_token(request.query_params.get("token")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        return None if self._is_token(request.cookies.get(cookie)) else PlainTextResponse(_NO_TOKEN, 403)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self.token.encode())
