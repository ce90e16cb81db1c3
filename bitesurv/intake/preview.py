"""Sums up what a night would make of an input, as far as that shows without reading a photo."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.disk import DiskPhoto
from bitesurv.filesystems.roots import no_such_file
from bitesurv.filesystems.s3 import S3Photo
from bitesurv.intake.downloads.urls import checked_url, mirrored
from bitesurv.intake.submission import Reading, Submission
from bitesurv.settings.night import DownloadSettings

_NO_FAULT = {  # these outcomes are no fault of the input, and are counted under these words
    None: "with a photo",
    Reason.UNREACHABLE: "with a photo to download",
    Reason.NO_PHOTO: "without a photo",
    Reason.ABSENT: "of a taxon that was not found",
    Reason.WITHDRAWN: "withdrawn or superseded",
    Reason.IRRELEVANT: "of something else, such as a captive animal",
}


@dataclass(frozen=True)
class Preview:
    """What a dry run shows about one table, export or folder."""

    counts: Counter[str]
    """The number of submissions for each outcome, such as being rejected for a reason."""
    labels: Counter[str]
    """The number of submissions with each expert label."""
    unscored: Counter[str]
    """The numbers of bites, breeding sites and trap catches, which enter no score."""
    days: tuple[date, date] | None
    """The earliest and the latest date."""
    faults: dict[str, list[str]]
    """The messages about each kind of fault. A message starts with its row, if it has one."""


def preview(reading: Reading, downloads: DownloadSettings) -> Preview:
    """Summarises one input for a dry run: counts its submissions, and lists its faults.

    No photo is opened or fetched.
    """
    counts: Counter[str] = Counter()
    faults: dict[str, list[str]] = defaultdict(list)
    for problem in reading.problems:
        kind = f"{problem.column or 'the row'} can't be used"
        faults[kind].append(f"row {problem.row}: {problem.message}")

    first_rows: dict[tuple[object, ...], int] = {}
    rejections = _rejections(reading.submissions, downloads)
    for submission, (reason, detail) in zip(reading.submissions, rejections, strict=True):
        row = submission.line
        counts[_NO_FAULT.get(reason) or f"rejected as {reason}"] += 1
        if reason not in _NO_FAULT:
            faults[f"the photo is rejected as {reason}"].append(
                _fault_message(row, submission, detail)
            )
        if (first := first_rows.setdefault(_repeat_key(submission), row)) != row:
            faults["a row is repeated"].append(
                _fault_message(row, submission, f"it replaces row {first}")
            )

    present = [submission for submission in reading.submissions if not submission.absent]
    labels = Counter(submission.expert_label for submission in present if submission.expert_label)
    days = {submission.observed_on for submission in reading.submissions if submission.observed_on}
    unscored: Counter[str] = Counter(
        submission.reported or "trap_catch"
        for submission in reading.submissions
        if submission.reported or submission.is_trap_catch
    )
    return Preview(counts, labels, unscored, (min(days), max(days)) if days else None, faults)


def _repeat_key(row: Submission) -> tuple[object, ...]:
    """Returns a key that is equal for the rows of a table that replace one another."""
    date_and_place = (
        () if row.report_id and row.source else (row.observed_on, row.latitude, row.longitude)
    )
    return row.report_id, row.file, row.reporter, *date_and_place


def _fault_message(row: int, submission: Submission, fault: str | None) -> str:
    """Returns a message about a fault, with the row and the photo or report that it is in."""
    name = (submission.file or submission.report_id or "")[:200]
    return f"row {row}: {name!r}: {fault}" if row else f"{name!r}: {fault}"


def _rejections(
    submissions: list[Submission], downloads: DownloadSettings
) -> list[tuple[Reason | None, str | None]]:
    """Returns the reason and the words for rejecting each submission, or two Nones.

    It checks that files exist and that URLs are allowed.
    """

    def rejection(submission: Submission) -> tuple[Reason | None, str | None]:
        try:
            if submission.rejection is Reason.UNREACHABLE:
                checked_url(mirrored(submission.file, downloads.mirrors), downloads.allowed_hosts)
            elif isinstance(submission.source, DiskPhoto):
                submission.source.locate()
            elif submission.source and submission.source.stamp() is None:
                raise no_such_file()
        except UnusableError as error:
            return error.reason, error.detail
        except OSError as error:
            return Reason.MISSING, str(error)
        return submission.rejection, submission.detail

    if not any(isinstance(submission.source, S3Photo) for submission in submissions):
        return list(map(rejection, submissions))
    with ThreadPoolExecutor(32) as threads:  # each costs a request
        return list(threads.map(rejection, submissions))
