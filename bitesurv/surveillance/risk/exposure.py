"""Measures people's exposure to one disease's vectors, from reports or from trap catches.

This is the column `vector` of `risk`, which the other factors then multiply.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import SurveillanceSettings
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.rates import Rates, ReportingEffort
from bitesurv.surveillance.risk.vector_counts import VectorCounts, poisson_interval
from bitesurv.surveillance.series import Floats, Ints, Series, keys_of, ratio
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


def as_columns(numbers: dict[str, Floats]) -> dict[str, pa.Array]:
    """Converts arrays to Arrow columns, rounded and with null in place of NaN.

    The columns that are wholly null share one array, which saves memory.
    """
    nulls = pa.nulls(len(next(iter(numbers.values()))), pa.float64())
    return {
        name: nulls if np.isnan(x).all() else pa.array(x.round(6), mask=np.isnan(x))
        for name, x in numbers.items()
    }


def exposure_from_reports(
    counts: VectorCounts,
    rates: Rates,
    cells: Cells,
    effort: ReportingEffort,
    settings: SurveillanceSettings,
) -> Exposure:
    """Returns the exposure that reports show: their rates, on a scale where 0.5 is high.

    Where the reports say too little, the estimate is withheld and the reason is recorded.
    """
    causes = {
        "not_covered": (effort.pooled_reports > 0) & (counts.reports == 0),
        "few_reports": counts.identified < settings.min_reports,
        "no_species": counts.unnamed > MOST_UNNAMED * counts.reports,
    }
    withheld = np.select(list(causes.values()), [WITHHELD_REASONS.index(cause) for cause in causes])
    rate = np.where(withheld[:, None], np.nan, rates.rate)
    is_counted = ~causes["not_covered"] & ~causes["no_species"]
    vectors, usual = (np.where(is_counted, x, np.nan) for x in (counts.vectors, rates.usual))
    steps = {
        "vector_reports": vectors,
        "vector_share": ratio(vectors, counts.reports),
        "usual_vector_reports": usual,
        "times_usual": np.where(usual >= 1, ratio(vectors, usual), np.nan),
        "last_year_vector_reports": np.where(is_counted, rates.last_year, np.nan),
        "turnout": np.where(withheld, np.nan, rates.turnout),
        "effort": np.where(withheld, np.nan, rates.effort),
        "rate": rate[:, 0],
    }
    vector = (rate / settings.score.high_rate) ** RATE_EXPONENT / 2
    return Exposure(
        cells, vector, withheld, counts.vectors, effort.active_by_area, as_columns(steps)
    )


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
