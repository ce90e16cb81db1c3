"""Which features of a polygon file are regions, and what they are called."""

import zipfile

import geopandas as gpd
import pytest
from shapely import LineString, box

from bitesurv.cli.commands.dry_run import print_dry_run
from bitesurv.errors import InputError
from bitesurv.night.context import Job
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.surveillance.regions.boundaries import read_boundaries

DISTRICTS, PROVINCES = ["Avon", "Brent", "Colne"], ["West", "East", "West"]
CODES, PROVINCE_CODES = ["XY0101", "XY0201", "XY0102"], ["XY01", "XY02", "XY01"]
GADM = {
    "GID_2": ["XYZ.1.1_1", "XYZ.2.1_1", "XYZ.1.2_1"],
    "GID_0": "XYZ",
    "COUNTRY": "Examplia",
    "GID_1": ["XYZ.1_1", "XYZ.2_1", "XYZ.1_1"],
    "NAME_1": PROVINCES,
    "NAME_2": ["Avon", "Avon", "Colne"],
    "VARNAME_2": ["NA", "NA", "NA"],
}


def write(path, columns, step=2, **options):
    shapes = [box(x * step, 0, x * step + 1, 1) for x in range(3)]
    gpd.GeoDataFrame(columns, index=range(3), geometry=shapes, crs=4326).to_file(path, **options)
    return path


def names(path, **settings):
    return read_boundaries(path, RegionSettings(**settings)).regions["region"].to_pylist()


def zipped(path, folder):
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, file.relative_to(folder.parent))
            archive.writestr(f"__MACOSX/{file.parent.name}/._{file.name}", "")
    return path


@pytest.mark.parametrize("deepest_first", [True, False])
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("ADM{}_FR", "ADM{}_PCODE"),
        ("ADM{}_EN", "ADM{}_PCODE"),
        ("ADM{}_AR", "ADM{}_PCODE"),
        ("admin{}Name", "admin{}Pcod"),
        ("admin{}Name_fr", "admin{}Pcode"),
        ("adm{}_name", "adm{}_pcode"),
        ("NAME_{}", "GID_{}"),
    ],
)
def test_the_deepest_level_is_the_region(tmp_path, name, code, deepest_first):
    levels = [(0, "Examplia", "XY"), (1, PROVINCES, PROVINCE_CODES), (2, DISTRICTS, CODES)]
    columns = {}
    for level, called, coded in levels[:: -1 if deepest_first else 1]:
        columns |= {name.format(level): called, code.format(level): coded}
    path = write(tmp_path / "a.geojson", columns)
    regions = read_boundaries(path, RegionSettings()).regions.to_pydict()
    assert regions["region"] == DISTRICTS
    assert (regions["code"], regions["wider_area"]) == (CODES, PROVINCES)
    assert names(path, name_column=name.format(1)) == ["East", "West"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (GADM, ["Avon (East)", "Avon (West)", "Colne"]),
        (
            GADM | {"NAME_1": "West"},
            ["Avon (West) (XYZ.1.1_1)", "Avon (West) (XYZ.2.1_1)", "Colne"],
        ),
        (GADM | {"COUNTRY": ["A", "B", "A"]}, ["Avon (A)", "Avon (B)", "Colne"]),
        ({"ADM1_FR": PROVINCES, "ADM1_PCODE": PROVINCE_CODES, "nom": DISTRICTS}, DISTRICTS),
        (
            {"name": GADM["NAME_2"], "osm_id": [1, 2, 3], "ADM1_EN": "West", "ADM1_PCODE": "X"},
            ["Avon (1)", "Avon (2)", "Colne"],
        ),
        ({"GID_0": ["A", "B", "C"], "COUNTRY": DISTRICTS}, DISTRICTS),
        (
            {"ADM2_EN": GADM["NAME_2"], "ADM2_PCODE": CODES, "ADM1_EN": PROVINCES},
            ["Avon (XY0101)", "Avon (XY0201)", "Colne"],
        ),
        (
            {"shapeName": GADM["NAME_2"], "shapeISO": "", "shapeID": CODES, "shapeGroup": "XYZ"},
            ["Avon (XY0101)", "Avon (XY0201)", "Colne"],
        ),
    ],
)
def test_namesakes_stay_apart(tmp_path, columns, expected):
    assert names(write(tmp_path / "a.geojson", columns)) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": PROVINCES}, "give each its own name"),
        ({"name": PROVINCES, "kreis": DISTRICTS}, "differ in: kreis"),
        ({"prov_name": PROVINCES, "prov_code": PROVINCE_CODES, "d": DISTRICTS}, "differ in: d"),
        ({"prov_name": "West", "dist_name": DISTRICTS, "id": CODES}, "dist_name, prov_name"),
    ],
)
def test_nothing_is_joined_on_a_guess(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        names(write(tmp_path / "a.geojson", columns))


@pytest.mark.parametrize(
    ("columns", "settings", "population"),
    [
        ({"code": PROVINCE_CODES, "Shape_Area": [1, 2, 3]}, {}, None),
        ({"population": [50, 7, 50]}, {}, 50),
        ({"population": [50, 7, 20], "kreis": DISTRICTS}, {"code_column": "name"}, 70),
    ],
)
def test_parts_are_joined_on_evidence(tmp_path, columns, settings, population):
    path = write(tmp_path / "a.geojson", {"name": PROVINCES, **columns})
    read = read_boundaries(path, RegionSettings(**settings))
    assert read.regions["region"].to_pylist() == ["East", "West"]
    assert read.regions["population"][1].as_py() == population
    assert read.summary.startswith("Regions: 2 from 3 features of a.geojson, named by 'name'")


def test_parts_that_adjoin_are_joined(tmp_path):
    assert names(write(tmp_path / "a.geojson", {"name": ["A", "A", "B"]}, step=1)) == ["A", "B"]


@pytest.mark.parametrize("encoding", ["utf-8", "ISO-8859-1"])
def test_a_shapefile_without_its_cpg(tmp_path, encoding):
    accented = ["Côte", "Peña", "São João"]
    path = write(tmp_path / "a.shp", {"name": accented}, encoding=encoding)
    path.with_suffix(".cpg").unlink()
    assert names(path) == accented


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.json"])
def test_a_zip_of_folders(tmp_path, name):
    (folder := tmp_path / "límits" / "2024").mkdir(parents=True)
    write(folder / name, {"name": DISTRICTS})
    assert names(zipped(tmp_path / "a.zip", folder.parent)) == DISTRICTS


def test_a_zip_of_several_levels_asks_for_one(tmp_path):
    (folder := tmp_path / "xyz").mkdir()
    write(folder / "adm1.shp", {"name": CODES})
    write(folder / "adm2.shp", {"name": DISTRICTS})
    gpd.GeoSeries([LineString([(0, 0), (1, 1)])], crs=4326).to_file(folder / "lines.shp")
    path = zipped(tmp_path / "a.zip", folder)
    with pytest.raises(InputError, match=r"one of: adm[12], adm[12]\.$"):
        names(path)
    assert names(path, layer="adm2") == DISTRICTS


def test_a_dry_run_says_how_the_regions_were_read(tmp_path, capsys):
    print_dry_run(Job([str(tmp_path)], "", regions=write(tmp_path / "a.geojson", GADM)))
    printed = " ".join(capsys.readouterr().out.split())
    assert "Regions: 3 from a.geojson, named by 'NAME_2', code 'GID_2'" in printed
