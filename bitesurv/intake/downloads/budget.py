"""Limits how many bytes a store downloads from each host in an hour and in a day."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from yarl import URL

from bitesurv.clock import utc_now
from bitesurv.intake.downloads.urls import INATURALIST_PHOTO_HOSTS, is_allowed
from bitesurv.settings.night import DownloadSettings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import DOWNLOADED_BYTES

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)


def account_of(url: URL, settings: DownloadSettings) -> str | None:
    """Returns the key of the budget that a URL's bytes count against, or None if it has no limit.

    The key is a digest, since a host's name may be a person's.
    """
    if is_allowed(url, settings.unmetered_hosts):
        return None
    owner = "iNaturalist" if url.host in INATURALIST_PHOTO_HOSTS else url.host
    return hashlib.sha256(str(owner).encode(errors="backslashreplace")).hexdigest()[:16]


class ByteBudget:
    """Counts the bytes that were downloaded under each account, and keeps that in the store.

    Only the driver keeps it, under the store's lock, so it holds for any number of workers.
    """

    def __init__(self, store: Store, settings: DownloadSettings) -> None:
        self._store, self._settings = store, settings
        rows = store.read(DOWNLOADED_BYTES).to_pylist()
        self._spent = [row for row in rows if row["spent_at"] > utc_now() - _DAY]

    def left(self, accounts: set[str]) -> dict[str, int]:
        """Returns how many more bytes each account may take, under the hourly and daily limits."""
        hour, day = self._spent_within(_HOUR), self._spent_within(_DAY)
        return {
            account: min(
                self._settings.max_bytes_per_hour - hour[account],
                self._settings.max_bytes_per_day - day[account],
            )
            for account in accounts
        }

    @contextmanager
    def spending(self, allowed: Mapping[str, int]) -> Iterator[Counter[str]]:
        """Reserves the `allowed` bytes for a round, and afterwards records what was really taken.

        The caller adds that to the counter that is yielded. A round that is killed costs all that
        it was allowed.
        """
        taken: Counter[str] = Counter()
        if allowed:
            self._save(self._spent + _spending_rows(allowed))
        yield taken
        if allowed:
            self._spent += _spending_rows(+taken)
            self._save(self._spent)

    def _spent_within(self, span: timedelta) -> Counter[str]:
        """Returns the bytes that each account has taken in the last `span` of time."""
        since = utc_now() - span
        spent: Counter[str] = Counter()
        for row in self._spent:
            spent[row["account"]] += row["bytes"] if row["spent_at"] > since else 0
        return spent

    def _save(self, rows: list[dict[str, object]]) -> None:
        self._store.commit({DOWNLOADED_BYTES: DOWNLOADED_BYTES.rows(rows)})


def _spending_rows(amounts: Mapping[str, int]) -> list[dict[str, object]]:
    """Returns the rows which record that each account has just taken these bytes."""
    return [{"account": key, "bytes": size, "spent_at": utc_now()} for key, size in amounts.items()]
