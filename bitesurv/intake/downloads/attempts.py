"""What the driver and a worker tell each other about one request."""

from dataclasses import dataclass

from bitesurv.records.photo import Reason


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    """As the row gives it."""
    target: str
    """Where to ask now, after any mirror and redirects."""
    redirects: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class Fetched:
    pass


@dataclass(frozen=True, slots=True)
class Moved:
    """The driver follows a redirect, so that the new host's limit and address rule hold too."""

    target: str


@dataclass(frozen=True, slots=True)
class Failed:
    """`unreachable` may pass. Any other reason is lasting."""

    reason: Reason
    detail: str
    host_wide: bool = False
    """The host is down or busy, whichever photo we ask for."""
    wait_s: float = 0


Outcome = Fetched | Moved | Failed
Share = tuple[Request, ...]
"""Requests to one host, which no other task talks to meanwhile."""
