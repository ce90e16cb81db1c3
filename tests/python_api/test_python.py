"""The Python API, used as the docs show it."""

import asyncio
import os
import re
import shutil
import signal
import sys
import time
import zipfile
from pathlib import Path

import geopandas as gpd
import h3
import psutil
import pytest
from playwright.sync_api import sync_playwright

import bitesurv
from bitesurv.store.lock import StoreLock
from bitesurv.store.opening import require_store
from tests.demo.nights import drawing
from tests.extract.programme import ODD_NAME
from tests.nights import finish, flip_a_bit, start, write_settings
from tests.store.commands import HEADER, NORTH, ask
from tests.surveillance.stores import NAMES, Programme, report, reports, week, write_squares

PYTHON = [sys.executable]
ROOT = Path(__file__).parents[2]

BEFORE = """
import gc, os, signal, threading
def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return dict(os.environ), handlers, threading.enumerate(), gc.get_freeze_count(), os.getcwd()
before = state()
print("The script began")
"""
AFTER = """
assert state() == before, [(a, b) for a, b in zip(before, state()) if a != b]
import psutil
assert psutil.Process().children() == []
assert (night.submissions, night.reasons, night.reports["new"]) == (31, {}, 31)
assert answers.reason[1] == "missing"
both = ["status", "label", "rule", "model", "models_version"]
stored = store.sql("from photos where file = 'mosquito.jpg'")
assert stored[both].astype("str").equals(answers[both][:1]), (stored[both], answers[both])
"""


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The folder in which the docs' examples ran, as a script with no guard, and what it said."""
    folder = tmp_path_factory.mktemp("examples")
    (inbox := folder / "inbox").mkdir()
    (inbox / "mosquito.jpg").write_bytes(drawing(4))  # The bundled gate rejects most drawings.
    rows = "".join(f"h{n},,{NORTH},2024-06-0{3 + n % 4},p{n},aedes\n" for n in range(30))
    (inbox / "june.csv").write_text(f"{HEADER}{rows}1,mosquito.jpg,,,,ann,\n")
    write_squares(inbox / "regions.geojson")
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL
    )
    (folder / "script.py").write_text("\n".join([BEFORE, *blocks, AFTER]))
    return folder, finish(start("script.py", command=PYTHON, cwd=folder))


def test_the_examples_run_once_and_leave_the_process_as_it_was(examples):
    folder, said = examples
    assert said.count("The script began") == 1
    assert "There is no table 'risks'" in said
    assert gpd.read_file(folder / "aedes.geojson")["n"].tolist() == [30]
    assert "2024-W23" in (folder / "dengue.html").read_text()


def test_importing_loads_no_library():
    code = "import sys; had = set(sys.modules); import bitesurv; print(*set(sys.modules) - had)"
    loaded = {name.partition(".")[0] for name in finish(start("-c", code, command=PYTHON)).split()}
    assert loaded - sys.stdlib_module_names == {"bitesurv"}
    assert all(getattr(bitesurv, name) for name in bitesurv.__all__)


def test_tables_have_their_geometry(examples):
    store = bitesurv.open(examples[0] / "out")
    assert store.table("regions").geometry[0].bounds == (10, 4, 11, 5)
    points = store.table("photos").geometry
    assert (points.isna().sum(), points.dropna().x.unique(), points.crs) == (1, [10.5], 4326)
    assert store.table("skin_conditions").empty
    joined = store.sql("select geometry from taxa left join regions on false limit 1")
    assert joined.geometry.isna().all()
    assert not isinstance(store.sql("select 'a' as geometry"), gpd.GeoDataFrame)
    assert store.sql("select $a as a", {"a": "'; --"})["a"].tolist() == ["'; --"]


