import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from bitesurv.filesystems.layout import working_copy_path
from bitesurv.server.review.claims import Claim, Claims
from bitesurv.server.review.queue import QueueRequest, next_photos
from bitesurv.settings import Settings
from bitesurv.store.lock import StoreLock
from bitesurv.store.record.schemas import REVIEWS
from tests.server.serving import Client, pictured
from tests.surveillance.stores import reports

UNCERTAIN = {"status": "uncertain"}
BLURRED = {"status": "rejected", "reason": "blurred", "subject": None, "model": None}


def ids(rows):
    return [row["submission_id"] for row in rows]


def listed(programme, skipped=(), **server):
    wanted = QueueRequest(limit=200, skipped=skipped)
    return next_photos(programme.store, Settings(server=server), wanted).items


def test_the_queue_is_ordered_by_what_matters(programme):
    unsure = [pictured(programme, "tick", UNCERTAIN, region=2) for _ in range(60)]
    behind = pictured(programme, "culex", region=1)
    first = pictured(programme, "aedes")
    programme.night([*unsure, behind, first, *reports(region=1, culex=40)]).publish()

    queue = listed(programme, min_audit_sample=5)  # it may draw the two urgent ones
    kinds = ["first_detection", "behind_alert", *(["uncertain"] * 3 + ["audit"]) * 3, "uncertain"]
    assert [item.kind for item in queue[:15]] == kinds
    assert [item.submission_id for item in queue[:2]] == ids([first, behind])
    assert "Culex is high in Middle" in queue[1].alert
    assert [guess.label for guess in queue[0].guesses] == ["aedes", "culex"]
    assert {item.submission_id for item in queue} == set(ids([*unsure, behind, first]))
    assert listed(programme, skipped=ids([first]))[0].kind == "behind_alert"


def test_the_audit_is_blind_to_confidence_and_to_earlier_reviews(client, programme):
    rows = [pictured(programme, "other_insect", UNCERTAIN if n % 2 else ()) for n in range(40)]
    programme.night(rows).publish()

    def sample():
        return [
            i.submission_id for i in listed(programme, min_audit_sample=20) if i.kind == "audit"
        ]

    drawn = sample()
    assert len(drawn) == 20
    assert 4 < len(set(drawn) & set(ids(rows[::2]))) < 16
    client.decide({"submission_id": drawn[0]}, label="culex")
    client.decide({"submission_id": drawn[1]}, label="culex", audit=True)
    programme.publish()
    assert sample() == [drawn[0], *drawn[2:]]


def test_the_audit_measures_the_model_and_drives_the_correction(client, programme):
    rows = [pictured(programme, "other_insect") for _ in range(60)]
    programme.night(rows, surveillance={"min_audited": 8}).publish()
    share = "select share from species_frequency where taxon = 'other_insect'"
    [(before,)] = programme.ask(share)
    audit = [item for item in client.queue(limit=200) if item["kind"] == "audit"][:8]
    for number, item in enumerate(audit):
        client.decide(item, label="other_insect" if number < 5 else "tick", audit=True)
    client.decide(audit[0], label="tick")  # a later correction stays in the audit
    assert client.post("/review/rebuild").ok

    measured = "select taxon, sensitivity, precision, drives_correction from model_accuracy"
    assert programme.ask(measured) == [("other_insect", 1, 0.5, True), ("tick", 0, None, True)]
    assert programme.ask(share)[0][0] < before


def test_a_decision_is_recorded_wins_and_can_be_undone(client, programme):
    row = pictured(programme, "aedes")
    programme.night([row]).publish()
    client.decide(row, label="culex")
    second = client.decide(row, species="ae. aegypti", reviewer=" Bo ").json()
    assert [item["kind"] for item in client.queue()] == ["audit"]
    assert client.queue(among="decided")[0]["review"]["species"] == "Aedes aegypti"

    client.post("/review/undo", json={"review_id": second["review_id"], "reviewer": "Cy"})
    assert client.queue(among="decided")[0]["review"]["label"] == "culex"
    programme.publish()
    assert programme.ask("select label, labelled_by from encounters") == [("culex", "review")]
    record = programme.store.read(REVIEWS).to_pylist()
    assert [row["reviewer"] for row in record] == ["Ana", "Bo", "Cy"]
    assert datetime.now(UTC) - record[0]["reviewed_at"].replace(tzinfo=UTC) < timedelta(minutes=5)


def test_a_request_that_is_sent_twice_is_one_decision(client, programme):
    row = pictured(programme)
    programme.night([row])
    sent = {"label": "culex", "review_id": "a" * 32, "seen": []}
    first, second = (client.decide(row, **sent).json() for _ in range(2))
    assert first == second
    assert client.decide(row, **sent | {"label": "tick"}).status_code == 422
    assert client.withdraw(first).json() == client.withdraw(first).json()
    assert client.decide(row, **sent).ok  # a copy that comes late does not bring it back
    assert programme.store.read(REVIEWS)["action"].to_pylist() == ["label", "undo"]


def test_of_reviewers_who_decide_on_one_report_at_once_only_one_is_saved(client, programme):
    rows = [pictured(programme, report_id="one") for _ in range(6)]
    programme.night(rows)

    def decide(row):
        with Client(client.port) as own:
            return own.decide(row, label="culex", seen=[]).status_code

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(decide, rows)) == [200, *[409] * 5]


def test_a_claim_covers_the_whole_report_and_runs_out(programme):
    rows = [pictured(programme, report_id=name) for name in "aab"]
    programme.night(rows)

    def holder(claims, desk, row):
        wanted = Claim(desk=desk, reviewer=desk, submission_id=row["submission_id"])
        return claims.claim(wanted).held_by

    claims, brief = Claims(programme.store, 600), Claims(programme.store, 0)
    steps = [("Ana", 0), ("Bo", 1), ("Ana", 2), ("Bo", 1), ("Ana", 0)]
    assert [holder(claims, who, rows[n]) for who, n in steps] == [None, "Ana", None, None, "Bo"]
    assert [holder(brief, who, rows[0]) for who in ("Ana", "Bo")] == [None, None]


