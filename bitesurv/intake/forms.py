"""Reads exports of ODK and KoboToolbox, by finding our columns among a form's questions."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake import own_table
from bitesurv.intake.folders import extension, is_photo
from bitesurv.intake.photo_cells import photos_of
from bitesurv.intake.rows import reading_of
from bitesurv.intake.submission import Reading
from bitesurv.tabular import Layout, Table, recognise_table
from bitesurv.tabular.cells import comparable, word_of, words_of
from bitesurv.tabular.headers import candidate_positions, missing_columns, unique_positions
from bitesurv.tabular.reader import UnknownTableError
from bitesurv.taxonomy import Taxonomy


@dataclass(frozen=True)
class _FormTool:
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


_ODK = _FormTool(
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
_KOBO = _FormTool(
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
_TOOLS = {"ODK": _ODK, "Kobo": _KOBO}
LAYOUTS = (
    Layout("ODK", (), signature=("SubmissionDate", "KEY")),
    Layout("Kobo", (), signature=("_submission_time", "_uuid")),
)

_REPEAT = Layout("ODK repeat", (), signature=("PARENT_KEY", "KEY"))
_FILLING_TIME_HEADERS = ("today", "start", "end")
_REJECTED = ("rejected", "notapproved", "validationstatusnotapproved")
_SIGNATURE_HEADER = re.compile(
    r"signature|(?<![a-z])(?:sign|firma|assinatura|consent)(?![a-z])", re.I
)


def read_form(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns an export of ODK or KoboToolbox into submissions, and withdraws the rejected ones."""
    tool = _TOOLS[table.layout]
    for column, position in _find_columns(table, tool).items():
        table.use_as_column(column, position)
    photos = _odk_photos(table, root) if tool is _ODK else _kobo_photos(table, root)
    if not any(photos):
        table.notes.append("No question holds a photo, so its rows are reports without a photo.")
    reports = own_table.reports_in(table, photos, taxonomy)
    rejected = {
        index: (Reason.WITHDRAWN, "the form's reviewer has rejected it")
        for index, state in enumerate(_cells_under(table, tool.review))
        if comparable(state or "") in _REJECTED
    }
    return reading_of(table, tool.kind, replace(reports, set_aside=rejected), root)


def is_export(reading: Reading) -> bool:
    """Says whether a reading came from an export of ODK or KoboToolbox."""
    return reading.form.startswith((_ODK.kind, _KOBO.kind))


def is_repeat(export: Reading, location: str) -> bool:
    """Says whether a file is a table of repeated questions that was read along with an export."""
    return is_export(export) and location.startswith(f"{posixpath.splitext(export.name)[0]}-")


def note_left_out(reading: Reading, photos: int) -> None:
    """Adds a note of how many pictures of an export were left out.

    They are signatures, or belong to rejected submissions.
    """
    if photos:
        reading.notes.append(f"Pictures that are no report's photo are left out: {photos:,}.")


def _find_columns(table: Table, tool: _FormTool) -> dict[str, int]:
    """Returns the position of each of our columns, among the questions or else the tool's own."""
    headers = [str(header or "").strip() for header in table.all_headers]
    chosen = table.settings.columns
    # A header keeps the names of its groups only if the user's settings spell it with them.
    user_headers = set(map(comparable, chosen.values()))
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
    if missing := [name for name in ("latitude", "longitude") if name not in found]:
        raise missing_columns(table.name, missing, table.all_headers)

    if "observed_at" not in found:
        day = next(
            n for name in (*_FILLING_TIME_HEADERS, tool.uploaded) for n in _positions(table, name)
        )
        found["observed_at"] = [day]
        table.notes.append(
            f"Dates are those of {headers[day]!r}. If a question asks for the date, give it "
            'under [intake.columns], as observed_at = "your header".'
        )
    for name, header in (("report_id", tool.id), ("reporter", tool.reporter)):
        if name not in found and (positions := _positions(table, header)):
            found[name] = positions[-1:]
    return unique_positions(table.name, table.all_headers, found)


def _attachments(table: Table) -> Iterator[tuple[int, str, str | None]]:
    """Yields each photo's row index and name, and the link that Kobo gives in another column."""
    headers = [str(header or "").strip() for header in table.all_headers]
    for header, cells in zip(headers, table.all_cells, strict=True):
        if "photo" in table.headers:
            if header != table.headers["photo"].strip():
                continue
        elif _SIGNATURE_HEADER.search(header) or header.lower().endswith("_url"):
            continue
        links = _cells_under(table, f"{header}_URL")
        for index, cell in enumerate(cells):
            if "." in str(cell):
                for name in photos_of(cell):
                    if "photo" in table.headers or (extension(name) and is_photo(name)):
                        yield index, name, links[index]


def _odk_photos(table: Table, root: Root) -> list[list[str]]:
    """Returns each submission's photo paths in an ODK export.

    ODK Central gives only the files' names, and puts the files in `media/`. Each group of repeated
    questions has a table of its own.
    """
    names: dict[str | None, list[str]] = defaultdict(list)
    parts = [(table, "KEY")]
    form = posixpath.splitext(posixpath.basename(table.name))[0]
    for file, document in table.beside.items():
        if file.startswith(f"{form}-") and extension(file) == ".csv":
            with suppress(UnknownTableError):
                parts.append((recognise_table(document(), [_REPEAT], table.settings), "PARENT_KEY"))
    for part, key in parts:
        keys = _cells_under(part, key)
        for index, name, _ in _attachments(part):
            names[(keys[index] or str(index)).partition("/")[0]].append(name)
    folder = "media/" if root.has_folder("media") else ""
    return [
        [name if re.search(r"[/\\]", name) else folder + name for name in names[key or str(index)]]
        for index, key in enumerate(_cells_under(table, "KEY"))
    ]


def _kobo_photos(table: Table, root: Root) -> list[list[str]]:
    """Returns each submission's photos in a Kobo export: their paths, or else their links.

    Kobo's zip of attachments has a folder for each submission, and respells the files' names.
    """
    files = {
        (posixpath.basename(folder), comparable(name)): path
        for path, _ in root.files()
        for folder, name in [posixpath.split(path)]
    }
    uuids = list(
        zip(_cells_under(table, "meta/rootUuid"), _cells_under(table, "_uuid"), strict=True)
    )
    photos: list[list[str]] = [[] for _ in uuids]
    for index, name, link in _attachments(table):
        folders = [*(uuid.removeprefix("uuid:") for uuid in uuids[index] if uuid), ""]
        paths = (files.get((folder, comparable(name))) for folder in folders)
        photos[index].append(next(filter(None, paths), link or name))
    return photos


def _positions(table: Table, header: str) -> list[int]:
    """Returns the positions of the columns that have this header, ignoring case."""
    cells = enumerate(table.all_headers)
    return [n for n, cell in cells if (word_of(cell) or "").lower() == header.lower()]


def _cells_under(table: Table, header: str) -> Sequence[str | None]:
    """Returns the text in the last column with this header, or Nones if there is no such column.

    The tool's own columns come last, so they win over a question of the same name.
    """
    positions = _positions(table, header)
    return words_of(table.all_cells[positions[-1]]) if positions else [None] * len(table)
