import io
import logging
import shutil
import tempfile

import numpy as np
import pytest
from PIL import Image

from bitesurv.demo.drawings import DRAWERS, draw
from bitesurv.models.prediction import InsectBox, Prediction, Probabilities
from bitesurv.night.context import Job, Progress
from bitesurv.pipeline import run_night
from bitesurv.server.classify import _classification
from bitesurv.server.labels import WORDING
from bitesurv.server.tasks import Examination
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Taxonomy
from tests.demo.nights import drawing, night, query
from tests.server.serving import blurred, serving


def encoded(pixels, form="JPEG"):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, form)
    return buffer.getvalue()


def compare(client, folder, store):
    """Holds each answer to the night's row. Returns their reasons."""
    fields = ["reason", "status", "detail", "subject", "label", "species", "confidence"]
    fields += ["insects"]
    columns = ", ".join(["file", "models_version", "box", *fields])
    rows = query(store, f"select {columns} from photos where status != 'duplicate'")
    for file, version, box, *expected in rows:
        answer = client.classify((folder / file).read_bytes()).json()
        assert [answer[field] for field in fields] == pytest.approx(expected, abs=1e-5), file
        assert answer["box"] == pytest.approx(box, abs=1e-3), file
        assert answer["model_version"] == version
        assert answer["advice"] or answer["status"] == "classified"
    return [row[3] for row in rows]


def test_the_answer_is_the_nights(client, tmp_path):
    random = np.random.default_rng(5)
    photos = {f"{s}-{label}.jpg": encoded(draw(s, label, random)) for s, label in DRAWERS}
    photos |= {
        "blurred.jpg": blurred(drawing(1)),
        "tiny.jpg": drawing(2, side=20),
        "dark.png": encoded(draw("insect", "tick", random) // 16, "PNG"),
        "cut.jpg": drawing(3)[:2000],
        "text.jpg": b"no photo",
    }
    (tmp_path / "in").mkdir()
    for name, content in photos.items():
        (tmp_path / "in" / name).write_bytes(content)
    night(tmp_path / "out", tmp_path / "in")

    reasons = compare(client, tmp_path / "in", tmp_path / "out")
    assert len(reasons) == len(photos)
    assert set(reasons) >= {None, "blurred", "too_small", "badly_exposed", "corrupt", "irrelevant"}


def test_the_answer_is_the_nights_on_real_photos(test_data, tmp_path):
    (tmp_path / "in").mkdir()
    for kind in ("insects", "bites", "everyday", "cameras"):
        paths = sorted(p for p in (test_data / "photos" / kind).rglob("*.*") if p.suffix != ".csv")
        for path in paths[:: len(paths) // 10][:10]:
            shutil.copy(path, tmp_path / "in" / f"{kind}-{path.name}")
    run_night(Job([str(tmp_path / "in")], str(tmp_path / "out")), Progress())
    with serving(chosen=ModelSettings()) as client:
        assert len(compare(client, tmp_path / "in", tmp_path / "out")) >= 35


def test_a_result_informs_and_is_no_diagnosis(client):
    answer = client.classify(drawing(0, "tick")).json()
    chances = [guess["probability"] for guess in answer["top_three"]]
    assert (answer["label"], answer["top_three"][0]["label"]) == ("tick", "tick")
    assert chances == sorted(chances, reverse=True)
    assert (len(chances), chances[0]) == (3, answer["confidence"])
    assert "tweezers" in answer["information"]
    assert "no diagnosis" in answer["disclaimer"]
    assert answer["inference_ms"] > 0


def answer_to(subject, label, certain=True, **found):
    """What the API makes of a prediction that the demo's models can't give."""
    chances = (Probabilities("m", {label: 0.9}),)
    prediction = Prediction(subject, label, None, 0.9, certain, "confident", "m", chances, **found)
    return _classification(Examination(prediction, 0), "v1").model_dump()


@pytest.mark.parametrize("certain", [True, False])
def test_a_rash_is_left_to_a_clinician(certain):
    answer = answer_to("skin", "other_skin", certain)
    assert "See a clinician if" in answer["advice" if certain else "information"]
    assert answer["top_three"][0]["name"] == "Rash or mark"


def test_an_answer_has_the_box_and_the_count():
    answer = answer_to("insect", "culex", box=InsectBox(0.1, 0.2, 1 / 3, 1), insects=3)
    assert answer["box"] == {"xmin": 0.1, "ymin": 0.2, "xmax": 0.3333, "ymax": 1}
    assert (answer["insects"], answer["species"]) == (3, None)
    assert "West Nile" in answer["information"]


def test_every_label_has_its_words():
    assert {s: set(WORDING[s]) for s in Taxonomy.bundled().labels} == {
        s: set(Taxonomy.bundled().labels[s]) for s in Taxonomy.bundled().labels
    }


@pytest.mark.parametrize(
    ("request_with", "status", "cause"),
    [
        ({"files": {"image": ("a.jpg", b"")}}, 422, "empty"),
        ({"files": {"image": ("a.jpg", b"%PDF-1.7")}}, 415, "not a JPEG"),
        ({"files": {"photo": ("a.jpg", b"x")}}, 422, "image: Field required"),
        ({"files": [("image", ("a", b"x")), ("image", ("b", b"y"))]}, 422, "one photo"),
        ({"data": {"image": "a.jpg"}}, 422, "image: "),
        ({"data": b"\xff\xd8\xff"}, 422, "image: Field required"),
        ({"data": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
    ],
)
def test_no_image_is_refused_with_its_cause(client, request_with, status, cause):
    response = client.post("/classify", **request_with)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_small_file_of_too_many_pixels_is_refused(client):
    buffer = io.BytesIO()
    Image.new("1", (9000, 9000)).save(buffer, "PNG")
    response = client.classify(buffer.getvalue())
    assert (response.status_code, response.json()["reason"]) == (413, "too_large")


def test_an_upload_reaches_neither_disk_nor_log(client, monkeypatch, caplog):
    spilled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", spilled.append)
    with caplog.at_level(logging.INFO):
        largest = drawing(0).ljust(10 * 2**20, b"\0")
        response = client.classify(largest, params={"latitude": "41.39"})
    assert (response.json()["label"], spilled) == ("aedes", [])
    [line] = [r.getMessage() for r in caplog.records if r.name.startswith("bitesurv")]
    assert line.split()[:3] == ["POST", "/classify", "200"]


def test_health_names_the_models(client):
    health = client.get("/health").json()
    assert (health["status"], set(health["models"])) == ("ok", {"gate", "insect", "skin"})
    assert health["uptime_s"] > 0
