"""This module reads a Darwin Core Archive's files: its occurrences, their images and its title.

The descriptor `meta.xml` says which file holds what. Without it, files go by their usual names.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from bitesurv.errors import InputError, UnusableError
from bitesurv.filesystems.documents import Document, check_bytes, check_rows
from bitesurv.filesystems.roots import Root, path_inside
from bitesurv.intake.platforms.darwin_core import LAYOUT, TERMS, PhotoLink, read_occurrences
from bitesurv.intake.submission import Reading
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Column, Layout, Table, recognise_table
from bitesurv.tabular.formats import delimited_rows
from bitesurv.taxonomy import Taxonomy

DESCRIPTOR = "meta.xml"

_MAX_DESCRIPTOR_BYTES = 5_000_000  # GBIF's descriptor has 40,000 bytes.
_MEDIA_TERMS = ("accessURI", "identifier", "type", "format", "license")
_MEDIA = Layout(
    "multimedia",
    (
        Column("id", ("coreid", "gbifID", "occurrenceID")),
        *(Column(term, required=False) for term in _MEDIA_TERMS),
    ),
    quoted_tabs=False,
)
_OTHER_PARTS = ("eml.xml", "metadata.xml", "citations.txt", "rights.txt", "verbatim.txt")
_MEDIA_FILE = re.compile(r"(?:multimedia|images?)\.(?:txt|csv|tsv)", re.IGNORECASE)


def is_occurrence_file(path: str) -> bool:
    """Says whether a file has the usual name of an archive's table of occurrences.

    That name ends in `.txt`, and no other such file in a zip is taken for a table.
    """
    return posixpath.basename(path).lower() in ("occurrence.txt", "occurrences.txt")


def is_companion(path: str) -> bool:
    """Says whether a file is one of those that usually come with a table of occurrences."""
    name = posixpath.basename(path)
    is_metadata = name.lower() in _OTHER_PARTS or re.search(r"(?:^|/)dataset/[^/]+\.xml$", path)
    return bool(is_metadata or _MEDIA_FILE.fullmatch(name))


def archive_parts(archive: Root) -> set[str]:
    """Returns the paths of an archive's tables, or of all its files if the descriptor is faulty."""
    with (
        suppress(InputError, UnusableError, ParseError, DefusedXmlException),
        archive.document(DESCRIPTOR).open() as file,
    ):
        description = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        locations = description.iterfind(".//{*}files/{*}location")
        return {path_inside(archive, (location.text or "").strip()) for location in locations}
    return {path for path, _ in archive.files() if path != DESCRIPTOR}


def read_without_descriptor(occurrences: Table, photo_root: Root, taxonomy: Taxonomy) -> Reading:
    """Reads a Darwin Core table that has a header and no `meta.xml`.

    Its images and title come from any files beside it that have an archive's usual names.
    """
    images: dict[str, list[PhotoLink]] = defaultdict(list)
    title = None
    for name, document in occurrences.beside.items():
        if _MEDIA_FILE.fullmatch(name):
            _add_images(recognise_table(document(), [_MEDIA], occurrences.settings), images)
        elif name.lower() == "eml.xml":
            title = _dataset_title(document())
    return read_occurrences(occurrences, photo_root, taxonomy, images or None, title)


