"""The headline and the bulletin, against the published tables."""

import re
from datetime import date

import pytest

from tests.report.readers import Chromium
from tests.report.stores import MANY, bites, published
from tests.surveillance.stores import BATCHED, report, reports, week

DASH = "\N{EN DASH}"
VECTORS = {"dengue": "Aedes", "west_nile": "Culex"}
LEVELS = ["low", "moderate", "high"]


def risk_in(programme, number):
    """The level, score and interval of each scored region and vector in a week."""
    rows = programme.ask(
        "select region, disease, level, score, score_low, score_high from risk "
        f"where period_start = '{week(number)}' and score is not null "
        f"and disease in {tuple(VECTORS)}"
    )
    return {(region, VECTORS[disease]): rest for region, disease, *rest in rows}


def test_every_number_is_the_tables_in_whichever_week_is_chosen(read, varied):
    page, seen = read(varied), set()
    for number in range(1, 12):
        page.choose(period=number)
        now, before = risk_in(varied, number), risk_in(varied, number - 1)
        assert week(number).strftime("%-d %b") in page.text("#dateline")
        high = {key: figures for key, (level, *figures) in now.items() if level == "high"}
        regions = [len({region for region, _ in keys}) for keys in (high, now)]
        assert page.text("#high .answer") == "{} of {} scored regions".format(*regions)
        pattern = r"(\w+) (\w+), score (\S+) \((\S+) to (\S+)\)"
        listed = [re.match(pattern, text).groups() for text in page.texts("#high li")]
        assert len(listed) == len(high)
        for region, vector, *figures in listed:
            assert [*map(float, figures)] == pytest.approx(high[region, vector], abs=0.0051)
            assert region in page.text("#headline")

        moves = {
            (key[0], LEVELS.index(now[key][0]) - LEVELS.index(before[key][0]))
            for key in now.keys() & before.keys()
        }
        up, down = (len({r for r, step in moves if step * sign > 0}) for sign in (1, -1))
        summary = f"{up} up, {down} down" if up or down else "No level changed"
        assert page.text("#changes .answer") == summary
        seen |= {"high"} if high else set()
        seen |= {name for name, count in (("up", up), ("down", down)) if count}

        for name, *counts, last_year in page.table("#counts")[1:]:
            which = f"label = '{name.lower()}'" if name in VECTORS.values() else "true"
            query = f"select count(*) from encounters where {which} and observed_on = "
            true = [varied.ask(f"{query} '{week(n)}'")[0][0] for n in (number, number - 1)]
            assert ([*map(int, counts)], last_year) == (true, DASH)
    assert seen == {"high", "up", "down"}
    [(alerts,)] = varied.ask("select count(*) from alerts where status = 'open'")
    assert page.text("#alerts .answer") == page.text("#to-alerts") == f"{alerts} open alerts"


def test_the_bulletin_counts_against_last_week_and_last_year(read, years):
    page = read(years)
    assert page.table("#counts") == [
        ["", "This week", "Week before", "Year before"],
        ["All insect reports", "67", "35", "15"],
        ["Aedes", "52", "20", "5"],
        ["Culex", "15", "15", "10"],
        ["Bites", "14", DASH, DASH],
        ["Breeding sites", DASH, "4", DASH],
        ["Culex in traps", "270", "270", DASH],
    ]
    assert page.text("#first-detections li") == "South Aedes aegypti (week of 5 Aug 2019)"
    assert "Survey where a species was introduced" in page.text("#advice")
    assert "It lacked: a table of effort" in page.text("#sources")


@pytest.mark.parametrize(("settings", "shown"), [({}, "2"), (BATCHED, "held back")])
def test_only_small_regions_hold_a_count_back_and_it_is_not_zero(read, tmp_path, settings, shown):
    rows = reports(aedes=9) + reports(week(1), aedes=2)
    page = read(published(tmp_path, rows, surveillance=settings))
    assert page.table("#counts")[1] == ["All insect reports", shown, "9", DASH]
    assert page.count("#counts .batches") == page.count("#panel .batches") == len(settings)


