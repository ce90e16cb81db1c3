"""Running a transformer's dense layers on 8-bit integers. Convolutions don't survive this.

Each token is scaled by itself: a few tokens are far larger than the rest, and would drown them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bitesurv.models.arrays import Floats

_LARGEST_WEIGHT = 64  # without VNNI, a processor's 16-bit sums of two products would overflow


def with_int8_layers(model: onnx.ModelProto, weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """`model` names its weights as inputs. Those of its dense layers are filled in here."""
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
        kernel = weights[name].astype(np.float32)
        scales = np.abs(kernel).max(axis=0) / _LARGEST_WEIGHT + 1e-12
        operands = (
            f"{x}/bytes",
            constant(f"{name}/bytes", np.round(kernel / scales), np.int8),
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
