"""Parquet and the GeoPackage: what they hold, and what they keep back."""

import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import duckdb
import geopandas as gpd
import h3
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from bitesurv.extract.disclosure import RULES, query_named
from bitesurv.sql_graph.relations import PUBLISHED, Relation
from tests.extract.programme import HOME, ODD_CREDIT, ODD_NAME, all_text, extract
from tests.store.commands import ask
from tests.surveillance.stores import Programme, report, reports, week

EXACT = ("512345", "587654", "012345", "12.345")


@pytest.fixture(scope="module")
def folder(store, tmp_path_factory):
    out = tmp_path_factory.mktemp("default") / "tables"
    extract(store, "parquet", out)
    return out


@pytest.fixture(scope="module")
def package(store, tmp_path_factory):
    out = tmp_path_factory.mktemp("default") / "map.gpkg"
    extract(store, "gpkg", out)
    return out


def test_every_published_table_has_a_rule_that_names_real_columns():
    assert sorted([*RULES["totals"], *RULES["columns"], *RULES["placing_tables"]]) == PUBLISHED
    for table, columns in RULES["columns"].items():
        assert set(columns) <= set(Relation.named(table).column_comments)


def test_nothing_gives_a_person_or_a_place_away(folder, package):
    for text in map(all_text, (folder, package)):
        assert [word for word in ("SECRET", "snapped_km", *EXACT) if word in text] == []
        assert h3.latlng_to_cell(*HOME.values(), 8) not in text


def test_parquet_has_every_row_and_still_joins(store, folder):
    tables = {path.stem: pd.read_parquet(path) for path in folder.iterdir()}
    assert tables.keys() == set(PUBLISHED) - {"clusters"}
    for name in tables.keys() - {"hotspots"}:
        assert [(len(tables[name]),)] == ask(store, f"select count(*) from {name}"), name
    photos = tables["photos"]
    assert tables["encounters"]["submission_id"].isin(photos["submission_id"]).all()
    assert photos["sha256"].isin(tables["predictions"]["sha256"]).sum() == 1
    assert photos["submission_id"].isin(photos["duplicate_of_id"]).sum() == 1
    credits = {"iNaturalist", "NHM", "CEAB", "Mosquito Alert Community", ODD_CREDIT}
    assert set(photos["attribution"].dropna()) == credits
    assert set(photos["licence"].dropna()) == {
        "CC-BY-4.0",
        "CC0",
        "CC0-1.0",
        "CC-BY-NC-4.0",
        "other",
    }


def test_geopandas_reads_the_geoparquet(folder):
    regions = gpd.read_parquet(folder / "regions.parquet").set_index("region")
    assert regions.crs.equals("EPSG:4326", ignore_axis_order=True)
    assert regions.geometry["North"].bounds == (10, 5, 11, 6)
    encounters = gpd.read_parquet(folder / "encounters.parquet")
    assert encounters.geometry.isna().sum() == 1
    [point] = encounters[encounters["label"] == "anopheles"].geometry
    assert (point.x, point.y) == (10.55, 5.55)
    comment = pq.read_schema(folder / "encounters.parquet").field("latitude").metadata
    assert b"grid square" in comment[b"description"]


def test_hotspots_are_counted_again_on_the_grid(store, folder):
    hotspots = gpd.read_parquet(folder / "hotspots.parquet").set_index("cell")
    assert set(hotspots.index) == {"5.55,10.55", "4.55,10.55", "5.55,11.05"}
    totals = tuple(hotspots[["vectors", "bites"]].sum())
    assert [totals] == ask(store, "select sum(vectors), sum(bites) from hotspots")


def test_gdal_reads_the_geopackage_as_a_map(store, package):
    kinds = dict(pyogrio.list_layers(package))
    assert {name: kind for name, kind in kinds.items() if kind} == {
        "regions": "MultiPolygon",
        "distribution": "MultiPolygon",
        "hotspots": "Point",
        "encounters": "Point",
    }
    regions = gpd.read_file(package, layer="regions").set_index("region")
    latest = "period_start = (select max(period_start) from risk)"
    scores = ask(store, f"select region, score from risk where disease = 'dengue' and {latest}")
    assert regions["dengue_score"].dropna().to_dict() == dict(scores) != {}
    assert set(regions.index) == {"North", "South", *dict(scores)}
    assert any(ODD_NAME[5:30] in name for name in regions.index)
    assert gpd.read_file(package, layer="runs")["started_at"][0] == pd.Timestamp("2030-01-01T00Z")
    styles = gpd.read_file(package, layer="layer_styles").query("useAsDefault")
    drawn_by = {
        layer: ElementTree.fromstring(qml).find("renderer-v2").get("attr")
        for layer, qml in zip(styles["f_table_name"], styles["styleQML"], strict=True)
    }
    assert drawn_by["regions"].split('"')[1] in regions
    assert "Aedes albopictus" in drawn_by["distribution"]
    with closing(sqlite3.connect(package)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]


def test_exact_places_bring_no_reporters(store, tmp_path):
    extract(store, "parquet", tmp_path, "--exact-places")
    text = all_text(tmp_path)
    assert all(number in text for number in EXACT)
    assert "SECRET" not in text
    assert (tmp_path / "photos.parquet").stat().st_mode & 0o077 == 0


def test_everything_is_the_published_tables(store, tmp_path):
    extract(store, "parquet", tmp_path, "--everything")
    for name in PUBLISHED:
        columns = ", ".join(f'"{column}"' for column in Relation.named(name).column_comments)
        with duckdb.connect() as database:
            rows = database.sql(f"select {columns} from '{tmp_path / name}.parquet'").fetchall()
        assert rows == ask(store, f"from {name}"), name
    extract(store, "gpkg", tmp_path / "all.gpkg", "--everything")
    assert "/home/SECRET" in gpd.read_file(tmp_path / "all.gpkg", layer="runs")["inputs"][0]


@pytest.mark.parametrize("form", ["parquet", "gpkg"])
def test_a_small_cell_shows_only_a_score_of_several_people(tmp_path, form):
    rows = [*reports(week(0), aedes=30, culex=10), report(region=1, expert_species="Aedes aegypti")]
    programme = Programme(tmp_path, None).night(
        rows, surveillance={"regions": {"h3_resolution": 9}}
    )
    programme.publish()
    out = tmp_path / f"out.{form}"
    assert "too small to show their counts: 2" in extract(tmp_path / "store", form, out)
    text = all_text(out)
    assert h3.latlng_to_cell(5.5, 10.5, 9) in text
    assert h3.latlng_to_cell(4.5, 10.5, 9) not in text


@pytest.fixture(scope="module")
def macros(store):
    with duckdb.connect() as database:
        database.execute(f"attach '{store}/bitesurv.duckdb' as b (read_only); use b")
        database.execute(query_named("disclosure"))
        yield database


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0.001, 5), st.floats(0, 1e5))
def test_the_true_place_lies_within_the_stated_uncertainty(macros, north, east, grid, off_m):
    macros.execute("set variable grid = ?", [grid])
    [(latitude, longitude, radius)] = macros.execute(
        "select centre($1::double, 90), centre($2::double, 180), widened($3::double)",
        [north, east, off_m],
    ).fetchall()
    assert abs(latitude) <= 90
    assert abs(longitude) <= 180
    assert Geod(ellps="WGS84").inv(east, north, longitude, latitude)[2] + off_m <= radius
