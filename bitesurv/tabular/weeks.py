"""Converts week numbers to dates. ISO weeks start on Monday, and MMWR weeks on Sunday."""

import re
from datetime import date, timedelta

from bitesurv.settings.night import WeekNumbers
from bitesurv.tabular.cells import comparable

_HEADER_PATTERNS: dict[WeekNumbers, re.Pattern[str]] = {
    "iso": re.compile(r"iso(?:week|wk|year)|(?:week|wk|year)iso"),
    "mmwr": re.compile(r"mmwr|(?:epi|epidemiological|cdc)(?:week|wk|year)"),
}


def week_start(year: int, week: int, numbers: WeekNumbers) -> date:
    """Returns the first day of a numbered week.

    Raises `ValueError` if the year has no such week.
    """
    start = _start_of_week_one(year, numbers) + timedelta(weeks=week - 1)
    if week < 1 or start >= _start_of_week_one(year + 1, numbers):
        raise ValueError(f"{year} has no week {week}")
    return start


def week_numbers_in(header: str) -> WeekNumbers | None:
    """Returns the week numbering that a header such as `iso_week` or "MMWR Year" names, if any."""
    return next(
        (name for name, pattern in _HEADER_PATTERNS.items() if pattern.search(comparable(header))),
        None,
    )


def _start_of_week_one(year: int, numbers: WeekNumbers) -> date:
    """Returns the first day of week 1.

    That is the first week with four days in the year, so it holds 4 January.
    """
    fourth = date(year, 1, 4)
    return fourth - timedelta(
        days=fourth.weekday() if numbers == "iso" else fourth.isoweekday() % 7
    )
