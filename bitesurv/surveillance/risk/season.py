"""How plentiful vectors usually are in the coming weeks, against the rest of the year."""

import numpy as np

from bitesurv.surveillance.periods import Calendar
from bitesurv.surveillance.risk.exposure import Exposure
from bitesurv.surveillance.series import Floats, Series, keys_of, ratio

YEARS_REMEMBERED = 10
WEEKS_AHEAD = 4
LATITUDE_IS_WORTH = 20  # vectors
NORTHERN_PEAK_DAY = 210
TROPIC, TEMPERATE = 15, 40  # degrees; the swing grows from nothing to its fullest between them
FULL_SWING = 0.6
LIMIT = 4


def by_latitude(latitude: Floats, day_of_year: Floats) -> Floats:
    """A plain guess for the first year: a peak in late summer, and none in the tropics."""
    swing = np.interp(np.abs(latitude), [TROPIC, TEMPERATE], [0, FULL_SWING]) * np.sign(latitude)
    return 1 + swing * np.cos(2 * np.pi * (day_of_year - NORTHERN_PEAK_DAY) / 365.25)


def season(exposure: Exposure, guess: Floats, calendar: Calendar) -> Floats:
    """Each earlier year is held against its own mean, so that a growing programme is no season."""
    keys = keys_of(exposure.cells.area, exposure.cells.period)
    caught = Series.summing(keys, exposure.caught[:, None])
    distinct, effort = caught.keys, exposure.effort
    watched = Series(effort.keys, np.ones_like(effort.values))
    ahead, half_year = calendar.periods(WEEKS_AHEAD), calendar.years(0.5)

    sums = np.zeros((len(distinct), 2))
    for year in range(1, YEARS_REMEMBERED + 1):
        then = distinct - calendar.years(year)
        around = then - half_year, then + half_year
        coming = then + (ahead + 1) // 2, then + ahead  # the windows that cover those weeks
        expected = effort.total(*coming) * ratio(caught.total(*around), effort.total(*around), 0)
        long_enough = watched.total(*around) >= calendar.years(0.25)
        sums += long_enough * np.hstack([caught.total(*coming), expected])
    observed, expected = Series(distinct, sums).at(keys).T
    learnt = ratio(observed + LATITUDE_IS_WORTH * guess, expected + LATITUDE_IS_WORTH)
    return np.clip(learnt, 1 / LIMIT, LIMIT)
