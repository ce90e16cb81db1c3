import io
import shutil

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file
from scipy.stats import spearmanr
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.errors import InputError
from bitesurv.explain.grad_cam import ExplanationTarget, cell_values, grad_cam, overlay_png
from bitesurv.explain.job import ExplainJob
from bitesurv.models.gate import Frame
from bitesurv.models.model_set import load_classifier
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.network import Crop, Device
from bitesurv.models.networks.published import published_weights
from bitesurv.photos.framing import edges_of
from bitesurv.settings import Settings
from tests.demo.nights import drawing, models
from tests.explain import planted
from tests.models.weights import bundled_networks_as_published

tf = pytest.importorskip("tensorflow")

METHODS = ["Grad-CAM", "Saliency", "LIME", "KernelSHAP"]
CORNERS = [(20, 170), (125, 30)]
SAMPLES = 320
JOB = ExplainJob(Settings(), SAMPLES)


def ask(model, pixels):
    return ExplanationTarget.about(model, Crop(pixels), Device(), "patched")


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    with bundled_networks_as_published(tmp_path_factory.mktemp("published")):
        yield planted.fitted_heads()


@pytest.fixture(scope="module")
def single(heads, tmp_path_factory):
    return planted.model(
        tmp_path_factory.mktemp("model"), {planted.SMALL: heads[planted.SMALL]}, "joint"
    )


@pytest.fixture(scope="module")
def cases(single):
    """Photos that the model was not fitted on: each one's target, patch and maps."""
    photos = [planted.photo(100 + number, corner) for number, corner in enumerate(CORNERS)]
    targets = [(ask(single, pixels), mask) for pixels, mask in photos]
    return [(target, mask, JOB.maps(target)) for target, mask in targets]


