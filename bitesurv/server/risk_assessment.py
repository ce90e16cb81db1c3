"""Serves `POST /risk-assessment`, which works out the risk from sightings that the caller sends. If
there is a store, its published risk is given beside each result."""

import json
from collections import Counter
from datetime import date, datetime
from typing import Annotated, Literal, Self

import pyarrow as pa
from fastapi import APIRouter
from pydantic import BeforeValidator, Field, model_validator
from starlette.concurrency import run_in_threadpool

from bitesurv.clock import is_future
from bitesurv.errors import InputError
from bitesurv.filesystems.layout import DATABASE
from bitesurv.intake.submission import local_date
from bitesurv.models.model_set import ModelSet
from bitesurv.photos.exif import is_null_island
from bitesurv.server.admission import WaitingLine
from bitesurv.server.labels import checked_label
from bitesurv.server.problems import ApiModel
from bitesurv.server.tables import open_tables, query
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.assessment import Assessor, ClassifiedReport
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy, read_reference
from bitesurv.taxonomy import BITE_LABELS, LifeStage, Subject, Taxonomy, identify

MAX_CLASSIFICATIONS = 10_000
FIRST_DAY = date(1990, 1, 1)


ShortText = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)]


_EXAMPLE = {"label": "aedes", "latitude": 41.39, "longitude": 2.17, "observed_at": "2019-08-05"}


def _parse_iso_8601(value: object) -> datetime:
    """Parses an ISO 8601 date or time. Pydantic alone would read 20190805 as seconds since 1970."""
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("give a date or time such as 2019-08-05 or 2019-08-05T18:30Z") from None


class Sighting(ApiModel):
    """An answer of `/classify` with a place and a time added, or an expert's identification."""

    label: ShortText | None = None
    """A label, or a name from the table of taxa. A doubtful or unknown name refuses the request."""
    subject: Subject | None = None
    """Needed only for a tick bite."""
    species: ShortText | None = None
    """The species, which must fit the label."""
    life_stage: LifeStage | None = None
    """Eggs, pupae and mosquito larvae count toward no risk. A name such as `Culex larvae` also
    gives the life stage."""
    status: Literal["classified", "uncertain", "rejected"] = "classified"
    """As in the answer of `/classify`."""
    confidence: float | None = Field(default=None, ge=0, le=1)
    """The label's probability, which decides between the photos of one report."""
    labelled_by: Literal["model", "expert"] = "model"
    """A model's labels are corrected for its measured errors, and an expert's are not."""
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    uncertainty_m: float | None = Field(default=None, ge=0)
    """How far off the point may be."""
    observed_at: Annotated[datetime, BeforeValidator(_parse_iso_8601)]
    """An ISO 8601 date or time, from 1990 on. One with a zone counts on its local date."""
    report_id: ShortText | None = None
    """The id of the photo's report. The photos of one report count once."""
    reporter: ShortText | None = None
    """Any stable id of the sender. Without it, each report counts as another person's."""

    @model_validator(mode="after")
    def _check_date_and_place(self) -> Self:
        if self.observed_at.date() < FIRST_DAY or is_future(self.observed_at.date()):
            raise ValueError(f"observed_at must be between {FIRST_DAY} and today")
        if is_null_island(self.latitude, self.longitude):
            raise ValueError("the place is (0, 0), which stands for unknown")
        return self

    def classification(self, taxonomy: Taxonomy) -> ClassifiedReport:
        """Returns the sighting as the assessor takes it, with checked names and its local date."""
        stage_in_name = identify(self.species or self.label or "", taxonomy).life_stage
        return ClassifiedReport(
            life_stage=self.life_stage or stage_in_name,
            observed_on=local_date(self.observed_at, self.latitude, self.longitude),
            by_expert=self.labelled_by == "expert",
            report_id=self.report_id or None,
            reporter=self.reporter or None,
            **self.model_dump(
                include={"status", "confidence", "latitude", "longitude", "uncertainty_m"}
            ),
            **checked_label(self.subject, self.label, self.species, taxonomy),
        )


