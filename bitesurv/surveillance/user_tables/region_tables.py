"""Reads the user's tables that give facts by region, such as cases and trap catches.

If any row has a fault, the whole table is refused.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings
from bitesurv.store.record import reference_schemas
from bitesurv.store.record.table import RecordTable
from bitesurv.surveillance.regions.gazetteer import PLACE, Gazetteer, Place
from bitesurv.surveillance.user_tables import precedence
from bitesurv.surveillance.user_tables.precedence import (
    ABSENT,
    ESTABLISHED,
    INTRODUCED,
    NO_DATA,
    Statement,
)
from bitesurv.surveillance.user_tables.taxon_tables import DISEASE, TAXON, identify_taxa
from bitesurv.tabular import Column, Table, read_table
from bitesurv.tabular.spans import SPAN, spans
from bitesurv.taxonomy import Diseases, Identification
from bitesurv.taxonomy.words import key

YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)

_IMPORTED = YES_OR_NO | {"imported": True, "travel": True, "local": False, "autochthonous": False}
_POSITIVE = YES_OR_NO | {"positive": True, "pos": True, "negative": False, "neg": False}
_NOT_KNOWN = dict.fromkeys(("unknown", "no data"))
_PRESENT = {
    word: ESTABLISHED if present else ABSENT
    for word, present in (YES_OR_NO | {"present": True, "absent": False}).items()
} | dict.fromkeys(_NOT_KNOWN, NO_DATA)
_CIRCULATES = _PRESENT | dict.fromkeys(("circulates", "circulating", "endemic"), ESTABLISHED)
_RANGE = _PRESENT | {"established": ESTABLISHED, "native": ESTABLISHED, "introduced": INTRODUCED}
_TEMPERATURE = ("temperature", "temp", "tavg", "tmean", "mean_temperature")


@dataclass(frozen=True)
class TableReader:
    """Reads each of the user's tables about regions into the form in which it is stored.

    Each public method is named after its setting under [surveillance.tables].
    """

    gazetteer: Gazetteer
    diseases: Diseases
    settings: IntakeSettings
    notify: Callable[[str], object]

    def temperatures(self, path: Path) -> pa.Table:
        """Reads mean temperatures, given in °C or °F, into °C by region and span of days."""
        table = self._open(
            path,
            *SPAN,
            Column("temperature", (*_TEMPERATURE, "temperature_c", "temp_c"), required=False),
            Column("temperature_f", tuple(f"{name}_f" for name in _TEMPERATURE), required=False),
        )
        if "temperature" in table.headers:
            celsius = table.numbers("temperature", -70, 50)
        elif "temperature_f" in table.headers:
            degrees = table.numbers("temperature_f", -94, 122)
            celsius = [None if value is None else (value - 32) / 1.8 for value in degrees]
        else:
            raise InputError(f"{path} needs a column `temperature` in °C, or `temperature_f`.")
        days, places = spans(table), self.gazetteer.locate(table)
        table.raise_problems()
        readings = [
            precedence.TemperatureRow(row, place, first, last, value)
            for row, place, (first, last), value in zip(
                table.rows, places, days, celsius, strict=True
            )
            if place and first and last and value is not None
        ]
        if rows := precedence.first_disagreement(readings):
            self.notify(
                f"{table.name}: rows {rows[0].row} and {rows[1].row} give {rows[0].place.name!r} "
                "two temperatures for the same days. Such rows all count, as weather stations do."
            )
        return precedence.temperatures(readings)

    def effort(self, path: Path) -> pa.Table:
        """Reads the user's own measure of sampling effort, by region and span of days."""
        table = self._open(path, *SPAN, Column("effort", ("sampling_effort", "se_expected")))
        columns = _span_columns(table) | {"effort": table.numbers("effort", 0)}
        return self._as_record_rows(reference_schemas.EFFORT, table, columns, "effort")

    def cases(self, path: Path) -> pa.Table:
        """Reads counts of human cases, by region, disease and span of days."""
        table = self._open(
            path,
            *SPAN,
            DISEASE,
            Column("cases", ("count", "new_cases", "case_count")),
            Column("imported", ("origin",), required=False),
        )
        table.require("disease")
        columns = _span_columns(table) | {
            "disease": self._read_diseases(table),
            "cases": table.numbers("cases", 0, whole=True),
            "imported": table.choices("imported", _IMPORTED | _NOT_KNOWN),
        }
        return self._as_record_rows(reference_schemas.CASES, table, columns, "cases", "disease")

    def populations(self, path: Path) -> pa.Table:
        """Reads each region's number of inhabitants. A region may have only one such number."""
        table = self._open(path, Column("population", ("pop", "inhabitants")))
        people, places = table.numbers("population", 1, whole=True), self._single_regions(table)
        given: dict[str, tuple[int, float]] = {}
        for row, place, count in zip(table.rows, places, people, strict=True):
            if place and count:
                first_row, first = given.setdefault(place.name, (row, count))
                if first != count or (place.is_point and first_row != row):
                    fault = f"has more than one population: see row {first_row}. Keep one row"
                    table.flag(row, "region", place.name, fault)
        table.raise_problems()
        return reference_schemas.POPULATIONS.rows(
            {"region": region, "population": count} for region, (_, count) in given.items()
        )

    def pathogens(self, path: Path) -> pa.Table:
        """Reads whether each disease's pathogen circulates in each region."""
        table = self._open(path, DISEASE, Column("status", ("circulates",), required=False))
        table.require("disease")
        columns = (
            self.gazetteer.locate(table),
            self._read_diseases(table),
            _read_statuses(table, _CIRCULATES),
        )
        statements = [
            Statement(row, place, disease, status)
            for row, place, disease, status in zip(table.rows, *columns, strict=True)
            if place and disease
        ]
        statuses = precedence.statuses(table, statements)
        table.raise_problems()
        return reference_schemas.PATHOGENS.rows(
            {"region": region, "disease": disease, "circulates": status == ESTABLISHED}
            for (region, disease), status in statuses.items()
            if status != NO_DATA
        )

    def ranges(self, path: Path) -> pa.Table:
        """Reads where each taxon is already known to be established, introduced or absent."""
        table = self._open(path, TAXON, Column("status", ("present",), required=False))
        table.require("taxon")
        found = self._read_taxa(table)
        columns = self.gazetteer.locate(table), found, _read_statuses(table, _RANGE)
        statements = [
            Statement(row, place, named.taxon, status, is_unlisted_species=bool(named.problem))
            for row, place, named, status in zip(table.rows, *columns, strict=True)
            # The absence of an unlisted species says nothing about its genus.
            if place and named.taxon and (not named.problem or status in (ESTABLISHED, INTRODUCED))
        ]
        statuses = precedence.statuses(table, statements, self.diseases.taxonomy.lineage)
        table.raise_problems()
        names = {named.taxon: {"label": named.label, "species": named.species} for named in found}
        return reference_schemas.RANGES.rows(
            {"region": region, "taxon": taxon, "status": status, **names[taxon]}
            | {"known": status in (ESTABLISHED, INTRODUCED)}
            for (region, taxon), status in statuses.items()
        )

    def traps(self, path: Path) -> pa.Table:
        """Reads what each trap caught, and whether the catch tested positive for a disease."""
        table = self._open(
            path,
            Column("trap", ("trap_id", "site", "site_id")),
            Column("date", ("collected_on", "collection_date")),
            TAXON,
            Column("count", ("specimens", "pool_size", "mosquito_number", "num_mosquitos")),
            Column("nights", ("trap_nights",), required=False),
            Column("positive", ("result", "wnv_present"), required=False),
            Column("disease", DISEASE.aliases, required=False),
        )
        table.require("trap", "date", "count")
        whens = table.dates("date")
        nights = table.numbers("nights", 0.1, 366)
        specimens = table.numbers("count", 0, whole=True)
        for row, count, name in zip(table.rows, specimens, table.words("taxon"), strict=True):
            if count and not name:
                table.flag(row, "taxon", "", "is empty, though the row's count is above 0")
        tested_for = self._read_diseases(table)
        results = table.choices("positive", _POSITIVE | {"not tested": None})
        found = self._read_taxa(table)
        columns = {
            "label": [named.label for named in found],
            "species": [named.species for named in found],
            "taxon": [named.taxon for named in found],
            "trap": table.ids("trap"),
            "collected_on": [when.last if when else None for when in whens],
            "nights": [
                given or (max(1, (when.last - when.first).days) if when else None)
                for given, when in zip(nights, whens, strict=True)
            ],
            "specimens": specimens,
            "disease": tested_for,
            "positive": [
                None if named and not known else result
                for result, named, known in zip(
                    results, table.words("disease"), tested_for, strict=True
                )
            ],
        }
        return self._as_record_rows(
            reference_schemas.TRAPS, table, columns, "specimens", prefer_points=True
        )

    def _read_diseases(self, table: Table) -> list[str | None]:
        """Returns each row's disease, or None if it names none that the table of diseases has.

        An unknown disease gets a note and is no fault, since a health agency's table holds many
        that no vector carries.
        """
        spellings, names = self.diseases.spellings(), table.words("disease")
        known = {name: spellings.get(key(name).replace(" ", "")) for name in set(names) if name}
        if unknown := sorted(name for name, disease in known.items() if not disease):
            self.notify(
                f"{table.name}: left out what it says of {', '.join(map(repr, unknown[:10]))}. "
                f"The table of diseases has {', '.join(self.diseases.names)}."
            )
        return [known[name] if name else None for name in names]

    def _read_taxa(self, table: Table) -> list[Identification]:
        """Returns each row's taxon. An unlisted species counts as its genus, with a note."""
        found = identify_taxa(table, self.diseases.taxonomy)
        unlisted = {
            name: named
            for name, named in zip(table.words("taxon"), found, strict=True)
            if named.label and named.problem
        }
        for name, named in list(unlisted.items())[:10]:
            self.notify(f"{table.name}: {name!r} {named.problem}.")
        return found

    def _open(self, path: Path, *columns: Column) -> Table:
        """Reads a file with these columns, and with those that say where each row is."""
        return read_table(path, [*PLACE, *columns], self.settings)

    def _single_regions(self, table: Table, *, prefer_points: bool = False) -> list[Place | None]:
        """Returns each row's region for a table of counts, or None for a row about a wider area.

        A wider area's count is a total, which can't be shared out among its regions.
        """
        places = self.gazetteer.locate(table, prefer_points=prefer_points)
        if totals := precedence.area_totals(table, places):
            row, area = next(iter(totals.items()))
            self.notify(
                f"{table.name}: left out the totals of wider areas, whose regions have rows of "
                f"their own: row {row} ({area!r})"
                + (f" and {len(totals) - 1:,} more." if len(totals) > 1 else ".")
            )
            table.totals.update(totals)
        return [None if place and place.is_area else place for place in places]

    def _as_record_rows(
        self,
        record: RecordTable,
        table: Table,
        columns: Mapping[str, Any],
        *measures: str,
        prefer_points: bool = False,
    ) -> pa.Table:
        """Adds each row's region to the parsed `columns`, and returns them as rows of `record`.

        Raises `InputError` if any row was flagged. A row that lacks one of the `measures` says
        nothing, and is left out.
        """
        places = self._single_regions(table, prefer_points=prefer_points)
        table.raise_problems()
        regions = [place and place.name for place in places]
        rows = pa.table({"region": regions, **columns}, schema=record.schema)
        for name in ("region", *measures):
            rows = rows.filter(rows[name].is_valid())
        return rows


def _span_columns(table: Table) -> dict[str, Sequence[object]]:
    """Returns the columns `first_day` and `last_day`: the days that each row covers."""
    days = spans(table)
    return {"first_day": [first for first, _ in days], "last_day": [last for _, last in days]}


def _read_statuses(table: Table, meanings: Mapping[str, str]) -> list[str | None]:
    """Returns each row's status. A table with no such column is a list of what is established."""
    if "status" in table.headers:
        return table.choices("status", meanings)
    return [ESTABLISHED] * len(table)
