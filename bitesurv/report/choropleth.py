"""The Folium map: outlines only. The page's own script colours them and names them."""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import folium
import numpy as np
import shapely

from bitesurv.report.words import Words
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.surveillance.regions.placing import NOWHERE, place, repaired
from bitesurv.surveillance.regions.world import country_outlines, world_regions
from bitesurv.surveillance.workspace import Workspace

VIEW_LEAVES_OUT = 0.08  # of the weight on each side, so that a stray report does not zoom out
MIN_DEGREES_FOR_LAND = 5  # closer in, the coarse outlines of countries would only mislead
FAR_COARSER = 8  # shapes outside the opening view lose this much more detail


@dataclass(frozen=True)
class Choropleth:
    element: str
    script: str
    """It ends by defining `leafletMap`, `regionLayer` and `land`."""
    regions: list[str]
    """Each shape's name in the tables."""
    names: list[str]
    """And its name for readers, which differs for an H3 cell."""
    view: list[list[float]]
    credits_natural_earth: bool


def draw_choropleth(workspace: Workspace, words: Words) -> Choropleth:
    """Also builds `drawn`, which numbers the regions that have a shape."""
    settings = workspace.settings
    hexagons = settings.surveillance.regions.h3_resolution is not None
    workspace.set(hexagons=hexagons)
    drawn = workspace.arrays("from drawn order by shape")
    shapes, names = shapely.from_wkb(drawn["geometry"]), list(drawn["region"])
    straddles = _straddles_the_pacific(shapes, drawn["longitude"])
    west, south, east, north = _view(_turned(shapes, straddles), drawn["weight"])
    span = max(east - west, north - south)
    surroundings = shapely.box(west - span, south - span, east + span, north + span)

    chart = folium.Map(tiles=None, zoom_snap=0.25, scroll_wheel_zoom=False, min_zoom=0)
    land = []
    if span > MIN_DEGREES_FOR_LAND or not (hexagons or drawn["is_own"].any()):
        land.append(shapely.transform(country_outlines(), partial(np.round, decimals=2)))
    if hexagons and len(shapes):
        names, provinces = _around_cells(drawn, words, None if land else surroundings)
        provinces = _simplified(provinces, surroundings, settings.report.max_vertices)
        land.append(_turned(_rounded(provinces), straddles))
    # As text, since Folium is slow to copy so many points.
    outlines = (shapely.multipolygons(shapely.get_parts(x)) for x in land if len(x))
    land_json = ",".join(map(shapely.to_geojson, outlines))

    shapes = _rounded(_simplified(shapes, surroundings, settings.report.max_vertices))
    features = _features(_turned(shapes, straddles))
    layer = folium.GeoJson(features, class_name="region", smooth_factor=0.4)
    layer.add_to(chart)
    figure: Any = chart.get_root()
    figure.render()
    defined = f"const leafletMap = {chart.get_name()}, regionLayer = {layer.get_name()};"
    defined += f"const land = [{land_json}];"
    return Choropleth(
        element=figure.html.render(),
        script=figure.script.render().replace(", ", ",") + defined,
        regions=list(drawn["region"]),
        names=names,
        view=[[south, west], [north, east]],
        credits_natural_earth=bool(land),
    )


def _around_cells(
    cells: dict[str, Any], words: Words, surroundings: shapely.Polygon | None
) -> tuple[list[str], np.ndarray]:
    """Names each cell by the province that holds it and by its centre. Also gives the outlines of
    those provinces, and of any others in the surroundings."""
    provinces = world_regions()
    found = place(cells["latitude"], cells["longitude"], provinces, RegionSettings())
    nowhere = words.gettext("Off the coast")
    names = [
        f"{name or nowhere} ({latitude:.3f}, {longitude:.3f})"
        for name, latitude, longitude in zip(
            found.names.to_pylist(), cells["latitude"], cells["longitude"], strict=True
        )
    ]
    outlines = shapely.from_wkb(provinces["geometry"])
    is_wanted = shapely.intersects(outlines, surroundings)
    is_wanted[found.row[found.row != NOWHERE]] = True
    return names, outlines[is_wanted]


def _simplified(shapes: np.ndarray, surroundings: shapely.Polygon, max_vertices: int) -> np.ndarray:
    """Each shape loses detail in proportion to its size, so that small ones keep their form."""
    is_near = shapely.intersects(shapely.envelope(shapes), surroundings)
    tolerance = np.sqrt(shapely.area(shapes)) / 150 * np.where(is_near, 1, FAR_COARSER)
    for _ in range(6):
        if shapely.get_num_coordinates(shapes).sum() <= max_vertices:
            break
        shapes = shapely.simplify(shapes, tolerance)
        tolerance *= 2
    return shapes


def _straddles_the_pacific(shapes: np.ndarray, longitude: np.ndarray) -> bool:
    if not len(shapes):
        return False
    return bool(np.abs(longitude).min() > 120 and np.ptp(shapely.total_bounds(shapes)[::2]) > 180)


def _turned(shapes: np.ndarray, straddles: bool) -> np.ndarray:
    """Regions on both sides of the antimeridian are drawn side by side."""
    if not straddles:
        return shapes
    return np.asarray(
        shapely.transform(shapes, lambda xy: (xy + [360, 0] * (xy[:, :1] < 0)).round(8))
    )


def _view(shapes: np.ndarray, weight: np.ndarray) -> list[float]:
    """Around the regions with reports, or around all if none has any."""
    if not len(shapes):
        return [-160, -50, 170, 70]
    if weight.any():
        shapes, weight = shapes[weight > 0], weight[weight > 0]
    parts, owner = shapely.get_parts(shapes, return_index=True)
    order = np.lexsort((-shapely.area(parts), owner))
    mainlands = parts[order[np.unique(owner[order], return_index=True)[1]]]
    centres = shapely.get_coordinates(shapely.centroid(mainlands))
    weights = np.broadcast_to((weight + 1e-9)[:, None], centres.shape)
    levels = [VIEW_LEAVES_OUT, 1 - VIEW_LEAVES_OUT]
    low, high = np.quantile(centres, levels, axis=0, weights=weights, method="inverted_cdf")
    margin = max((high - low).max() / 2, 4 * np.median(np.sqrt(shapely.area(mainlands))))
    near = ((centres >= low - margin) & (centres <= high + margin)).all(axis=1)
    return [float(x) for x in shapely.total_bounds(mainlands[near])]


def _rounded(shapes: np.ndarray) -> np.ndarray:
    """To few decimals, and still valid. A shape that this would pinch or wipe out keeps more."""
    if not len(shapes):
        return shapes
    size = np.median(np.sqrt(shapely.area(shapes)))
    result, left = shapes.copy(), np.arange(len(shapes))
    for decimals in range(max(2, 3 - math.floor(math.log10(size) + 0.5)), 9):
        rounded = shapely.transform(shapes[left], partial(np.round, decimals=decimals))
        is_valid = shapely.is_valid(rounded)
        result[left[is_valid]], left = rounded[is_valid], left[~is_valid]
    result[left] = [repaired(shape) for shape in shapes[left]]
    return np.asarray(shapely.orient_polygons(result))  # as GeoJSON asks


def _features(shapes: np.ndarray) -> dict[str, Any]:
    features = [
        {"type": "Feature", "id": number, "properties": {}, "geometry": json.loads(geometry)}
        for number, geometry in enumerate(shapely.to_geojson(shapes))
    ]
    return {"type": "FeatureCollection", "features": features}
