"""Saves a Keras network as a weights file, and an ONNX graph that takes those weights as inputs.

One weights file then serves both Keras and ONNX Runtime. Maps are channels-first in the graph.
"""

from collections.abc import Sequence
from functools import singledispatchmethod
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save

from bitesurv.models.networks.backbones import DETECTOR, NetworkFiles
from bitesurv.models.networks.published import Weights
from bitesurv.models.networks.weights import compact
from bitesurv.training.networks.convnets import ChannelSummary
from bitesurv.training.networks.keras_models import named_variables
from bitesurv.training.networks.transformers import (
    HEAD_WIDTH,
    Attention,
    PatchTokens,
    Probe,
    TokenGrid,
)


def save_network(network: keras.Model, folder: Path) -> NetworkFiles:
    """Writes a trained network's graph and weights to the folder."""
    return save_weights(network.name, onnx_graph(network), weights_of(network), folder)


def weights_of(network: keras.Model) -> Weights:
    return {key: np.asarray(variable) for key, variable in named_variables(network).items()}


def save_weights(name: str, graph: onnx.ModelProto, weights: Weights, folder: Path) -> NetworkFiles:
    """Writes a graph and all the weights that it names, so that the folder needs nothing else."""
    folder.mkdir(parents=True, exist_ok=True)
    weights_file = folder / f"{name}.safetensors"
    files = NetworkFiles(name, weights_file)
    onnx.save(graph, files.graph)
    aside = weights_file.with_suffix(".part")
    aside.write_bytes(save(compact({n.name: weights[n.name] for n in graph.graph.input[1:]})))
    # The weights come last, so that their presence means that the network is finished.
    aside.replace(weights_file)
    return files


OPSET, IR_VERSION = 20, 9


def onnx_graph(network: keras.Model) -> onnx.ModelProto:
    """Translates a Keras network into an ONNX graph whose inputs are pixels and weights."""
    writer = GraphWriter()
    pixels = writer.node("Cast", "pixels", to=TensorProto.FLOAT)
    names = {id(network.inputs[0]): writer.node("Transpose", pixels, perm=(0, 3, 1, 2))}
    for layer in network.layers[1:]:
        inputs = [names[id(tensor)] for tensor in keras.tree.flatten(layer.input)]
        names[id(layer.output)] = writer.write(layer, *inputs)
    last = names[id(network.outputs[0])]
    writer.nodes.append(helper.make_node("Transpose", [last], ["feature_map"], perm=(0, 2, 3, 1)))
    shapes = [list(each[0].shape) for each in (network.inputs, network.outputs)]
    if network.name == DETECTOR:  # It takes a frame of any shape.
        shapes[0][1:3], shapes[1][1:3] = ["height", "width"], ["rows", "columns"]
    graph = helper.make_graph(
        writer.nodes,
        network.name,
        [batch_of("pixels", TensorProto.UINT8, shapes[0]), *writer.weights],
        [batch_of("feature_map", TensorProto.FLOAT, shapes[1])],
        writer.constants,
    )
    return helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )


