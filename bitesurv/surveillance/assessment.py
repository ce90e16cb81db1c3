"""Risk from a list of classifications, by the steps and the suppression of the `risk` table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from bitesurv.settings import Settings
from bitesurv.store.identity.versions import GIVEN, as_versions
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import REFERENCE
from bitesurv.store.record.schemas import RUNS, SUBMISSIONS, VERDICTS
from bitesurv.store.record.table import COMMIT, RecordTable
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.user_tables.reference_data import read_reference
from bitesurv.surveillance.workspace import Workspace
from bitesurv.taxonomy import Subject


@dataclass(frozen=True, slots=True)
class ClassifiedReport:
    subject: Subject
    label: str
    latitude: float
    longitude: float
    observed_on: date
    """The local date."""
    species: str | None = None
    taxon: str | None = None
    life_stage: str | None = None
    status: str = "classified"
    """Or `uncertain`."""
    confidence: float | None = None
    by_expert: bool = False
    report_id: str | None = None
    reporter: str | None = None
    uncertainty_m: float | None = None


@dataclass(frozen=True)
class AssessedRisk:
    risk: Sequence[dict[str, Any]]
    """Rows like those of the `risk` table, for the regions that the classifications are in."""
    left_off: dict[str, int]
    """The encounters that could not be counted, by `encounters.left_off`."""


@dataclass(frozen=True)
class Assessor:
    """A store lends its regions, tables and settings, but none of its encounters."""

    store: Store | None
    settings: Settings
    """Used where there is no store."""
    models_version: str
    models: str
    """As in `runs.models`: the measured errors of the models behind the classifications."""

    def assess(
        self, classifications: Sequence[ClassifiedReport], audit_counts: pa.Table | None = None
    ) -> AssessedRisk:
        """`audit_counts` is the store's published table, if it has one yet."""
        with Workspace() as workspace:
            load_record(workspace, self.store, (RUNS, *REFERENCE))
            if self.store is None:
                workspace.configure(self.settings)
                for table, rows in read_reference(self.settings, None).items():
                    workspace.put(f"record_{table.name}", rows)
            self._record(workspace, classifications)
            if audit_counts is not None:
                workspace.put("audit_counts", audit_counts)
            left_off = "select left_off, count(*) from encounters where left_off is not null"
            return AssessedRisk(
                workspace.rows("from risk where region in (select region from encounters)"),
                dict(workspace.execute(f"{left_off} group by left_off").fetchall()),
            )

    def _record(self, workspace: Workspace, classifications: Sequence[ClassifiedReport]) -> None:
        def put(table: RecordTable, rows: list[dict[str, Any]]) -> None:
            stored = pa.Table.from_pylist([{COMMIT: 1} | row for row in rows], table.stored_schema)
            workspace.put(f"record_{table.name}", stored)

        run = {"night": 1, "models_version": self.models_version}
        rows = [
            asdict(item)
            | run
            | dict.fromkeys(("submission_id", "sha256", "file"), str(number))
            | {"platform": "request", "revision": 0, "origin": 0}
            | {
                f"expert_{x}": getattr(item, x)
                for x in ("subject", "label", "species", "taxon")
                if item.by_expert
            }
            for number, item in enumerate(classifications)
        ]
        given = pa.Table.from_pylist([row | {"line": n} for n, row in enumerate(rows)], GIVEN)
        put(SUBMISSIONS, as_versions(given).given.to_pylist())
        put(VERDICTS, rows)
        put(RUNS, [run | {"models": self.models}])
