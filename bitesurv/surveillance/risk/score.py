"""Gathers the components of each disease's risk, and multiplies them into its score."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.exposure import WITHHELD_REASONS, Exposure, as_columns
from bitesurv.surveillance.risk.pathogen import PathogenActivity, pathogen_activity
from bitesurv.surveillance.risk.season import coming_swing, swing_from_latitude
from bitesurv.surveillance.series import Floats, Series, columns, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace

POPULATION_LIMIT = 1.4  # Population multiplies or divides the exposure by at most this.


@dataclass(frozen=True)
class SharedInputs:
    """The facts about regions, periods and the user's tables that every disease's score needs."""

    latitude: Floats
    """Each region's latitude. Like `population`, it is indexed by the region's number."""
    population: Floats
    days: Series
    """For each period, the day of the year on which the next period begins."""
    user_tables: Collection[tuple[str, str]]
    """Pairs of the name of a user's table and a disease that the table bears on."""

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        """Reads these facts from the workspace, once for all diseases."""
        regions = workspace.arrays(
            "select latitude, population from regions order by region_number"
        )
        periods = workspace.arrays(
            "select period, dayofyear(period_end + 1)::double as day from periods order by period"
        )
        user_tables = workspace.execute(
            "select 'cases', disease from record_cases union "
            "select 'traps', disease from trap_counts union "
            "select 'pathogens', disease from record_pathogens union "
            "select 'temperatures', disease from disease_list "
            "where exists (from record_temperatures)"
        ).fetchall()
        days = Series(periods["period"], periods["day"][:, None])
        return cls(regions["latitude"], regions["population"], days, set(user_tables))

    def season(self, workspace: Workspace, disease: str, exposure: Exposure) -> Floats:
        """Returns the season's swing in the weeks after each cell. It runs no query."""
        cells = exposure.cells
        guess = swing_from_latitude(self.latitude[cells.region], self.days.at(cells.period)[:, 0])
        if not workspace.diseases.peaks_in_summer(disease):
            guess[:] = 1  # Ticks peak in spring, autumn or winter, depending on the species.
        return coming_swing(cells, exposure.caught, exposure.effort, guess, workspace.calendar)


@dataclass(frozen=True)
class Climate:
    """The temperatures in each cell's window, or NaN where there are none for the disease."""

    suitability: Floats
    """How well they suit the disease, from 0 to 1."""
    celsius: Floats
    normals: Floats
    """The share of the days whose temperature is a monthly normal, and was not measured."""

    @classmethod
    def load(cls, workspace: Workspace, disease: str, cells: Cells) -> Self:
        rows = workspace.arrays("from suitability where disease = ? order by all", disease)
        names = ("suitable_days", "degree_days", "normal_days", "days")
        measures = columns(*(rows[name] for name in names))
        series = Series(keys_of(rows["region_number"], rows["period"]), measures)
        *sums, days = series.total(cells.keys - workspace.window + 1, cells.keys).round(7).T
        return cls(*(ratio(each, days) for each in sums))


