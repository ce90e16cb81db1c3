"""Limits on the size, number and slowness of requests, applied while their bodies arrive."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitesurv.server.problems import busy, problem
from bitesurv.settings.server import ServerSettings

_ENVELOPE_BYTES = 16_384  # the boundaries and headers of a multipart body


class WaitingLine:
    """Some are served at once, some wait their turn, and the rest are turned away."""

    def __init__(self, served: int, waiting: int = 0) -> None:
        self._turns, self._room = asyncio.Semaphore(served), served + waiting

    @property
    def full(self) -> bool:
        return self._room == 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        with self.place():
            async with self._turns:
                yield

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.full:
            raise busy()
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1


def too_large(settings: ServerSettings) -> HTTPException:
    limit = settings.max_upload_bytes
    return HTTPException(413, f"The upload is over {limit / 2**20:.3g} MB ({limit:,} bytes).")


class Admission:
    def __init__(
        self, app: ASGIApp, settings: ServerSettings, lines: Mapping[str, WaitingLine]
    ) -> None:
        """A request for a path whose line is full is refused before its body is read."""
        self._app, self._settings, self._lines = app, settings, lines
        self._uploads = WaitingLine(settings.max_uploads)
        self._max_bytes = settings.max_upload_bytes + _ENVELOPE_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":  # no other route reads a body
            return await self._app(scope, receive, send)
        if int(Headers(scope=scope).get("content-length", 0)) > self._max_bytes:
            return await problem(too_large(self._settings))(scope, receive, send)
        if self._uploads.full or self._lines.get(scope["path"], self._uploads).full:
            return await problem(busy())(scope, receive, send)
        with self._uploads.place():
            return await self._app(scope, self._limited(receive), send)

    def _limited(self, receive: Receive) -> Receive:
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
