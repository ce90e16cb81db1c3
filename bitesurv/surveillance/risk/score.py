"""The components of each disease's risk, and the score that they make."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.surveillance.risk.exposure import WITHHELD, Exposure, as_columns
from bitesurv.surveillance.risk.pathogen import Activity, activity
from bitesurv.surveillance.risk.season import by_latitude, coming_swing
from bitesurv.surveillance.series import Floats, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace

POPULATION_LIMIT = 1.4


@dataclass(frozen=True)
class Background:
    """What all diseases share, read once."""

    latitude: Floats
    """By region, as is the population."""
    population: Floats
    days: Series
    """By period: the day of the year on which the next begins."""
    given: Collection[tuple[str, str]]
    """Each of the user's tables, with each disease that it bears on."""

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        regions = workspace.arrays(
            "select latitude, population from regions order by region_number"
        )
        periods = workspace.arrays(
            "select period, dayofyear(period_end + 1)::double as day from periods order by period"
        )
        given = workspace.execute(
            "select 'cases', disease from record_cases union "
            "select 'traps', disease from trap_counts union "
            "select 'pathogens', disease from record_pathogens union "
            "select 'temperatures', disease from disease_list "
            "where exists (from record_temperatures)"
        ).fetchall()
        days = Series(periods["period"], periods["day"][:, None])
        return cls(regions["latitude"], regions["population"], days, set(given))


@dataclass(frozen=True)
class Components:
    """One value a cell, before weights. NaN where it is not known."""

    exposure: Exposure
    season: Floats
    suitability: Floats
    pathogen: Activity
    circulates: Floats
    """1 or 0."""
    population: Floats

    @classmethod
    def gather(
        cls, workspace: Workspace, background: Background, disease: str, exposure: Exposure
    ) -> Self:
        cells = exposure.cells
        tables = {table for table, name in background.given if name == disease}
        unknown = np.full(len(cells.period), np.nan)
        pathogen = activity(workspace, disease, cells, tables)
        listed = _circulates(workspace, disease)[cells.region] if "pathogens" in tables else unknown
        guess = by_latitude(
            background.latitude[cells.region], background.days.at(cells.period)[:, 0]
        )
        if not workspace.diseases.peaks_in_summer(disease):
            guess[:] = 1  # ticks peak in spring, autumn or winter, by species
        return cls(
            exposure,
            coming_swing(cells, exposure.caught, exposure.effort, guess, workspace.calendar),
            _suitability(workspace, disease, exposure) if "temperatures" in tables else unknown,
            pathogen,
            np.where(pathogen.found_locally, 1.0, listed),
            background.population[cells.region],
        )

    def factors(self, weights: ScoreSettings) -> dict[str, Floats]:
        """Each is 1 where its component is typical."""
        usual, recent = self.pathogen.usual, self.pathogen.recent
        pathogen = (1 + np.nan_to_num(usual)) ** weights.usual_pathogen_weight
        pathogen *= (1 + np.nan_to_num(recent)) ** weights.recent_pathogen_weight
        people = _power(self.population / weights.typical_population, weights.population_weight)
        return {
            "season_factor": self.season**weights.season_weight,
            "temperature_factor": _power(2 * self.suitability, weights.temperature_weight),
            "pathogen_factor": np.where(np.isnan(usual) & np.isnan(recent), np.nan, pathogen),
            "circulation_factor": _power(weights.circulation_factor, 2 * self.circulates - 1),
            "population_factor": np.clip(people, 1 / POPULATION_LIMIT, POPULATION_LIMIT),
        }

    def scores(self, weights: ScoreSettings) -> Floats:
        """One row a cell: the score and its interval. An exposure of one half scores one half."""
        product = np.nanprod(list(self.factors(weights).values()), axis=0)
        exposure: Floats = self.exposure.vector * product[:, None]
        return 1 - 4**-exposure


def _power(base: Floats | float, exponent: Floats | float) -> Floats:
    return np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent))


def _circulates(workspace: Workspace, disease: str) -> Floats:
    """By region."""
    return workspace.arrays(
        "select (select max(circulates::double) from record_pathogens "
        "where region = regions.region and disease = ?) as circulates "
        "from regions order by region_number",
        disease,
    )["circulates"]


def _suitability(workspace: Workspace, disease: str, exposure: Exposure) -> Floats:
    rows = workspace.arrays(
        "select region_number, period, suitable_days, days::double as days from suitability "
        "where disease = ? order by all",
        disease,
    )
    measures = np.column_stack([rows["suitable_days"], rows["days"]])
    series = Series(keys_of(rows["region_number"], rows["period"]), measures)
    now = exposure.cells.keys
    return ratio(*series.total(now - workspace.window + 1, now).round(7).T)


def score_rows(
    disease: str, basis: str, components: Components, weights: ScoreSettings
) -> pa.Table:
    exposure, scores = components.exposure, components.scores(weights).round(6)
    # "Low" reassures, so the reports must rule out "high".
    is_unsure = (scores[:, 0] < weights.moderate) & (scores[:, 2] >= weights.high)
    withheld = np.where(is_unsure, WITHHELD.index("wide_interval"), exposure.withheld)
    score, low, high = np.where(is_unsure[:, None], np.nan, scores).T
    numbers = {
        "score": score,
        "score_low": low,
        "score_high": high,
        "vector": exposure.vector[:, 0],
        **components.factors(weights),
    }
    first = pa.array(np.zeros(len(score), np.int8))
    return pa.table(
        {
            "region_number": exposure.cells.region,
            "period": exposure.cells.period,
            "disease": pa.DictionaryArray.from_arrays(first, [disease]),
            "basis": pa.DictionaryArray.from_arrays(first, [basis]),
            "withheld": pa.array(WITHHELD).dictionary_encode().take(withheld),
            "circulates": pa.array(
                components.circulates == 1, mask=np.isnan(components.circulates)
            ),
            **as_columns(numbers),
            **exposure.steps,
        }
    )