def read_archive(
    archive: Root, photo_root: Root, settings: IntakeSettings, taxonomy: Taxonomy
) -> Reading:
    """Reads an archive's occurrences and their images, as its `meta.xml` describes them.

    Raises `InputError` if the descriptor is faulty, or the archive's core is not occurrences.
    """
    descriptor = archive.document(DESCRIPTOR)
    try:
        with descriptor.open() as file:
            description = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        core = description.find("{*}core")
        if core is None or _short_term(core.get("rowType", "")) != "Occurrence":
            raise InputError(
                f"{archive.location} is no archive of occurrences. "
                "For a data set of events, download its occurrences from GBIF."
            )
        images: dict[str, list[PhotoLink]] = defaultdict(list)
        for extension in description.findall("{*}extension"):
            if _short_term(extension.get("rowType", "")) in ("Multimedia", "Image"):
                _add_images(_read_part(archive, extension, _MEDIA_TERMS, settings), images)
        occurrences = _read_part(archive, core, TERMS, settings)
    except (ParseError, DefusedXmlException, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{descriptor.name} does not describe an archive: {error}.") from error
    if not {"id", "occurrenceID", "gbifID"} & occurrences.headers.keys():
        raise InputError(f"{descriptor.name} names no column with the records' ids.")
    title = None
    with suppress(InputError, UnusableError):
        title = _dataset_title(
            archive.document(path_inside(archive, description.get("metadata") or "eml.xml"))
        )
    reading = read_occurrences(occurrences, photo_root, taxonomy, images, title)
    reading.sha256 = _file_of_part(archive, core).sha256()
    return reading


def _dataset_title(eml: Document) -> str | None:
    """Returns the data set's title from the archive's metadata, or None if it can't be read.

    Without a title, the records themselves must name their data set.
    """
    with suppress(InputError, ParseError, DefusedXmlException), eml.open() as file:
        metadata = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        return " ".join(metadata.findtext("{*}dataset/{*}title", "").split()) or None
    return None


def _add_images(media: Table, images: dict[str, list[PhotoLink]]) -> None:
    """Adds the still images in a multimedia table to `images`, under their occurrence's id."""
    for row in media.records():
        kind = row.lower("type") or row.lower("format") or "image"
        url = row["accessURI"] or row["identifier"]
        if url and "image" in kind and "moving" not in kind:
            images[row["id"] or ""].append(PhotoLink(url, row["license"]))


def _file_of_part(archive: Root, part: Element) -> Document:
    """Returns the file that a core or extension element of the descriptor names.

    Raises `ValueError` unless it names exactly one, inside the archive.
    """
    locations = [location.text or "" for location in part.findall("{*}files/{*}location")]
    if len(locations) != 1:
        raise ValueError(f"a table is in {len(locations)} files, and we read it from one")
    try:
        return archive.document(path_inside(archive, locations[0].strip()))
    except UnusableError as error:
        raise ValueError(f"{locations[0]} lies outside the archive") from error


def _read_part(
    archive: Root, part: Element, terms: Collection[str], settings: IntakeSettings
) -> Table:
    """Reads the columns for `terms` from the table that a core or extension element describes.

    An attribute that the element lacks has its default from the Darwin Core text guide.
    """
    fields = {_short_term(field.get("term", "")): field for field in part.findall("{*}field")}
    fields = {term: field for term, field in fields.items() if term in terms}
    if keys := part.findall("{*}id") or part.findall("{*}coreid"):
        fields["id"] = keys[0]
    document = _file_of_part(archive, part)
    check_bytes(document.name, document.size(), settings)

    separator = part.get("fieldsTerminatedBy", ",").replace("\\t", "\t")
    quote = part.get("fieldsEnclosedBy", '"') or None
    header_lines = int(part.get("ignoreHeaderLines", "0"))
    # The standard fixes the decimal point, and ISO dates.
    archive_settings = settings.model_copy(
        update={"encoding": part.get("encoding") or "utf-8", "decimal_mark": "."}
    )
    table = Table(
        document.name,
        "Darwin Core",
        f"described by {DESCRIPTOR}",
        {term: term for term in fields},
        archive_settings,
    )
    columns = [
        (table.cells(term), int(field.get("index", -1)), field.get("default"))
        for term, field in fields.items()
    ]
    width = 0
    for row, cells in delimited_rows(document, separator, quote, archive_settings, strict=True):
        width = width or len(cells)
        if row > header_lines and any(cells):
            check_rows(document.name, row - header_lines, settings)
            table.rows.append(row)
            if len(cells) != width:
                table.mark_shifted(row, f"{len(cells)} cells where the first row has {width}")
            for values, index, default in columns:
                values.append((cells[index] if 0 <= index < len(cells) else None) or default)
    return table


def _short_term(term: str) -> str:
    """Returns the last part of a term's URI, such as `eventDate`."""
    return term.rpartition("/")[2]


TABLE_READERS = {LAYOUT: read_without_descriptor}
