import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from bitesurv.errors import InputError
from bitesurv.models.classifier import softmax
from bitesurv.models.model_set import load_classifier
from bitesurv.models.networks.network import Crop, Device
from tests.models.foreign import write

COLOUR = np.array([200, 100, 40])
PLAIN = np.full((30, 50, 3), COLOUR, np.uint8)
NCHW, NHWC, ANY_SIZE = [1, 3, 8, 8], ["n", 8, 8, 3], ["n", 3, "h", "w"]
SOFTMAX, SIGMOID, TIMES = (
    ("Softmax", "means", "y"),
    ("Sigmoid", "means", "y"),
    ("Mul", "means w", "y"),
)


def colour_model(folder, shape=NCHW, last=TIMES, preprocessing=(), fields=(), **options):
    """Its three numbers are the means of its input's channels, times three."""
    axes = [1, 2] if shape[-1] == 3 else [2, 3]
    nodes = [
        ("Cast", "x", "floats", {"to": TensorProto.FLOAT}),
        ("ReduceMean", "floats", "means", {"axes": axes, "keepdims": 0}),
        last,
    ]
    given = {"scale": "1/255"} | dict(preprocessing)
    fields = {"format_version": 3, "classes": [*"abc"], "preprocessing": given} | dict(fields)
    fields = {key: value for key, value in fields.items() if value is not None}
    return write(folder, nodes, shape, fields, **{"weights": {"w": [3, 3, 3]}} | options)


def probabilities(folder, *photos):
    scores = load_classifier(folder).predict([Crop(pixels) for pixels in photos], Device())
    return np.array([each.classes for each in scores])


@pytest.mark.parametrize(
    ("options", "logits"),
    [
        ({}, 3 * COLOUR / 255),
        ({"shape": NHWC}, 3 * COLOUR / 255),
        ({"shape": [2, 3, 8, 12]}, 3 * COLOUR / 255),
        ({"shape": ANY_SIZE, "preprocessing": {"size": 16}}, 3 * COLOUR / 255),
        ({"kind": TensorProto.FLOAT16}, 3 * COLOUR / 255),
        ({"preprocessing": {"channels": "bgr"}}, 3 * COLOUR[::-1] / 255),
        (
            {"preprocessing": {"scale": 1, "mean": [190, 80, 50], "std": 20}},
            3 * (COLOUR - [190, 80, 50]) / 20,
        ),
        (
            {"kind": TensorProto.UINT8, "preprocessing": {"scale": None}, "weights": {"w": 0.01}},
            COLOUR / 100,
        ),
        ({"shape": [1, 1, 8, 8], "weights": {"w": [1, 2, 9]}}, np.array([1, 2, 9]) * 123 / 255),
        ({"last": SOFTMAX}, COLOUR / 255),
        ({"last": SOFTMAX, "fields": {"temperature": 0.5}}, 2 * COLOUR / 255),
        ({"outputs": ("floats", "y"), "fields": {"output_name": "y"}}, 3 * COLOUR / 255),
        ({"save_as_external_data": True, "size_threshold": 0}, 3 * COLOUR / 255),
    ],
)
def test_a_graph_gets_the_input_that_its_description_asks_for(tmp_path, options, logits):
    found = probabilities(colour_model(tmp_path, **options), PLAIN, PLAIN, PLAIN)
    assert found == pytest.approx(np.tile(softmax(logits), (3, 1)), abs=2e-3)


@pytest.mark.parametrize(
    ("preprocessing", "red"),
    [
        ({}, 1 / 8),
        ({"resize": "center_crop"}, 1 / 4),
        ({"resize": "center_crop", "crop_fraction": 0.5}, 1),
    ],
)
def test_a_centre_crop_drops_the_edges(tmp_path, preprocessing, red):
    photo = np.zeros((32, 64, 3), np.uint8)
    photo[8:24, 24:40, 0] = 255
    [found] = probabilities(colour_model(tmp_path, preprocessing=preprocessing), photo)
    assert found == pytest.approx(softmax(np.array([3 * red, 0, 0])), abs=2e-3)


