"""Adapting the bundled model of bites to drawings, which it has never seen."""

import hashlib
import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bitesurv.demo.drawings import draw
from bitesurv.filesystems.layout import working_copy_path
from bitesurv.models.classifier import PolicyAnswer
from bitesurv.models.ensemble import Ensemble
from bitesurv.training.adaptation.weighting import Weighting
from bitesurv.training.examples import Example
from bitesurv.training.metrics import ExampleResult, ModelResults
from bitesurv.training.store_photos import labelled_examples
from tests.demo.nights import models
from tests.store.commands import ask, command
from tests.surveillance.stores import Programme, photo

BITES = ("mosquito", "bed_bug", "tick")


def bite(seed):
    buffer = io.BytesIO()
    Image.fromarray(draw("skin", BITES[seed % 3], np.random.default_rng(seed))).save(buffer, "JPEG")
    return buffer.getvalue()


def store_with(folder, labels, **columns):
    """Experts label the odd photos, and reviewers the even ones."""
    programme, rows = Programme(folder), []
    for seed, label in enumerate(labels):
        expert = {"expert_subject": "skin", "expert_label": label} if seed % 2 else {}
        unsure = {"subject": "skin", "status": "uncertain"}
        row = photo("ant", verdict=unsure, reporter=f"p{seed // 2}", **expert | columns)
        rows.append(row | {"sha256": hashlib.sha256(bite(seed)).hexdigest()})
        programme.store.files.write(working_copy_path(rows[-1]["sha256"]), bite(seed))
    programme.night(rows)
    for label in set(labels):
        chosen = [row for row, own in zip(rows[::2], labels[::2], strict=True) if own == label]
        programme.review(chosen, subject="skin", label=label)
    return folder / "store"


def train(store, out, *options, status=0):
    cache = store.parents[1] / "features"
    return " ".join(
        command("train", store, "--out", out, "--cache", cache, *options, status=status).split()
    )


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    store = store_with(tmp_path_factory.mktemp("adapted"), BITES * 25)
    return store, store.with_name("ours"), train(store, store.with_name("ours"), "--subject=skin")


def test_a_store_adapts_its_own_model_and_keeps_every_class(adapted):
    _, folder, said = adapted
    assert "Adapting bites@" in said
    assert "On 75 labelled photos that neither model was fitted on" in said
    assert "The new model is clearly better." in said
    old, new = Ensemble.load("bites"), Ensemble.load(folder)
    assert new.description.classes == old.description.classes
    assert new.description.stages[0].temperature >= old.description.stages[0].temperature
    assert new.downloads(new.description.stages) == []
    assert new.description.measured.accuracy > 0.85
    assert new.description.measured.confusion.keys() == old.description.measured.confusion.keys()

    index = old.novelty_indexes[old.description.stages[0]]
    known = [index.mean + index.references @ index.axes.T / index.scale]
    before, after = (
        [x.classes.argmax() for x in m.stage_scores(m.description.stages[0], known)]
        for m in (old, new)
    )
    assert np.mean(np.equal(before, after)) > 0.99


def test_a_night_uses_it_and_warns_of_models_that_do_less(adapted, tmp_path):
    def run(name, skin, seeds):
        (tmp_path / name).mkdir()
        for seed in seeds:
            (tmp_path / name / f"{BITES[seed % 3]}-{seed}.jpg").write_bytes(bite(seed))
        config = tmp_path / "settings.toml"
        config.write_text(
            f"[models]\nskin = '{skin}'\ngate = '{models()['gate']}'\nfind_insects = false"
        )
        return " ".join(
            command("run", tmp_path / name, "--store", tmp_path / "s", "--config", config).split()
        )

    assert "Warning: the skin model" not in run("first", adapted[1], range(1000, 1030))
    right = "select count(*) from photos where status = 'classified' and starts_with(file, label)"
    assert ask(tmp_path / "s", right)[0][0] >= 20
    assert "is certain of" in run("second", "bites", range(1030, 1060))
    assert "demo_skin can't name ant, chigger, flea," in run("third", models()["skin"], [1060])


def test_photos_that_it_has_learnt_from_are_no_test_of_it(adapted):
    store, folder, _ = adapted
    assert "Only 0 labelled photos are new to ours" in train(
        store, folder / "x", "--from", folder, status=2
    )


def test_muddled_labels_write_nothing_unless_forced(tmp_path):
    labels = np.random.default_rng(0).choice(BITES, 75, p=[0.7, 0.15, 0.15]).tolist()
    store, out = store_with(tmp_path, labels), tmp_path / "ours"
    assert "learnt only which labels are common" in train(store, out, "--from=bites", status=1)
    assert not out.exists()
    train(store, out, "--from=bites", "--force")
    assert Ensemble.load(out).description.name == "ours"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--subject insect or skin"),
        (["--from=bites", "--subject=insect"], "a model for skin, and not for insect"),
        (["--from=bites", "--architecture=cascade"], "--architecture is for a new model"),
        (["--subject=skin", "--epochs=3"], "--epochs is for a new model"),
    ],
)
def test_a_wrong_call_is_refused(adapted, options, cause):
    assert cause in train(adapted[0], adapted[1] / "x", *options, status=2)


@pytest.mark.parametrize(
    "columns", [{"is_probable": True}, {"life_stage": "egg"}, {"report_id": "one"}]
)
def test_an_experts_label_is_not_learnt_if_doubtful_or_overruled(tmp_path, columns):
    found = labelled_examples(str(store_with(tmp_path, BITES * 2, **columns)), "skin")
    assert "expert" not in {example.source for example in found}


def answered(count, truth, answer, audited=False):
    """The new model says what the night said."""
    example = Example("", b"", truth, "", answer=answer, audited=audited)
    guess = "culex" if answer == "uncertain" else answer
    decision = PolicyAnswer(guess, None, 0.9, answer != "uncertain", "")
    return [ExampleResult(replace(example), decision, {}, "") for _ in range(count)]


def test_hard_photos_do_not_make_the_model_look_unsure_of_all():
    hard = answered(80, "aedes", "uncertain") + answered(20, "culex", "uncertain")
    searched_for = answered(30, "culex", "aedes")
    results = ModelResults(hard + searched_for + answered(45, "aedes", "aedes", audited=True))
    night = {"aedes": 600, "culex": 300, "uncertain": 100}
    weighting = Weighting.of([each.example for each in results.answers], night)
    measured = weighting.measured(results, None, "")
    assert (measured.coverage, measured.accuracy, measured.accuracy_when_certain) == (0.9, 0.92, 1)
    aedes = measured.confusion["aedes"]
    assert aedes["uncertain"] / sum(aedes.values()) == pytest.approx(80 / 680, abs=0.02)
    assert "aedes" not in measured.confusion["culex"]


@settings(max_examples=30, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from(["aedes", "uncertain"]), st.booleans())), st.integers(0, 500)
)
def test_the_weights_stand_for_exactly_the_stores_photos(labelled, others):
    labelled = [("uncertain", False), *labelled]
    examples = [Example("", b"", "", "", answer=x, audited=audited) for x, audited in labelled]
    night = {x: others + [a for a, _ in labelled].count(x) for x in ("aedes", "tick", "uncertain")}
    weighting = Weighting.of(examples, night)
    assert weighting.weights.sum() + sum(weighting.unlabelled.values()) == pytest.approx(
        sum(night.values())
    )
