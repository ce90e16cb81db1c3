"""Reads observations, bites and breeding sites of Mosquito Alert's API v1, fetched or saved."""

import codecs
import gzip
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bitesurv.errors import InputError, Reason
from bitesurv.filesystems.documents import Document, check_rows, unpacked
from bitesurv.filesystems.roots import Root
from bitesurv.intake.platforms.api_records import dig, dig_list, table_of
from bitesurv.intake.platforms.mosquito_alert import BITE, SITE, WITHDRAWN, identity, version_key
from bitesurv.intake.rows import (
    Fields,
    ReportRow,
    expert_fields,
    export_reading,
    places,
    revision_of,
    times,
)
from bitesurv.intake.submission import Reading
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Column, Layout, Table
from bitesurv.tabular.cells import Record
from bitesurv.taxonomy import Taxonomy, identify_record

_LATITUDE, _LONGITUDE = "location.point.latitude", "location.point.longitude"
_SOURCE, _TAXON = "identification.result.source", "identification.result.taxon.name"
_PHOTO, _SENDERS_GUESS = "identification.photo.url", "mosquito_appearance.specie"
_IS_SURE = "identification.result.is_high_confidence"
_BITES = tuple(
    f"counts.{part}"
    for part in ("total", "head", "chest", "left_arm", "right_arm", "left_leg", "right_leg")
)
_REQUIRED = ("uuid", "created_at", _LATITUDE, _LONGITUDE)
_OPTIONAL = (
    *("user_uuid", "updated_at", "published", "photos", "site_type", *_BITES),
    *(_PHOTO, _SENDERS_GUESS, _IS_SURE),
)
_COLUMNS = (*map(Column, _REQUIRED), *(Column(name, required=False) for name in _OPTIONAL))

OBSERVATIONS = Layout(
    "Mosquito Alert's observations", (*_COLUMNS, Column(_SOURCE), Column(_TAXON)), telltale=_SOURCE
)
BITES_OR_SITES = Layout("Mosquito Alert's bites or breeding sites", _COLUMNS, telltale=_LATITUDE)

_SNIFFED_BYTES = 65_536
_API_KEYS = (b'"uuid"', b'"created_at"', b'"location"', b'"point"')
_EMPTY_PAGE = re.compile(rb'\{\s*"count"\s*:\s*0\s*,[^{}]*"results"\s*:\s*\[\s*\]\s*\}\s*')
_SPACE = re.compile(r"\s*")


def flattened(record: Any) -> dict[str, Any]:
    """Returns a JSON record as a flat row, with the headers of the API's own CSV."""
    row = {column.name: dig(record, column.name) for column in OBSERVATIONS.columns}
    return row | {"photos": {"urls": [dig(photo, "url") for photo in dig_list(record, "photos")]}}


