"""Writes an extract as a folder with a Parquet file for each table. A table with outlines or
coordinates becomes GeoParquet."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bitesurv.extract.disclosure import DisclosedTables
from bitesurv.extract.geometry import GEOMETRY, has_points, with_geometry
from bitesurv.extract.output import MARK, require_folder, require_replaceable
from bitesurv.sql_graph.relations import PUBLISHED, Relation


def check_output(out: Path) -> list[Path]:
    """Returns the files of an earlier extract in `out`. Raises `InputError` if `out` is a file, or
    if a table would replace a file that is not from an earlier extract."""
    require_folder(out)
    return require_replaceable((out / f"{table}.parquet" for table in PUBLISHED), _is_extract)


def write(tables: DisclosedTables, folder: Path) -> list[str]:
    """Writes each table to a file in `folder`, and returns lines for the terminal."""
    folder.mkdir()
    for table, columns in tables.comments.items():
        rows = with_geometry(tables.batches(f"from shown_{table}", table))
        metadata = {MARK: str(tables.detail), "description": Relation.named(table).comment}
        if GEOMETRY in rows.schema.names:
            metadata["geo"] = _geoparquet_metadata(
                ["Point"] if has_points(columns) else ["Polygon", "MultiPolygon"]
            )
        # Floating-point values seldom repeat, so a dictionary of them would only take time.
        repeating = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
        schema, path = rows.schema.with_metadata(metadata), folder / f"{table}.parquet"
        with pq.ParquetWriter(path, schema, use_dictionary=repeating) as writer:
            for batch in rows:
                writer.write_batch(batch)
    return [f"Tables: {len(tables.comments)}"]


def _geoparquet_metadata(kinds: list[str]) -> str:
    """Returns the JSON that marks a file as GeoParquet. It names no `crs`, which in GeoParquet
    means longitude and latitude on WGS 84."""
    columns = {GEOMETRY: {"encoding": "WKB", "geometry_types": kinds}}
    return json.dumps({"version": "1.0.0", "primary_column": GEOMETRY, "columns": columns})


def _is_extract(path: Path) -> bool:
    """Says whether the file is a Parquet file that `bitesurv extract` wrote."""
    try:
        return MARK.encode() in (pq.read_schema(path).metadata or {})
    except (pa.ArrowInvalid, OSError):
        return False
