"""Asking one API for JSON: slowly, and again after a fault that may pass."""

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
from bitesurv.retrying import may_pass, retry_after_s
from bitesurv.settings.feeds import FeedSettings

_MAX_ANSWER_BYTES = 200_000_000  # 200 much-discussed observations take a tenth of this


class _PassingError(FeedError):
    def __init__(self, why: str, wait_s: float = 0) -> None:
        super().__init__(why)
        self.wait_s = wait_s


@dataclass(frozen=True)
class Reply:
    body: Any
    served_at: datetime
    """By the server's clock, which also dates the changes."""


class Client:
    def __init__(self, base_url: str, settings: FeedSettings, session: requests.Session) -> None:
        self._base_url, self._settings, self._session = base_url, settings, session
        self._not_before = 0.0
        self._given_up: str | None = None

    def get(self, path: str, query: Mapping[str, Any], is_whole: Callable[[Any], bool]) -> Reply:
        """An answer that fails `is_whole` is asked for again, as after a 503."""
        settings, failures = self._settings, 0
        while not self._given_up:
            time.sleep(max(0, self._not_before - time.monotonic()))
            self._not_before = time.monotonic() + 1 / settings.requests_per_second
            try:
                reply = self._attempt(path, query)
                if not is_whole(reply.body):
                    raise _PassingError("it did not answer with the records that were asked for")
                return reply
            except _PassingError as error:
                pause = max(error.wait_s, settings.backoff_s * 2.0**failures)
                self._not_before = max(self._not_before, time.monotonic() + pause)
                failures += 1
                if error.wait_s > settings.max_wait_s:
                    self._given_up = f"{error}, and asked for a pause of {error.wait_s:,.0f} s"
                elif failures == settings.attempts:
                    self._given_up = f"{error}, on the last of {failures} tries"
        raise FeedError(self._given_up)

    def _attempt(self, path: str, query: Mapping[str, Any]) -> Reply:
        try:
            with self._session.get(
                f"{self._base_url}/{path}",
                params=query,
                headers={"User-Agent": USER_AGENT, "Accept": "application/json"},
                timeout=self._settings.timeout_s,
                allow_redirects=False,  # only the address in the settings is asked
                stream=True,
            ) as response:
                self._check(response)
                return Reply(json.loads(_content(response)), _served_at(response))
        except requests.RequestException as error:
            raise _PassingError(f"the connection failed ({type(error).__name__})") from error
        except (ValueError, RecursionError) as error:
            raise _PassingError("its answer was not JSON") from error

    def _check(self, response: requests.Response) -> None:
        why = f"it answered {response.status_code}"
        if may_pass(response.status_code):
            wait_s = retry_after_s(response.headers.get("Retry-After", ""), datetime.now(UTC))
            raise _PassingError(why, wait_s)
        if response.status_code in (401, 403):
            self._given_up = f"{why}, so it may have blocked this machine"
            raise FeedError(self._given_up)
        if response.status_code != 200:
            raise FeedError(f"{why}: check the feed's `url`, taxa and place")


def _content(response: requests.Response) -> bytearray:
    content = bytearray()
    for chunk in response.iter_content(1 << 16):
        content += chunk
        if len(content) > _MAX_ANSWER_BYTES:
            raise FeedError(f"its answer has over {_MAX_ANSWER_BYTES:,} bytes")
    return content


def _served_at(response: requests.Response) -> datetime:
    try:
        return in_utc(parsedate_to_datetime(response.headers.get("Date", "")))
    except (ValueError, OverflowError):
        return utc_now()
