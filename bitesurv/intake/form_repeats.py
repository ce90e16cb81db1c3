"""Reads a form's groups of repeated questions, such as one for each find of a visit."""

import posixpath
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bitesurv.intake.folders import extension
from bitesurv.intake.form_questions import (
    POINT,
    FormTool,
    attachments,
    cells_under,
    question_positions,
)
from bitesurv.tabular import Layout, Table, recognise_table
from bitesurv.tabular.cells import Cell, word_of
from bitesurv.tabular.headers import unique_positions
from bitesurv.tabular.reader import UnknownTableError

_ODK_REPEAT = Layout("ODK repeat", (), signature=("PARENT_KEY", "KEY"), keeps_all=True)
_KOBO_REPEAT = Layout("Kobo repeat", (), signature=("_submission__uuid",), keeps_all=True)
# A repeat that answers one of these is a report of its own. Any other only adds photos.
_OWN_ANSWERS = (*POINT, "observed_at", "label", "species", "life_stage", "report_type", "guess")

Key = tuple[str, ...]
"""A submission's id, followed by the repeats that lead to a row, such as `find[2]`."""
Attachment = tuple[str, str | None]
"""A photo's name, and the link that Kobo gives in another column."""


@dataclass(frozen=True)
class FormPart:
    """The table of a form's submissions or of one group of repeated questions."""

    table: Table
    keys: Sequence[Key]


def odk_repeats(table: Table) -> Iterator[FormPart]:
    """Yields the repeats of an ODK export, each of which is a file named after the form."""
    form = posixpath.splitext(posixpath.basename(table.name))[0]
    for file, document in table.beside.items():
        if file.startswith(f"{form}-") and extension(file) == ".csv":
            with suppress(UnknownTableError):
                repeat = recognise_table(document(), [_ODK_REPEAT], table.settings)
                yield FormPart(
                    repeat, [tuple(str(k).split("/")) for k in cells_under(repeat, "KEY")]
                )


def kobo_repeats(table: Table) -> Iterator[FormPart]:
    """Yields the repeats of a Kobo export, each of which is a further sheet of its workbook."""
    if table.document is None:
        return
    for sheet in table.sheets[1:]:
        settings = table.settings.model_copy(update={"sheet": sheet})
        with suppress(UnknownTableError):
            repeat = recognise_table(table.document, [_KOBO_REPEAT], settings)
            if repr(sheet) in repeat.form:
                seen, keys = Counter[str](), []
                for uuid in map(str, cells_under(repeat, "_submission__uuid")):
                    seen[uuid] += 1
                    keys.append((uuid, f"{sheet}[{seen[uuid]}]"))
                yield FormPart(repeat, keys)


def own_answers(repeat: FormPart, tool: FormTool) -> Iterator[tuple[Key, dict[str, Cell]]]:
    """Yields the key and answers of each row of a repeat that has its own point, date or name."""
    table = repeat.table
    found = {
        name: at for name, at in question_positions(table, tool).items() if name in _OWN_ANSWERS
    }
    positions = unique_positions(table.name, table.all_headers, found)
    for index, key in enumerate(repeat.keys):
        cells = {name: table.all_cells[position][index] for name, position in positions.items()}
        if answers := {name: cell for name, cell in cells.items() if word_of(cell)}:
            yield key, dict.fromkeys(POINT if "latitude" in answers else ()) | answers


def split_into_reports(
    form: FormPart, repeats: Sequence[FormPart], answers: Mapping[Key, Mapping[str, Cell]]
) -> list[list[Attachment]]:
    """Adds a row to the form's table for each repeat with `answers`, and returns each row's photos.

    Such a row takes from its submission whatever it does not answer. The submission then stays a
    report only if it has photos of its own.
    """
    photos: dict[Key, list[Attachment]] = defaultdict(list)
    for part in (form, *repeats):
        for index, name, link in attachments(part.table):
            owners = [key for key in _path_to(part.keys[index]) if key in answers or len(key) == 1]
            photos[owners[-1]].append((name, link))
    finds: dict[Key, list[Key]] = defaultdict(list)
    for key in answers:
        finds[key[:1]].append(key)
    rows = [
        (index, key)
        for index, own in enumerate(form.keys)
        for key in [*([own] if photos[own] or not finds[own] else []), *finds[own]]
    ]
    if answers:
        table, keys = form.table, [key for _, key in rows]
        table.take([index for index, _ in rows])
        given = [ChainMap(*(dict(answers.get(k, {})) for k in _path_to(key)[::-1])) for key in keys]
        for column in {column for each in given for column in each}:
            pairs = zip(given, table.cells(column), strict=True)
            table.fill(column, [own.get(column, inherited) for own, inherited in pairs])
        ids = zip(table.ids("report_id"), keys, strict=True)
        table.fill("report_id", ["/".join([id_ or key[0], *key[1:]]) for id_, key in ids])
        table.notes.append(
            f"Repeats with their own answers are separate reports: {len(answers):,}."
        )
    return [photos[key] for _, key in rows]


def _path_to(key: Key) -> list[Key]:
    """Returns the keys from a row's submission down to the row itself."""
    return [key[: length + 1] for length in range(len(key))]
