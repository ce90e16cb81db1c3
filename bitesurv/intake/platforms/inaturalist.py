"""Reads iNaturalist's CSV export."""

import re
from collections.abc import Iterator

from bitesurv.errors import InputError, Reason
from bitesurv.filesystems.roots import Root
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
)
from bitesurv.intake.submission import Reading
from bitesurv.tabular import CellProblem, Column, Layout, Table
from bitesurv.tabular.cells import Record
from bitesurv.taxonomy import Taxonomy, identify_record, life_stage

PLATFORM = "inaturalist"
OBSCURED_M = 31_500  # the diagonal of the 0.2-degree cell in which an obscured point is random
PRIVATE: Fields = {
    "geoprivacy": "private",
    **dict.fromkeys(("latitude", "longitude", "uncertainty_m")),
}
"""These fields are set if a record's owner hides its place. Its photos are not taken either."""

PLACEHOLDER = re.compile(r"/assets/(?:copyright-infringement|artificially-generated|media-hidden)")
"""iNaturalist gives such a link in place of a photo that it has taken down."""

_CASUAL = "it is casual despite a photo, date and place, so its community has voted it down"
_ADVICE = (
    "It looks like a file of iNaturalist. Give its CSV export, with the columns that are ticked by "
    "default, or set up its feed under [feeds.inaturalist]."
)
_LINEAGE = ("iconic_taxon_name", "taxon_class_name", "taxon_order_name", "taxon_family_name")
_OPTIONAL = (
    *("image_url", "time_observed_at", "updated_at", "user_login", "user_id", "user_name"),
    *("license", "scientific_name", "species_guess", "captive_cultivated", "coordinates_obscured"),
    *("positional_accuracy", "public_positional_accuracy", "geoprivacy", "taxon_geoprivacy"),
    *("common_name", "taxon_species_name", "taxon_rank", "disowned"),
)
LAYOUT = Layout(
    "iNaturalist",
    (
        *map(Column, ("id", "quality_grade", "observed_on", "latitude", "longitude")),
        *(Column(name, required=False) for name in (*_OPTIONAL, *_LINEAGE)),
        Column("life_stage", required=False, fallbacks=("field:life stage",)),
    ),
    telltale="quality_grade",
    telltale_values=("research", "needs_id", "casual"),
    advice=_ADVICE,
)


def read_inaturalist(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns an iNaturalist export into submissions."""
    if table.headers.keys().isdisjoint(("scientific_name", "image_url")):
        raise InputError(f"{table.name} has no column `scientific_name` or `image_url`. {_ADVICE}")
    return export_reading(table, "an iNaturalist export", _reports(table, taxonomy), root)


def identity(observation: str) -> Fields:
    """Returns the fields that identify and credit an observation, also if it comes through GBIF."""
    return {
        "platform": PLATFORM,
        "report_id": observation,
        "attribution": f"iNaturalist, https://www.inaturalist.org/observations/{observation}",
    }


def _reports(table: Table, taxonomy: Taxonomy) -> Iterator[ReportRow]:
    """Yields a report for each observation. Only one of research grade gets an expert label."""
    # `observed_on` is already the observer's local date.
    days = zip(table.dates("observed_on"), table.dates("time_observed_at"), strict=True)
    for row, observation, place, time, updated, own_radius, public_radius in zip(
        table.records(),
        table.record_ids("id"),
        places(table, "latitude", "longitude"),
        times(table, "observed_on", (day or instant for day, instant in days)),
        table.dates("updated_at"),
        table.numbers("positional_accuracy", low=0),
        table.numbers("public_positional_accuracy", low=0),
        strict=True,
    ):
        obscured = row.is_true("coordinates_obscured") or "obscured" in (
            row.keyword("geoprivacy"),
            row.keyword("taxon_geoprivacy"),
        )
        radius = max(own_radius or 0, public_radius or (OBSCURED_M if obscured else 0))
        if disowned := row["disowned"] or (_CASUAL if place and time and _is_casual(row) else None):
            table.problems.append(CellProblem(table.rows[row.index], disowned, "the report"))
            place = {"place_is_wrong": True}
        name, stage = _name_of(row), life_stage(row["life_stage"] or "")
        fields = {
            **identity(observation),
            **place,
            **time,
            "uncertainty_m": radius or None,
            "reporter": row["user_login"] or row["user_id"],
            "account": row["user_id"],
            "profile_name": row["user_name"],
            "geoprivacy": "obscured" if obscured else None,
            "revision": revision_of(updated) + outranks_export(name, stage, disowned),
            "life_stage": stage,
            "licence": licence_name(row["license"]),
        }
        if is_private := row.keyword("geoprivacy") == "private":
            # The change may leave `updated_at` as it was, and must still win over an older export.
            fields |= PRIVATE | {"revision": fields["revision"] + 1}
        if row.is_true("captive_cultivated"):
            yield ReportRow((), fields, (Reason.IRRELEVANT, "the animal is captive"))
            continue
        if disowned:
            yield ReportRow((), fields, (Reason.IRRELEVANT, disowned))
            continue
        if name and row.keyword("quality_grade") == "research":
            lineage = tuple(filter(None, (row[rank] for rank in _LINEAGE)))
            found = identify_record(name, lineage, name, taxonomy)
            if found.problem:
                table.flag(table.rows[row.index], "scientific_name", name, found.problem)
            fields |= expert_fields(found, taxonomy)
        if "expert_label" not in fields:
            fields["guess"] = name or row["species_guess"]
        url = None if is_private else row["image_url"]
        if url and not PLACEHOLDER.search(url):
            yield ReportRow([url], fields | {"photo_licence": UNKNOWN_LICENCE})
        else:
            yield ReportRow((), fields)


def outranks_export(name: str | None, stage: str | None, disowned: str | None = None) -> bool:
    """Says whether a record tells something that a CSV export with its time of change may lack.

    Its revision is then one higher, so that such an export does not undo it.
    """
    return bool(disowned or stage not in (None, "adult") or (name or "").endswith(" complex"))


def _name_of(row: Record) -> str | None:
    """Returns a record's scientific name. iNaturalist calls a complex by the name of a species."""
    name = row["scientific_name"]
    is_complex = (
        row.keyword("taxon_rank") == "complex"
        or row.keyword("common_name").endswith("complex")
        or (row.is_empty("taxon_species_name") and re.fullmatch(r"\w+ [a-z]+", name or ""))
    )
    return f"{name} complex" if name and is_complex else name


def _is_casual(row: Record) -> bool:
    """Says whether the community seems to have voted against a record with a place and a date.

    The export has no votes, but nothing else explains why such a record of a wild animal, with a
    photo, is graded "casual".
    """
    is_complete = row["image_url"] is not None and not row.is_true("captive_cultivated")
    return is_complete and row.keyword("quality_grade") == "casual"


TABLE_READERS = {LAYOUT: read_inaturalist}