def test_which_decisions_are_disagreements(client, programme):
    aedes, tiger, bite = {"label": "aedes"}, {"species": "Aedes albopictus"}, {"label": "flea"}
    cases = {  # who decided what, on which of a report's two photos
        "labels": [("Ana", 0, aedes), ("Bo", 1, {"label": "culex"})],
        "species": [("Ana", 0, tiger), ("Bo", 0, {"species": "Aedes aegypti"})],
        "usable": [("Ana", 0, {"action": "reject"}), ("Bo", 0, aedes)],
        "refined": [("Ana", 0, aedes), ("Bo", 0, tiger)],
        "own": [("Ana", 0, aedes), ("ana", 0, bite)],
        "settled": [("Ana", 0, aedes), ("Bo", 0, bite), ("Ana", 0, bite)],
        "other photo rejected": [("Ana", 0, aedes), ("Bo", 1, {"action": "reject"})],
        "insect and its bite": [("Ana", 0, aedes), ("Bo", 1, bite)],
    }
    rows = {name: [pictured(programme, report_id=name) for _ in range(2)] for name in cases}
    programme.night([row for pair in rows.values() for row in pair]).publish()
    for name, decisions in cases.items():
        for reviewer, number, decision in decisions:
            assert client.decide(rows[name][number], reviewer=reviewer, **decision).ok

    disputed = [entry["report_id"] for entry in client.history(disputed=True)]
    assert disputed == ["usable", "usable", "species", "species", "labels", "labels"]
    replaced = {entry["report_id"] for entry in client.history() if entry["replaced"]}
    assert replaced == cases.keys() - {"other photo rejected", "insect and its bite"}
    assert [entry["label"] for entry in client.history(reviewer="bo", offset=1, limit=1)] == [None]


def test_a_reports_other_photos_leave_the_queue_once_its_insect_is_named(client, programme):
    rows = [pictured(programme, "tick", UNCERTAIN, report_id="one") for _ in range(3)]
    programme.night(rows).publish()
    client.decide(rows[0], action="reject")
    assert len(listed(programme, min_audit_sample=0)) == 2
    client.decide(rows[1], label="tick")
    assert listed(programme, min_audit_sample=0) == []


def test_rejections_and_duplicates_can_be_overruled(client, programme):
    kept, rejected = pictured(programme, "tick"), pictured(programme, None, BLURRED)
    copy = pictured(programme, None, {"status": "duplicate", "kept_sha256": kept["sha256"]})
    programme.night([kept, rejected, copy], at=datetime.now()).publish()
    assert ids(client.queue(among="rejected")) == ids([rejected])
    [item] = client.queue(among="duplicate")
    assert item["others"] == [{"sha256": kept["sha256"], "kept": True}]
    assert ids(client.queue(among="found", search=kept["report_id"])) == ids([kept])

    client.decide(rejected, label="culex")
    client.decide(copy, subject="skin", label="tick")
    client.decide(kept, action="reject")
    assert client.queue(among="rejected") == client.queue(among="duplicate") == []
    programme.publish()
    labels = programme.ask("select subject, label from encounters order by all")
    assert labels == [("insect", "culex"), ("skin", "tick")]


def test_decisions_survive_a_night_that_runs_meanwhile(client, programme):
    rows = [pictured(programme, "tick") for _ in range(12)]
    programme.night(rows)

    def decide(row):
        with Client(client.port) as own:
            return own.decide(row, label="culex").status_code

    with StoreLock(programme.store.files), ThreadPoolExecutor(4) as threads:
        statuses = threads.map(decide, rows)
        for _ in range(4):
            programme.night(reports(tick=1))
        assert set(statuses) == {200}
    counts = programme.tables()("select label, count(*) from encounters group by all order by all")
    assert counts == [("culex", 12), ("tick", 4)]


@pytest.mark.parametrize(
    ("decision", "status", "cause"),
    [
        ({"label": "aedes", "submission_id": "gone"}, 404, "no such submission"),
        ({"label": "aedes", "reviewer": " "}, 422, "reviewer"),
        ({"species": "Aedes albopictis"}, 422, "slip for Aedes albopictus"),
        ({"species": "Aedes albo"}, 422, "'Aedes albo' is no species that we know\""),
        ({"label": "ant", "life_stage": "larva"}, 422, "only an insect"),
        ({"action": "reject", "label": "aedes"}, 422, "only a label has"),
        ({}, 422, "label must be one of"),
    ],
)
def test_a_wrong_decision_is_not_recorded(client, programme, decision, status, cause):
    row = pictured(programme)
    programme.night([row])
    response = client.decide(row, **decision)
    assert (response.status_code, cause in response.text) == (status, True)
    assert not len(programme.store.read(REVIEWS))


def test_pictures_and_heat_maps_go_with_the_working_copy(client, programme):
    row = pictured(programme)
    programme.night([row])
    path, asked = f"/review/photos/{row['sha256']}", "/heat-map?subject=insect&label=aedes"
    picture, heat = (Image.open(io.BytesIO(client.get(p).content)) for p in (path, path + asked))
    assert (heat.size, heat.mode) == (picture.size, "RGBA")
    assert "knows aedes" in client.get(f"{path}{asked}x").json()["detail"]

    programme.store.files.delete([working_copy_path(row["sha256"])])
    answers = [client.get(path), client.get(path + asked), client.decide(row, label="aedes")]
    assert [answer.status_code for answer in answers] == [404] * 3
