"""The series of bites and breeding sites, and the hotspots."""

import h3
import pytest

from tests.surveillance.stores import Programme, photo, report, reports, week


def bite(on=None, **columns):
    return report(None, on or week(0), reported="bite", **columns)


def site(on=None, **columns):
    return report(None, on or week(0), reported="breeding_site", **columns)


def skin(label, status="classified", **columns):
    return photo(label, verdict={"subject": "skin", "status": status}, **columns)


def test_the_series(tmp_path):
    overruled = skin("mosquito", reported="bite")
    rows = [
        *(bite(reporter="ann") for _ in range(2)),
        report("tick", expert_subject="skin"),
        skin("mosquito"),
        skin("other_skin", reported="bite"),
        skin("flea", "uncertain"),
        skin("no_bite"),
        skin("other_skin"),
        overruled,
        site(week(2)),
        report("culex", week(2), reported="breeding_site", life_stage="larva"),
        site(latitude=None, longitude=None),
    ]
    programme = Programme(tmp_path).night(rows)
    programme.review([overruled], subject="skin", label="no_bite")
    ask = programme.tables()
    assert ask("from bites_and_sites") == [
        ("North", week(0), "bite", 5, 2, 3, 4, 1),
        ("North", week(2), "breeding_site", 2, 0, 2, 2, 0),
    ]
    assert ask("select encounters, bites, breeding_sites from periods") == [
        (6, 5, None),
        (None, None, None),
        (None, None, 2),
    ]


def test_they_and_trap_catches_change_no_estimate(tmp_path_factory):
    insects = [row for n in (0, 1, 2, 4) for row in reports(week(n), aedes=4, culex=6)]
    others = [
        row
        for n in range(-3, 5)
        for row in (
            bite(week(n)),
            site(week(n)),
            report("mosquito", week(n), expert_subject="skin"),
            report("aedes", week(n), reported="breeding_site"),
            report("culex", week(n), is_trap_catch=True),
            photo("aedes", week(n), reported="breeding_site"),
        )
    ]
    without, with_them = (
        Programme(tmp_path_factory.mktemp("store")).night(rows).tables()
        for rows in (insects, insects + others)
    )
    for table in ("species_frequency", "risk"):
        assert with_them(f"from {table}") == without(f"from {table}") != []
    caught = "select distinct region, period_start from encounters where left_off = 'trap_catch'"
    assert with_them(caught) == [("North", None)]


def test_the_model_may_name_the_biter_but_makes_no_insect_of_a_bite(tmp_path):
    rows = [skin("flea", reported="bite"), photo("aedes", reported="bite")]
    ask = Programme(tmp_path).night(rows).tables()
    assert ask("select subject, label, labelled_by from encounters order by all") == [
        ("skin", "bite", "reporter"),
        ("skin", "flea", "model"),
    ]


@pytest.mark.parametrize("resolution", [6, 8])
def test_hotspots(tmp_path, resolution):
    rows = [
        report("aedes", week(4), expert_species="Aedes albopictus", reporter="ann"),
        photo("culex", week(3), reporter="ann"),
        bite(week(1), reporter="ann", uncertainty_m=30),
        site(week(4), reporter="bob"),
        site(week(4), region=1),
        site(week(4), uncertainty_m=9_000),
        site(week(0)),
        report("other_insect", week(4)),
        report("culex", week(4), expert_species="Culex hortensis"),
        photo("aedes", week(4), verdict={"status": "uncertain"}),
    ]
    settings = {"hotspots": {"h3_resolution": resolution}}
    ask = Programme(tmp_path).night(rows, surveillance=settings).tables()
    north, middle = (h3.latlng_to_cell(latitude, 10.5, resolution) for latitude in (5.5, 4.5))
    assert ask("select * exclude (latitude, longitude, place, place_km) from hotspots") == [
        (north, "North", 2, 1, 1, 1, 2, "Aedes albopictus, Culex", week(1), week(4)),
        (middle, "Middle", 0, 0, 0, 1, 1, None, week(4), week(4)),
    ]
    assert ask("select latitude, longitude from hotspots")[0] == h3.cell_to_latlng(north)


def test_the_report_names_no_hotspot(tmp_path):
    programme = Programme(tmp_path).night([*reports(aedes=9), site()])
    programme.publish()
    [[cell]] = programme.ask("select cell from hotspots")
    assert cell not in programme.report_path.read_text("utf-8")
