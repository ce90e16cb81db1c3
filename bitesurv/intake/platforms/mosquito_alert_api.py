"""Mosquito Alert's API v1: observations, bites and breeding sites, fetched or saved."""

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
_BITES = tuple(
    f"counts.{part}"
    for part in ("total", "head", "chest", "left_arm", "right_arm", "left_leg", "right_leg")
)
_REQUIRED = ("uuid", "created_at", _LATITUDE, _LONGITUDE)
_OPTIONAL = (
    *("user_uuid", "updated_at", "published", "photos", "site_type", *_BITES),
    *(_PHOTO, _SENDERS_GUESS),
)
_COLUMNS = (*map(Column, _REQUIRED), *(Column(name, required=False) for name in _OPTIONAL))

OBSERVATIONS = Layout(
    "Mosquito Alert's observations", (*_COLUMNS, Column(_SOURCE), Column(_TAXON)), telltale=_SOURCE
)
BITES_OR_SITES = Layout("Mosquito Alert's bites or breeding sites", _COLUMNS)

_SNIFFED_BYTES = 65_536
_OWN_KEYS = (b'"uuid"', b'"created_at"', b'"location"', b'"point"')
_EMPTY_PAGE = re.compile(rb'\{\s*"count"\s*:\s*0\s*,[^{}]*"results"\s*:\s*\[\s*\]\s*\}\s*')
_SPACE = re.compile(r"\s*")


def flattened(record: Any) -> dict[str, Any]:
    """With the headers of the API's own CSV."""
    row = {column.name: dig(record, column.name) for column in OBSERVATIONS.columns}
    return row | {"photos": {"urls": [dig(photo, "url") for photo in dig_list(record, "photos")]}}


def read_rows(name: str, rows: Sequence[dict[str, Any]], root: Root, taxonomy: Taxonomy) -> Reading:
    """Of `flattened` records."""
    reading = Reading(name, "")
    if rows:
        reading = read_table(table_of(name, rows, OBSERVATIONS), root, taxonomy)
    reading.form, reading.headers = "records of Mosquito Alert's API, as JSON", {}
    return reading


def read_saved_json(
    document: Document, root: Root, taxonomy: Taxonomy, settings: IntakeSettings
) -> Reading | None:
    """Pages or records, in a list or one after another. None for any other file."""
    if not _starts_like_ours(document):
        return None
    with unpacked(document, settings) as content, content.open() as file:
        whole = file.read()
    rows: list[dict[str, Any]] = []
    stated = 0
    for value in _values(document.name, whole):
        is_page = isinstance(dig(value, "results"), list)
        rows += map(flattened, value["results"] if is_page else [value])
        stated = max(stated, count if isinstance(count := dig(value, "count"), int) else 0)
        check_rows(document.name, len(rows), settings)
    if rows and all(row[_LATITUDE] is None for row in rows):
        return None
    reading = read_rows(document.name, rows, root, taxonomy)
    if stated > len(rows):
        reading.notes.append(f"It has {len(rows):,} of the {stated:,} records that its pages list.")
    return reading


def _starts_like_ours(document: Document) -> bool:
    is_packed = document.head().startswith(b"\x1f\x8b")
    with document.open() as file:
        start = (gzip.GzipFile(fileobj=file) if is_packed else file).read(_SNIFFED_BYTES)
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    has_our_keys = start.startswith((b"{", b"[")) and all(key in start for key in _OWN_KEYS)
    return has_our_keys or bool(_EMPTY_PAGE.fullmatch(start))


def _values(name: str, content: bytes) -> Iterator[Any]:
    """Each JSON value in turn, or the elements of one that is a list."""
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
    if table.headers.keys().isdisjoint((_SOURCE, "site_type", *_BITES)):
        raise InputError(
            f"{table.name} looks like a table of Mosquito Alert, but has none of the columns that "
            f"tell observations, bites and breeding sites apart: `{_SOURCE}`, `counts.total` and "
            "`site_type`. Use the file as the API gave it."
        )
    return export_reading(table, "records of Mosquito Alert's API", _reports(table, taxonomy), root)


def _reports(table: Table, taxonomy: Taxonomy) -> Iterator[ReportRow]:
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
        # `all_reports` may have it under another version's id. Whole seconds are too often shared.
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
    name = row[_TAXON]
    if row.keyword(_SOURCE) == "expert":
        fields["revision"] += 1  # it replaces the AI's answer, and `updated_at` may not move
        # A family that our table lacks, such as the midges, is surely no mosquito.
        lineage = ("Insecta",) if name and name.endswith("idae") else ()
        found = identify_record(name or "", lineage, name, taxonomy)
        if name and found.problem:
            table.flag(table.rows[row.index], _TAXON, name, found.problem)
        fields |= expert_fields(found, taxonomy)
    if "expert_label" not in fields:
        fields["guess"] = name or row[_SENDERS_GUESS]
    # The CSV has only the photo that was identified, so the JSON's others are left out too.
    urls = [row[_PHOTO]] if row[_PHOTO] else dig_list(row.nested("photos"), "urls")
    return ReportRow([url for url in urls if url and isinstance(url, str)], fields)


TABLE_READERS = {OBSERVATIONS: read_table, BITES_OR_SITES: read_table}
