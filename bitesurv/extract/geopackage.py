"""Writes an extract as a GeoPackage, which QGIS opens as a coloured map. It has four layers, and
the other tables beside them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from bitesurv.errors import InputError
from bitesurv.extract.disclosure import DisclosedTables, query_named
from bitesurv.extract.geometry import GEOMETRY, has_points, with_geometry
from bitesurv.extract.output import MARK, require_replaceable
from bitesurv.extract.styles import STYLES_TABLE, layer_styles, quoted_column
from bitesurv.sql_graph.database import quoted
from bitesurv.sql_graph.relations import PUBLISHED, Relation
from bitesurv.store.record.rows import with_columns

# These tables are left out, since they are of no use on a map.
_TABLES_OF_PHOTOS = ("photos", "predictions", "skin_conditions", "review_requests")
_RISK_COLUMNS = ("level", "score", "score_low", "score_high")


def check_output(out: Path) -> None:
    """Raises `InputError` unless a GeoPackage can safely be written at `out`."""
    if out.suffix.lower() != ".gpkg":
        raise InputError(f"The name of a GeoPackage must end in .gpkg, and {out} does not.")
    # SQLite would apply the old file's write-ahead log to the new file.
    if Path(f"{out}-wal").exists():
        raise InputError(f"{out} is open in a program such as QGIS. Close it there first.")
    require_replaceable([out], _is_extract)


def write(tables: DisclosedTables, path: Path) -> list[str]:
    """Writes the GeoPackage to `path`, and returns lines for the terminal."""
    database = tables.database
    database.execute(query_named("geopackage"))
    database.register(
        "drawn_regions", _as_multipolygons(database.table("mapped_regions").to_arrow_table())
    )
    diseases = _first_column(
        tables, "select disease from latest_risk group by 1 order by count(score) desc, 1"
    )
    species = _first_column(
        tables, "select species from shown_distribution group by 1 order by sum(records) desc, 1"
    )
    layers = {
        "regions": _regions_with_risk(diseases),
        "distribution": "select shown_distribution.*, geometry from shown_distribution "
        "join drawn_regions using (region) order by species, region",
    }
    layers |= {
        table: f"select {_flat_columns(tables, table)} from shown_{table}"
        for table in ("hotspots", "encounters", *tables.comments)
        if table not in (*layers, *_TABLES_OF_PHOTOS)
    }
    for table, query in layers.items():
        rows = tables.batches(query, table)
        kind = "Point" if has_points(rows.schema.names) else "MultiPolygon"
        _write_layer(path, table, with_geometry(rows), kind, str(tables.detail))
    pyogrio.write_arrow(layer_styles(diseases, species), path, STYLES_TABLE)
    return [f"Layers and tables: {len(layers)}"]


def _write_layer(path: Path, name: str, rows: pa.RecordBatchReader, kind: str, note: str) -> None:
    """Adds rows to the GeoPackage: as a layer if they have a geometry, or else as a plain table."""
    failures: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        """Yields the rows, and keeps any error for later, since GDAL would drop its cause."""
        try:
            yield from rows
        except BaseException as error:
            failures.append(error)

    spatial = {"geometry_name": GEOMETRY, "geometry_type": kind, "crs": "EPSG:4326"}
    try:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(rows.schema, batches()),
            path,
            name,
            "GPKG",
            dataset_metadata={MARK: note},
            # A GDAL before 3.7 warns about any later version of the format.
            dataset_options={"VERSION": "1.3"},
            layer_options={"DESCRIPTION": Relation.named(name).comment},
            **spatial if GEOMETRY in rows.schema.names else {},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"GDAL could not write the layer {name}: {error}") from error
    if failures:
        raise failures[0]


def _as_multipolygons(regions: pa.Table) -> pa.Table:
    """Returns the regions with every outline as a multipolygon. QGIS would show a mix of polygons
    and multipolygons as two layers."""
    parts, region = shapely.get_parts(shapely.from_wkb(regions[GEOMETRY]), return_index=True)
    outlines = shapely.to_wkb(shapely.multipolygons(parts, indices=region)) if len(parts) else []
    return with_columns(regions, geometry=pa.array(outlines, pa.binary()))


def _regions_with_risk(diseases: list[str]) -> str:
    """Returns the query for the layer of regions with their latest risk. Each disease has columns
    of its own, so that a region is drawn once."""
    columns = "".join(
        f", any_value({column}) filter (disease = {quoted(disease)}) as "
        + quoted_column(f"{disease}_{column}")
        for disease in diseases
        for column in _RISK_COLUMNS
    )
    latest = f"select region, any_value(period_start) as period_start{columns} from latest_risk"
    return f"from drawn_regions left join ({latest} group by region) using (region) order by region"


def _flat_columns(tables: DisclosedTables, table: str) -> str:
    """Returns the SQL that selects a table's columns in types that a GeoPackage has. Lists and
    other nested values become JSON, and times get their zone."""
    columns = []
    for name, kind, *_ in tables.database.execute(f"describe shown_{table}").fetchall():
        value = quoted_column(name)
        if kind.endswith(("]", ")")):
            value = f"to_json({value})::text"
        elif kind == "TIMESTAMP":
            value = f"make_timestamptz(epoch_us({value}))"
        columns.append(f"{value} as {quoted_column(name)}")
    return ", ".join(columns)


def _first_column(tables: DisclosedTables, query: str) -> list[str]:
    """Returns the values of a query that has one column."""
    return [name for (name,) in tables.database.execute(query).fetchall()]


def _is_extract(path: Path) -> bool:
    """Says whether the file is a GeoPackage that `bitesurv extract` wrote, and in which nobody has
    since saved a layer or a project of their own."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as package:
            notes = package.execute("select metadata from gpkg_metadata").fetchall()
            tables = package.execute(
                "select name from sqlite_master where type = 'table'"
            ).fetchall()
    except sqlite3.DatabaseError:
        return False
    own = {name for (name,) in tables if not name.startswith(("gpkg_", "rtree_", "sqlite_"))}
    return any(MARK in note for (note,) in notes) and own <= {*PUBLISHED, STYLES_TABLE}
