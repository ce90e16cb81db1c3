"""What every feed does in a night, and the cursor that lets the next night carry on.

A pass lists the records that changed since the last pass, in an order that no change alters. So
it can stop after any page. A record that changes behind it is listed by the next pass, which
starts from when this one began.
"""

import hashlib
import json
import os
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
"""A record, flattened. It has an `updated_at`."""

_MANY = 20
_MOST_GONE = 0.9  # if more of many records vanish in one night, the server is at fault


class FeedError(Exception):
    """A feed can't go on tonight. The message names the cause, and never a record or a person."""


@dataclass(frozen=True)
class Page:
    rows: dict[str, Row]
    """By id."""
    following: int
    """How many records come after it."""
    resume_at: str | None
    """Where a later walk can take up the rest. None if it can't yet, or nothing follows."""
    served_at: datetime


@dataclass
class Cursor:
    """All of its times are by the server's clock."""

    changed_since: datetime | None = None
    """Every change before this has been fetched. None until the first pass ends."""
    resume_at: str | None = None
    """These three are of a pass that has not ended."""
    began_at: datetime | None = None
    newest_change: datetime | None = None
    recheck_from: str | None = None


@dataclass(frozen=True)
class Known:
    """What the store has from feeds of one platform."""

    revisions: Mapping[str, int]
    followed: Collection[str]
    """The ids that this feed gave, and has not withdrawn."""


@dataclass(frozen=True)
class Pulled:
    reading: Reading
    cursor: Cursor
    fault: str | None


class Feed(ABC):
    """One list of a platform, with its query."""

    platform: str
    read_rows: Callable[[str, Sequence[Row], Root, Taxonomy], Reading]

    def __init__(self, base_url: str, path: str, query: Row, overlap_days: float) -> None:
        self.path, self.overlap = path, timedelta(days=overlap_days)
        self.url = f"{base_url}/{path}".rstrip("/")
        ordered = {
            k: sorted({*map(str, v)}) if isinstance(v, tuple) else v for k, v in query.items()
        }
        identity = json.dumps([self.url, {k: v for k, v in ordered.items() if v}], sort_keys=True)
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:16]
        """Another query is another feed, which starts from the beginning."""

    @abstractmethod
    def pages(self, changed_since: datetime | None, resume_at: str | None) -> Iterator[Page]:
        """At least one."""

    @abstractmethod
    def unlisted(self, ids: Collection[str]) -> set[str]:
        """Those of the ids that seem to have left the query."""

    def confirmed(self, unlisted: Collection[str]) -> Iterator[str]:
        """Those that surely have."""
        return iter(unlisted)


def pull(
    feed: Feed,
    cursor: Cursor,
    known: Known,
    settings: FeedSettings,
    taxonomy: Taxonomy,
    on_progress: Callable[[int, int], object],
) -> Pulled:
    """After a fault it gives what came before it, and a cursor that covers no more than that."""
    moved, notes, fault = replace(cursor), [], None
    rows: dict[str, Row] = {}
    gone: list[str] = []
    now = 0
    try:
        left, served_at = _changes(feed, moved, rows, settings.max_records, on_progress)
        now = int(served_at.replace(tzinfo=UTC).timestamp())
        if left:
            notes.append(f"About {left:,} more records are still to be fetched.")
        for id_ in _gone(feed, known.followed, rows):
            gone.append(id_)
        if cursor.changed_since and not left and settings.recheck_records:
            _recheck(feed, moved, rows, settings.recheck_records)
    except FeedError as error:
        fault = str(error)
        notes.append(f"It stopped early: {fault}.")
    try:  # a stranger's link must lead to no file of ours, so the photos' root is empty
        reading = feed.read_rows(feed.url, list(rows.values()), DiskRoot(os.devnull), taxonomy)
    except InputError as error:
        return Pulled(Reading(feed.url, "records that can't be read"), cursor, str(error))
    reading.notes += notes
    reading.submissions = [
        *(_as_current(row, feed, known) for row in reading.submissions),
        *(_withdrawn(id_, feed, known, now) for id_ in gone if id_ not in rows),
    ]
    return Pulled(reading, moved, fault)


def _changes(
    feed: Feed,
    cursor: Cursor,
    rows: dict[str, Row],
    limit: int,
    on_progress: Callable[[int, int], object],
) -> tuple[int, datetime]:
    """Adds to the rows, and moves the cursor along.

    Returns how many records it left, and the time by the server's clock.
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
    """Reads on through the whole list, since the platforms don't date every change."""
    count = 0
    for page in feed.pages(None, cursor.recheck_from):
        rows |= page.rows
        count += len(page.rows)
        cursor.recheck_from = page.resume_at or cursor.recheck_from
        if page.resume_at and count >= limit:
            return
    cursor.recheck_from = None


def _gone(feed: Feed, followed: Collection[str], seen: Collection[str]) -> Iterator[str]:
    unseen = [id_ for id_ in followed if id_ not in seen]
    unlisted = feed.unlisted(unseen) if unseen else set()
    if len(unlisted) >= _MANY and len(unlisted) > _MOST_GONE * len(followed):
        raise FeedError(
            f"it no longer lists {len(unlisted):,} of the {len(followed):,} records that it gave. "
            "That looks like a fault of the server, so none was withdrawn"
        )
    return feed.confirmed(sorted(unlisted))


def _as_current(row: Submission, feed: Feed, known: Known) -> Submission:
    """What a feed says now replaces what it said before, also under the same time of change."""
    revision = max(row.revision, known.revisions.get(row.report_id or "", 0))
    if row.source or row.rejection is Reason.OUTSIDE_ROOT:
        why = "it is no valid http or https URL"
        row = replace(row, source=None, rejection=Reason.FORBIDDEN_URL, detail=why)
    return replace(row, feed=feed.key, revision=revision)


def _withdrawn(id_: str, feed: Feed, known: Known, now: int) -> Submission:
    """Its revision is the present second, so that no export from before brings it back."""
    why = "its feed no longer lists it: it was deleted or hidden, or has another taxon or place"
    return Submission(
        feed.platform, id_, "", None, Reason.WITHDRAWN, why,
        revision=max(known.revisions[id_] + 1, now), feed=feed.key, origin=feed.url,
    )  # fmt: skip


def only_id(name: str, ids: Collection[int]) -> int:
    """Of the taxa that a platform has under a name in the settings."""
    if not ids:
        raise FeedError(f"it has no taxon with the scientific name {name!r}: check `taxa`")
    if len(ids) > 1:
        listed = ", ".join(map(str, sorted(ids)))
        raise FeedError(f"several of its taxa are called {name!r}: put one of {listed} in `taxa`")
    return min(ids)


def in_utc(moment: datetime) -> datetime:
    """Without a zone, as the record keeps times."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def instant_of(text: Any) -> datetime | None:
    try:
        return in_utc(datetime.fromisoformat(text))
    except (TypeError, ValueError, OverflowError):
        return None
