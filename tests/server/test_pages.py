import io
import re
from functools import partial

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from bitesurv.filesystems.layout import working_copy_path
from bitesurv.models.prediction import Prediction, Probabilities
from bitesurv.server import classify
from bitesurv.server.tasks import Examination
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import REVIEWS
from tests.demo.nights import drawing, night, query
from tests.nights import encoded
from tests.server.browsing import PHONE, answer, idle, press
from tests.server.serving import TOKEN, blurred, pictured, serving

BOXED = {"box": {"xmin": 0.4, "ymin": 0.35, "xmax": 0.55, "ymax": 0.6}, "insects": 3}
SEVERAL = "3 insects; the clearest was judged"


def with_a_red_patch():
    """A wide picture, with the patch where `BOXED` says."""
    image = Image.new("RGB", (400, 200), "grey")
    image.paste("red", (160, 70, 220, 120))
    return image


def assert_the_box_is_on_the_patch(page, frame):
    outline = page.locator(".box rect").last
    expect(outline).to_be_visible()
    area = page.locator(frame).bounding_box()
    shot = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=area))).convert("RGB"))
    rows, columns = np.nonzero((shot[..., 0] > 230) & (shot[..., 1:].max(axis=2) < 30))
    rows, columns = rows + area["y"], columns + area["x"]
    drawn = outline.evaluate("outline => outline.getBoundingClientRect().toJSON()")
    assert [drawn[edge] for edge in ("left", "top", "right", "bottom")] == pytest.approx(
        [columns.min(), rows.min(), columns.max(), rows.max()], abs=8
    )


def test_a_confirmed_first_detection_raises_one_alert_in_the_next_run(page, tmp_path):
    rows = ["photo,latitude,longitude,observed_at,report_id"]
    for number, report in enumerate("aab"):
        (tmp_path / f"{number}.jpg").write_bytes(drawing(number))
        rows.append(f"{number}.jpg,41.39,2.17,2019-08-05,{report}")
    table, store = tmp_path / "night.csv", tmp_path / "store"
    table.write_text("\n".join(rows))
    introduced = "select taxon, status from alerts where kind = 'introduced'"
    night(store, table)
    assert query(store, introduced) == []

    with serving(open_store(store), TOKEN) as client:
        page.goto(client.url)
        answer(page, "token", TOKEN)
        answer(page, "Your name", "Ana")
        expect(page.locator("#kind")).to_have_text("Possible first detection")
        expect(page.locator("#heat-toggle")).to_be_visible()
        assert page.locator("#photo").evaluate("image => image.naturalWidth") > 0
        assert page.locator("#photo").bounding_box()["height"] > 450
        expect(page.locator("#raises")).to_contain_text("Aedes may be new to Barcelona")
        press(page, "3", "Saved: Culex mosquito")
        press(page, "u", "Undone")
        press(page, "Enter", "Saved: Aedes mosquito")
        for _ in range(2):
            night(store, table)
            assert query(store, introduced) == [("aedes", "open")]


def test_keys_decide_only_on_a_photo_that_is_shown(page, client, programme):
    markup = "<img src=x onerror=alert(1)>"
    rows = [pictured(programme, "tick", BOXED, report_id=markup) for _ in range(4)]
    for row in rows:
        programme.store.files.write(working_copy_path(row["sha256"]), encoded(with_a_red_patch()))
    programme.night(rows).publish()
    page.goto(f"{client.url}/review")
    answer(page, "Your name", "Ana")
    expect(page.locator("#kind")).to_have_text("Random audit")
    expect(page.locator("#facts")).to_contain_text(markup)
    expect(page.locator("#thumbs img")).to_have_count(3)
    expect(page.locator("#several")).to_have_text(SEVERAL)
    assert_the_box_is_on_the_patch(page, "#pictures > :has(#photo)")
    press(page, "z")
    assert_the_box_is_on_the_patch(page, "#pictures > :has(#photo)")
    press(page, "o")
    expect(page.locator("#other")).to_be_visible()

    press(page, "s", "Skipped")
    press(page, "Control+c")
    press(page, "e")
    answer(page, "Species", "Ixodes ricinis")
    expect(page.get_by_role("alert")).to_contain_text("slip for Ixodes ricinus")
    answer(page, "Species", "ixodes ricinus")
    expect(page.locator("#message")).to_contain_text("Saved: Ixodes ricinus")
    idle(page)
    page.evaluate(
        "for (const key of 'x3') document.body.dispatchEvent("
        "new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    expect(page.locator("#message")).to_contain_text("Saved: Not usable")
    press(page, "w")
    press(page, "t", "Saved: Tick bite")
    press(page, "u", "Undone")
    press(page, "w")
    press(page, "r", "Saved: Rash or mark")
    expect(page.get_by_text("Nothing more in this list")).to_be_visible()
    record = programme.store.read(REVIEWS, ["action", "subject", "label", "species", "audit"])
    assert [tuple(row.values())[1:] for row in record.to_pylist() if row["action"] != "undo"] == [
        ("insect", "tick", "Ixodes ricinus", True),
        (None, None, None, True),
        ("skin", "tick", None, True),
        ("skin", "other_skin", None, True),
    ]


def upload(page, content):
    page.set_input_files("#file", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content})


