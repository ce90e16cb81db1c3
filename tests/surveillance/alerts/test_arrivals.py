"""`introduced` alerts, and the table `distribution`."""

import re
from datetime import date, timedelta

import pytest

from tests.surveillance.stores import Programme, photo, report, reports, week

ALBOPICTUS = {"species": "Aedes albopictus"}
TIGER = {"expert_species": "Aedes albopictus"}
AEGYPTI = {"expert_species": "Aedes aegypti"}
INTRODUCED = "select region, taxon, status from alerts where kind = 'introduced' order by all"
ARRIVALS = "select year(period_start), status from alerts where kind = 'introduced' order by all"


def season(year, month=6, region=0, **columns):
    """Three records over four weeks."""
    first = date(year, month, 3)
    return [report(on=first + timedelta(weeks=n), region=region, **columns) for n in (0, 2, 4)]


def statuses(ask, species="Aedes albopictus"):
    rows = ask(f"select region, status, source from distribution where species = '{species}'")
    return {region: (status, source) for region, status, source in rows}


def test_a_first_detection_alerts_only_once_it_is_confirmed(programme):
    first, second = (photo(verdict=ALBOPICTUS | {"confidence": x}) for x in (0.99, 0.8))
    assert programme.night([first, second]).publish().first_detections == 1
    assert programme.ask("from alerts") == []
    assert programme.ask("select submission_id, reason from review_requests") == [
        (first["submission_id"], "first_detection")
    ]

    for confirmed in (first, second):
        programme.review([confirmed], label="aedes", **ALBOPICTUS)
        assert programme.publish().first_detections == 0
        assert programme.ask(INTRODUCED) == [("North", "Aedes albopictus", "open")]

    programme.review([first, second], label="culex")
    assert programme.tables()(INTRODUCED) == [("North", "Aedes albopictus", "retracted")]


def test_a_species_that_is_only_the_best_guess_reaches_a_reviewer_where_it_is_new(programme):
    def guessed(probability, region):
        guess = {"model": "insects/species@1", "class": "Aedes aegypti", "probability": probability}
        return photo(region=region, verdict={"predictions": [guess]})

    likeliest, known = guessed(0.7, 0), [guessed(0.7, 1), report(region=1, **AEGYPTI)]
    ask = programme.night([guessed(0.6, 0), likeliest, *known, guessed(0.3, 2)]).tables()
    assert ask("select submission_id, taxon from review_requests where taxon like '% aegypti'") == [
        (likeliest["submission_id"], "Aedes aegypti")
    ]


def test_a_loaded_history_is_the_known_range(programme):
    history = [report(**TIGER), *reports(region=1, culex=20), report(on=week(4), region=1, **TIGER)]
    programme.night([*history, report("culex", week(30))]).publish()
    assert programme.ask(INTRODUCED) == [("Middle", "Aedes albopictus", "past")]

    rows = [report(on=week(31), region=region, **TIGER) for region in range(3)]
    ask = programme.night([*rows, photo(on=week(31), verdict=ALBOPICTUS)]).tables()
    assert ask(INTRODUCED) == [
        ("Middle", "Aedes albopictus", "past"),
        ("South", "Aedes albopictus", "open"),
    ]
    assert ask("from review_requests") == []


def test_the_table_of_ranges_says_what_is_known(programme):
    text = "region,species,status\nNorth,Ae. albopictus,established\nMiddle,Ae. albopictus,absent\n"
    rows = [report(**TIGER), report(), report(region=1, **TIGER), report("culex", region=2)]
    ask = programme.night(rows, tables={"ranges": text}).tables()
    assert ask(INTRODUCED) == [("Middle", "Aedes albopictus", "open")]


