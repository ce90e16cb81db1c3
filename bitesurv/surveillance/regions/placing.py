"""Finds the region that each point lies in, and repairs and measures regions' polygons."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pyarrow as pa
import shapely

from bitesurv.settings.surveillance import RegionSettings
from bitesurv.store.record.reference_schemas import REGIONS
from bitesurv.surveillance.series import Floats, Ints

KM_A_DEGREE = 111.195

NOWHERE = -1
MIN_REACH_KM = 1.0
LEVELS_UP_TO_WIDER_AREA = 2  # An H3 cell's wider area is then a group of 49 cells.
# Points are snapped in batches, since each one becomes a shapely object.
_SNAPPED_AT_ONCE = 100_000


def repaired_polygon(geometry: shapely.Geometry) -> shapely.Geometry:
    """Returns the geometry as a valid polygon or multipolygon, cut at the antimeridian."""
    pieces = []
    for polygon in _polygons(geometry):
        if _jumps_the_antimeridian(polygon):
            polygon = shapely.transform(polygon, lambda xy: xy + [360, 0] * (xy[:, :1] < 0))
        valid = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        west, _, east, _ = valid.bounds
        if west < -180 or east > 180:
            pieces += [_shifted_and_clipped(valid, turn) for turn in (-360, 0, 360)]
        else:
            pieces.append(valid)
    parts = [part for piece in pieces for part in _polygons(piece)]
    whole = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return whole if whole.is_valid else shapely.union_all(parts)


def area_km2(geometries: np.ndarray) -> Floats:
    """Returns the area of each geometry, by the sinusoidal projection, which keeps areas."""

    def sinusoidal(xy: Floats) -> Floats:
        return np.column_stack([xy[:, 0] * np.cos(np.radians(xy[:, 1])), xy[:, 1]]) * KM_A_DEGREE

    return np.asarray(shapely.area(shapely.transform(geometries, sinusoidal)))


def _polygons(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    """Returns all non-empty polygons in a geometry, however deeply they are nested."""
    if isinstance(geometry, shapely.Polygon):
        return [] if geometry.is_empty else [geometry]
    return [polygon for part in getattr(geometry, "geoms", ()) for polygon in _polygons(part)]


def _jumps_the_antimeridian(polygon: shapely.Polygon) -> bool:
    """Says whether the polygon's outline leaps between longitudes near 180 and near -180."""
    steps = np.abs(np.diff(shapely.get_coordinates(polygon.exterior)[:, 0]))
    # An edge of a whole 360 degrees is no leap: it runs along a pole.
    return bool(((steps > 180) & (steps < 359.999)).any())


def _shifted_and_clipped(geometry: shapely.Geometry, degrees: int) -> shapely.Geometry:
    """Shifts a geometry east by `degrees`, and returns the part that is then within ±180."""
    shifted = shapely.transform(geometry, lambda xy: xy + np.array([degrees, 0]))
    return shifted.intersection(shapely.box(-180, -90, 180, 90))


@dataclass(frozen=True)
class Placement:
    """The regions, and which of them each point was put in."""

    regions: pa.Table
    row: Ints
    """Each point's row in `regions`, or `NOWHERE`."""
    snapped_km: Floats
    """How far outside its region each point lies."""

    @property
    def names(self) -> pa.ChunkedArray:
        """The name of each point's region, or null for a point that has none."""
        return self.regions["region"].take(pa.array(self.row, mask=self.row == NOWHERE))


def place_points(
    latitude: Floats,
    longitude: Floats,
    regions: pa.Table,
    settings: RegionSettings,
    also_cells: Iterable[str] = (),
) -> Placement:
    """Finds the region of each point.

    A point just outside all regions joins the nearest. If the settings choose H3 cells, `regions`
    is not used. The regions are then the cells that hold a point, and those in `also_cells`.
    """
    if settings.h3_resolution is not None:
        return _place_in_hexagons(latitude, longitude, settings.h3_resolution, also_cells)
    shapes = shapely.from_wkb(regions["geometry"])
    areas = regions["area_km2"].to_numpy()
    row, snapped_km = (
        _containing_shapes(latitude, longitude, shapes, areas),
        np.zeros(len(latitude)),
    )

    reach = np.minimum(settings.snap_km, np.maximum(np.sqrt(areas / np.pi), MIN_REACH_KM))
    all_outside = np.flatnonzero(row == NOWHERE)
    for start in range(0, len(all_outside), _SNAPPED_AT_ONCE):
        outside = all_outside[start : start + _SNAPPED_AT_ONCE]
        point, shape, km = _nearby_shapes(
            latitude[outside], longitude[outside], shapes, settings.snap_km
        )
        point, shape, km = (column[km <= reach[shape]] for column in (point, shape, km))
        best = _least_of_each(point, km)
        row[outside[point[best]]] = shape[best]
        snapped_km[outside[point[best]]] = km[best]
    return Placement(regions, row, snapped_km)


