"""This module finds counts of a taxon that are unusual for the number of insect reports.

EARS or Farrington's method gives the share to expect, and must raise its own alarm. The count must
then be rare enough, by an exact tail probability, to stand out among all the regions and taxa
tested. It must also have risen itself, since a share rises too when other reports fall.
A cell is one region in one period.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import special

from bitesurv.settings.alerts import AlertSettings
from bitesurv.surveillance.alerts.baselines import C2_LAGS, Ears, Farrington, SeasonalDesign
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, map_on_threads, ratio
from bitesurv.surveillance.workspace import Calendar

# A period is tested alone, and together with the one before.
SPANS = (1, 2)
MIN_BASELINE_REPORTS = 10
MIN_BASELINE_PERIODS = 3
# This allows four periods for each seasonal level.
MIN_PERIODS_FOR_FARRINGTON = 40
# An alert that has been raised stands until its count is this many times less rare than the limit.
SUSTAINING_FACTOR = 20
# A count has risen if chance alone would bring so many this rarely, at the baseline's mean count.
RISE_ALPHA = 0.01
ROWS_AT_ONCE = 4_000


@dataclass(frozen=True)
class UnusualCounts:
    """The unusual counts that were found. Each array has one value for each finding.

    `cell` and `taxon` are its row and column in the counts, and `span` its number of periods.
    """

    cell: Ints
    taxon: Ints
    span: Ints
    expected_share: Floats
    by_farrington: Bools
    strong: Bools
    """This is true where the count can raise an alert, and not only keep one standing."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Returns the findings of all the parts as one."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class _Baseline:
    """A taxon's expected share in each cell, with the reports behind it and its dispersion."""

    share: Floats
    reports: Floats
    dispersion: Floats
    count: Floats
    """This is the taxon's mean count in a period of the baseline."""
    alarms: Bools
    """This says whether the baseline's own method raises an alarm, with a column for each span."""


@dataclass(frozen=True)
class _History:
    """The insect reports from the sources that cover a taxon, and which baselines they allow."""

    effort: Series
    recent: Floats
    is_long: Bools
    is_testable: Bools

    @classmethod
    def of(cls, keys: Ints, reports: Floats, calendar: Calendar, settings: AlertSettings) -> Self:
        effort = Series(keys, reports[:, None])
        recent = effort.at(keys[:, None] - C2_LAGS)[..., 0]
        is_long = _has_long_history(keys, effort, calendar, settings)
        is_recent = (recent.sum(axis=1) >= MIN_BASELINE_REPORTS) & (
            (recent > 0).sum(axis=1) >= MIN_BASELINE_PERIODS
        )
        return cls(effort, recent, is_long, is_long | is_recent)


def find_unusual(
    region: Ints,
    period: Ints,
    counts: Floats,
    reports: Floats,
    calendar: Calendar,
    settings: AlertSettings,
) -> UnusualCounts:
    """Tests each taxon in each region and period, and returns the counts that are unusually high.

    The arrays have a row for each cell, sorted by region and period. `counts` has a column for each
    taxon. `reports` has one too, with all insect reports from the sources that cover that taxon.
    """
    keys, design = keys_of(region, period), SeasonalDesign.of(calendar)
    # Most sources cover several taxa alike, and those share the work.
    distinct = {column.tobytes(): column for column in reports.T}
    shared = {key: _History.of(keys, x, calendar, settings) for key, x in distinct.items()}
    histories = [shared[column.tobytes()] for column in reports.T]
    period_index = np.unique(period, return_inverse=True)[1]
    testable = np.sum([history.is_testable for history in histories], axis=0)
    tests = np.bincount(period_index, testable)[period_index] * len(SPANS)
    alpha = ratio(settings.false_alerts_per_period, tests, 0)

    def find_for_taxon(taxon: int) -> UnusualCounts:
        """Returns the findings for one column of `counts`, by Farrington where history allows."""
        history = histories[taxon]
        effort, has_long_history = history.effort, history.is_long
        total = np.hstack([effort.total(keys - span + 1, keys) for span in SPANS]).round(7)
        column = counts[:, taxon]
        series = Series(keys, column[:, None])
        count = np.hstack([series.total(keys - span + 1, keys) for span in SPANS]).round(7)
        recent = series.at(keys[:, None] - C2_LAGS)[..., 0]
        baseline = _ears_baseline(recent, history.recent, count, total, period_index)
        eligible = (count >= settings.min_unusual_reports) & (column > 0)[:, None]
        rows = np.flatnonzero(has_long_history & eligible.any(axis=1))
        for part in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE)):
            past = keys[part, None] - design.lags
            past_counts, past_effort = series.at(past)[..., 0], effort.at(past)[..., 0]
            fit, in_season = Farrington.fit(design, past_counts, past_effort), design.levels[:, 0]
            baseline.share[part], baseline.dispersion[part] = fit.rate, fit.dispersion
            baseline.reports[part] = past_effort @ in_season
            baseline.count[part] = past_counts @ in_season / ((past_effort > 0) @ in_season)
            baseline.alarms[part] = fit.exceeded_by(count[part].T, total[part].T).T

        cell, span = np.nonzero(baseline.alarms & eligible & history.is_testable[:, None])
        usual = baseline.count[cell] * np.take(SPANS, span)
        has_risen = special.gammainc(count[cell, span], usual) <= RISE_ALPHA
        cell, span = cell[has_risen], span[has_risen]
        share = baseline.share[cell]
        chance = _chance_of_at_least(
            count[cell, span],
            total[cell, span],
            share,
            baseline.reports[cell],
            baseline.dispersion[cell],
        )
        kept = chance <= alpha[cell] * SUSTAINING_FACTOR
        cell, spans, strong = cell[kept], np.take(SPANS, span[kept]), (chance <= alpha[cell])[kept]
        return UnusualCounts(
            cell, np.full_like(cell, taxon), spans, share[kept], has_long_history[cell], strong
        )

    return UnusualCounts.joined(list(map_on_threads(find_for_taxon, range(counts.shape[1]))))


