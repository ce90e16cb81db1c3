"""Forecasts each region's vector reports: its recent level, carried on by the wider area's season.

`docs/reference/estimates.md` gives the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import special

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.outlook.season import fit_seasons, season_at
from bitesurv.surveillance.risk.season import YEARS_REMEMBERED, swing_from_latitude
from bitesurv.surveillance.series import Bools, Floats, Ints, ratio, sum_by
from bitesurv.surveillance.workspace import WEEKS_A_YEAR, Calendar, Workspace

WEEKS_AHEAD = 4
FEWEST_REPORTS = 10  # A region needs this many vector reports in the past year.
FEWEST_WEEKS = 8  # Its wider area needs this many weeks with a feed.
LATE_WEEKS = 2  # Reports of these newest weeks may be largely missing still.
YEARS_OF_LEVEL = 3  # Older weeks would weigh under 2% of the newest.

# A region has a slow level, and a quick one that leans on it by this many average weeks.
SLOW_HALF_LIFE_WEEKS, QUICK_HALF_LIFE_WEEKS, LEAN_WEEKS = 26, 1, 4
# A count's variance is mean + dispersion * mean², and the dispersion grows with each week ahead.
DISPERSION, DISPERSION_A_WEEK = 0.25, 0.103


@dataclass(frozen=True)
class Forecast:
    """The coming periods' counts. The arrays have a row for each region with recent reports."""

    region: Ints
    withheld: Ints
    """0 where the history is enough, or else the position of the reason in `REASONS`."""
    expected: Floats
    """The mean count, with a column for each period ahead."""
    dispersion: Floats
    """The negative binomial's dispersion for each period ahead."""

    REASONS = (None, "short_history", "few_reports")


