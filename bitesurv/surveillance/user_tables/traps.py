"""Reads the user's table of trap catches, and of the results of their pools."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.settings.tables import TableSource
from bitesurv.store.record.reference_schemas import TRAPS
from bitesurv.surveillance.user_tables.clues import Clue, among, check_one_kind, is_date
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.surveillance.user_tables.table_reader import DATE, YES_OR_NO, TableReader
from bitesurv.surveillance.user_tables.taxon_tables import DISEASE, TAXON_NAME, taxon_clues
from bitesurv.tabular import Column, Table
from bitesurv.tabular.dates import When
from bitesurv.tabular.spans import DAY, single_days

_NAMING = (
    Column("site", ("site_id",), fallbacks=("site_code", "site_name")),
    Column("trap", ("trap_id",), fallbacks=("trap_name", "trap_code", "plot_id")),
    Column("trap_number", fallbacks=("trap_no", "trap_num")),
    Column("trap_type", fallbacks=("trap_acronym",)),
)
_COLUMNS = (
    *_NAMING,
    Column("date", ("collected_on", "collection_date"), fallbacks=("collect_date", "event_date")),
    *DAY,
    Column("set_on", fallbacks=("set_date", "date_set")),
    Column("nights", ("trap_nights",)),
    Column("traps", fallbacks=("num_trap", "num_traps", "number_of_traps")),
    *TAXON_NAME,
    Column(
        "count",
        ("specimens", "pool_size", "mosquito_number", "num_mosquitos"),
        fallbacks=("num_count", "individual_count", "number_of_mosquitoes"),
    ),
    Column("pool", fallbacks=("pool_id", "pool_number", "pool_num")),
    Column("positive", ("result", "wnv_present")),
    DISEASE,
)
_RESULTS = (
    YES_OR_NO
    | dict.fromkeys(("positive", "pos", "confirmed", "detected"), True)
    | dict.fromkeys(("negative", "neg", "not detected"), False)
    | dict.fromkeys(("not tested", "untested", "pending", "inconclusive"))
)
_SAME_POINT_DEGREES = 0.0002  # This is about 20 metres. Some programmes jitter a trap's point.


def read_traps(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads what each trap caught, and whether the catch tested positive for a disease."""
    own = reader.open("traps", source, _COLUMNS, "count")
    table = own.table
    reader.check(own, *_clues(reader, own))
    check_one_kind(own, ("female", "females", "females - mixed"), ("male", "males"))
    whens = single_days(table) or []
    days = [when.last if when else None for when in whens]
    specimens, found = own.measures("count", 0, whole=True), reader.read_taxa(table)
    for row, count, name in zip(table.rows, specimens, table.words("taxon"), strict=True):
        if count and not name:
            table.flag(row, "taxon", "", "is empty, though the row's count is above 0")
    traps = _trap_names(table, days)
    catches = list(zip(traps, days, table.words("taxon"), specimens, strict=True))
    columns = {
        "label": [named.label for named in found],
        "species": [named.species for named in found],
        "taxon": [named.taxon for named in found],
        "trap": traps,
        "collected_on": days,
        "nights": _trap_nights(own, whens),
        "specimens": specimens,
        **_tests(reader, own, catches),
    }
    rows, used = reader.record_rows(TRAPS, own, columns, "specimens", prefer_points=True)
    return reader.tell(own, rows, used, _total_in_words(rows))


def _clues(reader: TableReader, own: OwnTable) -> list[Clue]:
    clues = taxon_clues(own, reader.diseases.taxonomy)
    if not (own.has("year", "month", "day") or own.has("year", "day_of_year") or _day_is_date(own)):
        clues.append(DATE)
    is_told_apart = own.has("latitude") or own.has("site") or own.has("trap_number")
    clues += [
        Clue(
            "trap",
            "(?:trap|trampa|station|plot)(?:id|no|num|code|name)?$",
            required=not is_told_apart,
        ),
        Clue("count", "count(?![ry])|num|total|abund|specimen|females|size"),
        Clue("positive", "result|positiv|pcr|teststatus", among(_RESULTS), required=False),
    ]
    if not own.has("set_on"):
        clues.append(Clue("nights", "nights|noches|duration|days$", required=False))
    return [*clues, reader.disease_clue(required=False)]


def _day_is_date(own: OwnTable) -> bool:
    return any(map(is_date, filter(None, own.table.words("day")[:10])))


