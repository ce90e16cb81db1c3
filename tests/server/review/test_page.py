"""The review page must not mislead a reviewer, or take their typing for decisions."""

import time

import pytest
from playwright.sync_api import expect

from bitesurv.store.record.schemas import REVIEWS
from tests.server.browsing import PHONE, find, idle, open_list, press, says, shown, sign_in
from tests.server.serving import pictured
from tests.store.commands import command
from tests.surveillance.stores import report, week

TIGER = {"species": "Aedes albopictus"}
BOX = {"box": {"xmin": 0.1, "ymin": 0.2, "xmax": 0.3, "ymax": 0.4}}


def record(programme, *columns):
    return [tuple(row.values()) for row in programme.store.read(REVIEWS, columns).to_pylist()]


def choose(page, button):
    page.get_by_role("dialog").get_by_role("button", name=button).click()


def test_a_copy_is_shown_beside_the_kept_photo_and_stays_checked(page, client, programme):
    kept = pictured(programme, "tick")
    copied = {"status": "duplicate", "kept_sha256": kept["sha256"], "subject": None}
    copies = [pictured(programme, None, copied, region=n) for n in (1, 2)]
    programme.night([kept, *copies]).publish()
    open_list(sign_in(page, client, "Ana"), "duplicate")
    assert page.locator("#other").is_visible()
    expect(page.locator("#other-caption")).to_have_text("The kept photo")

    tab, skipped = page.locator("[value=duplicate]"), shown(page)
    press(page, "s", "Skipped")
    expect(tab).to_have_text("Duplicates 2")
    press(page, "Enter", "Saved: Left as it is")
    expect(tab).to_have_text("Duplicates 1")
    assert [x["submission_id"] for x in client.queue(among="duplicate")] == [skipped]
    assert programme.tables()("select count(*) from photos where status = 'duplicate'") == [(2,)]
    press(page, "u", "Undone")
    assert len(client.queue(among="duplicate")) == 2


@pytest.mark.parametrize("slow", ["decisions", "claim", "photos/*"])
def test_typing_fast_against_a_slow_server_decides_nothing(page, client, programme, slow):
    on_skin = {"subject": "skin", "status": "uncertain"}
    rows = [pictured(programme, "ant", on_skin) for _ in range(3)]
    programme.night(rows).publish()
    sign_in(page, client, "Ana")
    held = []
    page.route(f"**/review/{slow}", lambda route: held.append(route), times=1)
    press(page, "f")
    deadline = time.monotonic() + 30
    while not held and time.monotonic() < deadline:
        page.wait_for_timeout(10)
    page.keyboard.type("eaedes al")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("the photo was not shown yet")
    held[0].continue_()
    idle(page)
    page.keyboard.type("bopictus")
    assert record(programme, "label") == [("flea",)]
    expect(page.get_by_role("combobox", name="Species")).to_have_value("aedes albopictus")

    page.keyboard.press("Enter")
    choose(page, "Save it")
    says(page, "Saved: Aedes albopictus")
    assert record(programme, "label") == [("flea",), ("aedes",)]


def test_a_question_that_comes_after_a_wait_is_not_answered_by_typing(page, client, programme):
    programme.night([row := pictured(programme, "tick")]).publish()
    sign_in(page, client, "Ana")
    client.decide(row, label="culex", reviewer="Bo")
    press(page, "5")
    expect(page.get_by_role("dialog")).to_contain_text("decided meanwhile")
    page.keyboard.type("eculex pipiens\n")
    expect(page.get_by_role("dialog")).to_contain_text("decided meanwhile")
    assert record(programme, "reviewer") == [("Bo",)]


def test_only_a_taxon_that_may_be_new_is_warned_of_and_so_is_its_return(page, client, programme):
    north, again, middle, south = (pictured(programme, region=n) for n in (0, 0, 1, 2))
    confirmed = report(on=week(-3), region=1, expert_species="Aedes albopictus")
    long_ago = report(on=week(-60), expert_species="Aedes albopictus")
    ranges = {"ranges": "region,taxon,status\nSouth,Aedes albopictus,established"}
    programme.night([north, again, middle, south, confirmed, long_ago], tables=ranges).publish()
    sign_in(page, client, "Ana")

    def name_the_tiger(row):
        find(page, row["submission_id"])
        press(page, "e")
        page.keyboard.type("tiger")
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)

    for row in (middle, south):
        name_the_tiger(row)
        expect(page.locator("#notice")).to_be_visible()
    name_the_tiger(north)
    expect(page.get_by_role("dialog")).to_contain_text("albopictus may be new to North")
    choose(page, "Save it")
    expect(page.locator("#notice")).to_be_visible()
    find(page, again["submission_id"])
    expect(page.locator("#raises")).to_be_hidden()

    find(page, north["submission_id"])
    press(page, "3", "Saved: Culex")
    press(page, "u")
    expect(page.get_by_role("dialog")).to_contain_text("holds again. Aedes albopictus may be new")
    choose(page, "Keep it")
    open_list(page, "decided")
    page.get_by_role("button", name="Withdraw").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("holds again. Aedes albopictus may be new")


