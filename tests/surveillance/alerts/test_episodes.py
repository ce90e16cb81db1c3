"""`high_risk` and `local_cases` alerts from night to night, and those of an upgraded store."""

import json
from datetime import date, datetime

import pyarrow as pa
import pytest

from bitesurv.night.alert import waiting_events
from bitesurv.report.tables import FACTORS
from bitesurv.store.record.alert_schemas import ALERT_EVENTS, DELIVERIES
from bitesurv.store.record.schemas import RUNS
from bitesurv.surveillance.alerts.ledger import acknowledge
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace
from tests.surveillance.stores import Programme, photo, report, reports, week

LEVELS = {
    "H": ("high", 0.8, 0.9),
    "m": ("moderate", 0.4, 0.6),
    "l": ("low", 0.1, 0.2),
    "-": ("too_few_reports", None, None),
}
CASES = "region,date,disease,cases,origin\n"


def month(number):
    return date(2019, 1 + number, 1)


def heard(store):
    """What a channel would be sent now, which then counts as delivered."""
    waiting, _ = waiting_events(store, "webhook")
    sent = {"channel": "webhook", "state": "delivered"}
    store.commit({DELIVERIES: DELIVERIES.rows(event | sent for event in waiting)})
    return [(event["told_as"], event["kind"], event["region"]) for event in waiting]


def alerts_at(programme, start=week, circulating=(), **levels):
    """Records the alerts of a `risk` table with one letter a period for each disease in North."""
    rows = [
        dict(zip(("level", "score", "score_high"), LEVELS[letter], strict=True))
        | {"region": "North", "period_start": start(n), "disease": disease, "score_low": 0.1}
        | {"basis": "reports", "pooled_reports": 40, "circulates": disease in circulating}
        | {"caution": None, "vector": 1.0, "vector_reports": 9.0, "effort": 9.0}
        | {f"{name}_factor": 1.0 for name in FACTORS}
        for disease, letters in levels.items()
        for n, letter in enumerate(letters)
    ]
    with Workspace() as workspace:
        load_record(workspace, programme.store)
        workspace.put("risk", pa.Table.from_pylist(rows))
        programme.store.commit({ALERT_EVENTS: workspace.table("from new_alert_events")})
        return workspace.rows("from alerts where kind = 'high_risk'")


def statuses(programme, *nights, **options):
    return [
        [x["status"] for x in alerts_at(programme, dengue=night, **options)] for night in nights
    ]


def test_it_is_open_while_the_level_is_high_and_is_sent_once(programme):
    long = "l" + "H" * 20
    assert statuses(programme.night([]), long) == [["open"]]
    assert heard(programme.store) == [("raised", "high_risk", "North")]
    ends = ("-", "--", "l", "lH", "lHm")
    assert statuses(programme, *(long + end for end in ends)) == [
        ["open"], ["past"], ["past"], ["open"], ["past"]
    ]  # fmt: skip
    assert heard(programme.store) == []
    assert statuses(programme, long + "l" * 9 + "H") == [["past", "open"]]
    assert len(heard(programme.store)) == 1


def test_one_that_was_over_when_found_is_sent_when_the_level_returns(programme):
    assert statuses(programme.night([]), "HHl") == [["past"]]
    assert heard(programme.store) == []
    assert statuses(programme, "HHlH") == [["open"]]
    assert heard(programme.store) == [("raised", "high_risk", "North")]


def test_only_a_level_that_is_clearly_not_high_retracts(programme):
    assert statuses(programme.night([]), "lH", "lm", "lH", "ll") == [
        ["open"], ["past"], ["open"], ["retracted"]
    ]  # fmt: skip


@pytest.mark.parametrize(("levels", "verb"), [("H", "is"), ("l-H", "is"), ("lH", "rose to")])
def test_it_rose_only_after_a_lower_score(programme, levels, verb):
    [alert] = alerts_at(programme.night([]), dengue=levels)
    assert alert["message"].startswith(f"Exposure to Aedes {verb} high in North: score 0.80")


def test_a_monthly_alert_stands_when_late_reports_move_its_start(programme):
    programme.night([], surveillance={"period": "month"})
    nights = ("llH", "lHH", "lllH", "lllHlH")
    assert statuses(programme, *nights, start=month) == [["open"]] * 4
    assert statuses(programme, "lllHlHllH", start=month) == [["past", "open"]]


def test_diseases_share_an_alert_whichever_leads(programme):
    programme.night([])
    [first] = alerts_at(programme, dengue="ll", zika="lH")
    for dengue, zika in (("llH", "lHH"), ("lHHH", "llll"), ("lHHHl", "llllH")):
        [alert] = alerts_at(programme, circulating=["zika"], dengue=dengue, zika=zika)
        assert (alert["alert_id"], alert["status"]) == (first["alert_id"], "open")


def test_a_disease_of_two_vectors_does_not_join_the_alerts_of_both(programme):
    rows = ("rift,Aedes", "rift,Culex", "dengue,Aedes aegypti", "west_nile,Culex")
    programme.night([], tables={"diseases": "\n".join(["disease,taxon", *rows])})
    alerts = alerts_at(programme, rift="H", dengue="H", west_nile="H")
    assert [alert["disease"] for alert in alerts] == ["dengue", "west_nile"]


