"""The score follows the vectors reported for the effort, and not their share."""

import math
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.surveillance import spain
from tests.surveillance.risk.test_risk import by_region
from tests.surveillance.stores import BATCHED, MONDAY, Programme, photo, report, reports, week

CHANGES = {  # weekly Aedes and Culex in the last four of sixteen weeks, after 10 and 5
    "Steady": (10, 5),
    "More Culex": (10, 100),
    "More Aedes": (100, 5),
    "Campaign": (30, 15),
    "Fewer people": (4, 2),
}


def weekly(weeks, region=0, **counts):
    return [row for number in weeks for row in reports(week(number), region, **counts)]


def changed():
    return [
        row
        for region, (aedes, culex) in enumerate(CHANGES.values())
        for row in weekly(range(12), region, aedes=10, culex=5)
        + weekly(range(12, 16), region, aedes=aedes, culex=culex)
    ]


def test_the_score_follows_the_vector_and_a_shared_change_gets_a_caution(tmp_path):
    ask = Programme(tmp_path, [*CHANGES]).night(changed()).tables()
    scores = by_region(ask, "score")
    assert scores["More Culex"] == scores["Steady"]
    assert scores["Fewer people"] + 0.15 < scores["Steady"] < scores["Campaign"] - 0.25
    assert scores["More Aedes"] > scores["Campaign"]
    assert by_region(ask, "caution") == dict.fromkeys(CHANGES) | {
        "Campaign": "all_reports_rose",
        "Fewer people": "all_reports_fell",
    }


def test_a_shared_fall_gets_its_caution_from_the_first_week(programme):
    rows = weekly(range(12), aedes=60, culex=20) + weekly(range(12, 17), aedes=12, culex=4)
    found = programme.night(rows).tables()("select score, caution from risk where disease = 'zika'")
    assert [caution for _, caution in found] == [None] * 12 + ["all_reports_fell"] * 5
    assert found[-1][0] < found[11][0] / 2


def test_a_season_that_comes_every_year_gets_no_caution(programme):
    sizes = {n: round(15 * 4 ** math.cos((n - 10) * math.tau / 52.18)) for n in range(-22, 190)}
    rows = [row for n, size in sizes.items() for row in reports(week(n), aedes=size, culex=size)]
    years = programme.night(rows).tables()(
        "select year(period_start), count(caution) from risk where disease = 'dengue' group by all"
    )
    assert dict(years)[2019] > 15
    assert dict(years)[2022] == 0


def test_a_table_of_effort_tells_a_true_rise_of_everything_from_a_campaign(tmp_path):
    rows = [f"{name},{week(0)},{week(16) - timedelta(1)},1600" for name in CHANGES]
    text = "\n".join(["region,date,until,effort", *rows])
    programme = Programme(tmp_path, [*CHANGES])
    scores = by_region(programme.night(changed(), tables={"effort": text}).tables(), "score")
    assert scores["More Culex"] == scores["Steady"]
    assert scores["Fewer people"] + 0.15 < scores["Steady"] < scores["Campaign"] - 0.25

    text += f"\nCampaign,{week(12)},{week(16) - timedelta(1)},800"
    tripled = by_region(programme.night([], tables={"effort": text}).tables(), "score")
    assert tripled["Campaign"] == pytest.approx(scores["Steady"], abs=0.02)


def test_weeks_that_the_table_of_effort_lacks_are_not_weeks_of_no_effort(programme):
    text = f"region,date,until,effort\nNorth,{week(0)},{week(6) - timedelta(1)},0.06"
    programme.night(weekly(range(8), aedes=10, culex=5), tables={"effort": text})
    assert by_region(programme.tables(), "effort") == {"North": pytest.approx(70)}


def test_a_region_of_nearly_all_aedes_is_never_low(programme):
    ask = programme.night(weekly(range(110), aedes=9, culex=1)).tables()
    levels = ask("select level, count(*) from risk where disease = 'dengue' group by level")
    assert levels == [("moderate", 110)]


def test_a_campaign_in_a_silent_region_gets_a_caution(programme):
    rows = weekly(range(40), 1, aedes=5) + reports(culex=3) + weekly([39], aedes=10, culex=90)
    assert by_region(programme.night(rows).tables(), "caution")["North"] == "all_reports_rose"


def test_the_usual_and_last_year_are_published(programme):
    rows = weekly(range(56), aedes=5, culex=5) + weekly(range(56, 60), aedes=15, culex=5)
    facts = programme.night(rows).tables()(
        "select period_start, vector_reports, vector_share, round(usual_vector_reports), "
        "round(times_usual), last_year_vector_reports from risk where disease = 'dengue'"
    )
    assert facts[51] == (week(51), 20, 0.5, None, None, None)
    assert facts[59] == (week(59), 60, 0.75, 20, 3, 20)


def test_last_years_gap_in_the_feed_is_no_count(programme):
    rows = weekly([0, 1, 53, 54], aedes=5)
    query = "select last_year_vector_reports from risk where disease = 'dengue' offset 2"
    assert programme.night(rows).tables()(query) == [(10,), (None,)]


