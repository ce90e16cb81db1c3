"""Checks reviewers' decisions and appends them to the record. Saving one does not take the night's
lock, and never overwrites an earlier decision."""

import uuid
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import Field, StringConstraints
from starlette.exceptions import HTTPException

from bitesurv.clock import utc_now
from bitesurv.errors import ConflictError, InputError
from bitesurv.filesystems.layout import working_copy_path
from bitesurv.server.labels import checked_label
from bitesurv.server.problems import ApiModel
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS
from bitesurv.taxonomy import LifeStage, Subject, Taxonomy, identify

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Proposal(ApiModel):
    """A decision on a photo that is not saved yet."""

    submission_id: Text
    action: Literal["label", "reject", "keep"]
    """A label also overrules a rejection or a duplicate. `keep` leaves the photo as it is, and
    takes it off the lists."""
    subject: Subject | None = None
    label: Text | None = None
    species: Text | None = None
    """A species, complex or genus in the table of taxa."""
    life_stage: LifeStage | None = None
    """The insect's life stage. Without it, the life stage in the night's input is used."""

    def as_review(self, taxonomy: Taxonomy) -> dict[str, Any]:
        """Returns the proposal as a row of the record's `reviews`, with its names spelt as in the
        table of taxa. Raises `InputError` if its fields conflict."""
        row = self.model_dump() | _new_id_and_time()
        named = self.subject, self.label, self.species
        if self.action != "label":
            if any(named) or self.life_stage:
                raise InputError("only a label has a subject, label, species or life stage")
            return row
        row |= checked_label(*named, taxonomy)
        if self.life_stage and row["subject"] != "insect":
            raise InputError("only an insect has a life stage")
        if self.life_stage:
            taxon = row["species"] or row["taxon"] or taxonomy.root(row["label"])
            if self.life_stage not in (stages := taxonomy.life_stages(taxon)):
                raise InputError(f"{taxon} has no {self.life_stage}, only {', '.join(stages)}")
        stage_in_name = identify(self.species or self.label or "", taxonomy).life_stage
        return row | {"life_stage": self.life_stage or stage_in_name}


class Decision(Proposal):
    """A reviewer's decision on a photo, to be saved."""

    audit: bool = False
    """True only where the queue offered the photo as part of the audit."""
    ruling: bool = False
    """Whether it settles the disagreements on its report."""
    reviewer: Text
    review_id: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    """A random id of your own. With it, a request that is sent twice is one decision."""
    seen: list[Text] | None = Field(default=None, max_length=1000)
    """The ids of the report's decisions that the reviewer was shown. If this is given, and the
    report has another, nothing is saved and the answer is 409."""


class Undo(ApiModel):
    """A request to withdraw a decision."""

    review_id: Text
    reviewer: Text

    def as_review(self, store: Store) -> dict[str, Any]:
        """Returns the row of the record's `reviews` that withdraws the decision."""
        found = _find_review(store, self.review_id)
        if not found or found["action"] == "undo":
            raise HTTPException(404, "The store has no such decision.")
        row = {"action": "undo", "undoes": self.review_id, "reviewer": self.reviewer}
        return row | {"submission_id": found["submission_id"], "audit": False} | _new_id_and_time()


class Named(ApiModel):
    """What a decision says that a photo shows, spelt as in the table of taxa."""

    subject: Subject | None = None
    label: str | None = None
    species: str | None = None
    taxon: str | None = None
    """A genus or complex, where that says more than the label."""
    life_stage: LifeStage | None = None


class Recorded(Named):
    """What was saved for a decision or a withdrawal."""

    review_id: str
    action: Literal["label", "reject", "keep", "undo"]


class Review(Recorded):
    """A saved decision, with who made it and when."""

    submission_id: str
    reviewer: str | None
    reviewed_at: datetime
    """When the decision was saved, in UTC."""
    audit: bool | None
    commit_number: int
    """The store's commit that wrote it. Later ones have higher numbers."""


def standing_reviews(reviews: pa.Table) -> pa.Table:
    """Returns each submission's latest review that was not undone."""
    return query_relation("standing_reviews", record_reviews=reviews)


def find_submission(store: Store, submission_id: str) -> dict[str, Any]:
    """Returns a submission's `report` and `sha256`, or raises a 404 error."""
    found = store.read(SUBMISSIONS, ["report", "sha256"], among=("submission_id", [submission_id]))
    if not len(found):
        raise HTTPException(404, "The store has no such submission. It may have been forgotten.")
    return dict(found.to_pylist()[-1])


def report_decisions(store: Store, report: int) -> list[Review]:
    """Returns the decision in force on each of a report's photos, the newest first."""
    photos = store.read(SUBMISSIONS, ["submission_id"], among=("report", [report]))
    reviews = standing_reviews(
        store.read(REVIEWS, among=("submission_id", photos["submission_id"]))
    )
    newest_first = reviews.sort_by([("reviewed_at", "descending")])
    return [Review.model_validate(row) for row in newest_first.to_pylist()]


def record_decision(store: Store, decision: Decision, taxonomy: Taxonomy) -> Recorded:
    """Checks a decision and appends it to the record. A decision sent twice is saved once."""
    row = decision.as_review(taxonomy)
    row["review_id"] = decision.review_id or row["review_id"]
    photo = find_submission(store, decision.submission_id)
    sha256 = photo["sha256"]
    if row["label"] and not (sha256 and store.files.exists(working_copy_path(sha256))):
        raise HTTPException(404, "The store has no picture of this submission to label.")
    while True:
        # If another decision is saved between the checks and the commit, both are done again.
        with suppress(ConflictError):
            return _record_once(store, row, photo["report"], decision.seen)


def _record_once(
    store: Store, row: dict[str, Any], report: int, seen: list[str] | None
) -> Recorded:
    """Makes one attempt to save a decision. Raises a 409 error if the report has a decision that is
    not in `seen`, and `ConflictError` if any other is saved during the attempt."""
    before = store.snapshot().manifest
    if saved := _find_review(store, row["review_id"]):
        if any(saved[name] != row.get(name) for name in ("submission_id", *Recorded.model_fields)):
            raise InputError("review_id: another decision has this id")
        return Recorded.model_validate(saved)
    earlier = report_decisions(store, report)
    if seen is not None and (unseen := [each for each in earlier if each.review_id not in seen]):
        raise HTTPException(409, f"{unseen[0].reviewer} has decided on this report meanwhile.")
    # Dropping corrected photos from the audit would flatter the model.
    audited = any(each.audit for each in earlier if each.submission_id == row["submission_id"])
    row = row | {
        "audit": row["action"] != "keep" and (row["audit"] or audited),
        "reviewed_at": utc_now(),
    }
    store.commit({REVIEWS: REVIEWS.rows([row])}, unchanged={REVIEWS: before})
    return Recorded.model_validate(row)


def withdraw_decision(store: Store, request: Undo) -> Recorded:
    """Appends the withdrawal of a decision to the record, unless it is withdrawn already."""
    row = request.as_review(store)
    if done := store.read(REVIEWS, among=("undoes", [request.review_id])).to_pylist():
        return Recorded.model_validate(done[0])
    store.commit({REVIEWS: REVIEWS.rows([row])})
    return Recorded.model_validate(row)


def _new_id_and_time() -> dict[str, Any]:
    return {"review_id": uuid.uuid4().hex, "reviewed_at": utc_now()}


def _find_review(store: Store, review_id: str) -> dict[str, Any] | None:
    return next(iter(store.read(REVIEWS, among=("review_id", [review_id])).to_pylist()), None)