def test_a_lone_bite_in_a_large_region_counts_in_its_own_week(read, tmp_path):
    rows = [row for n in range(3) for row in bites(week(n), 0, 1) + reports(week(n), aedes=5)]
    assert read(published(tmp_path, rows)).table("#counts")[-1] == ["Bites", "1", "1", DASH]


def test_regions_that_lost_their_score_are_listed(read, crowded):
    page = read(crowded)
    assert page.text("#changes .answer") == "0 up, 0 down, 4 no longer scored"
    assert sorted(set(page.texts("#changes .link"))) == MANY[8:]
    assert page.texts("#changes li p")[:4] == ["Aedes: was high, and now has no score"] * 4


def test_a_first_score_has_not_risen(read, tmp_path):
    rows = reports(week(0), 1, aedes=5) + reports(week(1), aedes=60)
    page = read(published(tmp_path, rows))
    assert page.texts("#changes li") == ["●North Aedes: high, with no score before"]
    assert page.text("#changes .answer") == "0 up, 0 down, 1 newly scored"


def test_a_fall_of_all_reports_is_not_plain_good_news(read, tmp_path):
    rows = [row for n in range(12) for row in reports(week(n), aedes=60, culex=20)]
    rows += [row for n in range(12, 16) for row in reports(week(n), aedes=6, culex=2)]
    page = read(published(tmp_path, rows))
    assert "fewer people may be reporting" in page.text("#headline")
    assert "fewer people reporting and not fewer vectors" in page.text("#panel .caution")
    assert "before you ease control" in page.text("#advice")


def test_the_first_detections_are_those_on_the_map(read, tmp_path):
    found = [report(on=week(-60), region=n, expert_species="Aedes aegypti") for n in (1, 2)]
    page = read(published(tmp_path, found + reports(aedes=9)), "#layer=Aedes+aegypti")
    assert page.count("path[data-level=introduced]") == 2
    assert page.text("#first-detections .answer") == "2 confirmed"


def test_with_months_the_map_and_the_alerts_wait_for_a_month_that_has_only_begun(read, tmp_path):
    rows = reports(date(2019, 6, 20), aedes=60) + reports(date(2019, 7, 1), aedes=1)
    programme = published(tmp_path, rows, surveillance={"period": "month"})
    page = read(programme)
    assert page.count("path[data-level=high]") == 1
    assert "July 2019 has only begun" in page.text("#just-begun")
    assert page.text("#dateline").startswith("June 2019")
    assert page.text("#high .answer") == "1 of 1 scored region"
    assert page.texts("#alerts li p") == ["High exposure to Aedes (since June 2019)"]


def printed(browser, programme):
    reader = Chromium(browser).open(programme.report_path.as_uri())
    reader.page.emulate_media(media="print")
    reader.run("() => dispatchEvent(new Event('beforeprint'))")
    return reader


def test_the_printed_bulletin_names_every_high_region_and_open_alert(browser, crowded):
    page = printed(browser, crowded).page
    assert sorted(page.locator("#high .link:visible").all_inner_texts()) == MANY[:8]
    [(alerts,)] = crowded.ask("select count(*) from alerts where status = 'open'")
    assert page.locator("#alerts li:visible").count() == alerts > 8
    for part in (".folium-map", "#area", "#dateline", "#legend"):
        assert page.locator(part).is_visible()


def test_a_usual_bulletin_is_one_printed_page(browser, years):
    page = Chromium(browser).open(years.report_path.as_uri()).page
    # Nothing after the bulletin takes any room.
    rest = ".briefing ~ *, footer { position: fixed; top: 0; height: 0; overflow: hidden }"
    page.add_style_tag(content=rest + ".briefing { break-after: auto }")
    for paper in ("A4", "Letter"):
        assert page.pdf(format=paper).count(b"/Type /Page\n") == 1
