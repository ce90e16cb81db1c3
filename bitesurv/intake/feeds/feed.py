"""Pulls a night's changes from any feed, and keeps a cursor so that the next night can carry on.

A pass lists the records that changed since the last pass, in an order that no change alters. So
it can stop after any page. A record that changes after the pass has gone by it is listed by the
next pass, which asks for the changes since this one began.
"""

import hashlib
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from bitesurv.errors import InputError, Reason
from bitesurv.filesystems.disk import DiskRoot
from bitesurv.filesystems.roots import Root
from bitesurv.intake.submission import Reading, Submission
from bitesurv.settings.feeds import FeedSettings
from bitesurv.taxonomy import Taxonomy

Row = dict[str, Any]
"""A platform's record as a flat dict, which has an `updated_at`."""

# If at least this many records vanish in one night, and they are over this share of all that the
# feed gave, the server is taken to be at fault.
_SUSPECT_GONE_COUNT = 20
_SUSPECT_GONE_SHARE = 0.9
# A row's number, and advice about settings or spreadsheets, mean nothing for a feed's record.
_NOT_FOR_FEEDS = re.compile(r"^, row \d+: |\. (?:Under|If|Use) .*")


class FeedError(Exception):
    """A feed can't go on tonight. The message names the cause, and never a record or a person."""


@dataclass(frozen=True)
class Page:
    """One page of a feed's records."""

    rows: dict[str, Row]
    """The page's records, by their ids."""
    following: int
    """How many records come after this page."""
    resume_at: str | None
    """Where to carry on after this page. It is None if that can't be done yet, or at the end."""
    served_at: datetime


@dataclass
class Cursor:
    """How far a feed has been read. All of its times are by the server's clock."""

    changed_since: datetime | None = None
    """Every change before this time has been fetched. It is None until the first pass ends."""
    resume_at: str | None = None
    """Where an unfinished pass carries on. The next two fields also belong to that pass."""
    began_at: datetime | None = None
    newest_change: datetime | None = None
    recheck_from: str | None = None
    """Where the slow rereading of the whole list carries on."""


@dataclass(frozen=True)
class StoredReports:
    """What the store has from feeds of one platform."""

    revisions: Mapping[str, int]
    """The stored revision of each report, by its id."""
    followed: Collection[str]
    """The ids that this feed gave, and has not withdrawn."""


@dataclass(frozen=True)
class PullResult:
    """What one feed gave tonight, its new cursor, and the fault that stopped it early, if any."""

    reading: Reading
    cursor: Cursor
    fault: str | None


class Feed(ABC):
    """One list of a platform, with its query."""

    platform: str
    read_rows: Callable[[str, Sequence[Row], Root, Taxonomy], Reading]

    def __init__(self, base_url: str, path: str, filters: Row, overlap_days: float) -> None:
        self.path, self.overlap = path, timedelta(days=overlap_days)
        self.url = f"{base_url}/{path}".rstrip("/")
        ordered = {
            k: sorted({*map(str, v)}) if isinstance(v, tuple) else v for k, v in filters.items()
        }
        identity = json.dumps([self.url, {k: v for k, v in ordered.items() if v}], sort_keys=True)
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:16]
        """Identifies the feed. Other filters give a new key, so the feed starts afresh."""

    @abstractmethod
    def pages(self, changed_since: datetime | None, resume_at: str | None) -> Iterator[Page]:
        """Yields the pages of records that changed since a time, or of all records without one.

        There is always at least one page.
        """

    @abstractmethod
    def unlisted(self, ids: Collection[str]) -> set[str]:
        """Returns those of the ids that the platform seems no longer to list under this query."""

    def confirmed(self, unlisted: Collection[str]) -> Iterator[str]:
        """Yields those of the `unlisted` ids that are surely gone. By default that is all."""
        return iter(unlisted)


def pull(
    feed: Feed,
    cursor: Cursor,
    known: StoredReports,
    settings: FeedSettings,
    taxonomy: Taxonomy,
    on_progress: Callable[[int, int], object],
) -> PullResult:
    """Fetches a feed's changes since the cursor, and withdraws the records that it has dropped.

    After a fault it returns what came before the fault, and a cursor that covers no more than that.
    """
    new_cursor, notes, fault = replace(cursor), [], None
    rows: dict[str, Row] = {}
    gone: list[str] = []
    now = 0
    try:
        left, served_at = _fetch_changes(feed, new_cursor, rows, settings.max_records, on_progress)
        now = int(served_at.replace(tzinfo=UTC).timestamp())
        if left:
            notes.append(f"About {left:,} more reports are still to be fetched.")
        for id_ in _gone_ids(feed, known.followed, rows):
            gone.append(id_)
        if cursor.changed_since and not left and settings.recheck_records:
            _recheck(feed, new_cursor, rows, settings.recheck_records)
    except FeedError as error:
        fault = str(error)
        notes.append(f"It stopped early: {fault}.")
    reading = _read_records(feed, list(rows.items()), taxonomy)
    reading.notes += notes
    reading.submissions = [
        *(_as_current(row, feed, known) for row in reading.submissions),
        *(_withdrawn(id_, feed, known, now) for id_ in gone if id_ not in rows),
    ]
    return PullResult(reading, new_cursor, fault)


