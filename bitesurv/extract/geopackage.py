"""A GeoPackage that QGIS opens as a coloured map: four layers, and the other tables beside them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from bitesurv.errors import InputError
from bitesurv.extract.disclosure import Disclosed, query_named
from bitesurv.extract.geometry import GEOMETRY, has_points, with_geometry
from bitesurv.extract.output import MARK, require_replaceable
from bitesurv.extract.styles import STYLES, column_name, layer_styles
from bitesurv.sql_graph.database import quoted
from bitesurv.sql_graph.relations import PUBLISHED, Relation
from bitesurv.store.record.rows import with_columns

_BY_PHOTO = ("photos", "predictions", "skin_conditions", "review_requests")  # of no use on a map
_OF_LATEST_RISK = ("level", "score", "score_low", "score_high")


def check_output(out: Path) -> None:
    if out.suffix.lower() != ".gpkg":
        raise InputError(f"The name of a GeoPackage must end in .gpkg, and {out} does not.")
    if Path(f"{out}-wal").exists():  # SQLite would apply that log to the new file
        raise InputError(f"{out} is open in a program such as QGIS. Close it there first.")
    require_replaceable([out], _is_extract)


def write(tables: Disclosed, path: Path) -> list[str]:
    """Returns lines for the terminal."""
    database = tables.database
    database.execute(query_named("geopackage"))
    database.register(
        "drawn_regions", _as_multipolygons(database.table("mapped_regions").to_arrow_table())
    )
    diseases = _names(
        tables, "select disease from latest_risk group by 1 order by count(score) desc, 1"
    )
    species = _names(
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
        if table not in (*layers, *_BY_PHOTO)
    }
    for table, query in layers.items():
        rows = tables.batches(query, table)
        kind = "Point" if has_points(rows.schema.names) else "MultiPolygon"
        _write_layer(path, table, with_geometry(rows), kind, str(tables.detail))
    pyogrio.write_arrow(layer_styles(diseases, species), path, STYLES)
    return [f"Layers and tables: {len(layers)}"]


def _write_layer(path: Path, name: str, rows: pa.RecordBatchReader, kind: str, note: str) -> None:
    failures: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from rows
        except BaseException as error:  # GDAL would report it without its cause
            failures.append(error)

    spatial = {"geometry_name": GEOMETRY, "geometry_type": kind, "crs": "EPSG:4326"}
    try:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(rows.schema, batches()),
            path,
            name,
            "GPKG",
            dataset_metadata={MARK: note},
            dataset_options={"VERSION": "1.3"},  # a GDAL before 3.7 warns of a later one
            layer_options={"DESCRIPTION": Relation.named(name).comment},
            **spatial if GEOMETRY in rows.schema.names else {},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"GDAL could not write the layer {name}: {error}") from error
    if failures:
        raise failures[0]


def _as_multipolygons(regions: pa.Table) -> pa.Table:
    """QGIS would show a layer of mixed kinds as two."""
    parts, region = shapely.get_parts(shapely.from_wkb(regions[GEOMETRY]), return_index=True)
    outlines = shapely.to_wkb(shapely.multipolygons(parts, indices=region)) if len(parts) else []
    return with_columns(regions, geometry=pa.array(outlines, pa.binary()))


def _regions_with_risk(diseases: list[str]) -> str:
    """Each disease has columns of its own, so that a region is drawn once."""
    columns = "".join(
        f", any_value({column}) filter (disease = {quoted(disease)}) as "
        + column_name(f"{disease}_{column}")
        for disease in diseases
        for column in _OF_LATEST_RISK
    )
    latest = f"select region, any_value(period_start) as period_start{columns} from latest_risk"
    return f"from drawn_regions left join ({latest} group by region) using (region) order by region"


def _flat_columns(tables: Disclosed, table: str) -> str:
    """A GeoPackage has no lists, so they become JSON. Times get their zone."""
    columns = []
    for name, kind, *_ in tables.database.execute(f"describe shown_{table}").fetchall():
        value = column_name(name)
        if kind.endswith(("]", ")")):
            value = f"to_json({value})::text"
        elif kind == "TIMESTAMP":
            value = f"make_timestamptz(epoch_us({value}))"
        columns.append(f"{value} as {column_name(name)}")
    return ", ".join(columns)


def _names(tables: Disclosed, query: str) -> list[str]:
    return [name for (name,) in tables.database.execute(query).fetchall()]


def _is_extract(path: Path) -> bool:
    """Not once someone has saved a layer or a project of their own in it."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as package:
            notes = package.execute("select metadata from gpkg_metadata").fetchall()
            tables = package.execute(
                "select name from sqlite_master where type = 'table'"
            ).fetchall()
    except sqlite3.DatabaseError:
        return False
    own = {name for (name,) in tables if not name.startswith(("gpkg_", "rtree_", "sqlite_"))}
    return any(MARK in note for (note,) in notes) and own <= {*PUBLISHED, STYLES}
