"""Parses dates, times and ranges of days as people and platforms write them."""

import calendar
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone

from bitesurv.settings.night import WeekNumbers
from bitesurv.tabular.weeks import week_start

_YEARS = range(1700, 2200)
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_MONTH_NAMES = (  # English, Spanish, French, German, Italian, Portuguese; without accents
    "january enero janvier januar gennaio janeiro",
    "february febrero fevrier februar febbraio fevereiro",
    "march marzo mars marz marco",
    "april abril avril aprile",
    "may mayo mai maggio maio",
    "june junio juin juni giugno junho",
    "july julio juillet juli luglio julho",
    "august agosto aout",
    "september septiembre septembre settembre setembro",
    "october octubre octobre oktober ottobre outubro",
    "november noviembre novembre novembro",
    "december diciembre decembre dezember dicembre dezembro",
)
_MONTHS = {
    spelling: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:4], name[:3])
    if spelling != "jui"  # it could be juin or juillet
}
_LOCAL_TIME = re.compile(r" (?<=\d )(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?: [AP]M)?$")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?)[:h](\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.? ?m\b\.?)?"
    r" ?([a-z]{1,5})? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?(?: \([a-z ]+\))?$"
)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:de|of)\b"
)
_WEEK = re.compile(
    r"(\d{4})[-/ ]?(?:w|ew|wk|week) ?(\d\d?)|(?:w|ew|wk|week) ?(\d\d?),?[-/ ](\d{4})"
)
_BARE_WEEK = re.compile(r"(\d{4})(?:[-/_ ](\d\d?)|(\d\d))")
_RANGE = re.compile(r"(.+?)(?: to | - | ?[\u2013\u2014] ?|\.\.)(.+)|(\d{4}(?:-[^/]+)?)/([^/]+)")


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes three times as long to make
class When:
    """A day or a range of days, as the input wrote it."""

    first: date
    last: date
    instant: datetime | None = None
    """The exact time, if it was given with a zone. The local day then depends on the place."""


def parse_when(text: str, day_first: bool, weeks: WeekNumbers = "iso") -> When | None:
    """Returns the day or range of days that a text names, or None if it can't be read.

    `day_first` decides whether 03/04/2025 is in April or in March.
    """
    if (when := parse_iso_time(text)) or len(text) > 100:
        return when
    letters = unicodedata.normalize("NFKD", text).casefold()
    text = " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())
    return _parse_single(text, day_first, weeks) or _parse_range(text, day_first, weeks)


def parse_week(text: str, weeks: WeekNumbers) -> When | None:
    """Returns the seven days of a week that is written with its year, or None for other text."""
    when = parse_when(spelt_as_week(text), True, weeks)
    return when if when and (when.last - when.first).days == 6 else None


def spelt_as_week(text: str) -> str:
    """Rewrites 2025-08 or 202508 as 2025-W08, since in a column of weeks they are not August."""
    bare = _BARE_WEEK.fullmatch(text)
    return f"{bare[1]}-W{bare[2] or bare[3]}" if bare else text


def parse_iso_time(text: object) -> When | None:
    """Parses only an ISO 8601 time. That is the usual spelling, and many times quicker to read."""
    if not isinstance(text, str) or text[4:14:3] not in ("--T:", "-- :"):  # as in 2019-08-14T23:30
        return None
    try:
        return when_of(datetime.fromisoformat(text))
    except ValueError:
        return None


def at_midnight(text: str) -> str:
    """Replaces a time of day that has no zone by 00:00.

    Such a time can't change the date, and this way all the cells of one day are parsed only once.
    """
    clock = _LOCAL_TIME.search(text)
    return f"{text[: clock.start()]} 00:00" if clock else text


def when_of(moment: date) -> When | None:
    """Returns a date or datetime as a `When`, or None if its year is implausible."""
    if moment.year not in _YEARS:
        return None
    if not isinstance(moment, datetime):
        return When(moment, moment)
    day = moment.date()
    return When(day, day, moment if moment.tzinfo else None)


