"""One row of the input."""

from dataclasses import dataclass
from datetime import date, datetime

from bitesurv.records.labels import Subject
from bitesurv.records.photo import PhotoSource, Reason


@dataclass(frozen=True, slots=True)
class Submission:
    """One photo of a report, or a report without a photo."""

    platform: str
    report_id: str | None
    file: str
    """As the table names it, or its path inside the folder. Empty without a photo."""
    source: PhotoSource | None
    rejection: Reason | None = None
    """Why there is no `source`."""
    detail: str | None = None
    """The rejection in words."""

    latitude: float | None = None
    longitude: float | None = None
    uncertainty_m: float | None = None
    observed_at: datetime | None = None
    """A time of day as given, until the photo's place is known and fixes `observed_on`."""
    observed_on: date | None = None
    """The local date, or the first day of a range."""
    observed_until: date | None = None
    """The last day of a range."""
    reporter: str | None = None
    """As given. Only its pseudonym is stored."""
    pseudonym: str | None = None
    """In place of `reporter`, for a row that comes back from the store."""

    expert_subject: Subject | None = None
    expert_label: str | None = None
    expert_species: str | None = None
    guess: str | None = None
    """A volunteer's identification, which is never counted."""
    absent: bool = False
    """The record says that the taxon was looked for and not found."""

    revision: int = 0
    """A report's rows with a higher revision replace all of its rows with a lower one."""
    version_of: str | None = None
    """Shared by a report's versions, where the platform gives each its own `report_id`."""
    licence: str | None = None
    attribution: str | None = None
    problems: tuple[str, ...] = ()
