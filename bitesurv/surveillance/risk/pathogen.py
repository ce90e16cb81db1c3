"""Measures how active a pathogen is, from human cases and from infected pools of insects.

Each period's estimate uses only what had happened by then.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.season import WEEKS_AHEAD, YEARS_REMEMBERED
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace

ALL_YEAR_PART = 0.25  # Past cases count a little outside their season too.
YEARS_CIRCULATING = 3
# These are added to the specimens tested, so that one small positive pool is no epidemic.
CLEAN_SPECIMENS = 50

# This is half the 95% point of chi-squared with one degree of freedom.
LOG_LIKELIHOOD_DROP = 1.920729
LEAST_HAZARD, GREATEST_HAZARD = 1e-12, 30.0


@dataclass(frozen=True)
class PathogenActivity:
    """How active a pathogen is in each cell, or NaN where the user's tables have no data.

    The settings `cases_per_100k` and `infected_per_1000` say how much one unit of activity is.
    """

    usual: Floats
    """The activity that earlier years had in the coming weeks."""
    recent: Floats
    """The activity in the latest weeks."""
    found_locally: Bools
    """Whether there was a local case or a positive pool in the last `YEARS_CIRCULATING` years."""


def pathogen_activity(
    workspace: Workspace, disease: str, cells: Cells, tables: Collection[str]
) -> PathogenActivity:
    """Returns the pathogen's activity in each cell: the higher of what cases and pools show.

    `tables` names those of the user's tables that bear on the disease.
    """
    cases = (
        _activity_from_cases(workspace, disease, cells)
        if "cases" in tables
        else _unknown_activity(cells)
    )
    pools = (
        _activity_from_pools(workspace, disease, cells)
        if "traps" in tables
        else _unknown_activity(cells)
    )
    return PathogenActivity(
        np.fmax(cases.usual, pools.usual),
        np.fmax(cases.recent, pools.recent),
        cases.found_locally | pools.found_locally,
    )


def _activity_from_cases(workspace: Workspace, disease: str, cells: Cells) -> PathogenActivity:
    """Returns the pathogen's activity in each cell, according to the user's table of cases."""
    span = workspace.rows(
        "select period_of(min(first_day)) as first, period_of(max(last_day)) as last "
        "from record_cases where disease = ?",
        disease,
    )[0]
    rows = workspace.arrays("from case_periods where disease = ? order by all", disease)
    keys = keys_of(rows["region_number"], rows["period"])
    spread, ended, timely, local = (
        Series(keys, rows[name][:, None].astype(float))
        for name in ("spread", "ended", "timely", "local_rows")
    )
    calendar, now = workspace.calendar, cells.keys
    ahead = calendar.periods(WEEKS_AHEAD)
    usual, years = np.zeros((2, len(now)))
    for year in range(1, YEARS_REMEMBERED + 1):
        start, stop = 1 - calendar.years(year), -calendar.years(year - 1)
        in_season = spread.total(now + start, now + start + ahead - 1)
        all_year = ended.total(now + start, now + stop) * ahead / calendar.per_year
        usual += ((1 - ALL_YEAR_PART) * in_season + ALL_YEAR_PART * all_year)[:, 0]
        years += (cells.period + stop >= span["first"]) & (cells.period + start <= span["last"])
    unit = workspace.settings.surveillance.score.cases_per_100k
    return PathogenActivity(
        ratio(usual, years * unit),
        np.where(years > 0, timely.total(now - ahead + 1, now)[:, 0] / unit, np.nan),
        local.total(now - calendar.years(YEARS_CIRCULATING), now)[:, 0] > 0,
    )


def _activity_from_pools(workspace: Workspace, disease: str, cells: Cells) -> PathogenActivity:
    """Returns the pathogen's activity in each cell, according to the tests of trapped insects."""
    rows = workspace.arrays("from infected_specimens where disease = ? order by all", disease)
    if not len(rows["period"]):
        return _unknown_activity(cells)
    measures = np.column_stack([rows["infected"], rows["tested"], rows["found"]])
    pools = Series(keys_of(rows["region_number"], rows["period"]), measures)
    settings, calendar, now = workspace.settings.surveillance, workspace.calendar, cells.keys

    def rate(first: int, last: int) -> Floats:
        """Returns the infection rate in units of activity, between two offsets from each period."""
        infected, tested, _ = pools.total(now + first, now + last).round(7).T
        per_1000 = 1000 * infected / (tested + CLEAN_SPECIMENS)
        return np.where(tested > 0, per_1000 / settings.score.infected_per_1000, np.nan)

    ahead = calendar.periods(WEEKS_AHEAD)
    lags = [calendar.years(year) for year in range(1, YEARS_REMEMBERED + 1)]
    earlier = np.array([rate(1 - lag, ahead - lag) for lag in lags])
    return PathogenActivity(
        ratio(np.nansum(earlier, axis=0), np.isfinite(earlier).sum(axis=0)),
        rate(1 - calendar.periods(settings.trap_window_weeks), 0),
        pools.total(now - calendar.years(YEARS_CIRCULATING), now)[:, 2] > 0,
    )


