"""`POST /risk-assessment`: the caller's figure, and the store's own beside it."""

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
from bitesurv.server.problems import Described
from bitesurv.server.tables import open_tables, query
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.assessment import Assessor, ClassifiedReport
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy, read_reference
from bitesurv.taxonomy import BITE_LABELS, LifeStage, Subject, Taxonomy, identify

MAX_CLASSIFICATIONS = 10_000
FIRST_DAY = date(1990, 1, 1)


Name = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)]


_EXAMPLE = {"label": "aedes", "latitude": 41.39, "longitude": 2.17, "observed_at": "2019-08-05"}


def _iso_8601(value: object) -> datetime:
    """Pydantic alone would read 20190805 as seconds since 1970."""
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("give a date or time such as 2019-08-05 or 2019-08-05T18:30Z") from None


class Sighting(Described):
    """An answer of `/classify` with a place and a time added, or an expert's identification."""

    label: Name | None = None
    subject: Subject | None = None
    """Needed only for a tick bite."""
    species: Name | None = None
    life_stage: LifeStage | None = None
    """Eggs, pupae and mosquito larvae count toward no risk. `Culex larvae` also says it."""
    status: Literal["classified", "uncertain", "rejected"] = "classified"
    confidence: float | None = Field(default=None, ge=0, le=1)
    """Decides between the photos of one report."""
    labelled_by: Literal["model", "expert"] = "model"
    """A model's labels are corrected for its measured errors, and an expert's are not."""
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    uncertainty_m: float | None = Field(default=None, ge=0)
    """How far off the point may be."""
    observed_at: Annotated[datetime, BeforeValidator(_iso_8601)]
    """An ISO 8601 date or time. One with a zone counts on its local date at the place."""
    report_id: Name | None = None
    """The photos of one report count once."""
    reporter: Name | None = None
    """Any stable id. Without it, each report counts as another person's."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.observed_at.date() < FIRST_DAY or is_future(self.observed_at.date()):
            raise ValueError(f"observed_at must be between {FIRST_DAY} and today")
        if is_null_island(self.latitude, self.longitude):
            raise ValueError("the place is (0, 0), which stands for unknown")
        return self

    def classification(self, taxonomy: Taxonomy) -> ClassifiedReport:
        typed = identify(self.species or self.label or "", taxonomy).life_stage
        return ClassifiedReport(
            life_stage=self.life_stage or typed,
            observed_on=local_date(self.observed_at, self.latitude, self.longitude),
            by_expert=self.labelled_by == "expert",
            report_id=self.report_id or None,
            reporter=self.reporter or None,
            **self.model_dump(
                include={"status", "confidence", "latitude", "longitude", "uncertainty_m"}
            ),
            **checked_label(self.subject, self.label, self.species, taxonomy),
        )


class Sightings(Described):
    classifications: list[Sighting] = Field(
        min_length=1, max_length=MAX_CLASSIFICATIONS, fail_fast=True, examples=[[_EXAMPLE]]
    )


class Estimate(Described):
    period_start: date
    level: Literal["low", "moderate", "high", "too_few_reports"]
    score: float | None
    """From 0 to 1. Null where there are too few reports."""
    score_low: float | None
    score_high: float | None


class Risk(Estimate):
    """A row of the `risk` table that a night would make of the classifications alone."""

    region: str
    disease: str
    reports: int
    """The period's insect encounters among the classifications."""
    published: Estimate | None = None
    """The store's own row for that period or, shortly after its last one, for the last."""


class Assessment(Described):
    risk: list[Risk]
    """For each disease, in each region and period whose window holds one of the insects."""
    left_off: dict[str, int]
    """What counts toward no risk, by cause: `bite`, `no_bite`, `other_skin`, `rejected`, or as in
    `encounters.left_off`."""


def risk_routes(
    settings: Settings, models: ModelSet, store: Store | None, line: WaitingLine
) -> APIRouter:
    if store is None:
        read_reference(settings, None)  # a fault in these files stops the start, and not a request
    router, assessor = (
        APIRouter(),
        Assessor(store, settings, models.version, json.dumps(models.summary())),
    )

    def assess(given: list[Sighting]) -> Assessment:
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
        """The risk that these classifications give, by the code of the `risk` table.

        Too few reports or reporters give `too_few_reports`. Nothing is kept.
        """
        async with line.turn():
            return await run_in_threadpool(assess, sightings.classifications)

    return router


def _audit_counts(store: Store | None) -> pa.Table | None:
    if not (store and store.files.exists(DATABASE)):
        return None
    with open_tables(store) as database:
        return database.table("audit_counts").to_arrow_table()


def _add_published(store: Store, risks: list[Risk], recent_days: int) -> None:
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