def test_anyone_can_try_a_photo(page, client):
    choose = partial(upload, page)
    page.goto(f"{client.url}/try")
    choose(drawing(0, "tick"))
    expect(page.locator("#headline")).to_have_text("Tick")
    expect(page.locator("#disclaimer")).to_contain_text("no diagnosis")

    boxed, exif = client.classify(drawing(0)).json() | BOXED, Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    page.route("**/classify", lambda route: route.fulfill(json=boxed), times=2)
    sideways = with_a_red_patch().transpose(Image.Transpose.ROTATE_90)
    choose(encoded(sideways, "WEBP", exif=exif))
    expect(page.locator("#several")).to_be_visible()
    expect(page.locator(".box")).to_be_hidden()
    choose(encoded(sideways, exif=exif))
    expect(page.locator("#several")).to_have_text(SEVERAL)
    assert_the_box_is_on_the_patch(page, "#picture")

    choose(blurred(drawing(0)))
    expect(page.locator("#advice")).to_contain_text("Hold the phone still")
    expect(page.locator(".box")).to_be_hidden()
    expect(page.locator("#several")).to_be_hidden()
    choose(bytes(11 * 2**20))
    expect(page.locator("#error")).to_contain_text(re.compile("over 10 MB.* Crop it"))
    expect(page.locator("#retry")).to_be_hidden()


def test_the_public_gets_common_names_and_no_guess_about_skin(page, client):
    def answer_with(**changes):
        probabilities = Probabilities("m", {changes["label"]: 0.4})
        given = {"species": None, "confidence": 0.4, "rule": "", "model": "m"} | changes
        found = Examination(Prediction(**given, predictions=(probabilities,)), 0)
        body = classify._classification(found, "v").model_dump()
        page.route("**/classify", lambda route: route.fulfill(json=body), times=1)
        upload(page, drawing(0))

    page.goto(f"{client.url}/try")
    answer_with(subject="insect", label="aedes", species="Aedes albopictus", certain=True)
    expect(page.locator("#headline")).to_have_text("Tiger mosquito")
    expect(page.locator("#species")).to_have_text("Aedes albopictus")
    answer_with(subject="skin", label="bed_bug", certain=False)
    expect(page.locator("#headline")).to_have_text("We can't tell what this is")
    expect(page.locator("#information")).to_contain_text("Keep the skin clean")
    assert not re.search("bed bug|mattress", page.locator("main").text_content(), re.IGNORECASE)


def test_on_a_phone_a_large_photo_is_shrunk_and_its_answer_comes_into_view(tabs, client):
    page = tabs(**PHONE)
    page.goto(f"{client.url}/try")
    page.route("**/classify", lambda route: route.fulfill(status=502, body="<html>"), times=1)
    upload(page, drawing(0, "tick").ljust(11 * 2**20, b"\0"))
    expect(page.locator("#error")).to_contain_text("Something went wrong on the server")
    expect(page.locator("#retry")).to_be_in_viewport(ratio=1)
    page.tap("#retry")
    expect(page.locator("#headline")).to_have_text("Tick")
    for part in ("#headline", "#disclaimer"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_the_docs_work_offline(page, client):
    page.goto(f"{client.url}/docs")
    expect(page.locator("[data-path='/classify']")).to_be_visible()


def test_a_genus_and_its_disease_from_files_reach_tables_report_and_review(page, tmp_path):
    files = {
        "taxa": "taxon,rank,label,words\nSimulium,genus,black_fly,black flies\n",
        "diseases": "disease,taxon,words\nonchocerciasis,Simulium,river blindness\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    (tmp_path / "a.jpg").write_bytes(drawing(0))
    rows = ["photo,label,latitude,longitude,date,report_id", "a.jpg,,41.39,2.17,2019-08-05,a"]
    rows += [f",Simulium,41.39,2.17,2019-08-05,{number}" for number in range(30)]
    table, store = tmp_path / "night.csv", tmp_path / "store"
    table.write_text("\n".join(rows))
    night(store, table, tables={x: tmp_path / f"{x}.csv" for x in files})

    assert query(store, "select disease, level from risk") == [("onchocerciasis", "high")]
    black_flies = "select reports from species_frequency where taxon = 'black_fly'"
    assert query(store, black_flies) == [(30,)]

    with serving(open_store(store), TOKEN) as client:
        page.goto(client.url)
        answer(page, "token", TOKEN)
        answer(page, "Your name", "Ana")
        expect(page.locator("#insect button").last).to_have_text("7Black fly")
        press(page, "e")
        page.keyboard.type("simu")
        expect(page.locator("#completions li")).to_have_text(["Simulium"])
        page.keyboard.press("Escape")
        press(page, "7", "Saved: Black fly")
        idle(page)
        page.click("#rebuild")
        expect(page.locator("#message")).to_contain_text("Encounters on the map")
    assert query(store, black_flies) == [(31,)]

    with page.context.browser.new_context(offline=True) as context:
        report = context.new_page()
        report.goto((store / "report/index.html").as_uri())
        expect(report.locator("#map-title")).to_contain_text("Exposure to black flies")
        expect(report.locator("#disease")).to_contain_text("iver blindness")
