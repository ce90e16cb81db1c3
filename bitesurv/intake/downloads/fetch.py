"""Downloads photos in a worker, with one attempt at each request.

The driver decides what to ask for, and what to try again: see queue.py.
"""

import asyncio
import hashlib
import socket
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO

import aiohttp
from yarl import URL

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import download_path
from bitesurv.filesystems.roots import check_size
from bitesurv.intake.downloads.queue import (
    Answer,
    Failed,
    Fetched,
    HostBatch,
    Moved,
    OtherSize,
    Request,
    TurnResult,
)
from bitesurv.intake.downloads.urls import is_allowed, is_public, not_public
from bitesurv.retrying import is_temporary_status, retry_after_s
from bitesurv.settings.night import DownloadSettings

USER_AGENT = f"bitesurv/{version('bitesurv')}"

_HEADERS = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}
_REDIRECTS = (301, 302, 303, 307, 308)
_BUSY = (429, 502, 503, 504)
_TURN_S = 30  # after this no request is begun, so that a slow host doesn't hold up the others
_FAILURES_IN_A_ROW = 8  # then the host counts as down for this turn
_IN_MEMORY_BYTES = 8_000_000


def fetch(
    files: Files, settings: DownloadSettings, batches: Sequence[HostBatch]
) -> list[TurnResult]:
    """Tries each host's requests, all hosts at once, and saves the photos in the store.

    Returns one result for each batch.
    """

    async def all_hosts() -> list[TurnResult]:
        return await asyncio.gather(
            *(_Turn(files, settings, batch, writer).run() for batch in batches)
        )

    with ThreadPoolExecutor(4) as writer:
        return asyncio.run(all_hosts())


class _Turn:
    """One host's turn in a round: it works through a `HostBatch` within the host's limits."""

    def __init__(
        self, files: Files, settings: DownloadSettings, batch: HostBatch, writer: ThreadPoolExecutor
    ) -> None:
        self.files, self.settings, self.writer = files, settings, writer
        self.waiting = iter(batch.requests)
        self.max_bytes, self.refused_in_a_row = batch.max_bytes, batch.refused_in_a_row
        self.result = TurnResult()
        self.next_start = time.monotonic()
        self.closes_at = self.next_start + _TURN_S
        self.failures_in_a_row = 0

    async def run(self) -> TurnResult:
        """Works through the requests on several connections, and returns their answers."""
        connections = (_Connection(self).run() for _ in range(self.settings.connections_per_host))
        await asyncio.gather(*connections)
        return self.result

    async def wait_for_slot(self) -> bool:
        """Waits until the rate limit allows a request.

        Returns False if the turn is over by then.
        """
        start = max(self.next_start, time.monotonic())
        self.next_start = start + 1 / self.settings.requests_per_second
        if start < self.closes_at:
            await asyncio.sleep(start - time.monotonic())
        return start < self.closes_at and self.result.bytes_taken < self.max_bytes

    def record_answer(self, request: Request, outcome: Answer) -> None:
        """Records an answer, and ends the turn if the host is down, blocks us or wants a pause."""
        self.result.answers[request] = outcome
        is_refused = isinstance(outcome, Failed) and outcome.is_403
        self.refused_in_a_row = self.refused_in_a_row + 1 if is_refused else 0
        is_blocked = self.refused_in_a_row >= self.settings.max_403s
        is_down = isinstance(outcome, Failed) and outcome.host_wide
        self.failures_in_a_row = self.failures_in_a_row + 1 if is_down else 0
        asks_for_pause = isinstance(outcome, Failed) and outcome.wait_s
        if asks_for_pause or is_blocked or self.failures_in_a_row >= _FAILURES_IN_A_ROW:
            self.closes_at = -float("inf")

    async def save_photo(self, url: str, body: IO[bytes]) -> None:
        """Writes a downloaded photo to the store, in a thread so that other requests go on."""
        body.seek(0)
        await asyncio.get_running_loop().run_in_executor(
            self.writer, lambda: self.files.write(download_path(url), body.read())
        )


