"""A Darwin Core Archive's files: occurrences, images and title, with or without `meta.xml`."""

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
from bitesurv.intake.platforms.darwin_core import LAYOUT, TERMS, Image, read_occurrences
from bitesurv.intake.submission import Reading
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Column, Layout, Table, recognise_table
from bitesurv.tabular.formats import delimited_rows
from bitesurv.taxonomy import Taxonomy

DESCRIPTOR = "meta.xml"

_MAX_DESCRIPTOR_BYTES = 5_000_000  # GBIF's has 40,000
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
    """An archive's tables are often `.txt`, which elsewhere is no table."""
    return posixpath.basename(path).lower() in ("occurrence.txt", "occurrences.txt")


def is_companion(path: str) -> bool:
    """Says whether a file is one of those that usually come with a table of occurrences."""
    name = posixpath.basename(path)
    is_metadata = name.lower() in _OTHER_PARTS or re.search(r"(?:^|/)dataset/[^/]+\.xml$", path)
    return bool(is_metadata or _MEDIA_FILE.fullmatch(name))


def archive_parts(archive: Root) -> set[str]:
    """Returns the paths of an archive's tables. With a faulty descriptor, any file may be one."""
    with (
        suppress(InputError, UnusableError, ParseError, DefusedXmlException),
        archive.document(DESCRIPTOR).open() as file,
    ):
        description = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        locations = description.iterfind(".//{*}files/{*}location")
        return {path_inside(archive, (location.text or "").strip()) for location in locations}
    return {path for path, _ in archive.files() if path != DESCRIPTOR}


def read_without_descriptor(occurrences: Table, photo_root: Root, taxonomy: Taxonomy) -> Reading:
    """A table with a header, and any files beside it that have an archive's usual names."""
    images: dict[str, list[Image]] = defaultdict(list)
    title = None
    for name, document in occurrences.beside.items():
        if _MEDIA_FILE.fullmatch(name):
            _add_images(recognise_table(document(), [_MEDIA], occurrences.settings), images)
        elif name.lower() == "eml.xml":
            title = _title(document())
    return read_occurrences(occurrences, photo_root, taxonomy, images or None, title)


def read_archive(
    archive: Root, photo_root: Root, settings: IntakeSettings, taxonomy: Taxonomy
) -> Reading:
    descriptor = archive.document(DESCRIPTOR)
    try:
        with descriptor.open() as file:
            description = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        core = description.find("{*}core")
        if core is None or _last_word(core.get("rowType", "")) != "Occurrence":
            raise InputError(
                f"{archive.location} is no archive of occurrences. "
                "For a data set of events, download its occurrences from GBIF."
            )
        images: dict[str, list[Image]] = defaultdict(list)
        for extension in description.findall("{*}extension"):
            if _last_word(extension.get("rowType", "")) in ("Multimedia", "Image"):
                _add_images(_table(archive, extension, _MEDIA_TERMS, settings), images)
        occurrences = _table(archive, core, TERMS, settings)
    except (ParseError, DefusedXmlException, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{descriptor.name} does not describe an archive: {error}.") from error
    if not {"id", "occurrenceID", "gbifID"} & occurrences.headers.keys():
        raise InputError(f"{descriptor.name} names no column with the records' ids.")
    title = None
    with suppress(InputError, UnusableError):
        title = _title(
            archive.document(path_inside(archive, description.get("metadata") or "eml.xml"))
        )
    reading = read_occurrences(occurrences, photo_root, taxonomy, images, title)
    reading.sha256 = _document(archive, core).sha256()
    return reading


def _title(eml: Document) -> str | None:
    """What the archive's metadata call the data set. Without them, its records must tell."""
    with suppress(InputError, ParseError, DefusedXmlException), eml.open() as file:
        metadata = ElementTree.fromstring(file.read(_MAX_DESCRIPTOR_BYTES))
        return " ".join(metadata.findtext("{*}dataset/{*}title", "").split()) or None
    return None


def _add_images(media: Table, images: dict[str, list[Image]]) -> None:
    for row in media.records():
        kind = row.lower("type") or row.lower("format") or "image"
        url = row["accessURI"] or row["identifier"]
        if url and "image" in kind and "moving" not in kind:
            images[row["id"] or ""].append(Image(url, row["license"]))


def _document(archive: Root, part: Element) -> Document:
    locations = [location.text or "" for location in part.findall("{*}files/{*}location")]
    if len(locations) != 1:
        raise ValueError(f"a table is in {len(locations)} files, and we read it from one")
    try:
        return archive.document(path_inside(archive, locations[0].strip()))
    except UnusableError as error:
        raise ValueError(f"{locations[0]} lies outside the archive") from error


def _table(archive: Root, part: Element, terms: Collection[str], settings: IntakeSettings) -> Table:
    """Attributes have the defaults of the Darwin Core text guide."""
    fields = {_last_word(field.get("term", "")): field for field in part.findall("{*}field")}
    fields = {term: field for term, field in fields.items() if term in terms}
    if keys := part.findall("{*}id") or part.findall("{*}coreid"):
        fields["id"] = keys[0]
    document = _document(archive, part)
    check_bytes(document.name, document.size(), settings)

    separator = part.get("fieldsTerminatedBy", ",").replace("\\t", "\t")
    quote = part.get("fieldsEnclosedBy", '"') or None
    header_lines = int(part.get("ignoreHeaderLines", "0"))
    # The standard fixes the decimal point, and ISO dates.
    own = settings.model_copy(
        update={"encoding": part.get("encoding") or "utf-8", "decimal_mark": "."}
    )
    table = Table(
        document.name,
        "Darwin Core",
        f"described by {DESCRIPTOR}",
        {term: term for term in fields},
        own,
    )
    columns = [
        (table.cells(term), int(field.get("index", -1)), field.get("default"))
        for term, field in fields.items()
    ]
    width = 0
    for row, cells in delimited_rows(document, separator, quote, own, strict=True):
        width = width or len(cells)
        if row > header_lines and any(cells):
            check_rows(document.name, row - header_lines, settings)
            table.rows.append(row)
            if len(cells) != width:
                table.mark_shifted(row, f"{len(cells)} cells where the first row has {width}")
            for values, index, default in columns:
                values.append((cells[index] if 0 <= index < len(cells) else None) or default)
    return table


def _last_word(term: str) -> str:
    return term.rpartition("/")[2]


TABLE_READERS = {LAYOUT: read_without_descriptor}
