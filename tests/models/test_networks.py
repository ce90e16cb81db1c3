from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from bitesurv.models.description import bundled_names
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.backbones import BACKBONES, BUNDLED, NetworkFiles
from bitesurv.models.networks.network import Crop, Device, Network, squared
from bitesurv.models.networks.published import published_weights
from bitesurv.models.networks.weights import compact
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.networks.keras_models import build_network, keras_model
from tests.models.weights import skip_unless_fetched
from tests.nights import picture


@pytest.mark.parametrize(
    "name", ["densenet121", "efficientnet_b0", "mobilenet_v3_large", "mobilenet_v3_small"]
)
def test_a_backbone_gives_timms_features(name, test_data):
    skip_unless_fetched(name)
    reference = np.load(test_data / "backbones/reference_features.npz")
    network = build_network(name, published_weights(name))
    scaling = network.get_layer("standardise")
    pixels = (reference["input"] - scaling.offset) / scaling.scale
    found = np.mean(network(pixels), axis=(0, 1, 2))
    expected = reference[BACKBONES[name].checkpoint.repository.removeprefix("timm/")]
    # Float16 weights allow no closer. A wrong padding or epsilon is ten times as far.
    assert np.linalg.norm(found - expected) < 0.025 * np.linalg.norm(expected)


def test_siglip2_gives_its_authors_features_in_keras_and_in_the_night(test_data):
    skip_unless_fetched("siglip2_base")
    given = np.load(test_data / "backbones/reference_features.npz")["input"]
    reference = np.load(test_data / "backbones/siglip2_base_features.npz")
    expected = np.append(reference["pooled"], reference["token_mean"])
    network, photo = build_network("siglip2_base", published_weights("siglip2_base")), picture(0)
    pixels = squared(np.asarray(photo), 224)
    found, exact = np.mean(network(np.stack([127.5 * (given[0] + 1), pixels])), axis=(1, 2))
    assert np.linalg.norm(found - expected) < 0.002 * np.linalg.norm(expected)
    [rounded] = Network(NetworkFiles("siglip2_base"), Device(int8=True)).features([pixels])
    assert np.linalg.norm(rounded - exact) < 0.15 * np.linalg.norm(exact)


def test_dinov2_gives_its_authors_features():
    skip_unless_fetched("dinov2_small")
    y, x = np.indices((224, 224))
    pattern = np.stack([x * y % 251, (3 * x + y) % 256, x ^ y], axis=-1).astype(np.uint8)
    [found] = Network(NetworkFiles("dinov2_small"), Device()).features([pattern])
    # From Transformers' Dinov2Model: the last class token, and the mean of the last patches.
    assert found[768:774] == pytest.approx([-2.24, 1.55, -4.183, -3.012, -1.733, 1.033], abs=0.02)
    assert found[1152:1158] == pytest.approx(
        [-0.855, 2.084, -2.862, -2.905, -0.978, 1.127], abs=0.02
    )


@pytest.mark.parametrize("name", ["gate", "insects", "bites", "deepbitenet", "mosqnet_sa"])
def test_the_fast_path_gives_kerass_probabilities(name):
    model = Ensemble.load(name)
    if model.downloads(model.description.stages[:1]):
        skip_unless_fetched(*model.description.stages[0].networks)
    ensemble = keras_model(model, model.description.stages[0])
    photos = [np.asarray(picture(0)), np.asarray(picture(1, "skin", "mosquito"))]
    batch = np.array([squared(photo, ensemble.input_shape[1]) for photo in photos], np.float32)
    first = model.description.model_copy(update={"stages": model.description.stages[:1]})
    fast = replace(model, description=first).predict([*map(Crop, photos)], Device())
    assert np.abs([scores.classes for scores in fast] - np.asarray(ensemble(batch))).max() < 1e-3


def test_eight_bits_stay_near_the_exact_probabilities(test_data):
    whole = Ensemble.load("insects")
    bundled = {"stages": whole.description.stages[:2]}
    model = replace(whole, description=whole.description.model_copy(update=bundled))
    rows = read_labels(test_data / "photos/insects")
    photos = [example.pixels for example in load_examples(rows[::400])[0]]
    exact, rounded = (
        np.array(
            [s.classes for s in model.predict([*map(Crop, photos)], device, full_ensemble=True)]
        )
        for device in (Device(), Device(int8=True))
    )
    differences = np.abs(exact - rounded).max(axis=1)
    assert 0 < differences.mean() < 0.02
    assert differences.max() < 0.1


def test_running_a_network_leaves_the_callers_arithmetic_alone():
    Network(NetworkFiles("mobilenet_v3_small"), Device()).features([np.asarray(picture(0))])
    assert np.float64(1e-300) * 1e-10 * 1e10 > 0


def test_mosqnet_has_about_the_papers_parameters():
    assert build_network("mosqnet_sa").count_params() + 3 * 129 == pytest.approx(388_349, rel=0.01)


def test_the_bundled_models_are_measured_and_small_enough():
    sizes = [path.stat().st_size for path in BUNDLED.rglob("*") if path.is_file()]
    assert sum(sizes) < 48e6
    assert len(bundled_names()) == 6
    assert all(Ensemble.load(name).description.measured.photos > 90 for name in bundled_names())


def test_stored_weights_come_back_whatever_their_order_in_memory():
    rng = np.random.default_rng(0)
    weights = {"a/kernel": rng.normal(size=(64, 48)).T, "positions": rng.normal(size=(5, 7)).T}
    stored = safetensors.numpy.load(safetensors.numpy.save(compact(weights)))
    assert stored["positions"] == pytest.approx(weights["positions"], abs=0.01)
    kernel = stored["a/kernel/levels"] * stored["a/kernel/step"]
    assert kernel == pytest.approx(weights["a/kernel"], abs=0.05)