@dataclass(frozen=True)
class Components:
    """What one disease's score is made of, before the weights are applied.

    Each array has a value for each cell, which is NaN where it is not known.
    """

    exposure: Exposure
    season: Floats
    climate: Climate
    pathogen: PathogenActivity
    circulates: Floats
    """1 where the pathogen circulates, and 0 where the user's table says that it is absent."""
    population: Floats

    @classmethod
    def gather(
        cls,
        workspace: Workspace,
        shared: SharedInputs,
        disease: str,
        exposure: Exposure,
        season: Floats,
    ) -> Self:
        """Joins the season, temperature, pathogen's activity and population to an exposure."""
        cells = exposure.cells
        tables = {table for table, name in shared.user_tables if name == disease}
        unknown = np.full(len(cells.period), np.nan)
        pathogen = pathogen_activity(workspace, disease, cells, tables)
        listed = _circulates(workspace, disease)[cells.region] if "pathogens" in tables else unknown
        return cls(
            exposure,
            season,
            Climate.load(workspace, disease, cells)
            if "temperatures" in tables
            else Climate(unknown, unknown, unknown),
            pathogen,
            np.where(pathogen.found_locally, 1.0, listed),
            shared.population[cells.region],
        )

    def factors(self, weights: ScoreSettings) -> dict[str, Floats]:
        """Returns the five factors that multiply the exposure, by their columns in `risk`.

        A factor of 1 changes nothing, and NaN means that the factor is not known.
        """
        usual, recent = self.pathogen.usual, self.pathogen.recent
        pathogen = (1 + np.nan_to_num(usual)) ** weights.usual_pathogen_weight
        pathogen *= (1 + np.nan_to_num(recent)) ** weights.recent_pathogen_weight
        people = _power(self.population / weights.typical_population, weights.population_weight)
        return {
            "season_factor": self.season**weights.season_weight,
            "temperature_factor": _power(2 * self.climate.suitability, weights.temperature_weight),
            "pathogen_factor": np.where(np.isnan(usual) & np.isnan(recent), np.nan, pathogen),
            "circulation_factor": _power(weights.circulation_factor, 2 * self.circulates - 1),
            "population_factor": np.clip(people, 1 / POPULATION_LIMIT, POPULATION_LIMIT),
        }

    def scores(self, weights: ScoreSettings) -> Floats:
        """Returns each cell's score from 0 to 1, and the two ends of its interval.

        The scale is such that an exposure of one half scores one half.
        """
        product = np.nanprod(list(self.factors(weights).values()), axis=0)
        exposure: Floats = self.exposure.vector * product[:, None]
        return 1 - 4**-exposure


def _power(base: Floats | float, exponent: Floats | float) -> Floats:
    """Raises `base` to `exponent`, but keeps NaN where NumPy would give 1, as for NaN ** 0."""
    return np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent))


def _circulates(workspace: Workspace, disease: str) -> Floats:
    """Returns whether the user's table has the pathogen circulating in each region: 1, 0 or NaN."""
    return workspace.arrays(
        "select (select max(circulates::double) from record_pathogens "
        "where region = regions.region and disease = ?) as circulates "
        "from regions order by region_number",
        disease,
    )["circulates"]


def score_rows(
    disease: str, basis: str, components: Components, weights: ScoreSettings
) -> pa.Table:
    """Returns one disease's rows of the relation `scores`, with a row for each cell.

    `basis` says whether the exposure came from `reports` or from `traps`.
    """
    exposure, scores = components.exposure, components.scores(weights).round(6)
    # A low level reassures people, so it is withheld if its interval reaches the high level.
    is_unsure = (scores[:, 0] < weights.moderate) & (scores[:, 2] >= weights.high)
    withheld = np.where(is_unsure, WITHHELD_REASONS.index("wide_interval"), exposure.withheld)
    score, low, high = np.where(is_unsure[:, None], np.nan, scores).T
    numbers = {
        "score": score,
        "score_low": low,
        "score_high": high,
        "vector": exposure.vector[:, 0],
        "temperature_c": components.climate.celsius,
        "normals": components.climate.normals,
        **components.factors(weights),
    }
    zeros = pa.array(np.zeros(len(score), np.int8))
    return pa.table(
        {
            "region_number": exposure.cells.region,
            "period": exposure.cells.period,
            "disease": pa.DictionaryArray.from_arrays(zeros, [disease]),
            "basis": pa.DictionaryArray.from_arrays(zeros, [basis]),
            "withheld": pa.array(WITHHELD_REASONS).dictionary_encode().take(withheld),
            "circulates": pa.array(
                components.circulates == 1, mask=np.isnan(components.circulates)
            ),
            **as_columns(numbers),
            **exposure.steps,
        }
    )
