"""Gives the current time as the record keeps it, and tells whether a date is in the future."""

from datetime import UTC, date, datetime, timedelta


def utc_now() -> datetime:
    """Returns the time in UTC without a zone, so that a connection's zone can't affect SQL."""
    return datetime.now(UTC).replace(tzinfo=None)


def is_future(day: date) -> bool:
    """Says whether a day has yet to begin even in Kiribati, where days begin first."""
    return day > (datetime.now(UTC) + timedelta(hours=14)).date()
