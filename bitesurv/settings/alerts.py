"""Defines the settings for when a species is established, and for raising and sending alerts."""

from typing import Literal

from pydantic import Field

from bitesurv.settings.section import Section, SettingsPath


class DistributionSettings(Section):
    seasons: int = Field(default=2, ge=1)
    """A species that has bred in this many seasons in a row is established. Two span a winter."""

    min_records: int = Field(default=3, ge=1)
    """A season shows breeding with this many confirmed records. One or two may be stowaways."""

    min_span_days: int = Field(default=14, ge=0)
    """A season's records must span this long, about a generation, unless one is of eggs, larvae or
    pupae."""

    new_arrival_after_weeks: int = Field(default=32, ge=1)
    """A record this long after the last is a new arrival, and alerts again. A winter is shorter."""

    routine_reports: int = Field(default=20, ge=1)
    """A taxon that had this many reports in a region in the 18 months before is not new there."""

    invasive_species: tuple[str, ...] = (
        *("Aedes aegypti", "Aedes albopictus", "Aedes atropalpus", "Aedes japonicus"),
        *(
            "Aedes koreicus",
            "Aedes triseriatus",
            "Anopheles stephensi",
            "Haemaphysalis longicornis",
        ),
    )
    """These are `introduced` where they are recorded but not established. Others are `present`."""

    usual_species: tuple[str, ...] = ("Aedes albopictus",)
    """The species that routine reports of their genus are taken to be.

    Confirming one where such reports are routine raises no alert.
    """


class MailSettings(Section):
    host: str
    """The mail server."""

    port: int = Field(default=587, gt=0, lt=65536)
    """587 is usual with `starttls`, and 465 with `tls`."""

    security: Literal["starttls", "tls", "none"] = "starttls"
    """The server's certificate is checked. `none` is for a relay on the same machine."""

    sender: str = Field(pattern=r"^[^\r\n]+@[^\r\n]+$")
    """The address that alerts come from."""

    recipients: tuple[str, ...] = Field(min_length=1)
    """The addresses that alerts go to."""

    user: str | None = None
    """The login, if the server needs one."""

    password_env: str = "BITESURV_MAIL_PASSWORD"
    """The environment variable that holds the password of `user`."""

    ehlo_name: str | None = Field(default=None, pattern=r"^[!-~]+$")
    """What this machine calls itself to the server, if not its own full name or address."""


class AlertSettings(Section):
    false_alerts_per_period: float = Field(default=0.05, gt=0, lt=1)
    """How many alerts of unusual counts chance may raise in one period, over all regions and taxa
    together."""

    min_unusual_reports: int = Field(default=5, ge=1)
    """Fewer reports of a taxon are never unusual. Farrington's method has the same floor."""

    farrington_after_years: int = Field(default=3, ge=2)
    """A region with this much history is compared with earlier years, and not with recent weeks."""

    quiet_weeks: int = Field(default=8, ge=1)
    """Signals up to this far apart are one episode, with one alert."""

    current_weeks: int = Field(default=8, ge=1)
    """Counts, cases and loaded records this much older than the newest data are history."""

    watched_taxa: tuple[str, ...] = ("aedes", "anopheles")
    """Taxa whose first record in a region raises an alert. Each includes the taxa under it, and
    those in your table of ranges are watched too."""

    min_reports_before_introduction: int = Field(default=20, ge=0)
    """In a loaded history, a taxon is new only if the region had this many reports without it."""

    webhook_url: str | None = Field(default=None, pattern=r"^https?://\S+$", exclude=True)
    """Each alert is posted here as JSON. Such addresses are often secret, so it is never stored."""

    webhook_url_env: str | None = None
    """The environment variable that holds that address, in place of `webhook_url`."""

    webhook_url_file: SettingsPath | None = None
    """The settings file to take `webhook_url` from. A store remembers this, and not the address."""

    webhook_format: Literal["json", "teams"] = "json"
    """`teams` posts an Adaptive Card, for a webhook of Microsoft Teams' Workflows."""

    webhook_token_env: str | None = None
    """The environment variable that holds a bearer token for the webhook."""

    mail: MailSettings | None = None
    """Each alert is mailed through this server."""

    attempts: int = Field(default=3, ge=1)
    """How often a delivery is tried in one night.

    What still fails is tried again the next night.
    """

    retry_wait_s: float = Field(default=2, ge=0)
    """The wait before the second try. It doubles after each."""

    max_retry_after_s: float = Field(default=120, ge=0, le=900)
    """The longest `Retry-After` that is waited for. A longer one leaves alerts for the next run."""

    timeout_s: float = Field(default=15, gt=0)
    """The time allowed for one try."""

    @property
    def channels(self) -> list[str]:
        """The ways in which alerts are sent (`webhook`, `mail`), even if a secret is missing."""
        webhook = self.webhook_url or self.webhook_url_env or self.webhook_url_file
        return [name for name, to in (("webhook", webhook), ("mail", self.mail)) if to]
