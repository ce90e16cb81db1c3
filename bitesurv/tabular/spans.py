"""Works out which days each row covers, from `date` and `until`, or a year, month or week."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, partial

from bitesurv.errors import InputError
from bitesurv.settings.night import WeekNumbers
from bitesurv.tabular.cells import comparable
from bitesurv.tabular.dates import When, parse_week, parse_when
from bitesurv.tabular.headers import Column
from bitesurv.tabular.numbers import parse_number
from bitesurv.tabular.table import Table
from bitesurv.tabular.weeks import week_numbers_in

SPAN = (
    Column("date", ("period_start", "week_start", "day", "start", "from", "onset"), required=False),
    Column("until", ("period_end", "end", "to", "end_date"), required=False),
    Column("year", required=False),
    Column("iso_year", required=False),
    Column("mmwr_year", ("epi_year", "current_mmwr_year"), required=False),
    Column("month", required=False),
    Column("week", ("week_number", "year_week"), required=False),
    Column("iso_week", required=False),
    Column("mmwr_week", ("epi_week", "epidemiological_week", "cdc_week"), required=False),
)
_WEEK_PREFIX = re.compile(r"^(?:week|wk|ew|w)\.? ?", re.IGNORECASE)


def spans(table: Table) -> list[tuple[date | None, date | None]]:
    """Returns each row's first and last day, or two Nones if its date can't be read."""
    result: list[tuple[date | None, date | None]] = []
    for row, when, until in zip(table.rows, _row_periods(table), table.dates("until"), strict=True):
        if when and until and until.last < when.first:
            table.flag(row, "until", until.last.isoformat(), "is before the row's date")
        result.append((when.first, (until or when).last) if when else (None, None))
    return result


def _row_periods(table: Table) -> list[When | None]:
    """Returns each row's day, week, month or year, from whichever date columns the table has."""
    if "date" in table.headers:
        whens = _required_dates(table, "date")
        if comparable(table.headers["date"]) != "weekstart":
            return whens
        return [when and When(when.first, when.first + timedelta(days=6)) for when in whens]

    default_numbering = table.settings.week_numbers or "iso"
    week = _first_present(table, "week", f"{default_numbering}_week", "iso_week", "mmwr_week")
    header_numbering = week_numbers_in(table.headers[week]) if week else None
    # Around New Year a week's ISO or MMWR year is not the calendar year, so that column wins.
    own_year = f"{header_numbering or default_numbering}_year" if week else "year"
    year = _first_present(table, own_year, "year", "iso_year", "mmwr_year")
    if year and week:
        if header_numbering and week_numbers_in(table.headers[year]) not in (
            None,
            header_numbering,
        ):
            raise InputError(
                f"{table.name}: of {table.headers[year]!r} and {table.headers[week]!r}, one is "
                "ISO and the other MMWR. Rename the one that is wrong."
            )
        numbering = header_numbering or table.week_numbers(year)
        fault = f"is no week of that year, counted in {numbering.upper()} weeks"
        return _parts_of_years(table, year, week, partial(_week_of_year, numbering), fault)
    if year and "month" in table.headers:
        return _parts_of_years(table, year, "month", _month_of_year, "is no month of that year")
    if column := year or _first_present(table, "month") or week:
        return _required_dates(table, column)
    raise InputError(f"{table.name} needs a column `date`, or `year` with `month` or `week`.")


def _parts_of_years(
    table: Table,
    year_column: str,
    part_column: str,
    read: Callable[[int, str], When | None],
    fault: str,
) -> list[When | None]:
    """Combines each row's year with its week or month, and flags those that can't be read.

    A year that has no week or month in any row stands for the whole year.
    """
    whens, texts, read = _required_dates(table, year_column), table.words(part_column), cache(read)
    years_with_parts = {year for year, text in zip(whens, texts, strict=True) if text}
    for index, (year, text) in enumerate(zip(whens, texts, strict=True)):
        if year and text:
            whens[index] = read(year.first.year, text)
            if whens[index] is None:
                table.flag(table.rows[index], part_column, text, fault)
        elif year and year in years_with_parts:
            why = "is empty, unlike others of that year. Fill it in, or remove a yearly total"
            table.flag(table.rows[index], part_column, "", why)
    return whens


def _week_of_year(numbering: WeekNumbers, year: int, text: str) -> When | None:
    """Returns the days of the year's week that a cell names, such as "8" or "week 8"."""
    number = _small_number(_WEEK_PREFIX.sub("", text))
    return parse_week(f"{year}-W{number}" if number else text, numbering)


def _month_of_year(year: int, text: str) -> When | None:
    """Returns the days of the year's month that a cell names, by number or in words."""
    return parse_when(f"{year}-{_small_number(text) or text}", day_first=True)


def _small_number(text: str) -> int | None:
    """Returns the whole number from 1 to 99 in a text such as 8, 08 or 8.0, or else None."""
    number = parse_number(text.replace(",", "."), ".")
    return int(number) if number and number.is_integer() and 0 < number < 100 else None


def _required_dates(table: Table, column: str) -> list[When | None]:
    """Returns a column's dates, and flags its empty cells."""
    table.require(column)
    return table.dates(column)


def _first_present(table: Table, *columns: str) -> str | None:
    """Returns the first of these columns that the table has, or None."""
    return next((column for column in columns if column in table.headers), None)
