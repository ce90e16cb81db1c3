"""What a reviewer sees next: the published tables, less what has been decided since."""

from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from pydantic import Field

from bitesurv.clock import utc_now
from bitesurv.server.classify import Box, Guess
from bitesurv.server.decisions import Recorded, Text, standing
from bitesurv.server.labels import name_of
from bitesurv.server.problems import Described
from bitesurv.settings import Settings
from bitesurv.store.published import published_tables
from bitesurv.store.record import Store
from bitesurv.store.schemas import REVIEWS
from bitesurv.surveillance.reference_data import current_taxonomy
from bitesurv.taxonomy import Subject

_LISTED, _SHOWN = (
    (Path(__file__).parent / "queries" / name).read_text("utf-8")
    for name in ("listed.sql", "shown.sql")
)


class QueueRequest(Described):
    among: Literal["queue", "rejected", "duplicate", "decided", "found"] = "queue"
    search: Text | None = None
    """For `found`: a report's or submission's id, or part of a file's name."""
    skipped: list[Text] = Field(default=[], max_length=50_000, fail_fast=True)
    """Submissions to leave out."""
    limit: int = Field(default=20, ge=1, le=200)


class OtherPhoto(Described):
    sha256: str
    kept: bool
    """The photo under review is taken for a copy of this one."""


class Review(Recorded):
    reviewer: str | None
    reviewed_at: datetime
    """In UTC."""


class Item(Described):
    submission_id: str
    kind: str
    """first_detection, behind_alert, uncertain, audit, rejected, duplicate, decided or found."""
    taxon: str | None
    alert: str | None
    sha256: str | None
    file: str
    report_id: str | None
    region: str | None
    observed_on: date | None
    status: str
    detail: str | None
    expert_label: str | None
    attribution: str | None
    rule: str | None
    subject: Subject | None
    """As the model has it, like `species` and `guesses`."""
    species: str | None
    guesses: list[Guess]
    box: Box | None
    """As in the `photos` table, like `insects`."""
    insects: int | None
    others: list[OtherPhoto]
    review: Review | None
    """The decision in force."""


class Queue(Described):
    items: list[Item]
    waiting: dict[str, int]
    """How many photos there are of each kind."""


def next_photos(store: Store, settings: Settings, wanted: QueueRequest) -> Queue:
    labels = current_taxonomy(settings, store).labels["insect"]
    parameters = settings.server.model_dump(
        include={"audit_share", "min_audit_sample", "audit_every"}
    ) | {
        "taxa": list(labels),
        "kept_since": settings.store.kept_since(utc_now()),
        "search": wanted.search or "",
    }
    skipped = pa.table({"submission_id": pa.array(wanted.skipped, pa.string())})
    with published_tables(store) as database:
        database.register("standing", standing(store.read(REVIEWS)))
        database.register("skipped", skipped)
        database.execute(f"create temporary table listed as {_LISTED}", parameters)
        waiting = database.execute("select kind, count(*) from listed group by kind").fetchall()
        shown = database.sql(_SHOWN, params={"list": wanted.among, "limit": wanted.limit})
        return Queue(
            items=[_item(row, labels) for row in shown.to_arrow_table().to_pylist()],
            waiting=dict(waiting),
        )


def _item(row: dict[str, Any], insect_labels: tuple[str, ...]) -> Item:
    classes = {guess["label"] for guess in row["guesses"]}
    subject: Subject = "insect" if classes <= set(insect_labels) else "skin"
    guesses = [guess | {"name": name_of(subject, guess["label"])} for guess in row["guesses"][:3]]
    return Item.model_validate(row | {"subject": subject if classes else None, "guesses": guesses})