def month_of(year: int, month: int) -> When:
    """Returns the range of all days in a month."""
    return When(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def year_of(year: int) -> When:
    """Returns the range of all days in a year."""
    return When(date(year, 1, 1), date(year, 12, 31))


def _parse_range(text: str, day_first: bool, weeks: WeekNumbers) -> When | None:
    """Parses a range between two dates, such as "2024-05-01 to 2024-05-07"."""
    if not (match := _RANGE.fullmatch(text)):
        return None
    start, end = filter(None, match.groups())
    if match[3] and re.fullmatch(r"(?:\d\d-)?\d\d|\d\d:\d\d(?::\d\d)?", end):
        # ISO 8601 leaves out what the end shares with the start: 2007-11-13/15.
        day = start.partition("t")[0]
        end = day if ":" in end else day[: -len(end)] + end
    first, last = _parse_single(start, day_first, weeks), _parse_single(end, day_first, weeks)
    if first is None or last is None or last.last < first.first:
        return None
    return When(first.first, last.last, first.instant if first.first == last.last else None)


def _parse_single(text: str, day_first: bool, weeks: WeekNumbers) -> When | None:
    """Parses a text that is no range: a week, month or year, or a day with or without a time."""
    try:
        if week := _WEEK.fullmatch(text):
            start = week_start(int(week[1] or week[4]), int(week[2] or week[3]), weeks)
            when: When | None = When(start, start + timedelta(days=6))
        elif clock := _TIME.search(text):
            when = _with_time(_parse_date(text[: clock.start()], day_first), clock)
        else:
            when = _parse_date(text, day_first)
    except (ValueError, OverflowError, KeyError):
        return None
    return when if when and when.first.year in _YEARS else None


def _with_time(day: When | None, clock: re.Match[str]) -> When | None:
    """Combines a single day with the time of day and the zone that `_TIME` matched."""
    hour, minute, second, am_or_pm, zone, sign, zone_hours, zone_minutes = clock.groups()
    if day is None or day.first != day.last:
        return None
    hours = int(hour) % 12 + 12 * (am_or_pm == "p") if am_or_pm else int(hour)
    moment = datetime.combine(day.first, time(hours, int(minute), int(second or 0)))
    if sign:
        offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0))
        return when_of(moment.replace(tzinfo=timezone(-offset if sign == "-" else offset)))
    # Any other abbreviation names the observer's own clock, whose date is the local one.
    return when_of(moment.replace(tzinfo=UTC) if zone in ("z", "utc", "gmt") else moment)


def _parse_date(text: str, day_first: bool) -> When | None:
    """Parses a day, month or year in numbers or words, a spreadsheet's date, or a Unix time."""
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", text) and text[0] in "2345":
        return when_of(_SPREADSHEET_DAY_ZERO + timedelta(days=int(text[:5])))
    if re.fullmatch(r"1\d{9}(?:\d{3}|\.\d+)?", text):  # seconds or milliseconds since 1970
        return when_of(datetime.fromtimestamp(int(text[:10]), UTC))
    if re.fullmatch(r"\d{8}(?:t\d{4,6}(?:z|[+-]\d{4})?)?|\d{4}-?w\d\d-?\d", text):
        return when_of(datetime.fromisoformat(text.upper()))

    if re.fullmatch(r"\d{4}[.,]0+", text):  # some programs write the year 2019 as 2019.0
        return year_of(int(text[:4]))

    parts = [part for part in re.split(r"[-/.,: 年月日]+", _FILLER.sub("", text)) if part]
    numbers = [part for part in parts if not part.isalpha()]
    if not all(part.isdecimal() for part in numbers) or text.startswith("-"):
        return None
    if len(numbers) == len(parts) - 1:
        return _date_in_named_month(_MONTHS[next(filter(str.isalpha, parts))], numbers)
    if len(numbers) != len(parts):
        return None
    match numbers:
        case [year] if len(year) == 4:
            return year_of(int(year))
        case [year, month] | [month, year] if len(year) == 4 and "." not in text:
            return month_of(int(year), int(month))
        case [year, month, day] if len(year) == 4:
            return when_of(date(int(year), int(month), int(day)))
        # A date such as 19-08-14 is refused, since either end could be its year.
        case [first, second, year] if len(year) == 4 or "-" not in text:
            day, month = (first, second) if day_first else (second, first)
            return when_of(date(_full_year(year), int(month), int(day)))
    return None


def _date_in_named_month(month: int, numbers: list[str]) -> When | None:
    """Returns the day or month that a month's name and the numbers around it stand for."""
    match numbers:
        case [year] if len(year) == 4:
            return month_of(int(year), month)
        case [year, day] if len(year) == 4:
            return when_of(date(int(year), month, int(day)))
        case [day, year]:
            return when_of(date(_full_year(year), month, int(day)))
    return None


def _full_year(digits: str) -> int:
    """Expands a two-digit year into this century up to next year, and otherwise into the last."""
    if len(digits) != 2:
        return int(digits)
    year = 2000 + int(digits)
    return year if year <= date.today().year + 1 else year - 100
