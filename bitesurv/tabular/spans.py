"""Works out which days each row covers, from `date` and `until`, or a year, month or week."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import pairwise

from bitesurv.errors import InputError
from bitesurv.settings.night import WeekNumbers
from bitesurv.settings.tables import DatesAre
from bitesurv.tabular.cells import comparable
from bitesurv.tabular.dates import When, month_of, parse_week, parse_when
from bitesurv.tabular.headers import Column
from bitesurv.tabular.numbers import parse_number
from bitesurv.tabular.table import Table
from bitesurv.tabular.weeks import week_numbers_in

DAY = (
    Column("year", required=False, fallbacks=("yr", "yyyy")),
    Column("month", required=False, fallbacks=("mo", "mon")),
    Column("day", required=False, fallbacks=("dy", "day_of_month")),
    Column("day_of_year", required=False, fallbacks=("doy", "yday")),
)
"""The columns over which a date may be split."""

SPAN = (
    Column(
        "date",
        ("period_start", "week_start", "start", "from", "onset"),
        required=False,
        fallbacks=(
            "start_date",
            "week_start_date",
            "week_starting",
            "week_beginning",
            "onset_date",
            "time",
        ),
    ),
    Column(
        "until",
        ("period_end", "end", "to", "end_date"),
        required=False,
        fallbacks=("week_end", "week_ending", "week_end_date", "week_ending_date"),
    ),
    *DAY,
    Column("iso_year", required=False),
    Column("mmwr_year", ("epi_year", "current_mmwr_year"), required=False),
    Column("week", ("week_number", "year_week"), required=False, fallbacks=("week_of_year", "wk")),
    Column("iso_week", required=False),
    Column("mmwr_week", ("epi_week", "epidemiological_week", "cdc_week"), required=False),
)
TIME_COLUMNS = frozenset(column.name for column in SPAN)

_WEEK_PREFIX = re.compile(r"^(?:week|wk|ew|w)\.? ?", re.IGNORECASE)
_STARTS, _ENDS = re.compile("start|begin|ini|debut|commenc"), re.compile("end|fin")
_YEAR = re.compile(r"\d{4}|[^\W\d_]\W*\d|\d\W*[^\W\d_]")  # It matches 2019-06, and Jun-19.
_SUNDAY, _SIX_DAYS = 6, timedelta(days=6)


class WeeklyDatesError(InputError):
    """A table's dates are all Sundays, which start some programmes' weeks and end others'."""


def spans(table: Table, dates_are: DatesAre | None = None) -> list[tuple[date | None, date | None]]:
    """Returns each row's first and last day, or two Nones if its date can't be read.

    Unless `dates_are` says so, the table shows whether a date stands for a day, a week or a month.
    """
    if "until" in table.headers and not TIME_COLUMNS.intersection(table.headers) - {"until"}:
        table.rename("until", "date")  # A week is often named by its last day alone.
    whens = _row_periods(table)
    if "until" not in table.headers:
        days = {when.first for when in whens if when and when.first == when.last}
        widen = _WIDENINGS[dates_are or _meaning_of_dates(table, sorted(days))]
        whens = [widen(w.first) if w and w.first == w.last else w for w in whens]
    result: list[tuple[date | None, date | None]] = []
    for row, when, until in zip(table.rows, whens, table.dates("until"), strict=True):
        if when and until and until.last < when.first:
            table.flag(row, "until", until.last.isoformat(), "is before the row's date")
        result.append((when.first, (until or when).last) if when else (None, None))
    return result


_WIDENINGS: dict[DatesAre, Callable[[date], When]] = {
    "days": lambda day: When(day, day),
    "week_starts": lambda day: When(day, day + _SIX_DAYS),
    "week_ends": lambda day: When(day - _SIX_DAYS, day),
    "months": lambda day: month_of(day.year, day.month),
}


def _meaning_of_dates(table: Table, days: Sequence[date]) -> DatesAre:
    """Works out what a table's distinct dates stand for, from their header and their spacing."""
    gaps = {(later - earlier).days for earlier, later in pairwise(days)} if len(days) > 2 else {0}
    if all(day.day == 1 for day in days) and 28 <= min(gaps) <= 31:
        return "months"
    header = table.headers.get("date", "")
    is_weekly = min(gaps) == 7 and not any(gap % 7 for gap in gaps)
    if is_weekly or "week" in comparable(header):
        if _STARTS.search(comparable(header)):
            return "week_starts"
        if _ENDS.search(comparable(header)):
            return "week_ends"
    if is_weekly and days[0].weekday() == _SUNDAY:
        raise WeeklyDatesError(
            f"the dates under {header or 'day'!r} are all Sundays, a week apart. "
            "A Sunday starts an epidemiological week and ends an ISO week."
        )
    return "days"


def single_days(table: Table) -> list[When | None] | None:
    """Returns each row's date, from one column or from several. Returns None if it has neither."""
    if "date" in table.headers:
        return _required_dates(table, "date")
    if {"year", "month", "day"} <= table.headers.keys():
        table.require("month")
        months = _parts_of_years(table, "year", "month", _month_of_year, "is no month of that year")
        return _days_within(table, months, "day")
    if {"year", "day_of_year"} <= table.headers.keys():
        return _days_within(table, _required_dates(table, "year"), "day_of_year")
    return _required_dates(table, "day") if "day" in table.headers else None


def _days_within(table: Table, periods: Sequence[When | None], column: str) -> list[When | None]:
    """Returns the day of each row's month or year that a column gives the number of."""
    table.require(column)
    days: list[When | None] = []
    numbers = table.numbers(column, 1, 366, whole=True)
    for row, period, number in zip(table.rows, periods, numbers, strict=True):
        day = period.first + timedelta(days=number - 1) if period and number else None
        if day and period and day > period.last:
            table.flag(row, column, f"{number:g}", "is no day of the row's month or year")
        days.append(When(day, day) if day else None)
    return days


def _row_periods(table: Table) -> list[When | None]:
    """Returns each row's day, week, month or year, from the finest date columns that it has."""
    if (days := single_days(table)) is not None:
        return days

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


def months_without_year(table: Table) -> list[When | None]:
    """Returns the month of each row that gives no other date, such as a row of climate normals.

    The month is placed in the year 2000. Any other row gets None.
    """
    others = [table.words(name) for name in TIME_COLUMNS.intersection(table.headers) - {"month"}]
    return [
        _month_of_year(2000, text) if text and not any(rest) and not _YEAR.search(text) else None
        for text, *rest in zip(table.words("month"), *others, strict=True)
    ]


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
