"""Provides the DuckDB database in which the relations of `sql/` are built and queried.

It hands a programme's settings, taxa and diseases to both the SQL and the Python steps.
"""

from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from bitesurv.settings import Settings
from bitesurv.sql_graph.database import connect
from bitesurv.sql_graph.relations import MACROS, Columns, Relations
from bitesurv.store.record.reference_schemas import TAXA
from bitesurv.taxonomy import Diseases, Taxonomy, identify

WEEKS_A_YEAR = 365.2425 / 7


@dataclass(frozen=True)
class Calendar:
    """Converts lengths of time into numbers of periods, which are weeks or months."""

    kind: str
    """The setting `surveillance.period`: `iso_week`, `mmwr_week` or `month`."""

    @property
    def unit(self) -> str:
        return "month" if self.kind == "month" else "week"

    @property
    def per_year(self) -> float:
        return 12 if self.kind == "month" else WEEKS_A_YEAR

    def periods(self, weeks: float) -> int:
        """Returns how many periods these weeks make: the nearest whole number, and at least 1."""
        return max(1, round(weeks * self.per_year / WEEKS_A_YEAR))

    def years(self, count: float) -> int:
        """Returns how many periods there are in `count` years, to the nearest whole number."""
        return round(count * self.per_year)


def taxonomy_with(rows: pa.Table) -> Taxonomy:
    """Returns the bundled taxonomy, extended by the rows of the user's table of taxa."""
    bundled = Taxonomy.bundled()
    return bundled.extended(rows.select(TAXA.schema.names).to_pylist()) if len(rows) else bundled


class Workspace(Relations):
    """The relations of `sql/`, with the settings, taxa and diseases that they are built under."""

    def __init__(self) -> None:
        super().__init__(connect())
        self.taxonomy = Taxonomy.bundled()
        self._disease_rows: list[dict[str, object]] = []
        self.diseases = Diseases((), self.taxonomy)
        self.configure(Settings())
        self.database.execute(MACROS)

    def put(self, name: str, columns: Columns) -> None:
        """Gives SQL a table. A table of taxa or diseases also updates `taxonomy` and `diseases`."""
        super().put(name, columns)
        if isinstance(columns, pa.Table) and name in ("record_taxa", "record_diseases"):
            if name == "record_taxa":
                self.taxonomy = taxonomy_with(columns)
            else:
                self._disease_rows = columns.to_pylist()
            self.diseases = Diseases(self._disease_rows, self.taxonomy)
            self.configure(self.settings)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that an insect can have, such as `aedes` and `tick`."""
        return self.taxonomy.labels["insect"]

    def configure(self, settings: Settings) -> None:
        """Switches to these settings, and passes those that SQL needs to it as variables.

        Every relation that was already built is dropped, since it may depend on the old settings.
        """
        self.invalidate()
        surveillance, alerts = settings.surveillance, settings.alerts
        self.settings = settings
        self.calendar = Calendar(surveillance.period)
        self.window = self.calendar.periods(surveillance.window_weeks)
        self.set_variables(
            period=surveillance.period,
            today=date.today(),
            labels=list(self.labels),
            catch_alls=self.taxonomy.catch_alls,
            window_periods=self.window,
            provisional_periods=self.calendar.periods(surveillance.provisional_weeks),
            min_reports=surveillance.min_reports,
            min_reporters=surveillance.min_reporters,
            min_area_km2=settings.report.min_area_km2,
            true_counts=surveillance.true_counts.model_dump(),
            max_reports_per_reporter=surveillance.max_reports_per_reporter,
            typical_population=surveillance.score.typical_population,
            moderate=surveillance.score.moderate,
            high=surveillance.score.high,
            distribution=surveillance.distribution.model_dump(),
            hotspots=surveillance.hotspots.model_dump(),
            clusters=surveillance.clusters.model_dump(),
            watched_taxa=[
                identify(name, self.taxonomy).taxon or "" for name in alerts.watched_taxa
            ],
            current_days=7 * alerts.current_weeks,
            min_reports_before_introduction=alerts.min_reports_before_introduction,
        )
