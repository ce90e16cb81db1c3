"""This module commits a run's settings, regions and user tables together with its other rows.

The same commit carries the alerts over, so that a change of settings is not taken for news.
"""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from bitesurv.night.context import Night
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.store.record.manifest import Manifest
from bitesurv.store.record.reference_schemas import REGIONS, USER_TABLES
from bitesurv.store.record.rows import each_row
from bitesurv.store.record.schemas import RUNS, SETTINGS
from bitesurv.store.record.table import RecordTable, table_before_night
from bitesurv.store.settings import changes_to, settings_row, usable_settings
from bitesurv.surveillance.alerts.rule_changes import (
    AlertRules,
    carried_over_alerts,
    regions_differ,
)

Tables = Mapping[RecordTable, pa.Table]


def commit_settings(night: Night, reference: Tables) -> None:
    """Commits a run that has no input: only its settings and its `reference` tables."""
    counts = {f"{kind}_reports": 0 for kind in ("new", "corrected", "unchanged", "ambiguous")}
    if not changes_to(night.store, night.settings):
        night.progress.note("No setting has changed.")
    commit_with_rules(night, reference, {RUNS: night.run.row(night=night.run.night, **counts)})


def commit_with_rules(
    night: Night,
    reference: Tables,
    rows: Tables,
    replacing: Iterable[RecordTable] = (),
    unchanged: Mapping[RecordTable, Manifest] | None = None,
) -> None:
    """Commits `rows` with the night's settings and `reference` tables, and notes what changed.

    `reference` has the regions and the user's own tables. What they replace is kept, for `undo`.
    """
    store, run, seen = night.store, night.run, night.store.snapshot().manifest
    changes, settings = changes_to(store, night.settings), settings_row(store, night.settings)
    named = {given["role"] for given in run.inputs}
    replaced = {table: store.read(table) for table in reference if table.name in named}
    events = _carried_over_alerts(night, reference)
    is_new = not settings.equals(store.read(SETTINGS, SETTINGS.schema.names))
    store.commit(
        {
            **reference,
            **{table_before_night(table, run.night): old for table, old in replaced.items()},
            **({SETTINGS: settings} if is_new else {}),
            ALERT_EVENTS: events,
            **rows,
        },
        replacing=replacing,
        unchanged={**(unchanged or {}), **({ALERT_EVENTS: seen} if len(events) else {})},
    )
    if changes:
        night.progress.note("\n  ".join(["Settings changed:", *changes]))
    if listed := sum(map(bool, events["silent"].to_pylist())):
        night.progress.note(
            f"New alerts about earlier reports: {listed:,}. They come only from the change of "
            "regions or period, so they are listed but not sent."
        )


def _carried_over_alerts(night: Night, reference: Tables) -> pa.Table:
    """Returns the alert events that carry the alerts over to tonight's settings and regions."""
    store = night.store
    if night.run.night == 1:
        return ALERT_EVENTS.rows([])
    before = AlertRules(usable_settings(store) or night.settings, {})
    after = AlertRules(
        night.settings, {REGIONS: reference[REGIONS]} if REGIONS in reference else {}
    )
    if regions_differ(before, after):
        # A user's table may have been read again to fit the new regions. Only the rows that it had
        # before belong to that change, so that its new rows can still raise alerts.
        refitted = {
            table: _rows_known_before(table, reference[table], store.read(table))
            for table in USER_TABLES
            if table in reference
        }
        after = AlertRules(night.settings, {**after.tables, **refitted})
    return carried_over_alerts(store, before, after)


def _rows_known_before(table: RecordTable, given: pa.Table, stored: pa.Table) -> pa.Table:
    """Returns the given rows that the store had already, in whatever region."""
    columns = [name for name in table.schema.names if name != "region"]
    had = {tuple(row.values()) for row in each_row(stored.select(columns))}
    is_known = [tuple(row.values()) in had for row in each_row(given.select(columns))]
    return given.filter(pa.array(is_known, pa.bool_()))
