"""Reads the user's table of human cases."""

import re

import pyarrow as pa

from bitesurv.settings.tables import TableSource
from bitesurv.store.record.reference_schemas import CASES
from bitesurv.surveillance.user_tables.clues import Clue, among, check_one_kind
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.surveillance.user_tables.table_reader import (
    NOT_KNOWN,
    YES_OR_NO,
    TableReader,
    days_covered,
    sums_in_words,
    time_clues,
)
from bitesurv.surveillance.user_tables.taxon_tables import DISEASE
from bitesurv.tabular import Column
from bitesurv.tabular.cells import Cell, comparable
from bitesurv.tabular.spans import SPAN, TIME_COLUMNS

_COUNTS = (
    Column("cases", ("count", "new_cases", "case_count")),
    Column("local_cases", ("autochthonous_cases", "locally_acquired_cases")),
    Column("imported_cases", ("travel_cases", "travel_associated_cases")),
)
_COUNT_NAMES = [column.name for column in _COUNTS]
_IMPORTED = (
    YES_OR_NO
    | dict.fromkeys(("imported", "travel", "travel-associated"), True)
    | dict.fromkeys(("local", "autochthonous", "locally acquired"), False)
)
_PEOPLE = ("human", "humans", "people", "person")
_ANIMALS = [
    f"{animal}{plural}"
    for animal in ("bird", "horse", "equid", "equine", "mosquito", "animal", "dog", "veterinary")
    for plural in ("", "s", "es")
]
_WITH_YEAR = re.compile(r"(\D*)((?:19|20)\d\d)(\D*)")


def read_cases(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads counts of human cases, by region, disease and span of days."""
    columns = [*SPAN, DISEASE, *_COUNTS, Column("imported", ("origin",))]
    own = reader.open("cases", source, columns, *_COUNT_NAMES)
    table = own.table
    is_wide = table.headers.keys().isdisjoint([*TIME_COLUMNS, *_COUNT_NAMES]) and _stack_years(own)
    clues = [*([] if is_wide else time_clues(own, *_COUNT_NAMES)), reader.disease_clue()]
    if not (is_split := own.has("local_cases") or own.has("imported_cases")):
        origin = "origin|import|travel|autoc|locally"
        clues += [Clue("cases", "case|caso|casi|falle|count(?![ry])|total")]
        clues += [Clue("imported", origin, among(_IMPORTED), required=False)]
    reader.check(own, *clues)
    check_one_kind(own, _PEOPLE, _ANIMALS)
    counts = (
        _by_origin(own)
        if is_split
        else {
            "cases": own.measures("cases", 0, whole=True),
            "imported": table.choices("imported", _IMPORTED | NOT_KNOWN),
        }
    )
    table.require("disease")
    parsed = {**days_covered(own), "disease": reader.read_diseases(table), **counts}
    rows, used = reader.record_rows(CASES, own, parsed, "cases", "disease")
    return reader.tell(own, rows, used, _total_in_words(rows))


def _stack_years(own: OwnTable) -> bool:
    """Gives each year a row, if the table has a column of cases for each. Says whether it has."""
    matches = {at: _WITH_YEAR.fullmatch(comparable(text)) for at, text in own.unexplained.items()}
    years = {at: match for at, match in matches.items() if match}
    if len(years) < 2 or len({match.group(1, 3) for match in years.values()}) > 1:
        return False
    table, rows = own.table, range(len(own.table))
    cases: list[Cell] = [table.all_cells[at][index] for index in rows for at in years]
    first, *_, last = (own.unexplained[at] for at in years)
    table.take([index for index in rows for _ in years])
    table.fill("year", [match[2] for _ in rows for match in years.values()])
    table.fill("cases", cases)
    table.positions |= {f"cases in {match[2]}": at for at, match in years.items()}
    table.notes.append(f"The columns from {first!r} to {last!r} each hold one year's cases.")
    return True


def _by_origin(own: OwnTable) -> dict[str, list[float | None] | list[bool | None]]:
    """Splits each row into its local cases, its imported ones, and the rest of its total."""
    table, counts = own.table, list[float | None]()
    columns = (own.measures(name, 0, whole=True) for name in _COUNT_NAMES)
    for row, total, local, imported in zip(table.rows, *columns, strict=True):
        rest = None if total is None else total - (local or 0) - (imported or 0)
        if rest and rest < 0:
            table.flag(row, "cases", f"{total:g}", "is less than the local and imported cases")
        is_covered = rest == 0 and (local, imported) != (None, None)
        counts += [local, imported, None if is_covered else rest]
    origins: list[bool | None] = [False, True, None] * len(table)
    table.take([index for index in range(len(table)) for _ in range(3)])
    return {"cases": counts, "imported": origins}


def _total_in_words(rows: pa.Table) -> str:
    diseases, cases, imported = (rows[n].to_pylist() for n in ("disease", "cases", "imported"))
    total = sums_in_words((f"cases of {name}", n) for name, n in zip(diseases, cases, strict=True))
    origins = sums_in_words(
        ("imported" if is_imported else "local", count)
        for is_imported, count in zip(imported, cases, strict=True)
        if is_imported is not None
    )
    return f"{total}; {origins}" if origins else total
