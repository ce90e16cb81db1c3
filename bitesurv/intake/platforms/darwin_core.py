"""Reads Darwin Core occurrences: GBIF's simple download, a plain table, or an archive's core."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import time

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake import photo_cells
from bitesurv.intake.platforms import inaturalist, mosquito_alert, trap_rows
from bitesurv.intake.rows import (
    UNKNOWN_LICENCE,
    Fields,
    ReportRow,
    expert_fields,
    export_reading,
    licence_name,
    places,
    revision_of,
    times,
    wrong_place,
)
from bitesurv.intake.submission import Reading
from bitesurv.tabular import Column, Layout, Table, When
from bitesurv.tabular.cells import Record, comparable
from bitesurv.tabular.dates import month_of, parse_when, year_of
from bitesurv.taxonomy import Taxonomy, identify_record, life_stage

_METRES_A_DEGREE = 111_320
_LINEAGE = ("class", "order", "family")
_RANKS = ("taxonRank", "verbatimTaxonRank")
_PLACE = ("decimalLatitude", "decimalLongitude")
_PLACE_AND_TIME = (*_PLACE, "eventDate")
_OPTIONAL = (
    *("occurrenceID", "occurrenceStatus", "individualCount", "basisOfRecord", "year", "month"),
    *("day", "coordinateUncertaintyInMeters", "coordinatePrecision", "informationWithheld"),
    *("species", "genus", "scientificName", "identificationVerificationStatus"),
    *("identificationQualifier", "recordedBy", "license", "institutionCode", "modified"),
    *("associatedMedia", "datasetKey", "datasetID", "datasetName", "collectionCode"),
    *("catalogNumber", "lifeStage", "issue", "hasGeospatialIssues", *_LINEAGE, *trap_rows.TERMS),
    *_RANKS,
)
TERMS = ("gbifID", *_PLACE_AND_TIME, *_OPTIONAL)
_KEYS = ("gbifID", "occurrenceID", "id", "catalogNumber")
_NAMESPACES = ("dwc:", "http://rs.tdwg.org/dwc/terms/", "dcterms:", "http://purl.org/dc/terms/")


def _layout(name: str, required: Collection[str], telltale: str) -> Layout:
    """Returns a layout of Darwin Core terms, which is recognised by its `telltale` column."""

    def column(term: str) -> Column:
        """Returns the column for a term, which may also be written with its namespace."""
        aliases = ("issues",) if term == "issue" else tuple(each + term for each in _NAMESPACES)
        return Column(term, aliases, term in required)

    is_gbif = telltale == "gbifID"
    columns = tuple(map(column, TERMS if is_gbif else (*TERMS, "id")))
    return Layout(name, columns, telltale, exclusive=is_gbif, quoted_tabs=False)


LAYOUT = _layout("GBIF", ("gbifID", *_PLACE_AND_TIME), telltale="gbifID")
# A volunteer's sheet may borrow a few terms, but its names are not an expert's. So a table counts
# as a publisher's only if it has one of the standard's own id columns.
PLAIN_LAYOUTS = [
    _layout(
        f"Darwin Core by {keys[0]} and {day}", (*keys, day, "scientificName", *_PLACE), keys[-1]
    )
    for keys in (("occurrenceID",), ("id", "basisOfRecord"), ("catalogNumber", "basisOfRecord"))
    for day in ("eventDate", "year")
]

_INATURALIST = re.compile(r"https?://[\w.]*(?:inaturalist|naturalista)\.[a-z.]+/observations/(\d+)")
_MOSQUITO_ALERT_KEY = "1fef1ead-3d02-495e-8ff1-6aeb01123408"  # its data set's key on GBIF
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UNVERIFIED = re.compile(
    r"^(?:0|no|false)$|\b(?:un|not |non-?)(?:verif|confirm|valid|review|accept)"
    r"|required|pending|needs|casual|doubtful|reject|incorrect"
)
_SPECIES_IN_DOUBT = re.compile(r"\?|\b(?:cf|aff|nr|near|poss\w*|prob\w*)\b")
# GBIF keeps records with these issues off its own maps. The short forms are those of rgbif.
_WRONG_PLACE = re.compile(
    r"\b(?:COUNTRY_COORDINATE_MISMATCH|ZERO_COORDINATE|COORDINATE_(?:INVALID|OUT_OF_RANGE)"
    r"|PRESUMED_(?:SWAPPED_COORDINATE|NEGATED_L(?:AT|ONG)ITUDE)"
    r"|cucdmis|zerocd|cdiv|cdout|preswcd|preneglat|preneglon)\b",
    re.IGNORECASE,
)
_LINK = re.compile(r"https?://[^\s|;]+")
_NOT_WILD = {"fossilspecimen": "a fossil", "livingspecimen": "kept in a collection"}


@dataclass(frozen=True, slots=True)
class PhotoLink:
    """The link to one photo of an occurrence, with its licence."""

    url: str
    licence: str | None = None


def read_occurrences(
    table: Table,
    root: Root,
    taxonomy: Taxonomy,
    images: Mapping[str, Sequence[PhotoLink]] | None = None,
    title: str | None = None,
) -> Reading:
    """Turns a table of Darwin Core occurrences into submissions.

    For an archive, `images` holds its photos by the core table's `id`, and `title` is the title of
    its data set.
    """
    kind = "a GBIF download" if table.layout == LAYOUT.name else "a Darwin Core table"
    kind = kind if images is None else "a Darwin Core Archive"
    reading = export_reading(table, kind, _reports(table, images or {}, title, taxonomy), root)
    licences = {link.url: link.licence for links in (images or {}).values() for link in links}
    for submission in reading.submissions:
        if submission.file:
            submission.photo_licence = (
                licence_name(licences.get(submission.file)) or UNKNOWN_LICENCE
            )
    return reading


def _reports(
    table: Table, images: Mapping[str, Sequence[PhotoLink]], title: str | None, taxonomy: Taxonomy
) -> Iterator[ReportRow]:
    """Yields a report for each occurrence. Absences, fossils and the like are set aside."""
    key = next(term for term in _KEYS if term in table.headers)
    catches = trap_rows.trap_rows(
        (row, "image" in row.lower("mediaType") or bool(_images(row, images)))
        for row in table.records()
        if not _INATURALIST.fullmatch(row["occurrenceID"] or "")
        and not _mosquito_alert_version(row, title)
    )
    for row, record_id, place, when, modified, radius, precision, count in zip(
        table.records(),
        table.record_ids(key),
        places(table, "decimalLatitude", "decimalLongitude"),
        times(table, "eventDate", map(_event_date, table.records(), table.dates("eventDate"))),
        table.dates("modified"),
        table.numbers("coordinateUncertaintyInMeters", low=0),
        table.numbers("coordinatePrecision", low=0, high=360),
        table.words("individualCount"),
        strict=True,
    ):
        if flag := _geospatial_issue(row):
            place = wrong_place(table, row.index, *flag, "is GBIF's flag for a doubtful place")
        fields = {
            "revision": revision_of(modified),
            **_identity(row, record_id, title),
            **place,
            **when,
        }
        is_hidden = fields["platform"] == inaturalist.PLATFORM and row["informationWithheld"]
        if is_hidden:
            radius = radius or inaturalist.OBSCURED_M
        fields |= {
            "uncertainty_m": max(radius or 0, (precision or 0) * _METRES_A_DEGREE / 2) or None,
            "reporter": row["recordedBy"],
            "licence": licence_name(row["license"]),
        }
        if is_hidden:
            fields |= {"geoprivacy": "obscured"} if place else inaturalist.PRIVATE
        if not_wild := _NOT_WILD.get(row.keyword("basisOfRecord")):
            yield ReportRow((), fields, (Reason.IRRELEVANT, f"the specimen is {not_wild}"))
            continue
        status = row.keyword("occurrenceStatus")
        if status in ("doubtful", "excluded"):
            yield ReportRow((), fields, (Reason.WITHDRAWN, f"its publisher calls it {status}"))
            continue
        fields |= _identification(table, row, taxonomy, bool(_mosquito_alert_version(row, title)))
        if fields["platform"] == inaturalist.PLATFORM:
            fields["revision"] += inaturalist.outranks_export(_name(row)[0], fields["life_stage"])
        if status.endswith(("absent", "notdetected")) or (not status and count in ("0", "0.0")):
            absence = (Reason.ABSENT, "the taxon was looked for and not found")
            yield ReportRow((), fields | {"absent": True}, absence)
            continue
        fields["is_trap_catch"] = row.index in catches or None
        photos = () if is_hidden and not place else _images(row, images)
        yield ReportRow([image.url for image in photos], fields)


def _geospatial_issue(row: Record) -> tuple[str, str] | None:
    """Returns the column and the flag by which GBIF doubts a record's place, or None."""
    if flagged := _WRONG_PLACE.search(row["issue"] or ""):
        return "issue", flagged[0]
    return ("hasGeospatialIssues", "true") if row.is_true("hasGeospatialIssues") else None


