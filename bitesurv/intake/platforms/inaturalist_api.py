"""Reads observations of iNaturalist's API v1.

They are read as its CSV export is, with the votes, stages and photos that only the API has.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake.platforms import inaturalist
from bitesurv.intake.platforms.api_records import dig, dig_list, table_of
from bitesurv.intake.rows import licence_name
from bitesurv.intake.submission import Reading, Submission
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
    "taxon_rank": "taxon.rank",
    "iconic_taxon_name": "taxon.iconic_taxon_name",
    "captive_cultivated": "captive",
    "coordinates_obscured": "obscured",
}
_VOTED_AGAINST = {
    "location": "the place is wrong",
    "date": "the date is wrong",
    "evidence": "it shows no organism",
    "recent": "its evidence is not recent",
    "subject": "it shows more than one subject",
    "accurate": "its photo is no true picture",
}
_LIFE_STAGE = 1  # This and the next are ids of iNaturalist's controlled terms.
_STAGES = {2: "adult", 3: "adult", 4: "pupa", 5: "nymph", 6: "larva", 7: "egg"}
_THUMBNAIL = re.compile(r"/square(?=\.\w*(?:\?|$))")


def flattened(observation: Any) -> dict[str, Any]:
    """Returns an observation as a flat row with the export's headers, and with its photos."""
    row = {column: dig(observation, path) for column, path in _PATH_OF_COLUMN.items()}
    row["longitude"], row["latitude"], *_ = (
        *dig_list(observation, "geojson.coordinates"),
        None,
        None,
    )
    row |= _lineage(observation)
    photos = dig_list(observation, "photos")
    row["photos"] = {
        _THUMBNAIL.sub("/medium", url): dig(photo, "license_code")
        for photo in photos
        if isinstance(url := dig(photo, "url"), str) and url and not _is_taken_down(photo)
    }
    row["image_url"] = next(iter(row["photos"]), None)
    row["life_stage"] = _life_stage(observation)
    votes = (words for key, words in _VOTED_AGAINST.items() if _is_voted_wrong(observation, key))
    if words := next(votes, None):
        row["disowned"] = f"iNaturalist's community voted that {words}"
    elif dig(observation, "spam") is True:
        row["disowned"] = "iNaturalist has flagged it as spam"
    elif photos and all(map(_is_taken_down, photos)):
        row["disowned"] = "iNaturalist has taken down its photos"
    return row


def _is_taken_down(photo: Any) -> bool:
    return bool(dig(photo, "hidden") or inaturalist.PLACEHOLDER.search(str(dig(photo, "url"))))


def _life_stage(observation: Any) -> str | None:
    """Returns the annotated stage. iNaturalist's own search ignores one that is voted down."""
    for annotation in dig_list(observation, "annotations"):
        term, value = (dig(annotation, f"controlled_{key}_id") for key in ("attribute", "value"))
        is_voted_down = isinstance(score := dig(annotation, "vote_score"), int) and score < 0
        if term == _LIFE_STAGE and isinstance(value, int) and not is_voted_down:
            return _STAGES.get(value)
    return None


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
        each for first in reading.submissions for each in _with_photos(first, rows[first.line - 1])
    ]
    return reading


def _with_photos(first: Submission, row: dict[str, Any]) -> Iterator[Submission]:
    """Yields a submission for each of an observation's photos, with that photo's own licence.

    `first` is what the export's reader made of the row, which has only the first photo.
    """
    if not first.file:
        yield first
        return
    for url, code in row["photos"].items():
        licence = licence_name(str(code)) if code else "all rights reserved"
        if url == row["image_url"]:
            yield replace(first, photo_licence=licence)
        elif first.rejection is Reason.UNREACHABLE:
            yield replace(first, file=url, photo_licence=licence)