def _unknown_activity(cells: Cells) -> PathogenActivity:
    """Returns an activity that is unknown in every cell."""
    nothing = np.full(len(cells.period), np.nan)
    return PathogenActivity(nothing, nothing, np.zeros(len(nothing), bool))


def infection_rates(
    group: Ints, size: Floats, pools: Floats, positives: Floats
) -> tuple[Floats, Floats, Floats]:
    """Returns each group's likeliest share of infected specimens, and its 95% interval.

    Each input row counts a group's tested `pools` of one `size`, and the `positives` among them.
    The interval is by likelihood ratio. Where every pool is positive only its lower end is known,
    and the estimate is NaN.
    """
    negatives = pools - positives

    def sum_by_group(values: Floats) -> Floats:
        return np.bincount(group, values).astype(float)

    # A pool of n is negative with chance exp(-n * hazard).
    def log_likelihood(hazard: Floats) -> Floats:
        load = size * hazard[group]
        return sum_by_group(positives * np.log(-np.expm1(-load)) - negatives * load)

    def slope(hazard: Floats) -> Floats:
        load = np.minimum(size * hazard[group], 700)
        return sum_by_group(size * (positives / np.expm1(load) - negatives))

    any_positive, any_negative = (sum_by_group(x) > 0 for x in (positives, negatives))
    least, greatest = (np.full(len(any_positive), x) for x in (LEAST_HAZARD, GREATEST_HAZARD))
    best = _bisect(slope, least, greatest)
    floor = log_likelihood(best) - LOG_LIKELIHOOD_DROP
    low = _bisect(lambda hazard: floor - log_likelihood(hazard), least, best)
    high = _bisect(lambda hazard: log_likelihood(hazard) - floor, best, greatest)
    rate, low, high = (-np.expm1(-x) for x in (best * any_positive, low * any_positive, high))
    return np.where(any_negative, rate, np.nan), low, np.where(any_negative, high, 1)


def estimate_infection_rates(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `infection_rates`: infected per 1,000, by region, period and disease."""
    pools = workspace.arrays("from trap_pools order by group_number, size")
    rates = infection_rates(*(pools[x] for x in ("group_number", "size", "pools", "positives")))
    groups = workspace.table(
        "select distinct region_number, period, disease from trap_pools order by all"
    )
    names = ("infection_rate", "infection_rate_low", "infection_rate_high")
    return {
        "infection_rates": {name: groups[name].combine_chunks() for name in groups.column_names}
        | {name: 1000 * values for name, values in zip(names, rates, strict=True)},
    }


def _bisect(falling: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Finds where a falling function crosses zero, for all groups at once, on a log scale."""
    for _ in range(40):
        middle = np.sqrt(low * high)
        beyond = falling(middle) > 0
        low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
    return np.sqrt(low * high)
