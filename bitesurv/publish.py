"""The DuckDB file and the report: built aside from one snapshot of the record, then swapped in."""

import tempfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from bitesurv.errors import IncompleteError
from bitesurv.report.page import render_report
from bitesurv.store.manifest import Manifest
from bitesurv.store.record import DATABASE, REPORT, Store
from bitesurv.surveillance.analysis import RECORD, analyse, load_record
from bitesurv.surveillance.freshness import stale_warning
from bitesurv.surveillance.schemas import ALERT_EVENTS, DELIVERIES
from bitesurv.surveillance.workspace import Relation, Workspace

TABLES = (
    "photos",
    "predictions",
    "skin_conditions",
    "encounters",
    "species_frequency",
    "risk",
    "alerts",
    "first_records",
    "review_requests",
    "trap_counts",
    "model_accuracy",
    "audit_counts",
    "periods",
    "regions",
    "diseases",
    "runs",
)
ATTEMPTS = 3


@dataclass(frozen=True)
class Published:
    report: str
    database: str
    on_map: int
    """Encounters in the whole store."""
    left_off: dict[str, int]
    """The other encounters, by `encounters.left_off`."""
    open_alerts: int
    first_detections: int
    """Those that wait for review."""
    stale: str | None
    """A warning, if the feed has stopped."""

    def summary(self) -> list[str]:
        """Lines for the terminal, without the report's address."""
        reasons = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in self.left_off.items())
        left_off = f"; left off: {reasons}" if reasons else ""
        waiting = f"; first detections to review: {self.first_detections:,}"
        return [
            f"Encounters on the map: {self.on_map:,}{left_off}",
            f"Open alerts: {self.open_alerts:,}{waiting if self.first_detections else ''}",
            *([f"Warning: {self.stale}"] if self.stale else []),
        ]


def publish(store: Store) -> Published:
    """Also records the alerts that it raises or retracts. It starts again if another process
    changes the record meanwhile, so that older tables never stay in place of newer ones."""
    for attempt in range(1, ATTEMPTS + 1):
        with Workspace() as workspace, tempfile.TemporaryDirectory(prefix="bitesurv-") as folder:
            seen = load_record(workspace, store)
            events = analyse(workspace)
            database, report = Path(folder, "tables.duckdb"), Path(folder, "index.html")
            _write_database(workspace, database)
            report.write_text(render_report(workspace), encoding="utf-8")
            if len(events):
                try:
                    store.commit({ALERT_EVENTS: events}, unchanged={ALERT_EVENTS: seen})
                except IncompleteError:
                    continue
            store.files.upload(database, DATABASE)
            store.files.upload(report, REPORT)
            if attempt == ATTEMPTS or not _overtaken(store, seen):
                return _published(workspace, store)
    raise IncompleteError("Other processes kept changing the alerts. Run `bitesurv report`.")


def _overtaken(store: Store, seen: Manifest) -> bool:
    now = store.snapshot().manifest
    inputs = {table.name for table in RECORD} - {ALERT_EVENTS.name, DELIVERIES.name}
    return any(now.changed_in(name) != seen.changed_in(name) for name in inputs)


def _write_database(workspace: Workspace, path: Path) -> None:
    statements = [f"attach {_quoted(str(path))} as published"]
    for relation in map(Relation.named, TABLES):
        table = f"published.{relation.name}"
        statements.append(f"create table {table} as from {relation.name}")
        statements.append(f"comment on table {table} is {_quoted(relation.comment)}")
        for column, comment in relation.column_comments.items():
            statements.append(f'comment on column {table}."{column}" is {_quoted(comment)}')
    attach, *rest = statements
    workspace.database.execute(";".join([attach, "begin", *rest, "commit", "detach published"]))


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _published(workspace: Workspace, store: Store) -> Published:
    counts = workspace.database.execute(
        "select left_off, count(*) as n from encounters group by left_off order by n desc, left_off"
    ).fetchall()
    return Published(
        report=store.files.url(REPORT),
        database=store.files.url(DATABASE),
        on_map=dict(counts).get(None, 0),
        left_off={reason: count for reason, count in counts if reason},
        open_alerts=workspace.value("select count(*) from alerts where status = 'open'"),
        first_detections=workspace.value("select count(*) from review_requests where priority = 1"),
        stale=stale_warning(workspace, date.today()),
    )
