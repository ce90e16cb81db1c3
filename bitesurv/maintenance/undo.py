"""Does the work of `bitesurv undo`, which takes back what some runs brought.

An undo is refused if it would leave one of the user's tables without the regions that it names.
"""

from collections.abc import Sequence

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.maintenance.removal import Removal, remove_and_rebuild
from bitesurv.maintenance.run_reversal import Undone, runs_to_undo, undo_run
from bitesurv.store.lock import Notify
from bitesurv.store.opening import read_store
from bitesurv.store.privacy.erasure import replaced_by_night
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import REFERENCE, REGIONS, USER_TABLES
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.alerts.rule_changes import AlertRules, carried_over_alerts
from bitesurv.surveillance.regions.gazetteer import Gazetteer
from bitesurv.surveillance.regions.world import world_regions


def undo_runs(
    location: str, run_ids: Sequence[str], notify: Notify = print
) -> Removal[list[Undone]]:
    """Takes back what the runs brought, and rebuilds what is published. The settings stay."""

    def change(store: Store) -> list[Undone]:
        runs, events = runs_to_undo(store, run_ids), _rehearse_undo(location, run_ids)
        return [undo_run(store, run, events if run is runs[-1] else None) for run in runs]

    return remove_and_rebuild(location, change, notify)


def _rehearse_undo(location: str, run_ids: Sequence[str]) -> pa.Table | None:
    """Tries the undo in memory first, if the runs replaced the regions or a user's table.

    It raises `InputError` if a table would be left without its regions. If the regions change, it
    returns the events that carry the alerts over to the earlier ones, and otherwise None.
    """
    trial = read_store(location)
    runs, manifest = runs_to_undo(trial, run_ids), trial.snapshot().manifest
    if not any(
        run["night"] in replaced_by_night(manifest, table) for run in runs for table in REFERENCE
    ):
        return None
    before = {table: trial.read(table, table.schema.names) for table in (REGIONS, *USER_TABLES)}
    for run in runs:
        undo_run(trial, run)
    after = {table: trial.read(table, table.schema.names) for table in before}
    settings, regions = stored_settings(trial), after[REGIONS] or world_regions()
    gazetteer = Gazetteer(regions, settings.surveillance.regions)
    for table in USER_TABLES:
        if unknown := gazetteer.unknown_regions(after[table]["region"]):
            raise InputError(
                f"This undo would leave the table of {table.name} without its regions, such as "
                f"{unknown[0]!r}. Undo the run that gave that table too, or first remove it with "
                f"`{table.name} = false` under [surveillance.tables]. Nothing was undone."
            )
    if regions.equals(before[REGIONS] or world_regions()):
        return None
    # The undone rows may retract alerts, so only tables that stay are kept in their old form.
    old = {table: rows for table, rows in before.items() if table == REGIONS or len(after[table])}
    return carried_over_alerts(trial, AlertRules(settings, old), AlertRules(settings, {}))
