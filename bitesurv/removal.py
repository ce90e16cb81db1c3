"""`forget` and `undo`: change the record, delete what is left over, and rebuild what was published.

If either is cut short, running it again, or `bitesurv report`, finishes the work.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.night.forgetting import forget_in_record
from bitesurv.night.publish import Published, publish
from bitesurv.store.erasure import history
from bitesurv.store.forget import ForgetRequest, Forgotten
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.opening import is_outdated, open_store, read_store, require_store
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.record import Store
from bitesurv.store.schemas import REFERENCE, REGIONS, USER_TABLES
from bitesurv.store.settings import settings_for_call, stored_settings
from bitesurv.store.undo import Undone, runs_to_undo, undo_run
from bitesurv.store.upkeep import finish_erasure, has_erased_photos
from bitesurv.surveillance.gazetteer import Gazetteer
from bitesurv.surveillance.rule_changes import Rules, carried_over_alerts
from bitesurv.surveillance.world import world_regions

Change = TypeVar("Change")


@dataclass(frozen=True)
class Removal(Generic[Change]):
    change: Change
    files: int
    """The working copies and downloads that were deleted."""
    published: Published


def forget(
    location: str, request: ForgetRequest, config: Path | None = None, notify: Notify = print
) -> Removal[Forgotten]:
    """`config` can say where the pseudonyms' key is now."""
    key_file = settings_for_call(read_store(location), config, notify).store.key_file

    def change(store: Store) -> Forgotten:
        return forget_in_record(store, request, Pseudonyms.of(store, key_file))

    return _remove(location, change, notify)


def undo(location: str, run_ids: Sequence[str], notify: Notify = print) -> Removal[list[Undone]]:
    """Takes back what the runs brought. The settings stay as they are."""

    def change(store: Store) -> list[Undone]:
        runs, events = runs_to_undo(store, run_ids), _rehearse_undo(location, run_ids)
        return [undo_run(store, run, events if run is runs[-1] else None) for run in runs]

    return _remove(location, change, notify)


def rebuild(location: str, notify: Notify = print) -> Published:
    """Builds the tables and the report again, and finishes a removal that was cut short."""
    store = open_store(location, notify=notify)
    if has_erased_photos(store):
        return _remove(location, lambda _: None, notify).published
    return publish(store)


def _rehearse_undo(location: str, run_ids: Sequence[str]) -> pa.Table | None:
    """Undoes in memory runs that replaced regions or tables. It refuses to leave a table without
    its regions, and returns the events that carry the alerts over to the earlier regions."""
    trial = read_store(location)
    runs, manifest = runs_to_undo(trial, run_ids), trial.snapshot().manifest
    if not any(run["night"] in history(manifest, table) for run in runs for table in REFERENCE):
        return None
    before = {table: trial.read(table, table.schema.names) for table in (REGIONS, *USER_TABLES)}
    for run in runs:
        undo_run(trial, run)
    after = {table: trial.read(table, table.schema.names) for table in before}
    settings, regions = stored_settings(trial), after[REGIONS] or world_regions()
    gazetteer = Gazetteer(regions, settings.surveillance.regions)
    for table in USER_TABLES:
        if unknown := gazetteer.unknown(after[table]["region"]):
            raise InputError(
                f"This undo would leave the table of {table.name} without its regions, such as "
                f"{unknown[0]!r}. Undo the run that gave that table too, or first remove it with "
                f"`{table.name} = false` under [surveillance.tables]. Nothing was undone."
            )
    if regions.equals(before[REGIONS] or world_regions()):
        return None
    # The undone rows may retract alerts, so only tables that stay are kept in their old form.
    old = {table: rows for table, rows in before.items() if table == REGIONS or len(after[table])}
    return carried_over_alerts(trial, Rules(settings, old), Rules(settings, {}))


def _remove(location: str, change: Callable[[Store], Change], notify: Notify) -> Removal[Change]:
    if is_outdated(require_store(location)):
        change(read_store(location))  # a call that is refused must not even upgrade the store
    store = open_store(location, notify=notify)
    with StoreLock(store.files, notify):
        changed = change(store)
        try:
            published = publish(store)
        finally:
            files = finish_erasure(store)
    return Removal(changed, files, published)