def _has_long_history(
    keys: Ints, effort: Series, calendar: Calendar, settings: AlertSettings
) -> Bools:
    """Says for each cell whether its region has enough history for Farrington's method.

    That takes data from long enough ago, enough periods with data, and enough reports in the same
    season of earlier years.
    """
    design = SeasonalDesign.of(calendar)
    periods_with_data = Series(keys, (effort.values > 0).astype(float))
    oldest = keys - design.lags.max()
    early = periods_with_data.total(oldest, keys - calendar.years(settings.farrington_after_years))
    periods = periods_with_data.total(oldest, keys - design.lags.min())
    in_season = sum(effort.at(keys - lag) for lag in design.lags[design.levels[:, 0] > 0])
    enough_periods = periods >= calendar.periods(MIN_PERIODS_FOR_FARRINGTON)
    return np.asarray((early > 0) & enough_periods & (in_season >= MIN_BASELINE_REPORTS))[:, 0]


def _ears_baseline(
    recent: Floats, recent_effort: Floats, count: Floats, total: Floats, period_index: Ints
) -> _Baseline:
    """Returns each cell's baseline by EARS, from its region's recent periods."""
    fit = Ears.fit(recent, recent_effort)
    # Seven periods say little about spread, so all regions of the period estimate it together.
    binomial = np.nan_to_num(fit.rate * (1 - fit.rate))
    freedom = np.maximum((recent_effort > 0).sum(axis=1) - 1, 0) * (binomial > 0)
    squares = np.bincount(period_index, freedom * ratio(fit.variance, binomial, 0))
    common = ratio(squares, np.bincount(period_index, freedom), 1)[period_index]
    alarms = (fit.upper(total.T) < count.T).T
    mean = ratio(recent.sum(axis=1), (recent_effort > 0).sum(axis=1), 0)
    reports = recent_effort.sum(axis=1)
    return _Baseline(fit.rate.copy(), reports, np.maximum(common, 1), mean, alarms)


def _chance_of_at_least(
    count: Floats, total: Floats, share: Floats, baseline_reports: Floats, dispersion: Floats
) -> Floats:
    """Returns the chance of `count` or more among `total` reports, given the expected `share`.

    It is a beta-binomial tail, which allows for the baseline's own error and for overdispersion.
    """
    share = (np.clip(share, 0, 1) * baseline_reports + 0.5) / (baseline_reports + 1)
    count, total = count.round(), total.round()
    inflation = dispersion * (1 + (total - 1) / (baseline_reports + 2))
    size = np.maximum(ratio(total - inflation, inflation - 1, 0), 0.01)

    terms = (total - count + 1).astype(int)
    test = np.arange(len(count)).repeat(terms)
    k = np.arange(terms.sum()) - (terms.cumsum() - terms - count)[test]
    n, a, b = total[test], (size * share)[test], (size * (1 - share))[test]
    ways = -np.log(n + 1) - special.betaln(k + 1, n - k + 1)
    chances = np.exp(ways + special.betaln(k + a, n - k + b) - special.betaln(a, b))
    return np.bincount(test, chances, len(count)).astype(float)
