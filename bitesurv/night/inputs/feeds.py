"""This module pulls new records from the platforms' feeds, as part of the read stage.

A feed's cursor says how far it has been read, and is committed with the night's rows.
"""

import uuid
from dataclasses import asdict, dataclass, fields
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.intake.feeds.feed import Cursor, Feed, StoredReports, pull
from bitesurv.intake.submission import Intake
from bitesurv.night.context import Night, Progress
from bitesurv.settings import Settings
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.opening import read_store
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import FEED_CURSORS, SUBMISSIONS
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy


@dataclass(frozen=True)
class PulledFeeds:
    """The submissions that the feeds gave tonight, and how far each feed has now been read."""

    intake: Intake
    cursors: pa.Table
    """These are rows of `FEED_CURSORS`, one for each feed."""


def read_feeds(night: Night) -> PulledFeeds:
    """Pulls every feed in the settings, and lists each among the run's inputs.

    A fault stops only its own feed. `raise_unread_inputs` reports it when the night is done.
    """
    pulled = _pull_all(night.store, night.settings, night.progress, night.run.night)
    night.run.inputs += (
        {"role": "submissions", "path": each.name} for each in pulled.intake.readings
    )
    for note in pulled.intake.notes:
        night.progress.note(note)
    return pulled


def preview_feeds(location: str | None, settings: Settings) -> PulledFeeds:
    """Pulls only the page that each feed would start with, for a dry run."""
    store = read_store(location or uuid.uuid4().hex, create=True)
    one_page = settings.feeds.model_copy(update={"max_records": 1, "recheck_records": 0})
    return _pull_all(store, settings.model_copy(update={"feeds": one_page}), Progress(), None)


def feed_faults(cursors: pa.Table) -> str:
    """Returns a line for each feed that a fault stopped, or an empty string if there is none."""
    failed = cursors.filter(pc.field("fault").is_valid()).to_pylist()
    return "\n".join(
        f"The feed {row['url']} stopped: {row['fault'].rstrip('.')}." for row in failed
    )


def _pull_all(
    store: Store, settings: Settings, progress: Progress, night: int | None
) -> PulledFeeds:
    """Pulls each feed from its stored cursor onwards.

    `night` is the night's number. Without one, records that were deleted are not looked for.
    """
    if not settings.feeds.any:
        return PulledFeeds(Intake([]), FEED_CURSORS.rows([]))

    # This is imported only when needed, since its HTTP libraries are slow to load.
    from bitesurv.intake.feeds.platforms import open_feeds

    taxonomy, readings, cursors = current_taxonomy(settings, store), [], []
    with open_feeds(settings.feeds) as feeds:
        for feed in feeds:
            known = _known_reports(store, feed)
            pulled = pull(
                feed,
                _stored_cursor(store, feed),
                known if night else StoredReports(known.revisions, ()),
                settings.feeds,
                taxonomy,
                partial(progress.reach, f"Fetching {feed.platform} {feed.path.rstrip('/')}"),
            )
            readings.append(pulled.reading)
            row = {"feed": feed.key, "night": night, "url": feed.url, "fault": pulled.fault}
            cursors.append(row | asdict(pulled.cursor))
    return PulledFeeds(Intake(readings), FEED_CURSORS.rows(cursors))


def _stored_cursor(store: Store, feed: Feed) -> Cursor:
    """Returns the feed's newest cursor in the store, or a fresh one if it was never pulled."""
    rows = store.read(FEED_CURSORS, among=("feed", [feed.key])).sort_by([("night", "descending")])
    newest = rows.select([field.name for field in fields(Cursor)]).slice(0, 1).to_pylist()
    return Cursor(**newest[0]) if newest else Cursor()


def _known_reports(store: Store, feed: Feed) -> StoredReports:
    """Returns what feeds gave before: each report's revision, and the ids this feed follows."""
    columns = ["report_id", "feed", "revision", "rejection", "version"]
    rows = store.read(SUBMISSIONS, columns, among=("platform", [feed.platform]))
    reports = query_relation("fed_reports", submissions=rows)
    followed = reports.filter((pc.field("feed") == feed.key) & pc.field("is_followed"))
    revisions = zip(reports["report_id"].to_pylist(), reports["revision"].to_pylist(), strict=True)
    return StoredReports(dict(revisions), followed["report_id"].to_pylist())
