"""Turns a workspace back to what the store knew at an earlier time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.surveillance.workspace import Workspace

# For each table of the record that grows, this is the column that says when a row arrived.
ARRIVAL_COLUMNS = {
    "record_submissions": "received_at",
    "record_reviews": "reviewed_at",
    "record_runs": "finished_at",
}
# These say where a point lies and which dates are typing errors, which time does not change.
TIMELESS = ("region_list", "placed_points", "series_starts")

_UNCHANGING_ENCOUNTERS = """
    select encounters.*, received_at
    from encounters
    join (
        select submission_id as encounter_id, min(received_at) as received_at
        from record_submissions
        anti join changing_reports using (report)
        group by submission_id
    ) using (encounter_id)
"""


@dataclass(frozen=True)
class Past:
    """A store's rows with their times of arrival.

    Most reports give the same encounter ever since they arrived, so it is worked out only once.
    """

    workspace: Workspace
    unchanging_encounters: pa.Table
    growing: dict[str, pa.Table]
    """The tables of `ARRIVAL_COLUMNS`. Of the submissions it has only the changing reports'."""
    _rows_put: dict[str, int] = field(default_factory=dict)

    def go_to(self, cutoff: datetime) -> None:
        """Leaves in the workspace only the encounters, reviews and runs from before this time."""

        def arrived(rows: pa.Table, column: str) -> pa.Table:
            return rows.filter((pc.field(column) < cutoff) | pc.field(column).is_null())

        self.workspace.invalidate("encounters")
        for name, rows in self.growing.items():
            known = arrived(rows, ARRIVAL_COLUMNS[name])
            if len(known) != self._rows_put.get(name):
                self.workspace.put(name, known)
                self._rows_put[name] = len(known)
        unchanging = arrived(self.unchanging_encounters, "received_at").drop_columns("received_at")
        changing = self.workspace.table("from encounters")
        self.workspace.put("encounters", pa.concat_tables([unchanging, changing]))


@contextmanager
def past_of(workspace: Workspace) -> Iterator[Past]:
    """Yields the past of the workspace's record. Afterwards it holds the whole record again."""
    # DuckDB would otherwise spend a quarter of the time compressing tables that are soon dropped.
    workspace.database.execute("set checkpoint_threshold = '1TB'")
    whole = {name: workspace.table(f"from {name}") for name in (*ARRIVAL_COLUMNS, *TIMELESS)}
    changing = workspace.table("from record_submissions semi join changing_reports using (report)")
    growing = {name: whole[name] for name in ARRIVAL_COLUMNS} | {"record_submissions": changing}
    past = Past(workspace, workspace.table(_UNCHANGING_ENCOUNTERS), growing)
    workspace.invalidate()
    for name in TIMELESS:
        workspace.put(name, whole[name])
    yield past
    workspace.invalidate()
    for name in ARRIVAL_COLUMNS:
        workspace.put(name, whole[name])
