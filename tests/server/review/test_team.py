"""Reviewers at work in a browser: together, on small screens, and when requests fail."""

import threading
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from bitesurv import pipeline
from bitesurv.filesystems.layout import DATABASE
from bitesurv.filesystems.s3 import S3Files
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import REVIEWS
from tests.demo.nights import drawing, night
from tests.server.browsing import (
    PHONE,
    TABLET,
    answer,
    find,
    idle,
    open_list,
    press,
    says,
    shown,
    sign_in,
    touch_screen,
)
from tests.server.serving import TOKEN, pictured, serving


def with_ticks(programme, count, **settings):
    rows = [pictured(programme, "tick") for _ in range(count)]
    programme.night(rows, **settings).publish()
    return rows


def record(programme, *columns):
    return [tuple(row.values()) for row in programme.store.read(REVIEWS, columns).to_pylist()]


def choose(page, button):
    page.get_by_role("dialog").get_by_role("button", name=button).click()


def test_two_tabs_get_different_photos_while_a_night_runs(tabs, client, programme, monkeypatch):
    rows = with_ticks(programme, 6)
    (programme.folder / "new.jpg").write_bytes(drawing(1, "culex"))
    table = programme.folder / "night.csv"
    table.write_text("photo,latitude,longitude,date\nnew.jpg,5.5,10.5,2019-06-04")
    meeting, commit = threading.Barrier(2, timeout=120), pipeline.commit

    def commit_between_decisions(*arguments):
        meeting.wait()
        meeting.wait()
        return commit(*arguments)

    monkeypatch.setattr(pipeline, "commit", commit_between_decisions)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(night, programme.folder / "store", table)
        ana = sign_in(tabs(), client, "Ana")
        bo = sign_in(tabs(beside=ana), client, "Bo")
        for turn in range(3):
            if turn < 2:  # the first is while the night holds the lock, the second as it commits
                meeting.wait()
            assert shown(ana) != shown(bo)
            press(ana, "5")
            press(bo, "6")
        running.result()

    says(ana, "Saved: Tick")
    says(bo, "Saved: Other insect")
    decisions = record(programme, "reviewer", "label", "submission_id")
    assert sorted(row[2] for row in decisions) == [row["submission_id"] for row in rows]
    assert {row[:2] for row in decisions} == {("Ana", "tick"), ("Bo", "other_insect")}
    ana.reload()
    expect(ana.locator("#reviewer")).to_have_text("Ana")
    counts = "select labelled_by, count(*) from encounters group by all order by all"
    assert programme.tables()(counts) == [("model", 1), ("review", 6)]


def test_an_earlier_decision_is_shown_before_it_is_replaced(tabs, client, programme):
    first, second = rows = [pictured(programme, "tick", report_id="one") for _ in range(2)]
    programme.night(rows).publish()
    ana, bo = (sign_in(tabs(), client, name) for name in ("Ana", "Bo"))
    expect(bo.locator("#notice")).to_contain_text("Other reviewers have 2 photos open")
    find(ana, first["submission_id"])
    find(bo, second["submission_id"])
    expect(bo.locator("#earlier")).to_have_text("Ana has this report open now.")

    press(ana, "3", "Saved: Culex")
    press(bo, "6")
    expect(bo.get_by_role("dialog")).to_contain_text("Culex mosquito, on another photo")
    choose(bo, "Go back")
    says(bo, "Nothing was saved")
    expect(bo.locator("#earlier")).to_contain_text("of this report: Ana, 20")
    press(bo, "6", "Saved: Other insect")
    label = "select label from encounters"
    assert programme.tables()(label) == [("other_insect",)]

    ana.reload()
    expect(ana.locator("[value=disputed]")).to_have_text("Disagreements 1")
    open_list(ana, "disputed")
    entries = ana.locator("#entries li")
    expect(entries).to_contain_text(["Other insectHolds", "Culex mosquitoReplaced"])
    open_list(ana, "decided")
    entries.filter(has_text="Bo, ").get_by_role("button", name="Withdraw").click()
    choose(ana, "Withdraw")
    says(ana, "Withdrawn: Other insect")
    expect(entries).to_contain_text(["Culex mosquitoHolds"])
    expect(ana.locator("[value=disputed]")).to_have_text("Disagreements 0")
    assert programme.tables()(label) == [("culex",)]
    entries.get_by_role("button", name="Open").click()
    assert shown(ana) == first["submission_id"]


def test_the_audit_has_its_own_tab_with_its_progress(page, client, programme):
    rows = [pictured(programme, "aedes", region=region) for region in range(3)]
    programme.night(rows, surveillance={"min_audited": 1}).publish()
    sign_in(page, client, "Ana")
    expect(page.locator("#kind")).to_have_text("Possible first detection")
    open_list(page, "audit")
    expect(page.locator("#kind")).to_have_text("Random audit")
    progress = page.locator("#audit-progress")
    expect(progress).to_contain_text("0 of 3 audited. After 1 more insect, shares and risk are")
    press(page, "x", "Saved")
    expect(progress).to_contain_text("1 of 3 audited. After 1 more insect")
    press(page, "3", "Saved: Culex")
    expect(progress).to_contain_text("2 of 3 audited. From the next tables on")
    page.reload()
    expect(page.locator("[value=audit]")).to_have_text("Audit 2/3")
    assert programme.tables()("select bool_or(drives_correction) from model_accuracy") == [(True,)]


