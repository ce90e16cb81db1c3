"""Polygons in longitude and latitude."""

import numpy as np
import shapely

from bitesurv.surveillance.series import Floats

KM_A_DEGREE = 111.195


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
