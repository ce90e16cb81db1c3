"""Earlier nights' unreachable photos. A night's input often holds only that day's rows."""

from dataclasses import fields
from datetime import datetime
from typing import Any

from bitesurv.records.photo import Reason
from bitesurv.records.submission import Submission
from bitesurv.store.record import Store
from bitesurv.store.tables import SUBMISSIONS

_KEPT_FIELDS = {field.name for field in fields(Submission)} - {"reporter", "rejection", "problems"}


def leftovers(store: Store, since: datetime) -> list[Submission]:
    """Rows received `since` whose photo has not turned up, and which nothing has replaced."""
    once_unreachable = store.read(SUBMISSIONS, ["file"], among=("rejection", [Reason.UNREACHABLE]))
    if not len(once_unreachable):
        return []
    urls = once_unreachable["file"].unique().to_pylist()
    rows = store.read(SUBMISSIONS, among=("file", urls)).to_pylist()
    turned_up = {_photo_key(row) for row in rows if row["sha256"]}
    rows = [
        row
        for row in rows
        if row["rejection"] == Reason.UNREACHABLE
        and row["received_at"] >= since
        and _photo_key(row) not in turned_up
    ]
    newest = _newest_revisions(store, {row["report_id"] for row in rows} - {None})
    return [
        _submission(row)
        for row in rows
        if row["revision"] >= newest.get((row["platform"], row["report_id"]), 0)
    ]


def _photo_key(row: dict[str, Any]) -> tuple[str, str | None, str]:
    return row["platform"], row["report_id"], row["file"]


def _newest_revisions(store: Store, report_ids: set[str]) -> dict[tuple[str, str], int]:
    columns = ["platform", "report_id", "revision"]
    rows = store.read(SUBMISSIONS, columns, among=("report_id", list(report_ids)))
    oldest_first = rows.sort_by("revision").to_pylist()
    return {(row["platform"], row["report_id"]): row["revision"] for row in oldest_first}


def _submission(row: dict[str, Any]) -> Submission:
    return Submission(
        **{name: value for name, value in row.items() if name in _KEPT_FIELDS},
        source=None,
        rejection=Reason.UNREACHABLE,
        pseudonym=row["reporter"],
        problems=tuple(row["problems"] or ()),
    )
