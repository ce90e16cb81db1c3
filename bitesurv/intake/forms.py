"""Reads exports of ODK and KoboToolbox, with their photos."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from bitesurv.errors import Reason
from bitesurv.filesystems.roots import Root
from bitesurv.intake import own_table
from bitesurv.intake.form_questions import (
    KOBO,
    ODK,
    cells_under,
    find_columns,
)
from bitesurv.intake.form_repeats import (
    Attachment,
    FormPart,
    kobo_repeats,
    odk_repeats,
    own_answers,
    split_into_reports,
)
from bitesurv.intake.rows import reading_of
from bitesurv.intake.submission import Reading
from bitesurv.tabular import Layout, Table
from bitesurv.tabular.cells import comparable
from bitesurv.taxonomy import Taxonomy

_TOOLS = {"ODK": ODK, "Kobo": KOBO}
LAYOUTS = (
    Layout("ODK", (), signature=("SubmissionDate", "KEY"), keeps_all=True),
    Layout("Kobo", (), signature=("_submission_time", "_uuid"), keeps_all=True),
)

_REJECTED = ("rejected", "notapproved", "validationstatusnotapproved")


def read_form(table: Table, root: Root, taxonomy: Taxonomy) -> Reading:
    """Turns an export of ODK or KoboToolbox into submissions, and withdraws the rejected ones."""
    tool = _TOOLS[table.layout]
    repeats = list(odk_repeats(table) if tool is ODK else kobo_repeats(table))
    answers = {key: each for repeat in repeats for key, each in own_answers(repeat, tool)}
    answered = {column for each in answers.values() for column in each}
    for column, position in find_columns(table, tool, answered).items():
        table.use_as_column(column, position)
    keys = cells_under(table, "KEY" if tool is ODK else "_uuid")
    form = FormPart(table, [(key or str(index),) for index, key in enumerate(keys)])
    attached = split_into_reports(form, repeats, answers)
    photos = _odk_paths(attached, root) if tool is ODK else _kobo_paths(table, attached, root)
    if not any(photos):
        table.notes.append("No question holds a photo, so its rows are reports without a photo.")
    reports = own_table.reports_in(table, photos, taxonomy)
    rejected = {
        index: (Reason.WITHDRAWN, "the form's reviewer has rejected it")
        for index, state in enumerate(cells_under(table, tool.review))
        if comparable(state or "") in _REJECTED
    }
    return reading_of(table, tool.kind, replace(reports, set_aside=rejected), root)


def is_export(reading: Reading) -> bool:
    """Says whether a reading came from an export of ODK or KoboToolbox."""
    return reading.form.startswith((ODK.kind, KOBO.kind))


def is_repeat(export: Reading, location: str) -> bool:
    """Says whether a file is a table of repeated questions that was read along with an export."""
    return is_export(export) and location.startswith(f"{posixpath.splitext(export.name)[0]}-")


def note_left_out(reading: Reading, photos: int) -> None:
    """Adds a note of how many pictures of an export were left out.

    They are signatures, or belong to rejected submissions.
    """
    if photos:
        reading.notes.append(f"Pictures that are no report's photo are left out: {photos:,}.")


def _odk_paths(attached: Sequence[Sequence[Attachment]], root: Root) -> list[list[str]]:
    """Returns each row's photo paths. ODK Central gives bare names, and puts files in `media/`."""
    folder = "media/" if root.has_folder("media") else ""
    return [[n if re.search(r"[/\\]", n) else folder + n for n, _ in row] for row in attached]


def _kobo_paths(
    table: Table, attached: Sequence[Sequence[Attachment]], root: Root
) -> list[list[str]]:
    """Returns each row's photos in a Kobo export: their paths, or else their links.

    Kobo's zip of attachments has a folder for each submission, and respells the files' names.
    """
    files = {
        (posixpath.basename(folder), comparable(name)): path
        for path, _ in root.files()
        for folder, name in [posixpath.split(path)]
    }

    def path_of(attachment: Attachment, uuids: Sequence[str | None]) -> str:
        name, link = attachment
        folders = [*(uuid.removeprefix("uuid:") for uuid in uuids if uuid), ""]
        paths = (files.get((folder, comparable(name))) for folder in folders)
        return next(filter(None, paths), link or name)

    columns = attached, cells_under(table, "meta/rootUuid"), cells_under(table, "_uuid")
    return [[path_of(each, uuids) for each in row] for row, *uuids in zip(*columns, strict=True)]
