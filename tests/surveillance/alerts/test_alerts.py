from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitesurv.errors import InputError
from bitesurv.surveillance.alerts.ledger import Ledger, acknowledge
from bitesurv.surveillance.alerts.signals import Episode, as_episodes
from tests.surveillance.stores import photo, report, reports, week


def quiet_weeks(count=12):
    return [row for n in range(count) for row in reports(week(n), anopheles=2, other_insect=18)]


def test_an_alert_is_raised_once_acknowledged_and_retracted(programme):
    surge = [photo("anopheles", week(n)) for n in (12, 13) for _ in range(120)]
    programme.night(quiet_weeks() + surge[:120])
    assert programme.publish().open_alerts == 2
    raised = programme.ask(
        "select alert_id, kind, period_start, raised_at from alerts order by kind"
    )
    assert [row[1:3] for row in raised] == [("high_risk", week(12)), ("unusual_count", week(12))]
    assert programme.ask("select message from alerts where kind = 'unusual_count'") == [
        ("Unusually many reports of Anopheles in North: 120 of 120 insect reports in one week, "
         "where recent weeks suggest 12.",)
    ]  # fmt: skip
    assert programme.ask("from alerts where message ilike '%malaria%'") == []
    assert programme.ask("select reason, count(*) from review_requests group by all") == [
        ("behind_alert", 120)
    ]

    acknowledge(programme.store, [raised[0][0]], "Ana", "traps set")
    assert programme.night(surge[120:]).publish().open_alerts == 1
    assert (
        programme.ask("select alert_id, kind, period_start, raised_at from alerts order by kind")
        == raised
    )
    assert programme.ask(
        "select acknowledged_by, note from alerts where status = 'acknowledged'"
    ) == [("Ana", "traps set")]

    programme.review(surge, label="other_insect")
    programme.publish()
    assert programme.ask("select alert_id, status from alerts order by kind") == [
        (row[0], "retracted") for row in raised
    ]
    with pytest.raises(InputError, match="no alert 'nothing'"):
        acknowledge(programme.store, ["nothing"], "Ana", None)


def test_the_disease_is_named_where_it_circulates(programme):
    rows = reports(anopheles=150) + reports(region=1, anopheles=150)
    ask = programme.night(rows, tables={"pathogens": "region,disease\nNorth,malaria\n"}).tables()
    assert dict(ask("select region, message ilike '%malaria%' from alerts")) == {
        "North": True,
        "Middle": False,
    }


def test_one_keen_reporter_and_publicity_raise_nothing(programme):
    keen = [report("anopheles", week(12), reporter="keen") for _ in range(100)]
    usual = reports(week(12), anopheles=2, other_insect=18)
    publicity = reports(week(13), anopheles=20, other_insect=180)
    assert programme.night(quiet_weeks() + keen + usual + publicity).tables()("from alerts") == []


def events(weeks, before=(), weak=()):
    signals = [
        Episode("unusual_count", "North", "aedes", None, week(n), n, n, None if n in weak else "!")
        for n in (*weeks, *weak)
    ]
    latest = {
        x["alert_id"]: x | {"period": (x["period_start"] - week(0)).days // 7} for x in before
    }
    return Ledger(8, datetime(2030, 1, 1)).new_events(as_episodes(signals, 8, 15), latest.values())


def test_an_episode_has_one_alert_and_only_a_current_one_is_sent():
    raised = events([0, 1, 5, 20])
    assert [(x["period_start"], x["notify"]) for x in raised] == [
        (week(0), False),
        (week(20), True),
    ]
    assert events([], weak=[3]) == []


def test_late_reports_do_not_make_a_second_alert():
    raised = events([20])
    assert events([19], raised) == events([17, 20], raised) == events([], raised, weak=[20]) == []


def test_an_alert_keeps_its_id_when_it_returns():
    history = events([20])
    history += events([], history)
    history += events([20], history)
    assert [(x["revision"], x["event"]) for x in history] == [
        (1, "raised"),
        (2, "retracted"),
        (3, "reinstated"),
    ]
    assert {x["alert_id"] for x in history} == {"b4d3d1e9fa76"}  # in every release
    assert history[0]["period_start"] == date(2019, 10, 21)


WEEKS = st.sets(st.integers(0, 60), max_size=8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(WEEKS, WEEKS), min_size=1, max_size=4))
def test_whatever_came_before_a_second_look_changes_nothing(nights):
    history = []
    for strong, weak in nights:
        history += events(strong, history, weak - strong)
        assert events(strong, history, weak - strong) == []
    assert len({(x["alert_id"], x["revision"]) for x in history}) == len(history)