@dataclass(frozen=True)
class VectorHistory:
    """One disease's reports. The first four arrays have a row for each region and period with any,
    sorted by period."""

    region: Ints
    period: Ints
    vectors: Floats
    reports: Floats
    """All insect reports from the sources that cover the disease."""
    area: Ints
    """Each region's wider area, by the region's number."""
    first_period: Ints
    """For each wider area, the period of its first report."""
    latitude: Floats
    """For each wider area, the latitude from which its season is guessed at first."""
    fed_periods: Ints
    """The periods with an insect report anywhere. The others are gaps, and not zeros."""
    calendar: Calendar
    _seasons: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of_each_disease(cls, workspace: Workspace) -> Iterator[tuple[list[str], Self]]:
        """Yields each group of diseases that count reports alike, with its history."""
        regions = workspace.arrays(
            "select area_number, latitude from region_list order by region_number"
        )
        fed_periods = workspace.arrays("select period from active_periods")["period"]
        for group in workspace.rows(
            "select counted_as, list(disease order by disease) as diseases from alike_diseases "
            "group by counted_as order by counted_as"
        ):
            rows = workspace.arrays(
                "select region_number, period, greatest(vectors, 0) as vectors, reports "
                "from vector_counts where counted_as = ?",
                group["counted_as"],
            )
            if not len(rows["period"]):
                continue
            order = np.argsort(rows["period"], kind="stable")
            region, period, vectors, reports = (values[order] for values in rows.values())
            # Only the areas with reports are numbered, since each takes a row of every period.
            areas, first_row = np.unique(regions["area_number"][region], return_index=True)
            latitude = np.bincount(regions["area_number"], regions["latitude"])[areas]
            latitude /= np.bincount(regions["area_number"])[areas]
            latitude *= workspace.diseases.peaks_in_summer(group["counted_as"])
            area = np.searchsorted(areas, regions["area_number"])
            of_areas = area, period[first_row], latitude, fed_periods, workspace.calendar
            yield group["diseases"], cls(region, period, vectors, reports, *of_areas)

    def forecast(self, newest: int) -> Forecast:
        """Forecasts the periods after `newest`, from that period and the earlier ones alone."""
        calendar, weeks = self.calendar, WEEKS_A_YEAR / self.calendar.per_year
        periods = np.arange(newest - calendar.years(YEARS_OF_LEVEL), newest) + 1
        ahead = np.arange(calendar.periods(WEEKS_AHEAD)) + 1
        rows = self._rows(periods[0], newest)
        column = self.period[rows] - periods[0]
        reports = sum_by(column, self.reports[rows, None], len(periods))[:, 0]
        arrived = self._share_arrived(periods, reports)
        coefficients = self._season_before(int((newest + 0.5) // calendar.per_year))
        season, coming = (
            weeks * season_at(coefficients, self._time_of_year(x))
            for x in (periods, newest + ahead)
        )

        last_year = self._rows(newest - calendar.years(1) + 1, newest)
        region = np.flatnonzero(np.bincount(self.region[last_year]))
        area, is_fed = self.area[region], self._is_fed(periods)
        # A period ages those before it by as much of it as has arrived, so a gap ages nothing.
        age = weeks * (arrived[::-1].cumsum()[::-1] - arrived)

        def sums(half_life: float) -> tuple[Floats, Floats]:
            """Returns each region's weighted count, and what it would be at a level of 1."""
            weight = 0.5 ** (age / half_life)
            counted = sum_by(self.region[rows], (self.vectors[rows] * weight[column])[:, None], 0)
            return counted[region, 0], ((season * is_fed) @ (arrived * weight))[area]

        level = recent_level(sums(SLOW_HALF_LIFE_WEEKS), sums(QUICK_HALF_LIFE_WEEKS))
        in_a_year = np.bincount(self.region[last_year], self.vectors[last_year])[region]
        is_short = is_fed.sum(axis=1)[area] < calendar.periods(FEWEST_WEEKS)
        # What is still missing puts the coming periods further off.
        missing = (2 * (1 - arrived[-calendar.periods(LATE_WEEKS) :]).sum()).round() / 2
        return Forecast(
            region,
            np.select([is_short, in_a_year.round(6) < FEWEST_REPORTS], [1, 2]),
            level[:, None] * coming[area],
            DISPERSION + DISPERSION_A_WEEK * weeks * (ahead + missing),
        )

    def _share_arrived(self, periods: Ints, reports: Floats) -> Floats:
        """Returns how much of each period's reports has arrived: 0 in a gap, and otherwise 1.

        Where the newest periods have fewer `reports` of all insects in all regions than the periods
        just before, the shortfall is taken to be late.
        """
        arrived = np.isin(periods, self.fed_periods).astype(float)
        late = self.calendar.periods(LATE_WEEKS)
        if len(settled := reports[:-late][arrived[:-late] > 0][-late:]):
            arrived[-late:] *= np.minimum(ratio(reports[-late:], settled.mean(), 1), 1)
        return arrived

    def _season_before(self, year: int) -> Floats:
        """Returns the coefficients of each area's season, as fitted on the years before this."""
        if year not in self._seasons:
            end, length = round(year * self.calendar.per_year), self.calendar.years(1)
            periods = np.arange(end - YEARS_REMEMBERED * length, end).reshape(-1, length)
            rows = self._rows(periods.min(), end - 1)
            counts = np.zeros((len(self.latitude), *periods.shape))
            at = self.area[self.region[rows]], *np.divmod(self.period[rows] - periods.min(), length)
            np.add.at(counts, at, self.vectors[rows])
            times = self._time_of_year(periods)
            guess = swing_from_latitude(self.latitude[:, None], 365.25 * times[-1])
            self._seasons[year] = fit_seasons(counts, self._is_fed(periods), times, guess)
        return self._seasons[year]

    def _is_fed(self, periods: Ints) -> Bools:
        """Says for each wider area and each of these periods whether its count is known."""
        has_begun = np.less_equal.outer(self.first_period, periods)
        return np.asarray(has_begun & np.isin(periods, self.fed_periods))

    def _rows(self, first: int, last: int) -> slice:
        return slice(*np.searchsorted(self.period, [first, last + 1]))

    def _time_of_year(self, periods: Ints) -> Floats:
        """Returns the middle of each period as a share of its year. Period 0 began a year."""
        return (periods + 0.5) / self.calendar.per_year % 1


def recent_level(slow: tuple[Floats, Floats], quick: tuple[Floats, Floats]) -> Floats:
    """Returns the reports to expect in a week of average season.

    Each argument is a weighted sum of counts, and the same sum of the season.
    """
    slow_level = (slow[0] + 0.5) / (slow[1] + 1)
    return (quick[0] + LEAN_WEEKS * slow_level) / (quick[1] + LEAN_WEEKS)


def count_quantiles(mean: Floats, dispersion: Floats | float, levels: Floats) -> Floats:
    """Returns quantiles of negative binomial counts, with a row for each mean."""
    # Quantiles are slow, so each is computed once for all counts that are alike to within 1%.
    logs = np.log(np.maximum(mean, 1e-4)).round(2) + 1j * np.round(dispersion, 2)
    alike, index = np.unique(logs, return_inverse=True)
    size, mean = 1 / alike.imag[:, None], np.exp(alike.real)[:, None]
    return np.asarray(np.ceil(special.nbdtrik(levels, size, size / (size + mean)))[index])


def forecast_reports(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `forecasts`, for the periods after the newest with insect reports."""
    newest = workspace.value("select max(period) from active_periods")
    numbers = dict.fromkeys(("region_number", "period", "periods_ahead"), pa.int64())
    counts = dict.fromkeys(("expected", "low", "high"), pa.float64())
    texts = dict.fromkeys(("disease", "withheld"), pa.string())
    parts = [pa.schema(numbers | counts | texts).empty_table()]
    for diseases, history in VectorHistory.of_each_disease(workspace):
        found = history.forecast(newest)
        withheld, size = pa.array(Forecast.REASONS).take(found.withheld), len(found.region)
        for ahead, (mean, dispersion) in enumerate(
            zip(found.expected.T, found.dispersion, strict=True), start=1
        ):
            low, high = count_quantiles(mean, dispersion, np.array([0.025, 0.975])).T
            where = found.region, np.full(size, newest + ahead), np.full(size, ahead)
            values = (pa.array(x, mask=found.withheld > 0) for x in (mean, low, high))
            columns = [*where, *values]
            parts += (
                pa.table([*columns, pa.repeat(disease, size), withheld], schema=parts[0].schema)
                for disease in diseases
            )
    return {"forecasts": pa.concat_tables(parts)}