def test_a_photo_on_which_the_graph_overflows_favours_no_class(tmp_path):
    folder = colour_model(tmp_path, last=("Log", "means", "y"))
    assert probabilities(folder, 0 * PLAIN)[0] == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": {"format_version": None}}, "format_version: Field required"),
        ({"fields": {"format_version": 4}}, "newer bitesurv"),
        ({"fields": {"classes": None}}, "classes: Field required"),
        ({"fields": {"classes": [*"ab"]}}, "classes has 2 names, but the graph gives 3"),
        ({"fields": {"classes": [*"aab"]}}, "classes: .* a is listed twice"),
        ({"fields": {"graph": "other.onnx"}}, "no file other.onnx"),
        ({"fields": {"output": "probabilities"}}, "output is probabilities, but"),
        ({"fields": {"output": "logits"}, "last": SOFTMAX}, "output is logits, but"),
        ({"last": SIGMOID}, "sigmoid"),
        ({"last": ("NoSuchOperator", "means", "y")}, "can't run net.onnx"),
        ({"outputs": ("means", "y")}, "output_name .* means, y"),
        ({"preprocessing": {"stdev": 1}}, "preprocessing.stdev"),
        ({"preprocessing": {"std": 0}}, "preprocessing.std"),
        ({"preprocessing": {"mean": [1, 2]}}, "preprocessing.mean"),
        ({"preprocessing": {"scale": None}}, "preprocessing.scale"),
        ({"preprocessing": {"scale": 255}}, "preprocessing.scale"),
        ({"preprocessing": {"scale": "1/0"}}, "preprocessing.scale"),
        ({"preprocessing": {"size": 224}}, "preprocessing.size is 224 x 224, .* 1 x 3 x 8 x 8"),
        ({"preprocessing": {"layout": "nhwc"}}, "preprocessing.layout is nhwc"),
        ({"preprocessing": {"channels": "grey"}}, "preprocessing.channels"),
        ({"shape": ANY_SIZE}, "preprocessing.size is needed"),
        ({"shape": ["n", "c", "h", "w"]}, "preprocessing.layout is needed"),
        ({"shape": [3, 8, 8]}, "4 dimensions"),
        ({"kind": TensorProto.UINT8}, "takes bytes"),
    ],
)
def test_a_wrong_description_is_refused_by_name(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load_classifier(colour_model(tmp_path, **options))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.json", b"{", "as JSON"),
        ("model.json", b"[]", "one JSON object"),
        ("net.onnx", b"not a graph", "not a readable ONNX file"),
        ("second.onnx", b"", "2 .onnx files"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, file, content, message):
    (colour_model(tmp_path) / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_classifier(tmp_path)


def test_no_file_outside_the_folder_is_read(tmp_path):
    external = {"save_as_external_data": True, "size_threshold": 0, "location": "w.bin"}
    outside = colour_model(tmp_path / "outside", **external)
    named = colour_model(tmp_path / "named", fields={"graph": "../outside/net.onnx"})
    linked, pointing = colour_model(tmp_path / "linked"), colour_model(tmp_path / "pointing")
    (linked / "net.onnx").unlink()
    (linked / "net.onnx").symlink_to(outside / "net.onnx")
    graph = onnx.load(outside / "net.onnx", load_external_data=False)
    graph.graph.initializer[0].external_data[0].value = "../outside/w.bin"
    (pointing / "net.onnx").write_bytes(graph.SerializeToString())
    for folder in (named, linked, pointing):
        with pytest.raises(InputError, match="outside the folder"):
            load_classifier(folder)


def test_the_version_covers_the_graph_and_the_description_but_not_the_folder(tmp_path):
    external = {"save_as_external_data": True, "size_threshold": 0, "location": "w.bin"}
    variants = [
        {},
        {"weights": {"w": [3, 3, 4]}},
        {"preprocessing": {"channels": "bgr"}},
        {"fields": {"certain_from": 0.6}},
        external,
        external | {"weights": {"w": [3, 3, 4]}},
    ]
    folders = [colour_model(tmp_path / str(n), **each) for n, each in enumerate(variants)]
    versions = [load_classifier(folder).version for folder in folders]
    assert len(set(versions)) == len(variants)
    moved = folders[0].rename(tmp_path / "moved")
    fields = json.loads((moved / "model.json").read_text())
    (moved / "model.json").write_text(json.dumps(fields, indent=4))
    assert load_classifier(moved).version == versions[0]
