"""What records may and may not be taken to show."""

from tests.surveillance.stores import report


def named(species, label, **columns):
    return report(label, expert_species=species, **columns)


def test_a_native_species_is_present_and_an_invasive_one_introduced(programme):
    rows = [named("Anopheles atroparvus", "anopheles"), named("Aedes aegypti", "aedes")]
    ask = programme.night(rows).tables()
    assert ask("select species, status from distribution where records > 0") == [
        ("Aedes aegypti", "introduced"),
        ("Anopheles atroparvus", "present"),
    ]


def test_an_experts_probably_counts_but_is_no_first_record(programme):
    rows = [named("Aedes aegypti", "aedes", region=r, is_probable=r == 0) for r in (0, 1)]
    ask = programme.night(rows).tables()
    assert ask("select region from first_records") == [("Middle",)]
    assert ask("select count(*) from encounters where species = 'Aedes aegypti'") == [(2,)]


def test_only_its_own_vectors_count_for_tick_borne_encephalitis(programme):
    ticks = [named("Rhipicephalus sanguineus", "tick"), named("Ixodes ricinus", "tick", region=1)]
    cases = "region,date,disease,cases,origin\n" + "".join(
        f"{region},2019-06-04,TBE,1,local\n" for region in ("North", "Middle")
    )
    programme.night(ticks, tables={"cases": cases}).publish()
    said = dict(programme.ask("select region, message from alerts where kind = 'local_cases'"))
    assert "tick-borne encephalitis" in said["North"]
    assert "Ixodes ricinus" in said["Middle"]
    assert said["North"].replace("North", "Middle") != said["Middle"]