@pytest.fixture(scope="module")
def randomised(heads, cases, tmp_path_factory):
    """The first case's maps, with the values of each kernel of network and head shuffled."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("randomised")

    def shuffled(array):
        return random.permutation(array.ravel()).reshape(array.shape) if array.ndim > 1 else array

    files = NetworkFiles(planted.SMALL)
    weights = {name: shuffled(array) for name, array in published_weights(planted.SMALL).items()}
    save_file(weights, folder / f"{planted.SMALL}.safetensors")
    shutil.copy(files.graph, folder)
    head = {planted.SMALL: tuple(map(shuffled, heads[planted.SMALL]))}
    model = planted.model(folder, head, "joint", own_networks=[planted.SMALL])
    return JOB.maps(ask(model, cases[0][0].crop.pixels))


@pytest.mark.parametrize("method", METHODS)
def test_a_map_finds_the_planted_patch(cases, method):
    for _, mask, maps in cases:
        positive = maps[method].clip(0)
        enrichment = positive[mask].mean() / positive[~mask].mean()
        print(f"{enrichment=:.1f}")
        assert enrichment > 2


@pytest.mark.parametrize("method", METHODS)
def test_a_map_changes_with_randomised_weights(cases, randomised, method):
    assert np.ptp(randomised[method]) > 0
    likeness = spearmanr(cases[0][2][method].ravel(), randomised[method].ravel()).statistic
    print(f"{likeness=:.2f}")
    assert likeness < 0.5


@pytest.mark.parametrize("method", METHODS)
def test_removing_a_maps_top_pixels_hurts_more_than_random_ones(cases, method):
    random = np.random.default_rng(0)
    for target, _, maps in cases:
        pixels, plain = target.crop.pixels, target.plain_colour
        top = maps[method] >= np.quantile(maps[method], 0.9)
        # The same shape at random places: scattered pixels would add a texture of their own.
        masks = [top, *(np.roll(top, random.integers(top.shape), (0, 1)) for _ in range(10))]
        left = target.score_photos(np.where(mask[..., None], plain, pixels) for mask in masks)
        by_top, *by_chance = target.score_photos([pixels]) - left
        print(f"{by_top=:.2f} {np.mean(by_chance)=:.2f}")
        assert by_top > np.mean(by_chance) + 2 * np.std(by_chance)


def test_shapley_values_add_up_to_the_score(cases):
    from bitesurv.explain.attribution import Superpixels

    target, _, maps = cases[0]
    superpixels = Superpixels.of(target, SAMPLES)
    _, first_pixels = np.unique(superpixels.patches, return_index=True)
    plain, whole = superpixels.score(np.outer([0, 1], np.ones(superpixels.count)))
    assert maps["KernelSHAP"].ravel()[first_pixels].sum() == pytest.approx(whole - plain)


@pytest.mark.parametrize("combination", ["joint", "average", "stack"])
def test_an_ensembles_grad_cam_is_the_one_from_keras_gradients(heads, tmp_path, combination):
    from bitesurv.explain.attribution import stage_in_keras

    pixels, mask = planted.photo(100, CORNERS[0])
    target = ask(planted.model(tmp_path, heads, combination), pixels)
    _, head = stage_in_keras(target.model, target.stage)
    maps = [tf.constant(each[None]) for each in target.feature_maps(target.crop)]
    with tf.GradientTape() as tape:
        tape.watch(maps)
        [logits] = head(maps)
        score = logits[1] - tf.reduce_mean(logits)
    gradients = tape.gradient(score, maps)
    for ours, activations, gradient in zip(cell_values(target), maps, gradients, strict=True):
        theirs = activations[0].numpy() @ gradient[0].numpy().sum(axis=(0, 1))
        assert ours == pytest.approx(theirs - theirs.mean(), abs=1e-3 * float(np.ptp(theirs)))
    assert mask.ravel()[grad_cam(target).argmax()]


def test_the_overlay_of_a_close_up_lies_where_it_was_cut():
    whole = np.zeros((40, 60, 3), np.uint8)
    edges, heat = edges_of(whole[5:35][10:20, 30:50], whole), np.zeros((30, 60))
    heat[6:9, 9:12] = 1
    brightness = np.asarray(Image.open(io.BytesIO(overlay_png(heat, edges, (60, 40)))))[..., 0]
    assert np.unravel_index(brightness.argmax(), brightness.shape) == (17, 33)


def test_without_a_model_the_nights_classifier_is_explained():
    pixels = np.asarray(Image.open(io.BytesIO(drawing(0, "tick"))))
    target = ExplainJob(Settings(models=models()), SAMPLES).target(Frame(pixels))
    assert (target.model.description.task, target.label) == ("insect", "tick")


def test_the_command_draws_a_figure_for_each_photo(single, tmp_path):
    single.save()
    photos = [tmp_path / r"$\a$.png", tmp_path / r"$\a$.jpg"]
    for path, corner in zip(photos, (CORNERS[0], None), strict=True):
        Image.fromarray(planted.photo(100, corner)[0]).save(path)
    options = ["--model", str(single.folder), "--out", str(tmp_path / "out"), "--samples", "64"]
    options.append("--plain-gradient")
    result = CliRunner().invoke(app, ["explain", *map(str, photos), *options])
    assert ".png: patched" in result.output, result.exception
    assert ".jpg: bare" in result.output
    assert [Image.open(path).width for path in (tmp_path / "out").iterdir()] == [1800, 1800]


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"text", "not a JPEG")])
def test_an_unreadable_photo_is_named_before_any_work(tmp_path, content, cause):
    (tmp_path / "good.jpg").write_bytes(drawing(0))
    if content:
        (tmp_path / "bad.jpg").write_bytes(content)
    photos = [tmp_path / "good.jpg", tmp_path / "bad.jpg"]
    with pytest.raises(InputError, match=f"bad.jpg: {cause}"):
        next(JOB.run(photos, tmp_path / "out"))


@pytest.mark.parametrize("combination", ["joint", "average", "stack"])
def test_each_kind_of_head_is_the_same_in_an_exported_graph(heads, tmp_path, combination):
    from bitesurv.training.export import save_as_onnx_classifier

    model = planted.model(tmp_path, heads, combination)
    save_as_onnx_classifier(model, model.description.stages[-1], tmp_path / "model.onnx")
    crops = [Crop(planted.photo(100, corner)[0]) for corner in (None, CORNERS[0])]
    ours, exported = (
        np.array([scores.classes for scores in each.predict(crops, Device())])
        for each in (model, load_classifier(tmp_path))
    )
    assert exported == pytest.approx(ours, abs=1e-4)
