"""Turns the rows of any table or export into submissions.

It holds what all their readers share: a row's place, time, licence and photos.
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from functools import lru_cache
from itertools import chain, groupby, repeat
from operator import attrgetter
from typing import Any, Self

from bitesurv.clock import is_future
from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems.roots import PhotoSource, Root, path_inside
from bitesurv.intake.submission import NULL_ISLAND, Reading, Submission
from bitesurv.photos.exif import is_null_island
from bitesurv.tabular import CellProblem, Table, When
from bitesurv.taxonomy import Identification, Taxonomy

Fields = dict[str, Any]
"""Some of a `Submission`'s fields, by name."""
Columns = dict[str, Sequence[Any]]
"""Some of a `Submission`'s fields by name, each with one value for every row."""

UNKNOWN_LICENCE = "unknown"

_DEFAULTS = {each.name: each.default for each in dataclasses.fields(Submission)}
_NO_PHOTO = Reason.NO_PHOTO, "the report has no photo"
_NOT_DOWNLOADED = Reason.UNREACHABLE, "it has not been downloaded"

_URL = re.compile(r"(?!s3:)[a-z][a-z0-9+.-]+://|(?:data|file|javascript):", re.IGNORECASE)

_CREATIVE_COMMONS = re.compile(
    r"(?:cc|.*creativecommons\.org/(?:licenses|publicdomain)/)[ _-]?"
    r"(0|zero|by(?:[ _-]nc)?(?:[ _-](?:sa|nd))?)(?:[ _/-](\d)[._](\d))?(?:/.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ReportRow:
    """One row of a table. It becomes a submission for each of its photos, or one for none."""

    photos: Sequence[str]
    fields: Fields
    set_aside: tuple[Reason, str] | None = None
    """The reason and the words for rejecting the row. Its photos are then not looked at."""


@dataclass(frozen=True)
class ReportColumns:
    """All rows of a table, by column, which is many times quicker to make and to read."""

    photos: Sequence[Sequence[str]]
    fields: Columns
    set_aside: Mapping[int, tuple[Reason, str]] = field(default_factory=dict)
    """The reason and the words for each rejected row, by the row's index."""

    @classmethod
    def of(cls, rows: Iterable[ReportRow], count: int) -> Self:
        """Turns `count` rows into columns. A field that a row lacks gets its default."""
        photos, set_aside = [], {}
        columns: dict[str, list[Any]] = {}
        for index, row in zip(range(count), rows, strict=True):
            photos.append(row.photos)
            if row.set_aside:
                set_aside[index] = row.set_aside
            for name, value in row.fields.items():
                if name not in columns:
                    columns[name] = [_DEFAULTS[name]] * count
                columns[name][index] = value
        return cls(photos, dict(columns), set_aside)


def places(table: Table, latitude: str, longitude: str) -> Iterator[Fields]:
    """Yields each row's latitude and longitude as fields, or an empty dict if it has no place."""
    yield from _by_row(place_columns(table, latitude, longitude), "latitude")


def times(table: Table, column: str, whens: Iterable[When | None]) -> Iterator[Fields]:
    """Yields each row's date and time as fields, or an empty dict if it has no usable date."""
    yield from _by_row(time_columns(table, column, whens), "observed_on")


def _by_row(columns: Columns, needed: str) -> Iterator[Fields]:
    """Yields the columns' values row by row, and an empty dict where `needed` has no value."""
    for values in zip(*columns.values(), strict=True):
        fields = dict(zip(columns, values, strict=True))
        yield {} if fields[needed] is None else fields


def place_columns(table: Table, latitude: str, longitude: str) -> Columns:
    """Returns all rows' latitudes and longitudes.

    A place at (0, 0), or with only one coordinate, is flagged and left out.
    """
    latitudes, longitudes = table.latitudes(latitude), table.longitudes(longitude)
    table.release(latitude, longitude)
    flagged = {problem.row for problem in table.problems}
    for index, (row, north, east) in enumerate(zip(table.rows, latitudes, longitudes, strict=True)):
        if north is None or east is None:
            if north != east and row not in flagged:
                lacking = latitude if north is None else longitude
                table.flag(row, lacking, "", "is empty, so the other coordinate is of no use")
        elif is_null_island(north, east):
            table.problems.append(CellProblem(row, NULL_ISLAND, latitude))
        else:
            continue
        latitudes[index] = longitudes[index] = None
    return {"latitude": latitudes, "longitude": longitudes}


def time_columns(table: Table, column: str, whens: Iterable[When | None]) -> Columns:
    """Returns all rows' dates and times as columns. A future date is flagged and left out."""
    whens = list(whens)
    if future := set(filter(is_future, {when.first for when in whens if when})):
        for index, when in enumerate(whens):
            if when and when.first in future:
                table.flag(table.rows[index], column, when.first, "is in the future")
                whens[index] = None
    return {
        "observed_at": [when and when.instant for when in whens],
        "observed_on": [when and when.first for when in whens],
        "observed_until": [
            when.last if when and when.last != when.first else None for when in whens
        ],
    }


def wrong_place(table: Table, index: int, column: str, cell: str, why: str) -> Fields:
    """Flags a row whose platform distrusts its place, and returns fields to use instead of it."""
    table.flag(table.rows[index], column, cell, f"{why}, so the report is off the map")
    return {"place_is_wrong": True}


def expert_fields(found: Identification, taxonomy: Taxonomy) -> Fields:
    """Returns the fields of an expert's identification, or an empty dict if it has no label."""
    if found.label is None:
        return {}
    return {
        "expert_subject": found.subject,
        "expert_label": found.label,
        "expert_species": found.species,
        "expert_taxon": found.detail(taxonomy),
    }


def reading_of(table: Table, kind: str, reports: ReportColumns, root: Root) -> Reading:
    """Turns a table's reports into a `Reading`, with one submission for each photo.

    A row without a photo becomes one submission too. `kind` says in words what the table was taken
    for.
    """
    problems = sorted(table.problems, key=attrgetter("row"))
    messages = {
        row: tuple(problem.message for problem in of_row)
        for row, of_row in groupby(problems, attrgetter("row"))
    }
    columns: Columns = {
        **reports.fields,
        "line": table.rows,
        "origin": [table.name] * len(table),
        "problems": [messages.get(row, ()) for row in table.rows],
    }
    files_by_row = [
        dict.fromkeys(photos) if len(photos) > 1 else photos or ("",) for photos in reports.photos
    ]
    for index in reports.set_aside:
        files_by_row[index] = ("",)
    files = list(chain.from_iterable(files_by_row))
    row_indexes: Sequence[int] = range(len(table))
    if len(files) > len(table):  # a row is repeated for each of its photos
        row_indexes = [index for index, photos in enumerate(files_by_row) for _ in photos]
        columns = {name: [values[i] for i in row_indexes] for name, values in columns.items()}
    columns |= _source_columns(files, map(reports.set_aside.get, row_indexes), root)
    form = f"{kind}, as {table.form}"
    arguments = (columns.get(name, repeat(default)) for name, default in _DEFAULTS.items())
    submissions = list(map(Submission, *arguments))
    return Reading(table.name, form, submissions, table.headers, problems, table.notes)


def _source_columns(
    files: list[str], set_aside: Iterable[tuple[Reason, str] | None], root: Root
) -> Columns:
    """Returns columns that give each file's source, or the reason why it is rejected.

    A URL counts as unreachable until it is downloaded.
    """
    sources: list[PhotoSource | None] = [None] * len(files)
    reasons: list[Reason | None] = [None] * len(files)
    details: list[str | None] = [None] * len(files)
    for index, (file, why) in enumerate(zip(files, set_aside, strict=True)):
        if not file:
            reasons[index], details[index] = why or _NO_PHOTO
        elif ":" in file and _URL.match(file):
            reasons[index], details[index] = _NOT_DOWNLOADED
        else:
            try:
                sources[index] = root.photo(path_inside(root, file))
            except UnusableError as error:
                reasons[index], details[index] = error.reason, error.detail
    return {"file": files, "source": sources, "rejection": reasons, "detail": details}


def export_reading(table: Table, kind: str, reports: Iterable[ReportRow], root: Root) -> Reading:
    """Turns the rows of a platform's export into a `Reading`.

    A row with too many or too few cells is rejected as corrupt.
    """

    def reject_if_shifted(report: ReportRow, row: int) -> ReportRow:
        """Returns the report, or a rejection if its cells may lie under the wrong headers."""
        if row not in table.shifted:
            return report
        # With its cells out of place, an absence could pass for a presence.
        identity = {name: report.fields[name] for name in ("platform", "report_id")}
        return ReportRow((), identity, (Reason.CORRUPT, "its row has too many or too few cells"))

    return reading_of(
        table, kind, ReportColumns.of(map(reject_if_shifted, reports, table.rows), len(table)), root
    )


@lru_cache(maxsize=256)
def licence_name(text: str | None) -> str | None:
    """Returns a Creative Commons licence in one spelling, such as CC-BY-NC-4.0.

    Any other text is returned as it is.
    """
    if not text or not (match := _CREATIVE_COMMONS.fullmatch(text)):
        return text
    terms, major, minor = match.groups()
    name = "CC0" if terms in ("0", "zero") else "CC-" + re.sub("[ _]", "-", terms.upper())
    return f"{name}-{major}.{minor}" if major else name


def revision_of(changed: When | None) -> int:
    """Returns a record's time of change as a revision: seconds since 1970, or 0 if unknown."""
    if changed is None:
        return 0
    return max(
        0, int((changed.instant or datetime.combine(changed.first, time(), UTC)).timestamp())
    )
