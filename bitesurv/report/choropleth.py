"""Draws the report's Folium map, which has only the regions' outlines. The page's own script
colours and names them."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import folium
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from bitesurv.language.words import Words
from bitesurv.surveillance.regions.names import (
    provinces_of,
    readable_names,
    with_country_translated,
)
from bitesurv.surveillance.regions.placing import repaired_polygon
from bitesurv.surveillance.regions.world import country_outlines, world_regions
from bitesurv.surveillance.workspace import Workspace

# The opening view ignores this share of the reports on each side, so that a stray report does not
# zoom the map out.
VIEW_LEAVES_OUT = 0.08
# In a view narrower than this, the coarse outlines of countries would only mislead.
MIN_DEGREES_FOR_LAND = 5
# Shapes far outside the opening view lose this many times more detail.
FAR_COARSER = 8
MOST_AREAS_NAMED = 3


@dataclass(frozen=True)
class Choropleth:
    """The map's HTML and script, and what the page needs to know about its shapes."""

    element: str
    script: str
    """The script that draws the map. It ends by defining `leafletMap`, `regionLayer` and `land`."""
    regions: list[str]
    """Each shape's name in the tables."""
    names: list[str]
    """Each shape's name for readers."""
    true_counts: list[int]
    """1 for each shape whose counts are true, and 0 where they are privacy's batches."""
    southern: list[int]
    """1 for each shape south of the equator, whose seasons span New Year."""
    area: str
    """The part of the world that the reports come from, in words."""
    view: list[list[float]]
    credits_natural_earth: bool


def draw_choropleth(workspace: Workspace, words: Words) -> Choropleth:
    """Returns the map of the regions to show. It also builds the relation `drawn`, which gives each
    of those regions the number of its shape."""
    settings = workspace.settings
    hexagons = settings.surveillance.regions.h3_resolution is not None
    workspace.set_variables(hexagons=hexagons)
    rows = workspace.table(
        "select drawn.*, has_true_counts from drawn join regions using (region) order by shape"
    )
    drawn = {name: rows[name].to_numpy() for name in rows.column_names}
    shapes = shapely.from_wkb(drawn["geometry"])
    straddles = _straddles_the_pacific(shapes, drawn["longitude"])
    west, south, east, north = _opening_view(_shifted_east(shapes, straddles), drawn["weight"])
    span = max(east - west, north - south)
    surroundings = shapely.box(west - span, south - span, east + span, north + span)

    chart = folium.Map(tiles=None, zoom_snap=0.25, scroll_wheel_zoom=False, min_zoom=0)
    land = []
    if span > MIN_DEGREES_FOR_LAND or not (hexagons or drawn["is_own"].any()):
        land.append(shapely.transform(country_outlines(), partial(np.round, decimals=2)))
    if hexagons and len(shapes):
        provinces = _provinces_around(shapes, None if land else surroundings)
        provinces = _simplified(provinces, surroundings, settings.report.max_vertices)
        land.append(_shifted_east(_rounded(provinces), straddles))
    # The land is passed as JSON text, since Folium is slow to copy so many points.
    outlines = (shapely.multipolygons(shapely.get_parts(x)) for x in land if len(x))
    land_json = ",".join(map(shapely.to_geojson, outlines))

    shapes = _rounded(_simplified(shapes, surroundings, settings.report.max_vertices))
    features = _feature_collection(_shifted_east(shapes, straddles))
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
        names=list(readable_names(rows, words).values()),
        true_counts=drawn["has_true_counts"].astype(int).tolist(),
        southern=(drawn["latitude"] < 0).astype(int).tolist(),
        area=_area_in_words(rows, words, hexagons=hexagons),
        view=[[south, west], [north, east]],
        credits_natural_earth=bool(land),
    )


def _provinces_around(cells: np.ndarray, surroundings: shapely.Polygon | None) -> np.ndarray:
    """Returns the outlines of the provinces that touch these H3 cells or the surroundings."""
    outlines = np.asarray(shapely.from_wkb(world_regions()["geometry"]))
    _, touched = shapely.STRtree(outlines).query([*cells, surroundings], predicate="intersects")
    return np.asarray(outlines[np.unique(touched)])


