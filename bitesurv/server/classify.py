"""Serves `POST /classify`, which names the insect or bite in one uploaded photo."""

from typing import Annotated, Literal

from fastapi import APIRouter, File, Request, Response, UploadFile
from pydantic import Field

from bitesurv.errors import InputError, Reason, UnusableError
from bitesurv.executor.pool import CrashError
from bitesurv.language.words import capitalised
from bitesurv.models.prediction import Prediction
from bitesurv.server.admission import too_large
from bitesurv.server.labels import WORDING, common_name, label_in_words, public_words
from bitesurv.server.problems import ApiModel, Problem
from bitesurv.server.tasks import Examination
from bitesurv.server.workers import Workers
from bitesurv.store.record.schemas import box_cell
from bitesurv.taxonomy import Subject

_HTTP_STATUS_BY_REASON = {
    Reason.TOO_LARGE: 413,
    Reason.UNSUPPORTED_FORMAT: 415,
    Reason.CORRUPT: 422,
    Reason.DECODER_FAILED: 422,
}


class Guess(ApiModel):
    """One label that the model considered, with its probability."""

    label: str
    """One of the model's labels, such as `aedes`."""
    name: str
    """The label in words."""
    probability: float
    """Its calibrated probability."""


class Box(ApiModel):
    """A rectangle in a photo. Its edges are shares of the upright photo's width and height,
    measured from the top left corner."""

    xmin: float
    ymin: float
    xmax: float
    ymax: float


class Classification(ApiModel):
    """What a photo shows, or why it was rejected."""

    status: Literal["classified", "uncertain", "rejected"]
    """Whether the model is sure of `label`, only guesses it, or can't use the photo."""
    reason: str | None = None
    """Why the photo was rejected, as in the `photos` table."""
    detail: str | None = None
    """The rejection in words."""
    subject: Subject | None = None
    """What kind of thing the photo shows. Ticks count as insects."""
    label: str | None = None
    """The broad class, such as `aedes`. It is only a best guess where the status is `uncertain`."""
    species: str | None = None
    """The species, where the model is sure of it."""
    name: str | None = None
    """The answer in everyday words, such as "Tiger mosquito". It names no uncertain bite."""
    confidence: float | None = None
    """The calibrated probability of `label`."""
    top_three: list[Guess] = Field(default=[])
    """The three likeliest labels, the likeliest first."""
    box: Box | None = None
    """The box around the insect that was judged, if the detector found it."""
    insects: int | None = None
    """How many insects the photo shows, if its subject is an insect. The clearest was judged."""
    advice: str | None = None
    """How to take a better photo, where this one is rejected or uncertain. For `other_skin`, and
    for skin that the model is unsure of, it says when to see a clinician."""
    information: str | None = None
    """General facts about this kind of vector, bite or mark. Null for a label that you added."""
    disclaimer: str = WORDING["disclaimer"]
    """Says that the answer is no diagnosis."""
    inference_ms: float
    """The time spent on decoding, gates and networks, without the upload and any wait."""
    model: str | None = None
    """The model and stage that answered."""
    model_version: str
    """The version of all models and their settings together, as in the tables' `models_version`."""


def classify_routes(workers: Workers) -> APIRouter:
    """Returns the router for `POST /classify`."""
    router, examiner = APIRouter(), workers.examiner
    refusals = {413: "Too many bytes or pixels", 415: "No image", 422: "No file, or a damaged one"}

    @router.post(
        "/classify",
        responses={
            status: {"model": Classification | Problem, "description": cause}
            for status, cause in refusals.items()
        },
    )
    async def classify(
        image: Annotated[UploadFile, File(description="JPEG, PNG, WebP, HEIC, AVIF or TIFF.")],
        request: Request,
        response: Response,
    ) -> Classification:
        """Names the insect or bite in a photo, as the night would. The photo is not kept."""
        if len((await request.form()).getlist("image")) > 1:
            raise InputError("image: send one photo a request.")
        content = await image.read()
        await image.close()
        if len(content) > examiner.settings.server.max_upload_bytes:
            raise too_large(examiner.settings.server)
        try:
            examination = await workers.run(examiner.examine, content)
        except CrashError:
            failure = UnusableError(Reason.DECODER_FAILED, "the decoder crashed or hung on it")
            examination = Examination(failure, 0)
        if isinstance(examination.outcome, UnusableError):
            response.status_code = _HTTP_STATUS_BY_REASON.get(examination.outcome.reason, 200)
        return _classification(examination, examiner.models_version)

    return router


def _classification(examination: Examination, version: str) -> Classification:
    """Turns a worker's result for one photo into the API's answer, with advice for the sender."""
    outcome, milliseconds = examination.outcome, round(1000 * examination.seconds, 1)
    if isinstance(outcome, UnusableError):
        return Classification(
            status="rejected",
            reason=outcome.reason.value,
            detail=outcome.detail,
            advice=WORDING["rejected"][outcome.reason],
            inference_ms=milliseconds,
            model_version=version,
        )
    assert outcome.subject
    words = public_words(outcome.subject, outcome.label, is_certain=outcome.certain)
    return Classification(
        status="classified" if outcome.certain else "uncertain",
        subject=outcome.subject,
        label=outcome.label,
        species=outcome.species,
        confidence=outcome.confidence,
        top_three=_top_three(outcome.subject, outcome),
        box=Box(**edges) if (edges := box_cell(outcome.box)) else None,
        insects=outcome.insects,
        name=capitalised(common_name(outcome.species) or str(words["name"])),
        advice=words["advice"],
        information=words["information"],
        inference_ms=milliseconds,
        model=outcome.model,
        model_version=version,
    )


def _top_three(subject: Subject, prediction: Prediction) -> list[Guess]:
    """Returns the three likeliest labels according to the model that gave the answer."""
    probabilities = next(
        p.probabilities for p in prediction.predictions if p.model == prediction.model
    )
    return [
        Guess(
            label=label,
            name=label_in_words(subject, label),
            probability=round(probabilities[label], 6),
        )
        for label in sorted(probabilities, key=lambda label: -probabilities[label])[:3]
    ]