def test_local_cases_say_whether_the_vector_is_there(tmp_path):
    rows = [report(region=1, expert_species="Aedes albopictus"), photo(region=2)]
    rows += reports(region=3, culex=5)
    cases = CASES + "".join(f"{name},2020-08-03,dengue,2,local\n" for name in "abcde")
    cases += "f,2020-08-03,dengue,9,imported\nf,2020-08-03,zika,1,\nf,2020-08-03,malaria,0,local\n"
    tables = {"cases": cases, "ranges": "region,taxon\na,Aedes aegypti\n"}
    programme = Programme(tmp_path, list("abcdef")).night(rows, tables=tables)
    programme.publish()
    found = programme.ask(
        "select message from alerts where kind = 'local_cases' and status = 'open'"
    )
    endings = ("is established", "has been recorded", "may be", "is not recorded", "no data")
    for name, (message,), ending in zip("abcde", found, endings, strict=True):
        assert message.startswith(f"2 locally acquired cases of dengue in {name}. ")
        assert ending in message


def test_further_cases_update_the_alert_and_a_later_outbreak_has_its_own(programme):
    cases, seen = CASES, []
    for day in ("2019-08-05", "2019-08-26", "2020-07-06"):
        cases += f"North,{day},west_nile,1,local\n"
        programme.night([], tables={"cases": cases}).publish()
        seen.append(
            (programme.ask("select message[:1], status from alerts"), len(heard(programme.store)))
        )
    assert seen == [([("1", "open")], 1), ([("2", "open")], 0), ([("2", "past"), ("1", "open")], 1)]


def as_of_an_earlier_release(programme, *alerts):
    """Its runs so far get that release's settings, and it has sent these alerts about dengue."""
    runs = programme.store.read(RUNS).to_pylist()
    for run in runs:
        settings = json.loads(run["settings"])
        del settings["surveillance"]["true_counts"]
        run["settings"] = json.dumps(settings)
    shared = {"revision": 1, "event": "raised", "kind": "high_risk", "taxon": "aedes"}
    shared |= {"disease": "dengue", "message": "old", "notify": True}
    events = [
        shared
        | {
            "alert_id": name,
            "region": region,
            "period_start": day,
            "happened_at": datetime(2030, 1, 1),
        }
        for name, region, day in alerts
    ]
    programme.store.commit({RUNS: RUNS.rows(runs), ALERT_EVENTS: ALERT_EVENTS.rows(events)})
    heard(programme.store)


def test_a_store_that_an_earlier_upgrade_marked_is_taken_over_again(programme):
    programme.night(reports(aedes=150))
    as_of_an_earlier_release(programme)
    mark = {"alert_id": "upgraded", "event": "upgraded", "revision": 1, "notify": False}
    programme.store.commit({ALERT_EVENTS: ALERT_EVENTS.rows([mark])})
    assert programme.publish().open_alerts == 1
    assert heard(programme.store) == []


def test_a_month_that_has_only_begun_does_not_close_the_alert_of_the_month_shown(programme):
    rows = [row for at in range(3) for row in reports(date(2019, 6, 20), at, aedes=90)]
    programme.night(rows + reports(date(2019, 7, 1), culex=9), surveillance={"period": "month"})
    assert programme.publish().open_alerts == 3


def test_an_upgrade_sends_only_what_that_nights_input_brings(programme):
    def surge(label, region, *weeks):
        return [row for n in weeks for row in reports(week(n), region, **{label: 150})]

    strays = [report(on=week(n), region=1, expert_species="Aedes aegypti") for n in (-100, 15)]
    tables = {"cases": f"{CASES}South,{week(14)},dengue,1,local\n"}
    programme.night(surge("other_insect", 1, 0) + strays[:1])
    programme.night(
        surge("aedes", 0, 14, 15) + surge("culex", 1, 14, 15) + strays[1:], tables=tables
    )
    as_of_an_earlier_release(programme, ("moved", "North", week(0)), ("gone", "South", week(15)))
    acknowledge(programme.store, ["moved"], "Ana", None)

    tonight = [report(on=week(15), region=2, expert_species="Aedes koreicus")]
    programme.night(tonight + surge("anopheles", 2, 15)).publish()
    assert sorted(heard(programme.store)) == [
        ("raised", "high_risk", "South"),
        ("raised", "introduced", "South"),
        ("raised", "introduced", "South"),
    ]
    assert programme.ask(
        "select alert_id, status, closed_at is null from alerts where message = 'old' order by 1"
    ) == [("gone", "past", False), ("moved", "acknowledged", True)]
    unsent = (
        "select kind, region from alerts where status = 'open' and region = 'Middle' order by 1"
    )
    assert programme.ask(unsent) == [("high_risk", "Middle"), ("introduced", "Middle")]

    before = programme.ask("select alert_id, status from alerts")
    programme.night([]).publish()
    assert (heard(programme.store), programme.ask("select alert_id, status from alerts")) == (
        [],
        before,
    )
    programme.night(surge("tick", 0, 20)).publish()
    assert ("raised", "high_risk", "North") in heard(programme.store)
