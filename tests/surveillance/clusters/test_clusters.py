import numpy as np
import pytest
from pydantic import ValidationError

from bitesurv.settings.clusters import ClusterSettings
from bitesurv.surveillance.regions.towns import nearest_towns
from tests.surveillance.stores import VILLAGES, Programme, at_village, quiet_villages, report, week

SIGNIFICANT = "select label, place, region, observed, first_on from clusters where is_significant"


def test_a_villages_surge_is_a_cluster_that_its_alert_names(programme):
    ask = programme.night(quiet_villages() + at_village(0, week(11), 30)).tables()
    # The circle leaves out the one house that reports every week.
    assert ask(SIGNIFICANT) == [("aedes", "Bansoa", "North", 26, week(11))]
    [(north, east, km, expected, p)] = ask(
        "select latitude, longitude, radius_km, expected, p_value from clusters limit 1"
    )
    assert (north, east) == pytest.approx(VILLAGES[0], abs=0.002)
    assert km < 0.2
    assert (expected, p) == (pytest.approx(26 * 36 / 102, abs=0.001), 0.001)
    [(message,)] = ask("select message from alerts where kind = 'unusual_count'")
    assert message.endswith(
        " Recent reports form a significant cluster, whose nearest town is Bansoa."
    )
    assert ask("select count(*) from alert_events where message like '%Bansoa%'") == [(0,)]


@pytest.mark.parametrize(
    "added",
    [
        pytest.param(at_village(0, week(11), 30, reporter="ana"), id="one keen person"),
        pytest.param(
            [x for name in "ab" for x in at_village(0, week(11), 30, reporter=name)], id="two"
        ),
        pytest.param(at_village(0, week(11), 30, uncertainty_m=2500), id="imprecise places"),
        pytest.param([x for n in range(6) for x in at_village(n, week(11), 30)], id="a campaign"),
        pytest.param(at_village(0, week(7), 30), id="a surge that is over"),
        pytest.param(at_village(0, week(11), 30, "other_insect"), id="no vector"),
        pytest.param(at_village(0, week(11), 30, None, reported="breeding_site"), id="sites"),
        pytest.param(
            [
                x
                for n in range(12)
                for i in range(30)
                for x in at_village(0, week(n), 1, reporter=f"p{i}", submission_id=f"{n}-{i}")
            ],
            id="a village of regular reporters",
        ),
    ],
)
def test_these_are_no_cluster(programme, added):
    assert programme.night(quiet_villages() + added).tables()(SIGNIFICANT) == []


def test_bites_are_scanned_too(programme):
    rows = [
        x | {"reported": "bite", "expert_label": None, "expert_subject": None}
        for x in quiet_villages()
    ]
    ask = programme.night(rows + at_village(2, week(11), 40, None, reported="bite")).tables()
    assert [(row[0], row[2]) for row in ask(SIGNIFICANT)] == [("bite", "Middle")]


def test_a_person_counts_in_each_town_that_they_report_from(programme):
    rows = [
        x
        for i in range(12)
        for n, on in ((0, 11), (4, 2))
        for x in at_village(n, week(on), 1, reporter=f"p{i}")
    ]
    assert programme.night(quiet_villages() + rows).tables()(SIGNIFICANT)[0][3] == 13


def test_the_same_reports_give_the_same_p_values_in_any_order(tmp_path):
    rows, found = quiet_villages() + at_village(0, week(11), 7), []
    for name, given in (("one", rows), ("other", rows[::-1])):
        (tmp_path / name).mkdir()
        found.append(Programme(tmp_path / name).night(given).tables()("from clusters"))
    assert found[0] == found[1]
    assert 0.001 < found[0][0][-2] < 0.5


def test_an_alert_names_no_town_on_the_word_of_two_people_in_its_own_region(programme):
    def at(north, count):
        return [report(on=week(11), latitude=north, longitude=10.5) for _ in range(count)]

    spread = [
        report(on=week(11), latitude=5.2 + n / 50, longitude=10.02 + n % 2 / 2) for n in range(30)
    ]
    ask = programme.night(quiet_villages() + spread + at(5.001, 2) + at(4.999, 60)).tables()
    notes = dict(ask("select region, cluster_note from alerts where kind = 'unusual_count'"))
    assert notes["North"] is None
    assert notes["Middle"]


def test_towns_are_found_on_both_sides_of_the_antimeridian_and_far_from_any():
    found = nearest_towns(
        np.array([39.57, -16.8, -16.8, 0]), np.array([2.65, 179.999, -179.999, -30])
    )
    palma, west, east, _ = found["place"].to_pylist()
    assert (palma, west) == ("Palma", east)
    assert found["place_km"][0].as_py() < 1 < 300 < found["place_km"][3].as_py()


def test_the_baseline_must_outlast_a_cluster():
    with pytest.raises(ValidationError, match="at least twice"):
        ClusterSettings(weeks=3, max_days=14)
