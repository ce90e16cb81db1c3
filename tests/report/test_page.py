"""The report as a reader uses it."""

import csv
import json
import re
from datetime import date, timedelta

import geopandas as gpd
import pytest
import shapely

from tests.report.readers import Chromium, until
from tests.report.stores import bites, published
from tests.surveillance.stores import Programme, photo, report, reports, week

IMAGE, FORMULA, SCRIPT = "<img src=x onerror=alert(1)>", "=1+1", "</script>{{ 7*7 }}%(x)s&#"
NAMES = (IMAGE, FORMULA, SCRIPT, "Lonely", "Silent")


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    rows = [row for n in (0, 1, 2, 4) for row in reports(week(n), culex=10)]
    rows += [photo("culex", week(0), 1) for _ in range(10)]
    newer = {"models_version": "v2"}
    rows += [photo("aedes", week(5), region, newer) for region in (0, 2) for _ in range(60)]
    rows += [*reports(week(5), 1, anopheles=12), report("tick", week(5), 3)]
    programme = Programme(tmp_path_factory.mktemp("season"), NAMES)
    programme.night(rows, report={"title": IMAGE}).publish()
    return programme


@pytest.fixture(scope="module")
def counties(tmp_path_factory):
    """Data in a row of eight of 400 squares. Beside them lie shapes that rounding would break."""
    shapes = [shapely.box(x, y, x + 1, y + 1) for x in range(20) for y in range(-10, 10)]
    shapes.append(shapely.box(30, 0, 30.0001, 0.0001))
    waist = [(31, 0), (32, 0), (31.5001, 0.5), (32, 1), (31, 1), (31.4999, 0.5)]
    shapes.append(shapely.Polygon(waist))
    programme = Programme(tmp_path_factory.mktemp("counties"))
    names = [f"County {number}" for number in range(len(shapes))]
    gpd.GeoDataFrame({"name": names}, geometry=shapes, crs=4326).to_file(programme.regions)
    programme.night([row for n in range(8) for row in reports(region=n, aedes=60)]).publish()
    return programme


def levels(page):
    return sorted(page.each("path.region", "x => x.dataset.level"))


def share_of_map(page, selector):
    """How much of the map's height the shape takes. It must lie inside the map."""
    whole, part = (
        page.each(x, "x => x.getBoundingClientRect().toJSON()")[0]
        for x in (".folium-map", selector)
    )
    assert whole["left"] <= part["left"] < part["right"] <= whole["right"]
    assert whole["top"] <= part["top"] < part["bottom"] <= whole["bottom"]
    return part["height"] / whole["height"]


def test_the_slider_the_disease_and_a_region(visit, season):
    page = visit(season)
    page.choose(disease="dengue")
    assert levels(page) == ["high", "high", "low", "no_data", "too_few_reports"]
    assert len(set(page.each("path.region", "x => getComputedStyle(x).fill"))) == 4

    page.click("path.region[data-level=low]")
    assert page.text("#panel h2") == FORMULA
    page.choose(disease="malaria")
    [(score,)] = season.ask("select max(score) from risk where disease = 'malaria'")
    assert f"Moderate exposure to Anopheles {score:.2f}" in page.text(".verdict")
    assert "Nothing on file says" in page.text("#panel")
    assert "12 insect reports" in page.text("#detail")
    assert "malaria" not in page.text(".briefing").lower()
    for mark in ("line.model", "line.gap", "rect.provisional"):
        assert page.count(f"#detail {mark}") == 2 * page.count(f"#season {mark}") > 0

    page.choose(period=3)
    assert set(levels(page)) == {"no_data"}
    assert "missing, not zero" in page.text("#map-note")
    assert "The data are out of date" in page.text("header")


def test_the_keyboard_on_a_phone_and_printing(browser, season):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    reader = Chromium(browser, **phone).open(season.report_path.as_uri())
    reader.page.focus("#ranking tr:last-child .link")
    name = reader.text(":focus")
    reader.page.keyboard.press("Enter")
    assert reader.text("#panel:focus h2") == name
    reader.press_left("#period")
    assert "Week of 1 Jul 2019" in reader.text("#period-name")
    assert reader.run("() => document.documentElement.scrollWidth") == 360
    assert reader.page.pdf(format="A4").count(b"/Type /Page\n") == 3
    assert reader.faults == []


