"""Gives point geometries to tables that have latitudes and longitudes but no outlines."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

GEOMETRY = "geometry"

_LITTLE_ENDIAN, _POINT = 1, 1
_WKB_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])


def has_points(columns: Collection[str]) -> bool:
    """Says whether a table with these columns has coordinates but no geometry of its own."""
    return GEOMETRY not in columns and "latitude" in columns and "longitude" in columns


def wkb_points(latitude: np.ndarray, longitude: np.ndarray) -> pa.Array:
    """Returns each place as a point in WKB, or null where a coordinate is missing. The bytes are
    packed here, since Shapely would take twenty times as long."""
    points = np.empty(len(latitude), _WKB_POINT)
    points["order"], points["kind"] = _LITTLE_ENDIAN, _POINT
    points["x"], points["y"] = longitude, latitude
    packed = points.view(f"V{_WKB_POINT.itemsize}")
    is_missing = ~np.isfinite(latitude + longitude)
    return pa.array(packed, pa.binary(_WKB_POINT.itemsize), mask=is_missing).cast(pa.binary())


def with_geometry(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """Adds a column of WKB points to rows that have coordinates. Other rows are left as they
    are."""
    if not has_points(rows.schema.names):
        return rows
    field = pa.field(GEOMETRY, pa.binary())

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            place = (
                batch[name].to_numpy(zero_copy_only=False) for name in ("latitude", "longitude")
            )
            yield batch.append_column(field, wkb_points(*place))

    return pa.RecordBatchReader.from_batches(rows.schema.append(field), batches())
