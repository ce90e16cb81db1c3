"""Reads what the user's tables about regions have in common: places, days, taxa and diseases."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.settings.night import IntakeSettings
from bitesurv.settings.tables import TableSource
from bitesurv.store.record.table import RecordTable
from bitesurv.surveillance.regions.gazetteer import PLACE, Gazetteer, Place
from bitesurv.surveillance.user_tables import precedence
from bitesurv.surveillance.user_tables.clues import Clue, check_columns, is_date
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.surveillance.user_tables.taxon_tables import identify_taxa
from bitesurv.tabular import Column, Table
from bitesurv.tabular.headers import candidate_positions
from bitesurv.tabular.spans import TIME_COLUMNS, WeeklyDatesError, spans
from bitesurv.taxonomy import Diseases, Identification
from bitesurv.taxonomy.words import key

YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
NOT_KNOWN = dict.fromkeys(("unknown", "no data"))
DATE = Clue("date", "date|fecha|datum|^data|time$", is_date)
YEAR = Clue("year", "year|^ano$|annee|jahr", re.compile(r"(19|20)\d\d").fullmatch, example=2024)

_POINT = {"latitude": "^lat|latitud|lat$|^breite", "longitude": "^lo?ng|^lon|longitud|lon$|^lange"}
_REGION = "region|count(?:y|ry)|cty|district|provinc|municip|state|city|adm|nuts|fips|place"
_MONTH = "^m[eo]s$|month|^mois|^mm$"
_WEEKS = {"week", "iso_week", "mmwr_week"}
_YEARS = {"year", "iso_year", "mmwr_year"}


@dataclass(frozen=True)
class TableReader:
    """The regions, taxa and diseases that tables are read against, and where messages go."""

    gazetteer: Gazetteer
    diseases: Diseases
    settings: IntakeSettings
    notify: Callable[[str], object]
    summarise: Callable[[str], object] = lambda lines: None

    def open(
        self, setting: str, source: TableSource, columns: Sequence[Column], *marks: str
    ) -> OwnTable:
        """Reads a file with these columns, and with those that say where each row is."""
        own = OwnTable.open(setting, source, self.settings, [*PLACE, *columns], marks)
        if not any(own.has(column.name) for column in PLACE):
            _take_point_from_above(own.table)
        return own

    def check(self, own: OwnTable, *clues: Clue) -> None:
        """Refuses a table that lacks a place or a needed column, or that seems to hide one."""
        has_half = own.has("latitude") != own.has("longitude")
        place = [Clue(name, header, required=has_half) for name, header in _POINT.items()]
        if not own.has("latitude") and not own.has("longitude"):
            place.append(Clue("region", _REGION, self.gazetteer.knows, example="YOUR REGION"))
        check_columns(own, [*place, *clues])

    def disease_clue(self, *, required: bool = True) -> Clue:
        header = "disease|virus|pathogen|target|enfermedad"
        return Clue("disease", header, self.disease_called, required, "YOUR DISEASE")

    def disease_called(self, name: str) -> str | None:
        return self.diseases.spellings().get(key(name).replace(" ", ""))

    def read_diseases(self, table: Table) -> list[str | None]:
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

    def read_taxa(self, table: Table) -> list[Identification]:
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

    def single_regions(self, table: Table, *, prefer_points: bool = False) -> list[Place | None]:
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

    def record_rows(
        self,
        record: RecordTable,
        own: OwnTable,
        columns: Mapping[str, Any],
        *measures: str,
        prefer_points: bool = False,
    ) -> tuple[pa.Table, list[int]]:
        """Returns the parsed `columns` with their regions as rows of `record`, and their numbers.

        Raises `InputError` if any row was flagged. A row that lacks one of the `measures` says
        nothing, and is left out.
        """
        places = self.single_regions(own.table, prefer_points=prefer_points)
        own.raise_problems()
        regions = [place and place.name for place in places]
        rows = pa.table({"region": regions, **columns}, schema=record.schema)
        rows = rows.append_column("row", pa.array(own.table.rows, pa.int64()))
        for name in ("region", *measures):
            rows = rows.filter(rows[name].is_valid())
        return rows.drop_columns("row"), rows["row"].to_pylist()

    def tell(self, own: OwnTable, rows: pa.Table, used: Sequence[int], total: str) -> pa.Table:
        """Says how a table was read, and returns its rows. Refuses it if it gave none."""
        names = set(rows.column_names) & {"first_day", "last_day", "collected_on"}
        dated = rows.filter(~pc.field("is_normal")) if "is_normal" in rows.column_names else rows
        days = [day for name in names for day in dated[name].unique().to_pylist()]
        regions = rows["region"].unique().to_pylist()
        covers = [f"{min(days)} to {max(days)}"] if days else []
        covers.append(regions[0] if len(regions) == 1 else f"{len(regions):,} regions")
        self.summarise(own.account(used, covers, total))
        return rows


def time_clues(own: OwnTable, *measures: str) -> list[Clue]:
    """Returns the clues to a table's dates, or to finer dates than those that were found."""
    found = TIME_COLUMNS.intersection(own.table.headers)
    if not found:
        return [DATE]
    if found.isdisjoint({"date", "until", *_YEARS}):
        # A column such as `week` may hold whole dates, as in 2023-W30. Bare numbers need a year.
        texts = (text for name in found for text in own.table.words(name) if text)
        is_bare = any(text.isdecimal() and len(text) <= 3 for text in texts)
        return [YEAR] if is_bare else []
    if found == {"year", "day"} and not any(is_date(text or "") for text in own.table.words("day")):
        return [Clue("month", _MONTH, lambda text: text.isdecimal() and int(text) <= 12)]
    if found & {"date", "until", "day", "day_of_year", *_WEEKS}:
        return []
    # If several rows have the same place and year, an unread column may hold their weeks or days.
    keys = [own.table.text(name) for name in own.table.headers if name not in measures]
    repeats = len(set(zip(*keys, strict=True))) < len(own.table)

    def counts_to(most: int) -> Callable[[str], bool]:
        return lambda text: repeats and text.isdecimal() and 0 < int(text) <= most

    clues = [Clue("date", holds=is_date, required=False)]
    if found <= _YEARS:
        clues.append(Clue("month", _MONTH, counts_to(12), required=False))
        clues.append(Clue("week", "week(?!ly)|semana|woche|^se$", counts_to(53), required=False))
    return [*clues, Clue("day", "^dia$|^jour$|^tag$|^dd$", counts_to(31), required=False)]


