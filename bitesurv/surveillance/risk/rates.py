"""Divides each region's vector reports by how much people were reporting, to give a rate.

`docs/understanding/score.md` has the reasons, and a worked example.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.surveillance.risk.caution import PRIOR_REPORTS, shared_change, vectors_and_others
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.season import constant_effort, usual_swing
from bitesurv.surveillance.risk.vector_counts import VectorCounts
from bitesurv.surveillance.series import Floats, Ints, Series, columns, keys_of, ratio
from bitesurv.surveillance.workspace import Calendar, Workspace

LAG_WEEKS = 26  # The baseline ends this long ago, so that a season is never its own baseline.


@dataclass(frozen=True)
class ReportingEffort:
    """The periods in which reports came in, and the user's own measure of effort, if any."""

    calendar: Calendar
    window: int
    active_periods: Series
    """For each period with an insect report anywhere, the part of it that has passed, up to 1."""
    active_by_area: Series
    """A 1 for each wider area in each of those periods."""
    user_effort: Series
    """For each region and period in the user's table, its effort and a 1 that counts the period."""
    reports_and_effort: Series
    """For each period, the reports of the regions in the user's table, and their total effort."""

    @classmethod
    def load(cls, workspace: Workspace, cells: Cells) -> Self:
        """Reads the periods with reports, and the user's table of effort, from the workspace."""
        active_periods = workspace.arrays(
            "select period, passed from active_periods order by period"
        )
        rows = workspace.arrays("from given_effort order by region_number, period")
        effort, reports = (rows[name].astype(float) for name in ("effort", "reports"))
        return cls(
            workspace.calendar,
            workspace.window,
            Series(active_periods["period"], active_periods["passed"][:, None]),
            constant_effort(cells, active_periods["period"]),
            Series(
                keys_of(rows["region_number"], rows["period"]),
                np.column_stack([effort, np.ones(len(effort))]),
            ),
            Series.summing(rows["period"], np.column_stack([reports, effort])),
        )

    def baseline_end(self, start: Ints, now: Ints) -> Ints:
        """Returns the last period of the baseline that the period `now` is compared with.

        That is half a year earlier or, if this is later, halfway back to `start`. In the first
        weeks, the first window is its own baseline.
        """
        halfway = np.maximum((start + now) // 2, np.minimum(start + self.window - 1, now))
        return np.maximum(halfway, now - self.calendar.periods(LAG_WEEKS))

    def reports_per_effort(self, now: Ints) -> Floats:
        """Returns how many reports one unit of the user's effort has brought, or 0 if unknown.

        It is measured over the whole programme, up to the end of each period's baseline.
        """
        if not len(self.reports_and_effort.keys):
            return np.zeros(len(now))
        start = np.full_like(now, self.reports_and_effort.keys[0])
        reports, effort = self.reports_and_effort.total(start, self.baseline_end(start, now)).T
        return ratio(reports, effort, 0)


@dataclass(frozen=True)
class PeriodTotals:
    """Totals for each cell's region over a range of periods, such as its window or its baseline."""

    vectors: Floats
    reports: Floats
    periods: Floats
    """How many of the periods had an insect report anywhere. The others are gaps in the data."""
    given_effort: Floats
    """The total effort in the user's table, which has rows for `given_periods` of the periods."""
    given_periods: Floats

    @classmethod
    def of(
        cls, first: Ints, last: Ints, cells: Cells, counts: Series, reporting: ReportingEffort
    ) -> Self:
        """Adds up each cell's region from its `first` period to its `last`, both included."""
        keys = keys_of(cells.region, first), keys_of(cells.region, last)
        vectors, reports = counts.total(*keys).round(7).T
        periods = reporting.active_periods.total(first, last)[:, 0].round(7)
        return cls(
            vectors.clip(0, reports),
            reports,
            periods,
            *reporting.user_effort.total(*keys).round(7).T,
        )

    def effort(self, per_effort: Floats, per_period: Floats) -> Floats:
        """Returns the effort in these periods, measured in insect reports.

        One unit of the user's effort counts as `per_effort` reports. A period that the user's table
        lacks counts as `per_period`, the region's usual reports.
        """
        others = np.maximum(self.periods - self.given_periods, 0)
        return per_effort * self.given_effort + per_period * others


@dataclass(frozen=True)
class Rates:
    """Each cell's rate of vector reports, and the numbers behind it."""

    rate: Floats
    """Three columns: the estimate, and the ends of its 95% interval."""
    effort: Floats
    turnout: Floats
    """The window's effort over the baseline's, by the user's table of effort. Without one, 1."""
    usual: Floats
    """The vectors to expect in this window. NaN in a region's first year."""
    shared_change: Ints
    """1 where vectors and other insects have risen alike, -1 where they have fallen, or else 0."""


def estimate_rates(
    counts: VectorCounts, cells: Cells, reporting: ReportingEffort, added_effort: float
) -> Rates:
    """Returns each cell's vector reports divided by the effort that people made to report.

    The effort is the region's average number of reports plus `added_effort`. Reports can't tell a
    campaign from a true rise, so only the user's table of effort makes it follow the present.
    A small count is first moved a little toward the region's usual one.
    """
    now, year, series = cells.period, reporting.calendar.years(1), counts.by_period
    start = _history_start(series, cells, year)
    end = reporting.baseline_end(start, now)
    window = PeriodTotals.of(
        np.maximum(now - reporting.window + 1, start), now, cells, series, reporting
    )
    baseline = PeriodTotals.of(np.maximum(end - year + 1, start), end, cells, series, reporting)

    length = ratio(window.periods, baseline.periods, 0)
    units = reporting.reports_per_effort(now), ratio(baseline.reports, baseline.periods, 0)
    usual_effort = baseline.effort(*units) * length
    turnout = (window.effort(*units) + 1) / (usual_effort + 1)
    turnout[window.given_periods == 0] = 1
    effort = (usual_effort + added_effort) * turnout

    seen = vectors_and_others(counts.vectors, counts.reports)
    swing = columns(
        *(usual_swing(cells, x, reporting.active_by_area, reporting.calendar) for x in seen.T)
    )
    average = vectors_and_others(baseline.vectors, baseline.reports) * length[:, None]
    usual = average[:, 0] * swing[:, 0]

    # Without this step, the score follows Spain's traps far less well.
    lean = PRIOR_REPORTS / (counts.vectors + usual * turnout + PRIOR_REPORTS)
    steadied = (1 - lean) * counts.vectors + lean * usual * turnout
    passed = reporting.active_periods.at(now)
    return Rates(
        columns(steadied.clip(counts.low, counts.high), counts.low, counts.high) / effort[:, None],
        effort,
        turnout,
        np.where(now - start >= year, usual, np.nan),
        shared_change(counts, cells, reporting.window, average, swing, passed),
    )


def _history_start(counts: Series, cells: Cells, year: int) -> Ints:
    """Returns the period in which the reports of each cell's region began.

    After a year without any report, the region's history starts anew.
    """
    keys = np.append(-year - 1, counts.keys)
    starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=keys[0]) > year, keys, keys[0]))
    latest = np.searchsorted(keys, cells.keys, side="right") - 1
    return cells.period - np.where(cells.keys - keys[latest] > year, 0, cells.keys - starts[latest])
