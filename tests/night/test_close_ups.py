"""A small insect's close-up, from the night that cuts it to the day that it is forgotten."""

from concurrent.futures import Future
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from bitesurv.clock import utc_now
from bitesurv.executor.pool import Pool
from bitesurv.explain.job import ExplainJob
from bitesurv.filesystems.layout import close_up_paths
from bitesurv.maintenance.check import check_store
from bitesurv.models.detector import Detection, Detector
from bitesurv.models.model_set import ModelSet
from bitesurv.models.prediction import InsectBox
from bitesurv.night import classify, context
from bitesurv.server.tasks import Examiner
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import INSPECTIONS, SUBMISSIONS, VERDICTS
from bitesurv.store.upkeep import sweep_photos
from bitesurv.store.working_copies import expire_working_copies
from bitesurv.training.store_photos import labelled_examples
from tests.demo.nights import models
from tests.nights import flip_a_bit, outcomes, picture, review

BOX = InsectBox(0.61, 0.31, 0.67, 0.39)
ANSWER = "subject, label, confidence, box"


class InlinePool(Pool):
    """This runs each task in the test's process, where the detector is a stand-in."""

    crashes, cores, gpus = (), 1, 0
    backend = property(lambda self: self)

    def submit(self, work, batch, *, gpu):
        future = Future()
        future.set_result(work(batch))
        return future


@pytest.fixture(autouse=True)
def inline_pool(monkeypatch):
    monkeypatch.setattr("tests.night.conftest.kept_pool", lambda: InlinePool(None))


@pytest.fixture
def chosen(inbox, monkeypatch):
    """The models for a photo with a small insect. Their detector sees it, and a bit of ground."""
    ground = np.random.default_rng(0).integers(150, 230, (45, 60, 3), np.uint8)
    frame = Image.fromarray(ground).resize((2400, 1800), Image.Resampling.NEAREST)
    frame.paste(picture(1).resize((192, 192)), (1440, 534))
    frame.save(inbox / "far.jpg", quality=90)
    found = [Detection(BOX, 0.99), Detection(InsectBox(0.1, 0.7, 0.15, 0.8), 0.36)]
    monkeypatch.setattr(Detector, "detect", lambda _, photos, __: [found for _ in photos])
    return models() | {"find_insects": True}


def close_ups(store):
    files = open_store(store).files
    return {path: files.read(path) for path in files.walk("working") if "close-up" in path}


def test_every_way_to_classify_a_file_sees_the_same_sharp_insect(
    run, inbox, store, chosen, tmp_path, monkeypatch
):
    _, work = run(inbox, models=chosen)
    assert classify.STAGE not in work  # one task did it all
    [(subject, label, confidence, _)] = first = outcomes(store, ANSWER)
    assert (subject, label) == ("insect", "aedes")

    settings = Settings(models=chosen)
    examiner = Examiner(settings, ModelSet.load(settings.models).version, 1)
    assert examiner.examine((inbox / "far.jpg").read_bytes()).outcome.confidence == confidence
    job = ExplainJob(settings, 1)
    assert len(job.target(job._frame(inbox / "far.jpg")).crop.pixels) > 150

    run(models=chosen, reclassify=True)
    assert outcomes(store, ANSWER) == first
    review(store, outcomes(store, "submission_id")[0][0], "label")
    assert len(labelled_examples(str(store), "insect")[0].pixels) > 150

    monkeypatch.setattr(context.Night, "has_gpu", True)
    _, work = run(inbox, models=chosen, store=tmp_path / "on_a_gpu")
    assert (work[classify.STAGE], outcomes(tmp_path / "on_a_gpu", ANSWER)) == (1, first)


def test_an_older_photo_gets_its_close_ups_once_and_keeps_its_answer(run, inbox, store, chosen):
    run(inbox)
    record, before = open_store(store), outcomes(store)
    schema = INSPECTIONS.schema.empty_table().drop_columns(["close_ups", "detector"]).schema
    released = replace(INSPECTIONS, schema=schema)
    record.commit({released: record.read(INSPECTIONS, schema.names)}, replacing=[released])

    assert sum(run(inbox, models=chosen)[1].values()) == 1
    assert (len(close_ups(store)), outcomes(store)) == (2, before)
    assert sum(run(inbox, models=chosen)[1].values()) == 0


def test_a_damaged_close_up_is_found_changes_no_answer_and_is_made_again(run, inbox, store, chosen):
    run(inbox, models=chosen)
    sound, before = close_ups(store), outcomes(store, ANSWER)
    first, second = (store / path for path in sorted(sound))
    flip_a_bit(first)
    second.unlink()
    faults = "\n".join(check_store(str(store)).faults)
    assert f"{first} is damaged" in faults
    assert f"{second} is missing" in faults

    run(models=chosen, reclassify=True)
    assert outcomes(store, ANSWER) == before
    run(inbox, models=chosen)
    assert close_ups(store) == sound


def test_close_ups_expire_and_are_erased_with_their_photo(run, inbox, store, chosen):
    run(inbox, models=chosen)
    record, sound = open_store(store), close_ups(store)
    assert sorted(sound) == close_up_paths(record.read(VERDICTS)["sha256"][0].as_py())
    assert sweep_photos(record) == 0
    review(store, outcomes(store, "submission_id")[0][0], "reject")
    expire_working_copies(record, utc_now() + timedelta(1))
    run(inbox, models=chosen, keep_rejected_days=0)
    assert list(record.files.walk("working")) == []

    for path, content in sound.items():
        record.files.write(path, content)
    record.commit({SUBMISSIONS: SUBMISSIONS.rows([])}, replacing=[SUBMISSIONS])
    assert (sweep_photos(record), close_ups(store)) == (2, {})
