import json
import shutil

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

from bitesurv.errors import InputError
from bitesurv.models.detector import area
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.model_set import ModelSet
from bitesurv.models.networks.backbones import BUNDLED, NetworkFiles
from bitesurv.models.networks.network import Crop, Device
from bitesurv.models.networks.published import in_float16, published_weights
from bitesurv.models.networks.weights import network_weights
from bitesurv.models.prediction import InsectBox
from bitesurv.models.predictor import load_predictor
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Taxonomy
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.splits import was_trained_on
from tests.models.weights import skip_unless_fetched
from tests.nights import picture
from tools.scenes import Cutout, Grounds, scene

LABELS = dict(Taxonomy.bundled().labels)


def predictor(**settings):
    return load_predictor(ModelSettings(**settings), Device())


@pytest.fixture(scope="module")
def unseen(test_data):
    """A few photos of each subject that the bundled models never learnt from."""

    def of(name, keep):
        rows = [row for row in read_labels(test_data / "photos" / name) if keep(row)]
        examples, _ = load_examples(rows[:: len(rows) // 300])
        seen = was_trained_on(Ensemble.load("gate" if name == "everyday" else name), examples)
        return [example for example, was in zip(examples, seen, strict=True) if not was][:20]

    return {
        "insect": of(
            "insects",
            lambda row: (
                row.species in ("Aedes albopictus", "Culex pipiens") and row.setting == "citizen"
            ),
        ),
        "skin": of("bites", lambda row: True),
        None: of("everyday", lambda row: row.label == "other"),
    }


def test_real_photos_reach_the_right_classifier(unseen):
    for subject, examples in unseen.items():
        gated = predictor().gate([example.pixels for example in examples])
        assert np.mean([photo.subject == subject for photo in gated]) >= 0.85


def test_real_mosquitoes_are_named_and_only_the_unsure_reach_the_ensemble(unseen):
    photos = [example.pixels for example in unseen["insect"]]
    predictions = predictor().predict(photos)
    assert (
        np.mean([o.label == e.label for o, e in zip(predictions, unseen["insect"], strict=True)])
        > 0.8
    )
    assert np.mean([o.model.startswith("insects/first") for o in predictions]) >= 0.7
    assert {o.species for o in predictions} == {None, "Aedes albopictus"}


def test_the_full_ensemble_answers_for_every_photo(unseen):
    skip_unless_fetched("siglip2_base")
    photos = [unseen[subject][0].pixels for subject in ("insect", "skin")]
    thorough = predictor(full_ensemble=True).predict(photos)
    assert [each.model.partition("@")[0] for each in thorough] == ["insects/full", "bites/full"]


def test_the_gate_and_the_classifiers_share_one_pass_over_a_crop():
    crop = Crop(np.asarray(picture(0)))
    for model in map(Ensemble.load, ("gate", "insects", "bites")):
        model.feature_maps(model.description.stages[0].networks[0], [crop], Device())
    assert len(crop.feature_maps) == 1


def test_a_small_insect_in_a_whole_frame_is_found_and_boxed_also_between_bars(unseen):
    rng, grounds = np.random.default_rng(0), Grounds(unseen["skin"], unseen[None])
    scenes = [scene([(e.pixels, 0.15)], grounds, 288, rng) for e in unseen["insect"]]
    scenes = [each for each in scenes if each.boxes]
    frames = [np.pad(each.pixels, ((len(each.pixels), 20), (0, 0), (0, 0))) for each in scenes]
    hits = []
    for found, drawn, frame in zip(predictor().predict(frames), scenes, frames, strict=True):
        left, top, right, bottom = drawn.boxes[0]
        down = (1 + (top + bottom) / 2) * len(drawn.pixels) / len(frame)
        box = found.box or InsectBox(0, 0, 0, 0)
        hits.append(box.left < (left + right) / 2 < box.right and box.top < down < box.bottom)
        assert box.right - box.left < 0.4
    without = [photo.subject == "insect" for photo in predictor(find_insects=False).gate(frames)]
    assert np.mean(hits) >= max(0.75, np.mean(without) + 0.2)


def test_a_close_up_of_very_few_pixels_is_never_certain(unseen):
    rng, grounds = np.random.default_rng(0), Grounds(unseen["skin"], unseen[None])
    frames = [scene([(e.pixels, 0.14)], grounds, 160, rng).pixels for e in unseen["insect"]]
    tiny = [p for p in predictor().predict(frames) if p.box and area(p.box) < 0.015]
    assert len(tiny) >= 5
    assert {(p.certain, p.rule) for p in tiny} == {(False, "unlike_training_photos")}


def test_several_insects_are_counted(unseen):
    cutouts = (Cutout.of(example.pixels, 110) for example in unseen["insect"])
    sheet = np.full((384, 512, 3), 215, np.float32)
    for left, cutout in zip((20, 200, 380), (c for c in cutouts if c.is_plain), strict=False):
        window = np.s_[left // 2 : left // 2 + 110, left : left + 110]
        sheet[window] = cutout.onto(sheet[window], with_ground=False)
    [found] = predictor().predict([sheet.clip(0, 255).astype(np.uint8)])
    assert (found.subject, found.insects) == ("insect", 3)


def test_the_bundled_models_name_only_species_that_they_had_to_tell_apart():
    for name in ("insects", "mosqnet_sa"):
        assert {label for label, _ in Ensemble.load(name).description.species} == {"aedes"}


def test_a_model_of_format_1_keeps_its_version():
    """A new version would restart users' audits."""
    model = Ensemble.load("skin_conditions")
    assert (model.description.format_version, model.version) == (1, "86c61efe")


@pytest.mark.parametrize("version", [2, 4])
def test_an_older_folder_holds_only_its_changes_to_the_published_weights(tmp_path, version):
    """Format 2 has each trained layer in float16, and format 4 its steps from the published one."""
    name, key = "mobilenet_v3_small", "blocks.5.0.conv/kernel"
    published = published_weights(name)
    steps = np.random.default_rng(0).integers(-9, 9, published[key].shape, dtype=np.int8)
    step = np.full(steps.shape[-1], 0.01, np.float32)
    trained = published[key] + steps * step
    stored = {2: in_float16({key: trained}), 4: {f"{key}/steps": steps, f"{key}/step": step}}
    save_file(stored[version], tmp_path / f"{name}.safetensors")
    shutil.copy(NetworkFiles(name).graph, tmp_path)
    found = network_weights(NetworkFiles(name, tmp_path / f"{name}.safetensors"))
    assert found.pop(key) == pytest.approx(trained, abs=1e-3)
    assert all((found[other] == published[other]).all() for other in published.keys() - {key})


def test_editing_an_ensembles_graph_changes_its_version(tmp_path):
    folder = shutil.copytree(BUNDLED / "mosqnet_sa", tmp_path / "model")
    before, graph = Ensemble.load(folder).version, onnx.load(folder / "mosqnet_sa.onnx")
    next(node for node in graph.graph.node if node.op_type == "Relu").op_type = "Tanh"
    onnx.save(graph, folder / "mosqnet_sa.onnx")
    assert Ensemble.load(folder).version != before


def test_classes_are_checked_against_the_labels_given():
    settings = ModelSettings(insect="bites")
    assert ModelSet.load(settings).classifiers["insect"].description.name == "bites"
    with pytest.raises(InputError, match="bed_bug"):
        ModelSet.load(settings, LABELS)
    assert ModelSet.load(settings, LABELS | {"insect": LABELS["skin"]})


def test_static_is_unlike_the_training_photos():
    static = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    assert not predictor(irrelevant_from=2).predict([static])[0].certain
    [prediction] = predictor(irrelevant_from=2, skin="insects").predict([static])
    assert (prediction.certain, prediction.rule) == (False, "unlike_training_photos")


def test_a_setting_that_changes_answers_changes_the_version():
    choices = [{}, {"full_ensemble": True}, {"skin": "deepbitenet"}, {"insect": "mosqnet_sa"}]
    assert len({ModelSet.load(ModelSettings(**choice)).version for choice in choices}) == len(
        choices
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gate": "insects"}, "irrelevant"),
        ({"skin": "x"}, "bites"),
    ],
)
def test_a_model_in_the_wrong_place_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        ModelSet.load(ModelSettings(**settings), LABELS)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 6}, "newer"), ({"own_networks": ["siglip2_base"]}, "damaged")],
)
def test_a_folder_that_cannot_be_read_is_refused(tmp_path, change, message):
    folder = shutil.copytree(BUNDLED / "insects", tmp_path / "model")
    fields = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(fields | change))
    with pytest.raises(InputError, match=message):
        Ensemble.load(folder)
