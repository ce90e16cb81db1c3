"""Defines the settings under [feeds], which say what each night pulls from platforms' APIs."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, create_model, model_validator

from bitesurv.platforms import PLATFORMS, Platform
from bitesurv.settings.section import Section

TaxonName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MosquitoAlertKind = Literal["observations", "bites", "breeding_sites"]


def _base_url(text: str) -> str:
    """Checks an API's address, and returns it without a trailing slash."""
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("it is no http or https URL")
    # A run's settings are stored and published, so the address must hold no secret.
    if url.username or url.query or url.fragment:
        raise ValueError("it must hold no password and no query")
    return text.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class FeedQuery(Section):
    """The keys that every feed has: an optional circle to which its records are limited."""

    latitude: float | None = Field(default=None, ge=-90, le=90)
    """With `longitude` and `radius_km`, a circle in which the reports lie."""

    longitude: float | None = Field(default=None, ge=-180, le=180)
    """The longitude of the circle's centre."""

    radius_km: float | None = Field(default=None, gt=0)
    """The circle's radius."""

    @model_validator(mode="after")
    def _require_whole_circle(self) -> Self:
        if 0 < [self.latitude, self.longitude, self.radius_km].count(None) < 3:
            raise ValueError("a circle needs `latitude`, `longitude` and `radius_km`")
        return self


class INaturalistSettings(FeedQuery):
    taxa: tuple[TaxonName | int, ...] = Field(min_length=1)
    """Scientific names or iNaturalist's ids, each with all that is under it."""

    place_ids: tuple[int, ...] = ()
    """iNaturalist's places, any of which will do. Its search page shows `place_id` in its URL."""

    overlap_days: float = Field(default=1, gt=0, le=36_500)
    """Each night asks again for this many days of changes, since some reach the search late."""

    url: BaseUrl = "https://api.inaturalist.org/v1"
    """The address of the API, or of a mirror."""


class MosquitoAlertSettings(FeedQuery):
    kinds: tuple[MosquitoAlertKind, ...] = Field(
        default=("observations", "bites", "breeding_sites"), min_length=1
    )
    """Which kinds of report to pull."""

    taxa: tuple[TaxonName | int, ...] = ()
    """Scientific names or Mosquito Alert's ids. They narrow only the observations."""

    country_id: int | None = None
    """Mosquito Alert's number for a country, as in any report's `location.country.id`."""

    overlap_days: float = Field(default=30, gt=0, le=36_500)
    """Each night asks again for this many days of changes, since an expert's label may not count as
    a change. For bites it is at most 1."""

    url: BaseUrl = "https://api.mosquitoalert.com/v1"
    """The address of the API, or of a mirror."""


class BasicFeedSettings(FeedQuery):
    """The settings of a platform's feed that needs no keys of its own."""

    taxa: tuple[TaxonName | int, ...] = ()
    """Scientific names, or the platform's ids."""

    overlap_days: float = Field(default=1, gt=0, le=36_500)
    """Each night asks again for this many days of changes before the newest one fetched."""

    url: BaseUrl
    """The address of the API."""


class _FeedLimits(Section):
    """The keys directly under [feeds], which limit the requests to every platform."""

    max_records: int = Field(default=50_000, gt=0)
    """A night takes at most this many reports of one kind from a feed. The next carries on."""

    recheck_records: int = Field(default=1_000, ge=0)
    """Each night reads this many older reports again, in turn, to find changes with no date."""

    requests_per_second: float = Field(default=1, gt=0)
    """The most requests a second to one API. iNaturalist asks for at most 60 a minute."""

    timeout_s: float = Field(default=120, gt=0)
    """How long an API may be silent."""

    attempts: int = Field(default=5, gt=0)
    """How often one page is tried in one night."""

    backoff_s: float = Field(default=5, ge=0)
    """The pause before a second attempt, which doubles after it. `Retry-After` lengthens it."""

    max_wait_s: float = Field(default=300, ge=0)
    """An API that asks for a longer pause is left until the next night."""

    @property
    def queries(self) -> dict[str, Any]:
        """What each feed that is set up asks for, by the name of its platform."""
        return {name: query for name, query in self if isinstance(query, FeedQuery)}

    @property
    def any(self) -> bool:
        """Says whether any feed is set up."""
        return bool(self.queries)


def _feed_field(platform: Platform) -> Any:
    """Returns the type and the field of a platform's section under [feeds], for `create_model`."""
    meaning = f"What to pull from {platform.title}. See [Feeds](feeds.md)."
    return globals()[platform.feed_settings] | None, Field(default=None, description=meaning)


if TYPE_CHECKING:
    FeedSettings = _FeedLimits
else:  # The class is made at run time, with a section for each platform that has a feed.
    FeedSettings = create_model(
        "FeedSettings",
        __base__=_FeedLimits,
        **{platform.name: _feed_field(platform) for platform in PLATFORMS if platform.feed},
    )
