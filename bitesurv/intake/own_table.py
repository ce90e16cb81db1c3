"""Reads bitesurv's own table of submissions, or a volunteer's spreadsheet that is close to it."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bitesurv.filesystems.roots import Root
from bitesurv.intake import photo_cells
from bitesurv.intake.rows import (
    Columns,
    Fields,
    ReportColumns,
    expert_fields,
    place_columns,
    reading_of,
    time_columns,
)
from bitesurv.intake.submission import Reading
from bitesurv.tabular import Column, Layout, Table
from bitesurv.tabular.headers import missing_columns
from bitesurv.tabular.reader import UnknownTableError
from bitesurv.taxonomy import Identification, Taxonomy, identify, life_stage, report_type

PLATFORM = "table"

_PHOTO_HEADERS = tuple(
    f"{thing} {form}"
    for thing in ("photo", "image", "img", "picture", "file", "foto")
    for form in ("", "s", "name", "file", "filename", "path", "url", "link")
)
_COLUMNS = (
    Column("latitude", ("lat", "latitud", "decimal latitude", "gps latitude", "gps lat")),
    Column(
        "longitude",
        ("lon", "lng", "long", "longitud", "decimal longitude", "gps longitude", "gps lon"),
    ),
    Column(
        "observed_at",
        (
            *("date", "datetime", "timestamp", "observed on", "observed", "observation date"),
            *("date observed", "event date", "taken at", "date taken", "fecha", "datum"),
        ),
    ),
    Column("report_id", ("report", "observation id", "record id"), required=False),
    Column(
        "reporter",
        ("reporter id", "observer", "user", "user id", "username", "volunteer", "recorded by"),
        required=False,
    ),
    Column("label", ("expert label",), required=False),
    Column("report_type", ("type", "type of report", "tipo"), required=False),
    Column("subject", required=False),
    Column("species", ("scientific name",), required=False),
    Column("life_stage", ("stage",), required=False),
    Column("guess", required=False),
    Column("uncertainty_m", ("coordinate uncertainty in meters", "gps accuracy"), required=False),
    Column("licence", ("license",), required=False),
    Column("attribution", required=False),
)
_LABEL_COLUMNS = ("label", "report_type", "subject", "species", "guess", "life_stage")
WITH_PHOTOS = Layout(
    "submissions",
    (Column("photo", (*_PHOTO_HEADERS, "path")), *_COLUMNS),
    advice=(
        "If it has no photos, name its column of experts' identifications there as `label`. "
        'If your sheets differ, give a list, as label = ["one header", "another"].'
    ),
)


def _layout_without_photos(name: str, needed: str) -> Layout:
    """Returns a layout that has no photo column, and requires the `needed` column instead."""
    return Layout(
        name, tuple(replace(c, required=c.required or c.name == needed) for c in _COLUMNS)
    )


LABELLED = _layout_without_photos("labelled reports", "label")
BY_TYPE = _layout_without_photos("reports by type", "report_type")
BY_SUBJECT = _layout_without_photos("reports by subject", "subject")


def read_own_table(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns a table in one of bitesurv's own layouts into submissions.

    It refuses a table whose photos are under an unknown header, or whose rows don't look like
    reports.
    """
    if "photo" not in table.headers:
        cells = (str(cell) for row in table.first_rows for cell in row)
        if any(map(photo_cells.names_a_photo, cells)):  # under a header that we don't know
            raise missing_columns(table.name, ["photo"], table.all_headers)
        table.notes.append("It has no column `photo`, so its rows are reports without a photo.")
    reports = reports_in(table, photo_cells.photos_in(table, "photo"), taxonomy)
    reading = reading_of(table, f"a table of {table.layout}", reports, root)
    reading.unread = list(table.unread.values())
    # Any table may have a column `type`, so it takes a bite or a breeding site to make it ours.
    is_ours = "photo" in table.headers or "label" in table.headers or not reading.submissions
    if not is_ours and not any(row.reported for row in reading.submissions):
        cause = missing_columns(table.name, ["photo", "label"], table.all_headers)
        raise UnknownTableError(cause, table.headers.keys())
    return reading


def reports_in(table: Table, photos: Sequence[Sequence[str]], taxonomy: Taxonomy) -> ReportColumns:
    """Returns the reports in a table with bitesurv's own columns, given each row's photos."""
    ids = table.ids("report_id")
    fields: Columns = {
        "platform": [PLATFORM] * len(table),
        "reporter": [name and sys.intern(name) for name in table.ids("reporter")],
        "uncertainty_m": table.numbers("uncertainty_m", low=0),
        "licence": table.words("licence"),
        "attribution": table.words("attribution"),
    }
    whens = table.dates("observed_at")
    table.release("photo", "observed_at", "report_id", *fields)
    place = place_columns(table, "latitude", "longitude")
    time = time_columns(table, "observed_at", whens)
    fields |= place | time | _label_columns(table, photos, taxonomy)
    if None in ids:
        sheet = hashlib.sha256(table.name.encode(errors="replace")).hexdigest()[:16]
        fields["dataset"] = [None if given else sheet for given in ids]
        _make_up_ids(ids, photos, place, time)
    return ReportColumns(photos, fields | {"report_id": ids})


