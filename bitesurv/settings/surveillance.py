"""Defines the settings under [surveillance], which say how reports become shares and scores."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from bitesurv.platforms import PLATFORMS
from bitesurv.settings.alerts import DistributionSettings
from bitesurv.settings.clusters import ClusterSettings
from bitesurv.settings.hotspots import HotspotSettings
from bitesurv.settings.section import Section, SettingsPath
from bitesurv.settings.tables import TableSettings


class RegionSettings(Section):
    file: SettingsPath | None = None
    """A polygon file. `--regions` wins over it. With neither, a store keeps its regions."""

    layer: str | None = None
    """Which layer, where the file has several."""

    name_column: str | None = None
    """The column that names a region, if it has no usual name such as `name` or `NAME_LATN`."""

    code_column: str | None = None
    """The column of codes, by which your tables may name a region as well."""

    area_column: str | None = None
    """The column of the wider area that small counts lean on. Without one, all regions share it."""

    population_column: str | None = None
    """The column of inhabitants, if it has no usual name such as `population` or `pop_2019`."""

    h3_resolution: int | None = Field(default=None, ge=0, le=9)
    """Use H3 cells in place of polygons. Cells of 5 are about 17 km across, and of 7 about 2."""

    snap_km: float = Field(default=10, ge=0, le=100)
    """A point outside every region joins the nearest within this distance: coasts are simplified.

    It never reaches further than the region's own radius, or 1 km if that is more.
    """


def _cover_field(title: str) -> Any:
    """Returns the type and the field of a source's key under [surveillance.covers]."""
    meaning = f'The taxa that would be in {title} if people met them, such as `["Aedes"]`.'
    return tuple[str, ...] | None, Field(default=None, description=meaning)


if TYPE_CHECKING:
    CoverSettings = Section
else:
    CoverSettings = create_model(
        "CoverSettings",
        __base__=Section,
        **{platform.name: _cover_field(platform.title) for platform in PLATFORMS},
    )


class ScoreSettings(Section):
    moderate: float = Field(default=0.25, gt=0, lt=1)
    """The lowest moderate score. A rate of 0.23 reaches it if every factor is 1."""

    high: float = Field(default=0.5, gt=0, lt=1)
    """The lowest high score. A rate of 0.75 reaches it if every factor is 1."""

    high_rate: float = Field(default=0.75, gt=0)
    """The rate that scores 0.5 if every factor is 1. It was chosen on Spain's years up to 2021."""

    added_effort: float = Field(default=10, gt=0)
    """Reports added to each region's effort, so that a handful of vectors is no high rate."""

    season_weight: float = Field(default=0.5, ge=0, le=4)
    """The exponent of the season. It and the next two were fitted on Chicago's 2007 to 2015."""

    usual_pathogen_weight: float = Field(default=0.25, ge=0, le=4)
    """The exponent of the cases or infected pools that earlier years had at this time."""

    recent_pathogen_weight: float = Field(default=0.25, ge=0, le=4)
    """The exponent of the latest cases or infected pools."""

    temperature_weight: float = Field(default=0.5, ge=0, le=4)
    """The exponent of thermal suitability. A judgement: a region has warmer and cooler spots."""

    population_weight: float = Field(default=0.1, ge=0, le=4)
    """The exponent of population. A judgement: ten times the people add a quarter."""

    typical_population: float = Field(default=500_000, gt=0)
    """The population that changes nothing, and that turns cases into a rate where none is given."""

    circulation_factor: float = Field(default=1.5, ge=1)
    """Multiplies exposure where the pathogen circulates, and divides it where it is absent."""

    cases_per_100k: float = Field(default=1, gt=0)
    """The incidence in four weeks that counts as one unit of pathogen activity."""

    infected_per_1000: float = Field(default=5, gt=0)
    """The infection rate in traps that counts as one unit of pathogen activity."""

    typical_catch: float = Field(default=30, gt=0)
    """The vectors in a trap night that score 0.5 if every factor is 1."""

    @model_validator(mode="after")
    def _require_ascending_levels(self) -> Self:
        if self.moderate >= self.high:
            raise ValueError("moderate must be below high")
        return self


class TrueCountSettings(Section):
    min_population: float = Field(default=20_000, ge=0)
    """A region with this many people shows each period's true counts, which identify nobody."""

    min_area_km2: float = Field(default=500, ge=0)
    """So does a region of this size, if its population is not known."""


class SurveillanceSettings(Section):
    period: Literal["iso_week", "mmwr_week", "month"] = "iso_week"
    """ISO weeks start on Monday, and MMWR weeks on Sunday."""

    window_weeks: int = Field(default=4, ge=1, le=26)
    """Estimates pool this many weeks, since one is too few: the median Spanish province reports two
    insects in a week with any."""

    trap_window_weeks: int = Field(default=2, ge=1, le=26)
    """Estimates from traps pool this many weeks. Traps catch hundreds a week, so fewer will do."""

    min_reporters: int = Field(default=3, ge=1)
    """A level needs reports from this many people. So does a count in a small region."""

    min_reports: int = Field(default=5, ge=1)
    """With fewer identified insects in the window, the level is `too_few_reports`."""

    max_reports_per_reporter: float = Field(default=3, ge=1)
    """One person's reports in a region and period weigh this much at most."""

    max_prior_reports: float = Field(default=20, ge=1)
    """In a share, the wider area and earlier weeks never weigh more than this many reports."""

    min_audited: int = Field(default=30, ge=1)
    """Once this many insect photos are audited, the audit decides how the model's errors are
    corrected."""

    provisional_weeks: int = Field(default=3, ge=1)
    """Labels are still arriving for this long: nine in ten validations take under 6 to 27 days."""

    stale_after_days: int = Field(default=14, ge=1)
    """The map page warns that its data are out of date when the newest report is older."""

    regions: RegionSettings = RegionSettings()
    """The areas that reports are counted in. See [Regions](regions.md)."""

    tables: TableSettings = TableSettings()
    """[Your own tables](own-tables.md).

    The store keeps each until you set it to `false`.
    """

    covers: CoverSettings = CoverSettings()
    """Which taxa each source covers. See [Estimates](estimates.md#what-a-source-covers)."""

    true_counts: TrueCountSettings = TrueCountSettings()
    """Which regions are too large to need privacy's batches.

    See [The map page](map-page.md#what-is-held-back).
    """

    score: ScoreSettings = ScoreSettings()
    """The levels and factors of the score. See [the score](../understanding/score.md)."""

    distribution: DistributionSettings = DistributionSettings()
    """When a species counts as established. See [Alerts](alerts.md#species-statuses)."""

    hotspots: HotspotSettings = HotspotSettings()
    """The cells and weeks of `hotspots`. See [the crews' page](../guides/crews.md)."""

    clusters: ClusterSettings = ClusterSettings()
    """The scan behind `clusters`. See [Estimates](estimates.md#clusters)."""
