"""A model's full ensemble as one self-contained ONNX file."""

import numpy as np
import onnx
from onnx import TensorProto, compose, helper

from bitesurv.models.folder import Model
from bitesurv.models.network import with_weights
from bitesurv.training.onnx_graph import IR_VERSION, OPSET, GraphWriter, batch_of


def onnx_ensemble(model: Model) -> onnx.ModelProto:
    """From `pixels`, bytes of RGB, to `probabilities`."""
    stage, writer = model.description.stages[-1], GraphWriter()
    features = []
    for name in stage.networks:
        files = model.network(name)
        network = with_weights(onnx.load(files.graph, load_external_data=False), files.weights())
        graph = compose.add_prefix_graph(network.graph, f"{name}/", inplace=True)
        writer.nodes += [helper.make_node("Identity", ["pixels"], [f"{name}/pixels"]), *graph.node]
        writer.constants += graph.initializer
        axes = writer.constant([1, 2])
        features.append(writer.node("ReduceMean", f"{name}/feature_map", axes, keepdims=0))

    def dense(name: str, x: str) -> str:
        weights = (model.arrays[f"{stage.name}.{name}.{kind}"] for kind in ("kernel", "bias"))
        return writer.node("Gemm", x, *(writer.constant(each, np.float32) for each in weights))

    if stage.combination == "joint":
        logits = dense("joint", writer.node("Concat", *features, axis=1))
    else:
        named = zip(stage.networks, features, strict=True)
        members = [writer.node("Softmax", dense(name, x)) for name, x in named]
        if stage.combination == "average":
            logits = writer.node("Log", writer.node("Mean", *members))
        else:
            hidden = dense("hidden", writer.node("Concat", *members, axis=1))
            logits = dense("output", writer.node("Relu", hidden))
    logits = writer.node("Div", logits, writer.constant(stage.temperature, np.float32))
    whole = helper.make_graph(
        [*writer.nodes, helper.make_node("Softmax", [logits], ["probabilities"])],
        model.description.name,
        [batch_of("pixels", TensorProto.UINT8, (0, files.side, files.side, 3))],
        [batch_of("probabilities", TensorProto.FLOAT, (0, len(model.description.classes)))],
        writer.constants,
    )
    return helper.make_model(
        whole, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
