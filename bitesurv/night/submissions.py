"""Tonight's submissions as rows of the record."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.intake.settle import settle
from bitesurv.photos.tasks import Content
from bitesurv.records.photo import Capture, PhotoSource
from bitesurv.records.submission import Submission
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.record import Store
from bitesurv.store.snapshot import newest_rows
from bitesurv.store.table import each_row, in_order
from bitesurv.store.tables import INSPECTIONS, SUBMISSIONS
from bitesurv.workers.pool import batched

_ARRIVAL = ("night", "run_id", "received_at")
_AS_GIVEN = [field.name for field in fields(Submission) if field.name in SUBMISSIONS.schema.names]


@dataclass(frozen=True)
class Arrival:
    night: int
    run_id: str
    received_at: datetime


@dataclass(frozen=True)
class Received:
    rows: pa.Table
    """All of tonight's, as they will stand in the record."""
    changed: pa.Table
    """Those that the record lacks, or has otherwise."""
    new: int


def submission_id(platform: str, report_id: str | None, file: str, sha256: str | None) -> str:
    identity = json.dumps([platform, report_id, file, sha256])
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def receive(
    store: Store,
    submissions: Sequence[Submission],
    contents: Mapping[PhotoSource, Content],
    pseudonyms: Pseudonyms,
    arrival: Arrival,
) -> Received:
    captures = _captures(store, [content.sha256 for content in contents.values() if content.sha256])

    def as_row(given: Submission) -> dict[str, Any]:
        content = (
            contents[given.source] if given.source else Content(None, given.rejection, given.detail)
        )
        settled = settle(given, captures.get(content.sha256, Capture()))
        pseudonym = given.reporter and pseudonyms.reporter(given.platform, given.reporter)
        return (
            {name: getattr(settled, name) for name in _AS_GIVEN}
            | vars(arrival)
            | {
                "submission_id": submission_id(
                    given.platform, given.report_id, given.file, content.sha256
                ),
                "sha256": content.sha256,
                "rejection": content.rejection,
                "detail": content.detail,
                "reporter": given.pseudonym or pseudonym or None,
            }
        )

    tonight = _table(map(as_row, submissions))
    tonight = newest_rows([tonight.sort_by("revision")], SUBMISSIONS.key)
    among = ("submission_id", tonight["submission_id"].to_pylist())
    stored = store.read(SUBMISSIONS, SUBMISSIONS.schema.names, among=among)
    again = in_order(tonight, "submission_id", stored["submission_id"].to_pylist())
    corrected = _table(_corrections(stored, again))
    new = tonight.filter(~pc.field("submission_id").isin(stored["submission_id"].unique()))
    changed = pa.concat_tables([new, corrected])
    return Received(newest_rows([stored, changed], SUBMISSIONS.key), changed, len(new))


def _corrections(stored: pa.Table, again: pa.Table) -> Iterator[dict[str, Any]]:
    for before, row in zip(each_row(stored), each_row(again), strict=True):
        row |= {column: before[column] for column in _ARRIVAL}
        if row != before and row["revision"] >= before["revision"]:
            yield row


def _table(rows: Iterator[dict[str, Any]]) -> pa.Table:
    return pa.concat_tables([SUBMISSIONS.rows([]), *map(SUBMISSIONS.rows, batched(rows, 4096))])


def _captures(store: Store, shas: list[str]) -> dict[str | None, Capture]:
    columns = ["sha256", "latitude", "longitude", "taken_at"]
    return {
        row["sha256"]: Capture(
            row["latitude"],
            row["longitude"],
            datetime.fromisoformat(row["taken_at"]) if row["taken_at"] else None,
        )
        for row in each_row(store.read(INSPECTIONS, columns, among=("sha256", shas)))
    }
