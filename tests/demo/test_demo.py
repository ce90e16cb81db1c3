import shutil
from datetime import date

import pytest
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.demo.job import prepare_demo
from bitesurv.demo.season import write_season
from bitesurv.demo.store import clear_demo
from bitesurv.errors import InputError
from bitesurv.store.record import Store
from bitesurv.store.tables import RUNS
from tests.demo.nights import night, query


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    store = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(
        app, ["demo", "--store", str(store), "--photo-weeks", "1"], catch_exceptions=False
    )
    assert result.exit_code == 0
    return store


def test_each_mishap_is_caught_and_the_rest_are_recognised(demo):
    mishap = "regexp_extract(file, '(copy|blurred|truncated|missing)')"
    outcomes = f"select distinct {mishap}, status = 'rejected', reason from photos where {mishap} != '' and file not like '%irrelevant%'"
    assert set(query(demo, outcomes)) == {
        ("copy", False, None),
        ("blurred", True, "blurred"),
        ("truncated", True, "corrupt"),
        ("missing", True, "missing"),
    }
    copies = "select count(*) filter (file like '%copy%'), count(duplicate_of) from photos where status != 'rejected'"
    [(drawn, found)] = query(demo, copies)
    assert drawn == found > 0
    [[right]] = query(
        demo,
        "select avg(contains(file, subject || '-' || label)::int) from photos where model is not null and status = 'classified'",
    )
    assert right > 0.9


def test_the_map_is_full_and_says_that_it_is_drawn(demo):
    latest = (
        "from risk where disease = 'dengue' and period_start = (select max(period_start) from risk)"
    )
    levels = [level for [level] in query(demo, f"select level {latest}")]
    assert len(levels) == 27
    assert set(levels) == {"low", "moderate", "high"}
    assert "drawn" in (demo / "report/index.html").read_text(encoding="utf-8")


def test_a_seed_fixes_the_season(tmp_path):
    tables = [write_season(tmp_path, date(2024, 6, 30), 0, seed).read_text() for seed in (1, 1, 2)]
    assert tables[0] == tables[1] != tables[2]


def test_a_real_night_replaces_the_demo_and_the_demo_never_replaces_it(demo, tmp_path):
    store = shutil.copytree(demo, tmp_path / "out")
    (table := store / "mine.csv").write_text("lat,lon,date,label\n41.4,2.1,2019-07-01,tick")
    night(store, table)
    assert query(store, "select count(*) from photos") == [(1,)]
    assert table.exists()
    with pytest.raises(InputError, match="holds data of yours"):
        prepare_demo(store, 1, 0)


def test_a_store_with_a_real_run_is_never_cleared(demo, tmp_path):
    store = shutil.copytree(demo, tmp_path / "out")
    run = {"run_id": "real", "settings": '{"report": {"drawn_data": false}}'}
    Store.open(store).commit({RUNS: RUNS.rows([run])})
    assert not clear_demo(store)
    assert len(Store.open(store).read(RUNS)) == 2