def _images(row: Record, images: Mapping[str, Sequence[PhotoLink]]) -> Sequence[PhotoLink]:
    """Returns a record's photos: those in the archive, or else the links in `associatedMedia`."""
    if in_archive := images.get(row["id"] or row["gbifID"] or row["occurrenceID"] or ""):
        return in_archive
    listed = photo_cells.photos_of(row["associatedMedia"]) if row["associatedMedia"] else ()
    return [PhotoLink(url) for part in listed for url in _LINK.findall(part)]


def _identity(row: Record, record_id: str, title: str | None) -> Fields:
    """Returns the fields that identify and credit a record.

    The credit names the publisher and a link, since `rightsHolder` would name the reporter.
    """
    if observation := _INATURALIST.fullmatch(row["occurrenceID"] or ""):
        return inaturalist.identity(observation[1])
    link = f"https://www.gbif.org/occurrence/{record_id}" if row["gbifID"] else record_id
    fields: Fields = {
        "platform": "gbif" if row["gbifID"] else "darwin_core",
        "report_id": record_id,
        "occurrence_id": row["occurrenceID"] if row["gbifID"] else record_id,
        "publisher": row["institutionCode"],
        # GBIF has already told its records apart, so each is a data set to itself.
        "dataset": row["gbifID"] or _dataset(row, title),
        "attribution": ", ".join(filter(None, (row["institutionCode"], link))),
    }
    if version := _mosquito_alert_version(row, title):
        fields |= {"occurrence_id": f"urn:uuid:{version}", "revision": mosquito_alert.VALIDATED}
    return fields


