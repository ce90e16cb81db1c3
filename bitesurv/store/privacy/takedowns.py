"""Following a platform's user who deletes a record, or hides its place.

The report keeps its row, so that it can come back. Its place and photo go from every version.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import Reason
from bitesurv.platforms import WITH_ACCOUNTS
from bitesurv.sql_graph.relations import relation
from bitesurv.store.identity.versions import whole_reports
from bitesurv.store.privacy.erasure import tables_keeping
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import SUBMISSIONS

_NO_PLACE: dict[str, Any] = dict.fromkeys(("latitude", "longitude", "uncertainty_m"))
TAKEN_DOWN: dict[str, Any] = _NO_PLACE | {
    **dict.fromkeys(("expert_subject", "expert_label", "expert_species", "expert_taxon")),
    **dict.fromkeys(("guess", "reported")),
    "file": "",
    "rejection": Reason.WITHDRAWN,
    "detail": "its platform has withdrawn it since, or its owner has made it private",
    "problems": (),
}
"""What an older version of such a record says in place of its own values."""


def taken_down_revisions(store: Store) -> dict[str | None, int]:
    """The revision at which each record was withdrawn or made private, by each of its names."""
    rows = relation("taken_down_reports", submissions=_candidates(store))
    return {
        key: row["revision"]
        for row in each_row(rows.filter(pc.field("state") != "obscured"))
        for key in row["keys"]
    }


def erase_taken_down(store: Store) -> None:
    """Rewrites the record, if any version still holds what its owner has taken down.

    `finish_erasure` then deletes the photos' files.
    """
    seen, candidates = store.snapshot().manifest, _candidates(store)
    if not len(candidates):
        return
    reports = relation("taken_down_reports", submissions=candidates)
    exposed = relation("exposed_versions", submissions=candidates, taken_down=reports)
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
            _with_values(rows.filter(is_obscured), _NO_PLACE),
            _with_values(gone, emptied),
        ]
    )
    tables = tables_keeping(store, staying, gone)
    store.commit(tables, replacing=tables, unchanged=dict.fromkeys(tables, seen))


def _candidates(store: Store) -> pa.Table:
    """All versions of the reports that were ever withdrawn or hidden, and of their exports."""
    columns = ["report", "platform"]
    found = pa.concat_tables(
        [
            store.read(SUBMISSIONS, columns, among=("rejection", [Reason.WITHDRAWN.value])),
            store.read(SUBMISSIONS, columns, among=("geoprivacy", ["private", "obscured"])),
        ]
    )
    reports = found.filter(pc.field("platform").isin(WITH_ACCOUNTS))["report"]
    creations = store.read(SUBMISSIONS, ["version_of"], among=("report", reports))["version_of"]
    exports = store.read(SUBMISSIONS, ["report"], among=("version_of", creations))["report"]
    return whole_reports(store, pa.chunked_array([*reports.chunks, *exports.chunks], pa.int64()))


def _with_values(rows: pa.Table, values: dict[str, Any]) -> pa.Table:
    typed = {name: pa.scalar(value, rows.schema.field(name).type) for name, value in values.items()}
    return with_columns(rows, **typed) if len(rows) else rows