def _trap_names(table: Table, days: Sequence[date | None]) -> list[str]:
    """Names each row's trap by all that tells traps apart: site, number, type and point."""
    named = [column.name for column in _NAMING if column.name in table.headers]
    parts = zip(*(table.ids(column.name) for column in _NAMING), strict=True)
    points = zip(table.latitudes("latitude"), table.longitudes("longitude"), strict=True)
    seen: dict[tuple[str, date | None], list[tuple[float, float]]] = {}
    names = []
    for row, each, day, (latitude, longitude) in zip(table.rows, parts, days, points, strict=True):
        name, number = " ".join(filter(None, each)), 0
        if latitude is not None and longitude is not None:
            point, earlier = (latitude, longitude), seen.setdefault((name, day), [])
            is_near = (math.dist(point, other) < _SAME_POINT_DEGREES for other in earlier)
            number = next((n for n, near in enumerate(is_near) if near), len(earlier))
            earlier += [point] * (number == len(earlier))
        elif not any(each[:3]):
            table.flag(row, named[0] if named else "trap", "", "is empty")
        names.append(f"{name} ({number + 1})" if number else name)
    return names


def _trap_nights(own: OwnTable, whens: Sequence[When | None]) -> list[float | None]:
    """Returns each row's nights times its traps. The nights are given, or lie between its dates."""
    table, result = own.table, list[float | None]()
    columns = own.measures("nights", 0.1, 366), own.measures("traps", 1), table.dates("set_on")
    for row, when, nights, traps, set_on in zip(table.rows, whens, *columns, strict=True):
        between = (when.last - (set_on or when).first).days if when else 0
        if set_on and between < 0:
            table.flag(row, "set_on", set_on.first, "is after the day of collection")
        result.append((nights or max(1, between)) * (traps or 1))
    return result


def _tests(
    reader: TableReader, own: OwnTable, catches: Sequence[tuple[object, ...]]
) -> dict[str, Sequence[object]]:
    """Returns each row's disease and result, and whether an earlier row has the same specimens.

    A pool has a row for each virus that it was tested for. Where pools have no ids, a catch's first
    row for one virus is the same pool as its first row for another.
    """
    table = own.table
    if own.has("positive") and not own.has("disease"):
        words = re.split(r"[\W_]+", table.headers["positive"])
        if named := next(filter(reader.disease_called, words), None):
            table.fill("disease", [named] * len(table))
            table.headers["disease"] = table.headers["positive"]
        else:
            table.notes.append("Each result is for the first disease that its taxon carries.")
    names, diseases = table.words("disease"), reader.read_diseases(table)
    results = table.choices("positive", _RESULTS)
    tests: Counter[object] = Counter()
    first_rows: dict[object, int] = {}
    repeats = []
    for index, (catch, id_, name) in enumerate(zip(catches, table.ids("pool"), names, strict=True)):
        tests[catch, name] += 1
        pool = catch, id_ or tests[catch, name]
        repeats.append(first_rows.setdefault(pool, index) != index)
        # A pool that was tested again for the same virus has one result, and a positive one wins.
        if (first := first_rows.setdefault((pool, name), index)) != index:
            results[first] = max(results[first], results[index], key=(None, False, True).index)
            results[index] = None
    if any(repeats):
        table.notes.append(f"{sum(repeats):,} rows are further tests of a pool, counted once.")
    positive = [
        None if name and not disease else result
        for result, name, disease in zip(results, names, diseases, strict=True)
    ]
    return {"disease": diseases, "positive": positive, "is_further_test": repeats}


def _total_in_words(rows: pa.Table) -> str:
    first_tests = rows.filter(~pc.field("is_further_test"))
    specimens = pc.sum(first_tests["specimens"], min_count=0).as_py()
    collections = rows.group_by(["region", "trap", "collected_on"]).aggregate([("nights", "max")])
    nights = pc.sum(collections["nights_max"], min_count=0).as_py()
    tested = rows.filter(pc.field("positive").is_valid() & (pc.field("specimens") > 0))
    pools = Counter(tested["disease"].to_pylist())
    positives = Counter(tested.filter(pc.field("positive"))["disease"].to_pylist())
    results = [
        f"{positives[disease]:,} of {count:,} pools positive" + f" for {disease}" * bool(disease)
        for disease, count in pools.most_common()
    ]
    caught = f"{specimens:,.0f} specimens in {nights:,.10g} trap nights"
    return "; ".join([caught, *(results or ["no pool has a result"])])
