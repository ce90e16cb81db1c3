"""What the platforms' records have in common."""

import re
from datetime import UTC, datetime, time
from functools import lru_cache

from bitesurv.intake.tables import When

_CREATIVE_COMMONS = re.compile(
    r"(?:cc|.*creativecommons\.org/(?:licenses|publicdomain)/)[ _-]?"
    r"(0|zero|by(?:[ _-]nc)?(?:[ _-](?:sa|nd))?)(?:[ _/-](\d)[._](\d))?(?:/.*)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=256)
def licence_name(text: str | None) -> str | None:
    """Creative Commons licences in one spelling, such as CC-BY-NC-4.0. Others as they are."""
    if not text or not (match := _CREATIVE_COMMONS.fullmatch(text)):
        return text
    terms, major, minor = match.groups()
    name = "CC0" if terms in ("0", "zero") else "CC-" + re.sub("[ _]", "-", terms.upper())
    return f"{name}-{major}.{minor}" if major else name


def revision_of(changed: When | None) -> int:
    """The second in which the record was last changed."""
    if changed is None:
        return 0
    return max(
        0, int((changed.instant or datetime.combine(changed.first, time(), UTC)).timestamp())
    )