class Sightings(ApiModel):
    """The sightings from which to work out the risk."""

    classifications: list[Sighting] = Field(
        min_length=1, max_length=MAX_CLASSIFICATIONS, fail_fast=True, examples=[[_EXAMPLE]]
    )


class Estimate(ApiModel):
    """The level and score of exposure in one period, with the score's interval."""

    period_start: date
    level: Literal["low", "moderate", "high", "too_few_reports", "no_score"]
    score: float | None
    """The exposure from 0 to 1, or null if the level is too_few_reports or no_score."""
    score_low: float | None
    score_high: float | None


class Risk(Estimate):
    """A row of the `risk` table that a night would make of the classifications alone."""

    region: str
    disease: str
    reports: int
    """The period's insect encounters among the classifications."""
    published: Estimate | None = None
    """The store's own estimate for this period. If the period is shortly after the store's last
    one, this is the estimate for that last one."""


class Assessment(ApiModel):
    """The risk that the sightings give, and how many of them did not count."""

    risk: list[Risk]
    """One row for each disease, region and period whose window holds one of the insects."""
    left_off: dict[str, int]
    """What counts toward no risk, by cause: `bite`, `no_bite`, `other_skin`, `rejected`, or as in
    `encounters.left_off`."""


def risk_routes(
    settings: Settings, models: ModelSet, store: Store | None, line: WaitingLine
) -> APIRouter:
    """Returns the router for `POST /risk-assessment`."""
    if store is None:
        # The user's tables are read now, so that a fault in them stops the start and not a request.
        read_reference(settings, None)
    router, assessor = (
        APIRouter(),
        Assessor(store, settings, models.version, json.dumps(models.summary())),
    )

    def assess(given: list[Sighting]) -> Assessment:
        """Works out the risk from the sightings, and counts those that were left out."""
        accepted, taxonomy = [], current_taxonomy(settings, store)
        for number, each in enumerate(given):
            try:
                accepted += [] if each.status == "rejected" else [each.classification(taxonomy)]
            except InputError as error:
                raise InputError(f"classifications.{number}: {error}") from None
        assessment = assessor.assess(accepted, _audit_counts(store))
        risks = [Risk.model_validate(row) for row in assessment.risk]
        if store and risks and store.files.exists(DATABASE):
            _add_published(store, risks, settings.surveillance.stale_after_days)
        skin = (each.label for each in accepted if each.subject == "skin")
        uncounted = Counter("bite" if label in BITE_LABELS else label for label in skin)
        uncounted["rejected"] = len(given) - len(accepted)
        return Assessment(risk=risks, left_off=uncounted + Counter(assessment.left_off))

    @router.post("/risk-assessment")
    async def risk_assessment(sightings: Sightings) -> Assessment:
        """Returns the risk that these classifications give, worked out as for the `risk` table.

        Too few reports or reporters give `too_few_reports`. Nothing is kept.
        """
        async with line.turn():
            return await run_in_threadpool(assess, sightings.classifications)

    return router


def _audit_counts(store: Store | None) -> pa.Table | None:
    """Returns the store's `audit_counts`, by which the model's errors are corrected, or None if
    there are no published tables."""
    if not (store and store.files.exists(DATABASE)):
        return None
    with open_tables(store) as database:
        return database.table("audit_counts").to_arrow_table()


def _add_published(store: Store, risks: list[Risk], recent_days: int) -> None:
    """Sets each risk's `published` to the store's own estimate for its region and disease."""
    asked = [
        risk.model_dump(include={"region", "period_start", "disease"}) | {"position": position}
        for position, risk in enumerate(risks)
    ]
    with open_tables(store) as database:
        database.register("asked", pa.Table.from_pylist(asked))
        found = database.sql(query("published"), params={"recent_days": recent_days})
        rows = found.to_arrow_table()
    for risk, row in zip(risks, rows.to_pylist(), strict=True):
        risk.published = Estimate.model_validate(row)