def test_names_stay_text_in_the_page_and_the_downloads(visit, season):
    page = visit(season)
    for name in NAMES[:3]:
        page.choose(region=name)
        assert page.text("#panel h2") == name
        page.hover("h1")
        page.hover("path.region.chosen")
        assert page.texts(".leaflet-tooltip strong")[-1] == name
    assert page.count("img") == 0

    rows = list(csv.DictReader(page.download("csv").splitlines()))
    assert {row["region"] for row in rows} == {IMAGE, f"'{FORMULA}", SCRIPT, "Lonely"}
    published = season.ask(
        "select region, period_start::text, disease, score, pooled_reports from risk"
    )
    shown = {(x["region"].lstrip("'"), x["period_start"], x["disease"]): x for x in rows}
    assert len(shown) == len(published)
    for *key, score, pooled in published:
        row = shown[tuple(key)]
        assert (float(row["score"]) if row["score"] else None) == pytest.approx(score, abs=0.01)
        assert int(row["pooled_reports"]) == pooled

    features = json.loads(page.download("geojson"))["features"]
    assert {x["properties"]["region"]: x["properties"]["dengue_level"] for x in features} == dict(
        zip(NAMES, ["high", "low", "high", "too_few_reports", "no_data"], strict=True)
    )


def test_a_drawn_store_with_nothing_on_the_map_says_both(visit, tmp_path):
    page = visit(published(tmp_path, [report(on=None)], names=None, report={"drawn_data": True}))
    assert page.texts(".banner strong") == ["These data are drawn.", "Nothing is on the map yet."]
    assert ["No date", "1"] in page.table("main")


def test_a_short_list_says_so_and_sorts_on_unrounded_scores(visit, crowded):
    page = visit(crowded, "#disease=dengue&period=2019-W26")
    ranked = crowded.ask(
        f"select region from risk where disease = 'dengue' and period_start = '{week(3)}' "
        "order by score desc, region limit 8"
    )
    _, *rows = page.table("#ranking")
    assert [(row[0],) for row in rows] == ranked != sorted(ranked)
    assert len({row[1] for row in rows}) < 4
    assert page.text("#ranking .note") == "Only the first 8 of 12 are listed."


def test_traps_and_bites_do_not_hide_a_dead_feed(visit, tmp_path):
    today = date.today()
    start = today - timedelta(weeks=5)
    traps = f"region,trap,date,species,count\nNorth,T,{start},Culex,9\nNorth,T,{today},Culex,9\n"
    rows = reports(start, aedes=9) + bites(today, 0, 3)
    programme = Programme(tmp_path).night(rows, tables={"traps": traps})
    warning = programme.publish().stale
    assert warning.startswith("Insect reports end with the week of")
    page = visit(programme)
    assert page.texts("header .banner:not([hidden])") == [f"The data are out of date. {warning}"]
    assert page.count("#season line.gap") == 5
    feeds = [text.split(":")[0] for text in page.texts("#sources li")]
    assert feeds == ["Insect reports", "Trap results", "Bites"]


def test_the_layers(visit, years):
    page = visit(years)
    page.choose(layer="bite", region="North")
    assert levels(page) == ["few", "no_data", "no_data", "several"]
    assert page.text(".verdict") == "12 reports in 4 weeks"
    page.choose(layer="breeding_site")
    assert levels(page) == ["few"] + ["no_data"] * 3
    page.choose(period=3)
    assert "missing, not zero" in page.text("#map-note")

    page.choose(layer="Aedes aegypti")
    assert levels(page) == ["absent", "established", "introduced", "unsurveyed"]
    for status, strong in (("established", "r"), ("introduced", "rg"), ("absent", "g")):
        [fill] = page.each(f"[data-level={status}]", "x => getComputedStyle(x).fill")
        channels = zip("rgb", map(int, re.findall(r"\d+", fill)), strict=True)
        assert "".join(name for name, value in channels if value > 160) == strong


def test_the_address_keeps_the_choices(visit, season):
    def chosen():
        return page.each("#disease, #period", "x => x.value"), page.text("#panel h2")

    page = visit(season)
    opening = chosen()
    page.choose(disease="lyme", region=SCRIPT)
    page.press_left("#period")
    address = page.run("() => location.hash")
    page.reload()
    page.loaded()
    assert chosen() == (["lyme", "4"], SCRIPT)
    page.run("() => history.back()")
    until(lambda: chosen() == (["lyme", "5"], SCRIPT))

    visit(season, address)
    assert chosen() == (["lyme", "4"], SCRIPT)
    visit(season, "#period=soon&layer=constructor&zoom=region")
    assert chosen() == opening


