"""How photo URLs are fetched."""

from pydantic import Field

from bitesurv.settings.section import Section


class DownloadSettings(Section):
    enabled: bool = True
    """Without downloads, a URL's row is `unreachable`, and its expert label still counts."""

    allowed_hosts: tuple[str, ...] = ()
    """Hosts, as `name` or `name:port`, to fetch from although their address is not public."""

    mirrors: dict[str, str] = Field(default_factory=dict)
    """A URL that starts with a key is fetched with that start replaced by the value."""

    connections_per_host: int = Field(default=4, gt=0)
    """Across all workers. A browser opens six."""

    requests_per_second: float = Field(default=20, gt=0)
    """To one host, across all workers."""

    connect_timeout_s: float = Field(default=10, gt=0)
    """For finding a host and connecting to it."""

    timeout_s: float = Field(default=120, gt=0)
    """For a whole photo, so that a trickle can't hold the night. 15 MB at 1 Mbit/s."""

    max_bytes: int = Field(default=100_000_000, gt=0)
    """A 200-megapixel phone JPEG has up to about 80 MB."""

    max_redirects: int = Field(default=5, ge=0)
    """Platforms redirect once or twice, to https and to their storage."""

    attempts: int = Field(default=3, gt=0)
    """For one URL in one night."""

    backoff_s: float = Field(default=1, ge=0)
    """The pause before a second attempt, which doubles after it. `Retry-After` lengthens it."""

    max_wait_s: float = Field(default=120, ge=0)
    """A host that asks for a longer pause is left until the next night."""

    retry_days: int = Field(default=30, ge=0)
    """How long later nights go on trying an unreachable photo that their input doesn't name."""

    remember_refusals_days: int = Field(default=7, ge=0)
    """How long a 404 or another lasting refusal is believed without asking again."""