def _area_in_words(drawn: pa.Table, words: Words, *, hexagons: bool) -> str:
    """Names the wider areas of the regions with reports, or else their provinces or countries."""
    rows = drawn.filter(pc.field("weight") > 0) or drawn
    if not len(rows):
        return ""
    if hexagons or rows["wider_area"].null_count:
        names = [with_country_translated(name, words) for name in provinces_of(rows) if name]
        if len(set(names)) > 1:
            names = [name.rpartition(", ")[2] for name in names]
    else:
        areas = zip(rows["wider_area"].to_pylist(), rows["is_own"].to_pylist(), strict=True)
        names = [area if is_own else words.country(area) for area, is_own in areas]
    ranked = [name for name, _ in Counter(names).most_common()]
    others = [words.gettext("other areas")] * (len(ranked) > MOST_AREAS_NAMED)
    return words.listed(ranked[:MOST_AREAS_NAMED] + others)


def _simplified(shapes: np.ndarray, surroundings: shapely.Polygon, max_vertices: int) -> np.ndarray:
    """Simplifies the shapes, in up to six rounds, until they have at most `max_vertices` points.
    Each loses detail in proportion to its size, so that small ones keep their form."""
    is_near = shapely.intersects(shapely.envelope(shapes), surroundings)
    tolerance = np.sqrt(shapely.area(shapes)) / 150 * np.where(is_near, 1, FAR_COARSER)
    for _ in range(6):
        if shapely.get_num_coordinates(shapes).sum() <= max_vertices:
            break
        shapes = shapely.simplify(shapes, tolerance)
        tolerance *= 2
    return shapes


def _straddles_the_pacific(shapes: np.ndarray, longitude: np.ndarray) -> bool:
    """Says whether the regions are all near longitude 180, and lie on both sides of it."""
    if not len(shapes):
        return False
    return bool(np.abs(longitude).min() > 120 and np.ptp(shapely.total_bounds(shapes)[::2]) > 180)


def _shifted_east(shapes: np.ndarray, straddles: bool) -> np.ndarray:
    """Adds 360 degrees to western longitudes if the regions straddle longitude 180, so that those
    on both sides of it are drawn side by side."""
    if not straddles:
        return shapes
    return np.asarray(
        shapely.transform(shapes, lambda xy: (xy + [360, 0] * (xy[:, :1] < 0)).round(8))
    )


def _opening_view(shapes: np.ndarray, weight: np.ndarray) -> list[float]:
    """Returns the west, south, east and north of the map's first view. It frames the regions with
    reports, or all regions if none has any, and ignores outlying regions and islands."""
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
    """Rounds the shapes' coordinates to few decimals, to keep the page small. A shape that this
    would make invalid keeps more decimals."""
    if not len(shapes):
        return shapes
    size = np.median(np.sqrt(shapely.area(shapes)))
    result, left = shapes.copy(), np.arange(len(shapes))
    for decimals in range(max(2, 3 - math.floor(math.log10(size) + 0.5)), 9):
        rounded = shapely.transform(shapes[left], partial(np.round, decimals=decimals))
        is_valid = shapely.is_valid(rounded)
        result[left[is_valid]], left = rounded[is_valid], left[~is_valid]
    result[left] = [repaired_polygon(shape) for shape in shapes[left]]
    # GeoJSON asks for outer rings that run anticlockwise.
    return np.asarray(shapely.orient_polygons(result))


def _feature_collection(shapes: np.ndarray) -> dict[str, Any]:
    """Returns the shapes as GeoJSON, in which each feature's id is the number of its shape."""
    features = [
        {"type": "Feature", "id": number, "properties": {}, "geometry": json.loads(geometry)}
        for number, geometry in enumerate(shapely.to_geojson(shapes))
    ]
    return {"type": "FeatureCollection", "features": features}
