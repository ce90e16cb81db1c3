import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import Polygon, box

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.store.record.reference_schemas import REGIONS
from bitesurv.surveillance.regions.boundaries import read_boundaries
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.user_tables.reference_data import WORLD, read_reference
from tests.surveillance.stores import Programme, reports

DEFAULTS = RegionSettings()


def placed(regions, *points, **settings):
    longitude, latitude = np.array(points, float).T
    return place_points(latitude, longitude, regions, RegionSettings(**settings)).names.to_pylist()


def saved(path, shapes, crs=4326, to=None, **columns):
    frame = gpd.GeoDataFrame(
        columns or {"name": list(shapes)}, geometry=list(shapes.values()), crs=crs
    )
    frame = frame.to_crs(to) if to else frame
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_file(path)
    return read_boundaries(path, DEFAULTS).regions


@pytest.mark.parametrize(
    ("name", "crs"), [("a.geojson", 4326), ("a.shp", 25830), ("a.gpkg", 3035), ("a.parquet", 3857)]
)
def test_any_format_and_projection_with_a_hole(tmp_path, name, crs):
    shapes = {
        "Ring": box(-5, 39, -2, 42) - box(-4, 40, -3, 41),
        "Enclave": box(-3.9, 40.1, -3.7, 40.3),
    }
    regions = saved(tmp_path / name, shapes, to=crs)
    assert placed(regions, (-4.5, 40), (-3.8, 40.2), (-3.3, 40.7)) == ["Ring", "Enclave", None]


def test_a_ring_that_crosses_itself_keeps_both_halves(tmp_path):
    regions = saved(tmp_path / "a.geojson", {"Bow": Polygon([(0, 10), (4, 14), (4, 10), (0, 14)])})
    assert placed(regions, (0.5, 12), (3.5, 12), (2, 13.9)) == ["Bow", "Bow", None]


@pytest.mark.parametrize(
    ("shape", "to"),
    [
        (Polygon([(178, -18), (-178, -18), (-178, -16), (178, -16)]), None),
        (box(178, -18, 182, -16), None),
        (box(178, -18, 182, -16), 3460),
        (box(178, -18, 180, -16) | box(-180, -18, -178, -16), None),
    ],
)
def test_the_antimeridian(tmp_path, shape, to):
    regions = saved(tmp_path / "a.gpkg", {"Fiji": shape}, to=to)
    assert placed(regions, (179, -17), (-179, -17), (180, -17), (0, -17)) == [*["Fiji"] * 3, None]
    assert regions["area_km2"][0].as_py() == pytest.approx(94_600, rel=0.01)


def test_snapping_is_in_kilometres_and_crosses_the_antimeridian(tmp_path):
    shapes = {
        "Arctic": box(10, 70, 12, 71),
        "Edge": box(179, 0, 180, 1),
        "Park": box(5, 5, 5.01, 5.01),
    }
    regions = saved(tmp_path / "a.geojson", shapes)
    points = [(12.2, 70.5), (11, 71.2), (-179.95, 0.5), (5.05, 5)]
    assert placed(regions, *points) == ["Arctic", None, "Edge", None]
    assert placed(regions, *points, snap_km=0) == [None] * 4


def test_a_point_on_a_border_has_one_region(tmp_path):
    regions = saved(tmp_path / "a.geojson", {"Large": box(0, 0, 2, 2), "Small": box(2, 0, 3, 2)})
    assert placed(regions, (2, 1)) == ["Small"]


CORNER = st.tuples(st.integers(0, 6), st.integers(0, 6))


@given(st.lists(st.tuples(CORNER, CORNER, CORNER), min_size=1, max_size=5))
def test_a_point_is_in_the_smallest_region_that_touches_it(corners):
    shapes = [shape for shape in map(Polygon, corners) if shape.area] or [box(0, 0, 1, 1)]
    regions = REGIONS.rows({"area_km2": shape.area, "geometry": shape.wkb} for shape in shapes)
    x, y = np.indices((8, 8), float).reshape(2, -1)
    expected = [
        min([(s.area, n) for n, s in enumerate(shapes) if s.intersects(point)], default=(0, -1))[1]
        for point in shapely.points(x, y)
    ]
    placed = place_points(y, x, regions, RegionSettings(snap_km=0))
    assert placed.row.tolist() == expected


def test_namesakes_stay_apart_and_parts_are_joined(tmp_path):
    shapes = dict(enumerate(box(x, 0, x + 1, 1) for x in range(0, 10, 2)))
    names, states = ["Lake", "Lake", "Isles", "Isles", None], ["OH", "IL", "OH", "OH", "OH"]
    regions = saved(
        tmp_path / "a.gpkg", shapes, NAME=names, STUSPS=states, GEOID=["01", "02", "03", "03", "04"]
    )
    assert regions["region"].to_pylist() == ["04", "Isles", "Lake (IL)", "Lake (OH)"]


