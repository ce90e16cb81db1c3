"""Decides whether a row with a known id corrects a stored report, or is a new report.

Volunteers often number each sheet from 1, so an id alone proves little. The rules are in
`docs/reference/corrections.md`. Where they can't tell, both reports stay. A "version" is what one
input says of a report, in one row or several. A report's "names" are the digests of its ids, from
`names.py`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from pathlib import PureWindowsPath
from typing import Self

from bitesurv.platforms import DARWIN_CORE
from bitesurv.store.identity.names import MADE_UP_ID, unique_names

SAME_PLACE_DEGREES = 0.01  # about a kilometre

_URI = re.compile(r"https?://|urn:", re.IGNORECASE)


@dataclass(slots=True)
class Version:
    """What one input says about one report: a row of `sql/store/versions.sql`."""

    number: int
    origin: int | None
    """The number of tonight's input that the version is from, or None if it is stored already."""
    report: int | None
    platform: str
    report_id: str | None
    name: str
    alias: str | None
    occurrence_id: str | None
    dataset: str | None
    owner: str | None
    """Whose numbering the id is part of: a table's reporter, or a data set's publisher."""
    revision: int
    day: date | None
    latitude: float | None
    longitude: float | None
    label: str | None
    kind: str | None
    """The type of report: bite, breeding_site or other. It is None where the row does not say."""
    photos: Sequence[str]
    """The checksums of those of its `files` that could be read."""
    files: Sequence[str]
    digest: int
    """A hash of all that the version says, which is the same if it is given again."""
    line: int | None
    sheet: str | None
    """A digest of the address of the input that the version came in."""
    sheet_title: str | None
    """A digest of that input's name, without its folder and its numbers."""
    read_order: int
    """A number that is higher the later the store first read that input's content."""
    rival: int | None = None
    """For a new report, the earlier report that it may have been meant to correct."""

    @property
    def precedence(self) -> tuple[int, int]:
        """The key that sorts a report's versions from the oldest to the one that holds."""
        return self.revision, self.number

    @property
    def statement(self) -> tuple[object, ...]:
        """The facts that the version's row states, whether or not its photos could be read."""
        return self.label, self.kind, self.day, self.latitude, self.longitude, sorted(self.files)

    @property
    def sheets(self) -> list[str]:
        """The digests by which its table is known from night to night, as its content changes."""
        return list(filter(None, (self.sheet, self.sheet_title)))

    @property
    def row_key(self) -> tuple[object, ...]:
        """A key that is the same each time that the same row of the same table is read."""
        return self.read_order, self.line, self.name, self.owner

    @property
    def unique_names(self) -> list[str]:
        """The digests of those of the version's ids that no other record in the world has."""
        return unique_names(self.platform, self.report_id, self.occurrence_id)

    @property
    def has_made_up_id(self) -> bool:
        """Whether the row had no id, so that bitesurv made one up from its content."""
        return bool(MADE_UP_ID.fullmatch(self.report_id or ""))


@dataclass(slots=True, eq=False)
class Report:
    """One report, with its stored versions and those of tonight that were matched to it."""

    number: int
    versions: list[Version] = field(default_factory=list)

    @property
    def newest(self) -> Version:
        """The version that holds: that of the highest revision, and then the latest."""
        return max(self.versions, key=lambda version: version.precedence)

    @property
    def photos(self) -> set[str]:
        """The SHA-256s of the photos in any of the report's versions."""
        return {photo for version in self.versions for photo in version.photos}

    def datasets(self, platform: str) -> set[str]:
        """Returns the data sets in which this platform has given the report."""
        return {v.dataset for v in self.versions if v.dataset and v.platform == platform}


class Match(IntEnum):
    """How a version relates to a report with the same id. A lower value is a closer match."""

    AGREES = 0
    CORRECTS = 1
    MOVES = 2
    """The version has another date or place, or differs as much. It is a correction, unless most of
    its input moves too, and so has been numbered anew."""
    AMBIGUOUS = 3
    UNRELATED = 4


