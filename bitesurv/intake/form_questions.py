"""Finds our columns, and the photos, among the questions of an ODK or KoboToolbox form."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bitesurv.intake import own_table
from bitesurv.intake.folders import extension, is_photo
from bitesurv.intake.photo_cells import photos_of
from bitesurv.tabular import Table
from bitesurv.tabular.cells import comparable, word_of, words_of
from bitesurv.tabular.headers import (
    candidate_positions,
    missing_columns,
    unique_positions,
    users_headers,
)


@dataclass(frozen=True)
class FormTool:
    """The headers that ODK or KoboToolbox adds to a form's questions in an export."""

    kind: str
    group_prefix: str
    """A pattern for the start of a header, which names the groups that a question is in."""
    latitude: str
    """How the header of a point's latitude ends, in lower case. The next two are alike."""
    longitude: str
    accuracy: str
    id: str
    reporter: str
    uploaded: str
    review: str


ODK = FormTool(
    kind="an ODK export",
    group_prefix=r"^.*-",
    latitude="latitude",
    longitude="longitude",
    accuracy="accuracy",
    id="KEY",
    reporter="SubmitterName",
    uploaded="SubmissionDate",
    review="ReviewState",
)
KOBO = FormTool(
    kind="a KoboToolbox export",
    group_prefix=r"^.*/",
    latitude="_latitude",
    longitude="_longitude",
    accuracy="_precision",
    id="_id",  # `_uuid` changes with each edit
    reporter="_submitted_by",
    uploaded="_submission_time",
    review="_validation_status",
)
POINT = ("latitude", "longitude", "uncertainty_m")
_FILLING_TIME_HEADERS = ("today", "start", "end")
_SIGNATURE_HEADER = re.compile(
    r"signature|(?<![a-z])(?:sign|firma|assinatura|consent)(?![a-z])", re.I
)


def question_positions(table: Table, tool: FormTool) -> dict[str, list[int]]:
    """Returns the positions at which each of our columns may be among a table's questions."""
    headers = [str(header or "").strip() for header in table.all_headers]
    chosen = table.settings.columns
    # A header keeps the names of its groups only if the user's settings spell it with them.
    user_headers = users_headers(chosen)
    questions = [
        header if comparable(header) in user_headers else re.sub(tool.group_prefix, "", header)
        for header in headers
    ]
    found = candidate_positions(questions, own_table.WITH_PHOTOS.columns, chosen)
    named_by_user = {
        name for name, at in found.items() if comparable(questions[at[0]]) in user_headers
    }
    if "photo" not in named_by_user:
        found.pop("photo", None)  # photo columns are recognised by their cells instead

    keys = [header.lower() for header in headers]
    points = [n for n, key in enumerate(keys) if key.endswith(tool.latitude)]
    # A form may also note where it was opened, before its user has walked to the spot.
    asked = [n for n in points if "startgeopoint" not in comparable(keys[n])] or points
    if asked and "latitude" not in named_by_user:
        found["latitude"] = asked
    for position in found.get("latitude", [])[:1]:
        point = keys[position].removesuffix(tool.latitude)
        for name, ending in (("longitude", tool.longitude), ("uncertainty_m", tool.accuracy)):
            if name not in named_by_user and (positions := _positions(table, point + ending)):
                found[name] = positions
    return found


def find_columns(table: Table, tool: FormTool, in_repeats: Collection[str]) -> dict[str, int]:
    """Returns the position of each of our columns, among the questions or else the tool's own."""
    found = question_positions(table, tool)
    if missing := [name for name in POINT[:2] if name not in found and name not in in_repeats]:
        raise missing_columns(table.name, missing, table.all_headers)

    if "observed_at" not in found:
        day = next(
            n for name in (*_FILLING_TIME_HEADERS, tool.uploaded) for n in _positions(table, name)
        )
        found["observed_at"] = [day]
        table.notes.append(
            f"Dates are those of {table.all_headers[day]!r}. If a question asks for the date, "
            'give it under [intake.columns], as observed_at = "your header".'
        )
    for name, header in (("report_id", tool.id), ("reporter", tool.reporter)):
        if name not in found and (positions := _positions(table, header)):
            found[name] = positions[-1:]
    return unique_positions(table.name, table.all_headers, found)


def attachments(table: Table) -> Iterator[tuple[int, str, str | None]]:
    """Yields each photo's row index and name, and the link that Kobo gives in another column."""
    headers = [str(header or "").strip() for header in table.all_headers]
    for header, cells in zip(headers, table.all_cells, strict=True):
        if "photo" in table.headers:
            if header != table.headers["photo"].strip():
                continue
        elif _SIGNATURE_HEADER.search(header) or header.lower().endswith("_url"):
            continue
        links = cells_under(table, f"{header}_URL")
        for index, cell in enumerate(cells):
            if "." in str(cell):
                for name in photos_of(cell):
                    if "photo" in table.headers or (extension(name) and is_photo(name)):
                        yield index, name, links[index]


def _positions(table: Table, header: str) -> list[int]:
    """Returns the positions of the columns that have this header, ignoring case."""
    cells = enumerate(table.all_headers)
    return [n for n, cell in cells if (word_of(cell) or "").lower() == header.lower()]


def cells_under(table: Table, header: str) -> Sequence[str | None]:
    """Returns the text in the last column with this header, or Nones if there is no such column.

    The tool's own columns come last, so they win over a question of the same name.
    """
    positions = _positions(table, header)
    return words_of(table.all_cells[positions[-1]]) if positions else [None] * len(table)
