"""What a risk assessment takes and gives."""

from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bitesurv.intake.settle import latest_day, local_date
from bitesurv.records.labels import Subject
from bitesurv.server.classify import Described
from bitesurv.server.labels import checked_label
from bitesurv.surveillance.assessment import Classification

MAX_CLASSIFICATIONS = 10_000
FIRST_DAY = date(1990, 1, 1)


def _iso_8601(value: object) -> datetime:
    """Pydantic alone would read 20190805 as seconds since 1970."""
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("give a date or time such as 2019-08-05 or 2019-08-05T18:30Z") from None


Name = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)]


class Sighting(Described):
    """An answer of `/classify` with a place and a time added, or an expert's identification."""

    label: Name | None = None
    subject: Subject | None = None
    """Needed only for a tick bite."""
    species: Name | None = None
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
        if not FIRST_DAY <= self.observed_at.date() <= latest_day():
            raise ValueError(f"observed_at must be between {FIRST_DAY} and today")
        if self.latitude == self.longitude == 0:
            raise ValueError("the place is (0, 0), which stands for unknown")
        if self.status != "rejected":
            checked = checked_label(self.subject, self.label, self.species)
            self.subject, self.label, self.species = checked
        return self

    def classification(self) -> Classification:
        return Classification(
            observed_on=local_date(self.observed_at, self.latitude, self.longitude),
            by_expert=self.labelled_by == "expert",
            report_id=self.report_id or None,
            reporter=self.reporter or None,
            **self.model_dump(exclude={"observed_at", "labelled_by", "report_id", "reporter"}),
        )


_EXAMPLE = {"label": "aedes", "latitude": 41.39, "longitude": 2.17, "observed_at": "2019-08-05"}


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
    """What counts toward no risk, by cause: `bite`, `rejected`, or as in `encounters.left_off`."""
