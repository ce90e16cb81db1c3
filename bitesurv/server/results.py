"""`GET /reports/ID`: what has become of a report, for the app that sent it."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from bitesurv.server.admission import WaitingLine
from bitesurv.server.few_reports import load_reports
from bitesurv.server.labels import WORDING, name_of
from bitesurv.server.problems import Described, documented
from bitesurv.server.tables import query
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import TAXA
from bitesurv.store.record.schemas import RUNS
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace


class Result(Described):
    platform: str
    observed_on: date | None
    status: Literal["classified", "uncertain", "duplicate", "rejected"]
    """The last two mean that the report has no label."""
    reason: str | None
    """Why it was rejected, as in the `photos` table."""
    subject: str | None
    """As in the `encounters` table, like the six fields that follow."""
    label: str | None
    species: str | None
    taxon: str | None
    life_stage: str | None
    confidence: float | None
    labelled_by: Literal["review", "expert", "model", "reporter"] | None
    name: str | None
    """The label in words."""
    advice: str | None
    """As in the answer of `/classify`, like `information`."""
    information: str | None


class Results(Described):
    report_id: str
    results: list[Result]
    """The newest first. There are several only where different reports have this id."""
    disclaimer: str = WORDING["disclaimer"]


def result_routes(store: Store) -> APIRouter:
    router, line = APIRouter(), WaitingLine(served=2, waiting=16)

    @router.get("/reports/{report_id:path}", responses=documented({404: "No such report"}))
    async def report_result(
        report_id: Annotated[str, Path(description="As the night's input gave it.")],
        platform: Annotated[str | None, Query(description="As in the `photos` table.")] = None,
    ) -> Results:
        """A report's label now. A reviewer's decision shows at once."""
        async with line.turn():
            rows = await run_in_threadpool(look_up, store, report_id, platform)
        if not rows:
            raise HTTPException(404, "The store has no such report. A new one needs a run first.")
        return Results(report_id=report_id, results=[_result(row) for row in rows])

    return router


def look_up(store: Store, report_id: str, platform: str | None) -> list[dict[str, Any]]:
    with Workspace() as workspace:
        load_record(workspace, store, (RUNS, TAXA))
        load_reports(workspace, store, ("report_id", [report_id]))
        return workspace.rows(query("report_results"), report_id, platform)


def _result(row: dict[str, Any]) -> Result:
    subject, label = row["subject"], row["label"]
    words = WORDING.get(subject, {}).get(label, {})
    retake = WORDING["uncertain"][subject] if row["status"] == "uncertain" else None
    return Result(
        **row,
        name=label and name_of(subject, label),
        advice=words.get("advice") or retake or WORDING["rejected"].get(row["reason"]),
        information=words.get("information"),
    )