def _read_records(feed: Feed, records: Sequence[tuple[str, Row]], taxonomy: Taxonomy) -> Reading:
    """Reads a feed's records. One that would refuse a whole table becomes a rejected row."""
    try:  # A stranger's link must lead to no file of ours, so the photos' root is empty.
        return feed.read_rows(feed.url, [row for _, row in records], DiskRoot(os.devnull), taxonomy)
    except InputError as error:
        fault = _NOT_FOR_FEEDS.sub("", str(error).removeprefix(feed.url))
    if len(records) == 1:
        row = Submission(feed.platform, records[0][0], "", None, Reason.CORRUPT, fault)
        alone = _read_records(feed, [], taxonomy)
        return replace(alone, submissions=[replace(row, problems=(fault,), origin=feed.url)])
    middle = len(records) // 2
    first, second = (_read_records(feed, h, taxonomy) for h in (records[:middle], records[middle:]))
    first.submissions += second.submissions
    first.problems += second.problems
    return first


def _fetch_changes(
    feed: Feed,
    cursor: Cursor,
    rows: dict[str, Row],
    limit: int,
    on_progress: Callable[[int, int], object],
) -> tuple[int, datetime]:
    """Adds the changed records to `rows`, and moves the cursor along.

    It stops once it has about `limit` of them. Returns how many records are left, and the time by
    the server's clock.
    """
    since = cursor.changed_since and cursor.changed_since - feed.overlap
    for page in feed.pages(since, cursor.resume_at):
        rows |= page.rows
        on_progress(len(rows), min(len(rows) + page.following, max(limit, len(rows))))
        changes = (instant_of(row["updated_at"]) for row in page.rows.values())
        cursor.newest_change = max(filter(None, [cursor.newest_change, *changes]), default=None)
        cursor.began_at = cursor.began_at or page.served_at
        cursor.resume_at = page.resume_at or cursor.resume_at
        if page.resume_at and len(rows) >= limit:
            return page.following, page.served_at
    # A mirror's records may be older than its clock says, and one record's date may be wrong.
    if cursor.began_at and cursor.newest_change:
        cursor.changed_since = min(cursor.began_at, cursor.newest_change)
    cursor.resume_at = cursor.began_at = cursor.newest_change = None
    return 0, page.served_at


def _recheck(feed: Feed, cursor: Cursor, rows: dict[str, Row], limit: int) -> None:
    """Adds about `limit` more records of the whole list to `rows`, whether or not they changed.

    Over many nights this finds the changes that the platforms don't date.
    """
    count = 0
    for page in feed.pages(None, cursor.recheck_from):
        rows |= page.rows
        count += len(page.rows)
        cursor.recheck_from = page.resume_at or cursor.recheck_from
        if page.resume_at and count >= limit:
            return
    cursor.recheck_from = None


def _gone_ids(feed: Feed, followed: Collection[str], seen: Collection[str]) -> Iterator[str]:
    """Returns the ids that the feed gave earlier and no longer lists.

    Raises `FeedError` if so many are gone that the server must be at fault.
    """
    unseen = [id_ for id_ in followed if id_ not in seen]
    unlisted = feed.unlisted(unseen) if unseen else set()
    if len(unlisted) >= _SUSPECT_GONE_COUNT and len(unlisted) > _SUSPECT_GONE_SHARE * len(followed):
        raise FeedError(
            f"it no longer lists {len(unlisted):,} of the {len(followed):,} reports that it gave. "
            "That looks like a fault of the server, so none was withdrawn"
        )
    return feed.confirmed(sorted(unlisted))


def _as_current(row: Submission, feed: Feed, known: StoredReports) -> Submission:
    """Returns a submission with its feed's key, and a revision no lower than the stored one.

    What a feed says now thus replaces what it said before, even with the same time of change. A
    photo that is a path and no URL is rejected.
    """
    revision = max(row.revision, known.revisions.get(row.report_id or "", 0))
    if row.source or row.rejection is Reason.OUTSIDE_ROOT:
        why = "it is no valid http or https URL"
        row = replace(row, source=None, rejection=Reason.FORBIDDEN_URL, detail=why)
    return replace(row, feed=feed.key, revision=revision)


def _withdrawn(id_: str, feed: Feed, known: StoredReports, now: int) -> Submission:
    """Returns the submission that withdraws a report which its feed no longer lists.

    Its revision is at least the present second, so that no earlier export brings the report back.
    """
    why = "its feed no longer lists it: it was deleted or hidden, or has another taxon or place"
    return Submission(
        feed.platform, id_, "", None, Reason.WITHDRAWN, why,
        revision=max(known.revisions[id_] + 1, now), feed=feed.key, origin=feed.url,
    )  # fmt: skip


def single_taxon_id(name: str, ids: Collection[int]) -> int:
    """Returns the id of the one taxon that a platform has under a name in the settings.

    Raises `FeedError` if it has none or several.
    """
    if not ids:
        raise FeedError(f"it has no taxon with the scientific name {name!r}: check `taxa`")
    if len(ids) > 1:
        listed = ", ".join(map(str, sorted(ids)))
        raise FeedError(f"several of its taxa are called {name!r}: put one of {listed} in `taxa`")
    return min(ids)


def in_utc(moment: datetime) -> datetime:
    """Returns a time in UTC without a zone, as the record keeps times."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def instant_of(text: Any) -> datetime | None:
    """Parses an ISO 8601 time into UTC without a zone. Anything else gives None."""
    try:
        return in_utc(datetime.fromisoformat(text))
    except (TypeError, ValueError, OverflowError):
        return None