@pytest.mark.parametrize(("settings", "lone", "none"), [({}, 1, 0), (BATCHED, None, None)])
def test_a_count_that_is_held_back_is_null_and_never_zero(programme, settings, lone, none):
    rows = weekly([0, 52], aedes=5) + reports(region=1, aedes=1)
    rows += weekly([52], 1, aedes=5) + weekly([52], 2, aedes=5)
    ask = programme.night(rows, surveillance=settings).tables()
    assert by_region(ask, "last_year_vector_reports") == {"North": 5, "Middle": lone, "South": none}
    query = "select vector_reports from risk where region = 'Middle' and disease = 'dengue'"
    assert ask(query) == [(lone,), (5,)]


def test_last_year_is_no_count_where_the_source_did_not_cover_the_vector(programme):
    rows = weekly([0], aedes=5, other_insect=5) + weekly([52], aedes=5, culex=5)
    ask = programme.night(rows).tables()
    assert by_region(ask, "last_year_vector_reports", "west_nile") == {"North": None}


def test_a_region_with_no_vector_takes_no_level_from_its_neighbours(programme):
    rows = weekly(range(8), 0, aedes=60) + weekly(range(8), 1, aedes=60)
    ask = programme.night(rows + reports(week(7), 2, culex=5)).tables()
    assert by_region(ask, "score, level")["South"] == (0, "low")


def test_low_is_withheld_while_high_is_possible(programme):
    rows = reports(culex=5) + reports(region=1, culex=200) + reports(region=2, aedes=5)
    cases = "region,date,disease,cases,origin\n"
    cases += "".join(f"{name},{MONDAY},dengue,150,local\n" for name in ("North", "Middle"))
    ask = programme.night(rows, tables={"cases": cases}).tables()
    found = by_region(ask, "level, withheld")
    assert found["North"] == ("no_score", "wide_interval")
    assert found["Middle"] == ("low", None)


def test_the_first_days_of_a_month_are_not_low_for_being_few(programme):
    days = (date(2019, 6, 1) + timedelta(days) for days in range(95))
    rows = [row for day in days for row in reports(day, aedes=4)]
    programme.night(rows, at=datetime(2019, 9, 3, 23), surveillance={"period": "month"})
    ratio = "select round(vector_reports / (effort - 10), 1) from risk where disease = 'dengue'"
    assert programme.tables()(ratio) == [(1,)] * 4


def test_bites_change_no_score(programme):
    query = "select period_start, score from risk where disease = 'dengue'"
    before = programme.night(weekly([0, 1, 3], aedes=10, culex=5)).tables()(query)
    bites = [photo("mosquito", week(n), verdict={"subject": "skin"}) for n in (2, 3) * 50]
    assert programme.night(bites).tables()(query) == before


@settings(max_examples=4, deadline=None)
@given(st.randoms(use_true_random=True), st.integers(1, 70))
def test_no_later_report_changes_a_score(tmp_path_factory, random, weeks):
    rows = [
        report(random.choice(["aedes", "culex"]), week(random.randrange(80)), random.randrange(3))
        for _ in range(600)
    ]
    programme = Programme(tmp_path_factory.mktemp("history"))
    query = f"select * exclude (provisional) from risk where period_start < '{week(weeks)}'"
    early = programme.night([x for x in rows if x["observed_on"] < week(weeks)]).tables()(query)
    late = programme.night([x for x in rows if x["observed_on"] >= week(weeks)]).tables()
    assert late(query) == early
    assert late("from risk where not score between score_low and score_high") == []
    assert late("from risk where (score is null) != (withheld is not null)") == []


def test_the_worked_example_in_the_docs(programme):
    page = (Path(__file__).parents[3] / "docs/understanding/score.md").read_text("utf-8")
    section = page.partition("### A worked example")[2].partition("\n#")[0]
    stated = dict(re.findall(r"^\| `(\w+)` \|.*\| \**([\w.]+)\** \|$", section, re.MULTILINE))
    assert list(stated)[:1] + list(stated)[-1:] == ["vector_reports", "level"]

    rows = weekly(range(8), aedes=5, culex=10) + weekly(range(8, 12), aedes=20, culex=15)
    tables = {"pathogens": "region,disease\nNorth,dengue\n"}
    found = by_region(programme.night(rows, tables=tables).tables(), ", ".join(stated))["North"]
    assert found[-1] == stated.pop("level")
    assert found[:-1] == pytest.approx(tuple(map(float, stated.values())), abs=0.0051)


@pytest.fixture(scope="module")
def spanish_weeks(test_data):
    return spain.read(test_data, "province_weeks_2014_2022")


def test_spains_levels_are_spread_and_follow_its_traps(spanish_weeks, test_data):
    rows = spain.scored(spanish_weeks)
    for years in (range(2014, 2020), range(2020, 2023)):
        assert spain.level_shares(spain.in_season(rows, *years)).max() <= 0.65
    low, moderate, high = spain.catches_by_level(spain.in_season(rows, 2022), test_data)["median"]
    assert low < moderate < high


def test_spains_altered_weeks(spanish_weeks):
    plain, others, vector, doubled = spain.altered_medians(spanish_weeks).values()
    assert abs(others - plain) <= 0.05
    assert vector - plain >= 0.3
    assert plain < doubled < vector
