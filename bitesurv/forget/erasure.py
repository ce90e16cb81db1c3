"""Rewriting the record without some submissions, and deleting all that no other needs.

Going by what stays, and not by what goes, also catches what a killed night or forget left.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from bitesurv.errors import InputError
from bitesurv.forget.markers import FORGOTTEN, Markers
from bitesurv.forget.matching import among
from bitesurv.forget.promotion import with_copies_promoted
from bitesurv.forget.request import Request, requested_rows
from bitesurv.intake.downloads import cache
from bitesurv.publish import Published, publish
from bitesurv.settings.night import StoreSettings
from bitesurv.store.files import SCRATCH, Files
from bitesurv.store.manifest import Manifest
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.record import Store
from bitesurv.store.table import COMMIT, RecordTable, each_row
from bitesurv.store.tables import INSPECTIONS, KNOWN_FILES, SUBMISSIONS, VERDICTS
from bitesurv.store.upkeep import exclusively, sweep
from bitesurv.store.working_copies import working_copy_path

# A table with one of these columns keeps only the rows that a remaining submission refers to.
_SUBMISSION_COLUMN = {"submission_id": "submission_id", "sha256": "sha256", "url": "file"}
_WORKING_COPIES = working_copy_path("").partition("/")[0]


@dataclass(frozen=True)
class Forgotten:
    submissions: int
    files: int
    """Working copies and downloads."""
    published: Published


def forget(store: Store, request: Request, settings: StoreSettings) -> Forgotten:
    """If it is cut short, running it again finishes the work."""
    with exclusively(store):
        markers = Markers(Pseudonyms.of(store, settings))
        seen = store.snapshot().manifest
        submissions = store.read(SUBMISSIONS, SUBMISSIONS.schema.names)
        gone = requested_rows(submissions, request, markers.pseudonyms)
        staying = submissions.filter(~among("submission_id", gone["submission_id"]))

        asked = markers.of("request", request.reporter, request.report, request.platform)
        new_markers = {asked, *_markers(markers, request, gone)} if len(gone) else set()
        tables = _remaining_rows(store, seen, staying, gone)
        store.commit(
            {**tables, FORGOTTEN: FORGOTTEN.rows({"marker": m} for m in sorted(new_markers))},
            replacing=tables,
            unchanged=dict.fromkeys(tables, seen),
        )
        files = _delete_unneeded_files(store, staying)
        published = publish(store)
    if asked not in store.read(FORGOTTEN)["marker"].to_pylist():
        raise InputError("No submission in the store has that id. Give it as the input spells it.")
    return Forgotten(len(gone), files, published)


def _markers(markers: Markers, request: Request, gone: pa.Table) -> Iterator[str]:
    for row in each_row(gone):
        if row["reporter"] and not request.report:
            yield markers.of("reporter", row["reporter"])
        yield from markers.of_row(row)


def _remaining_rows(
    store: Store, manifest: Manifest, staying: pa.Table, gone: pa.Table
) -> dict[RecordTable, pa.Table]:
    tables = {}
    for table in _stored_tables(store, manifest):
        column = next((name for name in _SUBMISSION_COLUMN if name in table.schema.names), None)
        if column is None:
            continue
        rows = store.read(table, table.schema.names)
        if table == VERDICTS:
            rows = with_copies_promoted(rows, staying, store.read(INSPECTIONS))
        if table == KNOWN_FILES:  # someone else's copy must not keep the forgotten file's address
            rows = rows.filter(~among("sha256", gone["sha256"]))
        needed = staying[_SUBMISSION_COLUMN[column]]
        tables[table] = rows.filter(among(column, needed))
    return tables


def _stored_tables(store: Store, manifest: Manifest) -> Iterator[RecordTable]:
    """From the manifest, so that no table that is added later can be overlooked."""
    for name, files in manifest.tables.items():
        parts = (io.BytesIO(store.files.read(part.path)) for part in files.parts)
        schema = pa.unify_schemas([pq.read_schema(part) for part in parts])
        yield RecordTable(name, schema.remove(schema.get_field_index(COMMIT)), files.key)


def _delete_unneeded_files(store: Store, staying: pa.Table) -> int:
    files = store.files
    shas = staying["sha256"].drop_null().unique().to_pylist()
    urls = (file for file in staying["file"].unique().to_pylist() if "://" in file)
    deleted = _keep_only(files, _WORKING_COPIES, map(working_copy_path, shas))
    deleted += _keep_only(files, cache.FOLDER, map(cache.download_path, urls))
    files.delete(f"{SCRATCH}/{name}" for name in files.names(SCRATCH))
    sweep(store)
    return deleted


def _keep_only(files: Files, top: str, needed: Iterable[str]) -> int:
    kept, deleted = set(needed), 0
    for folder in (f"{top}/{name}" for name in files.names(top)):
        unneeded = {f"{folder}/{name}" for name in files.names(folder)} - kept
        files.delete(unneeded)
        deleted += len(unneeded)
    return deleted