def _dataset(row: Record, title: str | None) -> str | None:
    """Returns a key for the collection within which a record's id is unique, or None.

    One archive can hold several collections, each numbered from 1.
    """
    named = title or row["datasetID"] or row["datasetName"]
    return named and "|".join((named, row["institutionCode"] or "", row["collectionCode"] or ""))


def _mosquito_alert_version(row: Record, title: str | None) -> str | None:
    """Returns the record's `version_UUID` if it is one of Mosquito Alert's, or else None."""
    names = title, row["datasetName"], row["collectionCode"], row["institutionCode"]
    is_named = any(name and comparable(name).startswith("mosquitoalert") for name in names)
    if not is_named and row["datasetKey"] != _MOSQUITO_ALERT_KEY:
        return None
    uuid = _UUID.search(f"{row['occurrenceID']} {row['catalogNumber']}")
    return uuid[0] if uuid else row["occurrenceID"]


def _name(row: Record) -> tuple[str, str | None]:
    """Returns a record's scientific name and its species. A complex is named as one of these."""
    name = row["scientificName"] or row["species"] or row["genus"] or ""
    if any(row.keyword(rank) == "complex" for rank in _RANKS):
        return " ".join([*name.split()[:2], "complex"]), None
    return name, row["species"]


def _identification(
    table: Table, row: Record, taxonomy: Taxonomy, is_mosquito_alert: bool
) -> Fields:
    """Returns the fields that say what a record is of.

    Its name counts as an expert's, since its publisher vouches for it. If the record says that it
    is doubtful or unverified, the name is only a guess.
    """
    name, species = _name(row)
    fields = {
        "life_stage": life_stage(row["lifeStage"] or ""),
        "is_sample": row.keyword("basisOfRecord") == "materialsample" or None,
    }
    line, qualifier = table.rows[row.index], row.lower("identificationQualifier")
    if is_mosquito_alert and qualifier.startswith("prob"):
        fields["is_probable"], qualifier = True, ""
    if _SPECIES_IN_DOUBT.search(qualifier):
        table.flag(line, "identificationQualifier", qualifier, "is doubt, so it confirms nothing")
    elif not _UNVERIFIED.search(row.lower("identificationVerificationStatus")):
        if qualifier.rstrip(".") in ("sp", "spp"):
            name, species = name.partition(" ")[0], None
        lineage = tuple(filter(None, (row[rank] for rank in _LINEAGE)))
        found = identify_record(name, lineage, species, taxonomy)
        if found.problem:
            table.flag(line, "scientificName", name, found.problem)
        if found.label:
            return fields | expert_fields(found, taxonomy)
    return fields | {"guess": species or name or None}


def _event_date(row: Record, when: When | None) -> When | None:
    """Returns when a record was observed, from its `eventDate` or else its year, month and day."""
    if when is None:
        parts = "-".join(row[part] or "" for part in ("year", "month", "day")).rstrip("-")
        return None if row["eventDate"] or "--" in parts else parse_when(parts, day_first=False)
    # GBIF once wrote a bare year, month or day as its first instant, some years with a "Z".
    if when.first == when.last and when.first.day == 1 and row["year"] and row.is_empty("day"):
        if row["month"]:
            return month_of(when.first.year, when.first.month)
        if when.first.month == 1:
            return year_of(when.first.year)
    if when.instant and when.instant.time() == time():
        return When(when.first, when.last)
    return when
