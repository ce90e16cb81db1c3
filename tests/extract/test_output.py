"""Where an extract may go, and what a failure leaves."""

import os
import shutil
from pathlib import Path

import duckdb
import geopandas as gpd
import pandas as pd
import pytest

from bitesurv.filesystems.files import open_files
from tests.extract.programme import extract
from tests.nights import contents
from tests.surveillance.stores import Programme

NAMES = {"parquet": "tables", "gpkg": "map.gpkg", "dwca": "dwca.zip"}


@pytest.mark.parametrize("form", NAMES)
def test_an_empty_store_gives_an_extract_that_a_later_one_replaces(store, tmp_path, form):
    Programme(tmp_path).night([]).publish()
    out = tmp_path / "new folder's" / NAMES[form]
    extract(tmp_path / "store", form, out)
    before = contents(out.parent)
    extract(store, form, out)
    after = contents(out.parent)
    assert before.keys() == after.keys()
    assert before != after


@pytest.mark.parametrize("form", NAMES)
def test_a_file_of_the_users_is_never_replaced(store, tmp_path, form):
    out = tmp_path / NAMES[form]
    if form == "parquet":
        out.mkdir()
        pd.DataFrame({"a": [1]}).to_parquet(out / "risk.parquet")
    else:
        out.write_text("mine")
    before = contents(tmp_path)
    assert "is there already" in extract(store, form, out, status=2)
    assert contents(tmp_path) == before


def test_a_geopackage_with_a_layer_of_the_users_is_theirs(store, tmp_path):
    out = tmp_path / "map.gpkg"
    extract(store, "gpkg", out)
    gpd.read_file(out, layer="hotspots").to_file(out, layer="visited")
    assert "is there already" in extract(store, "gpkg", out, status=2)
    Path(f"{out}-wal").touch()
    assert "is open in a program" in extract(store, "gpkg", out, status=2)


def test_wrong_calls_are_named(store, tmp_path):
    (tmp_path / "link").symlink_to(store / "record")
    (tmp_path / "file").touch()
    for form, out, options, words in [
        ("parquet", store / "report", [], "own folder"),
        ("parquet", store, [], "store itself"),
        ("dwca", tmp_path / "link/a.zip", [], "own folder"),
        ("dwca", store / "bitesurv.duckdb", [], "is there already"),
        ("dwca", tmp_path, [], "is there already"),
        ("dwca", tmp_path / "file/a.zip", [], "inside a file"),
        ("dwca", "s3://bucket/a.zip", [], "on this machine"),
        ("parquet", tmp_path / "file", [], "needs a folder"),
        ("gpkg", tmp_path / "a.zip", [], "must end in .gpkg"),
        ("parquet", tmp_path, ["--grid=nan"], "in degrees"),
        ("parquet", tmp_path, ["--grid=1", "--exact-places"], "either"),
        ("parquet", tmp_path, ["--title=x"], "for dwca"),
    ]:
        assert words in extract(store, form, out, *options, status=2)


def test_the_tables_of_an_earlier_release_must_be_built_again(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    with duckdb.connect(copy / "bitesurv.duckdb") as database:
        database.execute("drop table hotspots")
    assert "`bitesurv report`" in extract(copy, "parquet", tmp_path / "out", status=2)


@pytest.mark.parametrize("form", NAMES)
def test_a_full_disk_leaves_the_last_extract(store, small_disk, form):
    out = small_disk / NAMES[form]
    extract(store, form, out)
    with (small_disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(small_disk).free - 8192)
    before = contents(small_disk)
    assert "is as it was" in extract(store, form, out, "--everything", status=1)
    assert contents(small_disk) == before


def test_it_reads_a_store_on_s3(store, s3_bucket, tmp_path):
    files = open_files(s3_bucket)
    for path, content in contents(store).items():
        files.write(path.relative_to(store).as_posix(), content)
    assert "Confirmed records: 100" in extract(s3_bucket, "dwca", tmp_path / "a.zip")
