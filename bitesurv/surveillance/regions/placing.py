"""Which region a point is in."""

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
LEVELS_UP_TO_WIDER_AREA = 2  # 49 cells
_SNAPPED_AT_ONCE = 100_000  # each becomes a shapely object


def repaired(geometry: shapely.Geometry) -> shapely.Geometry:
    """A valid polygon or multipolygon, cut where it crosses the antimeridian."""
    pieces = []
    for polygon in _polygons(geometry):
        if _jumps_the_antimeridian(polygon):
            polygon = shapely.transform(polygon, lambda xy: xy + [360, 0] * (xy[:, :1] < 0))
        valid = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        west, _, east, _ = valid.bounds
        if west < -180 or east > 180:
            pieces += [_in_view(valid, turn) for turn in (-360, 0, 360)]
        else:
            pieces.append(valid)
    parts = [part for piece in pieces for part in _polygons(piece)]
    whole = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return whole if whole.is_valid else shapely.union_all(parts)


def area_km2(geometries: np.ndarray) -> Floats:
    """By the sinusoidal projection, which keeps areas."""

    def sinusoidal(xy: Floats) -> Floats:
        return np.column_stack([xy[:, 0] * np.cos(np.radians(xy[:, 1])), xy[:, 1]]) * KM_A_DEGREE

    return np.asarray(shapely.area(shapely.transform(geometries, sinusoidal)))


def _polygons(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    if isinstance(geometry, shapely.Polygon):
        return [] if geometry.is_empty else [geometry]
    return [polygon for part in getattr(geometry, "geoms", ()) for polygon in _polygons(part)]


def _jumps_the_antimeridian(polygon: shapely.Polygon) -> bool:
    steps = np.abs(np.diff(shapely.get_coordinates(polygon.exterior)[:, 0]))
    return bool(((steps > 180) & (steps < 359.999)).any())  # a whole turn runs along a pole


def _in_view(geometry: shapely.Geometry, turn: int) -> shapely.Geometry:
    turned = shapely.transform(geometry, lambda xy: xy + np.array([turn, 0]))
    return turned.intersection(shapely.box(-180, -90, 180, 90))


@dataclass(frozen=True)
class Placement:
    regions: pa.Table
    row: Ints
    """Each point's row in `regions`, or `NOWHERE`."""
    snapped_km: Floats
    """How far outside its region it lies."""

    @property
    def names(self) -> pa.ChunkedArray:
        return self.regions["region"].take(pa.array(self.row, mask=self.row == NOWHERE))


def place(
    latitude: Floats,
    longitude: Floats,
    regions: pa.Table,
    settings: RegionSettings,
    also_cells: Iterable[str] = (),
) -> Placement:
    """With H3, the regions are the cells that hold a point, and `also_cells`."""
    if settings.h3_resolution is not None:
        return _in_hexagons(latitude, longitude, settings.h3_resolution, also_cells)
    shapes = shapely.from_wkb(regions["geometry"])
    areas = regions["area_km2"].to_numpy()
    row, snapped_km = _inside(latitude, longitude, shapes, areas), np.zeros(len(latitude))

    reach = np.minimum(settings.snap_km, np.maximum(np.sqrt(areas / np.pi), MIN_REACH_KM))
    all_outside = np.flatnonzero(row == NOWHERE)
    for start in range(0, len(all_outside), _SNAPPED_AT_ONCE):
        outside = all_outside[start : start + _SNAPPED_AT_ONCE]
        point, shape, km = _near(latitude[outside], longitude[outside], shapes, settings.snap_km)
        point, shape, km = (column[km <= reach[shape]] for column in (point, shape, km))
        best = _least_of_each(point, km)
        row[outside[point[best]]] = shape[best]
        snapped_km[outside[point[best]]] = km[best]
    return Placement(regions, row, snapped_km)


def _inside(latitude: Floats, longitude: Floats, shapes: np.ndarray, areas: Floats) -> Ints:
    """The shape that each point is in. On a border or in an overlap, the smaller wins."""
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
    order = np.lexsort((values, group))
    return order[np.unique(group[order], return_index=True)[1]]


def _near(
    latitude: Floats, longitude: Floats, shapes: np.ndarray, km: float
) -> tuple[Ints, Ints, Floats]:
    """Pairs of a point and a shape that may be within `km`, and their distance."""
    tree = shapely.STRtree(shapes)
    squeeze = np.maximum(np.cos(np.radians(latitude)), 0.05)
    degrees = km / KM_A_DEGREE / squeeze
    # Each point is also tried a turn away, where it is close to the far side of the antimeridian.
    edge = np.flatnonzero(np.abs(longitude) + degrees > 180)
    source = np.concatenate([np.arange(len(latitude)), edge])
    x = np.concatenate([longitude, longitude[edge] - 360 * np.sign(longitude[edge])])
    points = shapely.points(x, latitude[source])
    tried, shape = tree.query(points, predicate="dwithin", distance=degrees[source])
    ends = shapely.get_coordinates(shapely.shortest_line(points[tried], shapes[shape]))
    east, north = (ends[1::2] - ends[::2]).T
    return source[tried], shape, np.hypot(east * squeeze[source[tried]], north) * KM_A_DEGREE


def _in_hexagons(
    latitude: Floats, longitude: Floats, resolution: int, also_cells: Iterable[str]
) -> Placement:
    import h3
    from h3.api.basic_int import latlng_to_cell

    numbers = map(latlng_to_cell, latitude, longitude, repeat(resolution))
    occupied, of_point = np.unique(np.fromiter(numbers, np.int64), return_inverse=True)
    with_points = list(map(h3.int_to_str, occupied.tolist()))
    cells = sorted({*with_points, *also_cells})
    rings = ([(x, y) for y, x in h3.cell_to_boundary(cell)] for cell in cells)
    shapes = np.array([repaired(shapely.Polygon(ring)) for ring in rings], object)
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
