"""The vector component, from reports and from traps."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bitesurv.surveillance.estimates.shares import Shares
from bitesurv.surveillance.estimates.shrinkage import TAIL, Cells
from bitesurv.surveillance.series import Floats, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace


@dataclass(frozen=True)
class Exposure:
    """One disease's vectors, as one kind of evidence shows them."""

    cells: Cells
    vector: Floats
    """One row a cell: the estimate from 0 to 1 and its interval. NaN where evidence is too thin."""
    caught: Floats
    """The vectors in each cell's window, from which seasons are learnt."""
    effort: Series
    """By wider area and period, what `caught` is divided by. Zero where nobody was looking."""


def from_reports(workspace: Workspace, shares: Shares, column: int) -> Exposure:
    cells, posterior = shares.cells, shares.posterior.column(column)
    enough = workspace.arrays("select enough from cells order by region_number, period")["enough"]
    vector = np.column_stack([posterior.mean, *posterior.interval()])
    vector[~enough] = np.nan
    # People report more when there is more to report, so here the count itself is the season.
    fed = workspace.arrays("select period from periods where encounters is not null order by all")
    keys = keys_of(np.unique(cells.area)[:, None], fed["period"]).ravel()
    caught = shares.tally.reports[:, 0] * shares.tally.shares[:, column]
    return Exposure(cells, vector, caught, Series(keys, np.ones((len(keys), 1))))


def from_traps(workspace: Workspace, disease: str) -> Exposure:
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
    low, high = (
        dispersion * special.gammaincinv(caught / dispersion + 0.5, level)
        for level in (TAIL, 1 - TAIL)
    )
    abundance = np.column_stack([caught, np.minimum(low, caught), high]) / nights[:, None]
    vector = abundance / (abundance + settings.score.typical_catch)
    vector[nights < settings.min_reports] = np.nan
    effort = Series.summing(keys_of(cells.area, cells.period), nights[:, None])
    return Exposure(cells, vector, caught, effort)