def days_covered(own: OwnTable) -> dict[str, list[date | None]]:
    """Returns the columns `first_day` and `last_day`: the days that each row covers."""
    try:
        days = spans(own.table, own.source.dates_are)
    except WeeklyDatesError as error:
        cause = f'{error} `dates_are` may be "week_starts", "week_ends" or "days".'
        raise own.refusal(cause, dates_are="week_starts") from error
    return {"first_day": [first for first, _ in days], "last_day": [last for _, last in days]}


def sums_in_words(pairs: Iterable[tuple[str, float]]) -> str:
    """Returns the sum for each name, the largest first, such as "12 dengue, 3 zika"."""
    sums: dict[str, float] = {}
    for name, number in pairs:
        sums[name] = sums.get(name, 0) + number
    return ", ".join(f"{sums[n]:,.0f} {n}" for n in sorted(sums, key=sums.__getitem__)[::-1])


def _take_point_from_above(table: Table) -> None:
    """Gives every row the point in a one-row table above the header, where Open-Meteo puts it."""
    above = table.first_rows[: table.first_rows.index(table.all_headers)]
    if len(above) < 2:
        return
    header, cells = above[-2:]
    found = candidate_positions(header, PLACE, {})
    if found.keys() >= _POINT.keys() and len(cells) >= len(header):
        for column in _POINT:
            table.fill(column, [cells[found[column][0]]] * len(table))
        table.notes.append("The point is the one in the rows above the header.")
