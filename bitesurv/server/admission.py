"""Limits how large, how many and how slow requests may be. The limits apply while a body is still
arriving, so that an upload can't fill the server's memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitesurv.server.problems import busy_error, error_response
from bitesurv.settings.server import ServerSettings

# A multipart body needs this much room for its boundaries and headers.
_ENVELOPE_BYTES = 16_384


class WaitingLine:
    """A queue for requests. `served` of them run at once, `waiting` more wait their turn, and the
    rest are refused as busy."""

    def __init__(self, served: int, waiting: int = 0) -> None:
        self._turns, self._free_places = asyncio.Semaphore(served), served + waiting

    @property
    def full(self) -> bool:
        return self._free_places == 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits until the request may run. Raises a 503 error if the line is full."""
        with self.place():
            async with self._turns:
                yield

    @contextmanager
    def place(self) -> Iterator[None]:
        """Holds a place in the line without waiting for a turn. Raises a 503 error if it is
        full."""
        if self.full:
            raise busy_error()
        self._free_places -= 1
        try:
            yield
        finally:
            self._free_places += 1


def too_large(settings: ServerSettings) -> HTTPException:
    """Returns the 413 error for an upload that is over the limit."""
    limit = settings.max_upload_bytes
    return HTTPException(413, f"The upload is over {limit / 2**20:.3g} MB ({limit:,} bytes).")


class UploadLimits:
    """Middleware that refuses a POST request that is too large or too slow, or one too many."""

    def __init__(
        self, app: ASGIApp, settings: ServerSettings, lines: Mapping[str, WaitingLine]
    ) -> None:
        """`lines` gives the waiting line of each path that has one. A request for a path whose line
        is full is refused before its body is read."""
        self._app, self._settings, self._lines = app, settings, lines
        self._uploads = WaitingLine(settings.max_uploads)
        self._max_bytes = settings.max_upload_bytes + _ENVELOPE_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request, or passes it on to the app with limits on its body."""
        # Only POST routes read a body.
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        if int(Headers(scope=scope).get("content-length", 0)) > self._max_bytes:
            return await error_response(too_large(self._settings))(scope, receive, send)
        if self._uploads.full or self._lines.get(scope["path"], self._uploads).full:
            return await error_response(busy_error())(scope, receive, send)
        with self._uploads.place():
            return await self._app(scope, self._with_limits(receive), send)

    def _with_limits(self, receive: Receive) -> Receive:
        """Wraps `receive` so that it raises once the body has taken too long or grown too large."""
        seconds = self._settings.upload_timeout_s
        deadline, received = asyncio.get_running_loop().time() + seconds, 0

        async def receive_limited() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                detail = f"The upload took over {seconds:g} seconds."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            received += len(message.get("body", b""))
            if received > self._max_bytes:
                raise too_large(self._settings)
            return message

        return receive_limited
