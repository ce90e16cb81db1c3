"""Tracks which report each reviewer has open, so that two are never handed the same one."""

import time
from dataclasses import dataclass, field
from threading import Lock

from bitesurv.server.problems import ApiModel
from bitesurv.server.review.decisions import Review, Text, find_submission, report_decisions
from bitesurv.store.record.commits import Store


class Claim(ApiModel):
    """A request to hold a report for one reviewer."""

    desk: Text
    """A random id for one browser tab. A desk holds one report at a time."""
    reviewer: Text | None = None
    submission_id: Text | None = None
    """A photo of the report to hold. Without it, the desk only releases the report that it
    holds."""


class Claimed(ApiModel):
    """The answer to a claim: who else holds the report, and what has been decided on it."""

    held_by: str | None = None
    """Who has the report open at another desk. Null if it is now yours."""
    decisions: list[Review]
    """The decision in force on each of the report's photos, the newest first."""


@dataclass(frozen=True)
class _Hold:
    """One browser tab's hold on a report, which runs out at the monotonic time `until`."""

    desk: str
    reviewer: str
    until: float


@dataclass
class Claims:
    """The reports that reviewers have open. Claims are kept only in this server's memory, so it is
    a decision's `seen` that stops one reviewer from overruling another unawares."""

    store: Store
    lasts_s: float
    _by_report: dict[int, _Hold] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def claim(self, request: Claim) -> Claimed:
        """Releases the desk's earlier report, and holds the requested one unless another desk has
        it."""
        photo = request.submission_id and find_submission(self.store, request.submission_id)
        with self._lock:
            now = time.monotonic()
            self._by_report = {
                report: hold
                for report, hold in self._by_report.items()
                if hold.desk != request.desk and hold.until > now
            }
            if not photo:
                return Claimed(decisions=[])
            own = _Hold(request.desk, request.reviewer or "Another reviewer", now + self.lasts_s)
            hold = self._by_report.setdefault(photo["report"], own)
        return Claimed(
            held_by=None if hold is own else hold.reviewer,
            decisions=report_decisions(self.store, photo["report"]),
        )
