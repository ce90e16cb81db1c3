"""The report in Chromium, with the network off."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.surveillance.stores import Programme, photo, report, reports, week

IMAGE, FORMULA, SCRIPT = "<img src=x onerror=alert(1)>", "=1+1", "</script>{{ 7*7 }}"
NAMES = (IMAGE, FORMULA, SCRIPT, "Lonely", "Silent")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        if not path:
            pytest.skip("needs Chromium on the PATH")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    faults, contexts = [], []

    def visit(path, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda x: x.url.startswith(("file:", "blob:")) or faults.append(x.url))
        page.goto(path.as_uri())
        page.wait_for_selector(".leaflet-overlay-pane svg")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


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


def levels(page):
    return sorted(page.locator("path.region").evaluate_all("all => all.map(x => x.dataset.level)"))


def download(page, kind):
    with page.expect_download() as started:
        page.click(f"#download-{kind}")
    return started.value.path().read_text(encoding="utf-8-sig")


def test_the_slider_the_disease_and_a_region(visit, season):
    page = visit(season.report_path)
    page.select_option("#disease", "dengue")
    assert levels(page) == ["high", "high", "low", "no_data", "too_few_reports"]
    fills = page.locator("path.region").evaluate_all(
        "all => all.map(x => getComputedStyle(x).fill)"
    )
    assert len(set(fills)) == 4

    page.locator("path.region[data-level=low]").click()
    expect(page.locator("#panel h2")).to_have_text(FORMULA)
    page.select_option("#disease", "malaria")
    [(score,)] = season.ask("select max(score) from risk where disease = 'malaria'")
    for text in (
        f"High exposure to Anopheles{score:.2f}",
        "12 insect reports",
        "Nothing on file says",
    ):
        expect(page.locator("#panel")).to_contain_text(text)
    assert "malaria" not in page.inner_text(".briefing").lower()
    for mark in ("line.model", "line.gap", "rect.provisional"):
        assert page.locator(f"#panel {mark}").count() == page.locator(f"#season {mark}").count() > 0

    page.locator("#period").fill("3")
    assert set(levels(page)) == {"no_data"}
    expect(page.locator("#map-note")).to_contain_text("missing, not zero")
    expect(page.locator("header")).to_contain_text("The feed is stale")


def test_the_keyboard_on_a_phone_and_printing(visit, season):
    page = visit(
        season.report_path, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True
    )
    page.keyboard.press("Tab")
    name = page.locator(":focus").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("#panel:focus h2")).to_have_text(name)
    page.locator("#period").press("ArrowLeft")
    expect(page.locator("#period-name")).to_contain_text("2019-W27")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.pdf(format="A4").count(b"/Type /Page\n") in (2, 3)


def test_names_stay_text_in_the_page_and_the_downloads(visit, season):
    page = visit(season.report_path)
    for name in NAMES[:3]:
        page.select_option("#region", label=name)
        expect(page.locator("#panel h2")).to_have_text(name)
        page.locator("path.region.chosen").hover()
        expect(page.locator(".leaflet-tooltip strong").last).to_have_text(name)
    assert page.locator("img").count() == 0

    rows = list(csv.DictReader(download(page, "csv").splitlines()))
    assert {row["region"] for row in rows} == {IMAGE, f"'{FORMULA}", SCRIPT, "Lonely"}
    published = season.ask(
        "select region, period_start::text, disease, score, pooled_reports from risk"
    )
    shown = {(x["region"].lstrip("'"), x["period_start"], x["disease"]): x for x in rows}
    assert len(shown) == len(published)
    for *key, score, pooled in published:
        row = shown[tuple(key)]
        if score is None:
            assert (row["score"], row["pooled_reports"]) == ("", "")
        else:
            assert (float(row["score"]), int(row["pooled_reports"])) == pytest.approx(
                (score, pooled), abs=0.01
            )

    features = json.loads(download(page, "geojson"))["features"]
    assert {x["properties"]["region"]: x["properties"]["dengue_level"] for x in features} == dict(
        zip(NAMES, ["high", "low", "high", "too_few_reports", "no_data"], strict=True)
    )


def test_a_drawn_store_with_nothing_on_the_map_says_both(visit, tmp_path):
    programme = Programme(tmp_path, None).night([report(on=None)], report={"drawn_data": True})
    programme.publish()
    text = visit(programme.report_path).inner_text("body")
    assert all(
        part in text for part in ("These data are drawn", "Nothing is on the map", "No date")
    )
