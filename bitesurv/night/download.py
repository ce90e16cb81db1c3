"""The download stage fetches the photos that are given as URLs into a cache in the store, without
overloading their hosts."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import pyarrow.compute as pc

from bitesurv.clock import utc_now
from bitesurv.errors import Reason
from bitesurv.executor.backend import Executor
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import download_path
from bitesurv.filesystems.roots import check_size, no_such_file
from bitesurv.filesystems.s3 import outages_as_os_errors
from bitesurv.intake.downloads.budget import ByteBudget
from bitesurv.intake.downloads.queue import POSTPONED, DownloadRounds, Failed
from bitesurv.intake.downloads.urls import resized
from bitesurv.intake.submission import Submission
from bitesurv.night.context import Night
from bitesurv.settings import Settings
from bitesurv.settings.night import DownloadSettings
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.versions import whole_reports
from bitesurv.store.lock import Notify
from bitesurv.store.privacy.people import NAME_COLUMNS
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row
from bitesurv.store.record.schemas import REFUSED_DOWNLOADS, SUBMISSIONS

OnProgress = Callable[[int, int], object]
"""This callback is told how many URLs are done, and how many there are to fetch."""

_KEPT_FIELDS = {field.name for field in fields(Submission)} - {
    *NAME_COLUMNS,
    "rejection",
    "problems",
}


@dataclass(frozen=True, slots=True)
class DownloadedPhoto:
    """A `PhotoSource` for a photo in the store's cache of downloads."""

    files: Files
    path: str

    @property
    def address(self) -> str:
        return self.files.url(self.path)

    def stamp(self) -> str | None:
        """Returns the path as the file's stamp, since a URL's cached file never changes."""
        return self.path

    def read(self, max_bytes: int) -> bytes:
        """Returns the photo's bytes. Raises `UnusableError` if it is missing or too large."""
        try:
            with outages_as_os_errors(self.files.url()):
                content = self.files.read(self.path)
        except FileNotFoundError as error:
            raise no_such_file() from error
        check_size(len(content), max_bytes)
        return content


def cached_urls(files: Files, urls: Collection[str]) -> set[str]:
    """Returns those of the URLs whose photos are in the store's cache.

    The cached files are the only index, so a killed night resumes, and a deleted file is fetched
    again.
    """
    paths = {download_path(url): url for url in urls}
    return {paths[path] for path in files.existing(paths)}


def download(night: Night, submissions: Sequence[Submission]) -> list[Submission]:
    """Runs the download stage of a night, and returns the submissions as `with_downloads` does."""
    night.pool.expect(sum(map(_awaits_download, submissions)))
    downloaded = partial(night.progress.reach, "Downloading photos")
    return with_downloads(
        submissions, night.store, night.settings, night.pool, downloaded, night.progress.note
    )


def with_downloads(
    submissions: Sequence[Submission],
    store: Store,
    settings: Settings,
    workers: Executor,
    on_progress: OnProgress = lambda done, total: None,
    notify: Notify = lambda message: None,
) -> list[Submission]:
    """Downloads the photos, and returns the submissions with a source or rejection for each URL.

    After them come the rows of earlier nights whose unreachable photo was fetched tonight, or was
    rejected for another reason.
    """
    rules = settings.downloads
    earlier = rows_to_retry(store, since=utc_now() - timedelta(days=rules.retry_days))
    if earlier:
        tonight = {(row.platform, row.report_id, row.file) for row in submissions}
        earlier = [r for r in earlier if (r.platform, r.report_id, r.file) not in tonight]
    # Earlier failures go first, so that they are tried within their `retry_days` even if the budget
    # runs out. Photos that we put off ourselves never expire, so they go last.
    expiring = (row for row in earlier if not (row.detail or "").startswith(POSTPONED))
    in_turn = (*expiring, *submissions, *earlier)
    urls = dict.fromkeys(row.file for row in in_turn if _awaits_download(row))
    if not urls:
        return list(submissions)
    in_cache = cached_urls(store.files, urls)
    failures = _fetch(
        [url for url in urls if url not in in_cache], store, rules, workers, on_progress
    )
    for detail, count in Counter(failure.detail for failure in failures.values()).items():
        if detail.startswith(POSTPONED):
            notify(f"Photos left for a later night ({count:,}){detail.removeprefix(POSTPONED)}.")

    def after_download(row: Submission) -> Submission:
        """Returns the row with its downloaded photo, or with the reason why that failed."""
        if not _awaits_download(row):
            return row
        if failure := failures.get(row.file):
            return replace(row, rejection=failure.reason, detail=failure.detail)
        return _with_download(row, store)

    resolved = (row for row in map(after_download, earlier) if not _awaits_download(row))
    return [*map(after_download, submissions), *resolved]


def cached_only(submissions: Sequence[Submission], store: Store) -> list[Submission]:
    """Returns the submissions as if no photo could be reached beyond those in the cache.

    A URL that was refused before keeps its reason. Nothing is fetched, so a dry run can use this.
    """
    in_cache = cached_urls(store.files, {row.file for row in submissions if _awaits_download(row)})
    refused = store.read(REFUSED_DOWNLOADS).to_pydict()
    reasons = dict(zip(refused["url"], map(Reason, refused["reason"]), strict=True))

    def from_cache(row: Submission) -> Submission:
        if row.file in in_cache:
            return _with_download(row, store)
        return replace(row, rejection=reasons[row.file]) if row.file in reasons else row

    return list(map(from_cache, submissions))