class _Connection:
    """One connection to a host, which makes one request at a time."""

    def __init__(self, turn: _Turn) -> None:
        self.turn, self.settings = turn, turn.settings
        self.allows_any_address = False
        self.addresses_passed: list[bool] = []

    async def run(self) -> None:
        """Takes requests from the turn and makes them, until none is left or the turn is over."""
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=self._socket),
            timeout=aiohttp.ClientTimeout(self.settings.timeout_s, self.settings.connect_timeout_s),
            headers=_HEADERS,
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as session:
            for request in self.turn.waiting:
                if not await self.turn.wait_for_slot():
                    break
                with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as body:
                    outcome = await self._attempt(session, URL(request.target), body)
                    if isinstance(outcome, Fetched) and _is_other_size(request, body):
                        outcome = OtherSize()
                    if isinstance(outcome, Fetched):
                        await self.turn.save_photo(request.url, body)
                self.turn.record_answer(request, outcome)

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        """Opens a socket, but refuses an address that is not public unless its host is allowed.

        This sees the very address that is about to be used, whatever the name resolved to before.
        """
        family, kind, protocol, _, (host, *_) = address
        self.addresses_passed.append(self.allows_any_address or is_public(str(host)))
        if not self.addresses_passed[-1]:
            raise PermissionError("not a public address")
        return socket.socket(family, kind, protocol)

    async def _attempt(self, session: aiohttp.ClientSession, url: URL, body: IO[bytes]) -> Answer:
        """Makes one request, counts its bytes, and returns any failure as a `Failed` answer."""
        self.allows_any_address = is_allowed(url, self.settings.allowed_hosts)
        self.addresses_passed.clear()
        try:
            async with session.get(url, allow_redirects=False) as response:
                try:
                    return await self._answer(response, body)
                finally:
                    self.turn.result.bytes_taken += response.content.total_bytes
        except UnusableError as error:
            return Failed(error.reason, error.detail)
        except (aiohttp.InvalidURL, ValueError):
            return Failed(Reason.FORBIDDEN_URL, "it is no valid http or https URL")
        except TimeoutError:
            return Failed(Reason.UNREACHABLE, f"{url.host} took too long", host_wide=True)
        except aiohttp.ClientError as error:
            if self.addresses_passed and not any(self.addresses_passed):
                return Failed(Reason.FORBIDDEN_URL, not_public(url).detail)
            detail = f"the connection to {url.host} failed ({type(error).__name__})"
            return Failed(Reason.UNREACHABLE, detail, host_wide=True)

    async def _answer(self, response: aiohttp.ClientResponse, body: IO[bytes]) -> Answer:
        """Returns what a response means, and writes a photo's bytes to `body`."""
        status = response.status
        detail = f"{response.url.host} answered {status}"
        if status in _REDIRECTS and "Location" in response.headers:
            return Moved(str(response.url.join(URL(response.headers["Location"]))))
        if is_temporary_status(status):
            wait = retry_after_s(response.headers.get("Retry-After", ""), datetime.now(UTC))
            return Failed(Reason.UNREACHABLE, detail, status in _BUSY, wait)
        if status not in (200, 203):
            return Failed(Reason.MISSING, detail, is_403=status == 403)
        check_size(response.content_length or 0, self.settings.max_bytes)
        async for chunk in response.content.iter_chunked(1 << 16):
            if not body.tell() and chunk.lstrip().startswith(b"<"):  # a login page is never cached
                return Failed(Reason.UNSUPPORTED_FORMAT, "it is a web page, not a photo")
            body.write(chunk)
            check_size(body.tell(), self.settings.max_bytes)
        return Fetched()


def _is_other_size(request: Request, body: IO[bytes]) -> bool:
    """Says whether a resized download differs from every copy that the store has of its URL."""
    if not (request.is_resized and request.stored):
        return False
    body.seek(0)
    return hashlib.sha256(body.read()).hexdigest() not in request.stored
