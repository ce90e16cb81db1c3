"""Loads a store's record into a workspace, where the published tables are built from it.

Two of the Python steps in `sql/graph.toml` are here too. One puts reports in regions, and the other
reads the notes on skin conditions.
"""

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
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.workspace import Workspace

ANALYSED_TABLES = (SUBMISSIONS, VERDICTS, REVIEWS, RUNS, SETTINGS, *REFERENCE, *ALERTING)
"""The published tables are worked out from these tables of the record."""

# These limit DuckDB's memory. It needs most while it works on a row for each submission. After that
# it gets only a share of the limit, which leaves room for Python's arrays.
MIN_MEMORY_MB = 1150
MEMORY_BYTES_A_SUBMISSION = 400
LATER_SHARE_OF_MEMORY = 0.6
SMALL_ROWS = 10_000  # A store whose tables all have fewer rows is worked on by one thread.


@dataclass(frozen=True)
class Analysis:
    """A store's whole record, ready to be queried."""

    workspace: Workspace
    database_file: Path
    """The published tables are built in this file. Its folder is deleted afterwards."""
    commit: Manifest
    """The commit that was loaded."""


@contextmanager
def analysis_of(
    store: Store, instead: Mapping[RecordTable, pa.Table] | None = None
) -> Iterator[Analysis]:
    """Yields the store's record, loaded into a workspace whose memory is limited.

    The tables in `instead` are used in place of the store's.
    """
    manifest = store.snapshot().manifest
    rows = {
        table: sum(part.rows for part in manifest.parts(table.name)) for table in ANALYSED_TABLES
    }
    megabytes = max(MIN_MEMORY_MB, rows[SUBMISSIONS] * MEMORY_BYTES_A_SUBMISSION // 10**6)
    with work_folder(store.files) as folder, Workspace() as workspace:
        workspace.work_in(database_file := folder / "tables.duckdb")
        workspace.memory.is_small = max(rows.values()) < SMALL_ROWS
        workspace.memory.set(megabytes)
        loaded = load_record(workspace, store, instead=instead)
        workspace.build_readers_and_drop_staged()
        workspace.memory.set(int(LATER_SHARE_OF_MEMORY * megabytes))
        yield Analysis(workspace, database_file, loaded)


def load_record(
    workspace: Workspace,
    store: Store | None,
    tables: Sequence[RecordTable] = ANALYSED_TABLES,
    instead: Mapping[RecordTable, pa.Table] | None = None,
) -> Manifest:
    """Loads these tables and the store's settings into a workspace, all as of one commit.

    The record's other tables are left empty, and those in `instead` are used in place of the
    store's. Returns the manifest of the commit that was loaded.
    """
    instead = instead or {}
    wanted = [t for t in ANALYSED_TABLES if store and t in (*tables, SETTINGS) and t not in instead]
    for table in ANALYSED_TABLES:
        if table not in wanted:
            rows = instead.get(table, table.stored_schema.empty_table())
            workspace.put(f"record_{table.name}", rows)
    manifest = store.load(workspace, wanted) if store else Manifest()
    if not workspace.value("select count(*) from record_regions"):
        workspace.put(f"record_{REGIONS.name}", world_regions())
    workspace.configure(settings_in(workspace.table("from record_settings")))
    return manifest


def read_condition_notes(_: Workspace) -> dict[str, Columns]:
    """Builds the relation `condition_notes`: general information on each skin condition."""
    return {
        "condition_notes": pyarrow.csv.read_csv(Path(__file__).with_name("skin_conditions.csv"))
    }


def place_reports(workspace: Workspace) -> dict[str, Columns]:
    """Finds the region that each report's coordinates lie in.

    It builds the relations `placed_points`, with a row for each distinct point, and `region_list`,
    which numbers the regions and their wider areas.
    """
    points = workspace.arrays(
        "select distinct latitude, longitude from reviewed where isfinite(latitude + longitude)"
    )
    regions_in_user_tables = " union ".join(
        f"select region from record_{table.name}" for table in USER_TABLES
    )
    placement = place_points(
        points["latitude"],
        points["longitude"],
        workspace.table("from record_regions order by region"),
        workspace.settings.surveillance.regions,
        also_cells=workspace.arrays(regions_in_user_tables)["region"],
    )
    regions = placement.regions
    areas = pc.dictionary_encode(regions["wider_area"].combine_chunks().fill_null("")).indices
    regions = regions.append_column("region_number", pa.array(np.arange(len(regions))))
    placed = {"region_number": placement.row, "snapped_km": placement.snapped_km.round(2)}
    return {
        "region_list": regions.append_column("area_number", areas.cast(pa.int64())),
        "placed_points": points | placed,
    }