def _make_up_ids(
    ids: list[str | None], photos: Sequence[Sequence[str]], place: Columns, time: Columns
) -> None:
    """Fills in an id for each row that lacks one and has no photo or several.

    The id keeps rows without a photo apart, and the photos of one row together. It comes from the
    row's content, so it is the same on every night.
    """
    times_seen: dict[str, int] = {}
    points, moments = zip(*place.values(), strict=True), zip(*time.values(), strict=True)
    for index, (row_photos, point, moment) in enumerate(zip(photos, points, moments, strict=True)):
        if ids[index] is None and len(row_photos) != 1:
            stated = (*(point if any(point) else ()), *(moment if any(moment) else ()))
            content = "|".join([*row_photos, *map(str, stated)])
            digest = hashlib.sha256(content.encode()).hexdigest()[:16]
            times_seen[digest] = times_seen.get(digest, 0) + 1
            ids[index] = f"row-{digest}-{times_seen[digest]}"


def _label_columns(table: Table, photos: Sequence[Sequence[str]], taxonomy: Taxonomy) -> Columns:
    """Returns the columns that say what each row is of, and flags the cells that are wrong.

    Rows repeat a few wordings, so each wording is read only once.
    """
    names = [name for name in _LABEL_COLUMNS if name in table.headers]
    wordings: dict[tuple[Any, ...], int] = {}
    rows = zip(map(bool, photos), *map(table.words, names), strict=True)
    wording_indexes = [wordings.setdefault(wording, len(wordings)) for wording in rows]
    table.release(*names)
    results = [
        _read_label_cells(dict(zip(names, words, strict=True)), has_photo, taxonomy)
        for has_photo, *words in wordings
    ]
    for row, index in zip(table.rows, wording_indexes, strict=True):
        for fault in results[index][1]:
            table.flag(row, *fault)
    columns: Columns = {}
    for name in {name for fields, _ in results for name, value in fields.items() if value}:
        values = [fields.get(name) for fields, _ in results]
        columns[name] = [values[index] for index in wording_indexes]
    return columns


def _read_label_cells(
    cells: Mapping[str, str | None], has_photo: bool, taxonomy: Taxonomy
) -> tuple[Fields, list[tuple[str, str | None, str]]]:
    """Returns the fields that say what one row is of, and the faults in its cells.

    Only `label` counts as an expert's identification. `species` refines it or, alone, is a guess.
    Each fault has its column, its cell and what is wrong with it.
    """
    label, kind, subject, species, guess, stage = map(cells.get, _LABEL_COLUMNS)
    faults = []
    found = identify(label, taxonomy) if label else Identification()
    in_label = report_type(label, taxonomy) if label and not found.label else None
    reported = (
        in_label
        or (report_type(kind, taxonomy) if kind else None)
        or (report_type(subject, taxonomy) if subject else None)
    )
    if found.problem and not in_label:
        faults.append(("label", label, found.problem))
    if kind and not (reported or has_photo or label):
        fault = "is no bite or breeding site, and the row has no photo or label"
        faults.append(("report_type", kind, fault))
    if reported == "breeding_site" and found.subject == "skin":
        found = Identification()  # here "mosquito" says what may breed there, and is no bite
    fields: Fields = {
        "life_stage": (stage and life_stage(stage)) or found.life_stage,
        "reported": reported,
    }
    if found.label is None:
        return fields | {"guess": guess or species or label}, faults
    stated = (subject or "").casefold()
    if reported and stated not in ("skin", "insect"):  # the type decides what "tick" means
        stated = "skin" if reported == "bite" and not species else "insect"
    if found.subject is None and stated == "skin":
        found = Identification("skin", found.label)
    elif found.subject is None and (stated == "insect" or not has_photo):
        found = replace(found, subject="insect")
    if species and found.taxon:
        found, problem = _refined_by_species(found, species, taxonomy)
        if problem:
            faults.append(("species", species, problem))
    return fields | {"guess": guess, **expert_fields(found, taxonomy)}, faults


def _refined_by_species(
    found: Identification, species: str, taxonomy: Taxonomy
) -> tuple[Identification, str | None]:
    """Narrows a label by its row's `species`. Also returns what is wrong with that cell."""
    named = identify(species, taxonomy)
    if not named.taxon and (as_epithet := identify(f"{found.taxon} {species}", taxonomy)).species:
        named = as_epithet
    if not named.label or not named.taxon:  # the table of taxa holds few of the "other insects"
        return found, None if found.label == taxonomy.catch_alls[-1] else named.problem
    if found.taxon in taxonomy.lineage(named.taxon):
        return replace(named, subject="insect"), named.problem
    is_wider = named.taxon in taxonomy.lineage(found.taxon or named.taxon)
    return found, named.problem if is_wider else f"does not go with the label {found.label!r}"
