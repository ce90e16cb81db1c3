"""Reads the user's tables of effort, populations, pathogens and ranges.

If any row has a fault, the whole table is refused.
"""

from collections.abc import Mapping

import pyarrow as pa

from bitesurv.settings.tables import TableSource
from bitesurv.store.record.reference_schemas import EFFORT, PATHOGENS, POPULATIONS, RANGES
from bitesurv.surveillance.user_tables import precedence
from bitesurv.surveillance.user_tables.clues import Clue, among
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.surveillance.user_tables.precedence import (
    ABSENT,
    ESTABLISHED,
    INTRODUCED,
    NO_DATA,
    Statement,
)
from bitesurv.surveillance.user_tables.table_reader import (
    NOT_KNOWN,
    YES_OR_NO,
    TableReader,
    days_covered,
    sums_in_words,
    time_clues,
)
from bitesurv.surveillance.user_tables.taxon_tables import DISEASE, TAXON_NAME, taxon_clues
from bitesurv.tabular import Column
from bitesurv.tabular.spans import SPAN

_PRESENT = {
    word: ESTABLISHED if present else ABSENT
    for word, present in (YES_OR_NO | {"present": True, "absent": False}).items()
} | dict.fromkeys((*NOT_KNOWN, "no records", "outside scope"), NO_DATA)
_CIRCULATES = _PRESENT | dict.fromkeys(("circulates", "circulating", "endemic"), ESTABLISHED)
_RANGE = (
    _PRESENT
    | {"established": ESTABLISHED, "native": ESTABLISHED, "introduced": INTRODUCED}
    # The CDC calls a tick "reported" where too few were found to call it established.
    | {"reported": INTRODUCED}
    | {
        f"{how} absent": ABSENT
        for how in ("observed", "obs.", "confirmed", "anticipated", "antic.")
    }
)


def read_effort(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads the user's own measure of sampling effort, by region and span of days."""
    effort = Column("effort", ("sampling_effort", "se_expected"))
    own = reader.open("effort", source, [*SPAN, effort], "effort")
    reader.check(own, *time_clues(own, "effort"), Clue("effort", "effort|visit|user|hour"))
    columns = {**days_covered(own), "effort": own.measures("effort", 0)}
    rows, used = reader.record_rows(EFFORT, own, columns, "effort")
    return reader.tell(own, rows, used, f"an effort of {sum(rows['effort'].to_pylist()):,.1f}")


def read_populations(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads each region's number of inhabitants. A region may have only one such number."""
    population = Column("population", ("pop", "inhabitants"))
    own = reader.open("populations", source, [population], "population")
    reader.check(own, Clue("population", "pop|pobla|habit|einwohner|people|residents"))
    table, people = own.table, own.measures("population", 1, whole=True)
    given: dict[str, tuple[int, float]] = {}
    for row, place, count in zip(table.rows, reader.single_regions(table), people, strict=True):
        if place and count:
            first_row, first = given.setdefault(place.name, (row, count))
            if first != count or (place.is_point and first_row != row):
                fault = f"has more than one population: see row {first_row}. Keep one row"
                table.flag(row, "region", place.name, fault)
    own.raise_problems()
    rows = POPULATIONS.rows({"region": name, "population": n} for name, (_, n) in given.items())
    total = f"{sum(count for _, count in given.values()):,.0f} people"
    return reader.tell(own, rows, [row for row, _ in given.values()], total)


def read_pathogens(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads whether each disease's pathogen circulates in each region."""
    own = reader.open("pathogens", source, [DISEASE, Column("status", ("circulates",))], "disease")
    reader.check(own, reader.disease_clue(), _status_clue(own, _CIRCULATES, "circulates"))
    table = own.table
    table.require("disease")
    columns = reader.gazetteer.locate(table), reader.read_diseases(table)
    statements = [
        Statement(row, place, disease, status)
        for row, place, disease, status in zip(
            table.rows, *columns, _read_statuses(own, _CIRCULATES), strict=True
        )
        if place and disease
    ]
    statuses = precedence.statuses(table, statements)
    own.raise_problems()
    rows = PATHOGENS.rows(
        {"region": region, "disease": disease, "circulates": status == ESTABLISHED}
        for (region, disease), status in statuses.items()
        if status != NO_DATA
    )
    total = _statuses_in_words(statements).replace(ESTABLISHED, "circulates")
    return reader.tell(own, rows, [each.row for each in statements if each.status], total)


def read_ranges(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads where each taxon is already known to be established, introduced or absent."""
    own = reader.open("ranges", source, [*TAXON_NAME, Column("status", ("present",))], "taxon")
    taxonomy, table = reader.diseases.taxonomy, own.table
    reader.check(own, *taxon_clues(own, taxonomy), _status_clue(own, _RANGE, ESTABLISHED))
    found = reader.read_taxa(table)
    table.require("taxon")
    columns = reader.gazetteer.locate(table), found, _read_statuses(own, _RANGE)
    statements = [
        Statement(row, place, named.taxon, status, is_unlisted_species=bool(named.problem))
        for row, place, named, status in zip(table.rows, *columns, strict=True)
        # The absence of an unlisted species says nothing about its genus.
        if place and named.taxon and (not named.problem or status in (ESTABLISHED, INTRODUCED))
    ]
    statuses = precedence.statuses(table, statements, taxonomy.lineage)
    own.raise_problems()
    names = {named.taxon: {"label": named.label, "species": named.species} for named in found}
    rows = RANGES.rows(
        {"region": region, "taxon": taxon, "status": status, **names[taxon]}
        | {"known": status in (ESTABLISHED, INTRODUCED)}
        for (region, taxon), status in statuses.items()
    )
    used = [each.row for each in statements if each.status]
    return reader.tell(own, rows, used, _statuses_in_words(statements))


def _status_clue(own: OwnTable, meanings: Mapping[str, str], of_a_list: str) -> Clue:
    """Returns the clue to a status. Only a bare list, with no other column, may do without one."""
    header = "status|presen|estado|statut|occurr"
    return Clue("status", header, among(meanings), bool(own.unexplained), of_a_list)


def _read_statuses(own: OwnTable, meanings: Mapping[str, str]) -> list[str | None]:
    """Returns each row's status. A table with no such column is a list of what is established."""
    if own.has("status"):
        return own.table.choices("status", meanings)
    own.table.notes.append("With no `status`, it is read as a list of what is there.")
    return [ESTABLISHED] * len(own.table)


def _statuses_in_words(statements: list[Statement]) -> str:
    return sums_in_words(((each.status or NO_DATA).replace("_", " "), 1) for each in statements)