def test_a_repeated_region_column_does_not_name_the_regions(tmp_path):
    shapes = {0: box(0, 0, 1, 1), 1: box(1, 0, 2, 1)}
    regions = saved(tmp_path / "a.gpkg", shapes, region=["Coast", "Coast"], name=["A", "B"])
    assert regions["region"].to_pylist() == ["A", "B"]


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="projection"):
        saved(tmp_path / "a.shp", {"A": box(4e5, 4e6, 5e5, 5e6)}, crs=None)
    with pytest.raises(InputError, match="no polygon"):
        saved(tmp_path / "b.geojson", {"A": shapely.Point(1, 1)})
    with pytest.raises(InputError, match="name_column to one of: x, y"):
        saved(tmp_path / "c.geojson", {"A": box(0, 0, 1, 1)}, x=[1], y=[2])
    with pytest.raises(InputError, match="no column 'nom'"):
        read_boundaries(tmp_path / "c.geojson", RegionSettings(name_column="nom"))
    (tmp_path / "d.geojson").write_text("{")
    for name in ("d.geojson", "missing.gpkg"):
        with pytest.raises(InputError, match=name):
            read_boundaries(tmp_path / name, DEFAULTS)


def test_a_store_keeps_its_regions_and_does_not_write_them_again(programme):
    programme.night([])
    for path in (None, programme.regions):
        assert read_reference(Settings(), path, programme.store) == {}
    assert len(read_reference(Settings(), WORLD, programme.store)[REGIONS]) > 4000


def test_h3_cells(tmp_path):
    import h3

    cell = h3.latlng_to_cell(5.5, 10.5, 5)
    tables = {"populations": f"region,population\n{cell},50000\n"}
    programme = Programme(tmp_path, None)
    programme.night(reports(aedes=9), tables=tables, surveillance={"regions": {"h3_resolution": 5}})
    programme.publish()
    query = "select region, level, population_factor < 1 from risk where disease = 'dengue'"
    assert programme.ask(query) == [(cell, "moderate", True)]


def test_the_real_season_is_placed(test_data):
    points = pd.read_csv(test_data / "photos/season_2019.csv")[["longitude", "latitude"]]
    names = placed(world_regions(), *points.to_numpy())
    assert np.mean([name is not None for name in names]) >= 0.99
    assert names[1] == "Barcelona, Spain"


@pytest.mark.parametrize(("name", "count"), [("nuts3_2021_20m", 1512), ("ne_admin0_50m", 242)])
def test_real_boundaries_keep_every_region(test_data, name, count):
    regions = read_boundaries(
        test_data / f"surveillance/boundaries/{name}.parquet", DEFAULTS
    ).regions
    assert len(set(regions["region"].to_pylist())) == count
    assert placed(regions, (2.1, 41.4), (-40, 30)) in (["Barcelona", None], ["Spain", None])


@pytest.mark.parametrize("columns", [["LEVL_CODE", "NUTS_ID"], ["NUTS_ID"]])
def test_nested_levels_are_read_at_the_deepest(tmp_path, columns):
    features = [
        ("Land", 0, "XA", box(0, 0, 3, 1)),
        ("Capital", 1, "XA1", box(0, 0, 1, 1)),
        ("East", 1, "XA2", box(1, 0, 3, 1)),
        ("Midtown", 2, "XA10", box(0, 0, 1, 1)),
        ("Hills", 2, "XA21", box(1, 0, 2, 1)),
        ("Coast", 2, "XA22", box(2, 0, 3, 1)),
        ("Undivided", 0, "XB", box(3, 0, 4, 1)),
    ]
    frame = gpd.GeoDataFrame(
        features, columns=["name", "LEVL_CODE", "NUTS_ID", "geometry"], crs=4326
    )
    frame[["name", *columns, "geometry"]].to_file(tmp_path / "nuts.geojson")
    read = read_boundaries(tmp_path / "nuts.geojson", DEFAULTS)
    assert read.regions["region"].to_pylist() == ["Coast", "Hills", "Midtown", "Undivided"]
    assert "deepest level. Wider features, left out: 3" in read.summary


def test_the_column_of_inhabitants_can_be_named(tmp_path):
    saved(tmp_path / "a.geojson", {"A": box(0, 0, 1, 1)}, name=["A"], HABITANTES=[1200])
    regions = read_boundaries(
        tmp_path / "a.geojson", RegionSettings(population_column="HABITANTES")
    )
    assert regions.regions["population"].to_pylist() == [1200]
