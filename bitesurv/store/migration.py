"""Upgrades a store of format 1 or 2 to the current format.

The record changes in one commit, so an upgrade that is killed loses nothing.
"""

import io
from collections import deque
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bitesurv.filesystems.files import Files, in_threads
from bitesurv.filesystems.layout import WORKING, WORKING_COPY_PATH
from bitesurv.settings.night import URL_LOGIN
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.names import report_names
from bitesurv.store.identity.versions import GIVEN_SCHEMA, as_versions, first_version
from bitesurv.store.record import schemas
from bitesurv.store.record.alert_schemas import DELIVERIES
from bitesurv.store.record.commits import Snapshot, Store
from bitesurv.store.record.manifest import Manifest, Part
from bitesurv.store.record.parts import checksums, damaged, read_whole
from bitesurv.store.record.reference_schemas import DISEASES, RANGES, TRAPS
from bitesurv.store.record.rows import each_row, with_columns
from bitesurv.store.record.table import RecordTable
from bitesurv.store.runs import STANDING
from bitesurv.store.settings import settings_in, settings_taken_from
from bitesurv.store.working_copies import END_OF_JPEG, write_working_copy
from bitesurv.taxonomy import Taxonomy, identify

_SUBMISSIONS = replace(schemas.SUBMISSIONS, key=("submission_id",))


def seal_working_copies(files: Files) -> None:
    """Appends a checksum to each working copy that lacks one, as those of format 1 do.

    An old release can still read the files afterwards, and a second try skips those that are done.
    """

    def add_checksum(path: str) -> None:
        if (match := WORKING_COPY_PATH.fullmatch(path)) and (jpeg := files.read(path)).endswith(
            END_OF_JPEG
        ):
            write_working_copy(files, match[2], jpeg)

    deque(in_threads(add_checksum, files.walk(WORKING)), maxlen=0)


def migrate_record(store: Store) -> None:
    """Rewrites a record of an earlier format in the current one, in a single commit."""

    def attempt(snapshot: Snapshot) -> None:
        old, rows = snapshot, {}
        if old.manifest.format_version == 1:
            old = Snapshot(store.files, _with_checksums(store.files, snapshot.manifest))
            rows = _tables_upgraded_from_format_1(old)
        runs = rows.get(schemas.RUNS) or old.read(schemas.RUNS)
        rows |= _settings_of_last_run(runs) | _read_tables_and_undone_runs(runs)
        # `opinions` held a killed night's inference, which the next night does again.
        store.commit_onto(old.manifest, rows, replacing=rows, dropping=["opinions"])

    store.on_newest(attempt)


def _settings_of_last_run(runs: pa.Table) -> dict[RecordTable, pa.Table]:
    """Returns the `SETTINGS` table of an upgraded store, and its runs without passwords.

    Earlier formats had no such table. They published with the settings of the last run that was
    committed and not undone, so the store takes those.
    """
    # Earlier formats recorded any password in a mirror's address, which must not stay.
    recorded = [text and URL_LOGIN.sub("", text) for text in runs["settings"].to_pylist()]
    runs = with_columns(runs, settings=pa.array(recorded, pa.string()))
    committed = runs.filter(pc.field("night").is_valid()).sort_by("night")
    last = (committed.filter(STANDING) or committed).to_pylist()[-1:]
    return {
        schemas.RUNS: runs,
        schemas.SETTINGS: settings_taken_from(*last) if last else schemas.SETTINGS.rows([]),
    }


def _read_tables_and_undone_runs(runs: pa.Table) -> dict[RecordTable, pa.Table]:
    """Returns the tables `READ_TABLES` and `UNDONE`, worked out from an old store's runs.

    Earlier formats kept nothing of an undone run's rows, so `UNDONE` gets only the run's id.
    """
    first_reads: dict[str, int] = {}
    for run in each_row(runs.filter(pc.field("night").is_valid()).sort_by("night")):
        for number, given in enumerate(run["inputs"] or (), first_version(run["night"])):
            if given["role"] == "submissions" and given["sha256"]:
                first_reads.setdefault(given["sha256"], number)
    undone = runs.filter(pc.field("undone_at").is_valid())["run_id"].to_pylist()
    return {
        schemas.READ_TABLES: schemas.READ_TABLES.rows(
            {"sha256": sha256, "read_order": number} for sha256, number in first_reads.items()
        ),
        schemas.UNDONE: schemas.UNDONE.rows({"run_id": run_id} for run_id in undone),
    }