def _containing_shapes(
    latitude: Floats, longitude: Floats, shapes: np.ndarray, areas: Floats
) -> Ints:
    """Returns the index of the shape that holds each point, or `NOWHERE`.

    On a border or in an overlap, the smaller shape wins.
    """
    order = np.argsort(longitude)
    x, y, row = longitude[order], latitude[order], np.full(len(order), NOWHERE)
    west, south, east, north = shapely.bounds(shapes).T
    first, after = np.searchsorted(x, west), np.searchsorted(x, east, "right")
    by_area = np.argsort(areas, kind="stable")
    for shape in by_area[(first < after)[by_area]]:
        strip = slice(first[shape], after[shape])
        in_box = (y[strip] >= south[shape]) & (y[strip] <= north[shape])
        tried = first[shape] + np.flatnonzero(in_box)
        tried = tried[row[order[tried]] == NOWHERE]
        row[order[tried[shapely.intersects_xy(shapes[shape], x[tried], y[tried])]]] = shape
    return row


def _least_of_each(group: Ints, values: Floats) -> Ints:
    """Returns the index of the smallest value in each group."""
    order = np.lexsort((values, group))
    return order[np.unique(group[order], return_index=True)[1]]


def _nearby_shapes(
    latitude: Floats, longitude: Floats, shapes: np.ndarray, km: float
) -> tuple[Ints, Ints, Floats]:
    """Returns the pairs of a point and a shape that may be within `km`, and their distances."""
    tree = shapely.STRtree(shapes)
    squeeze = np.maximum(np.cos(np.radians(latitude)), 0.05)
    degrees = km / KM_A_DEGREE / squeeze
    # A point near the antimeridian is also tried 360 degrees away, to find shapes on the far side.
    edge = np.flatnonzero(np.abs(longitude) + degrees > 180)
    source = np.concatenate([np.arange(len(latitude)), edge])
    x = np.concatenate([longitude, longitude[edge] - 360 * np.sign(longitude[edge])])
    points = shapely.points(x, latitude[source])
    tried, shape = tree.query(points, predicate="dwithin", distance=degrees[source])
    ends = shapely.get_coordinates(shapely.shortest_line(points[tried], shapes[shape]))
    east, north = (ends[1::2] - ends[::2]).T
    return source[tried], shape, np.hypot(east * squeeze[source[tried]], north) * KM_A_DEGREE


def _place_in_hexagons(
    latitude: Floats, longitude: Floats, resolution: int, also_cells: Iterable[str]
) -> Placement:
    """Puts each point in its H3 cell, and makes regions of those cells and of `also_cells`."""
    import h3
    from h3.api.basic_int import latlng_to_cell

    numbers = map(latlng_to_cell, latitude, longitude, repeat(resolution))
    occupied, of_point = np.unique(np.fromiter(numbers, np.int64), return_inverse=True)
    with_points = list(map(h3.int_to_str, occupied.tolist()))
    cells = sorted({*with_points, *also_cells})
    rings = ([(x, y) for y, x in h3.cell_to_boundary(cell)] for cell in cells)
    shapes = np.array([repaired_polygon(shapely.Polygon(ring)) for ring in rings], object)
    regions = REGIONS.rows(
        {
            "region": cell,
            "name": cell,
            "wider_area": h3.cell_to_parent(cell, max(0, resolution - LEVELS_UP_TO_WIDER_AREA)),
            "latitude": h3.cell_to_latlng(cell)[0],
            "longitude": h3.cell_to_latlng(cell)[1],
            "area_km2": area,
            "bundled": False,
            "geometry": shape.wkb,
        }
        for cell, shape, area in zip(cells, shapes, area_km2(shapes), strict=True)
    )
    row = np.searchsorted(np.array(cells, str), np.array(with_points, str))[of_point]
    return Placement(regions, row, np.zeros(len(row)))
