"""What a night would make of an input, as far as that shows without reading a photo."""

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

_NO_FAULT = {  # in words
    None: "with a photo",
    Reason.UNREACHABLE: "with a photo to download",
    Reason.NO_PHOTO: "without a photo",
    Reason.ABSENT: "of a taxon that was not found",
    Reason.WITHDRAWN: "withdrawn or superseded",
    Reason.IRRELEVANT: "of something else, such as a captive animal",
}


@dataclass(frozen=True)
class Preview:
    counts: Counter[str]
    """Submissions by what becomes of them."""
    labels: Counter[str]
    apart: Counter[str]
    """The bites, breeding sites and trap catches, which enter no score."""
    days: tuple[date, date] | None
    faults: dict[str, list[str]]
    """By kind. Each starts with its row."""


def preview(reading: Reading, downloads: DownloadSettings) -> Preview:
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
            faults[f"the photo is rejected as {reason}"].append(_line(row, submission, detail))
        if (first := first_rows.setdefault(_key(submission), row)) != row:
            faults["a row is repeated"].append(_line(row, submission, f"it replaces row {first}"))

    present = [submission for submission in reading.submissions if not submission.absent]
    labels = Counter(submission.expert_label for submission in present if submission.expert_label)
    days = {submission.observed_on for submission in reading.submissions if submission.observed_on}
    apart: Counter[str] = Counter(
        submission.reported or "trap_catch"
        for submission in reading.submissions
        if submission.reported or submission.is_trap_catch
    )
    return Preview(counts, labels, apart, (min(days), max(days)) if days else None, faults)


def _key(row: Submission) -> tuple[object, ...]:
    """Of rows that replace one another within a table."""
    elsewhere = (
        () if row.report_id and row.source else (row.observed_on, row.latitude, row.longitude)
    )
    return row.report_id, row.file, row.reporter, *elsewhere


def _line(row: int, submission: Submission, fault: str | None) -> str:
    name = (submission.file or submission.report_id or "")[:200]
    return f"row {row}: {name!r}: {fault}" if row else f"{name!r}: {fault}"


def _rejections(
    submissions: list[Submission], downloads: DownloadSettings
) -> list[tuple[Reason | None, str | None]]:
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
