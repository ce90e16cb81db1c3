"""Asks a platform's API for JSON at a limited rate, and retries after temporary faults."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from bitesurv.clock import utc_now
from bitesurv.intake.downloads.fetch import USER_AGENT
from bitesurv.intake.feeds.feed import FeedError, in_utc
from bitesurv.retrying import is_temporary_status, retry_after_s
from bitesurv.settings.feeds import FeedSettings

_MAX_ANSWER_BYTES = 200_000_000  # 200 much-discussed observations take a tenth of this


class _TemporaryError(FeedError):
    """A request failed in a way that is worth retrying, after at least `wait_s` seconds."""

    def __init__(self, why: str, wait_s: float = 0) -> None:
        super().__init__(why)
        self.wait_s = wait_s


@dataclass(frozen=True)
class Reply:
    """The parsed JSON that an API answered with."""

    body: Any
    served_at: datetime
    """The time of the answer by the server's clock, which also dates the records' changes."""


class Client:
    """Makes the requests to one API. Once it has given up on the API, every later request fails."""

    def __init__(self, base_url: str, settings: FeedSettings, session: requests.Session) -> None:
        self._base_url, self._settings, self._session = base_url, settings, session
        self._not_before = 0.0
        self._why_given_up: str | None = None

    def get(self, path: str, query: Mapping[str, Any], is_whole: Callable[[Any], bool]) -> Reply:
        """Returns the API's answer to a query, or raises `FeedError` if retries don't help.

        An answer whose body fails `is_whole` is asked for again, as after a 503.
        """
        settings, failures = self._settings, 0
        while not self._why_given_up:
            time.sleep(max(0, self._not_before - time.monotonic()))
            self._not_before = time.monotonic() + 1 / settings.requests_per_second
            try:
                reply = self._attempt(path, query)
                if not is_whole(reply.body):
                    raise _TemporaryError("it did not answer with the reports that were asked for")
                return reply
            except _TemporaryError as error:
                pause = max(error.wait_s, settings.backoff_s * 2.0**failures)
                self._not_before = max(self._not_before, time.monotonic() + pause)
                failures += 1
                if error.wait_s > settings.max_wait_s:
                    self._why_given_up = f"{error}, and asked for a pause of {error.wait_s:,.0f} s"
                elif failures == settings.attempts:
                    self._why_given_up = f"{error}, on the last of {failures} tries"
        raise FeedError(self._why_given_up)

    def _attempt(self, path: str, query: Mapping[str, Any]) -> Reply:
        """Makes one request, and returns its parsed answer."""
        try:
            with self._session.get(
                f"{self._base_url}/{path}",
                params=query,
                headers={"User-Agent": USER_AGENT, "Accept": "application/json"},
                timeout=self._settings.timeout_s,
                allow_redirects=False,  # only the address in the settings is asked
                stream=True,
            ) as response:
                self._check_status(response)
                return Reply(json.loads(_content(response)), _served_at(response))
        except requests.RequestException as error:
            raise _TemporaryError(f"the connection failed ({type(error).__name__})") from error
        except (ValueError, RecursionError) as error:
            raise _TemporaryError("its answer was not JSON") from error

    def _check_status(self, response: requests.Response) -> None:
        """Raises the fitting error for any status but 200, and gives up if access is refused."""
        why = f"it answered {response.status_code}"
        if is_temporary_status(response.status_code):
            wait_s = retry_after_s(response.headers.get("Retry-After", ""), datetime.now(UTC))
            raise _TemporaryError(why, wait_s)
        if response.status_code in (401, 403):
            self._why_given_up = f"{why}, so it may have blocked this machine"
            raise FeedError(self._why_given_up)
        if response.status_code != 200:
            raise FeedError(f"{why}: check the feed's `url`, taxa and place")


def _content(response: requests.Response) -> bytearray:
    """Returns the body of a response, or raises `FeedError` if it is too large."""
    content = bytearray()
    for chunk in response.iter_content(1 << 16):
        content += chunk
        if len(content) > _MAX_ANSWER_BYTES:
            raise FeedError(f"its answer has over {_MAX_ANSWER_BYTES:,} bytes")
    return content


def _served_at(response: requests.Response) -> datetime:
    """Returns the time in a response's `Date` header, or our own time if that can't be read."""
    try:
        return in_utc(parsedate_to_datetime(response.headers.get("Date", "")))
    except (ValueError, OverflowError):
        return utc_now()
