"""Defines a submission, which is what every input is read into.

It also decides a submission's final place and date, once its photo's EXIF is known.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from bitesurv.clock import is_future
from bitesurv.errors import Reason
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.photos.exif import Capture, is_null_island
from bitesurv.tabular import CellProblem
from bitesurv.taxonomy import ReportType, Subject

NULL_ISLAND = "the place is (0, 0), which stands for unknown"
_FIRST_DIGITAL_PHOTO = date(1995, 1, 1)  # a camera whose clock was never set says 1970 or 1980


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes five times as long to make
class Submission:
    """One photo of a report, or a report without a photo."""

    platform: str
    report_id: str | None
    file: str
    """The photo as the table names it, or its path inside the folder. It is "" without a photo."""
    source: PhotoSource | None
    rejection: Reason | None = None
    """Why there is no `source`."""
    detail: str | None = None
    """The rejection in words."""

    latitude: float | None = None
    longitude: float | None = None
    uncertainty_m: float | None = None
    place_is_wrong: bool | None = None
    """The platform says that the place is wrong, so the photo's own place is not used either."""
    observed_at: datetime | None = None
    """A time of day as given, until the photo's place is known and fixes `observed_on`."""
    observed_on: date | None = None
    """The local date, or the first day of a range."""
    observed_until: date | None = None
    """The last day of a range."""
    reporter: str | None = None
    """The reporter's name as the input gives it. Only its pseudonym is stored."""
    account: str | None = None
    """The reporter's id on their platform, which outlasts a change of login."""
    profile_name: str | None = None
    """The name on their profile, under which GBIF lists them."""
    geoprivacy: str | None = None
    """`private` or `obscured`, where the record's place is hidden."""

    expert_subject: Subject | None = None
    expert_label: str | None = None
    expert_species: str | None = None
    expert_taxon: str | None = None
    """A genus or complex, where that says more than the label."""
    is_sample: bool | None = None
    """The record is of tissue or DNA, so its place may be that of a laboratory."""
    is_probable: bool | None = None
    """The expert said only "probably", so the label counts but is no first record."""
    is_trap_catch: bool | None = None
    """The record is from a trap or a survey, so it shows presence but is no citizen's report."""
    reported: ReportType | None = None
    """What the report is of, on its sender's word."""
    life_stage: str | None = None
    guess: str | None = None
    """A volunteer's identification, which is never counted."""
    absent: bool = False
    """The record says that the taxon was looked for and not found."""

    revision: int = 0
    """A report's rows with a higher revision replace all of its rows with a lower one."""
    version_of: str | None = None
    """A key that a report's versions share, where the platform gives each its own `report_id`."""
    occurrence_id: str | None = None
    """The publisher's own id of a Darwin Core record, which it keeps through GBIF."""
    publisher: str | None = None
    dataset: str | None = None
    """The data set within which a Darwin Core id, or one that we made up, is unique."""
    feed: str | None = None
    """The key of the feed that gave the report. That feed withdraws it once it is not listed."""
    licence: str | None = None
    photo_licence: str | None = None
    """The photo's own licence, where the platform gives it one apart from the record's."""
    attribution: str | None = None
    problems: tuple[str, ...] = ()

    origin: str = field(default="", compare=False)
    """The table, export or folder that it came in."""
    line: int = field(default=0, compare=False)
    """The row's number in `origin`, as a spreadsheet shows it. It is 0 in a folder."""
    stored: Mapping[str, Any] | None = field(default=None, compare=False)
    """The stored row that this submission completes, if an earlier night missed its photo."""


@dataclass
class Reading:
    """What was read from one table, export, folder or feed."""

    name: str
    form: str
    """What the input was taken for, in words for the user."""
    submissions: list[Submission] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    problems: list[CellProblem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was passed over, and why."""
    unread: Sequence[str] = ()
    """The headers of a user's own table that are none of our columns."""
    sha256: str | None = None
    """The checksum of a table's file. It is None for photos and feeds."""
    input: str | None = None
    """The folder, zip or file that the run named."""
    is_in_folder: bool = False
    """The table was found in a folder, so a fault in it need not stop the night."""


@dataclass(frozen=True)
class Intake:
    """Everything that was read from a night's inputs."""

    readings: list[Reading]
    faults: list[str] = field(default_factory=list)
    """Why each table in a folder that seems to hold reports was not read."""

    @property
    def submissions(self) -> list[Submission]:
        return [row for reading in self.readings for row in reading.submissions]

    def set_aside(self, table: Reading, fault: str) -> None:
        """Drops a table from the night's readings, and records why."""
        self.readings[:] = [reading for reading in self.readings if reading is not table]
        self.faults.append(fault)

    @property
    def notes(self) -> list[str]:
        """The readings' notes, each only once, since an inbox may hold hundreds of like sheets."""
        names = defaultdict(list)
        for reading in self.readings:
            for note in reading.notes:
                names[note].append(reading.name)
        return [
            f"{first}{f' and {len(others):,} more' if others else ''}: {note}"
            for note, (first, *others) in names.items()
        ]


class PlaceAndDate(NamedTuple):
    """What the record keeps in place of a submission's fields of these names."""

    latitude: float | None
    longitude: float | None
    uncertainty_m: float | None
    observed_on: date | None
    observed_until: date | None
    problems: tuple[str, ...]


def final_place_and_date(submission: Submission, capture: Capture) -> PlaceAndDate:
    """Returns the place and date to store: the table's, or else those in the photo's EXIF.

    A place or date that can't be true is left out, and named in `problems`.
    """
    problems = list(submission.problems)
    latitude, longitude = submission.latitude, submission.longitude
    uncertainty = submission.uncertainty_m
    if is_null_island(latitude, longitude):
        problems.append(NULL_ISLAND)
        latitude = longitude = None
    if (latitude is None or longitude is None) and not submission.place_is_wrong:
        latitude, longitude = capture.latitude, capture.longitude
        uncertainty = capture.uncertainty_m
        if capture.place_problem:
            problems.append(capture.place_problem)

    day, until = submission.observed_on, submission.observed_until
    if submission.observed_at:
        day = local_date(submission.observed_at, latitude, longitude)
    if day and is_future(day):
        problems.append(f"the date {day} is in the future")
        day = until = None
    if day is None and capture.date_problem and capture.date_problem not in problems:
        problems.append(capture.date_problem)
    if day is None and (taken_at := capture.taken_at):
        if taken_at.date() >= _FIRST_DIGITAL_PHOTO and not is_future(taken_at.date()):
            day = local_date(taken_at, latitude, longitude)
        else:
            problems.append(f"the camera's date {taken_at.date()} is in the future or far past")

    return PlaceAndDate(latitude, longitude, uncertainty, day, until, tuple(problems))


def local_date(moment: datetime, latitude: float | None, longitude: float | None) -> date:
    """Returns the date that it was at a place at a moment.

    A time with no zone, or no place, keeps the date as written.
    """
    if moment.tzinfo is None or latitude is None or longitude is None:
        return moment.date()
    from tzfpy import get_tz

    zone = get_tz(longitude, latitude) or f"Etc/GMT{-round(longitude / 15):+d}"
    return moment.astimezone(ZoneInfo(zone)).date()
