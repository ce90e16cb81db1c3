"""Erases a record's place and photo when its owner deletes or hides it on their platform.

The report keeps its row, so that it can come back. Its place and photo go from every version. If
the owner only obscured the place, just the more exact places go.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import Reason
from bitesurv.platforms import WITH_ACCOUNTS
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.versions import whole_reports
from bitesurv.store.privacy.erasure import tables_after_erasure
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import SUBMISSIONS

NO_PLACE: dict[str, Any] = dict.fromkeys(("latitude", "longitude", "uncertainty_m"))
TAKEN_DOWN: dict[str, Any] = NO_PLACE | {
    **dict.fromkeys(("expert_subject", "expert_label", "expert_species", "expert_taxon")),
    **dict.fromkeys(("guess", "reported")),
    "file": "",
    "rejection": Reason.WITHDRAWN,
    "detail": "its platform has withdrawn it since, or its owner has made it private",
    "problems": (),
}
"""The values that replace an older version's own, once its record is withdrawn or made private."""


def taken_down_revisions(store: Store) -> dict[str | None, int]:
    """Returns the revision at which each record was withdrawn or made private.

    A record is listed under each digest or key that it is known by.
    """
    rows = query_relation("taken_down_reports", submissions=_reports_ever_taken_down(store))
    return {
        key: row["revision"]
        for row in each_row(rows.filter(pc.field("state") != "obscured"))
        for key in row["keys"]
    }


def erase_taken_down(store: Store) -> None:
    """Erases from the record each place, photo and label that its owner has taken down.

    It commits only if some version still holds one. `finish_erasure` then deletes the photos'
    files.
    """
    seen, candidates = store.snapshot().manifest, _reports_ever_taken_down(store)
    if not len(candidates):
        return
    reports = query_relation("taken_down_reports", submissions=candidates)
    exposed = query_relation("exposed_versions", submissions=candidates, taken_down=reports)
    if not len(exposed):
        return
    rows = store.read(SUBMISSIONS, SUBMISSIONS.schema.names)
    is_obscured = is_among("version", exposed.filter(pc.field("state") == "obscured")["version"])
    is_exposed = is_among("version", exposed["version"])
    gone = rows.filter(is_exposed & ~is_obscured)
    emptied = TAKEN_DOWN | {"sha256": None, "rejection": Reason.WITHDRAWN.value}
    staying = pa.concat_tables(
        [
            rows.filter(~is_exposed),
            _with_values(rows.filter(is_obscured), NO_PLACE),
            _with_values(gone, emptied),
        ]
    )
    tables = tables_after_erasure(store, staying, gone)
    store.commit(tables, replacing=tables, unchanged=dict.fromkeys(tables, seen))


def _reports_ever_taken_down(store: Store) -> pa.Table:
    """Returns all versions of the reports that were ever withdrawn or hidden.

    Their other versions in Mosquito Alert's yearly files, which have ids of their own, are
    included.
    """
    columns = ["report", "platform"]
    found = pa.concat_tables(
        [
            store.read(SUBMISSIONS, columns, among=("rejection", [Reason.WITHDRAWN.value])),
            store.read(SUBMISSIONS, columns, among=("geoprivacy", ["private", "obscured"])),
        ]
    )
    reports = found.filter(pc.field("platform").isin(WITH_ACCOUNTS))["report"]
    version_keys = store.read(SUBMISSIONS, ["version_of"], among=("report", reports))["version_of"]
    exports = store.read(SUBMISSIONS, ["report"], among=("version_of", version_keys))["report"]
    return whole_reports(store, pa.chunked_array([*reports.chunks, *exports.chunks], pa.int64()))


def _with_values(rows: pa.Table, values: dict[str, Any]) -> pa.Table:
    """Returns the rows with each of these columns set to one value."""
    typed = {name: pa.scalar(value, rows.schema.field(name).type) for name, value in values.items()}
    return with_columns(rows, **typed) if len(rows) else rows
