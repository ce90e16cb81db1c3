"""Measures people's exposure to one disease's vectors, from reports or from trap catches.

This is the column `vector` of `risk`, which the other factors then multiply.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import SurveillanceSettings
from bitesurv.surveillance.risk.caution import CAUTIONS
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.rates import Rates, ReportingEffort
from bitesurv.surveillance.risk.vector_counts import VectorCounts, poisson_interval
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, columns, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace

RATE_EXPONENT = 0.75  # This was chosen on Spain's reports of 2020 and 2021.
MOST_UNNAMED = 0.2  # There is no score if a larger share of reports is identified too broadly.

WITHHELD_REASONS = (None, "not_covered", "few_reports", "no_species", "wide_interval")
"""The reasons why a cell may have no score. The first entry, None, means that it has one."""


@dataclass(frozen=True)
class Exposure:
    """The exposure to one disease's vectors in each cell, from either reports or traps."""

    cells: Cells
    vector: Floats
    """Each cell's estimate and the two ends of its interval, or NaN for too little evidence."""
    withheld: Ints
    """Why each cell has no estimate, as a position in `WITHHELD_REASONS`."""
    caught: Floats
    """The vectors in each cell's window, from which seasons are learnt."""
    effort: Series
    """What `caught` is divided by, for each wider area and period. It is 0 where nobody looked."""
    steps: dict[str, pa.Array] = field(default_factory=dict)
    """The columns of `risk` that lead to `vector`, or stand beside it."""
    by_period: Series | None = None
    """The reports behind it, as in `VectorCounts`, or None if it comes from traps."""


def as_columns(numbers: dict[str, Floats]) -> dict[str, pa.Array]:
    """Converts arrays to Arrow columns, rounded and with null in place of NaN.

    The columns that are wholly null share one array, which saves memory.
    """
    nulls = pa.nulls(len(next(iter(numbers.values()))), pa.float64())
    return {
        name: nulls if np.isnan(x).all() else pa.array(x.round(6), mask=np.isnan(x))
        for name, x in numbers.items()
    }


@dataclass(frozen=True)
class Disclosure:
    """What privacy lets the score know of each cell."""

    pooled_reports: Ints
    """The insect reports that were released in the window."""
    has_enough_people: Bools
    has_true_counts: Bools

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        return cls(
            **workspace.arrays(
                "select pooled_reports, has_enough_people, has_true_counts from cells "
                "join regions using (region_number) order by region_number, period"
            )
        )


def exposure_from_reports(
    counts: VectorCounts,
    rates: Rates,
    cells: Cells,
    effort: ReportingEffort,
    disclosure: Disclosure,
    settings: SurveillanceSettings,
) -> Exposure:
    """Returns the exposure that reports show: their rates, on a scale where 0.5 is high.

    Where the reports say too little, the estimate is withheld and the reason is recorded.
    """
    causes = {
        "not_covered": (disclosure.pooled_reports > 0) & (counts.reports == 0),
        "few_reports": (counts.identified < settings.min_reports) | ~disclosure.has_enough_people,
        "no_species": counts.unnamed > MOST_UNNAMED * counts.reports,
    }
    withheld = np.select(list(causes.values()), [WITHHELD_REASONS.index(cause) for cause in causes])
    rate = np.where(withheld[:, None], np.nan, rates.rate)
    is_counted = (counts.reports > 0) & ~causes["no_species"]
    vectors, usual = (np.where(is_counted, x, np.nan) for x in (counts.vectors, rates.usual))
    steps = {
        "vector_reports": vectors,
        "vector_share": ratio(vectors, counts.reports),
        "usual_vector_reports": usual,
        "times_usual": np.where(usual >= 1, ratio(vectors, usual), np.nan),
        "last_year_vector_reports": _a_year_earlier(vectors, cells, effort, disclosure),
        "turnout": np.where(withheld, np.nan, rates.turnout),
        "effort": np.where(withheld, np.nan, rates.effort),
        "rate": rate[:, 0],
    }
    caution = pa.array(CAUTIONS).dictionary_encode().take(rates.shared_change * is_counted % 3)
    vector = (rate / settings.score.high_rate) ** RATE_EXPONENT / 2
    shown = as_columns(steps) | {"caution": caution}
    return Exposure(
        cells, vector, withheld, counts.vectors, effort.active_by_area, shown, counts.by_period
    )


def _a_year_earlier(
    vectors: Floats, cells: Cells, effort: ReportingEffort, disclosure: Disclosure
) -> Floats:
    """Returns each cell's `vectors` of a year before, or NaN where that count is not known.

    A window without any report is a true zero only if the region holds nothing back, the feed had
    no gap, and the vector was already being counted in the wider area.
    """
    year = effort.calendar.years(1)
    is_cell, counted = (
        Series(cells.keys, columns(np.ones(len(vectors)), vectors)).at(cells.keys - year).T
    )
    in_area = keys_of(cells.area, cells.period)
    so_far = Series.summing(in_area, columns(np.isfinite(vectors)))
    was_counted = so_far.total(keys_of(cells.area, 0), in_area - year)[:, 0] > 0
    was_active = effort.active_periods.at(cells.period - year)[:, 0] > 0
    is_zero = disclosure.has_true_counts & was_counted & was_active
    return np.where(is_cell, counted, np.where(is_zero, 0, np.nan))


def exposure_from_traps(workspace: Workspace, disease: str) -> Exposure:
    """Returns the exposure that traps show: vectors a trap night, on a scale from 0 to 1.

    The interval is widened where catches vary more than chance alone would make them.
    """
    settings = workspace.settings.surveillance
    rows = workspace.arrays(
        "select region_number, area_number, period_of(period_start) as period, vectors, "
        "trap_nights, vectors * dispersion as variance from trap_counts "
        "join region_list using (region) where disease = ? order by region_number, period",
        disease,
    )
    cells = Cells(rows["region_number"], rows["area_number"], rows["period"])
    measures = np.column_stack([rows["vectors"], rows["trap_nights"], rows["variance"]])
    window = workspace.calendar.periods(settings.trap_window_weeks)
    sums = Series(cells.keys, measures).total(cells.keys - window + 1, cells.keys).round(7)
    caught, nights, variance = sums.T

    dispersion = np.maximum(ratio(variance, caught, 1), 1)
    low, high = (dispersion * end for end in poisson_interval(caught / dispersion))
    abundance = np.column_stack([caught, low, high]) / nights[:, None]
    vector = abundance / (abundance + settings.score.typical_catch)
    withheld = (nights < settings.min_reports) * WITHHELD_REASONS.index("few_reports")
    vector[withheld > 0] = np.nan
    effort = Series.summing(keys_of(cells.area, cells.period), nights[:, None])
    return Exposure(cells, vector, withheld, caught, effort)