def test_a_species_alerts_on_each_arrival_until_it_is_established(programme):
    programme.night([report(on=date(2015, 4, 21), **AEGYPTI)]).publish()
    programme.night(season(2017, **AEGYPTI)).publish()
    assert programme.ask("select message, status from alerts") == [
        (
            "Aedes aegypti introduced again in North: first confirmed record since April 2015.",
            "open",
        )
    ]
    programme.night([report(on=date(2019, 5, 6), **AEGYPTI)]).publish()
    assert programme.ask(ARRIVALS) == [(2017, "past"), (2019, "open")]
    assert statuses(programme.ask, "Aedes aegypti")["North"] == ("introduced", "records")

    programme.night(season(2019, **AEGYPTI) + season(2020, **AEGYPTI)).publish()
    assert statuses(programme.ask, "Aedes aegypti")["North"] == ("established", "records")
    ask = programme.night([report(on=date(2023, 7, 3), **AEGYPTI)]).tables()
    assert ask(ARRIVALS) == [(2017, "past"), (2019, "past"), (2020, "past")]


def test_a_mistyped_year_silences_nothing(programme):
    programme.night(reports(culex=2))
    rows = [report(on=day, **AEGYPTI) for day in (date(1919, 6, 10), date(2019, 6, 10))]
    assert programme.night(rows).tables()(ARRIVALS) == [(2019, "open")]


def test_a_busy_first_season_is_not_new_again_in_spring(programme):
    programme.night([report(**TIGER) for _ in range(100)])
    assert programme.night([report(on=week(50), **TIGER)]).tables()(INTRODUCED) == []


@pytest.mark.parametrize(
    "routine",
    [photo, report, lambda: photo(verdict=ALBOPICTUS), lambda: report(**TIGER)],
    ids=["model's genus", "expert's genus", "model's species", "expert's species"],
)
def test_a_routine_photo_is_no_introduction_but_another_species_is(programme, routine):
    bare, tiger, other = (photo(on=week(n)) for n in (1, 2, 3))
    programme.night([*(routine() for _ in range(300)), bare, tiger, other])
    programme.review([bare], label="aedes")
    assert programme.tables()(INTRODUCED) == []
    programme.review([tiger], label="aedes", **ALBOPICTUS)
    programme.review([other], label="aedes", species="Aedes aegypti")
    assert programme.tables()(INTRODUCED) == [("North", "Aedes aegypti", "open")]


def test_the_models_reports_are_not_routine_where_they_are_rare_or_the_ranges_say_absent(programme):
    rows = [photo(region=region) for region in (0, 1) for _ in range(20)] + reports(culex=200)
    later = [photo(on=week(1), region=region) for region in (0, 1)]
    programme.night(rows + later, tables={"ranges": "region,taxon,status\nMiddle,Aedes,absent\n"})
    programme.review(later, label="aedes", **ALBOPICTUS)
    assert [row[0] for row in programme.tables()(INTRODUCED)] == ["Middle", "North"]


def test_naming_the_species_leaves_one_alert_and_so_does_taking_it_back(programme):
    first, seen = photo(), []
    programme.night([first])
    for species in (None, "Aedes aegypti", None):
        programme.review([first], label="aedes", species=species)
        programme.publish()
        seen += programme.ask("select alert_id, taxon, status from alerts")
    assert seen == [(seen[0][0], taxon, "open") for taxon in ("aedes", "Aedes aegypti", "aedes")]


def test_a_photo_asks_for_review_again_long_after_a_stray_record(programme):
    soon, late = (photo(on=week(n), region=r, verdict=ALBOPICTUS) for n, r in ((3, 0), (90, 1)))
    ask = programme.night([report(**TIGER), report(region=1, **TIGER), soon, late]).tables()
    assert ask("select submission_id from review_requests") == [(late["submission_id"],)]


