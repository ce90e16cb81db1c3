"""Decides who may use the server, adds security headers to its answers, and logs each request
without anything that the caller sent but its method."""

import logging
import os
import re
import secrets
import time
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitesurv.errors import InputError
from bitesurv.server.problems import error_response
from bitesurv.settings.server import ServerSettings

MIN_TOKEN_LENGTH = 16

_log = logging.getLogger(__name__)

# These pages hold no data, and a browser must load them before it can be given the token.
_PUBLIC_PATHS = re.compile(r"/(|try|review|docs|openapi\.json|(pages|swagger)/[\w.-]+)")
_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"
_SWAGGER_POLICY = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Says whether the host is `localhost` or a loopback address. DNS is never asked, since another
    party may choose its answer."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def required_token(host: str, settings: ServerSettings) -> str | None:
    """Returns the token that callers must send, read from the environment, or None if none is set.
    Raises `InputError` if the token is weak, or if it is missing and others could reach `host`."""
    name = settings.token_env
    token = os.environ.get(name, "").strip()
    how = "`python -c 'import secrets; print(secrets.token_urlsafe())'` makes one"
    if not token and not is_loopback(host):
        raise InputError(f"Others could reach '{host}', so it needs a token in {name}: {how}.")
    if token and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()):
        raise InputError(f"{name} needs {MIN_TOKEN_LENGTH} or more ASCII characters: {how}.")
    return token or None


@dataclass(frozen=True)
class AccessGuard:
    """Middleware that refuses requests from other web sites and those without the right token."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request, or passes it on to the app."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began = time.perf_counter()
        policy = _POLICY + (_SWAGGER_POLICY if scope["path"] == "/docs" else "")

        async def send_guarded(message: Message) -> None:
            """Adds the security headers to the answer, and logs the request."""
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
                # The route's pattern is logged, so that no id from the URL gets into the log.
                route = getattr(scope.get("route"), "path", "-")
                elapsed_ms = 1000 * (time.perf_counter() - began)
                _log.info("%s %s %d %.0f ms", scope["method"], route, message["status"], elapsed_ms)
            await send(message)

        refusal = self._refusal(scope)
        return await (error_response(refusal) if refusal else self.app)(
            scope, receive, send_guarded
        )

    def _refusal(self, scope: Scope) -> HTTPException | None:
        """Returns the error with which to refuse this request, or None if it is allowed."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A site can point its own name at loopback, and so become this server's origin.
        if not self.token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return HTTPException(403, "This server has no token, so address it as localhost.")
        if scope["method"] in ("GET", "HEAD") and _PUBLIC_PATHS.fullmatch(scope["path"]):
            return None
        own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        if not own_origin or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return HTTPException(403, "Requests from other web sites are refused.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.strip().encode(), self.token.encode())
        ):
            detail = "Send this server's token, as `Authorization: Bearer TOKEN`."
            return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return None
