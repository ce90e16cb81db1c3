"""The digests under which reports and submissions are stored, and found again."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from bitesurv.filesystems.roots import folded
from bitesurv.platforms import DARWIN_CORE, WITH_UNIQUE_IDS

MADE_UP_ID = re.compile(r"(row-[0-9a-f]{16})-\d+")
"""Of a row without an id: a digest of its place, time and files, and a count of the like."""
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
LAST_EXPORT_REVISION = 2
"""Mosquito Alert's yearly files have no higher revision, and its API's records no lower one."""


def submission_id(platform: str, report_id: str | None, file: str, sha256: str | None) -> str:
    identity = json.dumps([platform, report_id, file, sha256])
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def report_names(
    platform: str, report_id: str | None, file: str, occurrence_id: str | None = None
) -> tuple[str, str | None]:
    """The digests under which a report is looked for: by its own id, and by its publisher's."""
    if report_id is None:
        return _name(platform, "file", file), None
    if platform == "mosquito_alert":
        return _name("uuid", report_id.lower()), None
    if platform == "darwin_core":
        return _occurrence_name(occurrence_id or report_id), None
    if platform not in WITH_UNIQUE_IDS and (made_up := MADE_UP_ID.fullmatch(report_id)):
        return _name(platform, made_up[1]), None  # the count changes when rows are sorted
    return _name(platform, report_id), _occurrence_name(occurrence_id) if occurrence_id else None


def sighting_digest(row: Mapping[str, Any]) -> str:
    """Tells a row from a stranger's with the same id, without holding its place or date.

    It covers the row's id with its day and place or, if it has no id, its file and content.
    """
    if row["report_id"] is None:
        return _name(row["name"], row["sha256"] or "")
    place = "" if row["latitude"] is None else f"{row['latitude']:.3f},{row['longitude']:.3f}"
    return _name(row["alias"] or row["name"], str(row["observed_on"]), place)


def day_digest(row: Mapping[str, Any]) -> str:
    """Returns a digest of a row's id and date, which a correction of its place leaves the same."""
    return _name(row["alias"] or row["name"], str(row["observed_on"]))


def picture_digest(file: str) -> str:
    """Returns a digest of a photo's name, whichever folder it lies in."""
    return _name(file_name(file))


def sheet_title(address: str) -> str:
    """Returns the words of a table's name, which `june.csv` and `june (2).csv` have in common."""
    words = re.findall(r"[^\W\d_]+", file_name(address).rpartition(".")[0])
    return " ".join(word for word in words if word not in ("copy", "of"))


def file_name(file: str) -> str:
    """A photo's name without its folders, as Windows and macOS compare it."""
    return folded(file.replace("\\", "/").rpartition("/")[2])


def unique_names(platform: str, report_id: str | None, occurrence_id: str | None) -> list[str]:
    """Those of a record's names that no other record in the world has."""
    unique = [report_names(platform, report_id, "")[0]] if platform in WITH_UNIQUE_IDS else []
    if platform in DARWIN_CORE and (uuid := _uuid(occurrence_id or report_id or "")):
        unique.append(_name("uuid", uuid))
    return unique


def _occurrence_name(occurrence_id: str) -> str:
    uuid = _uuid(occurrence_id)
    return _name("uuid", uuid) if uuid else _name("occurrence", occurrence_id)


def _uuid(occurrence_id: str) -> str | None:
    bare = occurrence_id.lower().removeprefix("urn:").removeprefix("uuid:").strip("{}")
    return bare if UUID.fullmatch(bare) or occurrence_id.startswith("urn:uuid:") else None


def _name(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:20]
