"""The `bitesurv run` command runs a night, and prints a summary of it."""

import os
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitesurv.cli.common import NewSettingsOption, StoreOption, counted, print_changes, stdout
from bitesurv.cli.head_start import WORKER_MODULES, likely_has_photos
from bitesurv.clock import utc_now
from bitesurv.errors import IncompleteError, InputError, Reason
from bitesurv.executor.libraries import loading_libraries

if TYPE_CHECKING:
    from bitesurv.executor.pool import Pool
    from bitesurv.night.commit import NightCounts
    from bitesurv.night.context import Job


def run(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="INPUT",
            help="Folders, zips, tables or exports. Optional if the settings name a feed.",
        ),
    ] = None,
    store: StoreOption = "",
    regions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Polygons to map by, or `world`. The store keeps them."),
    ] = None,
    config: NewSettingsOption = None,
    address: Annotated[
        str | None, typer.Option(metavar="RAY", help="A Ray cluster to join.")
    ] = None,
    photo_root: Annotated[
        str | None, typer.Option(metavar="DIR", help="What a table's photo paths are relative to.")
    ] = None,
    reclassify: Annotated[
        bool, typer.Option("--reclassify", help="Classify all of the store's photos again.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how the input would be read, and stop.")
    ] = False,
) -> None:
    """Read new reports, classify their photos, update the map and send alerts.

    Running the same input again is safe: it repeats no work and doubles no report.

    Example: bitesurv run inbox --store store --config settings.toml

    Example: bitesurv run june.csv --dry-run
    """
    # The clock starts before the imports, since loading the libraries is part of a run's time.
    started_at = utc_now()
    from bitesurv.settings import load_settings

    settings = load_settings(config) if config else None
    if not store and not dry_run:
        raise InputError("Name the store with --store.")
    if dry_run:
        from bitesurv.cli.commands.dry_run import print_dry_run
        from bitesurv.night.context import Job

        print_dry_run(Job(inputs or [], store, settings, photo_root, regions, address, reclassify))
        return

    # The driver's matrices are small, so one thread is enough. NumPy's and SciPy's other threads
    # would only waste CPU time at the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from bitesurv.executor.pool import Pool

    with Pool(address) as pool:
        if reclassify or likely_has_photos(inputs or []):
            pool.preload(*WORKER_MODULES)
        with loading_libraries():
            from bitesurv.night.context import Job

        job = Job(
            inputs or [], store, settings, photo_root, regions, address, reclassify, started_at
        )
        run_job(job, pool)


def run_job(job: "Job", pool: "Pool | None" = None) -> None:
    """Runs a night while showing its progress, and prints a summary at the end.

    Ctrl-C or SIGTERM ends it with an `IncompleteError` that says what is left to do.
    """
    with loading_libraries():
        from bitesurv.cli.progress import TerminalProgress
        from bitesurv.pipeline import run_night

    stopped = threading.Event()

    def stop(*_: object) -> None:
        """Handles Ctrl-C or SIGTERM: notes that the night was stopped, and interrupts it."""
        stopped.set()
        raise KeyboardInterrupt

    for ctrl_c_or_scheduler in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ctrl_c_or_scheduler, stop)
    with TerminalProgress() as progress:
        try:
            outcome = run_night(job, progress, pool)
        except BaseException:
            # DuckDB and other libraries turn an interrupt into errors of their own.
            if not stopped.is_set():
                raise
            raise IncompleteError(
                f"Stopped. Left to do: {progress.left}. Run the same command again to carry on."
            ) from None
    stdout.print(f"Run: {outcome.run_id}")
    _print_tally(outcome.tally)
    for line in (*outcome.inputs_summary, *outcome.published.summary()):
        stdout.print(line)
    if outcome.sent:
        stdout.print(f"Alerts sent: {outcome.sent:,}")
    stdout.print(f"Tables: {outcome.published.database}")
    stdout.print(f"Crews' page (private): {outcome.published.crews}")
    stdout.print(f"Map page: {outcome.published.report}")


def _print_tally(tally: "NightCounts") -> None:
    """Prints what became of tonight's reports and submissions, by status and by reason."""
    print_changes(tally.reports)
    stdout.print(f"Submissions: {tally.total:,} ({tally.new:,} new)")
    for status, count in tally.statuses.items():
        if count:
            stdout.print(f"  {status:<11}{count:>10,}")
        if status == "classified" and (bare := tally.count(status=status, names_a_photo=False)):
            stdout.print(f"    by their own label, without a photo: {bare:,}")
    reasons = tally.reasons
    for reason, count in reasons.items():
        meaning = " (neither a photo nor a usable label)" if reason == Reason.NO_PHOTO else ""
        stdout.print(f"    {reason}: {count:,}{meaning}")
    if labelled := sum(tally.count(reason=reason, has_label=True) for reason in reasons):
        stdout.print(f"    {labelled:,} of these count through an expert's label")
    kinds = {"bites": "bite", "breeding sites": "breeding_site"}
    for words, kind in kinds.items():
        if count := tally.count(reported=kind):
            stdout.print(f"Reported as {words}, and in no score: {counted(count, 'submission')}")
    if count := tally.count(is_trap_catch=True):
        stdout.print(f"Trap catches, as presences and in no score: {counted(count, 'submission')}")