def batch_of(name: str, kind: int, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    """Declares a graph's input or output of this shape, but with a batch of any size."""
    return helper.make_tensor_value_info(name, kind, ["batch", *shape[1:]])


class GraphWriter:
    """Collects the nodes, constants and weights of an ONNX graph while it is being built."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.weights: list[onnx.ValueInfoProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Adds a node to the graph, and returns the name of its output."""
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: Any, kind: type = np.int64) -> str:
        """Adds a constant to the graph, and returns its name."""
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def variables(self, layer: layers.Layer) -> list[str]:
        """Declares a layer's weights as inputs of the graph, and returns their names."""
        declared = [
            helper.make_tensor_value_info(
                f"{layer.name}/{v.name}", TensorProto.FLOAT, list(v.shape)
            )
            for v in layer.weights
        ]
        self.weights += declared
        return [weight.name for weight in declared]

    @singledispatchmethod
    def write(self, layer: layers.Layer, *inputs: str) -> str:
        """Adds the nodes that do what a Keras layer does, and returns the name of their output.

        Each method below does this for one kind of layer.
        """
        raise TypeError(f"No ONNX form for {type(layer).__name__}")

    @write.register
    def _(self, layer: layers.Rescaling, x: str) -> str:
        scale, offset = (np.reshape(values, (3, 1, 1)) for values in (layer.scale, layer.offset))
        x = self.node("Mul", x, self.constant(scale, np.float32))
        return self.node("Add", x, self.constant(offset, np.float32))

    @write.register
    def _(self, layer: layers.ZeroPadding2D, x: str) -> str:
        (top, bottom), (left, right) = layer.padding
        return self.node("Pad", x, self.constant([0, 0, top, left, 0, 0, bottom, right]))

    @write.register
    def _(self, layer: layers.Conv2D | layers.DepthwiseConv2D, x: str) -> str:
        kernel, *bias = self.variables(layer)
        depthwise = isinstance(layer, layers.DepthwiseConv2D)
        kernel = self.node("Transpose", kernel, perm=(2, 3, 0, 1) if depthwise else (3, 2, 0, 1))
        reach = (layer.output.shape[1] - 1) * layer.strides[0] + layer.kernel_size[0]
        padding = max(reach - layer.input.shape[1], 0)
        return self.node(
            "Conv",
            x,
            kernel,
            *bias,
            kernel_shape=layer.kernel_size,
            strides=layer.strides,
            pads=[padding // 2] * 2 + [padding - padding // 2] * 2,
            group=layer.input.shape[-1] if depthwise else 1,
        )

    @write.register
    def _(self, layer: layers.BatchNormalization, x: str) -> str:
        return self.node("BatchNormalization", x, *self.variables(layer), epsilon=layer.epsilon)

    @write.register
    def _(self, layer: layers.LayerNormalization, x: str) -> str:
        return self.node("LayerNormalization", x, *self.variables(layer), epsilon=layer.epsilon)

    @write.register
    def _(self, layer: layers.Dense, x: str) -> str:
        kernel, bias = self.variables(layer)
        return self.node("Add", self.node("MatMul", x, kernel), bias)

    @write.register
    def _(self, layer: layers.Activation, x: str) -> str:
        match name := layer.activation.__name__:
            case "hard_sigmoid" | "hard_silu":
                gate = self.node("HardSigmoid", x, alpha=1 / 6, beta=0.5)
                return gate if name == "hard_sigmoid" else self.node("Mul", x, gate)
            case "silu":
                return self.node("Mul", x, self.node("Sigmoid", x))
            case "tanh_gelu":
                return self.node("Gelu", x, approximate="tanh")
            case "relu6":
                return self.node("Clip", x, *(self.constant(end, np.float32) for end in (0, 6)))
            case _:
                return self.node({"relu": "Relu", "sigmoid": "Sigmoid", "gelu": "Gelu"}[name], x)

    @write.register
    def _(self, layer: layers.MaxPooling2D | layers.AveragePooling2D, x: str) -> str:
        operator = "MaxPool" if isinstance(layer, layers.MaxPooling2D) else "AveragePool"
        return self.node(operator, x, kernel_shape=layer.pool_size, strides=layer.strides)

    @write.register
    def _(self, layer: layers.UpSampling2D, x: str) -> str:
        return self.node("Resize", x, "", self.constant([1, 1, *layer.size], np.float32))

    @write.register
    def _(self, layer: layers.GlobalAveragePooling2D, x: str) -> str:
        return self.node("GlobalAveragePool", x)

    @write.register
    def _(self, layer: layers.Add | layers.Multiply, *inputs: str) -> str:
        return self.node("Add" if isinstance(layer, layers.Add) else "Mul", *inputs)

    @write.register
    def _(self, layer: layers.Concatenate, *inputs: str) -> str:
        return self.node("Concat", *inputs, axis=1)

    @write.register
    def _(self, layer: layers.Dropout, x: str) -> str:
        return x

    @write.register
    def _(self, layer: ChannelSummary, x: str) -> str:
        summaries = (self.node(kind, x, self.constant([1])) for kind in ("ReduceMean", "ReduceMax"))
        return self.node("Concat", *summaries, axis=1)

    @write.register
    def _(self, layer: PatchTokens, x: str) -> str:
        x = self.node(
            "Transpose", self.node("Reshape", x, self.constant([0, 0, -1])), perm=(0, 2, 1)
        )
        x = self.node("Pad", x, self.constant([0, layer.class_tokens, 0, 0, 0, 0]))
        return self.node("Add", x, *self.variables(layer))

    @write.register
    def _(self, layer: Probe, x: str) -> str:
        shape = self.node("Concat", self.node("Shape", x, end=1), self.constant([1, 1]), axis=0)
        return self.node("Expand", *self.variables(layer), shape)

    @write.register
    def _(self, layer: Attention, query: str, key: str, value: str) -> str:
        def by_head(x: str, order: tuple[int, ...]) -> str:
            split = self.node("Reshape", x, self.constant([0, 0, -1, HEAD_WIDTH]))
            return self.node("Transpose", split, perm=order)

        scale = self.constant(HEAD_WIDTH**-0.5, np.float32)
        scores = self.node("MatMul", by_head(query, (0, 2, 1, 3)), by_head(key, (0, 2, 3, 1)))
        weights = self.node("Softmax", self.node("Mul", scores, scale))
        mixed = self.node("MatMul", weights, by_head(value, (0, 2, 1, 3)))
        mixed = self.node("Transpose", mixed, perm=(0, 2, 1, 3))
        return self.node("Reshape", mixed, self.constant([0, 0, -1]))

    @write.register
    def _(self, layer: TokenGrid, x: str) -> str:
        side = layer.output.shape[1]
        orders = ([0] * side**2, range(1, side**2 + 1))
        paired = self.node(
            "Concat", *(self.node("Gather", x, self.constant(o), axis=1) for o in orders), axis=2
        )
        paired = self.node("Transpose", paired, perm=(0, 2, 1))
        return self.node("Reshape", paired, self.constant([0, 0, side, side]))
