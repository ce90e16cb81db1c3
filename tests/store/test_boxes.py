"""The insect's box and the count of insects, from the models to the `photos` table."""

from dataclasses import replace

import pytest

from bitesurv.clock import utc_now
from bitesurv.models.detector import close_up
from bitesurv.models.model_set import ModelSet
from bitesurv.models.prediction import InsectBox
from bitesurv.models.predictor import Predictor
from bitesurv.models.tasks import classify_working_copies
from bitesurv.photos.decode import working_pixels
from bitesurv.settings.night import ModelSettings
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import PENDING_PREDICTIONS, REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.training.store_photos import labelled_examples
from tests.demo.nights import models
from tests.nights import outcomes
from tests.store.commands import ask, command, night
from tests.surveillance.stores import Programme, copy_of, photo

BOX = {"xmin": 0.1, "ymin": 0.2, "xmax": 0.3, "ymax": 0.4}
BOXES = "select file, box, insects from photos where file in ('a.jpg', 'b.jpg') order by file"
NONE = [("a.jpg", None, None), ("b.jpg", None, None)]


def before_boxes(table):
    """The table as format 2 first had it."""
    schema = table.schema
    for name in ("box", "insects"):
        schema = schema.remove(schema.get_field_index(name))
    return replace(table, schema=schema)


@pytest.fixture
def pending(small_store, monkeypatch):
    """What a worker whose detector sees three insects makes of the store's photos."""
    predict, found = Predictor.predict, {"box": InsectBox(*BOX.values()), "insects": 3}
    monkeypatch.setattr(
        Predictor, "predict", lambda *given: [replace(each, **found) for each in predict(*given)]
    )
    store, settings = open_store(small_store), ModelSettings(**models())
    shas = store.read(VERDICTS)["sha256"].to_pylist()
    version = ModelSet.load(settings).version
    return classify_working_copies(store.files, settings, version, shas, gpu=False)[0]


def test_a_store_from_before_boxes_resumes_gains_them_and_can_go_back(small_store, pending):
    store = open_store(small_store)
    old = {before_boxes(VERDICTS): store.read(VERDICTS).to_pylist()}
    old[before_boxes(PENDING_PREDICTIONS)] = pending  # a killed night's
    store.commit({table: table.rows(rows) for table, rows in old.items()}, replacing=old)
    command("report", "--store", small_store)
    assert "Nothing is damaged" in command("check", "--store", small_store)
    assert set(outcomes(small_store, "box, insects")) == {(None, None)}
    night(small_store, reclassify=True)
    assert ask(small_store, BOXES) == NONE

    store.commit({PENDING_PREDICTIONS: PENDING_PREDICTIONS.rows(pending)})
    run_id = night(small_store, reclassify=True).run_id
    assert ask(small_store, BOXES) == [("a.jpg", BOX, 3), NONE[1]]  # reviewed, and its copy
    command("undo", run_id, "--store", small_store)
    assert ask(small_store, BOXES) == NONE


def test_a_copy_that_stands_in_for_its_original_does_not_get_its_box(tmp_path):
    programme, kept = Programme(tmp_path), photo(verdict={"box": BOX, "insects": 2})
    programme.store.commit({VERDICTS: VERDICTS.rows([kept | kept["verdict"]])})
    query = programme.night([copy_of(kept)]).tables()
    assert query("select label, box, insects from outcomes") == [("aedes", None, 2)]


def test_a_reviewed_insect_is_learnt_from_its_close_up(small_store):
    store = open_store(small_store)
    verdicts = [row | {"box": BOX} for row in store.read(VERDICTS).to_pylist()]
    review = {"action": "label", "subject": "insect", "label": "culex", "reviewed_at": utc_now()}
    [submission, *_] = store.read(SUBMISSIONS)["submission_id"].to_pylist()
    reviews = [review | {"review_id": "1", "submission_id": submission}]
    store.commit({REVIEWS: REVIEWS.rows(reviews)})
    [whole] = labelled_examples(str(small_store), "insect")
    store.commit({VERDICTS: VERDICTS.rows(verdicts)})
    [cut] = labelled_examples(str(small_store), "insect")
    expected = close_up(working_pixels(whole.working_copy), InsectBox(*BOX.values()))
    assert working_pixels(cut.working_copy).shape == expected.shape != whole.pixels.shape
