"""Columns that several of the user's tables share. A wrong cell is flagged on its table."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import TypeVar

from bitesurv.errors import InputError
from bitesurv.intake.tables import Column, Table
from bitesurv.intake.tables.dates import parse_when
from bitesurv.intake.tables.headers import plain
from bitesurv.intake.taxa import identify

Value = TypeVar("Value")

DISEASE = Column("disease", ("pathogen", "virus"))
TAXON = Column("taxon", ("species", "label", "vector", "genus", "scientific_name"))
SPAN = (
    Column("date", ("period_start", "week_start", "day", "start", "from", "onset"), required=False),
    Column("until", ("period_end", "end", "to", "end_date"), required=False),
    Column("year", required=False),
    Column("month", required=False),
    Column("week", ("iso_week",), required=False),
)
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)

_DISEASE_SPELLINGS = {
    "westnile": ("wnv", "westnilevirus", "westnilefever"),
    "tickborne": ("lyme", "lymedisease", "tbe", "tickbornedisease", "tickborneencephalitis"),
    "dengue": ("denv", "denguefever"),
}


def filled(table: Table, column: str, values: list[Value | None]) -> list[Value | None]:
    """Flags the empty cells of a column that every row needs."""
    for row, text in zip(table.rows, table.words(column), strict=True):
        if text is None:
            table.flag(row, column, "", "is empty")
    return values


def choices(table: Table, column: str, meanings: Mapping[str, Value]) -> list[Value | None]:
    """The meaning of each cell's word, whatever its case and punctuation."""
    by_spelling = {plain(word): meaning for word, meaning in meanings.items()}
    words = table.words(column)
    for row, word in zip(table.rows, words, strict=True):
        if word and plain(word) not in by_spelling:
            table.flag(row, column, word, f"is none of: {', '.join(meanings)}")
    return [by_spelling.get(plain(word or "")) for word in words]


def diseases(table: Table, known: Collection[str]) -> list[str | None]:
    other_names = {word: name for name in known for word in _DISEASE_SPELLINGS.get(plain(name), ())}
    return choices(table, "disease", {name: name for name in sorted(known)} | other_names)


def taxa(table: Table) -> list[tuple[str | None, str | None]]:
    """Each row's insect label and species."""
    found: list[tuple[str | None, str | None]] = []
    for row, name in zip(table.rows, table.words("taxon"), strict=True):
        taxon = identify(name) if name else None
        if taxon and taxon.subject != "skin":
            found.append((taxon.label, taxon.species))
            continue
        found.append((None, None))
        if name:
            table.flag(row, "taxon", name, "is no insect label, nor a known mosquito or tick")
    return found


def spans(table: Table) -> Sequence[tuple[date | None, date | None]]:
    """Each row's first and last day, from `date` and `until`, or from `year` and its parts."""
    if column := next((c for c in ("date", "year", "month", "week") if c in table.headers), None):
        whens = filled(table, column, table.dates(column))
    else:
        raise InputError(f"{table.name} needs a column `date`, or `year` with `month` or `week`.")
    part = next((name for name in ("week", "month") if name in table.headers), None)
    if column == "year" and part:
        for index, (year, text) in enumerate(zip(whens, table.words(part), strict=True)):
            if year and text:
                number = f"W{text.lstrip('wW')}" if part == "week" else text
                whens[index] = parse_when(f"{year.first.year}-{number}", day_first=True)
                if whens[index] is None:
                    table.flag(table.rows[index], part, text, f"is no {part} of that year")

    result: list[tuple[date | None, date | None]] = []
    for row, when, until in zip(table.rows, whens, table.dates("until"), strict=True):
        if when and until and until.last < when.first:
            table.flag(row, "until", until.last.isoformat(), "is before the row's date")
        result.append((when.first, (until or when).last) if when else (None, None))
    return result
