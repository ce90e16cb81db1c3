"""The crews' page, and that what it shows stays out of everything public."""

import re
import stat

import pytest

from bitesurv.maintenance.forget import forget_and_rebuild
from bitesurv.store.privacy.forget_plan import ForgetRequest
from tests.extract.programme import all_text, extract
from tests.report.readers import Chromium
from tests.report.stores import published
from tests.surveillance.stores import at_village, quiet_villages, report, week

NAMES = ("North", "<img src=x onerror=alert(1)>", "South")


def season():
    return [*quiet_villages(), *at_village(0, week(11), 30)]


def open_crews(reader, programme):
    return reader.open((programme.folder / "store/crews/index.html").as_uri())


@pytest.fixture(scope="module")
def programme(tmp_path_factory):
    tonight = at_village(2, week(11), 9, None, reported="bite")
    tonight += at_village(2, week(11), 1, None, reported="breeding_site")
    tonight += at_village(4, week(11), 40, "culex", reporter="ana")
    # This species carries no disease, and its place is too rough for a hotspot.
    rough = {"latitude": 3.2, "longitude": 10.1, "uncertainty_m": 2000}
    tonight.append(report(on=week(11), expert_species="Aedes japonicus", **rough))
    return published(tmp_path_factory.mktemp("crews"), season(), tonight, names=NAMES)


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_it_lists_the_worst_places_first_and_pins_them(request, name, programme):
    page = open_crews(request.getfixturevalue(name), programme)
    first, cluster, bitten, *others = page.texts("#places li")
    assert "± 2,000 m First detection: Aedes japonicus 1 person" in first
    assert cluster.startswith("2 Bansoa North 5.45")
    assert "Significant cluster: Aedes 46 vectors (Aedes, Culex; 46 confirmed)." in cluster
    assert NAMES[1] in bitten
    assert "9 bites. 1 breeding site. 26 people, last on 19 Aug" in bitten
    assert len(others) == 4
    assert "Near Bansoa, 26 people have reported Aedes since 19 Aug" in page.text("#clusters")
    assert "do not publish" in page.text(".private")
    assert "GeoNames" in page.text("footer")
    assert (page.count(".leaflet-marker-icon"), page.count(".reach")) == (7, 1)
    assert page.each(".point a", "x => x.href")[0] == "geo:3.2000,10.1000?q=3.2000,10.1000"

    page.choose(region=NAMES[1])
    assert (page.count("#places li:not([hidden])"), page.count(".leaflet-marker-icon")) == (2, 2)
    page.click(".leaflet-marker-icon")
    assert page.text("li.chosen .pin") == "3"
    assert page.faults == []


def test_on_an_iphone_it_fits_and_opens_apples_map(browser, programme):
    phone = {"viewport": {"width": 360, "height": 700}, "user_agent": "Mozilla/5.0 (iPhone)"}
    page = open_crews(Chromium(browser, **phone), programme)
    assert page.run("() => document.documentElement.scrollWidth") == 360
    assert page.each(".point a", "x => x.href")[0] == "maps://?q=3.2000,10.1000"


def test_a_long_list_is_cut_and_an_empty_one_says_so(chromium, tmp_path):
    few = {"surveillance": {"hotspots": {"max_listed": 2}}}
    page = open_crews(chromium, published(tmp_path / "long", season(), **few))
    assert page.count("#places li") == 2
    assert "Only the first 2 of 6 are listed." in page.text("main")
    empty = published(tmp_path / "empty", [report("other_insect")], report={"language": "es"})
    assert "No hay avisos recientes" in open_crews(chromium, empty).text(".list-head")
    assert page.faults == []


def test_only_the_stores_owner_can_read_it(programme):
    for path in ("crews", "crews/index.html"):
        assert stat.S_IMODE((programme.folder / "store" / path).stat().st_mode) & 0o077 == 0


def test_forget_takes_a_place_off_it(tmp_path):
    lone = report(on=week(11), latitude=5.9012, longitude=10.9012, report_id="mine")
    store = published(tmp_path, [*quiet_villages(), lone]).folder / "store"
    assert "geo:5.90" in (store / "crews/index.html").read_text("utf-8")
    forget_and_rebuild(str(store), ForgetRequest(reports=("mine",)))
    assert "geo:5.90" not in (store / "crews/index.html").read_text("utf-8")


def test_the_report_is_the_same_whether_or_not_reports_cluster(tmp_path):
    rows = season()
    scattered = [
        row
        | {
            "latitude": int(row["latitude"]) + number % 9 / 10 + 0.05,
            "longitude": 10.05 + number % 8 / 8,
        }
        for number, row in enumerate(rows)
    ]
    stores = [published(tmp_path / x, given) for x, given in (("a", rows), ("b", scattered))]
    assert [len(x.ask("from alerts where message like '%Bansoa%'")) for x in stores] == [1, 0]
    one, other = (re.sub(r"_[0-9a-f]{32}", "", x.report_path.read_text("utf-8")) for x in stores)
    assert one == other


@pytest.mark.parametrize("form", ["parquet", "csv", "gpkg"])
def test_a_default_extract_has_no_cluster_or_town_even_over_an_exact_one(programme, tmp_path, form):
    out = tmp_path / f"out.{form}"
    extract(programme.folder / "store", form, out, "--exact-places")
    assert all_text(out).count("Bansoa") >= 3
    extract(programme.folder / "store", form, out)
    text = all_text(out)
    assert "Unusually many reports of Aedes" in text
    assert [x for x in ("Bansoa", "cluster", "p_value", "5.4508") if x in text] == []
