"""These commands look after a store: `check`, `undo`, `forget`, `report` and `settings`."""

import io
import sys
import unicodedata
from typing import TYPE_CHECKING, Annotated

import typer

from bitesurv.cli.common import (
    NewSettingsOption,
    OverrideOption,
    StoreOption,
    counted,
    resumable,
    stderr,
    stdout,
)
from bitesurv.errors import DamagedError, IncompleteError, InputError


def check(store: StoreOption, config: OverrideOption = None) -> None:
    """Verify every file of the store, and change nothing.

    If a file is damaged, or a command was cut short before it rebuilt the tables, it says how to
    recover and exits with status 1.

    Example: bitesurv check --store store
    """
    from bitesurv.maintenance.check import check_store

    found = check_store(store, config, stderr.print)
    if found.tables_behind and (found.faults or not found.is_unfinished):
        stdout.print(found.tables_behind)
    if found.faults:
        raise DamagedError("\n  ".join([counted(len(found.faults), "file"), *found.faults]))
    stdout.print(f"Nothing is damaged: {counted(found.files, 'file')} verified.")
    if not found.has_checksums:
        stdout.print("Format 1 has no checksums, so its files were only read. A run adds them.")
    if found.is_unfinished:
        raise IncompleteError(found.tables_behind)


if TYPE_CHECKING:
    from bitesurv.maintenance.run_reversal import Undone


def undo(
    run_ids: Annotated[
        list[str], typer.Argument(metavar="RUN_ID", help="As `bitesurv status` shows them.")
    ],
    store: StoreOption,
    config: OverrideOption = None,
) -> None:
    """Take back what a run brought, and retract its alerts. The settings stay.

    Example: bitesurv undo 20270101T020002-9f04d7 --store store
    """
    from bitesurv.maintenance.undo import undo_runs
    from bitesurv.night.alert import deliver_alerts
    from bitesurv.store.opening import open_store, read_store
    from bitesurv.store.settings import settings_for_call
    from bitesurv.surveillance.alerts.channels import missing_secrets

    settings = settings_for_call(read_store(store), config, stderr.print)
    with resumable("The tables may still show that run."):
        done = undo_runs(store, run_ids, stderr.print)
    for undone in done.change:
        _print_undone(undone)
    for run_id in sorted(set(run_ids) - {undone.run_id for undone in done.change}):
        stdout.print(f"Run {run_id} was undone already.")
    if retracted := done.published.retracted_alerts:
        stdout.print(f"Alerts retracted: {retracted:,}")
    stdout.print(*done.published.summary(), f"Map page: {done.published.report}", sep="\n")
    try:
        deliver_alerts(open_store(store), settings)
    except IncompleteError as error:
        # The undo is complete, and the nightly job may have a secret that this shell lacks.
        if not missing_secrets(settings.alerts):
            raise
        stderr.print(error)


def _print_undone(undone: "Undone") -> None:
    """Prints what undoing one run has removed or restored, and what stays."""
    stdout.print(
        f"Undid run {undone.run_id}: {counted(undone.removed, 'report')} removed, "
        f"and {undone.reverted:,} more put back as they were."
    )
    for run_id, reports in undone.repeated_by.items():
        stdout.print(
            f"  Run {run_id} gave {reports:,} of its reports again. "
            "They stay until it is undone too."
        )
    if undone.tables:
        stdout.print(f"  As they were before it: {', '.join(undone.tables)}.")
        stdout.print("  The next run reads again any file that the settings still name.")
    if not undone.has_history:
        stdout.print(
            "  It ran before the store kept earlier versions. Run the right inputs again to bring "
            "back what it overwrote, and what later inputs repeated."
        )


def forget(
    store: StoreOption,
    reporter: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A reporter, as the input names them.")
    ] = None,
    report: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A report_id, or a photo's submission_id."),
    ] = None,
    platform: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The id's platform, if several platforms use it."),
    ] = None,
    config: OverrideOption = None,
) -> None:
    """Remove people or reports from the store, and keep them from coming back.

    Each option can be repeated, and different options narrow one another.

    Example: bitesurv forget --store store --reporter ann
    """
    reporters, reports = (
        [unicodedata.normalize("NFC", id_).strip() for id_ in ids or ()]
        for ids in (reporter, report)
    )
    # An empty --report is refused, or else all of the reporter's reports would be forgotten.
    if "" in (*reporters, *reports) or not (reporters or reports):
        raise InputError("Say what to forget, with --reporter ID or --report ID.")

    from bitesurv.maintenance.forget import forget_and_rebuild
    from bitesurv.store.privacy.forget_plan import ForgetRequest

    request = ForgetRequest(reporters, reports, platform or ())
    with resumable("Traces may be left."):
        done = forget_and_rebuild(store, request, config, stderr.print)
    stdout.print(f"Reports forgotten: {done.change.reports:,}")
    stdout.print(f"Submissions forgotten: {done.change.submissions:,}")
    stdout.print(f"Working copies, close-ups and downloads deleted: {done.files:,}")
    if copies := done.change.remaining_copies:
        stdout.print(
            f"A forgotten photo, or a copy of it, remains under "
            f"{counted(len(copies), 'other submission')}. "
            "To remove it there too, forget with --report:"
        )
        stdout.print(*(f"  {submission_id}" for submission_id in copies), sep="\n")
    if namesakes := done.change.namesakes:
        stdout.print(
            f"Someone else has the same profile name, so {counted(len(namesakes), 'submission')} "
            "under it stayed. If one is this person's, forget it with --report:"
        )
        stdout.print(*(f"  {submission_id}" for submission_id in namesakes), sep="\n")
    for name in done.change.unconfirmed:
        stdout.print(
            f"The store has no report of {name!r}, but may have had one in a run that an earlier "
            "release undid. That name is kept out from now on. Check its spelling."
        )
    stdout.print(
        f"Rebuilt {done.published.database}, {done.published.crews} and {done.published.report}"
    )
    stdout.print("Your input files, backups, extracts and copies of the pages are not touched.")


def report(store: StoreOption, config: NewSettingsOption = None) -> None:
    """Rebuild the tables and the map page, with new settings if you give any.

    Example: bitesurv report --store store --config settings.toml
    """
    if config:
        from bitesurv.cli.progress import TerminalProgress
        from bitesurv.pipeline import change_settings
        from bitesurv.settings import load_settings

        published = change_settings(store, load_settings(config), TerminalProgress())
    else:
        from bitesurv.maintenance.removal import rebuild

        published = rebuild(store, stderr.print)
    crews = f"Crews' page (private): {published.crews}"
    stdout.print(*published.summary(), crews, f"Map page: {published.report}", sep="\n")


def settings(store: StoreOption) -> None:
    """Print the store's settings as TOML, with defaults and without secrets.

    Example: bitesurv settings --store store
    """
    import tomli_w

    from bitesurv.settings.values import all_values
    from bitesurv.store.opening import read_store
    from bitesurv.store.settings import stored_settings

    text = tomli_w.dumps(all_values(stored_settings(read_store(store))))
    # TOML must be UTF-8, also when the output is sent to a file.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)
