import csv
import io
import json
import re
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.errors import InputError
from bitesurv.filesystems.layout import DATABASE
from bitesurv.night.publish import publish
from bitesurv.sql_graph.relations import PUBLISHED, Relations
from bitesurv.store.opening import open_store
from bitesurv.store.published import published_tables
from tests.surveillance.stores import Programme, copy_of, photo, report, reports, week

DOCS = Path(__file__).parents[2] / "docs/guides"
QUERIES = re.findall(r"```sql\n(.+?)```", (DOCS / "queries.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A store with something in every table."""
    chances = {"eczema": 0.5, "fungal": 0.3, "viral": 0.15, "healthy": 0.05}
    predictions = [
        {"model": "skin_conditions@1", "class": c, "probability": p} for c, p in chances.items()
    ]
    rash = photo("no_bite", verdict={"subject": "skin", "predictions": predictions})
    surge = [photo("aedes", week(n)) for n in (10, 11) for _ in range(40)]
    rows = [row for n in range(10) for row in reports(week(n), aedes=2, culex=18)]
    rows += [*surge, rash, copy_of(rash), photo("anopheles"), report(on=None)]
    rows += [report("culex", expert_species="Culex pipiens")]
    rows += [report(None, reported="breeding_site")]
    rows += [report(on=week(11), latitude=5.9) for _ in range(20)]
    traps = "region,trap,date,taxon,count,positive\n"
    traps += "South,A,2019-06-04,culex,9,yes\nSouth,B,2019-06-04,culex,9,no\n"
    programme = Programme(tmp_path_factory.mktemp("full"))
    programme.night(rows, confusion={"aedes": {"aedes": 90, "culex": 10}}, tables={"traps": traps})
    programme.review(surge[:2], label="aedes", audit=True)
    programme.published = programme.publish()
    return programme


def sql(programme, query, *options):
    arguments = ["sql", "--store", programme.store.files.url(), query, *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_every_table_and_column_has_a_comment_and_every_table_is_documented(full):
    assert sorted(full.ask("select table_name from duckdb_tables() where comment != ''")) == sorted(
        (x,) for x in PUBLISHED
    )
    assert (
        full.ask("select column_name from duckdb_columns() where comment is null and not internal")
        == []
    )
    assert all(full.ask(f"from {table} limit 1") for table in PUBLISHED)


def test_the_summary(full):
    assert full.published.summary()[0] == "Encounters on the map: 304; left off: 1 no date"
    assert "the week of 19 August 2019" in full.published.stale


def test_a_fresh_feed_is_not_stale(programme):
    assert programme.night([report(on=date.today())]).publish().stale is None


def test_skin_conditions_are_the_top_three_of_the_kept_photo(full):
    assert full.ask("select rank, condition, information is not null from skin_conditions") == [
        (1, "eczema", True), (2, "fungal", True), (3, "viral", True)
    ]  # fmt: skip


@pytest.mark.parametrize("number", range(10))
def test_the_documented_queries_find_rows(full, number):
    assert full.ask(QUERIES[number])


def test_the_record_alone_rebuilds_the_same_tables_elsewhere(full, tmp_path):
    shutil.copytree(full.folder / "store/record", tmp_path / "it's [moved] night=1*/record")
    store = open_store(tmp_path / "it's [moved] night=1*")
    commits = store.snapshot().manifest.number
    publish(store)
    assert store.snapshot().manifest.number == commits
    with duckdb.connect(store.files.url(DATABASE), read_only=True) as rebuilt:
        for table in PUBLISHED:
            query = f"from {table} order by all"
            assert rebuilt.execute(query).fetchall() == full.ask(query), table


def test_no_relation_is_dropped_while_it_is_still_needed(full, tmp_path, monkeypatch):
    make, made = Relations._make, []
    monkeypatch.setattr(Relations, "_make", lambda self, x: (made.append(x), make(self, x)))
    shutil.copytree(full.folder / "store/record", tmp_path / "record")
    publish(open_store(tmp_path))
    assert "reviewed" in made
    assert sorted(made) == sorted(set(made))


def test_an_open_connection_keeps_its_night_and_blocks_nothing(programme):
    programme.night([report()]).publish()
    with published_tables(programme.store) as analyst:
        programme.night([report()]).publish()
        assert analyst.execute("select count(*) from photos").fetchall() == [(1,)]
    assert programme.ask("select count(*) from photos") == [(2,)]


def test_a_night_that_commits_during_publishing_is_not_lost(programme, monkeypatch):
    move_in, late = type(programme.store.files).move_in, [[report()]]

    def overtaken(*arguments):
        if late:
            programme.night(late.pop())
        move_in(*arguments)

    monkeypatch.setattr(type(programme.store.files), "move_in", overtaken)
    assert programme.night([report()]).publish().on_map == 2


def test_an_empty_store_publishes(tmp_path):
    assert publish(open_store(tmp_path, create=True)).on_map == 0


def test_the_formats_of_sql(full):
    query = "select '=1+1' as text, -1 as n, date '2019-06-03' as day, "
    query += "'nan'::double as x, ['a'] as l, null as z"
    assert json.loads(sql(full, query, "--format", "json")) == [
        {"text": "=1+1", "n": -1, "day": "2019-06-03", "x": None, "l": ["a"], "z": None}
    ]
    [_, row] = csv.reader(io.StringIO(sql(full, query, "--format", "csv")))
    assert row == ["'=1+1", "-1", "2019-06-03", "nan", '["a"]', ""]
    assert r"[red]\x1b[2J" in sql(full, "select '[red]' || chr(27) || '[2J' as text")
    assert json.loads(sql(full, "from photos where false", "--format", "json")) == []
    assert len(json.loads(sql(full, "select now()", "--format", "json"))) == 1


@pytest.mark.parametrize(
    ("query", "message"),
    [("from nothing", "nothing"), ("drop table risk", "read-only"), (" ", "empty")],
)
def test_a_wrong_query_is_refused_in_words(full, query, message):
    with pytest.raises(InputError, match=message):
        sql(full, query)


def test_the_commands_load_neither_tensorflow_nor_ray(programme):
    programme.night(reports(aedes=40))
    script = (
        "import sys; from bitesurv.cli.main import app\n"
        "for command in (['report'], ['alerts', 'list'], ['sql', 'select 6 * 7']):\n"
        "    app([*command, '--store', sys.argv[1]], standalone_mode=False)\n"
        "assert not {'tensorflow', 'keras', 'ray', 'onnxruntime'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, programme.store.files.url()]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(text in output for text in ("index.html", "is high in North", "42"))
