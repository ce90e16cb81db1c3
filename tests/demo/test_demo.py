import re
import shutil
from datetime import date

import pytest
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.demo.job import prepare_demo
from bitesurv.demo.season import write_season
from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.store.demo import clear_demo
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import RUNS
from bitesurv.store.settings import stored_settings
from tests.demo.nights import night, query
from tests.store.commands import command


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    store = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(
        app, ["demo", "--store", str(store), "--photo-weeks", "1"], catch_exceptions=False
    )
    assert result.exit_code == 0
    return store


def test_each_mishap_is_caught_and_the_rest_are_recognised(demo):
    rows = query(demo, "select file, status, reason, subject, label from photos where file != ''")
    recognised = []
    for file, status, reason, subject, label in rows:
        mishap = re.search("copy|blurred|truncated|missing", file)
        if mishap and mishap[0] != "copy":
            assert reason == mishap[0].replace("truncated", "corrupt"), file
        elif "irrelevant" in file:
            recognised.append(reason == "irrelevant")
        elif status != "duplicate":
            recognised.append(f"{subject}-{label}" in file)
    copies = [file for file, status, *_ in rows if "copy" in file and status != "rejected"]
    assert sum(status == "duplicate" for _, status, *_ in rows) == len(copies) > 0
    assert sum(recognised) > 0.9 * len(recognised)


def test_the_map_is_full_and_says_that_it_is_drawn(demo):
    latest = (
        "from risk where disease = 'dengue' and period_start = (select max(period_start) from risk)"
    )
    levels = [level for [level] in query(demo, f"select level {latest}")]
    assert len(levels) == 27
    assert set(levels) == {"low", "moderate", "high"}
    assert "drawn" in (demo / "report/index.html").read_text(encoding="utf-8")


def test_the_outbreak_is_a_cluster_with_an_outlook_and_a_last_year(demo):
    [(region, town)] = query(
        demo, "select region, place from clusters where is_significant limit 1"
    )
    assert region == "Bahia, Brazil"
    assert f"Near {town}," in (demo / "crews/index.html").read_text(encoding="utf-8")
    here = f"where region = '{region}' and disease = 'dengue'"
    assert query(demo, f"select count(expected) from outlook {here}") == [(4,)]
    assert query(demo, f"select count(last_year_vector_reports) > 26 from risk {here}") == [(True,)]


def test_a_seed_fixes_the_season(tmp_path):
    tables = [
        write_season(tmp_path, date(2024, 6, 30), 0, seed)[0].read_text() for seed in (1, 1, 2)
    ]
    assert tables[0] == tables[1] != tables[2]


def test_a_real_night_replaces_the_demo_and_the_demo_never_replaces_it(demo, tmp_path):
    store = shutil.copytree(demo, tmp_path / "out")
    (table := store / "mine.csv").write_text("lat,lon,date,label\n41.4,2.1,2019-07-01,tick")
    replaced = min((store / "demo/photos").iterdir())
    mine = {table, replaced, store / "demo/photos/mine.jpg", store / "working/mine.jpg"}
    for path in mine - {table}:
        path.write_text("mine")
    with pytest.raises(InputError, match="does not exist"):
        night(store, store / "absent.csv")
    assert (store / "demo/photos.csv").exists()
    night(store, table)
    assert query(store, "select count(*) from photos") == [(1,)]
    assert {table, *store.glob("demo/**/*.*"), *store.glob("working/**/*.*")} == mine
    with pytest.raises(InputError, match="holds data of yours"):
        prepare_demo(store, 1, 0)


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_users_settings_outlast_the_demo_and_its_own_do_not(demo, tmp_path, language):
    store = shutil.copytree(demo, tmp_path / "out")
    if language == "es":
        (tmp_path / "s.toml").write_text('[report]\nlanguage = "es"')
        command("report", "--store", store, "--config", tmp_path / "s.toml")
    (tmp_path / "mine.csv").write_text("lat,lon,date,label\n41.4,2.1,2019-07-01,tick")
    assert "Deleted the demo" in command("run", tmp_path / "mine.csv", "--store", store)
    assert stored_settings(open_store(store)) == Settings(report={"language": language})


def test_a_store_with_a_real_run_is_never_cleared(demo, tmp_path):
    store = shutil.copytree(demo, tmp_path / "out")
    run = {"run_id": "real", "night": 3, "settings": '{"report": {"drawn_data": false}}'}
    open_store(store).commit({RUNS: RUNS.rows([run])})
    assert not clear_demo(open_store(store))
    assert "real" in open_store(store).read(RUNS)["run_id"].to_pylist()