@dataclass(frozen=True, slots=True)
class Differences:
    """The ways in which a version differs from a report. What either lacks is no difference."""

    day: bool
    place: bool
    label: bool
    kind: bool
    photos: bool
    dataset: bool
    keeps_photos: bool
    """True if they have a photo in common, and one of them has no photo that the other lacks."""
    keeps_file: bool
    """True if they name the same file, whatever its folder and extension."""

    @classmethod
    def between(cls, version: Version, report: Report) -> Self:
        """Compares a version with a report's newest version, and with its photos and data sets."""
        earlier, photos, given = report.newest, report.photos, set(version.photos)
        # One picture in common is not enough where each has its own too: it may be from the web.
        keeps_photos = bool(photos and given) and (
            given <= photos or given >= set(earlier.photos or photos)
        )
        keeps_file = not _file_stems(version).isdisjoint(_file_stems(earlier))
        day = _differ(version.day, earlier.day)
        if photos and given:
            other_photos = not keeps_photos
        else:  # a file that could not be read may only be mistyped, if the date is the same
            other_photos = bool(version.files and earlier.files) and not keeps_file and day
        datasets = report.datasets(version.platform)
        return cls(
            day,
            _far_apart(version, earlier),
            _differ(version.label, earlier.label),
            _differ(version.kind, earlier.kind)
            and not (
                keeps_photos or keeps_file or (version.label and version.label == earlier.label)
            ),
            other_photos,
            bool(version.dataset and datasets) and version.dataset not in datasets,
            keeps_photos,
            keeps_file,
        )

    @property
    def count(self) -> int:
        """How many of the date, the place, the label and the photos differ."""
        return self.day + self.place + self.label + self.photos


def compare(version: Version, report: Report) -> Match:
    """Says whether a version repeats or corrects a report with the same id, or is another
    report."""
    differs = Differences.between(version, report)
    if version.platform in DARWIN_CORE:
        return _compare_darwin_core(version, report, differs)
    earlier = report.newest
    if _differ(version.owner, earlier.owner):
        return Match.UNRELATED
    if differs.kind:  # bites, sites and insects may each have a sheet that is numbered from 1
        return Match.AMBIGUOUS if version.report_id else Match.UNRELATED
    if not differs.count:
        return Match.AGREES
    if differs.keeps_photos:
        is_anonymous = version.report_id is None and not version.owner
        all_else_differs = differs.day and differs.place and differs.label
        return Match.AMBIGUOUS if is_anonymous and all_else_differs else Match.CORRECTS
    if version.report_id is None and (differs.photos or differs.day or differs.count > 1):
        return Match.UNRELATED  # cameras reuse file names
    if differs.dataset and (differs.label or version.has_made_up_id):
        return Match.AMBIGUOUS
    if version.owner and earlier.owner and version.day and version.day == earlier.day:
        if differs.place and differs.label and not differs.keeps_file:
            return Match.AMBIGUOUS
        may_be_another = differs.photos and differs.place and not differs.keeps_file
        return Match.MOVES if may_be_another else Match.CORRECTS
    if differs.count > 1 or (differs.place and version.owner != earlier.owner):
        return Match.AMBIGUOUS
    return Match.MOVES if differs.day or differs.place else Match.CORRECTS


def _compare_darwin_core(version: Version, report: Report, differs: Differences) -> Match:
    """Does the work of `compare` for a Darwin Core record.

    An id that is a URI nearly always names one record. Any other id counts only within its data
    set.
    """
    is_uri = _URI.match(version.occurrence_id or "")
    if is_uri and not (version.platform == "gbif" and differs.dataset):
        return Match.CORRECTS if differs.count else Match.AGREES
    same_dataset = version.dataset in report.datasets(version.platform)
    if not same_dataset and _differ(version.owner, report.newest.owner):
        return Match.UNRELATED
    if not differs.count:
        return Match.AGREES
    if same_dataset:  # but a yearly export may keep its title, and start from 1 again
        return Match.MOVES if differs.day or differs.count > 1 else Match.CORRECTS
    if differs.dataset:
        return Match.UNRELATED
    if differs.keeps_photos:
        return Match.CORRECTS
    return Match.AMBIGUOUS if differs.count > 1 else Match.MOVES


def _file_stems(version: Version) -> set[str]:
    """Returns the names of a version's files, in lower case and without folder and extension.

    A URL is kept whole, because its last part says too little.
    """
    return {file if "://" in file else PureWindowsPath(file).stem.lower() for file in version.files}


def _differ(first: object, second: object) -> bool:
    """Says whether two values are both known, and are not equal."""
    return first is not None and second is not None and first != second


def _far_apart(first: Version, second: Version) -> bool:
    """Says whether two versions both have a place, and lie over about a kilometre apart."""
    pairs = ((first.latitude, second.latitude), (first.longitude, second.longitude))
    return any(
        a is not None and b is not None and abs(a - b) > SAME_PLACE_DEGREES for a, b in pairs
    )
