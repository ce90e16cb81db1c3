"""Finds the H3 cell (a small hexagon) of each recent report, for the `hotspots` table."""

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.regions.towns import nearest_towns
from bitesurv.surveillance.workspace import Workspace


def place_in_cells(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `point_cells`: each recent point's H3 cell, with its centre and town."""
    from h3.api import basic_int as h3

    resolution = workspace.settings.surveillance.hotspots.h3_resolution
    points = workspace.table(
        "select distinct latitude, longitude from recent_finds "
        "where age < 7 * getvariable('hotspots').weeks"
    )
    pairs = zip(points["latitude"].to_pylist(), points["longitude"].to_pylist(), strict=True)
    cell_of_point = pa.array([h3.latlng_to_cell(*pair, resolution) for pair in pairs], pa.uint64())
    encoded = cell_of_point.dictionary_encode()
    cells = encoded.dictionary.to_pylist()
    north, east = np.reshape(list(map(h3.cell_to_latlng, cells)), (-1, 2)).T
    cell_columns = {
        "cell": pa.array(map(h3.int_to_str, cells), pa.string()),
        "centre_latitude": pa.array(north),
        "centre_longitude": pa.array(east),
        **nearest_towns(north, east),
    }
    for name, values in cell_columns.items():
        points = points.append_column(name, values.take(encoded.indices))
    radius_m = h3.average_hexagon_edge_length(resolution, "m")
    return {"point_cells": points.append_column("radius_m", pa.repeat(radius_m, len(points)))}
