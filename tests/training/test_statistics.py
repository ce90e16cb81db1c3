import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.models.classifier import PolicyAnswer, softmax
from bitesurv.models.description import NEVER
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.graphs import load_graph
from bitesurv.models.networks.published import published_weights
from bitesurv.models.networks.weights import network_weights
from bitesurv.training.calibration import temperature, threshold
from bitesurv.training.evaluation import comparisons
from bitesurv.training.examples import Example
from bitesurv.training.heads.layers import fit_stack
from bitesurv.training.heads.rows import species_outputs
from bitesurv.training.metrics import ExampleResult, ModelResults
from bitesurv.training.networks.onnx_graph import save_weights
from bitesurv.training.splits import fold_numbers


def results(truth, guesses, confidence=0.9):
    return ModelResults(
        [
            ExampleResult(
                Example("", b"", true, ""), PolicyAnswer(guess, None, confidence, True, ""), {}, ""
            )
            for true, guess in zip(truth, guesses, strict=True)
        ]
    )


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    targets = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert temperature(3 * logits, targets, np.ones(5000), softmax) == pytest.approx(3, rel=0.07)


def test_a_threshold_keeps_its_precision_on_new_photos():
    confidences = np.random.default_rng(0).uniform(0.5, 1, 4000)
    right = np.random.default_rng(1).random(4000) < confidences
    # Above 0.8, calibrated answers are right nine times in ten.
    assert 0.79 < threshold(confidences, right, np.ones(4000), 0.9) < 0.85
    assert threshold(confidences[:3], np.ones(3, bool), np.ones(3), 0.9) == NEVER
    assert threshold(confidences, right, np.ones(4000), 0.9, margin=3) > threshold(
        confidences, right, np.ones(4000), 0.9, margin=0
    )


@pytest.mark.parametrize(("precision", "least"), [(0.97, 0.85), (0.9, 0.5), (0.6, 0.5)])
def test_a_lucky_sample_makes_no_doubtful_answer_certain(precision, least):
    confidences, right = np.linspace(0.3, 1, 400), np.ones(400, bool)
    assert threshold(confidences, right, np.ones(400), precision) == pytest.approx(least)


def test_figures_cover_the_true_classes_and_count_every_answer():
    found = results("aaab", "aacb")
    assert found.per_class() == pytest.approx(np.array([[1, 2 / 3, 0.8], [1, 1, 1]]))
    assert found.measured("").confusion == {"a": {"a": 2, "c": 1}, "b": {"b": 1}}


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    assert results("aaaa", "aaab", 0.95).measured("").calibration_error == pytest.approx(0.2)


def test_mcnemars_p_is_multiplied_by_the_number_of_pairs():
    good, bad = results("a" * 8, "a" * 8), results("a" * 8, "b" * 8)
    found = comparisons({"good": good, "bad": bad, "same": good})
    assert found[0] == ("good", "bad", 8, 0, pytest.approx(3 * 2 / 2**8))
    assert found[1] == ("good", "same", 0, 0, 1)


@given(st.lists(st.integers(1, 4), min_size=12, max_size=30), st.integers(0, 99))
def test_no_group_is_split(sizes, seed):
    examples = [
        Example("", b"", "ab"[n % 2], str(n)) for n, size in enumerate(sizes) for _ in range(size)
    ]
    folds = fold_numbers(examples, seed)
    assert len({(e.group, fold) for e, fold in zip(examples, folds, strict=True)}) == len(sizes)


def test_the_stack_learns_which_member_to_trust():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=400)
    members = np.eye(3)[np.stack([truth, *rng.integers(3, size=(2, 400))], axis=1)].reshape(400, 9)
    hidden, output = fit_stack(members[:300], truth[:300], np.ones(300), 3, seed=0)
    assert (output(hidden(members[300:]).clip(0)).argmax(axis=1) == truth[300:]).all()


def test_a_species_is_named_only_beside_a_relative_in_users_photos():
    kinds = [
        ("aedes", "Aedes aegypti", "citizen"),
        ("aedes", "Aedes albopictus", "citizen"),
        ("culex", "Culex pipiens", "citizen"),
        ("culex", "Culex tarsalis", "lab"),
    ]
    examples = [Example("", b"", label, "", name, None, setting) for label, name, setting in kinds]
    assert [name for _, name in species_outputs(examples * 20)] == [
        "Aedes aegypti",
        "Aedes albopictus",
    ]


def test_stored_weights_are_the_trained_ones_in_a_third_of_the_room(tmp_path):
    name = "mobilenet_v3_small"
    trained = {key: array.astype(np.float32) for key, array in published_weights(name).items()}
    files = save_weights(name, load_graph(NetworkFiles(name)), trained, tmp_path)
    found = network_weights(files)
    assert all(np.linalg.norm(found[k] - w) <= 0.02 * np.linalg.norm(w) for k, w in trained.items())
    assert files.own_weights.stat().st_size < sum(w.nbytes for w in trained.values()) / 3
