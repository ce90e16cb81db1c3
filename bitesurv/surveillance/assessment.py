"""Scores the risk for a list of reports that the caller gives, and stores nothing.

The reports go through the same steps and privacy rules as those behind the `risk` table.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from bitesurv.settings import Settings
from bitesurv.store.identity.versions import GIVEN_SCHEMA, as_versions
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
    """A report that already has a label, with its place and date."""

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
    """Either `classified` or `uncertain`."""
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
    """How many encounters could not be counted, for each reason in `encounters.left_off`."""


@dataclass(frozen=True)
class Assessor:
    """Scores the risk for reports that are not in a store.

    If there is a store, its regions, user's tables and settings are used, but not its reports.
    """

    store: Store | None
    settings: Settings
    """These settings are used only where there is no store."""
    models_version: str
    models: str
    """The measured errors of the models that gave the labels, as JSON like `runs.models`."""

    def assess(
        self, classifications: Sequence[ClassifiedReport], audit_counts: pa.Table | None = None
    ) -> AssessedRisk:
        """Returns the risk in the regions of these reports, and how many could not be counted.

        `audit_counts` is the store's published table of that name, if it has one yet.
        """
        with Workspace() as workspace:
            load_record(workspace, self.store, (RUNS, *REFERENCE))
            if self.store is None:
                workspace.configure(self.settings)
                for table, rows in read_reference(self.settings, None).items():
                    workspace.put(f"record_{table.name}", rows)
            self._put_as_record(workspace, classifications)
            if audit_counts is not None:
                workspace.put("audit_counts", audit_counts)
            left_off = "select left_off, count(*) from encounters where left_off is not null"
            return AssessedRisk(
                workspace.rows("from risk where region in (select region from encounters)"),
                dict(workspace.execute(f"{left_off} group by left_off").fetchall()),
            )

    def _put_as_record(
        self, workspace: Workspace, classifications: Sequence[ClassifiedReport]
    ) -> None:
        """Gives the workspace these reports in the form in which a night would have stored them."""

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
        given = pa.Table.from_pylist(
            [row | {"line": n} for n, row in enumerate(rows)], GIVEN_SCHEMA
        )
        put(SUBMISSIONS, as_versions(given).given.to_pylist())
        put(VERDICTS, rows)
        put(RUNS, [run | {"models": self.models}])
