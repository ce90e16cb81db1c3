"""What counts toward a disease: its own vectors, in a stage that bites."""

import geopandas as gpd
import pytest

from bitesurv.settings import Settings
from bitesurv.surveillance.user_tables.reference_data import read_reference
from tests.surveillance.risk.test_risk import by_region
from tests.surveillance.stores import MONDAY, photo, report, reports, week


def named(species, count, label="aedes", on=MONDAY, region=0, **columns):
    return [report(label, on, region, expert_species=species, **columns) for _ in range(count)]


def test_a_named_species_counts_only_toward_its_own_diseases(programme):
    rows = named("Aedes punctor", 20) + named("Aedes albopictus", 40, region=1)
    rows += named("Ixodes scapularis", 40, "tick", region=2)
    ask = programme.night(rows).tables()
    for disease in ("dengue", "chikungunya", "zika"):
        assert by_region(ask, "level", disease) == {
            "North": "low",
            "Middle": "high",
            "South": "low",
        }
    assert by_region(ask, "level", "lyme") == {"North": "low", "Middle": "low", "South": "high"}


def test_the_models_bare_culex_and_ticks_are_scored_and_alerted(programme):
    rows = [
        photo(label, week(n), region)
        for region, label in enumerate(("culex", "tick"))
        for n in (0, 1) * 30
    ]
    programme.night(rows, tables={"temperatures": "region,date,temperature\nNorth,2019-06,25\n"})
    programme.publish()
    ask = programme.ask
    assert by_region(ask, "level", "west_nile") == {"North": "high", "Middle": "low"}
    assert by_region(ask, "temperature_factor", "west_nile")["North"] > 1.4
    assert by_region(ask, "level", "tick_borne") == {"North": "low", "Middle": "high"}
    assert by_region(ask, "level", "lyme") == {"North": "low", "Middle": "no_score"}
    assert ask("select disease, region from alerts where kind = 'high_risk' order by all") == [
        ("tick_borne", "Middle"),
        ("west_nile", "North"),
    ]
    assert ask("from frequency_by_species") == []


def test_diseases_that_share_a_vector_share_an_alert(programme):
    rows = [row for n in range(2) for row in named("Aedes albopictus", 40, on=week(n))]
    programme.night(rows).publish()
    assert programme.ask("select disease from alerts where kind = 'high_risk'") == [("dengue",)]


def test_a_bare_genus_counts_by_the_vectors_share_of_named_species(programme):
    rows = [row for region in range(3) for row in reports(region=region, aedes=400)]
    rows += named("Aedes albopictus", 1) + named("Aedes caspius", 3)
    rows += named("Aedes caspius", 4, region=1)
    shares = by_region(programme.night(rows).tables(), "vector_share")
    assert shares == pytest.approx({"North": 0.25, "Middle": 0, "South": 1}, abs=0.02)


@pytest.mark.parametrize(("elsewhere", "level"), [(4, "high"), (5, "low")])
def test_a_region_without_named_species_goes_by_its_wider_area(programme, elsewhere, level):
    gpd.read_file(programme.regions).assign(country="One").to_file(programme.regions)
    rows = reports(aedes=40) + named("Aedes punctor", elsewhere, region=1)
    programme.night(rows, surveillance={"regions": {"area_column": "country"}})
    assert by_region(programme.tables(), "level")["North"] == level


def test_a_species_named_later_changes_no_earlier_score(programme):
    rows = reports(aedes=40) + named("Aedes punctor", 40, on=week(20))
    ask = programme.night(rows).tables()
    first = f"select level from risk where disease = 'dengue' and period_start = '{MONDAY}'"
    assert ask(first) == [("high",)]


def test_thermal_limits_are_those_of_the_species_present(programme):
    rows = named("Aedes albopictus", 20) + named("Aedes aegypti", 20, region=1)
    hot = "region,date,temperature\nNorth,2019-06,32\nMiddle,2019-06,32\n"
    factors = by_region(programme.night(rows, tables={"temperatures": hot}).tables(), "score")
    assert factors["North"] < 0.7 * factors["Middle"]


def test_frequency_by_species_tells_species_apart_and_larvae_from_adults(programme):
    rows = named("Aedes albopictus", 6) + named("Aedes aegypti", 2) + reports(aedes=2)
    rows += named("Aedes aegypti", 30, life_stage="larva")
    rows += named("Ixodes ricinus", 10, "tick", life_stage="larva")
    assert programme.night(rows).tables()(
        "select species, reports, immature_reports, share from frequency_by_species"
    ) == [
        ("Aedes aegypti", 2, 30, 0.1),
        ("Aedes albopictus", 6, 0, 0.3),
        ("Ixodes ricinus", 10, 0, 0.5),
    ]


def test_an_unknown_disease_is_a_note(tmp_path):
    cases = tmp_path / "cases.csv"
    cases.write_text("region,date,disease,cases\nMadrid,2019,flu,1\nMadrid,2019,Lyme disease,2\n")
    notes = []
    settings = Settings.model_validate({"surveillance": {"tables": {"cases": cases}}})
    tables = read_reference(settings, None, None, notes.append)
    [rows] = [rows for table, rows in tables.items() if table.name == "cases"]
    assert "lyme" in rows["disease"].to_pylist()
    assert [note for note in notes if "flu" in note]


def test_a_disease_that_circulates_keeps_its_own_alert(programme):
    rows = [row for n in range(2) for row in named("Aedes albopictus", 40, on=week(n))]
    programme.night(rows, tables={"pathogens": "region,disease\nNorth,chikungunya\n"}).publish()
    raised = programme.ask("select message from alerts where disease = 'chikungunya'")
    assert [message.endswith("Chikungunya circulates there.") for (message,) in raised] == [True]


def test_trapped_ticks_of_no_named_species_say_nothing_about_lyme(programme):
    traps = "region,trap,date,taxon,count\nNorth,A,2019-06-04,tick,9\n"
    traps += "South,B,2019-06-04,Ixodes ricinus,9\n"
    ask = programme.night([], tables={"traps": traps}).tables()
    assert ask("select disease, region from trap_counts order by all") == [
        ("lyme", "South"),
        ("tbe", "South"),
        ("tick_borne", "North"),
        ("tick_borne", "South"),
    ]