def read_rows(name: str, rows: Sequence[dict[str, Any]], root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns `flattened` records into submissions."""
    reading = Reading(name, "")
    if rows:
        reading = read_table(table_of(name, rows, OBSERVATIONS), root, taxonomy)
    reading.form, reading.headers = "reports of Mosquito Alert's API, as JSON", {}
    return reading


def read_saved_json(
    document: Document, root: Root, taxonomy: Taxonomy, settings: IntakeSettings
) -> Reading | None:
    """Reads a file of saved API answers, or returns None if the file is something else.

    It may hold pages or single records, in a list or one after another.
    """
    if not _starts_like_api_json(document):
        return None
    with unpacked(document, settings) as content, content.open() as file:
        whole = file.read()
    rows: list[dict[str, Any]] = []
    stated = 0
    for value in _json_values(document.name, whole):
        is_page = isinstance(dig(value, "results"), list)
        rows += map(flattened, value["results"] if is_page else [value])
        stated = max(stated, count if isinstance(count := dig(value, "count"), int) else 0)
        check_rows(document.name, len(rows), settings)
    if rows and all(row[_LATITUDE] is None for row in rows):
        return None
    reading = read_rows(document.name, rows, root, taxonomy)
    if stated > len(rows):
        reading.notes.append(f"It has {len(rows):,} of the {stated:,} reports that its pages list.")
    return reading


def _starts_like_api_json(document: Document) -> bool:
    """Says whether a file starts like JSON from Mosquito Alert's API. It may be gzipped."""
    is_packed = document.head().startswith(b"\x1f\x8b")
    with document.open() as file:
        start = (gzip.GzipFile(fileobj=file) if is_packed else file).read(_SNIFFED_BYTES)
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    has_our_keys = start.startswith((b"{", b"[")) and all(key in start for key in _API_KEYS)
    return has_our_keys or bool(_EMPTY_PAGE.fullmatch(start))


def _json_values(name: str, content: bytes) -> Iterator[Any]:
    """Yields each JSON value in a file in turn, or the elements of one that is a list."""
    try:
        text, decoder = content.decode("utf-8-sig").strip(), json.JSONDecoder()
        position = 0
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            yield from value if isinstance(value, list) else [value]
            position = space.end() if (space := _SPACE.match(text, end)) else end
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON in UTF-8, or is cut short: {error}.") from error


def read_table(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns a table of the API's observations, bites or breeding sites into submissions."""
    if table.headers.keys().isdisjoint((_SOURCE, "site_type", *_BITES)):
        raise InputError(
            f"{table.name} looks like a table of Mosquito Alert, but has none of the columns that "
            f"tell observations, bites and breeding sites apart: `{_SOURCE}`, `counts.total` and "
            "`site_type`. Use the file as the API gave it."
        )
    return export_reading(table, "reports of Mosquito Alert's API", _reports(table, taxonomy), root)


def _reports(table: Table, taxonomy: Taxonomy) -> Iterator[ReportRow]:
    """Yields a report for each record. One that is not published is withdrawn."""
    creations = table.dates("created_at")
    for row, uuid, place, time, created, updated, published in zip(
        table.records(),
        table.record_ids("uuid"),
        places(table, _LATITUDE, _LONGITUDE),
        times(table, "created_at", creations),
        creations,
        table.dates("updated_at"),
        table.choices("published", {"true": True, "false": False, "1": True, "0": False}),
        strict=True,
    ):
        kind = "site" if row["site_type"] else "bite" if any(row[c] for c in _BITES) else "adult"
        fields = {
            **identity(uuid),
            **place,
            **time,
            "reporter": row["user_uuid"],
            "revision": max(revision_of(updated), WITHDRAWN + 1),  # above any of `all_reports`
        }
        # `all_reports` may have the report under another version's id, so the time links them. A
        # time in whole seconds is not used, since different reports too often share one.
        if created and created.instant and created.instant.microsecond:
            fields["version_of"] = version_key(kind, created.instant)
        if published is False:
            yield ReportRow((), fields, (Reason.WITHDRAWN, "Mosquito Alert does not publish it"))
        elif kind != "adult":
            yield ReportRow((), fields | (SITE if kind == "site" else BITE))
        elif _SOURCE in table.headers:
            yield _observation(table, row, fields, taxonomy)
        else:
            yield ReportRow((), fields, (Reason.CORRUPT, "it has no `site_type` and no `counts`"))


def _observation(table: Table, row: Record, fields: Fields, taxonomy: Taxonomy) -> ReportRow:
    """Returns the report of an adult mosquito. A name that no expert gave is only a guess."""
    name = row[_TAXON]
    if row.keyword(_SOURCE) == "expert":
        fields["revision"] += 1  # it replaces the AI's answer, and `updated_at` may not move
        if not name:
            return ReportRow((), fields, (Reason.IRRELEVANT, "experts found that it is no insect"))
        # All its taxa are insects, so one that our table lacks, such as the wasps, is no mosquito.
        found = identify_record(name, ("Insecta",), name, taxonomy)
        if found.problem:
            table.flag(table.rows[row.index], _TAXON, name, found.problem)
        fields |= expert_fields(found, taxonomy)
        if found.label and row.keyword(_IS_SURE) in ("false", "0"):
            fields["is_probable"] = True
    if "expert_label" not in fields:
        fields["guess"] = name or row[_SENDERS_GUESS]
    # The CSV has only the photo that was identified, so the JSON's others are left out too.
    urls = [row[_PHOTO]] if row[_PHOTO] else dig_list(row.nested("photos"), "urls")
    return ReportRow([url for url in urls if url and isinstance(url, str)], fields)


TABLE_READERS = {OBSERVATIONS: read_table, BITES_OR_SITES: read_table}
