"""Provides `bitesurv.run`, which runs a night from Python and returns its outcome."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.python_api.child import Location, Notify, call_in_child


@dataclass(frozen=True)
class Outcome:
    """The outcome of a night, with the figures that `bitesurv run` prints at its end."""

    run_id: str
    """The run's id, as in the table `runs`."""
    submissions: int
    """The number of submissions in the input."""
    new_submissions: int
    """How many of those the store lacked."""
    statuses: dict[str, int]
    """How many submissions are classified, uncertain, duplicate and rejected."""
    reasons: dict[str, int]
    """How many submissions were rejected, by `photos.reason`."""
    reports: dict[str, int]
    """How many of the input's reports are new, corrected, unchanged and ambiguous."""
    on_map: int
    """How many of the whole store's encounters are on the map."""
    left_off: dict[str, int]
    """How many encounters are left off the map, by `encounters.left_off`."""
    open_alerts: int
    """How many alerts are open."""
    notes: tuple[str, ...]
    """What was passed over or looks wrong, such as reports that have stopped coming."""
    database: str
    """The address of the DuckDB file."""
    report: str
    """The address of the map page."""
    crews: str
    """The address of the crews' page, which is private."""


def run(
    inputs: Location | Iterable[Location] = (),
    store: Location = "",
    *,
    regions: Location | None = None,
    config: Location | None = None,
    photo_root: Location | None = None,
    address: str | None = None,
    reclassify: bool = False,
) -> Outcome:
    """Runs the night, from submissions to tables and the map page, as `bitesurv run` does.

    `config` replaces the store's settings. Without it, the stored settings are used.

    Raises `InputError` for a wrong call or unreadable input, `DamagedError` for a damaged store,
    and `IncompleteError` for a night that the same call can finish once the cause is mended.
    """
    if not os.fspath(store):
        raise InputError("Name the store with `store=`.")
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    outcome: Outcome = call_in_child(
        f"{__name__}:_run_in_child",
        inputs=[os.fspath(each) for each in listed],
        store=os.fspath(store),
        regions=Path(regions) if regions else None,
        config=Path(config) if config else None,
        photo_root=os.fspath(photo_root) if photo_root else None,
        address=address,
        reclassify=reclassify,
    )
    return outcome


def _run_in_child(
    notify: Notify,
    inputs: list[str],
    store: str,
    regions: Path | None,
    config: Path | None,
    photo_root: str | None,
    address: str | None,
    reclassify: bool,
) -> Outcome:
    """Runs the night in the child process, so that only the child loads the night's libraries."""
    from bitesurv.executor.libraries import loading_libraries
    from bitesurv.settings import load_settings

    settings, notes = load_settings(config) if config else None, []
    with loading_libraries():
        from bitesurv.night.context import Job, Progress
        from bitesurv.pipeline import run_night

    class NoteCollector(Progress):
        def note(self, message: str) -> None:
            """Keeps a note for the outcome, and also sends it to the caller at once."""
            notes.append(message)
            notify(message)

    job = Job(inputs, store, settings, photo_root, regions, address, reclassify)
    outcome = run_night(job, progress := NoteCollector())
    tally, published = outcome.tally, outcome.published
    if published.stale:
        progress.note(published.stale)
    return Outcome(
        run_id=outcome.run_id,
        submissions=tally.total,
        new_submissions=tally.new,
        statuses=tally.statuses,
        reasons=tally.reasons,
        reports=tally.reports,
        on_map=published.on_map,
        left_off=published.left_off,
        open_alerts=published.open_alerts,
        notes=(*outcome.inputs_summary, *notes),
        database=published.database,
        report=published.report,
        crews=published.crews,
    )