def test_a_species_is_completed_and_its_alert_is_announced_and_named(page, client, programme):
    with_ticks(programme, 1)
    press(sign_in(page, client, "Ana"), "e")
    answer(page, "Species", "Aedes albo")
    expect(page.get_by_role("alert")).to_contain_text("no species that we know")
    page.keyboard.press("Control+a")
    page.keyboard.type("asian tig")  # these letters are keys of bites
    expect(page.locator("#completions i")).to_have_text(["Aedes albopictus"])
    page.keyboard.press("ArrowDown")
    page.get_by_label("Life stage").select_option("larva")
    choose(page, "Save")

    alert = "Aedes albopictus introduced in North: first confirmed record."
    expect(page.get_by_role("dialog", name="may raise an alert")).to_contain_text("new to North")
    assert record(programme) == []
    choose(page, "Save it")
    says(page, "Saved: Aedes albopictus (larva)")
    page.click("#rebuild")
    expect(page.get_by_role("dialog")).to_contain_text(f"1 alert raised{alert}")
    assert programme.ask("select message from alerts") == [(alert,)]
    assert programme.ask("select life_stage from encounters") == [("larva",)]


def test_a_failed_request_can_be_repeated_and_leaves_the_keys_working(page, client, programme):
    with_ticks(programme, 3)
    page.route("**/review/choices", lambda route: route.abort(), times=1)
    sign_in(page, client, "Ana")
    expect(page.locator("#notice")).to_contain_text("The server can't be reached")
    press(page, "Enter")
    first = shown(page)

    page.route("**/review/decisions", lambda route: (route.fetch(), route.abort()), times=2)
    press(page, "3", "can't be reached")
    press(page, "3")
    press(page, "y", "Saved: Culex")
    press(page, "u", "Undone")
    assert record(programme, "action") == [("label",), ("undo",)]
    assert shown(page) == first

    page.route("**/review/claim", lambda route: route.fulfill(status=500, body="<html>"), times=1)
    press(page, "x", "Saved: Not usable")
    expect(page.locator("#notice")).to_contain_text("Something went wrong on the server")
    press(page, "3")  # no photo is shown, so it decides nothing
    press(page, "Enter")
    assert shown(page) != first
    press(page, "5", "Saved: Tick")
    assert record(programme, "label")[2:] == [(None,), ("tick",)]


def test_it_fits_a_phone_and_a_tablet(tabs, client, programme):
    with_ticks(programme, 6)
    for device in (PHONE, touch_screen(844, 360), TABLET):
        page = sign_in(tabs(**device), client, "Ana")
        page.locator("#insect button").last.tap()
        says(page, "Saved")
        for part in ("#photo", "#headline", "#confirm", "#rebuild", "#undo", "[value=disputed]"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=5000)
        assert page.locator("#photo").bounding_box()["height"] > device["viewport"]["height"] / 3
        assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]


def test_a_store_without_tables_says_so_and_can_be_rebuilt(page, client, programme):
    sign_in(page, client, "Ana")
    expect(page.locator("#notice")).to_contain_text("no tables yet")
    page.click("#rebuild")
    says(page, "No alert raised")
    expect(page.locator("#notice")).to_contain_text("Nothing waits")


def test_review_on_s3_behind_a_token(page, programme, s3_bucket, monkeypatch):
    programme.store = open_store(s3_bucket, create=True)
    row = pictured(programme, "aedes", report_id="a/1")
    programme.night([row, pictured(programme, "tick")]).publish()
    fetched, read = [], S3Files.read
    monkeypatch.setattr(S3Files, "read", lambda *given: fetched.append(given[1]) or read(*given))
    with serving(programme.store, TOKEN) as client:
        page.goto(client.url)
        answer(page, "token", TOKEN)
        answer(page, "Your name", "Ana")
        expect(page.locator("#raises")).to_contain_text("may be new to North")
        press(page, "Enter", "Saved: Aedes")
        assert fetched.count(DATABASE) == 1
        page.click("#rebuild")
        expect(page.get_by_role("dialog")).to_contain_text("1 alert raised")
        choose(page, "Close")
        idle(page)
        assert fetched.count(DATABASE) == 2

        assert client.get("/reports/a/1").status_code == 401
        asked = client.get("/reports/a/1", headers={"Authorization": f"Bearer {TOKEN}"})
        assert asked.json()["results"][0]["labelled_by"] == "review"
    assert programme.ask("select kind, status from alerts") == [("introduced", "open")]
