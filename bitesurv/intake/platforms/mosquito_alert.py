"""Reads Mosquito Alert's yearly `all_reports` files, from before and after the app of 2020."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake.rows import Fields, ReportRow, expert_fields, export_reading, places, times
from bitesurv.intake.submission import Reading
from bitesurv.store.identity.names import LAST_EXPORT_REVISION
from bitesurv.tabular import Column, Layout, Table, When
from bitesurv.tabular.cells import Record
from bitesurv.taxonomy import Taxonomy, identify

PLATFORM = "mosquito_alert"
PHOTO_SITE = "https://webserver.mosquitoalert.com"

UNVALIDATED, VALIDATED, WITHDRAWN = range(LAST_EXPORT_REVISION + 1)
"""The export has no time of change, so the stage that a report has reached is its `revision`."""

BITE = {"reported": "bite", "guess": "mosquito bite"}
SITE = {"reported": "breeding_site"}

_OPTIONAL = (
    *("movelab_annotation", "movelab_annotation_euro", "tiger_responses_text"),
    *("latest_version", "final_expert_status_text"),
)
LAYOUT = Layout(
    "Mosquito Alert",
    (
        *map(Column, ("version_UUID", "creation_time", "type", "lat", "lon")),
        *(Column(name, required=False) for name in _OPTIONAL),
    ),
    telltale="version_UUID",
)

_PHOTO_LINK = re.compile(r"""href=["']([^"']+)""")
_PROBABLY = "1"
_POSITIVE_SCORES = (_PROBABLY, "2")  # The second is "definitely".
_NEGATIVE_SCORES = ("-1", "-2")  # "probably not" and "definitely not"; -3 is no verdict
_HIDDEN = "-1"
_GUESSES = {"question_6_answer_61": "invasive Aedes", "question_6_answer_62": "common mosquito"}
_SPECIES_OF_SCORE = {
    "tiger_certainty_category": "Aedes albopictus",
    "aegypti_certainty_category": "Aedes aegypti",
}


def read_mosquito_alert(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns one of Mosquito Alert's `all_reports` files into submissions."""
    return export_reading(table, "a Mosquito Alert export", _reports(table, taxonomy), root)


def identity(uuid: str) -> Fields:
    """Returns the fields that identify and credit a report of Mosquito Alert."""
    return {
        "platform": PLATFORM,
        "report_id": uuid,
        "licence": "CC0-1.0",
        "attribution": "Mosquito Alert Community",
    }


def version_key(kind: str, created: datetime) -> str:
    """Returns a key that all versions of a report share.

    The export doesn't link the versions, but they have the same time of creation.
    """
    return f"{kind}-{round(created.timestamp() * 1000)}"


def _reports(table: Table, taxonomy: Taxonomy) -> Iterator[ReportRow]:
    """Yields a report for each row. Old versions and hidden reports are withdrawn."""
    created = table.dates("creation_time")
    ids = table.record_ids("version_UUID")
    version_keys = list(map(_shared_version_key, table.records(), created, ids))
    current = _current_versions(table, version_keys, ids)
    for row, version, shared_key, place, time in zip(
        table.records(),
        ids,
        version_keys,
        places(table, "lat", "lon"),
        times(table, "creation_time", created),
        strict=True,
    ):
        fields = {**identity(version), "version_of": shared_key, **place, **time}
        if next(iter(current[shared_key]), None) != version:
            withdrawn = "its sender has changed, repeated or deleted the report"
            yield ReportRow((), fields | {"revision": WITHDRAWN}, (Reason.WITHDRAWN, withdrawn))
        elif row["final_expert_status_text"] == _HIDDEN:
            yield ReportRow(
                (), fields | {"revision": WITHDRAWN}, (Reason.WITHDRAWN, "experts have hidden it")
            )
        elif row.keyword("type") == "adult":
            validated = (r for r in current[shared_key].values() if r.nested("movelab_annotation"))
            yield _adult_report(next(validated, row), fields, taxonomy)
        elif row.keyword("type") == "bite":  # nobody validates a bite
            yield ReportRow((), fields | BITE)
        elif row.keyword("type") == "site":
            yield _site_report(row, fields)
        else:
            yield ReportRow((), fields, (Reason.IRRELEVANT, f"it is a {row['type']} report"))


def _shared_version_key(row: Record, created: When | None, version: str) -> str:
    """Returns the key that a row shares with its other versions, or without a time its own id."""
    if created is None or created.instant is None:
        return version
    return version_key(row.keyword("type"), created.instant)


def _current_versions(
    table: Table, version_keys: list[str], ids: list[str]
) -> dict[str, dict[str, Record]]:
    """Returns each report's rows that are not superseded, by id. The first of them counts.

    `latest_version` is false for an old version, and may be null for one that was sent twice. The
    order ignores validation, which comes later, so that it is the same on every night.
    """
    rows = zip(table.records(), version_keys, ids, strict=True)
    current: dict[str, dict[str, Record]] = defaultdict(dict)
    for row, shared_key, version in sorted(
        rows, key=lambda r: (r[0]["latest_version"] is None, r[2])
    ):
        if row["latest_version"] is None or row.is_true("latest_version"):
            current[shared_key][version] = row
    return current


def _adult_report(row: Record, fields: Fields, taxonomy: Taxonomy) -> ReportRow:
    """Returns the report of an adult mosquito, with the experts' label and photo if it has them."""
    old, new = row.nested("movelab_annotation"), row.nested("movelab_annotation_euro")
    # Only a validated report has a link, to the one photo that the experts chose.
    links = _PHOTO_LINK.findall(str(new.get("photo_html") or old.get("photo_html")))
    photos = [PHOTO_SITE + link if link.startswith("/") else link for link in links]
    guess = _GUESSES.get(str(row.nested("tiger_responses_text").get("question_6")))
    revision = VALIDATED if old or new else UNVALIDATED
    expert = expert_fields(identify(_expert_name(old, new), taxonomy), taxonomy)
    scores = [new.get("class_value")] if new.get("class_name") else map(old.get, _SPECIES_OF_SCORE)
    if expert and set(map(str, scores)) & set(_POSITIVE_SCORES) == {_PROBABLY}:
        expert["is_probable"] = True
    return ReportRow(photos, fields | {"guess": guess, "revision": revision, **expert})


def _site_report(row: Record, fields: Fields) -> ReportRow:
    """Returns the report of a breeding site, which is set aside if experts found it to be none.

    Its photo is not fetched, since no model would look at it.
    """
    if str(row.nested("movelab_annotation").get("site_certainty_category")) in _NEGATIVE_SCORES:
        denied = (Reason.IRRELEVANT, "experts found that it is no breeding site")
        return ReportRow((), fields | {"revision": VALIDATED}, denied)
    return ReportRow((), fields | SITE)


def _expert_name(old: dict[str, Any], new: dict[str, Any]) -> str:
    """Returns the name that the experts gave a mosquito, or "" if they gave none.

    `old` and `new` are the annotations in the two formats. A negative score, like "Other species",
    says only what the insect is not, so it gives no label.
    """
    if name := new.get("class_name"):
        return str(name)
    named = [
        name for key, name in _SPECIES_OF_SCORE.items() if str(old.get(key)) in _POSITIVE_SCORES
    ]
    if not named or old.get("classification") == "none":
        return ""
    named = [name for name in named if name.endswith(str(old.get("classification")))] or named
    return "/".join(named)


TABLE_READERS = {LAYOUT: read_mosquito_alert}