def test_each_fault_is_one_of_the_documented_errors(examples, tmp_path):
    folder = shutil.copytree(examples[0] / "out", tmp_path / "out")
    store = bitesurv.open(folder)
    for call, words in [
        (lambda: bitesurv.open(tmp_path / "none"), "no store"),
        (lambda: bitesurv.run("a.csv"), "store="),
        (lambda: bitesurv.run([], folder), "at least one input"),
        (lambda: bitesurv.run(tmp_path / "a.csv", folder), "does not exist"),
        (lambda: bitesurv.classify([1]), "not int"),
        (lambda: store.sql("selec 1"), "syntax"),
        (lambda: store.sql(" "), "empty"),
        (lambda: store.sql("drop table risk"), "read-only"),
        (lambda: store.map("flu"), "There are: .*dengue"),
        (lambda: store.map(period="1999-W01"), "no period"),
    ]:
        with pytest.raises(bitesurv.InputError, match=words):
            call()
    flip_a_bit(folder / "bitesurv.duckdb", 0)
    with pytest.raises(bitesurv.DamagedError, match="bitesurv report"):
        store.table("risk")


def test_classify_gives_each_photo_a_row_inside_an_event_loop(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "a.jpg").write_bytes(drawing(1))
    (folder / "cut.jpg").write_bytes(drawing(1)[:900])
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("in/b.jpg", drawing(2, "tick"))
    (tmp_path / "bad.zip").write_bytes(b"PK\x03\x04")
    (tmp_path / "link.jpg").symlink_to(folder / "a.jpg")
    config = write_settings(tmp_path / "settings.toml")
    names = ["folder", "b.zip", "bad.zip", "link.jpg", "settings.toml", "none.zip"]
    photos = [*(tmp_path / name for name in names), drawing(1), b"", "http://127.0.0.1/a.jpg"]

    async def cell():
        return bitesurv.classify(iter(photos), config=config)

    answers = asyncio.run(cell())
    assert answers["label"].fillna(answers["reason"]).tolist() == [
        *("aedes", "corrupt", "tick", "corrupt", "aedes", "unsupported_format", "missing"),
        *("aedes", "corrupt", "forbidden_url"),
    ]
    assert answers["file"][2] == f"{tmp_path}/b.zip/in/b.jpg"
    assert (answers["status"] == "rejected").equals(answers["reason"].notna())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_night_stops_with_its_caller(examples, number):
    folder = examples[0]
    code = "import bitesurv, signal; signal.signal(2, signal.default_int_handler); "
    code += "bitesurv.run('inbox/june.csv', 'out')"
    with StoreLock(require_store(folder / "out").files):
        caller = start("-c", code, command=PYTHON, cwd=folder)
        assert "Waiting for another run" in caller.stdout.readline()
        [child] = psutil.Process(caller.pid).children()
        os.kill(caller.pid, number)
        caller.communicate(timeout=25)  # the child holds its output open too
        while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert ask(folder / "out", "select count(*) from runs") == [(1,)]


def drawn(folder, rows, names=NAMES, **settings):
    folder.mkdir()
    Programme(folder, names).night(rows, **settings).publish()
    page = bitesurv.open(folder / "store").map("dengue").get_root().render()
    return re.sub(r"_[0-9a-f]{32}", "", page)  # Folium's random names


def test_the_map_holds_small_counts_back(tmp_path):
    crowd = reports(week(0), aedes=12, culex=8)
    one = drawn(tmp_path / "one", [*crowd, report("aedes", region=1)])
    assert one == drawn(tmp_path / "two", [*crowd, *reports(region=1, tick=2)])
    cells = {"regions": {"h3_resolution": 8}}
    page = drawn(tmp_path / "h3", [*crowd, report(region=1)], None, surveillance=cells)
    assert h3.latlng_to_cell(5.5, 10.5, 8) in page
    assert h3.latlng_to_cell(4.5, 10.5, 8) not in page


def test_the_map_needs_no_network_and_shows_a_name_as_text(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    page_file = tmp_path / "map.html"
    page_file.write_text(drawn(tmp_path / "p", reports(aedes=30), [ODD_NAME]), encoding="utf-8")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.route(
            re.compile("^http"), lambda route: (faults.append(route.request.url), route.abort())
        )
        page.goto(page_file.as_uri())
        page.locator("path.leaflet-interactive").hover()
        shown = page.locator(".leaflet-tooltip").inner_text().replace("\u2060", "")
        assert ODD_NAME[5:-4] in shown
        assert "high" in shown
        assert (faults, page.evaluate("window.ran")) == ([], None)
