"""Decides which row of a user's table applies to a region: its own, or else its wider area's."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bitesurv.store.record.reference_schemas import TEMPERATURES
from bitesurv.surveillance.regions.gazetteer import Place
from bitesurv.tabular import Table

Days = NDArray[np.int32]

NO_DATA, ABSENT, INTRODUCED, ESTABLISHED = "no_data", "absent", "introduced", "established"
STATUSES = (NO_DATA, ABSENT, INTRODUCED, ESTABLISHED)
"""The statuses, from the weakest to the strongest. A pathogen that circulates is established."""

_EPOCH = date(1970, 1, 1).toordinal()  # Arrow counts days from this date.
_FAR = 10**7  # This many days from the epoch is before or after any real date.


class Statement(NamedTuple):
    """A row of the user's table of pathogens or ranges: the status of something in a place."""

    row: int
    place: Place
    subject: str
    """A disease or a taxon."""
    status: str | None
    """This is None for an empty cell. Unlike "unknown", that does not override the wider area."""
    is_unlisted_species: bool = False
    """Whether the row is about a species that the taxa don't list. `subject` is then its genus."""


class TemperatureRow(NamedTuple):
    """A row of temperatures."""

    row: int
    place: Place
    first_day: date
    last_day: date
    celsius: float


def statuses(
    table: Table,
    statements: Sequence[Statement],
    lineage: Callable[[str], list[str]] = lambda subject: [subject],
) -> dict[tuple[str, str], str]:
    """Returns one status for each region and subject, and flags rows that contradict each other.

    A wider area's status applies to each of its regions, as far as the region's own rows allow.
    `lineage` gives a subject and the taxa above it.
    """
    alike: dict[tuple[str, bool, str], list[Statement]] = defaultdict(list)
    for statement in statements:
        alike[statement.place.name, statement.place.is_area, statement.subject].append(statement)

    own: dict[tuple[str, str], str] = {}
    for (region, is_area, subject), group in alike.items():
        if not is_area and (status := _strongest_status(table, group)):
            own[region, subject] = status

    found: dict[tuple[str, str], str] = {}
    for (name, is_area, subject), group in alike.items():
        status = _strongest_status(table, group) if is_area else own.get((name, subject))
        # An unlisted species can only add to what is known of its genus.
        of_unlisted = (
            statement.status
            for statement in group
            if statement.is_unlisted_species and statement.status
        )
        status = max([status or NO_DATA, *of_unlisted], key=STATUSES.index)
        for region in group[0].place.members or [name]:
            own_statuses = (own.get((region, taxon)) for taxon in lineage(subject) if is_area)
            held = _limit_by_own_status(status, next(filter(None, own_statuses), None))
            found[region, subject] = max(
                held, found.get((region, subject), NO_DATA), key=STATUSES.index
            )
    return dict(sorted(found.items()))


def _limit_by_own_status(of_area: str, own: str | None) -> str:
    """Returns a region's status, given its wider area's and its own for the subject or its genus.

    The region's own "absent" or "no data" wins. Its own presence only caps the area's status, since
    a genus being there does not say which of its species are.
    """
    if own in (INTRODUCED, ESTABLISHED):
        return min(of_area, own, key=STATUSES.index)
    return own or of_area


def _strongest_status(table: Table, group: Sequence[Statement]) -> str | None:
    """Returns the strongest status in rows about one place and subject, and flags weaker rows.

    A row may be weaker without a flag only if it says "unknown" or is about a single point.
    """
    stated = [
        statement for statement in group if statement.status and not statement.is_unlisted_species
    ]
    if not stated:
        return None
    strongest = max(stated, key=lambda statement: STATUSES.index(statement.status))
    for statement in stated:
        if not statement.place.is_point and statement.status not in (NO_DATA, strongest.status):
            fault = (
                f"has another status for {statement.subject} in row {strongest.row}. Keep one row"
            )
            table.flag(statement.row, "region", statement.place.name, fault)
    return strongest.status


def area_totals(table: Table, places: Sequence[Place | None]) -> dict[int, str]:
    """Returns the rows that are a wider area's total, each with the name of that area.

    Such a row is a total if some of the area's regions have rows of their own. Any other row about
    a wider area is flagged.
    """
    with_rows = {place.name for place in places if place and not place.is_area}
    found = {}
    for row, place in zip(table.rows, places, strict=True):
        if place and place.is_area:
            if with_rows.isdisjoint(place.members):
                fault = "is a wider area, and this table needs single regions"
                table.flag(row, "region", place.name, fault)
            else:
                found[row] = place.name
    return found


def first_disagreement(
    readings: Sequence[TemperatureRow],
) -> tuple[TemperatureRow, TemperatureRow] | None:
    """Returns the first two rows that give one place different temperatures for the same days."""
    seen: dict[tuple[str, bool, date, date], TemperatureRow] = {}
    for reading in readings:
        _, place, first_day, last_day, celsius = reading
        if not place.is_point:
            earlier = seen.setdefault((place.name, place.is_area, first_day, last_day), reading)
            if earlier.celsius != celsius:
                return earlier, reading
    return None


def temperatures(readings: Sequence[TemperatureRow], *, are_normals: bool) -> pa.Table:
    """Returns the record's table of temperatures, in which every row is about a single region.

    A region keeps its own rows, and takes its wider area's for the days that those don't cover.
    """
    first = np.array([reading.first_day.toordinal() - _EPOCH for reading in readings], np.int32)
    last = np.array([reading.last_day.toordinal() - _EPOCH for reading in readings], np.int32)
    celsius = np.array([reading.celsius for reading in readings])
    own: dict[str, list[int]] = defaultdict(list)
    of_areas: dict[Place, list[int]] = defaultdict(list)
    for index, reading in enumerate(readings):
        (of_areas[reading.place] if reading.place.is_area else own[reading.place.name]).append(
            index
        )

    parts = [(region, first[rows], last[rows], celsius[rows]) for region, rows in own.items()]
    for area, rows in of_areas.items():
        starts, ends, degrees = first[rows], last[rows], celsius[rows]
        for region in area.members:
            gap_first, gap_last = _gaps(first[own[region]], last[own[region]])
            row, gap = _overlaps(starts, ends, gap_first, gap_last)
            days = np.maximum(starts[row], gap_first[gap]), np.minimum(ends[row], gap_last[gap])
            parts.append((region, *days, degrees[row]))
    batches = (
        pa.record_batch(
            [pa.repeat(region, size), *columns, pa.repeat(are_normals, size)],
            schema=TEMPERATURES.schema,
        )
        for region, *columns in parts
        for size in [len(columns[0])]
    )
    return pa.Table.from_batches(batches, TEMPERATURES.schema).combine_chunks()


def _gaps(first: Days, last: Days) -> tuple[Days, Days]:
    """Returns the first and last days of the stretches that none of these spans covers, in
    order."""
    order = np.argsort(first)
    starts = np.insert(np.maximum.accumulate(last[order]) + 1, 0, -_FAR)
    ends = np.insert(first[order] - 1, len(first), _FAR)
    return starts[starts <= ends], ends[starts <= ends]


def _overlaps(
    first: Days, last: Days, gap_first: Days, gap_last: Days
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns the index of the span and of the gap, for each such pair that shares a day."""
    earliest = np.searchsorted(gap_last, first)
    counts = np.searchsorted(gap_first, last, side="right") - earliest
    span = np.repeat(np.arange(len(first)), counts)
    return span, earliest[span] + np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
