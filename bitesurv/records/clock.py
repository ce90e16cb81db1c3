"""The time, as the record keeps it."""

from datetime import UTC, datetime


def utc_now() -> datetime:
    """Without a zone, which would make SQL depend on the connection's."""
    return datetime.now(UTC).replace(tzinfo=None)
