"""What cases and infected pools say of a pathogen, using only what had happened by each period."""

from dataclasses import dataclass

import numpy as np

from bitesurv.surveillance.estimates.shrinkage import Cells
from bitesurv.surveillance.risk.season import WEEKS_AHEAD, YEARS_REMEMBERED
from bitesurv.surveillance.series import Bools, Floats, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace

ALL_YEAR_PART = 0.25  # past cases count a little outside their season too
YEARS_CIRCULATING = 3
CLEAN_SPECIMENS = 50  # added to those tested, so that one small positive pool is no epidemic


@dataclass(frozen=True)
class Activity:
    """In the units of `ScoreSettings`. NaN where no table speaks."""

    usual: Floats
    recent: Floats
    found_locally: Bools


def activity(workspace: Workspace, disease: str, cells: Cells) -> Activity:
    cases, pools = _of_cases(workspace, disease, cells), _of_pools(workspace, disease, cells)
    return Activity(
        np.fmax(cases.usual, pools.usual),
        np.fmax(cases.recent, pools.recent),
        cases.found_locally | pools.found_locally,
    )


def _of_cases(workspace: Workspace, disease: str, cells: Cells) -> Activity:
    span = workspace.rows(
        "select period_of(min(first_day)) as first, period_of(max(last_day)) as last "
        "from record_cases where disease = ?",
        disease,
    )[0]
    if span["first"] is None:
        return _unknown(cells)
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
    return Activity(
        ratio(usual, years * unit),
        np.where(years > 0, timely.total(now - ahead + 1, now)[:, 0] / unit, np.nan),
        local.total(now - calendar.years(YEARS_CIRCULATING), now)[:, 0] > 0,
    )


def _of_pools(workspace: Workspace, disease: str, cells: Cells) -> Activity:
    rows = workspace.arrays("from infected_specimens where disease = ? order by all", disease)
    if not len(rows["period"]):
        return _unknown(cells)
    measures = np.column_stack([rows["infected"], rows["tested"], rows["found"]])
    pools = Series(keys_of(rows["region_number"], rows["period"]), measures)
    settings, calendar, now = workspace.settings.surveillance, workspace.calendar, cells.keys

    def rate(first: int, last: int) -> Floats:
        infected, tested, _ = pools.total(now + first, now + last).round(7).T
        per_1000 = 1000 * infected / (tested + CLEAN_SPECIMENS)
        return np.where(tested > 0, per_1000 / settings.score.infected_per_1000, np.nan)

    ahead = calendar.periods(WEEKS_AHEAD)
    lags = [calendar.years(year) for year in range(1, YEARS_REMEMBERED + 1)]
    earlier = np.array([rate(1 - lag, ahead - lag) for lag in lags])
    return Activity(
        ratio(np.nansum(earlier, axis=0), np.isfinite(earlier).sum(axis=0)),
        rate(1 - calendar.periods(settings.trap_window_weeks), 0),
        pools.total(now - calendar.years(YEARS_CIRCULATING), now)[:, 2] > 0,
    )


def _unknown(cells: Cells) -> Activity:
    nothing = np.full(len(cells.period), np.nan)
    return Activity(nothing, nothing, np.zeros(len(nothing), bool))
