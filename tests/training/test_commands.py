"""A tiny model through `train`, `evaluate`, `export` and a night."""

import re
import shutil
from datetime import datetime

import numpy as np
import pytest
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.errors import InputError
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.model_set import load_classifier
from bitesurv.models.networks.graphs import load_graph
from bitesurv.models.networks.network import Crop, Device
from bitesurv.models.networks.published import published_weights
from bitesurv.models.networks.weights import network_weights
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import REVIEWS
from bitesurv.training import fine_tuning, loop
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.export import save_as_onnx_classifier
from bitesurv.training.features import FeatureCaches, TokenCache, View
from bitesurv.training.networks.onnx_graph import save_weights
from bitesurv.training.splits import was_trained_on
from bitesurv.training.store_photos import labelled_examples
from tests.demo.nights import models, night, query
from tests.models.weights import bundled_networks_as_published
from tests.nights import finish, outcomes, picture, start


def bitesurv(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def class_folders(root, seeds):
    for label in ("aedes", "tick"):
        (root / label).mkdir(parents=True)
        for seed in seeds:
            picture(seed + 1000 * len(label), label=label).save(root / label / f"{seed}.JPG")
    return root


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    photos = class_folders(folder / "photos", range(40))
    picture(5000, label="aedes").rotate(90).save(photos / "aedes" / "copy.jpg")
    (photos / "tick" / "broken.jpg").write_bytes(b"")
    class_folders(folder / "others", range(120, 132))
    options = ("--architecture=mobilenet_v3_small", "--precision=0.8", "--cache", folder / "cache")
    output = bitesurv("train", photos, "--out", folder / "tiny", *options)
    assert "broken.jpg: the file is empty" in output
    assert "80, after removing 1 copies" in output
    return folder


def test_the_model_is_measured_on_a_fifth_kept_out(work):
    description = Ensemble.load(work / "tiny").description
    assert (description.task, description.classes) == ("insect", ("aedes", "tick"))
    assert (description.training_photos, description.measured.photos) == (64, 16)
    assert description.measured.accuracy >= 0.85


def test_evaluation_compares_models_on_unseen_photos_only(work):
    page, cache = work / "page.html", ("--cache", work / "cache")
    compared = ("--model", work / "tiny", "--model", "mosqnet_sa", "--out", page, *cache)
    bitesurv("evaluate", work / "others", *compared)
    assert "Evaluation on 24 photos" in page.read_text()
    assert "McNemar" in page.read_text()

    output = bitesurv("evaluate", work / "photos", *compared)
    assert int(re.search(r"Left out (\d+)", output)[1]) >= 64

    (work / "turned/aedes").mkdir(parents=True)
    for seed in range(12):
        picture(seed + 5000, label="aedes").rotate(180).save(work / f"turned/aedes/{seed}.png")
    with pytest.raises(InputError, match="no test"):
        bitesurv("evaluate", work / "turned", *compared)


@pytest.fixture(scope="module")
def exported(work):
    return bitesurv("export", work / "tiny", "--check-on", work / "others", "--out", work / "out")


def test_a_night_on_an_export_gives_its_models_answers(work, exported):
    sql = "select file, label, confidence from photos where subject = 'insect' order by file"
    for name in ("tiny", "out"):
        night(work / f"{name}-store", work / "others", chosen={"insect": str(work / name)})
    original, export = (query(work / f"{name}-store", sql) for name in ("tiny", "out"))
    # The graph lacks the test of novelty, so it also answers where the model is uncertain.
    pairs = [pair for pair in zip(original, export, strict=True) if pair[0][1] != "uncertain"]
    assert len(pairs) >= 20
    assert all(ours == pytest.approx(theirs, abs=1e-4) for ours, theirs in pairs)
    with pytest.raises(InputError, match="trained model"):
        bitesurv("export", work / "tiny", "--check-on", work / "others", "--out", work / "tiny")


def test_an_export_remembers_its_training_photos(work, exported):
    examples, _ = load_examples(read_labels(work / "photos"))
    seen = [was_trained_on(load_classifier(work / name), examples) for name in ("tiny", "out")]
    assert seen[0].sum() >= 64
    assert (seen[0] == seen[1]).all()


def test_exports_agree_with_keras(work, exported):
    assert exported.count("agrees with Keras on 100.0% of 24 photos") == 2
    assert float(re.search(r"model.onnx: .* at most (\S+)", exported)[1]) < 1e-3
    assert (work / "out/model.tflite").stat().st_size < 0.4 * (
        work / "out/model.onnx"
    ).stat().st_size


def test_a_night_uses_the_model_and_its_reviews_can_be_learnt_from(work):
    (work / "settings.toml").write_text(f"[models]\ninsect = 'tiny'\ngate = '{models()['gate']}'")
    finish(
        start("run", work / "others", "--store", work / "store", "--config", work / "settings.toml")
    )
    rows = outcomes(work / "store", "file, label, model, submission_id")
    assert {model.partition("@")[0] for _, _, model, _ in rows} == {"tiny"}
    assert sum(file.startswith(label) for file, label, *_ in rows) >= 21

    review = {
        "action": "label",
        "subject": "insect",
        "label": "culex",
        "reviewed_at": datetime.now(),
    }
    reviews = [review | {"review_id": row[3], "submission_id": row[3]} for row in rows[:3]]
    open_store(work / "store").commit({REVIEWS: REVIEWS.rows(reviews)})
    assert [e.label for e in labelled_examples(str(work / "store"), "insect")] == ["culex"] * 3
    with pytest.raises(InputError, match=r"culex \(3\)"):
        bitesurv(
            "train",
            work / "store",
            work / "others",
            "--subject=insect",
            "--architecture=cascade",
            "--out",
            work / "new",
        )


def trained_layers(files, folder):
    """The keys of the weights that differ from the published ones, once both are rounded."""
    name = files.architecture
    untrained = save_weights(name, load_graph(files), published_weights(name), folder / "untrained")
    before, after = network_weights(untrained), network_weights(files)
    return {key for key in after if (after[key] != before[key]).any()}


@pytest.fixture
def stand_ins(tmp_path):
    with bundled_networks_as_published(tmp_path):
        yield


def test_fine_tuning_resumes_to_the_same_model(work, monkeypatch):
    def train(name, cache):
        options = ("--architecture=mobilenet_v3_small", "--epochs=2", "--cache", work / cache)
        bitesurv("train", work / "others", "--out", work / name, *options)
        return network_weights(Ensemble.load(work / name).network("mobilenet_v3_small"))

    monkeypatch.setattr(fine_tuning, "_TUNING_RATE", 3e-3)  # or two steps would round to nothing
    whole, epoch, epochs = train("whole", "first"), loop._train_epoch, []

    def failing_once(*arguments):
        epochs.append(arguments[-1])
        if epochs == [0, 1]:
            raise MemoryError
        epoch(*arguments)

    monkeypatch.setattr(loop, "_train_epoch", failing_once)
    with pytest.raises(MemoryError):
        train("resumed", "second")
    resumed = train("resumed", "second")

    assert epochs == [0, 1, 1]
    assert all((whole[key] == resumed[key]).all() for key in whole)
    changed = trained_layers(Ensemble.load(work / "whole").network("mobilenet_v3_small"), work)
    assert "blocks.5.0.conv/kernel" in changed
    assert not any(key.startswith(("conv_stem", "blocks.1")) or "bn" in key for key in changed)


def test_a_student_learns_from_a_tuned_teacher_and_both_export(work, stand_ins):
    options = (
        "--architecture=distilled",
        "--teacher-epochs=1",
        "--epochs=6",
        "--cache",
        work / "c",
    )
    bitesurv("train", work / "others", "--out", work / "tuned", *options)
    model = Ensemble.load(work / "tuned")
    assert model.description.measured.accuracy >= 0.75
    assert model.description.stages[0].may_give_up
    assert "blocks.2.0.conv_pw/kernel" in trained_layers(model.networks[0], work)

    # The last stage's two networks take photos of different sizes.
    photos = [np.asarray(picture(9000, label=label)) for label in ("aedes", "tick")]
    save_as_onnx_classifier(model, model.description.stages[-1], work / "c/model.onnx")
    ours, export = (
        [s.classes for s in each.predict([*map(Crop, photos)], Device(), full_ensemble=True)]
        for each in (model, load_classifier(work / "c"))
    )
    assert np.abs(np.subtract(ours, export)).max() < 0.05

    changed = trained_layers(files := model.network("dinov2_small"), work)
    assert {key.split(".")[2] for key in changed if key.startswith("encoder")} == {"9", "10", "11"}

    # What training computes from cached tokens is what the night computes from pixels.
    caches = FeatureCaches(work / "c", Device())
    view = View("drawn", lambda: np.asarray(picture(0)))
    from_tokens = TokenCache("dinov2_small", caches).features(files, [view])
    from_pixels = caches.as_in_the_night[files].features([view])
    assert np.linalg.norm(from_tokens - from_pixels) < 0.06 * np.linalg.norm(from_pixels)


def test_wrong_data_is_refused_before_any_work(work, tmp_path):
    few = shutil.copytree(work / "others", tmp_path / "few")
    (few / "culex").mkdir()
    (few / "culex/one.jpg").write_bytes(b"never read")
    for data, message in (
        (few, r"culex \(1\)"),
        (few / "aedes", "one folder of photos a class"),
        (tmp_path / "absent", "no folder or table"),
    ):
        with pytest.raises(InputError, match=message):
            bitesurv("train", data, "--out", tmp_path / "model")
    for option, message in (("--epochs=0", "can't be 0"), ("--teacher-epochs=1", "goes with")):
        with pytest.raises(InputError, match=message):
            bitesurv("train", few, "--out", tmp_path, "--architecture=texture_distilled", option)
    with pytest.raises(InputError, match="exists"):
        bitesurv("train", work / "photos", "--out", work / "tiny")
