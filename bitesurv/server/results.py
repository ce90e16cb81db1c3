"""Serves `GET /reports/ID`, which tells the app that sent a report what has become of it."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from bitesurv.server.admission import WaitingLine
from bitesurv.server.few_reports import load_reports
from bitesurv.server.labels import WORDING, public_words
from bitesurv.server.problems import ApiModel, documented_errors
from bitesurv.server.tables import query
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import TAXA
from bitesurv.store.record.schemas import RUNS
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace


class Result(ApiModel):
    """One report's present label, or the reason why it has none."""

    platform: str
    """Where the report came from. With the date, it tells reports with one id apart."""
    observed_on: date | None
    status: Literal["classified", "uncertain", "duplicate", "rejected"]
    """A report that is `duplicate` or `rejected` has no label."""
    reason: str | None
    """Why it was rejected, as in the `photos` table."""
    subject: str | None
    """This field and the next six are as in `encounters`, where `taxon` is `finest_taxon`."""
    label: str | None
    species: str | None
    taxon: str | None
    life_stage: str | None
    confidence: float | None
    labelled_by: Literal["review", "expert", "model", "reporter"] | None
    name: str | None
    """The label in words. An uncertain answer about skin names no bite."""
    advice: str | None
    """This field and `information` are as in the answer of `/classify`."""
    information: str | None


class Results(ApiModel):
    """The results of all reports that have one id."""

    report_id: str
    results: list[Result]
    """One result for each report with this id, the newest first. Usually there is only one."""
    disclaimer: str = WORDING["disclaimer"]


def result_routes(store: Store) -> APIRouter:
    """Returns the router for `GET /reports/ID`."""
    router, line = APIRouter(), WaitingLine(served=2, waiting=16)

    @router.get("/reports/{report_id:path}", responses=documented_errors({404: "No such report"}))
    async def report_result(
        report_id: Annotated[str, Path(description="The report's id in the night's input.")],
        platform: Annotated[str | None, Query(description="As in the `photos` table.")] = None,
    ) -> Results:
        """Returns a report's present label. A reviewer's decision shows at once."""
        async with line.turn():
            rows = await run_in_threadpool(look_up_report, store, report_id, platform)
        if not rows:
            raise HTTPException(404, "The store has no such report. A new one needs a run first.")
        return Results(report_id=report_id, results=[_result(row) for row in rows])

    return router


def look_up_report(store: Store, report_id: str, platform: str | None) -> list[dict[str, Any]]:
    """Returns a row with the present label of each report that has this id, the newest first."""
    with Workspace() as workspace:
        load_record(workspace, store, (RUNS, TAXA))
        load_reports(workspace, store, ("report_id", [report_id]))
        return workspace.rows(query("report_results"), report_id, platform)


def _result(row: dict[str, Any]) -> Result:
    """Turns a row of `look_up_report` into the API's answer, with advice for the sender."""
    words = public_words(row["subject"], row["label"], is_certain=row["status"] != "uncertain")
    words["advice"] = words["advice"] or WORDING["rejected"].get(row["reason"])
    return Result.model_validate(row | words)
