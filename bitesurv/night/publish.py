"""The publish stage builds the DuckDB file and the two pages aside, and then swaps them in."""

import hashlib
import json
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from bitesurv.clock import utc_now
from bitesurv.errors import ConflictError, IncompleteError
from bitesurv.filesystems.layout import CREWS, DATABASE, PUBLISHED_CHECKSUMS, REPORT
from bitesurv.report.briefing import stale_warning
from bitesurv.report.page import render_pages
from bitesurv.sql_graph.database import quoted
from bitesurv.sql_graph.relations import PUBLISHED, Relation
from bitesurv.store.record.alert_schemas import ALERT_EVENTS, DELIVERIES
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import Manifest
from bitesurv.surveillance.analysis import ANALYSED_TABLES, analysis_of
from bitesurv.surveillance.workspace import Workspace

ATTEMPTS = 3


@dataclass(frozen=True)
class PublishResult:
    """The addresses of the pages and the database that were published, and their main counts."""

    report: str
    crews: str
    database: str
    built_at: datetime
    on_map: int
    """This counts the encounters on the map, in the whole store."""
    left_off: dict[str, int]
    """This counts the other encounters, by their reason in `encounters.left_off`."""
    open_alerts: int
    retracted_alerts: int
    """This counts the alerts that this publishing has retracted."""
    first_detections: int
    """This counts the model's first detections of a taxon in a region that wait for review."""
    clusters: list[str]
    """This has the label and the nearest town of the strongest few significant clusters."""
    stale: str | None
    """This is a warning if new reports have stopped coming, and otherwise None."""

    def summary(self) -> list[str]:
        """Returns the counts and any warning as lines for the terminal."""
        reasons = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in self.left_off.items())
        left_off = f"; left off: {reasons}" if reasons else ""
        waiting = f"; first detections to review: {self.first_detections:,}"
        return [
            f"Encounters on the map: {self.on_map:,}{left_off}",
            *(f"Significant cluster: {cluster} (see the crews' page)" for cluster in self.clusters),
            f"Open alerts: {self.open_alerts:,}{waiting if self.first_detections else ''}",
            *([f"Warning: {self.stale}"] if self.stale else []),
        ]


def publish(store: Store, finishing: str | None = None) -> PublishResult:
    """Builds the DuckDB file and the two pages from the record, and puts them in the store.

    It also records the alerts that it raises or retracts. It starts again if another process
    changes the record meanwhile, so that older tables never stay in place of newer ones.

    `finishing` is the id of a run that the published table `runs` is to show as finished.
    """
    retracted = 0
    for attempt in range(1, ATTEMPTS + 1):
        with analysis_of(store) as analysis:
            workspace, seen, database = analysis.workspace, analysis.commit, analysis.database_file
            built = {DATABASE: database}
            events = workspace.table("from new_alert_events")
            for path, page in zip((REPORT, CREWS), render_pages(workspace), strict=True):
                built[path] = database.with_name(path.replace("/", "-"))
                built[path].write_text(page, encoding="utf-8")
            workspace.build(*PUBLISHED)
            retracting = events["event"].to_pylist().count("retracted")
            published = _summarise(workspace, store, retracted + retracting)
            _finish_database(workspace, finishing, published.built_at)
            if len(events):
                try:
                    store.commit({ALERT_EVENTS: events}, unchanged={ALERT_EVENTS: seen})
                except ConflictError:
                    continue
                retracted += retracting
            checksums = {path: _sha256(local) for path, local in built.items()} | {
                "commit": seen.number
            }
            for path, local in built.items():
                store.files.move_in(local, path)
            store.files.write(PUBLISHED_CHECKSUMS, json.dumps(checksums).encode())
            if attempt == ATTEMPTS or not _record_changed_since(store, seen):
                return published
    raise IncompleteError("Other processes kept changing the alerts. Run `bitesurv report`.")


def _record_changed_since(store: Store, seen: Manifest) -> bool:
    """Says whether a table that the analysis reads has changed since the commit `seen`.

    Alert events and deliveries do not count.
    """
    now = store.snapshot().manifest
    inputs = {table.name for table in ANALYSED_TABLES} - {ALERT_EVENTS.name, DELIVERIES.name}
    return any(now.changed_in(name) != seen.changed_in(name) for name in inputs)


def _finish_database(workspace: Workspace, finishing: str | None, now: datetime) -> None:
    """Comments the published tables, marks the run as finished, and writes the DuckDB file out."""
    comments = []
    for relation in map(Relation.named, PUBLISHED):
        table = f"published.{relation.name}"
        comments.append(f"comment on table {table} is {quoted(relation.comment)}")
        for column, comment in relation.column_comments.items():
            comments.append(f'comment on column {table}."{column}" is {quoted(comment)}')
    database = workspace.database
    database.execute(";".join(["begin", *comments, "commit"]))
    database.execute(
        "update published.runs set status = 'finished', finished_at = $now, "
        "seconds = epoch($now - started_at) where run_id = $run_id",
        {"now": now, "run_id": finishing},
    )
    # Detaching alone would hide a checkpoint that a full disk has stopped.
    database.execute("checkpoint published; detach published")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _summarise(workspace: Workspace, store: Store, retracted: int) -> PublishResult:
    """Returns the addresses and main counts of the tables that were just built."""
    counts = workspace.execute(
        "select left_off, count(*) as n from encounters group by left_off order by n desc, left_off"
    ).fetchall()
    return PublishResult(
        report=store.files.url(REPORT),
        crews=store.files.url(CREWS),
        database=store.files.url(DATABASE),
        built_at=utc_now(),
        on_map=dict(counts).get(None, 0),
        left_off={reason: count for reason, count in counts if reason},
        open_alerts=workspace.value("select count(*) from alerts where status = 'open'"),
        retracted_alerts=retracted,
        first_detections=workspace.value("select count(*) from review_requests where priority = 1"),
        clusters=[
            "{label} near {place}".format(**row)
            for row in workspace.rows(
                "select label, place from clusters where is_significant limit 5"
            )
        ],
        stale=stale_warning(workspace, date.today()),
    )
