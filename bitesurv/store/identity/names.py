"""Makes the digests under which reports and submissions are stored, and found again.

A report's "name" is a digest of its id, and its "alias" is a digest of the id that its publisher
gave it. Stores hold these digests, so what goes into them must never change.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from bitesurv.filesystems.roots import comparable_name
from bitesurv.platforms import DARWIN_CORE, WITH_UNIQUE_IDS

MADE_UP_ID = re.compile(r"(row-[0-9a-f]{16})-\d+")
"""The id that a row without one is given: a digest of its place, time and files, and a number that
tells equal rows apart."""
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
LAST_EXPORT_REVISION = 2
"""The highest revision in Mosquito Alert's yearly files. Its API's records have higher ones."""


def submission_id(platform: str, report_id: str | None, file: str, sha256: str | None) -> str:
    """Returns the usual id of a submission: a digest of its platform, report, file and content."""
    identity = json.dumps([platform, report_id, file, sha256])
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def report_names(
    platform: str, report_id: str | None, file: str, occurrence_id: str | None = None
) -> tuple[str, str | None]:
    """Returns a report's name and alias, the digests under which the store looks for it.

    The name comes from its own id, or from its file if it has none. The alias comes from its
    publisher's id, and is None for most reports.
    """
    if report_id is None:
        return _digest(platform, "file", file), None
    if platform == "mosquito_alert":
        return _digest("uuid", report_id.lower()), None
    if platform == "darwin_core":
        return _occurrence_name(occurrence_id or report_id), None
    if platform not in WITH_UNIQUE_IDS and (made_up := MADE_UP_ID.fullmatch(report_id)):
        return _digest(platform, made_up[1]), None  # the count changes when rows are sorted
    return _digest(platform, report_id), _occurrence_name(occurrence_id) if occurrence_id else None


def sighting_digest(row: Mapping[str, Any]) -> str:
    """Returns a digest that tells a row from someone else's with the same id.

    It covers the row's id with its day and place or, if it has no id, its file and content. So the
    store can recognise the row without holding its place or date.
    """
    if row["report_id"] is None:
        return _digest(row["name"], row["sha256"] or "")
    place = "" if row["latitude"] is None else f"{row['latitude']:.3f},{row['longitude']:.3f}"
    return _digest(row["alias"] or row["name"], str(row["observed_on"]), place)


def day_digest(row: Mapping[str, Any]) -> str:
    """Returns a digest of a row's id and date, which a correction of its place leaves the same."""
    return _digest(row["alias"] or row["name"], str(row["observed_on"]))


def photo_name_digest(file: str) -> str:
    """Returns a digest of a photo's name, whichever folder it lies in."""
    return _digest(file_name(file))


def sheet_title(address: str) -> str:
    """Returns the words of a table's name, which `june.csv` and `june (2).csv` have in common."""
    words = re.findall(r"[^\W\d_]+", file_name(address).rpartition(".")[0])
    return " ".join(word for word in words if word not in ("copy", "of"))


def file_name(file: str) -> str:
    """Returns a file's name without its folders, in the form that Windows and macOS compare."""
    return comparable_name(file.replace("\\", "/").rpartition("/")[2])


def unique_names(platform: str, report_id: str | None, occurrence_id: str | None) -> list[str]:
    """Returns the digests of those of a record's ids that no other record in the world has."""
    unique = [report_names(platform, report_id, "")[0]] if platform in WITH_UNIQUE_IDS else []
    if platform in DARWIN_CORE and (uuid := _uuid(occurrence_id or report_id or "")):
        unique.append(_digest("uuid", uuid))
    return unique


def _occurrence_name(occurrence_id: str) -> str:
    """Returns the digest of a Darwin Core `occurrenceID`, the same however a UUID is written."""
    uuid = _uuid(occurrence_id)
    return _digest("uuid", uuid) if uuid else _digest("occurrence", occurrence_id)


def _uuid(occurrence_id: str) -> str | None:
    """Returns the UUID in an `occurrenceID`, without prefix or braces, or None if it is no UUID."""
    bare = occurrence_id.lower().removeprefix("urn:").removeprefix("uuid:").strip("{}")
    return bare if UUID.fullmatch(bare) or occurrence_id.startswith("urn:uuid:") else None


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:20]
