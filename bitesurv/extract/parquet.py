"""A folder with a Parquet file for each table, which is GeoParquet where there is a geometry."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bitesurv.errors import InputError
from bitesurv.extract.disclosure import Disclosed
from bitesurv.extract.geometry import GEOMETRY, has_points, with_geometry
from bitesurv.extract.output import MARK, require_replaceable
from bitesurv.sql_graph.relations import PUBLISHED, Relation


def check_output(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Parquet needs a folder, with a file for each table.")
    require_replaceable((out / f"{table}.parquet" for table in PUBLISHED), _is_extract)


def write(tables: Disclosed, folder: Path) -> list[str]:
    """Returns lines for the terminal."""
    folder.mkdir()
    for table, columns in tables.comments.items():
        rows = with_geometry(tables.batches(f"from shown_{table}", table))
        metadata = {MARK: str(tables.detail), "description": Relation.named(table).comment}
        if GEOMETRY in rows.schema.names:
            metadata["geo"] = _geo(
                ["Point"] if has_points(columns) else ["Polygon", "MultiPolygon"]
            )
        # Few measures repeat, so a dictionary of them would only take time.
        repeating = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
        schema, path = rows.schema.with_metadata(metadata), folder / f"{table}.parquet"
        with pq.ParquetWriter(path, schema, use_dictionary=repeating) as writer:
            for batch in rows:
                writer.write_batch(batch)
    return [f"Tables: {len(tables.comments)}"]


def _geo(kinds: list[str]) -> str:
    """With no `crs`, GeoParquet means longitude and latitude on WGS 84."""
    columns = {GEOMETRY: {"encoding": "WKB", "geometry_types": kinds}}
    return json.dumps({"version": "1.0.0", "primary_column": GEOMETRY, "columns": columns})


def _is_extract(path: Path) -> bool:
    try:
        return MARK.encode() in (pq.read_schema(path).metadata or {})
    except (pa.ArrowInvalid, OSError):
        return False
