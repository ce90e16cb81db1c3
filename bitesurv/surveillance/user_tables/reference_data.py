"""Reads the regions and the user's tables, which a night stores besides its reports.

What the user does not give is kept from the store, or else has a bundled default.
"""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import DISEASES, REFERENCE, REGIONS, TAXA, USER_TABLES
from bitesurv.store.record.table import RecordTable
from bitesurv.surveillance.regions.gazetteer import Gazetteer
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.user_tables import region_tables
from bitesurv.surveillance.user_tables.cases import read_cases
from bitesurv.surveillance.user_tables.table_reader import TableReader
from bitesurv.surveillance.user_tables.taxon_tables import read_diseases, read_taxa
from bitesurv.surveillance.user_tables.temperatures import read_temperatures
from bitesurv.surveillance.user_tables.traps import read_traps
from bitesurv.surveillance.workspace import taxonomy_with
from bitesurv.taxonomy import Diseases, Taxonomy, identify

WORLD = Path("world")
"""Giving this in place of a file of regions returns a store to the bundled regions."""

READERS = {
    "temperatures": read_temperatures,
    "effort": region_tables.read_effort,
    "cases": read_cases,
    "populations": region_tables.read_populations,
    "pathogens": region_tables.read_pathogens,
    "ranges": region_tables.read_ranges,
    "traps": read_traps,
}


def read_reference(
    settings: Settings,
    regions: Path | None,
    store: Store | None = None,
    notify: Callable[[str], object] = lambda note: None,
    summarise: Callable[[str], object] = lambda line: None,
) -> dict[RecordTable, pa.Table]:
    """Reads the regions and the user's tables, and returns those that differ from the store's.

    The store keeps its regions and each of its tables until they are given again or removed.
    `notify` receives notes for the user, and `summarise` is told how each file was read.
    Raises `InputError` for a fault in any file.
    """
    wanted = settings.surveillance
    stored = {
        table: store.read(table, table.schema.names) if store else table.schema.empty_table()
        for table in REFERENCE
    }
    paths = {table: getattr(wanted.tables, table.name) for table in (TAXA, DISEASES, *USER_TABLES)}
    kept = [table for table, path in paths.items() if path is None and len(stored[table])]
    tables = {table: stored[table] if table in kept else table.rows([]) for table in paths}

    tables[REGIONS], summary = _read_regions(regions, settings, stored[REGIONS])
    if summary:
        summarise(summary)
    if source := wanted.tables.source(TAXA.name):
        tables[TAXA] = read_taxa(source, settings.intake, summarise)
    taxonomy = taxonomy_with(tables[TAXA])
    if source := wanted.tables.source(DISEASES.name):
        tables[DISEASES] = read_diseases(source, settings.intake, taxonomy, summarise)
    _check_taxa_in_settings(settings, taxonomy)
    if unlisted := sorted(set(tables[DISEASES]["taxon"].to_pylist()) - taxonomy.taxa.keys()):
        notify(f"The diseases name {unlisted[0]!r}, which counts once it is in the table of taxa.")
    diseases = Diseases(tables[DISEASES].to_pylist(), taxonomy)
    gazetteer = Gazetteer(tables[REGIONS], wanted.regions)
    reader = TableReader(gazetteer, diseases, settings.intake, notify, summarise)
    for table in USER_TABLES:
        if source := wanted.tables.source(table.name):
            tables[table] = READERS[table.name](reader, source)
        elif table in kept and (unknown := gazetteer.unknown_regions(stored[table]["region"])):
            raise InputError(
                f"The store's table of {table.name} names {unknown[0]!r}, which is none of this "
                f"run's regions. Under [surveillance.tables], give `{table.name}` again, or remove "
                f"it with `{table.name} = false`."
            )
    if kept:
        notify(f"Using the tables of an earlier run: {', '.join(table.name for table in kept)}.")
    return {table: rows for table, rows in tables.items() if not rows.equals(stored[table])}


def current_taxonomy(settings: Settings, store: Store | None) -> Taxonomy:
    """Returns the bundled taxonomy, extended by the user's table of taxa.

    That table is the file that the settings name or, if they leave it unset, the store's copy.
    """
    tables = settings.surveillance.tables
    if tables.taxa is None and store:
        return taxonomy_with(store.read(TAXA))
    source = tables.source(TAXA.name)
    return taxonomy_with(read_taxa(source, settings.intake) if source else TAXA.rows([]))


def _check_taxa_in_settings(settings: Settings, taxonomy: Taxonomy) -> None:
    """Raises `InputError` if the settings watch or cover a taxon that the taxonomy lacks."""
    covers = {f"surveillance.covers.{key}": names for key, names in settings.surveillance.covers}
    for setting, names in {"alerts.watched_taxa": settings.alerts.watched_taxa, **covers}.items():
        for name in names or ():
            if not (found := identify(name, taxonomy)).taxon or (found.problem and found.label):
                raise InputError(f"{setting}: {name!r} is not in the table of taxa.")


def _read_regions(
    given: Path | None, settings: Settings, stored: pa.Table
) -> tuple[pa.Table, str | None]:
    """Returns the regions to use and, if they come from a user's file, a line on how it was read.

    The `given` file comes first, then the settings' file, the `stored` regions and the bundled
    ones.
    """
    path = given or settings.surveillance.regions.file
    if path is None:
        return stored if len(stored) else world_regions(), None
    if path == WORLD and not path.exists():
        return world_regions(), None
    if settings.surveillance.regions.h3_resolution is not None:
        raise InputError(f"Choose either the regions in {path} or `h3_resolution`, not both.")
    # This is imported here because GeoPandas loads slowly.
    from bitesurv.surveillance.regions.boundaries import read_boundaries

    boundaries = read_boundaries(path, settings.surveillance.regions)
    return boundaries.regions, boundaries.summary
