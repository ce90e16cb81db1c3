"""Works out from a web server's refusal whether to ask again, and when."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def is_temporary_status(status: int) -> bool:
    """Says whether a request that failed with this HTTP status may succeed later."""
    return status in (408, 425, 429) or status >= 500


def retry_after_s(header: str, now: datetime) -> float:
    """Returns how many seconds a `Retry-After` header asks us to wait.

    The header is a number of seconds or a date. Anything else gives 0.
    """
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        until = parsedate_to_datetime(header)
    except (OverflowError, ValueError):
        return 0
    return max(0, (until.replace(tzinfo=until.tzinfo or UTC) - now).total_seconds())
