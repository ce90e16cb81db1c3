"""Which row of a user's table holds for a region: its own, or else its wider area's."""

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
"""From the weakest to the strongest. A pathogen that circulates is established."""

_EPOCH = date(1970, 1, 1).toordinal()  # Arrow counts days from it
_FAR = 10**7  # days: before and after any date


class Statement(NamedTuple):
    """A row of pathogens or ranges."""

    row: int
    place: Place
    subject: str
    """A disease or a taxon."""
    status: str | None
    """None for an empty cell, which is not the place's word as "unknown" is."""
    of_a_part: bool = False
    """It is about an unlisted species, and `subject` is the genus."""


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
    """One status for each region and subject. Flags the rows that contradict each other."""
    alike: dict[tuple[str, bool, str], list[Statement]] = defaultdict(list)
    for said in statements:
        alike[said.place.name, said.place.is_area, said.subject].append(said)

    own: dict[tuple[str, str], str] = {}
    for (region, is_area, subject), group in alike.items():
        if not is_area and (status := _agreed(table, group)):
            own[region, subject] = status

    found: dict[tuple[str, str], str] = {}
    for (name, is_area, subject), group in alike.items():
        status = _agreed(table, group) if is_area else own.get((name, subject))
        # An unlisted species can only add to what is known of its genus.
        parts = (said.status for said in group if said.of_a_part and said.status)
        status = max([status or NO_DATA, *parts], key=STATUSES.index)
        for region in group[0].place.members or [name]:
            words = (own.get((region, taxon)) for taxon in lineage(subject) if is_area)
            held = _bounded(status, next(filter(None, words), None))
            found[region, subject] = max(
                held, found.get((region, subject), NO_DATA), key=STATUSES.index
            )
    return dict(sorted(found.items()))


def _bounded(of_area: str, own: str | None) -> str:
    """A region's word on a subject or its genus wins. That a genus is there names no species."""
    if own in (INTRODUCED, ESTABLISHED):
        return min(of_area, own, key=STATUSES.index)
    return own or of_area


def _agreed(table: Table, group: Sequence[Statement]) -> str | None:
    """The strongest status. Only "unknown", or a row about one point, may be weaker."""
    stated = [said for said in group if said.status and not said.of_a_part]
    if not stated:
        return None
    strongest = max(stated, key=lambda said: STATUSES.index(said.status))
    for said in stated:
        if not said.place.is_point and said.status not in (NO_DATA, strongest.status):
            fault = f"has another status for {said.subject} in row {strongest.row}. Keep one row"
            table.flag(said.row, "region", said.place.name, fault)
    return strongest.status


def totals(table: Table, places: Sequence[Place | None]) -> dict[int, str]:
    """Each row of a wider area whose regions have rows of their own. Flags other areas' rows."""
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
    """Two rows that name one place and the same days, and differ."""
    seen: dict[tuple[str, bool, date, date], TemperatureRow] = {}
    for reading in readings:
        _, place, first_day, last_day, celsius = reading
        if not place.is_point:
            other = seen.setdefault((place.name, place.is_area, first_day, last_day), reading)
            if other.celsius != celsius:
                return other, reading
    return None


def temperatures(readings: Sequence[TemperatureRow]) -> pa.Table:
    """Each region's own rows, and its wider area's cut to the days that those leave."""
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
        pa.record_batch([pa.repeat(region, len(columns[0])), *columns], schema=TEMPERATURES.schema)
        for region, *columns in parts
    )
    return pa.Table.from_batches(batches, TEMPERATURES.schema).combine_chunks()


def _gaps(first: Days, last: Days) -> tuple[Days, Days]:
    """The runs of days that none of these spans covers, in order."""
    order = np.argsort(first)
    starts = np.insert(np.maximum.accumulate(last[order]) + 1, 0, -_FAR)
    ends = np.insert(first[order] - 1, len(first), _FAR)
    return starts[starts <= ends], ends[starts <= ends]


def _overlaps(
    first: Days, last: Days, gap_first: Days, gap_last: Days
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions of each span and gap that share a day."""
    earliest = np.searchsorted(gap_last, first)
    counts = np.searchsorted(gap_first, last, side="right") - earliest
    span = np.repeat(np.arange(len(first)), counts)
    return span, earliest[span] + np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
