"""What the night commits to the record besides photos."""

from pathlib import Path

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.store.record import Store
from bitesurv.store.table import RecordTable
from bitesurv.surveillance.reference.bundled import default_diseases
from bitesurv.surveillance.reference.diseases import read_diseases
from bitesurv.surveillance.reference.gazetteer import Gazetteer
from bitesurv.surveillance.reference.tables import TableReader
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.schemas import DISEASES, REGIONS, USER_TABLES

WORLD = Path("world")
"""Given in place of a file, it returns a store to the bundled regions."""


def read_reference(
    settings: Settings, regions: Path | None, store: Store | None = None
) -> dict[RecordTable, pa.Table]:
    """The tables that differ from the store's. Raises `InputError` for a fault in any file.

    Without a regions file the store keeps the regions that it has. The other tables follow the
    settings, so one that is no longer named there is emptied.
    """
    wanted = settings.surveillance

    def stored(table: RecordTable) -> pa.Table:
        return store.read(table, table.schema.names) if store else table.schema.empty_table()

    boundaries = _regions(regions or wanted.regions.file, settings, stored(REGIONS))
    path = wanted.tables.diseases
    diseases = read_diseases(path, settings.intake) if path else default_diseases()
    known = set(diseases["disease"].to_pylist())
    reader = TableReader(Gazetteer(boundaries, wanted.regions), known, settings.intake)

    tables = {REGIONS: boundaries, DISEASES: diseases}
    for table in USER_TABLES:
        path = getattr(wanted.tables, table.name)
        tables[table] = getattr(reader, table.name)(path) if path else table.schema.empty_table()
    return {table: rows for table, rows in tables.items() if not rows.equals(stored(table))}


def _regions(path: Path | None, settings: Settings, stored: pa.Table) -> pa.Table:
    if path is None:
        return stored if len(stored) else world_regions()
    if path == WORLD and not path.exists():
        return world_regions()
    if settings.surveillance.regions.h3_resolution is not None:
        raise InputError(f"Choose either the regions in {path} or `h3_resolution`, not both.")
    from bitesurv.surveillance.regions.boundaries import read_boundaries  # GeoPandas loads slowly

    return read_boundaries(path, settings.surveillance.regions)
