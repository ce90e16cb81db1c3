"""This module records which files a run read, with their checksums, and works out the order in
which the store first read them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import storage_errors
from bitesurv.filesystems.roots import PhotoSource, printable
from bitesurv.intake.checksums import file_checksum, folder_checksum
from bitesurv.intake.inputs import absolute, is_folder
from bitesurv.intake.submission import Reading, Submission
from bitesurv.photos.tasks import FileDigest
from bitesurv.settings import Settings
from bitesurv.store.identity.versions import first_version
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import READ_TABLES, RUNS
from bitesurv.store.runs import Run

NamedFile = tuple[str, str | None]
"""This is a file's role in the run, and its address, or None for a table being removed."""


@dataclass(frozen=True)
class ReadOrder:
    """The order in which the store first read tonight's tables, folders and feeds."""

    by_origin: dict[str, int]
    """This numbers each by its name, and a higher number was read later. A table that was read
    before keeps its number."""
    new_tables: pa.Table
    """These are the rows to add to `READ_TABLES`."""


def read_order(run: Run, readings: Sequence[Reading]) -> ReadOrder:
    """Numbers tonight's readings in the order in which the store first read them.

    A table is recognised by its content. Folders and feeds count as new each night.
    """
    earlier = first_reads(run.store, readings)
    # Earlier formats noted only the checksums of whole inputs, such as the zip around a table.
    inputs = {given["path"]: given.get("sha256") for given in run.inputs}
    whole_inputs = _stored_read_orders(run.store, list(inputs.values()))
    by_origin: dict[str, int] = {}
    new: dict[str, int] = {}
    for number, reading in enumerate(readings, first_version(run.night)):
        if reading.name in earlier:
            number = earlier[reading.name]
        elif reading.sha256:
            number = new.setdefault(
                reading.sha256, whole_inputs.get(inputs.get(reading.input), number)
            )
        by_origin[reading.name] = number
    rows = ({"sha256": sha256, "read_order": number} for sha256, number in new.items())
    return ReadOrder(by_origin, READ_TABLES.rows(rows))


def first_reads(store: Store, readings: Sequence[Reading]) -> dict[str, int]:
    """Returns the stored read order of each table whose content was read before, by its name."""
    numbers = _stored_read_orders(store, [reading.sha256 for reading in readings])
    return {table.name: numbers[table.sha256] for table in readings if table.sha256 in numbers}


def _stored_read_orders(store: Store, shas: Sequence[str | None]) -> dict[str | None, int]:
    """Returns the number in `READ_TABLES` of each of these checksums that has one."""
    stored = store.read(READ_TABLES, ["sha256", "read_order"], among=("sha256", shas))
    return dict(zip(*stored.to_pydict().values(), strict=True))


def files_named(inputs: Sequence[str], regions: Path | None, settings: Settings) -> list[NamedFile]:
    """Returns the role and absolute address of each input, file of regions and user's table."""
    surveillance = settings.surveillance
    tables = {"regions": regions or surveillance.regions.file, **surveillance.tables.files}
    return [
        *(("submissions", location) for location in dict.fromkeys(map(absolute, inputs))),
        *(
            (role, absolute(str(path)) if path else None)
            for role, path in tables.items()
            if path is not None
        ),
    ]


def note_files(run: Run, files: Sequence[NamedFile]) -> None:
    """Lists the files, with their checksums, in the run's log and commits it.

    Call this before the files are read, so that the log of a run that fails on one names it.
    """
    earlier = run.store.read(RUNS, ["inputs"])["inputs"].to_pylist()
    known = {given["stamp"]: given["sha256"] for inputs in earlier for given in inputs or ()}
    for role, path in files:
        run.inputs.append({"role": role, "path": path and printable(path)})
        if path:
            # If the file can't be read, its reader will say what is wrong.
            with suppress(InputError, *storage_errors(path)):
                run.inputs[-1] |= file_checksum(path, known)
    run.store.commit({RUNS: run.row()})


def note_folders(
    run: Run,
    readings: Sequence[Reading],
    submissions: Sequence[Submission],
    contents: Mapping[PhotoSource, FileDigest],
) -> None:
    """Adds the checksum of each input folder to the run's log.

    Call this after the inspect stage, which works out the checksums of the folders' photos.
    """
    for given in run.inputs:
        if (path := given["path"]) and not given.get("sha256") and is_folder(path):
            listed = [
                (row.file, contents[row.source].sha256 if row.source else None)
                for row in submissions
                if row.origin == path
            ]
            listed += (
                (table.name.removeprefix(path), table.sha256)
                for table in readings
                if table.input == path and table.sha256
            )
            given["sha256"] = folder_checksum(listed)
