"""Learns how a wider area's counts usually rise and fall through the year.

The result is called a swing: the usual count at one time of year, over the year's mean.
"""

import numpy as np

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.series import Floats, Ints, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Calendar

YEARS_REMEMBERED = 10
WEEKS_AHEAD = 4
GUESS_IS_WORTH = 20  # The first guess weighs as much as this many counted vectors.
NORTHERN_PEAK_DAY = 210
# Between these latitudes, in degrees, the guessed swing grows from nothing to its fullest.
TROPIC, TEMPERATE = 15, 40
FULL_SWING = 0.6
MAX_SWING = 4  # A season multiplies or divides the year's mean by at most this.


def swing_from_latitude(latitude: Floats, day_of_year: Floats) -> Floats:
    """Guesses the season's swing for a first year: a peak in late summer, and none in the
    tropics."""
    swing = np.interp(np.abs(latitude), [TROPIC, TEMPERATE], [0, FULL_SWING]) * np.sign(latitude)
    return 1 + swing * np.cos(2 * np.pi * (day_of_year - NORTHERN_PEAK_DAY) / 365.25)


def coming_swing(
    cells: Cells, caught: Floats, effort: Series, guess: Floats, calendar: Calendar
) -> Floats:
    """Returns each cell's usual count in the coming weeks, over the year's mean.

    `caught` has the vectors in each cell's window. Where earlier years have few, the result stays
    near `guess`.
    """
    ahead = calendar.periods(WEEKS_AHEAD)
    return _swing_in_earlier_years(
        cells, caught, effort, guess, calendar, ((ahead + 1) // 2, ahead)
    )


def usual_swing(
    cells: Cells, reports: Floats, active_by_area: Series, calendar: Calendar
) -> Floats:
    """Returns the usual count in each cell's own window, over the year's mean.

    It is 1 until there is an earlier year to learn from.
    """
    return _swing_in_earlier_years(cells, reports, active_by_area, 1, calendar, (0, 0))


def constant_effort(cells: Cells, periods: Ints) -> Series:
    """Returns an effort of 1 for every wider area in each of these periods.

    People report more when there is more to report, so dividing by their real effort would hide the
    season. With this effort, it is learnt from plain counts.
    """
    keys = keys_of(np.unique(cells.area)[:, None], periods).ravel()
    return Series(keys, np.ones((len(keys), 1)))


def _swing_in_earlier_years(
    cells: Cells,
    counts: Floats,
    effort: Series,
    guess: Floats | float,
    calendar: Calendar,
    offsets: tuple[int, int],
) -> Floats:
    """Returns how the wider area's count at a time of year has compared with the year's mean.

    `offsets` gives the first and last period of that time, counted from each cell's own. Each
    earlier year is compared with its own mean, so that a programme's growth is not taken for a
    season.
    """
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
    return np.clip(learnt, 1 / MAX_SWING, MAX_SWING)
