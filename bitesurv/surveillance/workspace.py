"""The relations of `sql/`, under a programme's settings."""

from dataclasses import dataclass

import pyarrow as pa

from bitesurv.settings import Settings
from bitesurv.sql_graph.database import connect
from bitesurv.sql_graph.relations import MACROS, Columns, Relations
from bitesurv.store.record.reference_schemas import TAXA
from bitesurv.taxonomy import Diseases, Taxonomy, identify

WEEKS_A_YEAR = 365.2425 / 7


@dataclass(frozen=True)
class Calendar:
    kind: str

    @property
    def unit(self) -> str:
        return "month" if self.kind == "month" else "week"

    @property
    def per_year(self) -> float:
        return 12 if self.kind == "month" else WEEKS_A_YEAR

    def periods(self, weeks: float) -> int:
        """The nearest whole number of periods, and at least one."""
        return max(1, round(weeks * self.per_year / WEEKS_A_YEAR))

    def years(self, count: float) -> int:
        return round(count * self.per_year)


def taxonomy_with(rows: pa.Table) -> Taxonomy:
    """The bundled taxa, and the user's rows of `TAXA`."""
    bundled = Taxonomy.bundled()
    return bundled.extended(rows.select(TAXA.schema.names).to_pylist()) if len(rows) else bundled


class Workspace(Relations):
    def __init__(self) -> None:
        super().__init__(connect())
        self.taxonomy = Taxonomy.bundled()
        self._disease_rows: list[dict[str, object]] = []
        self.diseases = Diseases((), self.taxonomy)
        self.configure(Settings())
        self.database.execute(MACROS)

    def put(self, name: str, columns: Columns) -> None:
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
        """Of insects."""
        return self.taxonomy.labels["insect"]

    def configure(self, settings: Settings) -> None:
        self.outdate()
        surveillance, alerts = settings.surveillance, settings.alerts
        self.settings = settings
        self.calendar = Calendar(surveillance.period)
        self.window = self.calendar.periods(surveillance.window_weeks)
        self.set(
            period=surveillance.period,
            labels=list(self.labels),
            catch_alls=self.taxonomy.catch_alls,
            window_periods=self.window,
            provisional_periods=self.calendar.periods(surveillance.provisional_weeks),
            min_reports=surveillance.min_reports,
            min_reporters=surveillance.min_reporters,
            min_area_km2=settings.report.min_area_km2,
            max_reports_per_reporter=surveillance.max_reports_per_reporter,
            typical_population=surveillance.score.typical_population,
            moderate=surveillance.score.moderate,
            high=surveillance.score.high,
            distribution=surveillance.distribution.model_dump(),
            hotspots=surveillance.hotspots.model_dump(),
            watched_taxa=[
                identify(name, self.taxonomy).taxon or "" for name in alerts.watched_taxa
            ],
            current_days=7 * alerts.current_weeks,
            min_reports_before_introduction=alerts.min_reports_before_introduction,
        )
