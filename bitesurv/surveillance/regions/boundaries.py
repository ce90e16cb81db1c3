"""Reads a user's file of polygons, such as a shapefile, into the record's table of regions."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import shapely
from numpy.typing import NDArray

from bitesurv.errors import InputError
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.store.record.reference_schemas import REGIONS
from bitesurv.surveillance.regions.boundary_columns import BoundaryColumns, choose_columns, depths
from bitesurv.surveillance.regions.placing import area_km2, repaired_polygon

_IDENTITY = ["name", "code", "wider_area"]
# GIS programs add these columns to each feature, so they differ between the parts of one region.
_PER_FEATURE_COLUMN = re.compile(
    r"(ogc_)?fid(_.*)?|objectid(_.*)?|(shape|st)_+(area|len).*|area(_?(sq)?km2?|_?ha)?|perimeter",
    re.IGNORECASE,
)
# If a zip holds several of these kinds of file, only the earliest kind listed here is read.
_IN_A_ZIP = (".shp", ".gpkg", ".gdb/gdb", ".geojson", ".json", ".kml")


@dataclass(frozen=True)
class Boundaries:
    regions: pa.Table
    summary: str
    """A line for the user, which says how many regions were read and by which columns."""


def read_boundaries(path: Path, settings: RegionSettings) -> Boundaries:
    """Reads a polygon file as regions. Raises `InputError` if it is unreadable or ambiguous."""
    frame = _in_degrees(_read_layer(path, settings.layer), path)
    shapes = gpd.GeoSeries([repaired_polygon(geometry) for geometry in frame.geometry], frame.index)
    if shapes.is_empty.all():
        raise InputError(f"{path} holds no polygon. Regions can't be points or lines.")
    attributes = pd.DataFrame(frame.drop(columns=frame.geometry.name))[~shapes.is_empty]
    is_divided = _is_divided(shapes[attributes.index], depths(attributes))
    attributes = attributes[~is_divided]
    columns = choose_columns(attributes, path, settings)

    def text(column: str | None) -> pd.Series | None:
        return attributes[column].map(_as_text, na_action="ignore") if column else None

    qualifiers = {f"qualifier {column}": text(column) for column in columns.qualifiers}
    people = attributes[columns.population] if columns.population else None
    features = gpd.GeoDataFrame(
        {
            "name": text(columns.name),
            "code": text(columns.code),
            "wider_area": text(columns.wider_area),
            "population": pd.to_numeric(people, "coerce"),
            **qualifiers,
        },
        index=attributes.index,
        geometry=shapes[attributes.index],
    )
    _check_parts(features, attributes, columns, path)
    regions = as_regions(features, list(qualifiers))
    joined = f"{len(features):,} features of " if len(features) > len(regions) else ""
    summary = f"Regions: {len(regions):,} from {joined}{path.name}, {columns}"
    if is_divided.any():
        summary += f". Read at the deepest level. Wider features, left out: {is_divided.sum():,}"
    if without := shapes.is_empty.sum():
        summary += f". Features with no polygon, left out: {without:,}"
    return Boundaries(regions, summary)


def _is_divided(shapes: gpd.GeoSeries, depth: pd.Series) -> NDArray[np.bool_]:
    """Says of each feature whether deeper or smaller ones fill it, as provinces fill a country."""
    geometry, level = shapes.to_numpy(), depth.to_numpy()
    points, area = shapely.STRtree(shapely.point_on_surface(geometry)), shapely.area(geometry)
    outer, inner = points.query(geometry, predicate="contains")
    share = area[inner] / area[outer]
    # A capital often has the same outline at several levels.
    is_part = (share < 0.99) | ((share < 1.01) & (level[inner] > level[outer]))
    return np.bincount(outer[is_part], share[is_part], len(geometry)) > 0.9


def _check_parts(
    features: gpd.GeoDataFrame, attributes: pd.DataFrame, columns: BoundaryColumns, path: Path
) -> None:
    """Raises `InputError` if features that share a name may be different regions.

    Features with the same name, code and wider area are about to be joined, so the file must show
    that they are the parts of one region.
    """
    named = features.dropna(how="all", subset=["name", "code"])
    for _, parts in named[named.duplicated(_IDENTITY, keep=False)].groupby(_IDENTITY, dropna=False):
        first = parts.iloc[0].dropna()
        if "code" in first and columns.code_is_sure:
            continue
        alike = attributes.loc[parts.index].astype(str).nunique() <= 1
        differing = [
            str(c) for c in attributes if not alike[c] and not _PER_FEATURE_COLUMN.fullmatch(c)
        ]
        has_code_or_population = "code" in first or first.get("population", 0) > 0
        if not differing and (has_code_or_population or parts.union_all().geom_type == "Polygon"):
            continue
        advice = "If they are different regions, give each its own name in the file."
        if differing:
            advice = (
                f"They differ in: {', '.join(differing)}. If they are different regions, set "
                "surveillance.regions.name_column or code_column to one of those."
            )
        raise InputError(
            f"{len(parts):,} features of {path} are called {first.get('name', first.get('code'))!r}"
            f" in the column {columns.name or columns.code!r}. {advice} If they are the parts of "
            f'one, set surveillance.regions.code_column = "{columns.code or columns.name}".'
        )


def as_regions(
    features: gpd.GeoDataFrame, qualifiers: Sequence[str] = (), *, bundled: bool = False
) -> pa.Table:
    """Turns features into rows of the record's table of regions.

    Features that agree in name, code and wider area are joined into one region. Where regions share
    a name, the columns in `qualifiers` are added to it in brackets.
    """
    numbers = pd.Series([f"Region {row + 1}" for row in features.index], features.index)
    named = features.assign(name=features["name"].fillna(features["code"]).fillna(numbers))
    # Parts either repeat their region's population, or each have their own.
    named["population"] = named["population"].mask(named.duplicated([*_IDENTITY, "population"]))
    joining = {"population": "sum", **dict.fromkeys(qualifiers, "first")}
    regions = named.dissolve(_IDENTITY, aggfunc=joining, dropna=False, as_index=False)
    region = regions["name"] + (", " + regions["wider_area"] if bundled else "")
    for column in qualifiers:
        ambiguous = region.duplicated(keep=False) & regions[column].notna()
        region = region.mask(ambiguous, region + " (" + regions[column].astype(str) + ")")
    geometry = regions.geometry.to_numpy()
    inside = shapely.point_on_surface(geometry)
    columns = pd.DataFrame(regions[_IDENTITY]).assign(
        region=region,
        population=regions["population"].where(regions["population"] > 0),
        latitude=shapely.get_y(inside),
        longitude=shapely.get_x(inside),
        area_km2=area_km2(geometry),
        bundled=bundled,
        geometry=shapely.to_wkb(geometry),
    )
    rows = columns.astype(object).where(columns.notna(), None).to_dict("records")
    return REGIONS.rows(rows).sort_by("region")


def _read_layer(path: Path, layer: str | None) -> gpd.GeoDataFrame:
    """Reads the polygon layer of a file. `layer` must name it if the file has several."""
    if not path.exists():
        raise InputError(f"There is no regions file at {path}.")
    try:
        if path.suffix.lower() in (".parquet", ".geoparquet"):
            return gpd.read_parquet(path).reset_index(drop=True)
        layers = _polygon_layers(path)
        if not layers:
            raise InputError(f"{path} holds no polygon.")
        if layer not in layers and (layer or len(layers) > 1):
            raise InputError(
                f"{path} has {f'no layer {layer!r}' if layer else 'several layers'}. "
                f"Set surveillance.regions.layer to one of: {', '.join(layers)}."
            )
        source, name = layers[layer or next(iter(layers))]
        frame = gpd.read_file(source, layer=name, on_invalid="fix")
    except (RuntimeError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Can't read {path} as polygons: {error}") from error
    is_shapefile = path.is_dir() or source.lower().endswith((".shp", ".dbf", ".shz"))
    return _as_utf8(frame) if is_shapefile else frame


def _polygon_layers(path: Path) -> dict[str, tuple[str, str]]:
    """Returns the layers that may hold polygons, each with its GDAL path and its name there.

    They are keyed by name. If two in a zip share a name, the keys include their paths in the zip.
    """
    sources = {"": str(path)}
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
        kinds = ([name for name in names if name.lower().endswith(kind)] for kind in _IN_A_ZIP)
        members = (name.removesuffix("/gdb") for name in next(filter(None, kinds), []))
        sources = {name: f"/vsizip/{{{path.absolute()}}}/{name}" for name in members} or sources
    found = [
        (member, source, name)
        for member, source in sources.items()
        for name, kind in pyogrio.list_layers(source)
        if kind and not re.search("Point|LineString", kind)
    ]
    is_distinct = len({name for _, _, name in found}) == len(found)
    return {
        name if is_distinct else f"{member}/{name}": (source, name)
        for member, source, name in found
    }


def _as_utf8(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Repairs UTF-8 text in a shapefile that was wrongly read as Latin-1.

    A shapefile without its .cpg is read as Latin-1, though most are UTF-8 today. Accented Latin-1
    is almost never valid UTF-8, so the text itself tells which it is.
    """

    def recoded(cell: object) -> object:
        return cell.encode("latin-1").decode() if isinstance(cell, str) else cell

    for column in frame.select_dtypes(["object", "string"]):
        with suppress(UnicodeError):
            frame[column] = frame[column].map(recoded)
    return frame


def _in_degrees(frame: gpd.GeoDataFrame, path: Path) -> gpd.GeoDataFrame:
    """Converts the shapes to longitude and latitude, or raises `InputError` if it can't."""
    frame = frame.set_geometry(frame.geometry.force_2d())
    if frame.crs is not None and frame.crs.is_projected:
        # A long edge that is straight in the file's projection is a curve in degrees.
        west, south, east, north = frame.total_bounds
        longest = max(east - west, north - south) / 200
        valid = frame.geometry.is_valid
        frame.loc[valid, frame.geometry.name] = frame.geometry[valid].segmentize(longest)
    if frame.crs is not None:
        frame = frame.to_crs(4326)
    west, south, east, north = frame.total_bounds
    if max(-west, east) > 360.001 or max(-south, north) > 90.001:
        raise InputError(
            f"The coordinates in {path} are not longitudes and latitudes, and the file does not "
            "name their projection. Save it with one (a shapefile needs its .prj)."
        )
    return frame


def _as_text(value: object) -> str | None:
    """Returns a value as text, with 8.0 written as "8". A blank value gives None."""
    whole = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if whole else str(value)).strip() or None
