"""Defines the routes under `/review`, which the review page calls."""

import io
from functools import partial
from typing import Annotated, Any

import pyarrow.compute as pc
from fastapi import APIRouter, Path, Query, Response
from PIL import Image
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from bitesurv.errors import InputError
from bitesurv.models import detector
from bitesurv.models.prediction import InsectBox
from bitesurv.night.publish import publish
from bitesurv.photos.close_ups import CloseUp, close_up_of
from bitesurv.photos.decode import working_pixels
from bitesurv.server.admission import WaitingLine
from bitesurv.server.classify import Box
from bitesurv.server.problems import ApiModel, busy_error, documented_errors
from bitesurv.server.review.choices import Choices, list_choices
from bitesurv.server.review.claims import Claim, Claimed, Claims
from bitesurv.server.review.decisions import (
    Decision,
    Named,
    Proposal,
    Recorded,
    Undo,
    record_decision,
    withdraw_decision,
)
from bitesurv.server.review.history import History, HistoryRequest, history
from bitesurv.server.review.queue import Queue, QueueRequest, next_photos
from bitesurv.server.workers import Workers
from bitesurv.settings import Settings
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.store.record.commits import Store
from bitesurv.store.record.table import COMMIT
from bitesurv.store.working_copies import read_close_ups, read_working_copy
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy
from bitesurv.taxonomy import Subject

Sha256 = Annotated[str, Path(pattern="^[0-9a-f]{64}$")]


class Rebuilt(ApiModel):
    """What a rebuild of the tables did."""

    summary: list[str]
    raised: list[str]
    """The messages of the alerts that the rebuild opened."""
    retracted: list[str]
    """The messages of the alerts that the rebuild took back."""


def review_routes(store: Store, settings: Settings, workers: Workers) -> APIRouter:
    """Returns the router for everything under `/review`."""
    missing = documented_errors({404: "Not in the store"})
    router = APIRouter(prefix="/review", tags=["review"], responses=missing)
    queries, rebuilds = WaitingLine(served=2, waiting=32), WaitingLine(served=1)
    claims = Claims(store, 60 * settings.server.claim_minutes)

    def working_copy(sha256: str) -> bytes:
        """Returns the store's JPEG of a picture, or raises a 404 error."""
        if jpeg := read_working_copy(store.files, sha256):
            return jpeg
        raise HTTPException(404, "The store no longer has this picture.")

    @router.get("/choices")
    def choices() -> Choices:
        """Returns the labels and names that a photo can be given."""
        return list_choices(store, settings)

    @router.post("/queue")
    async def queue(wanted: QueueRequest) -> Queue:
        """Returns the photos to look at next, the most urgent first. Nothing is changed."""
        async with queries.turn():
            return await run_in_threadpool(next_photos, store, settings, wanted)

    @router.post("/claim")
    def claim(wanted: Claim) -> Claimed:
        """Holds a report for one reviewer, unless another has it open."""
        return claims.claim(wanted)

    @router.post("/history")
    async def decided(wanted: HistoryRequest) -> History:
        """Returns the decisions that were not withdrawn, the newest first. Nothing is changed."""
        async with queries.turn():
            return await run_in_threadpool(history, store, wanted)

    @router.get("/photos/{sha256}", **_image_route_options("image/jpeg"))
    def photo(sha256: Sha256) -> Response:
        """Returns the store's working copy of a photo, which has no EXIF."""
        return Response(working_copy(sha256), media_type="image/jpeg")

    @router.get("/photos/{sha256}/close-up", **_image_route_options("image/jpeg"))
    def close_up(sha256: Sha256, box: Annotated[Box, Query()]) -> Response:
        """Returns the part of the photo around a box, at the store's full resolution."""
        edges = InsectBox(box.xmin, box.ymin, box.xmax, box.ymax)
        if not (0 <= box.xmin < box.xmax <= 1 and 0 <= box.ymin < box.ymax <= 1):
            raise InputError("A box's edges are from 0 to 1, with each min under its max.")
        close_ups = list(map(CloseUp.from_jpeg, read_close_ups(store.files, sha256)))
        if sharp := close_up_of(edges, close_ups):
            return Response(sharp.jpeg, media_type="image/jpeg")
        part, jpeg = detector.close_up(working_pixels(working_copy(sha256)), edges), io.BytesIO()
        Image.fromarray(part).save(jpeg, "JPEG", quality=98, subsampling=0)
        return Response(jpeg.getvalue(), media_type="image/jpeg")

    @router.get("/photos/{sha256}/heat-map", **_image_route_options("image/png"))
    async def heat_map(sha256: Sha256, subject: Subject, label: str) -> Response:
        """Returns a Grad-CAM heat map of what speaks for a label, to lay over the working copy."""
        draw = partial(workers.examiner.heat_map, subject, label)
        pictures = await run_in_threadpool(
            lambda: [working_copy(sha256), *read_close_ups(store.files, sha256)]
        )
        png = await workers.run(draw, pictures)
        return Response(png, media_type="image/png")

    @router.post("/check")
    def check(proposal: Proposal) -> Named:
        """Returns a decision's names as they would be saved, or refuses them. It saves nothing."""
        return Named.model_validate(proposal.as_review(current_taxonomy(settings, store)))

    @router.post(
        "/decisions", responses=documented_errors({409: "The report has an unseen decision"})
    )
    def decisions(decision: Decision) -> Recorded:
        """Saves a decision. In the next tables it overrules all other labels."""
        return record_decision(store, decision, current_taxonomy(settings, store))

    @router.post("/undo")
    def undo_decision(request: Undo) -> Recorded:
        """Withdraws a decision. The one before it, if any, holds again."""
        return withdraw_decision(store, request)

    @router.post("/rebuild")
    async def rebuild() -> Rebuilt:
        """Rebuilds the tables and the map page now, as `bitesurv report` does."""
        if rebuilds.full:
            raise busy_error("Someone else is rebuilding the tables")
        async with rebuilds.turn():
            return await run_in_threadpool(_rebuild, store)

    return router


def _rebuild(store: Store) -> Rebuilt:
    """Publishes the tables and the map page again, and returns which alerts that changed."""
    before = store.snapshot().manifest.number
    summary = publish(store).summary()
    events = store.read(ALERT_EVENTS).filter(pc.field(COMMIT) > before)
    is_opening = pc.field("event").isin(["raised", "reinstated", "reopened"]) & pc.field("notify")
    return Rebuilt(
        summary=summary,
        raised=events.filter(is_opening)["message"].to_pylist(),
        retracted=events.filter(pc.field("event") == "retracted")["message"].to_pylist(),
    )


def _image_route_options(media_type: str) -> dict[str, Any]:
    """Returns the options that tell FastAPI's docs that a route answers with an image."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
