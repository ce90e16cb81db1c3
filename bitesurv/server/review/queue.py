"""Chooses the photos that a reviewer sees next. They come from the published tables, without those
that have been decided since the tables were built."""

from datetime import date
from typing import Any, Literal

import duckdb
import pyarrow as pa
from pydantic import Field

from bitesurv.clock import utc_now
from bitesurv.maintenance.model_health import ModelHealth, model_health
from bitesurv.server.classify import Box, Guess
from bitesurv.server.labels import label_in_words
from bitesurv.server.problems import ApiModel
from bitesurv.server.review.decisions import Review, Text
from bitesurv.server.review.history import Tally, count_decisions, tables_with_decisions
from bitesurv.server.tables import query
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy
from bitesurv.taxonomy import Subject

# A store of format 1 has no `distribution` until its next run.
_NO_DISTRIBUTION = """
create temporary table distribution (
    region varchar, species varchar, listed_as varchar, established_in integer
)
"""


class QueueRequest(ApiModel):
    """Which list of photos to fetch."""

    among: Literal["queue", "audit", "rejected", "duplicate", "decided", "found"] = "queue"
    search: Text | None = None
    """For `found`: a report's or submission's id, or part of a file's name."""
    skipped: list[Text] = Field(default=[], max_length=50_000, fail_fast=True)
    """Submissions to leave out."""
    limit: int = Field(default=20, ge=1, le=200)


class OtherPhoto(ApiModel):
    """Another photo of the same report."""

    sha256: str
    kept: bool
    """Whether the photo under review is taken for a copy of this one."""


class Item(ApiModel):
    """A photo to review, with all that the page shows about it."""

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
    expert_species: str | None
    attribution: str | None
    rule: str | None
    subject: Subject | None
    """The subject according to the model. `species` and `guesses` are the model's too."""
    species: str | None
    guesses: list[Guess]
    species_guesses: list[Guess]
    """The chance of each species under the best guess, and of `any other` insect."""
    box: Box | None
    """This field and `insects` are as in the `photos` table."""
    insects: int | None
    others: list[OtherPhoto]
    review: Review | None
    """The decision in force."""
    disputes: list[Review]
    """The decisions on its report on which reviewers disagree, the newest first."""
    known_there: list[str]
    """The labels and taxa that are established in its region, or have a recent confirmed record
    there from another report. Naming another watched taxon may raise an alert."""


class Audit(ApiModel):
    """The progress of the audit, in which a random sample of photos is reviewed."""

    done: int
    """Photos of the current models that have been audited."""
    sample: int
    """The size of the sample: the audited photos, and those that still wait."""
    insects: int
    """The audited photos that a reviewer found to show an insect."""
    insects_needed: int
    """Once this many insects are audited, shares and risk are corrected by the audit's results."""


class Queue(Tally):
    """The next photos of a list, and the counts of what waits."""

    items: list[Item]
    waiting: dict[str, int]
    """How many photos there are of each kind, with the skipped ones."""
    audit: Audit
    models: ModelHealth
    models_in_words: str
    commit_number: int
    """The store's latest commit. A decision with a higher number came after this answer."""


def next_photos(store: Store, settings: Settings, request: QueueRequest) -> Queue:
    """Returns the first photos of the requested list, the most urgent first."""
    labels, server = current_taxonomy(settings, store).labels["insect"], settings.server
    audit_parameters = server.model_dump(include={"audit_share", "min_audit_sample"}) | {
        "taxa": [*labels]
    }
    list_parameters = {
        "audit_every": server.audit_every,
        "kept_since": settings.store.kept_since(utc_now()),
        "search": request.search or "",
    }
    skipped = pa.table({"submission_id": pa.array(request.skipped, pa.string())})
    commit_number, stored = store.snapshot().manifest.number, stored_settings(store)
    with tables_with_decisions(store) as database:
        database.register("skipped", skipped)
        if ("distribution",) not in database.sql("show tables").fetchall():
            database.execute(_NO_DISTRIBUTION)
        database.execute(f"create temporary table drawn as {query('drawn')}", audit_parameters)
        database.execute(f"create temporary table listed as {query('listed')}", list_parameters)
        waiting = database.sql("select kind, count(*) from listed where list != 'audit' group by 1")
        weeks = stored.surveillance.distribution.new_arrival_after_weeks
        wanted = {"list": request.among, "limit": request.limit, "new_arrival_after_weeks": weeks}
        shown, health = database.sql(query("shown"), params=wanted), model_health(store, database)
        return Queue(
            items=[_queue_item(row, labels) for row in shown.to_arrow_table().to_pylist()],
            waiting=dict(waiting.fetchall()),
            audit=_audit_progress(database, stored.surveillance.min_audited),
            models=health,
            models_in_words=" ".join(
                [health.accuracy_in_words(), *map(health.training_in_words, health.ready_to_train)]
            ),
            commit_number=commit_number,
            **count_decisions(database),
        )


def _audit_progress(database: duckdb.DuckDBPyConnection, needed: int) -> Audit:
    """Counts how much of the audit is done, from the temporary table `drawn`."""
    [(done, sample, insects)] = database.sql(
        "select count(*) filter (is_done), count(*), count(*) filter (is_insect) from drawn"
    ).fetchall()
    return Audit(done=done, sample=sample, insects=insects, insects_needed=needed)


def _queue_item(row: dict[str, Any], insect_labels: tuple[str, ...]) -> Item:
    """Turns a row of `shown.sql` into an item with the model's three best guesses. The subject is
    inferred from the labels among which the model chose."""
    classes = {guess["label"] for guess in row["guesses"]}
    subject: Subject = "insect" if classes <= set(insect_labels) else "skin"
    guesses = [
        guess | {"name": label_in_words(subject, guess["label"])} for guess in row["guesses"][:3]
    ]
    species = [
        guess | {"name": "Anything else" if guess["label"] == "any other" else guess["label"]}
        for guess in row["species_guesses"]
    ]
    named = {
        "subject": subject if classes else None,
        "guesses": guesses,
        "species_guesses": species,
    }
    return Item.model_validate(row | named)
