"""Divides each region's vector reports by how much people were reporting, to give a rate.

`docs/method.md` has the reasons, and a worked example.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.season import constant_effort, usual_swing
from bitesurv.surveillance.risk.vector_counts import VectorCounts
from bitesurv.surveillance.series import Floats, Ints, Series, columns, keys_of, periods_of, ratio
from bitesurv.surveillance.workspace import Calendar, Workspace

LAG_WEEKS = 26  # The baseline ends this long ago, so that a season is never its own baseline.
PRIOR_REPORTS = 5  # These are added to small counts, to steady their ratios.


@dataclass(frozen=True)
class ReportingEffort:
    """The periods in which reports came in, and the user's own measure of effort, if any."""

    calendar: Calendar
    window: int
    active_periods: Series
    """For each period with an insect report anywhere, the part of it that has passed, up to 1."""
    active_by_area: Series
    """A 1 for each wider area in each of those periods."""
    pooled_reports: Ints
    """For each cell, the insect reports that were released in its window."""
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
        pooled = workspace.arrays("select pooled_reports from cells order by region_number, period")
        return cls(
            workspace.calendar,
            workspace.window,
            Series(active_periods["period"], active_periods["passed"][:, None]),
            constant_effort(cells, active_periods["period"]),
            pooled["pooled_reports"],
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
    """The window's effort over the baseline's."""
    usual: Floats
    """The vectors to expect in this window. NaN in a region's first year."""
    last_year: Floats
    """The vector reports in the same window a year earlier, or NaN if that is not known."""


def estimate_rates(
    counts: VectorCounts, cells: Cells, reporting: ReportingEffort, added_effort: float
) -> Rates:
    """Returns each cell's vector reports divided by the effort that people made to report.

    The effort is the region's usual number of reports plus `added_effort`, times the turnout: how
    much more or less people are reporting now. A small count is first moved a little toward the
    region's usual one.
    """
    now, year, series = cells.period, reporting.calendar.years(1), counts.by_period
    start = _history_start(series, cells, year)
    end = reporting.baseline_end(start, now)
    window = PeriodTotals.of(
        np.maximum(now - reporting.window + 1, start), now, cells, series, reporting
    )
    baseline = PeriodTotals.of(np.maximum(end - year + 1, start), end, cells, series, reporting)

    vectors, others = counts.vectors, counts.reports - counts.vectors
    swing, others_swing = (
        usual_swing(cells, x, reporting.active_by_area, reporting.calendar)
        for x in (vectors, others)
    )
    length = ratio(window.periods, baseline.periods, 0)
    usual = baseline.vectors * length * swing
    usual_others = (baseline.reports - baseline.vectors) * length * others_swing

    # A rise or fall that vectors and other insects share is put down to people reporting more or
    # less.
    vector_change, others_change = (
        (seen + PRIOR_REPORTS) / (expected + PRIOR_REPORTS)
        for seen, expected in ((vectors, usual), (others, usual_others))
    )
    shared_change = np.clip(
        1, np.minimum(vector_change, others_change), np.maximum(vector_change, others_change)
    )

    units = reporting.reports_per_effort(now), ratio(baseline.reports, baseline.periods, 0)
    usual_effort = baseline.effort(*units) * length
    measured = (window.effort(*units) + 1) / (usual_effort + 1)
    turnout = np.where(window.given_periods > 0, measured, shared_change)
    effort, expected = (usual_effort + added_effort) * turnout, usual * turnout

    trust = 1 - PRIOR_REPORTS / (vectors + expected + PRIOR_REPORTS)
    steadied = np.clip(trust * vectors + (1 - trust) * expected, counts.low, counts.high)
    return Rates(
        columns(steadied, counts.low, counts.high) / effort[:, None],
        effort,
        turnout,
        np.where(now - start >= year, usual, np.nan),
        _vectors_a_year_earlier(series, cells, reporting),
    )


def _history_start(counts: Series, cells: Cells, year: int) -> Ints:
    """Returns the period in which the reports of each cell's region began.

    After a year without any report, the region's history starts anew.
    """
    keys = np.append(-year - 1, counts.keys)
    starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=keys[0]) > year, keys, keys[0]))
    latest = np.searchsorted(keys, cells.keys, side="right") - 1
    return cells.period - np.where(cells.keys - keys[latest] > year, 0, cells.keys - starts[latest])


def _vectors_a_year_earlier(counts: Series, cells: Cells, reporting: ReportingEffort) -> Floats:
    """Returns the vector reports in each cell's window a year earlier.

    The result is NaN unless reports were coming in then, from a source that covered the vectors.
    """
    then = cells.period - reporting.calendar.years(1)
    span = PeriodTotals.of(then - reporting.window + 1, then, cells, counts, reporting)
    covered_since = periods_of(counts.keys).min(initial=cells.period.max(initial=0))
    return np.where(
        (reporting.active_periods.at(then)[:, 0] > 0) & (then >= covered_since),
        span.vectors,
        np.nan,
    )
