"""Reads ONNX graphs and fills in their weights.

`onnx` is slow to import, so this module is imported only where a graph is needed.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bitesurv.errors import InputError
from bitesurv.models.arrays import Floats
from bitesurv.models.networks.backbones import NetworkFiles

# Without VNNI, a processor's 16-bit sums of two larger products would overflow.
DENSE_LEVELS = 64


def load_graph(files: NetworkFiles) -> onnx.ModelProto:
    """Reads a network's ONNX graph without its weights, and refuses one that names other files."""
    graph = onnx.load(files.graph, load_external_data=False)
    if any(external_tensors(graph)):
        raise InputError(f"{files.graph} refers to other files. It must be self-contained.")
    return graph


def external_tensors(part: Any) -> Iterator[onnx.TensorProto]:
    """Yields the tensors, at any depth of an ONNX model, whose values are kept in another file."""
    if isinstance(part, onnx.TensorProto):
        if part.data_location == onnx.TensorProto.EXTERNAL:
            yield part
        return
    for field, value in part.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from external_tensors(child)


def with_weights(graph: onnx.ModelProto, weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """Fills in the weights that a graph names as its inputs after the first."""
    graph.graph.initializer.extend(
        numpy_helper.from_array(weights[named.name].astype(np.float32), named.name)
        for named in graph.graph.input[1:]
    )
    del graph.graph.input[1:]
    return graph


def in_steps(kernel: Floats, levels: int) -> tuple[Any, Floats]:
    """Returns a kernel as whole numbers up to `levels`, and each output channel's step."""
    step = np.abs(kernel).max(tuple(range(kernel.ndim - 1))).astype(np.float32) / levels + 1e-12
    return np.round(kernel / step).astype(np.int8), step


def with_int8_layers(model: onnx.ModelProto, weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """Rewrites a transformer's dense layers to run on 8-bit integers, with their weights inline.

    Each token is scaled by itself, since a few are far larger than the rest. Convolutions lose
    too much accuracy in 8 bits, so they are left alone.
    """
    graph, nodes, kernels, scaled = model.graph, [], set(), set()

    def constant(name: str, values: Any, kind: type) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def node(operator: str, *inputs: str, output: str, domain: str = "") -> str:
        nodes.append(helper.make_node(operator, inputs, [output], domain=domain))
        return output

    step, zero = constant("step", 1 / 127, np.float32), constant("zero", 128, np.uint8)
    last_axis = constant("last_axis", [-1], np.int64)
    for each in graph.node:
        if each.op_type != "MatMul" or each.input[1] not in weights:
            nodes.append(onnx.NodeProto.FromString(each.SerializeToString()))
            continue
        x, name = each.input
        if x not in scaled:
            peak = node(
                "ReduceMax", node("Abs", x, output=f"{x}/abs"), last_axis, output=f"{x}/peak"
            )
            unit = node("Div", x, peak, output=f"{x}/unit")
            node("QuantizeLinear", unit, step, zero, output=f"{x}/bytes")
            scaled.add(x)
        levels, scales = in_steps(weights[name], DENSE_LEVELS)
        operands = (
            f"{x}/bytes",
            constant(f"{name}/bytes", levels, np.int8),
            step,
            constant(f"{name}/scales", scales, np.float32),
            zero,
        )
        product = node(
            "MatMulIntegerToFloat", *operands, output=f"{name}/product", domain="com.microsoft"
        )
        node("Mul", product, f"{x}/peak", output=each.output[0])
        kernels.add(name)

    for named in [named for named in graph.input if named.name in kernels]:
        graph.input.remove(named)
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model