def _with_download(row: Submission, store: Store) -> Submission:
    """Returns the row with its photo in the cache as its source, and with no rejection."""
    source = DownloadedPhoto(store.files, download_path(row.file))
    return replace(row, source=source, rejection=None, detail=None)


def _awaits_download(row: Submission) -> bool:
    """Says whether a row's photo is still to be fetched. Until then it is marked unreachable."""
    return row.rejection is Reason.UNREACHABLE


def _fetch(
    urls: Collection[str],
    store: Store,
    settings: DownloadSettings,
    workers: Executor,
    on_progress: OnProgress,
) -> dict[str, Failed]:
    """Fetches the URLs into the cache, and returns the failure of each that did not get there.

    A URL whose earlier refusal is still in force is not requested again.
    """
    refusals = store.read(REFUSED_DOWNLOADS, among=("url", list(urls))).to_pylist()
    failures = _refusals_in_force(refusals, settings)
    # URLs that were refused before go last, or dead links would hold up a host's other photos night
    # after night.
    refused_at = {row["url"]: row["refused_at"] for row in refusals}
    wanted = [url for url in urls if url not in failures]
    wanted.sort(key=lambda url: refused_at.get(url, datetime.min))
    if not wanted or not settings.enabled:
        return failures | dict.fromkeys(wanted, Failed(Reason.UNREACHABLE, "downloads are off"))

    from bitesurv.intake.downloads.fetch import fetch

    done = 0
    on_progress(done, len(wanted))
    stored = _stored_checksums(
        [u for u in wanted if resized(u, settings.inaturalist_size) != u], store
    )
    rounds = DownloadRounds(wanted, stored, settings, ByteBudget(store, settings))
    for finished in rounds.run(workers, partial(fetch, store.files, settings)):
        failed = {url: outcome for url, outcome in finished.items() if isinstance(outcome, Failed)}
        failures |= failed
        _remember_refusals(failed, store, settings)
        done += len(finished)
        on_progress(done, len(wanted))
    return failures


def _stored_checksums(urls: list[str], store: Store) -> dict[str, set[str]]:
    """Returns, for each URL, the checksums of the photos that the store has from it."""
    checksums = defaultdict(set)
    for row in each_row(
        store.read(SUBMISSIONS, ["file", "sha256"], among=("file", urls)).drop_null()
    ):
        checksums[row["file"]].add(row["sha256"])
    return checksums


def _refusals_in_force(
    refusals: list[dict[str, Any]], settings: DownloadSettings
) -> dict[str, Failed]:
    """Returns the stored refusals that still hold, by URL, so that those are not fetched again.

    A refusal holds while it is recent and the settings that led to it are unchanged. A URL that was
    only unreachable is always tried again.
    """
    since, rules = (
        utc_now() - timedelta(days=settings.remember_refusals_days),
        _rules_digest(settings),
    )
    return {
        row["url"]: Failed(Reason(row["reason"]), row["detail"])
        for row in refusals
        if row["refused_at"] > since
        and row["rules"] == rules
        and row["reason"] != Reason.UNREACHABLE
    }


def _remember_refusals(failed: dict[str, Failed], store: Store, settings: DownloadSettings) -> None:
    """Commits the downloads that failed for good or with HTTP 403, for later nights to consult."""
    shared = {"rules": _rules_digest(settings), "refused_at": utc_now()}
    rows = [
        {"url": url, "reason": failure.reason.value, "detail": failure.detail, **shared}
        for url, failure in failed.items()
        if failure.reason is not Reason.UNREACHABLE or failure.is_403
    ]
    if rows:
        store.commit({REFUSED_DOWNLOADS: REFUSED_DOWNLOADS.rows(rows)})


def _rules_digest(settings: DownloadSettings) -> str:
    """Returns a digest of the settings whose change may let a refused URL be downloaded."""
    rules = settings.model_dump_json(
        include={"allowed_hosts", "mirrors", "max_bytes", "max_redirects"}
    )
    return hashlib.sha256(rules.encode()).hexdigest()[:16]


def rows_to_retry(store: Store, since: datetime) -> list[Submission]:
    """Returns earlier nights' rows whose photo is still unreachable, and which nothing replaced.

    A row is left out if it was received before `since`, unless we put off its download ourselves.
    """
    unreachable = ("rejection", [Reason.UNREACHABLE.value])
    candidates = store.read(SUBMISSIONS, ["report", "received_at", "detail"], among=unreachable)
    is_due = (pc.field("received_at") >= since) | pc.starts_with(pc.field("detail"), POSTPONED)
    if not len(rows := whole_reports(store, candidates.filter(is_due)["report"])):
        return []
    current = query_relation("current_submissions", record_submissions=rows)
    current = current.filter((pc.field("rejection") == Reason.UNREACHABLE.value) & is_due)
    waiting = {(row["version"], row["submission_id"]) for row in each_row(current)}
    return [
        Submission(
            **{name: value for name, value in row.items() if name in _KEPT_FIELDS},
            source=None,
            rejection=Reason.UNREACHABLE,
            problems=tuple(row["problems"] or ()),
            stored=row,
        )
        for row in each_row(rows)
        if (row["version"], row["submission_id"]) in waiting
    ]
