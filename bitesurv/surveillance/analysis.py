"""Loading the record into a workspace, and the Python step that places reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bitesurv.sql_graph.relations import Columns
from bitesurv.store.record.alert_schemas import ALERTING
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import Manifest
from bitesurv.store.record.reference_schemas import REFERENCE, REGIONS, USER_TABLES
from bitesurv.store.record.schemas import REVIEWS, RUNS, SETTINGS, SUBMISSIONS, VERDICTS
from bitesurv.store.record.table import RecordTable
from bitesurv.store.settings import settings_in
from bitesurv.store.upkeep import work_folder
from bitesurv.surveillance.regions.placing import place
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.workspace import Workspace

ANALYSED = (SUBMISSIONS, VERDICTS, REVIEWS, RUNS, SETTINGS, *REFERENCE, *ALERTING)
"""All that the published tables are worked out from."""

# For DuckDB, while it works on each submission's row. Later it leaves room for Python's arrays.
MIN_MEMORY_MB = 1150
MEMORY_BYTES_A_SUBMISSION = 400
LATER_SHARE_OF_MEMORY = 0.6
SMALL_ROWS = 10_000


@dataclass(frozen=True)
class Analysis:
    """A store's whole record, ready to be queried."""

    workspace: Workspace
    database_file: Path
    """Where the published relations are built. Its folder is deleted afterwards."""
    commit: Manifest
    """The commit that was loaded."""


@contextmanager
def analysis_of(
    store: Store, instead: Mapping[RecordTable, pa.Table] | None = None
) -> Iterator[Analysis]:
    """Loads the record within a limit of memory. The tables in `instead` replace the store's."""
    manifest = store.snapshot().manifest
    rows = {table: sum(part.rows for part in manifest.parts(table.name)) for table in ANALYSED}
    megabytes = max(MIN_MEMORY_MB, rows[SUBMISSIONS] * MEMORY_BYTES_A_SUBMISSION // 10**6)
    with work_folder(store.files) as folder, Workspace() as workspace:
        workspace.work_in(database_file := folder / "tables.duckdb")
        workspace.memory.is_small = max(rows.values()) < SMALL_ROWS
        workspace.memory.set(megabytes)
        loaded = load_record(workspace, store, instead=instead)
        workspace.use_up_staged()
        workspace.memory.set(int(LATER_SHARE_OF_MEMORY * megabytes))
        yield Analysis(workspace, database_file, loaded)


def load_record(
    workspace: Workspace,
    store: Store | None,
    tables: Sequence[RecordTable] = ANALYSED,
    instead: Mapping[RecordTable, pa.Table] | None = None,
) -> Manifest:
    """Gives a workspace these tables and the store's settings, all as of one commit.

    The other tables are empty. Those in `instead` replace the store's.
    """
    instead = instead or {}
    wanted = [t for t in ANALYSED if store and t in (*tables, SETTINGS) and t not in instead]
    for table in ANALYSED:
        if table not in wanted:
            rows = instead.get(table, table.stored_schema.empty_table())
            workspace.put(f"record_{table.name}", rows)
    manifest = store.load(workspace, wanted) if store else Manifest()
    if not workspace.value("select count(*) from record_regions"):
        workspace.put(f"record_{REGIONS.name}", world_regions())
    workspace.configure(settings_in(workspace.table("from record_settings")))
    return manifest


def read_condition_notes(_: Workspace) -> dict[str, Columns]:
    return {
        "condition_notes": pyarrow.csv.read_csv(Path(__file__).with_name("skin_conditions.csv"))
    }


def place_reports(workspace: Workspace) -> dict[str, Columns]:
    points = workspace.arrays(
        "select distinct latitude, longitude from reviewed where isfinite(latitude + longitude)"
    )
    named = " union ".join(f"select region from record_{table.name}" for table in USER_TABLES)
    placement = place(
        points["latitude"],
        points["longitude"],
        workspace.table("from record_regions order by region"),
        workspace.settings.surveillance.regions,
        also_cells=workspace.arrays(named)["region"],
    )
    regions = placement.regions
    areas = pc.dictionary_encode(regions["wider_area"].combine_chunks().fill_null("")).indices
    regions = regions.append_column("region_number", pa.array(np.arange(len(regions))))
    placed = {"region_number": placement.row, "snapped_km": placement.snapped_km.round(2)}
    return {
        "region_list": regions.append_column("area_number", areas.cast(pa.int64())),
        "placed_points": points | placed,
    }
