"""This module prints the output of `bitesurv run --dry-run`."""

from collections import Counter

from bitesurv.cli.common import counted, print_changes, stdout
from bitesurv.errors import IncompleteError
from bitesurv.intake import Intake
from bitesurv.intake.preview import preview
from bitesurv.night.context import Job
from bitesurv.night.dry_run import count_changes
from bitesurv.night.inputs.feeds import feed_faults, preview_feeds
from bitesurv.night.inputs.job_settings import settings_of, without_lost_files
from bitesurv.night.inputs.refusals import refuse_wrong_call, tables_without_photos
from bitesurv.night.read import read_submissions, unseen_tables
from bitesurv.settings.night import DownloadSettings
from bitesurv.store.demo import is_demo
from bitesurv.store.opening import find_store, read_store
from bitesurv.store.settings import changes_to
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy, read_reference

_FAULTS_SHOWN_PER_KIND = 20


def print_dry_run(job: Job) -> None:
    """Prints how a job's inputs would be read and what they would change, and stores nothing."""
    store = read_store(job.store) if job.store and find_store(job.store) else None
    settings = settings_of(job, store)
    refuse_wrong_call(job, settings)
    if not settings.report.drawn_data and is_demo(job.store):
        # A real night would delete the demo first, so the input is compared with an empty store.
        store = None
    if store and (changes := changes_to(store, settings)):
        stdout.print("Settings that would change:", *changes, sep="\n  ")
    if job.settings is None:
        settings = without_lost_files(settings, stdout.print)
    intake = read_submissions(job, settings, current_taxonomy(settings, store))
    location = job.store if store else None
    pulled = preview_feeds(location, settings)
    lost = tables_without_photos(unseen_tables(intake, store), intake, store, settings.intake)
    refusals, stopped = [*intake.faults, *(x for _, x in lost)], feed_faults(pulled.cursors)
    print_intake(intake, settings.downloads, bool(refusals))
    print_intake(pulled.intake, settings.downloads, bool(stopped))
    if stopped:
        raise IncompleteError(stopped)
    read_reference(settings, job.regions, store, stdout.print, stdout.print)
    reports, forgotten = count_changes(
        Intake([*intake.readings, *pulled.intake.readings]), location, settings
    )
    print_changes(reports)
    if forgotten:
        stdout.print(f"Left out, as forgotten on request: {counted(forgotten, 'submission')}")
    for fault in refusals:
        stdout.print(f"A run would refuse this: {fault}", style="yellow")
    stdout.print("This was a dry run: no photo was decoded or fetched, and nothing was stored.")


def print_intake(intake: Intake, downloads: DownloadSettings, is_refused: bool = False) -> None:
    """Prints how each input was read: its form, columns, counts, dates, notes and faults.

    `is_refused` says that a fault of a whole file or feed will be printed later.
    """
    for reading in intake.readings:
        seen = preview(reading, downloads)
        stdout.print(reading.name, style="bold")
        stdout.print(f"  Read as      {reading.form}")
        if reading.headers:
            columns = (
                name if header == name else f"{name} (from {header!r})"
                for name, header in reading.headers.items()
            )
            stdout.print(f"  Columns      {', '.join(columns)}")
        if reading.unread:
            stdout.print(f"  Not read     {', '.join(map(repr, reading.unread))}")
        stdout.print(f"  Submissions  {_counts_in_words(seen.counts)}")
        if seen.labels:
            stdout.print(f"  Labelled     {_counts_in_words(seen.labels)}")
        if seen.unscored:
            stdout.print(f"  In no score  {_counts_in_words(seen.unscored)}")
        if seen.days:
            stdout.print(f"  Dates        {seen.days[0]} to {seen.days[1]}")
        if reading.unread and "reporter" not in reading.headers:
            stdout.print("  Note         It has no `reporter`, so each report counts as a person.")
        for note in reading.notes:
            stdout.print(f"  Note         {note}")
        for kind, faults in seen.faults.items():
            stdout.print(f"  Where {kind} ({len(faults):,}):", style="yellow")
            for fault in faults[:_FAULTS_SHOWN_PER_KIND]:
                stdout.print(f"    {fault}")
            if len(faults) > _FAULTS_SHOWN_PER_KIND:
                stdout.print(f"    and {len(faults) - _FAULTS_SHOWN_PER_KIND:,} more")
        if not (seen.faults or is_refused):
            stdout.print("  Nothing is wrong.")


def _counts_in_words(counts: Counter[str]) -> str:
    """Returns counts as text, the largest first, such as "5: 3 aedes, 2 culex"."""
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    return f"{counts.total():,}: {parts}" if len(counts) > 1 else parts or "none"
