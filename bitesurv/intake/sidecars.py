"""This module judges the files beside photos that could not be read as tables.

A file that seems to hold reports is a fault that the user must mend. Any other is skipped.
"""

import re
from collections.abc import Iterable

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import Document
from bitesurv.filesystems.roots import Root
from bitesurv.intake.folders import PHOTO_EXTENSIONS, extension, is_named_as_photo
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Column, Layout, recognise_table
from bitesurv.tabular.reader import UnknownTableError

_START_BYTES = 1 << 16
_PHOTO_NAME = re.compile(
    "|".join(rf"\w\{ending}\b" for ending in sorted(PHOTO_EXTENSIONS) if ending), re.IGNORECASE
)
_PLACE_AND_DATE = (
    *("latitude", "longitude", "observed_at", "observed_on", "lat", "lon", "creation_time"),
    *("decimalLatitude", "decimalLongitude", "eventDate", "created_at"),
)
_LATITUDE = re.compile(r"\blat\b|latitud", re.IGNORECASE)
_NO_TABLE = Layout("none", (Column("a column that no table has"),))


def seems_meant_as_reports(document: Document, error: InputError, settings: IntakeSettings) -> bool:
    """Says whether a file that the table reader refused seems meant to hold reports."""
    if isinstance(error, UnknownTableError):
        known = set(error.known_columns)
        return len(known) > 1 and not known.isdisjoint(_PLACE_AND_DATE)
    # Photo libraries write a JSON file with a latitude beside each photo.
    has_places = extension(document.name) != ".json" and _LATITUDE.search(_leading_text(document))
    return bool(has_places) or _is_faulty_table(document, settings)


def _is_faulty_table(document: Document, settings: IntakeSettings) -> bool:
    """Says whether a refused file has the columns of a table of submissions, or names photos.

    A JSON file of one object that names a photo is only that photo's metadata, and does not count.
    """
    try:
        recognise_table(document, [_NO_TABLE], settings)
    except UnknownTableError:
        # The file opens as a table, so the fault came after its columns were recognised.
        return True
    except InputError:
        pass
    start = _leading_text(document)
    is_one_object = extension(document.name) == ".json" and not re.search(r"}\s*\n\s*{", start)
    return bool(_PHOTO_NAME.search(start)) and not (is_one_object and start.startswith("{"))


def is_stray_xml(root: Root, path: str, files: Iterable[str]) -> bool:
    """Says whether a `meta.xml` beside photos is another program's, and not a Darwin Core one."""
    is_descriptor = re.search(r"<(?:\w+:)?archive\b", _leading_text(root.document(path)))
    return not is_descriptor and any(map(is_named_as_photo, files))


def _leading_text(document: Document) -> str:
    """Returns the ASCII characters at the start of a file, whatever its encoding."""
    with document.open() as file:
        start = file.read(_START_BYTES)
    return start.replace(b"\0", b"").decode("ascii", errors="ignore").lstrip()
