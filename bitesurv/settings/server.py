"""Defines the settings under [server]: the REST API's limits, and those of the review queue."""

from pydantic import Field

from bitesurv.settings.section import Section


class ServerSettings(Section):
    token_env: str = "BITESURV_TOKEN"
    """The environment variable that holds the bearer token. Only loopback may go without one."""

    max_upload_bytes: int = Field(default=10 * 2**20, gt=0)
    """The largest photo, and the largest body of any other request. A phone's has 2 to 6 MB."""

    max_full_decode_pixels: int = Field(default=65_000_000, gt=0)
    """The largest photo other than JPEG. It is below the night's, as each worker may hold one."""

    max_uploads: int = Field(default=32, gt=0)
    """How many request bodies may be in memory at once. One more gets 503."""

    upload_timeout_s: float = Field(default=60, gt=0)
    """A body that takes longer to arrive gets 408. 10 MB take a minute at 1.4 Mbit/s."""

    workers: int = Field(default=2, gt=0, le=8)
    """Processes that decode and classify, at most one a core. Each holds the models."""

    max_waiting_per_worker: int = Field(default=4, ge=0)
    """Photos that may queue, which is under a second of work. One more gets 503."""

    decode_timeout_s: float = Field(default=20, gt=0)
    """A decoder that takes longer is ended. A 48-megapixel HEIC takes about two seconds."""

    audit_share: float = Field(default=0.02, ge=0, le=1)
    """The share of the current models' insect photos that is drawn for the audit."""

    min_audit_sample: int = Field(default=100, ge=0)
    """The audit draws at least this many, which give an accuracy to within about 6 points."""

    audit_every: int = Field(default=4, ge=2)
    """When uncertain photos are reviewed, one photo in this many comes from the audit's sample, so
    that a backlog can't stall the audit."""

    claim_minutes: float = Field(default=10, gt=0)
    """A report that a reviewer has open goes to no other for this long, or until they move on."""
