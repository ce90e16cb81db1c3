from datetime import UTC, datetime

import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from bitesurv.filesystems.layout import DATABASE
from bitesurv.filesystems.s3 import S3Files
from bitesurv.store.opening import open_store
from bitesurv.taxonomy import Taxonomy
from tests.demo.nights import drawing
from tests.server.serving import serving
from tests.surveillance.stores import BATCHED, MONDAY, reports, week

HERE = {"latitude": 5.5, "longitude": 10.5, "observed_at": str(MONDAY)}


def assess(client, *classifications):
    response = client.post("/risk-assessment", json={"classifications": classifications})
    assert response.ok, response.text
    return response.json()


def dengue(assessment):
    [row] = [row for row in assessment["risk"] if row["disease"] == "dengue"]
    return row


def test_the_risk_is_the_tables(client, programme):
    rows = reports(aedes=60, culex=3) + reports(week(1), aedes=20, tick=5)
    rows += reports(region=1, tick=2)
    programme.night(rows).publish()
    given = [
        {"label": row["expert_label"], "labelled_by": "expert", "latitude": row["latitude"]}
        | {"longitude": row["longitude"], "observed_at": str(row["observed_on"])}
        for row in rows
    ]
    columns = [
        "region",
        "period_start",
        "disease",
        "reports",
        "level",
        "score",
        "score_low",
        "score_high",
    ]
    table = programme.ask(f"select {','.join(f'{c}::text' for c in columns)} from risk")
    answered = assess(client, *given)["risk"]
    as_text = [tuple(None if r[c] is None else str(r[c]) for c in columns) for r in answered]
    assert as_text == table
    assert {row["level"] for row in answered} >= {"high", "low", "too_few_reports"}
    assert all(row["published"]["score"] == row["score"] for row in answered)


def test_few_reporters_are_suppressed(client, programme):
    def by(people):
        return [HERE | {"label": "aedes", "reporter": number % people} for number in range(60)]

    assert dengue(assess(client, *by(2)))["level"] == "too_few_reports"
    assert dengue(assess(client, *by(30)))["level"] == "high"


def test_invented_reporters_learn_nothing_of_a_suppressed_report(client, programme):
    given = [HERE | {"label": "culex"}] * 8
    programme.night(reports(region=2, culex=9), surveillance=BATCHED).publish()
    before = assess(client, *given)
    programme.night(reports(aedes=1), surveillance=BATCHED).publish()
    assert assess(client, *given) == before


def test_one_answer_of_classify_gets_the_stores_latest_risk(client, programme):
    programme.night(reports(aedes=60)).publish()
    answer = client.classify(drawing(0)).json() | HERE
    row = dengue(assess(client, answer | {"observed_at": str(week(1))}))
    assert (row["region"], row["level"], row["score"]) == ("North", "too_few_reports", None)
    assert (row["published"]["level"], row["published"]["period_start"]) == ("high", str(MONDAY))
    much_later = dengue(assess(client, answer | {"observed_at": str(week(30))}))
    assert much_later["published"]["level"] == "too_few_reports"


def test_what_counts_nowhere_is_named(client, programme):
    programme.night([])
    given = [{"status": "rejected"}, {"label": "mosquito"}, {"label": "aedes", "latitude": 50}]
    given += [{"label": "no_bite"}, {"label": "other_skin"}]
    assert assess(client, *(HERE | each for each in given)) == {
        "risk": [],
        "left_off": {"rejected": 1, "bite": 1, "no_bite": 1, "other_skin": 1, "outside_regions": 1},
    }
    assert assess(client, HERE | given[0]) == {"risk": [], "left_off": {"rejected": 1}}


def test_a_time_counts_on_its_local_date(client, programme):
    late_sunday = HERE | {"label": "aedes", "observed_at": "2019-06-02T23:30:00Z"}
    assert dengue(assess(client, late_sunday))["period_start"] == str(MONDAY)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"label": "wasp"}, "label must be one of aedes"),
        ({"subject": "skin"}, "label must be one of ant"),
        ({"species": "Culex pipiens"}, "needs the insect label culex"),
        ({"latitude": 91}, "classifications.0.latitude"),
        ({"latitude": "NaN"}, "classifications.0.latitude"),
        ({"latitude": 0, "longitude": 0}, "unknown"),
        ({"observed_at": "03/06/2019"}, "such as 2019-08-05"),
        ({"observed_at": "2999-01-01"}, "and today"),
        ({"reporter": "\ud800"}, "reporter"),
    ],
)
def test_a_wrong_value_is_named(client, fault, cause):
    body = {"classifications": [HERE | {"label": "aedes"} | fault]}
    response = client.post("/risk-assessment", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_label_may_be_typed_as_people_do(client, programme):
    typed = [HERE | {"label": label} for label in (" Aedes.", "Ae. aegypti", "Tick bite")]
    assessment = assess(client, *typed)
    assert (dengue(assessment)["reports"], assessment["left_off"]) == (2, {"bite": 1})


def test_larvae_are_not_adults(client, programme):
    stages = ({}, {"life_stage": "adult"}, {"life_stage": "larva"}, {"label": "Aedes larvae"})
    assessment = assess(client, *(HERE | {"label": "aedes"} | stage for stage in stages))
    assert dengue(assessment)["reports"] == 2


def test_broken_json_is_named(client):
    headers = {"Content-Type": "application/json"}
    response = client.post("/risk-assessment", data='{"a": 1,}', headers=headers)
    assert "not JSON at character" in response.json()["detail"]


SIGHTINGS = st.fixed_dictionaries(
    {
        "label": st.sampled_from(Taxonomy.bundled().labels["insect"]),
        "latitude": st.floats(-90, 90, allow_subnormal=False).filter(bool) | st.just(5.5),
        "longitude": st.floats(-180, 180, allow_subnormal=False) | st.just(10.5),
        "observed_at": st.datetimes(
            datetime(1990, 1, 1), datetime(2025, 1, 1), timezones=st.sampled_from([None, UTC])
        ).map(datetime.isoformat),
    },
    optional={
        "status": st.just("uncertain"),
        "labelled_by": st.just("expert"),
        "reporter": st.text(max_size=3),
        "uncertainty_m": st.integers(0, 10**9),
    },
)


@settings(max_examples=4)
@for_all(st.lists(SIGHTINGS, min_size=25, max_size=40))
def test_every_sighting_is_counted_or_left_off(shared, sightings):
    assessment = assess(shared[0], *sightings)
    counted = sum(row["reports"] for row in assessment["risk"] if row["disease"] == "dengue")
    assert counted + sum(assessment["left_off"].values()) == len(sightings)


def test_tables_on_s3_are_fetched_once_for_many_requests(programme, s3_bucket, monkeypatch):
    programme.store = open_store(s3_bucket, create=True)
    programme.night(reports(aedes=60)).publish()
    fetched, read = [], S3Files.read
    monkeypatch.setattr(S3Files, "read", lambda *given: fetched.append(given[1]) or read(*given))
    with serving(programme.store) as client:
        first, second = (assess(client, HERE | {"label": "aedes"}) for _ in range(2))
    assert first == second
    assert fetched.count(DATABASE) == 1
