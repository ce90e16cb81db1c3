"""How a wider area's counts usually swing through the year."""

import numpy as np

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.series import Floats, Ints, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Calendar

YEARS_REMEMBERED = 10
WEEKS_AHEAD = 4
GUESS_IS_WORTH = 20  # vectors
NORTHERN_PEAK_DAY = 210
TROPIC, TEMPERATE = 15, 40  # degrees; the swing grows from nothing to its fullest between them
FULL_SWING = 0.6
LIMIT = 4


def by_latitude(latitude: Floats, day_of_year: Floats) -> Floats:
    """A plain guess for the first year: a peak in late summer, and none in the tropics."""
    swing = np.interp(np.abs(latitude), [TROPIC, TEMPERATE], [0, FULL_SWING]) * np.sign(latitude)
    return 1 + swing * np.cos(2 * np.pi * (day_of_year - NORTHERN_PEAK_DAY) / 365.25)


def coming_swing(
    cells: Cells, caught: Floats, effort: Series, guess: Floats, calendar: Calendar
) -> Floats:
    """The coming weeks' usual count over the year's mean. `caught` is of each cell's window."""
    ahead = calendar.periods(WEEKS_AHEAD)
    return _swing(cells, caught, effort, guess, calendar, ((ahead + 1) // 2, ahead))


def usual_swing(cells: Cells, reports: Floats, fed_by_area: Series, calendar: Calendar) -> Floats:
    """The same for the window itself. It is 1 until there is an earlier year."""
    return _swing(cells, reports, fed_by_area, 1, calendar, (0, 0))


def in_every_area(cells: Cells, periods: Ints) -> Series:
    """People report more when there is more to report, so a season is learnt from plain counts."""
    keys = keys_of(np.unique(cells.area)[:, None], periods).ravel()
    return Series(keys, np.ones((len(keys), 1)))


def _swing(
    cells: Cells,
    counts: Floats,
    effort: Series,
    guess: Floats | float,
    calendar: Calendar,
    offsets: tuple[int, int],
) -> Floats:
    """Each earlier year is held against its own mean, so that a growing programme is no season."""
    keys = keys_of(cells.area, cells.period)
    caught = Series.summing(keys, counts[:, None])
    distinct, half_year = caught.keys, calendar.years(0.5)
    watched = Series(effort.keys, np.ones_like(effort.values))

    sums = np.zeros((len(distinct), 2))
    for year in range(1, YEARS_REMEMBERED + 1):
        then = distinct - calendar.years(year)
        around = then - half_year, then + half_year
        first, last = then + offsets[0], then + offsets[1]
        mean = ratio(caught.total(*around), effort.total(*around), 0)
        long_enough = watched.total(*around) >= calendar.years(0.25)
        sums += long_enough * np.hstack(
            [caught.total(first, last), effort.total(first, last) * mean]
        )
    observed, expected = Series(distinct, sums).at(keys).T
    learnt = ratio(observed + GUESS_IS_WORTH * guess, expected + GUESS_IS_WORTH)
    return np.clip(learnt, 1 / LIMIT, LIMIT)