def test_established_takes_breeding_on_both_sides_of_a_winter(tmp_path):
    larvae = [
        report(on=date(year, 7, 1), region=4, life_stage="larva", **TIGER)
        for year in (2018, 2019) * 3
    ]
    rows = [
        *season(2018, **TIGER), *season(2019, **TIGER),
        *season(2016, region=1, **TIGER), *season(2019, region=1, **TIGER),
        *season(2018, 12, region=2, **TIGER), *season(2019, 1, region=2, **TIGER),
        *(report(on=date(year, 7, 1), region=3, **TIGER) for year in (2018, 2019) * 3),
        *larvae,
        *season(2018, region=5, is_sample=True, **TIGER), photo(region=5, verdict=ALBOPICTUS),
    ]  # fmt: skip
    names = ("two years", "years apart", "new year", "stowaways", "larvae", "unsure")
    programme = Programme(tmp_path, names).night(rows)
    ask = programme.tables()
    assert [statuses(ask)[name][0] for name in names] == [
        "established", *["introduced"] * 3, "established", "no_data"
    ]  # fmt: skip
    assert ask(
        "select first_on, last_on, records, seasons, established_in from distribution "
        "where region = 'two years' and records > 0"
    ) == [(date(2018, 6, 3), date(2019, 7, 1), 6, 2, 2019)]
    stricter = programme.night([], surveillance={"distribution": {"seasons": 3}}).tables()
    assert statuses(stricter)["two years"][0] == "introduced"


def test_absent_means_surveyed(tmp_path):
    def absence(region, on=None, **columns):
        return report(on=on or week(0), region=region, absent=True, rejection="absent", **columns)

    rows = [absence(0, **TIGER), absence(1), *reports(region=2, culex=50)]
    rows += [report(region=region, **TIGER) for region in (5, 6)]
    rows += [absence(6, week(n), **TIGER) for n in (52, 104)]
    tables = {
        "traps": "region,trap,date,taxon,count\n"
        "d,1,2019-06-03,Aedes albopictus,0\ne,2,2019-06-03,Aedes albopictus,4\n",
        "ranges": "region,taxon,status\nf,Aedes albopictus,absent\nh,Aedes albopictus,introduced\n"
        "i,Aedes albopictus,established\nj,Aedes albopictus,unknown\nk,Aedes,absent\n",
    }
    assert statuses(
        Programme(tmp_path, list("abcdefghijk")).night(rows, tables=tables).tables()
    ) == {
        **dict.fromkeys("abdg", ("absent", "surveys")),
        **dict.fromkeys("cj", ("no_data", None)),
        **dict.fromkeys("ef", ("introduced", "records")),
        "h": ("introduced", "ranges"),
        "i": ("established", "ranges"),
        "k": ("absent", "ranges"),
    }


def test_of_the_bundled_regions_only_countries_with_data_have_rows(tmp_path):
    ask = (
        Programme(tmp_path, None).night([report(latitude=41.39, longitude=2.17, **TIGER)]).tables()
    )
    assert ask("select distinct wider_area from distribution join regions using (region)") == [
        ("Spain",)
    ]
    assert statuses(ask)["Madrid, Spain"] == ("no_data", None)


def test_the_report_names_no_small_area_for_one_record(tmp_path):
    import h3

    settings = {"surveillance": {"regions": {"h3_resolution": 9}}}
    programme = Programme(tmp_path, None).night(reports(culex=5), **settings)
    programme.night([report(region=1, **AEGYPTI)], **settings).publish()
    [(alert_id,)] = programme.ask("select alert_id from alerts where kind = 'introduced'")
    page = programme.report_path.read_text(encoding="utf-8")
    assert '"kind": "introduced"' in page
    assert h3.latlng_to_cell(4.5, 10.5, 9) not in page
    assert alert_id not in page


def test_a_species_that_is_not_invasive_is_not_called_introduced(programme):
    programme.night(reports(week(0), culex=25)).publish()
    natives = [report("anopheles", expert_species="Anopheles atroparvus")]
    programme.night([*natives, report("aedes", expert_species="Aedes albopictus")]).publish()
    assert programme.ask("select message from alerts where kind = 'introduced' order by 1") == [
        ("Aedes albopictus introduced in North: first confirmed record.",),
        ("First confirmed record of Anopheles atroparvus in North.",),
    ]
    page = programme.store.files.read("report/index.html").decode()
    assert re.search(r'"kind": ?"confirmed", ?"taxon": ?"Anopheles atroparvus"', page)
