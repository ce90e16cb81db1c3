"""ONNX classifiers that bitesurv did not train, written with the `onnx` package."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from sklearn.linear_model import LogisticRegression

from bitesurv.demo.drawings import draw

DOCS = Path(__file__).parents[2] / "docs/reference/training.md"


def documented():
    """The example `model.json` of the docs."""
    section = DOCS.read_text().partition("## Your own ONNX classifier")[2]
    return json.loads(re.search(r"```json\n(.*?)```", section, re.DOTALL)[1])


def write(folder, nodes, shape, fields, kind=TensorProto.FLOAT, weights=(), outputs=("y",), **save):
    """A model folder, whose graph goes from `x` through nodes of (operator, inputs, output)."""
    graph = helper.make_graph(
        [helper.make_node(op, ins.split(), [out], **dict(*rest)) for op, ins, out, *rest in nodes],
        "foreign",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.float32(w), name) for name, w in dict(weights).items()],
    )
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "net.onnx", **save)
    (folder / "model.json").write_text(json.dumps(fields))
    return folder


def drawings_classifier(folder, overconfidence=1):
    """Fitted to the demo's drawings, with the classes and preprocessing that the docs show."""
    filters, shifts, head = _fitted()
    nodes = [
        ("Conv", "x filters shifts", "mixed"),
        ("Relu", "mixed", "active"),
        ("GlobalMaxPool", "active", "pooled"),
        ("Flatten", "pooled", "features"),
        ("Gemm", "features kernel bias", "y"),
    ]
    weights = {
        "filters": filters[..., None, None],
        "shifts": shifts,
        "kernel": overconfidence * head.coef_.T,
        "bias": overconfidence * head.intercept_,
    }
    return write(folder, nodes, [1, 3, 96, 96], documented(), weights=weights)


@cache
def _fitted():
    """The preprocessing is done here with Pillow, independently of bitesurv's."""
    fields, random = documented(), np.random.default_rng(7)
    mean, std = (fields["preprocessing"][key] for key in ("mean", "std"))
    filters, shifts = random.normal(size=(48, 3)), random.normal(size=48)
    features, targets = [], list(range(len(fields["classes"]))) * 40
    for target in targets:
        image = Image.fromarray(draw("insect", fields["classes"][target], random))
        x = (np.asarray(image.resize((96, 96), Image.Resampling.BOX)) / 255 - mean) / std
        features.append((x @ filters.T + shifts).clip(0).max(axis=(0, 1)))
    return filters, shifts, LogisticRegression(max_iter=2000).fit(features, targets)
