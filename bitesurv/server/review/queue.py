"""What a reviewer sees next: the published tables, less what has been decided since."""

from datetime import date
from typing import Any, Literal

import duckdb
import pyarrow as pa
from pydantic import Field

from bitesurv.clock import utc_now
from bitesurv.server.classify import Box, Guess
from bitesurv.server.labels import name_of
from bitesurv.server.problems import Described
from bitesurv.server.review.decisions import Review, Text
from bitesurv.server.review.history import Tally, tables_with_decisions, tally
from bitesurv.server.tables import query
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy
from bitesurv.taxonomy import Subject


class QueueRequest(Described):
    among: Literal["queue", "audit", "rejected", "duplicate", "decided", "found"] = "queue"
    search: Text | None = None
    """For `found`: a report's or submission's id, or part of a file's name."""
    skipped: list[Text] = Field(default=[], max_length=50_000, fail_fast=True)
    """Submissions to leave out."""
    limit: int = Field(default=20, ge=1, le=200)


class OtherPhoto(Described):
    sha256: str
    kept: bool
    """The photo under review is taken for a copy of this one."""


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


class Audit(Described):
    done: int
    """Photos of the current models that have been audited."""
    sample: int
    """Those, and the ones that wait."""
    insects: int
    """The audited photos that a reviewer found to show an insect."""
    insects_needed: int
    """With this many, the audit drives the correction of shares and risk."""


class Queue(Tally):
    items: list[Item]
    waiting: dict[str, int]
    """How many photos there are of each kind."""
    audit: Audit
    commit_number: int
    """A decision with a higher one came after this answer."""


def next_photos(store: Store, settings: Settings, wanted: QueueRequest) -> Queue:
    labels, server = current_taxonomy(settings, store).labels["insect"], settings.server
    to_draw = server.model_dump(include={"audit_share", "min_audit_sample"}) | {"taxa": [*labels]}
    to_list = {
        "audit_every": server.audit_every,
        "kept_since": settings.store.kept_since(utc_now()),
        "search": wanted.search or "",
    }
    skipped = pa.table({"submission_id": pa.array(wanted.skipped, pa.string())})
    commit_number = store.snapshot().manifest.number
    with tables_with_decisions(store) as database:
        database.register("skipped", skipped)
        database.execute(f"create temporary table drawn as {query('drawn')}", to_draw)
        database.execute(f"create temporary table listed as {query('listed')}", to_list)
        waiting = database.sql("select kind, count(*) from listed where list != 'audit' group by 1")
        shown = database.sql(query("shown"), params={"list": wanted.among, "limit": wanted.limit})
        return Queue(
            items=[_item(row, labels) for row in shown.to_arrow_table().to_pylist()],
            waiting=dict(waiting.fetchall()),
            audit=_audit(database, store),
            commit_number=commit_number,
            **tally(database),
        )


def _audit(database: duckdb.DuckDBPyConnection, store: Store) -> Audit:
    [(done, sample, insects)] = database.sql(
        "select count(*) filter (is_done), count(*), count(*) filter (is_insect) from drawn"
    ).fetchall()
    needed = stored_settings(store).surveillance.min_audited
    return Audit(done=done, sample=sample, insects=insects, insects_needed=needed)


def _item(row: dict[str, Any], insect_labels: tuple[str, ...]) -> Item:
    classes = {guess["label"] for guess in row["guesses"]}
    subject: Subject = "insect" if classes <= set(insect_labels) else "skin"
    guesses = [guess | {"name": name_of(subject, guess["label"])} for guess in row["guesses"][:3]]
    return Item.model_validate(row | {"subject": subject if classes else None, "guesses": guesses})
