"""Reads observations of iNaturalist's API v1.

They are read as its CSV export is, and then get the votes and further photos that only the API has.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake.platforms import inaturalist
from bitesurv.intake.platforms.api_records import dig, dig_list, table_of
from bitesurv.intake.submission import Reading, Submission
from bitesurv.tabular import CellProblem
from bitesurv.taxonomy import Taxonomy

_SAME_NAME = (
    *("id", "quality_grade", "observed_on", "time_observed_at", "updated_at", "species_guess"),
    *("positional_accuracy", "public_positional_accuracy", "geoprivacy", "taxon_geoprivacy"),
)
_PATH_OF_COLUMN = dict(zip(_SAME_NAME, _SAME_NAME, strict=True)) | {
    "user_login": "user.login",
    "user_id": "user.id",
    "user_name": "user.name",
    "license": "license_code",
    "scientific_name": "taxon.name",
    "iconic_taxon_name": "taxon.iconic_taxon_name",
    "captive_cultivated": "captive",
    "coordinates_obscured": "obscured",
}
_VOTED_ON = {  # each metric in words, and the columns that it is about
    "location": ("place", ("latitude", "longitude")),
    "date": ("date", ("observed_on", "time_observed_at")),
}
_THUMBNAIL = re.compile(r"/square(?=\.\w*(?:\?|$))")


def flattened(observation: Any) -> dict[str, Any]:
    """Returns an observation as a flat row with the export's headers, its photos and its votes.

    A place or date that the community voted wrong is left out.
    """
    row = {column: dig(observation, path) for column, path in _PATH_OF_COLUMN.items()}
    row["longitude"], row["latitude"], *_ = (
        *dig_list(observation, "geojson.coordinates"),
        None,
        None,
    )
    row |= _lineage(observation)
    if row["quality_grade"] == "casual":  # the export's reader would guess at the votes from it
        row["quality_grade"] = None
    row["place_is_wrong"] = _is_voted_wrong(observation, "location") or None
    row["voted_wrong"] = []
    for metric, (words, columns) in _VOTED_ON.items():
        if _is_voted_wrong(observation, metric):
            row |= dict.fromkeys(columns)
            row["voted_wrong"].append(f"iNaturalist's community voted that the {words} is wrong")
    urls = (
        dig(photo, "url") for photo in dig_list(observation, "photos") if not dig(photo, "hidden")
    )
    row["photos"] = [_THUMBNAIL.sub("/medium", url) for url in urls if url and isinstance(url, str)]
    row["image_url"] = next(iter(row["photos"]), None)
    return row


def _lineage(observation: Any) -> dict[str, Any]:
    """Returns the class, order and family of an observation's taxon, under the export's headers.

    They come from the identifications, since only their copy of the taxon names its ancestors.
    """
    return {
        f"taxon_{rank}_name": dig(ancestor, "name")
        for identification in dig_list(observation, "identifications")
        if dig(identification, "taxon.id") == dig(observation, "taxon.id")
        for ancestor in dig_list(identification, "taxon.ancestors")
        if (rank := dig(ancestor, "rank")) in ("class", "order", "family")
    }


def _is_voted_wrong(observation: Any, metric: str) -> bool:
    """Says whether a metric has more votes against than for, which is iNaturalist's own rule."""
    votes = dig_list(observation, "quality_metrics")
    agreed = [dig(vote, "agree") for vote in votes if dig(vote, "metric") == metric]
    return agreed.count(False) > agreed.count(True)


def read_rows(name: str, rows: Sequence[dict[str, Any]], root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns `flattened` observations into submissions."""
    reading = Reading(name, "")
    if rows:
        table = table_of(name, rows, inaturalist.LAYOUT)
        reading = inaturalist.read_inaturalist(table, root, taxonomy)
    reading.form, reading.headers = "observations of iNaturalist's API", {}
    reading.submissions = [
        each
        for first in reading.submissions
        for each in _with_votes_and_photos(first, rows[first.line - 1])
    ]
    reading.problems += (
        CellProblem(line, vote, "the place or date")
        for line, row in enumerate(rows, start=1)
        for vote in row["voted_wrong"]
    )
    return reading


def _with_votes_and_photos(first: Submission, row: dict[str, Any]) -> Iterator[Submission]:
    """Yields a submission for each of an observation's photos, with the community's votes added.

    `first` is what the export's reader made of the row, which has only the first photo.
    """
    if votes := row["voted_wrong"]:
        # A CSV export lacks votes, so it must not replace an API record of the same day.
        first = replace(first, problems=(*first.problems, *votes), revision=first.revision + 1)
        first = replace(first, place_is_wrong=row["place_is_wrong"])
    yield first
    if first.rejection is Reason.UNREACHABLE:
        yield from (replace(first, file=url) for url in row["photos"][1:])
