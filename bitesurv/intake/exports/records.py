"""What the platforms' records have in common."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, time
from functools import lru_cache

from bitesurv.intake.reading import Reading
from bitesurv.intake.rows import Report, reading_of
from bitesurv.intake.storage.roots import Root
from bitesurv.intake.tables import Table, When
from bitesurv.records.photo import Reason

_CREATIVE_COMMONS = re.compile(
    r"(?:cc|.*creativecommons\.org/(?:licenses|publicdomain)/)[ _-]?"
    r"(0|zero|by(?:[ _-]nc)?(?:[ _-](?:sa|nd))?)(?:[ _/-](\d)[._](\d))?(?:/.*)?",
    re.IGNORECASE,
)


def export_reading(table: Table, kind: str, reports: Iterable[Report], root: Root) -> Reading:
    def checked(report: Report, row: int) -> Report:
        if row not in table.shifted:
            return report
        # With its cells out of place, an absence could pass for a presence.
        identity = {name: report.fields[name] for name in ("platform", "report_id")}
        return Report((), identity, (Reason.CORRUPT, "its row has too many or too few cells"))

    return reading_of(table, kind, map(checked, reports, table.rows), root)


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
