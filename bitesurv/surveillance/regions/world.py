"""Reads the bundled regions (the world's states and provinces) and the outlines of countries.

To make them again from Natural Earth (public domain), as Debian's qgis-common ships it:
    python -m bitesurv.surveillance.regions.world /usr/share/qgis/resources/data/world_map.gpkg
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

DATA = Path(__file__).parent / "data"


def world_regions() -> pa.Table:
    """Returns the world's states and provinces, which are the regions unless a user gives
    others."""
    return pq.ParquetFile(DATA / "world.parquet").read()


def country_outlines() -> np.ndarray:
    """Returns simplified polygons of the countries, which are drawn behind a map's regions."""
    return np.asarray(shapely.from_wkb(pq.ParquetFile(DATA / "countries.parquet").read()[0]))


def _rebuild_bundled_files(source: Path) -> None:
    """Rewrites the two bundled Parquet files from Natural Earth's GeoPackage."""
    import geopandas as gpd

    from bitesurv.surveillance.regions.boundaries import as_regions

    divisions = gpd.read_file(source, layer="states_provinces")
    features = gpd.GeoDataFrame(
        {
            "name": divisions["name"].fillna("Other territory"),
            "code": None,
            "wider_area": divisions["admin"],
            "population": np.nan,
        },
        # This grid is about 27 m wide. Binary fractions compress well.
        geometry=divisions.geometry.set_precision(2**-12),
    )
    regions = as_regions(features[~features.is_empty], bundled=True)
    countries = gpd.read_file(source, layer="countries").explode()
    outlines = countries[countries.area.gt(0.1)].simplify(0.06).set_precision(2**-7)
    land = pa.table({"geometry": outlines[~outlines.is_empty].to_wkb().tolist()})
    for name, table in (("world", regions), ("countries", land)):
        pq.write_table(table, DATA / f"{name}.parquet", compression="zstd", compression_level=19)


if __name__ == "__main__":
    _rebuild_bundled_files(Path(sys.argv[1]))
