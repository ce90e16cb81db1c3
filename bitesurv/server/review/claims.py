"""Which report each reviewer has open, so that two are never handed the same one."""

import time
from dataclasses import dataclass, field
from threading import Lock

from bitesurv.server.problems import Described
from bitesurv.server.review.decisions import Review, Text, report_decisions, submission
from bitesurv.store.record.commits import Store


class Claim(Described):
    desk: Text
    """A random id for one browser tab. A desk holds one report at a time."""
    reviewer: Text | None = None
    submission_id: Text | None = None
    """A photo of the report to hold. Without it, the desk only lets go."""


class Claimed(Described):
    held_by: str | None = None
    """Who has the report open at another desk. Null if it is now yours."""
    decisions: list[Review]
    """The standing decision on each of the report's photos, the newest first."""


@dataclass(frozen=True)
class _Hold:
    desk: str
    reviewer: str
    until: float


@dataclass
class Claims:
    """They are only in this server's memory. What guards the record is a decision's `seen`."""

    store: Store
    lasts_s: float
    _by_report: dict[int, _Hold] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def claim(self, wanted: Claim) -> Claimed:
        photo = wanted.submission_id and submission(self.store, wanted.submission_id)
        with self._lock:
            now = time.monotonic()
            self._by_report = {
                report: hold
                for report, hold in self._by_report.items()
                if hold.desk != wanted.desk and hold.until > now
            }
            if not photo:
                return Claimed(decisions=[])
            own = _Hold(wanted.desk, wanted.reviewer or "Another reviewer", now + self.lasts_s)
            hold = self._by_report.setdefault(photo["report"], own)
        return Claimed(
            held_by=None if hold is own else hold.reviewer,
            decisions=report_decisions(self.store, photo["report"]),
        )
