"""Vector reports for the effort. `docs/method.md` has the reasons, and a worked example."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.season import in_every_area, usual_swing
from bitesurv.surveillance.risk.vector_counts import VectorCounts
from bitesurv.surveillance.series import Floats, Ints, Series, columns, keys_of, periods_of, ratio
from bitesurv.surveillance.workspace import Calendar, Workspace

LAG_WEEKS = 26  # so that a season is never its own baseline
PRIOR_REPORTS = 5  # steadies the ratios of small counts


@dataclass(frozen=True)
class ReportingEffort:
    """When reports could come in, and with what effort."""

    calendar: Calendar
    window: int
    fed: Series
    """By period: 1 if it had an insect report anywhere, or the part of it that has passed."""
    fed_by_area: Series
    """The same periods, with a 1 for each wider area."""
    pooled_reports: Ints
    """By cell: the insect reports that were released in its window."""
    given: Series
    """By region and period: the user's effort, and a 1."""
    yields: Series
    """By period: the reports of the regions with a given effort, and that effort."""

    @classmethod
    def load(cls, workspace: Workspace, cells: Cells) -> Self:
        fed = workspace.arrays("select period, passed from fed_periods order by period")
        rows = workspace.arrays("from given_effort order by region_number, period")
        effort, reports = (rows[name].astype(float) for name in ("effort", "reports"))
        pooled = workspace.arrays("select pooled_reports from cells order by region_number, period")
        return cls(
            workspace.calendar,
            workspace.window,
            Series(fed["period"], fed["passed"][:, None]),
            in_every_area(cells, fed["period"]),
            pooled["pooled_reports"],
            Series(
                keys_of(rows["region_number"], rows["period"]),
                np.column_stack([effort, np.ones(len(effort))]),
            ),
            Series.summing(rows["period"], np.column_stack([reports, effort])),
        )

    def baseline_end(self, start: Ints, now: Ints) -> Ints:
        """Half a year ago or, if that is later, halfway back to the start. In the first weeks the
        first window is its own baseline."""
        halfway = np.maximum((start + now) // 2, np.minimum(start + self.window - 1, now))
        return np.maximum(halfway, now - self.calendar.periods(LAG_WEEKS))

    def reports_per_effort(self, now: Ints) -> Floats:
        """Turns the user's unit into reports."""
        if not len(self.yields.keys):
            return np.zeros(len(now))
        start = np.full_like(now, self.yields.keys[0])
        reports, effort = self.yields.total(start, self.baseline_end(start, now)).T
        return ratio(reports, effort, 0)


@dataclass(frozen=True)
class Span:
    """Sums over some periods of each cell's region."""

    vectors: Floats
    reports: Floats
    periods: Floats
    """Those that were fed."""
    given_effort: Floats
    given_periods: Floats

    @classmethod
    def of(
        cls, first: Ints, last: Ints, cells: Cells, counts: Series, feed: ReportingEffort
    ) -> Self:
        keys = keys_of(cells.region, first), keys_of(cells.region, last)
        vectors, reports = counts.total(*keys).round(7).T
        periods = feed.fed.total(first, last)[:, 0].round(7)
        return cls(vectors.clip(0, reports), reports, periods, *feed.given.total(*keys).round(7).T)

    def effort(self, per_effort: Floats, per_period: Floats) -> Floats:
        """In reports. A period without a given effort has the region's usual reports."""
        others = np.maximum(self.periods - self.given_periods, 0)
        return per_effort * self.given_effort + per_period * others


@dataclass(frozen=True)
class Rates:
    """One value a cell."""

    rate: Floats
    """Three columns: the estimate, and the ends of its 95% interval."""
    effort: Floats
    turnout: Floats
    """The window's effort over the baseline's."""
    usual: Floats
    """The vectors to expect in this window. NaN in a region's first year."""
    last_year: Floats


def estimate_rates(
    counts: VectorCounts, cells: Cells, feed: ReportingEffort, added_effort: float
) -> Rates:
    now, year, series = cells.period, feed.calendar.years(1), counts.by_period
    start = _start(series, cells, year)
    end = feed.baseline_end(start, now)
    window = Span.of(np.maximum(now - feed.window + 1, start), now, cells, series, feed)
    baseline = Span.of(np.maximum(end - year + 1, start), end, cells, series, feed)

    vectors, others = counts.vectors, counts.reports - counts.vectors
    swing, others_swing = (
        usual_swing(cells, x, feed.fed_by_area, feed.calendar) for x in (vectors, others)
    )
    length = ratio(window.periods, baseline.periods, 0)
    usual = baseline.vectors * length * swing
    usual_others = (baseline.reports - baseline.vectors) * length * others_swing

    # What vectors and other insects have both gained or lost is put down to the people.
    one, other = (
        (seen + PRIOR_REPORTS) / (expected + PRIOR_REPORTS)
        for seen, expected in ((vectors, usual), (others, usual_others))
    )
    common = np.clip(1, np.minimum(one, other), np.maximum(one, other))

    units = feed.reports_per_effort(now), ratio(baseline.reports, baseline.periods, 0)
    usual_effort = baseline.effort(*units) * length
    measured = (window.effort(*units) + 1) / (usual_effort + 1)
    turnout = np.where(window.given_periods > 0, measured, common)
    effort, expected = (usual_effort + added_effort) * turnout, usual * turnout

    trust = 1 - PRIOR_REPORTS / (vectors + expected + PRIOR_REPORTS)
    steadied = np.clip(trust * vectors + (1 - trust) * expected, counts.low, counts.high)
    return Rates(
        columns(steadied, counts.low, counts.high) / effort[:, None],
        effort,
        turnout,
        np.where(now - start >= year, usual, np.nan),
        _last_year(series, cells, feed),
    )


def _start(counts: Series, cells: Cells, year: int) -> Ints:
    """The period of the region's first report. After a year without any, it starts anew."""
    keys = np.append(-year - 1, counts.keys)
    starts = np.maximum.accumulate(np.where(np.diff(keys, prepend=keys[0]) > year, keys, keys[0]))
    latest = np.searchsorted(keys, cells.keys, side="right") - 1
    return cells.period - np.where(cells.keys - keys[latest] > year, 0, cells.keys - starts[latest])


def _last_year(counts: Series, cells: Cells, feed: ReportingEffort) -> Floats:
    """NaN unless the feed ran then, and covered the vectors."""
    then = cells.period - feed.calendar.years(1)
    span = Span.of(then - feed.window + 1, then, cells, counts, feed)
    covered_since = periods_of(counts.keys).min(initial=cells.period.max(initial=0))
    return np.where((feed.fed.at(then)[:, 0] > 0) & (then >= covered_since), span.vectors, np.nan)
