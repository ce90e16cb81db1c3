"""All that stays of what was forgotten: keyed digests that keep it from coming back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from bitesurv.intake import folders, own_table
from bitesurv.records.photo import UnusableError
from bitesurv.records.submission import Submission
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.record import Store
from bitesurv.store.table import RecordTable

FORGOTTEN = RecordTable("forgotten", pa.schema({"marker": pa.string()}), key=("marker",))

REUSES_IDS = (own_table.PLATFORM, folders.PLATFORM)
"""Spreadsheets number their reports from 1 again, as cameras do their files."""

_MAX_PHOTO_BYTES = 2**30


@dataclass(frozen=True)
class Markers:
    pseudonyms: Pseudonyms

    def of(self, kind: str, *parts: str | None) -> str:
        return self.pseudonyms.digest(f"forgotten {kind}", *(part or "" for part in parts))

    def of_row(self, row: Mapping[str, Any]) -> list[str]:
        """For a row of the record."""
        markers = self.of_report(
            row["platform"], row["report_id"], row["version_of"], row["reporter"], row["file"]
        )
        return markers or [
            self.of("name", row["file"]),
            self.of("photo", row["file"], row["sha256"]),
        ]

    def of_report(
        self,
        platform: str,
        report_id: str | None,
        version_of: str | None,
        pseudonym: str | None,
        file: str,
    ) -> list[str]:
        if report_id is None:
            return []
        if platform in REUSES_IDS:  # someone else's report 1 must still get in
            return [self.of("report", platform, report_id, pseudonym or file)]
        return [self.of("report", platform, name) for name in (report_id, version_of) if name]


def without_forgotten(
    submissions: Sequence[Submission], store: Store, pseudonyms: Pseudonyms
) -> Sequence[Submission]:
    """Call it before anything is fetched or stored."""
    stored = set(store.read(FORGOTTEN)["marker"].to_pylist())
    if not stored:
        return submissions
    markers = Markers(pseudonyms)

    def is_forgotten(row: Submission) -> bool:
        pseudonym = row.reporter and pseudonyms.reporter(row.platform, row.reporter)
        if pseudonym and markers.of("reporter", pseudonym) in stored:
            return True
        if row.report_id is not None:
            own = markers.of_report(
                row.platform, row.report_id, row.version_of, pseudonym, row.file
            )
            return not stored.isdisjoint(own)
        if markers.of("name", row.file) not in stored:
            return False
        # Only its content tells a forgotten IMG_0001.jpg from tomorrow's.
        sha256 = _sha256(row)
        return sha256 is None or markers.of("photo", row.file, sha256) in stored

    return [row for row in submissions if not is_forgotten(row)]


def _sha256(row: Submission) -> str | None:
    try:
        return hashlib.sha256(row.source.read(_MAX_PHOTO_BYTES)).hexdigest() if row.source else None
    except UnusableError:
        return None
