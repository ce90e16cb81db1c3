"""Takes a run out of the record, which becomes what the other runs alone would have made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.clock import utc_now
from bitesurv.errors import InputError
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.inherited_ids import undone_rows
from bitesurv.store.privacy.erasure import replaced_by_night, tables_after_erasure
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.store.record.commits import Store, newest_rows
from bitesurv.store.record.reference_schemas import REFERENCE
from bitesurv.store.record.rows import is_among, with_columns
from bitesurv.store.record.schemas import (
    EXPIRING,
    FEED_CURSORS,
    REPEATS,
    RUNS,
    SUBMISSIONS,
    UNDONE,
    VERDICTS,
)
from bitesurv.store.record.table import RecordTable, table_before_night
from bitesurv.store.runs import standing_runs
from bitesurv.store.working_copies import expiring_after

Row = dict[str, Any]


@dataclass(frozen=True)
class Undone:
    """What undoing one run has changed."""

    run_id: str
    removed: int
    """How many reports are gone, because only this run had brought them."""
    reverted: int
    """How many reports lost this run's version, and still have another."""
    repeated_by: dict[str, int]
    """For each later run that gave some of these reports again, how many now count as its own."""
    tables: list[str]
    """The names of the tables that the run had replaced, and that have their earlier rows back."""
    has_history: bool
    """False for a run of format 1, which kept nothing of the rows that it corrected."""


def runs_to_undo(store: Store, run_ids: Sequence[str]) -> list[Row]:
    """Returns the runs with these ids, latest first.

    It raises `InputError` for a run that is unknown or never committed. A run that is undone
    already is left out, so that a retry can finish.
    """
    runs = {run["run_id"]: run for run in store.read(RUNS).to_pylist()}
    for run_id in run_ids:
        if run_id not in runs:
            raise InputError(f"There is no run {run_id!r}. `bitesurv status` shows their ids.")
        if runs[run_id]["night"] is None:
            raise InputError(
                f"Run {run_id} added nothing to the store, so there is nothing to undo."
            )
    return [run for run in reversed(standing_runs(store)) if run["run_id"] in run_ids]


def undo_run(store: Store, run: Row, alert_events: pa.Table | None = None) -> Undone:
    """Takes one run's rows out of the record, in one commit that also adds any `alert_events`.

    Reviews stay, and count again if their reports return.
    """
    manifest, night = store.snapshot().manifest, run["night"]
    later = [other for other in standing_runs(store) if other["night"] > night]
    rows, repeats = store.read(SUBMISSIONS, SUBMISSIONS.schema.names), store.read(REPEATS)
    repeats = repeats.filter(pc.field("night") != night)
    is_its_own = pc.field("run_id") == run["run_id"]
    own = rows.filter(is_its_own)
    inherited = query_relation(
        "inherited_versions", own=own, repeats=repeats, runs=RUNS.rows(later)
    )
    gone = own.filter(~is_among("version", inherited["version"]))
    staying = pa.concat_tables([rows.filter(~is_its_own), inherited.cast(rows.schema)])
    takedowns = query_relation("lasting_takedowns", gone=gone, staying=staying).cast(rows.schema)
    gone = gone.filter(~is_among("version", takedowns["version"]))
    staying = pa.concat_tables([staying, takedowns])

    tables = tables_after_erasure(store, staying, gone)
    replaced = [
        table for table in (VERDICTS, *REFERENCE) if night in replaced_by_night(manifest, table)
    ]
    restored_tables = []
    for table in replaced:
        if table == VERDICTS:
            nights = [other for other in replaced_by_night(manifest, table) if other > night]
        else:
            nights = [other["night"] for other in later if _gave_table(other, table)]
        # If a later run replaced the table too, undoing that one must now return to these rows.
        target = table_before_night(table, nights[0]) if nights else table
        if table == VERDICTS:
            tables |= _with_earlier_verdicts(
                tables, target, tables.pop(table_before_night(table, night))
            )
        else:
            tables[target] = store.read(table_before_night(table, night))
        restored_tables += [] if nights else [table.name]

    tables[REPEATS] = repeats
    tables[FEED_CURSORS] = _rewound_cursors(store.read(FEED_CURSORS), night)
    added = {
        RUNS: with_columns(RUNS.rows([run]), status="undone", undone_at=utc_now()),
        UNDONE: undone_rows(gone),
        ALERT_EVENTS: alert_events or ALERT_EVENTS.rows([]),
    }
    store.commit(
        tables | added,
        replacing=tables,
        dropping=[table_before_night(table, night).name for table in replaced],
        unchanged=dict.fromkeys([*tables, RUNS], manifest),
    )
    reports = gone["report"].unique()
    reverted = len(staying.filter(is_among("report", reports))["report"].unique())
    heirs = inherited.group_by("run_id").aggregate([("report", "count_distinct")]).sort_by("run_id")
    repeated_by = dict(zip(*heirs.to_pydict().values(), strict=True))
    has_history = run["new_reports"] is not None
    return Undone(
        run["run_id"], len(reports) - reverted, reverted, repeated_by, restored_tables, has_history
    )


def _rewound_cursors(cursors: pa.Table, night: int) -> pa.Table:
    """Returns the feeds' cursors, with each feed that this night pulled set back to before it.

    The cursors of later nights go too, because those nights relied on what this one fetched.
    """
    its_feeds = is_among("feed", cursors.filter(pc.field("night") == night)["feed"])
    return cursors.filter(~its_feeds | (pc.field("night") < night))


def _gave_table(run: Row, table: RecordTable) -> bool:
    """Says whether a run had this table among its inputs."""
    return any(given["role"] == table.name for given in run["inputs"] or ())


def _with_earlier_verdicts(
    tables: Mapping[RecordTable, pa.Table], target: RecordTable, earlier: pa.Table
) -> dict[RecordTable, pa.Table]:
    """Returns the `target` table of verdicts with the `earlier` ones back in it.

    A photo that a later copy points at stays accepted. If `target` is the current table of
    verdicts, `EXPIRING` is returned too, updated to match.
    """
    verdicts = tables[target]
    pointed_at = verdicts.filter(~is_among("sha256", earlier["sha256"]))["kept_sha256"]
    was_kept = pc.field("status").isin(["classified", "uncertain"])
    earlier = earlier.filter(was_kept | ~is_among("sha256", pointed_at))
    restored = {target: newest_rows([verdicts, earlier], VERDICTS.key)}
    if target == VERDICTS:
        is_rejected = pc.field("status") == "rejected"
        stays_rejected = is_rejected & is_among("sha256", verdicts.filter(is_rejected)["sha256"])
        restored[EXPIRING] = expiring_after(tables[EXPIRING], earlier.filter(~stays_rejected))
    return restored
