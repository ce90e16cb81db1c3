"""This module holds the checks by which a night refuses its input, so that a wrong set-up is never
mistaken for a night with few reports."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from bitesurv.errors import IncompleteError, InputError, Reason
from bitesurv.intake.downloads.urls import NOT_PUBLIC
from bitesurv.intake.submission import Intake, Reading, Submission
from bitesurv.night.context import Job
from bitesurv.night.inputs.feeds import feed_faults
from bitesurv.night.inputs.files import files_named
from bitesurv.settings import Settings
from bitesurv.settings.night import IntakeSettings
from bitesurv.store.identity.names import file_name
from bitesurv.store.opening import refuse_own_folders
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row
from bitesurv.store.record.schemas import FEED_CURSORS, SUBMISSIONS
from bitesurv.store.runs import Run

# A table is refused only from this many failed photos, since one or two may simply be mistyped or
# left out.
FEWEST_FAILED_PHOTOS = 3

_LABELS_ONLY = "To load its rows without photos, set `require_photos = false` under [intake]."


def refuse_wrong_call(job: Job, settings: Settings) -> None:
    """Raises `InputError` for a night with nothing to do, or with an input inside its store."""
    if job.pulls_feeds and not (job.inputs or job.reclassify or settings.feeds.any):
        raise InputError(
            "Name at least one input, or a feed in the settings. "
            "To change only the settings, use `bitesurv report --config FILE`."
        )
    if job.store and not settings.report.drawn_data:
        files = files_named(job.inputs, job.regions, settings)
        refuse_own_folders(job.store, [path for _, path in files if path], job.photo_root)


def tables_without_photos(
    tables: Sequence[Reading], intake: Intake, store: Store | None, settings: IntakeSettings
) -> Iterator[tuple[Reading, str]]:
    """Yields each table whose photos are all missing, with a message on how to mend it."""
    lost = [table for table in tables if settings.require_photos and _lacks_every_photo(table)]
    loose = {
        file_name(r.file): r.file for r in intake.submissions if lost and r.platform == "folder"
    }
    for table in lost:
        named = [row for row in table.submissions if row.file]
        # Rows whose photos the store has already don't count, since the photos of a growing sheet's
        # earlier rows may have been cleared away.
        if store:
            files = ("file", [row.file for row in named])
            stored = store.read(SUBMISSIONS, ["report_id", "file", "sha256"], among=files)
            had = {(r["report_id"], r["file"]) for r in each_row(stored) if r["sha256"]}
            named = [row for row in named if (row.report_id, row.file) not in had]
        # Such a photo would count twice: once in its row, and once as a report of its own.
        misplaced = next((row.file for row in named if file_name(row.file) in loose), None)
        if misplaced:
            example = f"{misplaced!r} is not beside it, but there is {loose[file_name(misplaced)]}"
        elif len(named) >= FEWEST_FAILED_PHOTOS:
            where = "is not in" if named[0].source else "leads out of"
            example = f"{named[0].file!r} {where} the folder that its paths start from"
        else:
            continue
        photos = f"None of the {len(named):,} photos" if len(named) > 1 else "No photo"
        fault = (
            f"{photos} in {table.name} can be found. For example, "
            f"{example}. Put the photos beside the table, or give their folder with --photo-root, "
            f"and write the paths from there. {_LABELS_ONLY}"
        )
        yield table, fault


def _lacks_every_photo(table: Reading) -> bool:
    """Says whether a table names photos, and each is missing or outside the photo folder."""
    named = [row for row in table.submissions if row.file]
    return bool(named) and not any(
        row.source.stamp() if row.source else row.rejection is not Reason.OUTSIDE_ROOT
        for row in named
    )


def refuse_private_hosts(
    tables: Collection[str], submissions: Sequence[Submission], settings: IntakeSettings
) -> None:
    """Raises `InputError` if all photos of one of these tables are on a host that is not allowed.

    That shows only once the host's name has been looked up, so call this after downloading.
    """
    refused: dict[str, list[Submission]] = defaultdict(list)
    for row in submissions:
        if row.rejection is Reason.FORBIDDEN_URL and (row.detail or "").endswith(NOT_PUBLIC):
            refused[row.origin].append(row)
    for table, rows in refused.items():
        if not settings.require_photos or table not in tables or len(rows) < FEWEST_FAILED_PHOTOS:
            continue
        if len(rows) == sum(row.origin == table for row in submissions if row.file):
            raise InputError(
                f"None of the {len(rows):,} photos in {table} may be fetched: {rows[0].detail}. "
                f"{_LABELS_ONLY}"
            )


def raise_unread_inputs(run: Run, set_aside: Sequence[str]) -> None:
    """Raises `IncompleteError` if a feed stopped or a table was set aside.

    The night calls this last, when it has published everything else.
    """
    faults = [f"{fault}\nThat table was left out. Mend it or take it away." for fault in set_aside]
    if stopped := feed_faults(run.store.read(FEED_CURSORS, among=("night", [run.night]))):
        faults.append(f"{stopped}\nThe next run carries on where this one stopped.")
    if faults:
        raise IncompleteError(
            "\n".join([*faults, "The tables and the map have all else that came tonight."])
        )