def _with_checksums(files: Files, manifest: Manifest) -> Manifest:
    """Returns a manifest of format 1 with the size and checksums of each file filled in.

    Each file is decoded first, so that a visibly damaged file does not get a valid checksum.
    """

    def checked(part: Part) -> Part:
        content = read_whole(files, part)
        try:
            rows = pq.ParquetFile(io.BytesIO(content)).read()
            rows.validate(full=True)
        except (pa.ArrowException, OSError, ValueError):
            raise damaged(files, part.path, "can't be read") from None
        if len(rows) != part.rows:
            raise damaged(files, part.path, "is not as it was written")
        return part.model_copy(update={"size": len(content), "checksums": checksums(content)})

    checked_tables = {
        name: table.model_copy(update={"parts": tuple(map(checked, table.parts))})
        for name, table in manifest.tables.items()
    }
    return manifest.model_copy(update={"tables": checked_tables})


def _tables_upgraded_from_format_1(old: Snapshot) -> dict[RecordTable, pa.Table]:
    """Returns the tables that must be rewritten or added to upgrade a record of format 1."""
    submissions = _as_reports(old)
    reporters = submissions["reporter"].drop_null().unique()
    runs = query_relation(
        "migrated_runs",
        runs=old.read(schemas.RUNS),
        submissions=submissions,
        verdicts=old.read(schemas.VERDICTS, ["sha256", "status"]),
        deliveries=old.read(DELIVERIES),
    )
    upgraded = {
        schemas.SUBMISSIONS: submissions,
        schemas.SPELLINGS: pa.table({"digest": reporters, "reporter": reporters}),
        schemas.RUNS: runs,
    }
    # Format 1 stored the bundled diseases too. If kept, they would pass for the user's own table.
    settings = settings_in(_settings_of_last_run(runs)[schemas.SETTINGS])
    has_own_diseases = settings.surveillance.tables.diseases
    upgraded |= {table: _with_taxa(old, table) for table in (TRAPS, RANGES)}
    diseases = _with_taxa(old, DISEASES)
    return upgraded | {DISEASES: diseases if has_own_diseases else diseases.slice(0, 0)}


def _with_taxa(old: Snapshot, table: RecordTable) -> pa.Table:
    """Returns a table's rows with `taxon` filled in from format 1's `label` and `species`."""
    columns = {field.name: field.type for field in table.schema}
    rows = old.read(
        replace(table, schema=pa.schema(columns | dict.fromkeys(("label", "species"), pa.string())))
    )
    taxonomy, listed = Taxonomy.bundled(), []
    for row in each_row(rows):
        taxon = identify(row["species"], taxonomy).taxon if row["species"] else None
        # A row about an unlisted species must not become a disease's row about its whole genus.
        if table == DISEASES and row["species"]:
            taxon = identify(row["species"], taxonomy).species or row["species"]
        listed.append(row | {"taxon": taxon or (row["label"] and taxonomy.root(row["label"]))})
    return table.rows(listed)


def _as_reports(old: Snapshot) -> pa.Table:
    """Returns the submissions of format 1, grouped into reports and their versions.

    Each night's rows are matched as if they were an input that is read by today's rules.
    """
    rows = query_relation(
        "migrated_submissions",
        submissions=old.read(_SUBMISSIONS),
        inspections=old.read(schemas.INSPECTIONS, ["sha256", "taken_at"]),
    )
    keys = each_row(rows.select(["platform", "report_id", "file"]))
    rows = with_columns(rows, name=pa.array((report_names(**key)[0] for key in keys), pa.string()))
    rows = with_columns(rows, inherited_id=pa.scalar(None, pa.string()))
    rows = rows.select(GIVEN_SCHEMA.names).cast(GIVEN_SCHEMA)
    # Format 1 did not keep the rows that a night repeated, so nothing shows whether a sheet was
    # numbered anew. A row with another date or place is therefore not assumed to be a correction.
    return with_columns(
        as_versions(rows, allow_moves=False).given, line=pa.scalar(None, pa.int64())
    )