def test_a_link_opens_on_its_region_or_says_that_there_is_none(visit, counties):
    page = visit(counties, "#region=County+0")
    assert page.text("#panel h2") == "County 0"
    assert share_of_map(page, ".region.chosen") > 0.25
    visit(counties, "#region=Atlantis")
    assert "“Atlantis”, which this page does not have" in page.text("#link-note")
    assert page.count("#panel h2, .region.chosen") == 0


def test_a_laptops_first_screen_has_the_headline_the_map_and_the_ranking(browser, years):
    reader = Chromium(browser, viewport={"width": 1366, "height": 768})
    reader.open(years.report_path.as_uri())
    reader.each(".banner", "x => x.hidden = true")  # These data are years old.
    for part in ("#headline", ".folium-map", "#ranking"):
        assert 0 < reader.each(part, "x => x.getBoundingClientRect().bottom")[0] <= 768
    assert not re.search(r"\d-W\d|_", reader.run("() => document.body.innerText.slice(0, 2000)"))


def test_an_alert_opens_its_own_week(visit, years):
    page = visit(years)
    [(day,)] = years.ask(
        "select strftime(period_start, '%-d %b %Y') from alerts "
        "where kind = 'high_risk' and region = 'North' and status = 'open' and disease = 'dengue'"
    )
    page.each("#alerts details", "x => x.open = true")
    page.click("#alerts li:has(.high_risk) [data-disease=dengue]")
    assert page.text("#map-title") == f"Exposure to Aedes, week of {day}"
    assert day != "19 Aug 2019"
    page.choose(period=page.each("#period", "x => x.max")[0])
    page.click("#alerts li:has(.introduced) .link")
    assert page.text("#map-title") == "Distribution of Aedes aegypti"
    assert page.text("#period-name").startswith("Week of 5 Aug 2019")


def test_the_map_opens_and_prints_on_the_data_and_zooms_to_a_region(visit, counties):
    page = visit(counties)
    assert share_of_map(page, ".region.chosen") > 0.09
    page.choose(region="County 0")
    assert share_of_map(page, ".region.chosen") > 0.25
    page.click("#whole-map")
    page.run("() => dispatchEvent(new Event('beforeprint'))")
    assert 0.09 < share_of_map(page, "[data-level=high]") < 0.125


def test_the_geojson_is_valid(visit, counties):
    features = json.loads(visit(counties).download("geojson"))["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert len(shapes) == 402
    assert all(shape.is_valid and shape.area > 0 and shape.exterior.is_ccw for shape in shapes)


def test_the_geojson_stays_on_the_globe_across_the_antimeridian(visit, tmp_path):
    programme = Programme(tmp_path)
    halves = shapely.MultiPolygon([shapely.box(179, 0, 180, 1), shapely.box(-180, 0, -179, 1)])
    gpd.GeoDataFrame({"name": ["Isle"]}, geometry=[halves], crs=4326).to_file(programme.regions)
    programme.night([report(latitude=0.5, longitude=179.5)]).publish()
    [feature] = json.loads(visit(programme).download("geojson"))["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(halves)


def test_a_hexagon_has_a_place_outlines_and_a_scale(visit, tmp_path):
    rows = [report(latitude=41.39, longitude=2.16) for _ in range(9)]
    page = visit(
        published(tmp_path, rows, names=None, surveillance={"regions": {"h3_resolution": 8}})
    )
    assert page.text("#panel h2").startswith("Barcelona, Spain (41.3")
    assert re.fullmatch(r"\d+ m", page.text(".leaflet-control-scale"))
    assert page.each("path.land", "x => x.getBBox().width")[0] > 300


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("es", ("Exposición a garrapatas", "Semana del 19 ago 2019", "Camerún")),
        ("pt", ("Exposição a carrapatos", "Semana de 19 de ago. de 2019", "Camarões")),
    ],
)
def test_other_languages(visit, tmp_path, language, parts):
    programme = published(tmp_path, reports(week(11), tick=1200), report={"language": language})
    page = visit(programme, "#disease=tick_borne")
    text = page.run("() => document.body.innerText")
    for part in (*parts, "0,50", "1.200", "4 semanas", "modelo de l"):
        assert part in text
    assert not re.findall(r"(?i)\b(the|of|and|reports?|score|weeks?|ticks|high)\b", text)
    assert page.each("html", "x => x.lang") == [language]
