"""What an alert says: only what happened, and in the report's language."""

import pytest

from bitesurv.language.words import words_in
from bitesurv.night.alert import _notice
from tests.surveillance.stores import Programme, report, reports, week


def weeks_of(*stretches):
    """Each stretch is a number of weeks, and the reports in each of them."""
    weekly = [counts for weeks, counts in stretches for _ in range(weeks)]
    return [row for number, counts in enumerate(weekly) for row in reports(week(number), **counts)]


def messages(programme, kind):
    return [
        text for (text,) in programme.tables()(f"select message from alerts where kind = '{kind}'")
    ]


def test_fewer_reports_raise_nothing(programme):
    stretches = (13, 55, 8), (9, 22, 8), (4, 20, 2)
    programme.night(weeks_of(*((n, {"aedes": a, "culex": c}) for n, a, c in stretches)))
    assert messages(programme, "unusual_count") == []
    assert [text for text in messages(programme, "high_risk") if "rose" in text] == []


def test_a_taxon_that_the_source_only_now_names_is_no_surge(programme):
    lumped, named = {"aedes": 20, "other_insect": 12}, {"aedes": 20, "culex": 12}
    assert messages(programme.night(weeks_of((12, lumped), (1, named))), "unusual_count") == []
    declared = {"covers": {"table": ["mosquitoes"]}}
    assert len(messages(programme.night([], surveillance=declared), "unusual_count")) == 1


STEADY = 8, {"aedes": 30, "other_insect": 10}
COLD_THEN_WARM = f"""region,date,until,temperature
North,{week(0)},{week(8)},19\nNorth,{week(8)},{week(12)},28"""
CASES = f"region,date,disease,cases,origin\nNorth,{week(8)},dengue,9,local"


@pytest.mark.parametrize(
    ("then", "tables", "ending"),
    [
        ({"aedes": 90, "other_insect": 10}, {}, "more reports of the vector (180, up from 120)."),
        (STEADY[1], {"temperatures": COLD_THEN_WARM}, "the temperature."),
        (STEADY[1], {"cases": CASES}, "cases or infected pools. Dengue circulates there."),
        (
            {"aedes": 90, "other_insect": 30},
            {},
            "more reports of the vector (180, up from 120). Reports of all insects are up alike, "
            "so this may be a campaign and not more vectors.",
        ),
    ],
)
def test_a_rise_names_what_moved(programme, then, tables, ending):
    programme.night(weeks_of(STEADY, (3, then)), tables=tables)
    [message] = messages(programme, "high_risk")
    assert message.partition("What moved: ")[2] == ending


def test_a_message_is_in_the_reports_language_and_names_a_cells_place(tmp_path):
    rows = [report("tick", latitude=41.39, longitude=2.16) for _ in range(90)]
    settings = {"surveillance": {"regions": {"h3_resolution": 5}}, "report": {"language": "es"}}
    [message] = messages(Programme(tmp_path, None).night(rows, **settings), "high_risk")
    assert message.startswith("La exposición a garrapatas es alta en Barcelona, España (41.")
    assert "índice 0,5" in message

    event = dict.fromkeys(("alert_id", "kind", "region", "taxon", "revision", "period_start"))
    notice = _notice(event | {"message": message, "told_as": "retracted"}, words_in("es"))
    assert notice["text"] == f"Retirada por datos posteriores: {message}"
