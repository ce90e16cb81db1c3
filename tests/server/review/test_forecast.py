"""What the page says of a decision beforehand is what the next tables do."""

import os
import random
from collections import Counter

import pytest

from tests.server.serving import pictured
from tests.surveillance.stores import report, reports, week

TIGER, AEGYPTI = ({"species": name} for name in ("Aedes albopictus", "Aedes aegypti"))
OPENED = """select message from new_alert_events
    where kind = 'introduced' and notify and event in ('raised', 'reinstated', 'reopened')"""


def expected(client, row, **decision):
    asked = {"submission_id": row["submission_id"], "action": "label"} | decision
    response = client.post("/review/forecast", json=asked)
    assert response.ok, response.text
    return [message.partition(":")[0] for message in response.json()["alerts"]]


def test_only_a_new_taxon_is_announced(client, programme):
    north, again, middle, south = (pictured(programme, region=n) for n in (0, 0, 1, 2))
    again["observed_on"] = week(-3)
    nowhere = pictured(programme, latitude=None, longitude=None)
    routine = [pictured(programme, on=week(-1), region=1) for _ in range(20)]
    ranges = {"ranges": "region,taxon,status\nSouth,Aedes albopictus,established"}
    programme.night([north, again, middle, south, nowhere, *routine], tables=ranges).publish()

    assert expected(client, north, **TIGER) == ["Aedes albopictus introduced in North"]
    assert expected(client, north, label="culex") == expected(client, nowhere, **TIGER) == []
    assert expected(client, middle, label="aedes") == expected(client, south, **TIGER) == []
    assert expected(client, middle, **AEGYPTI) == ["Aedes aegypti introduced in Middle"]

    first = client.decide(north, **TIGER).json()  # the tables don't have it yet
    assert expected(client, again, **TIGER) == []
    correction = client.decide(north, label="culex").json()
    assert len(client.withdraw(correction, "/review/forecast-undo").json()["alerts"]) == 1
    assert client.withdraw(first, "/review/forecast-undo").json()["alerts"] == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("BITESURV_FORECAST_SEEDS", 1))))
def test_the_forecast_agrees_with_the_whole_store(client, programme, seed):
    choose, weeks = random.Random(seed).choice, [week(n) for n in (-60, -2, 0, 45)]
    rows = []
    for name in "abcd":
        about = {"on": choose(weeks), "region": choose([0, 0, 1]), "report_id": name}
        rows += [pictured(programme, choose(["aedes", "culex"]), **about) for _ in range(2)]
    copied = {"status": "duplicate", "kept_sha256": rows[0]["sha256"], "subject": None}
    rows.append(pictured(programme, None, copied, on=rows[0]["observed_on"], region=choose([0, 1])))
    programme.night(reports(choose(weeks), culex=choose([1, 25])))
    programme.night([*rows, report(choose(["aedes", "tick"]), choose(weeks))]).publish()

    decisions = [TIGER, AEGYPTI, {"label": "aedes"}, {"label": "flea"}, {"action": "reject"}]
    waiting = []
    for number in range(4):
        row, decision = choose(rows), choose(decisions)
        announced = expected(client, row, **decision)
        client.decide(row, **decision)
        opened = [message.partition(":")[0] for (message,) in programme.tables()(OPENED)]
        assert sorted(announced) == sorted((Counter(opened) - Counter(waiting)).elements())
        waiting = opened
        if number == 1:
            programme.publish()
            waiting = []