def test_a_question_about_a_species_shows_that_species_chance(page, client, programme):
    chances = {"m": {"aedes": 0.995, "culex": 0.005}}
    chances["m/species@1"] = {"Aedes aegypti": 0.61, "Aedes albopictus": 0.3, "any other": 0.09}
    predictions = [
        {"model": model, "class": name, "probability": chance}
        for model, each in chances.items()
        for name, chance in each.items()
    ]
    programme.night([pictured(programme, verdict={"predictions": predictions})]).publish()
    sign_in(page, client, "Ana")
    expect(page.locator("#headline")).to_have_text("Aedes aegypti?")
    expect(page.locator("#guesses li")).to_have_text(
        ["Aedes aegypti61%", "Aedes albopictus30%", "Anything else9%"]
    )
    expect(page.locator("#raises")).to_contain_text("Aedes aegypti may be new to North")
    press(page, "Enter", "Saved: Aedes aegypti")


def test_a_ruling_settles_a_disagreement_and_a_found_decision_can_be_withdrawn(
    page, client, programme
):
    programme.night([row := pictured(programme, "tick")]).publish()
    for reviewer, label in (("Ana", "tick"), ("Bo", "culex")):
        client.decide(row, label=label, reviewer=reviewer)
    open_list(sign_in(page, client, "Cy"), "disputed")
    page.get_by_role("button", name="Settle").first.click()
    expect(page.locator("#earlier li")).to_contain_text(["Culex mosquito: Bo", "Tick: Ana"])
    idle(page)
    page.get_by_role("button", name="This is right").last.click()
    says(page, "Saved: Tick")
    expect(page.locator("#history-lead")).to_have_text("No reviewers disagree.")
    assert programme.tables()("select label from encounters") == [("tick",)]

    find(page, row["submission_id"])
    page.get_by_role("button", name="Withdraw").click()
    choose(page, "Withdraw")
    says(page, "Withdrawn: Tick")
    expect(page.locator("#kind")).to_have_text("Disagreement")
    assert programme.tables()("select label from encounters") == [("culex",)]


def test_only_the_choices_and_stages_that_fit_are_offered(page, client, programme):
    programme.night([row := pictured(programme, "tick")]).publish()
    sign_in(page, client, "Ana")
    buttons = page.locator(".actions button:visible")
    assert buttons.count() == 10
    press(page, "a")  # This is the key of an ant's bite.
    press(page, "w")
    expect(page.locator("#skin button")).to_contain_text(["Mosquito bite", "Tick bite"])
    expect(page.locator("#insect")).to_be_hidden()

    press(page, "e")
    stages = page.locator("dialog option")
    expect(stages).to_have_text(["as reported", "egg", "larva", "nymph", "adult"])
    for typed in ("tig", "er"):
        page.keyboard.type(typed)
        expect(page.locator("#completions i").first).to_have_text("Aedes albopictus")
    expect(stages).to_have_text(["as reported", "egg", "larva", "pupa", "adult"])
    assert "has no nymph" in client.decide(row, life_stage="nymph", **TIGER).json()["detail"]
    assert record(programme) == []


def test_on_a_phone_the_box_can_be_hidden_and_a_tap_zooms_where_it_lands(tabs, client, programme):
    programme.night([pictured(programme, "tick", BOX)]).publish()
    page = sign_in(tabs(**PHONE), client, "Ana")
    expect(page.locator("#close-up")).to_be_visible()
    expect(page.locator(".box")).to_be_visible()
    page.tap("#box-toggle")
    expect(page.locator(".box")).to_be_hidden()

    before = page.locator("#photo").bounding_box()
    x, y = before["x"] + 30, before["y"] + 100
    page.touchscreen.tap(x, y)
    expect(page.locator(".zoomed")).to_have_count(1)
    after = page.locator("#photo").bounding_box()
    assert (x - after["x"], y - after["y"]) == pytest.approx((2.5 * 30, 2.5 * 100), abs=3)


def test_the_page_gives_the_audits_accuracy_and_says_when_to_train(page, client, programme):
    rows = [pictured(programme, "tick") for _ in range(110)]
    programme.night(rows).publish()
    sign_in(page, client, "Ana")
    expect(page.locator("#models")).to_have_text(
        "Accuracy on your own photos is not known yet. The audit measures it."
    )
    programme.review(rows[:36], label="tick", audit=True)
    programme.review(rows[36:40], label="culex", audit=True)
    programme.review(rows[40:100], label="culex")  # These were not drawn at random.
    page.reload()
    accuracy = "right on 90% (95% interval 77% to 96%, from 40 audited)."
    for text in (accuracy, "100 new labels for the insect model"):
        expect(page.locator("#models")).to_contain_text(text)
        assert text in " ".join(command("status", "--store", programme.store.files.url()).split())
