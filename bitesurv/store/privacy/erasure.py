"""Works out what the record's tables hold once some submissions are erased.

`forget`, `undo` and takedowns all use it.
"""

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.record.commits import Store, newest_rows
from bitesurv.store.record.manifest import Manifest
from bitesurv.store.record.rows import each_row, is_among
from bitesurv.store.record.schemas import (
    EXPIRING,
    INSPECTIONS,
    KNOWN_FILES,
    LAST_ERASURE,
    PENDING_PREDICTIONS,
    REFUSED_DOWNLOADS,
    SUBMISSIONS,
    VERDICTS,
)
from bitesurv.store.record.table import RecordTable, table_before_night


def replaced_by_night(manifest: Manifest, table: RecordTable) -> dict[int, RecordTable]:
    """Returns, for each night that replaced rows of a table, the table that keeps those rows."""
    named = (name.partition("@") for name in manifest.tables)
    nights = sorted(int(night) for name, _, night in named if name == table.name and night)
    return {night: table_before_night(table, night) for night in nights}


def tables_after_erasure(
    store: Store, staying: pa.Table, gone: pa.Table
) -> dict[RecordTable, pa.Table]:
    """Returns each table about photos, with only the rows that the `staying` submissions need.

    Committing them in place of the present tables erases the submissions that are `gone`.
    """
    manifest = store.snapshot().manifest
    verdicts = [VERDICTS, *replaced_by_night(manifest, VERDICTS).values()]
    tables = {SUBMISSIONS: staying, LAST_ERASURE: LAST_ERASURE.rows([])}
    sizes = store.read(INSPECTIONS, ["sha256", "width", "height"])
    for table in (*verdicts, INSPECTIONS, KNOWN_FILES, PENDING_PREDICTIONS, EXPIRING):
        rows = store.read(table, table.schema.names)
        if table in verdicts:
            rows = _with_copies_promoted(rows, staying, sizes)
        if table == KNOWN_FILES:  # someone else's copy must not keep the forgotten file's address
            rows = rows.filter(~is_among("sha256", gone["sha256"]))
        tables[table] = rows.filter(is_among("sha256", staying["sha256"]))
    tables[REFUSED_DOWNLOADS] = store.read(REFUSED_DOWNLOADS).filter(
        is_among("url", staying["file"])
    )
    return tables


def _with_copies_promoted(verdicts: pa.Table, staying: pa.Table, sizes: pa.Table) -> pa.Table:
    """Returns the verdicts, with the best copy of each erased photo promoted to take its place.

    That copy inherits the photo's verdict, so erasing needs no model. Other copies then point at
    it.
    """
    has_original = pc.field("kept_sha256").is_valid()
    orphans = verdicts.filter(has_original & ~is_among("kept_sha256", staying["sha256"]))
    if not len(orphans):
        return verdicts
    lost = verdicts.filter(is_among("sha256", orphans["kept_sha256"]))
    verdict_of = {row["sha256"]: row for row in each_row(lost)}
    copies = {row["sha256"]: row for row in each_row(orphans)}
    heirs: dict[str, str] = {}
    changed = []
    sent = staying.filter(is_among("sha256", orphans["sha256"]))
    for sha256 in query_relation("photo_ranks", submissions=sent, sizes=sizes)[
        "sha256"
    ].to_pylist():
        copy = copies[sha256]
        heir = heirs.setdefault(copy["kept_sha256"], sha256)
        if heir == sha256:
            own = {"sha256": sha256, "hashes": copy["hashes"]}
            changed.append(verdict_of[copy["kept_sha256"]] | own)
        else:
            changed.append(copy | {"kept_sha256": heir})
    return newest_rows([verdicts, pa.Table.from_pylist(changed, verdicts.schema)], ["sha256"])
