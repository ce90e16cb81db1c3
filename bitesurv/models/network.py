"""Runs graphs on ONNX Runtime, and caches each crop's feature maps."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

from bitesurv.models.arrays import Floats
from bitesurv.models.backbones import NetworkFiles
from bitesurv.photos.framing import Pixels

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()

_CUDA = "CUDAExecutionProvider"
_LARGEST_WEIGHT = 64  # without VNNI, a processor's 16-bit sums of two products would overflow

# The runtime makes its thread flush tiny numbers to zero for good. On the caller's thread, that
# would turn SciPy's tail probabilities to zero, and raise false alerts.
_THREAD = ThreadPoolExecutor(1, "inference")


@dataclass(frozen=True)
class Device:
    threads: int = 1
    gpu: bool = False
    int8: bool = False

    def uses_int8(self, files: NetworkFiles) -> bool:
        """Whether this network's dense layers run on 8-bit integers."""
        return self.int8 and not self.gpu and files.is_transformer


def gpu_runtime_installed() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


@cache
def gpu_fault() -> str | None:
    """Why CUDA can't be used in this process, if it can't. The runtime would fall back silently."""
    if not gpu_runtime_installed():
        return "onnxruntime-gpu is not installed"
    graph = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 20]> probe (float[1] x) => (float[1] y) {y = Relu(x)}'
    )
    if _CUDA not in Session(graph.SerializeToString(), Device(gpu=True)).providers:
        return "ONNX Runtime could not start CUDA. Check the driver, CUDA and cuDNN"
    return None


def resized(pixels: Pixels, height: int, width: int) -> Pixels:
    shrinks = pixels.shape[0] * pixels.shape[1] > height * width
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)


def squared(pixels: Pixels, side: int) -> Pixels:
    """The whole photo, stretched. Padding would show a model the aspect ratio of its source."""
    return resized(pixels, side, side)


def with_weights(graph: onnx.ModelProto, weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """Fills in the weights that a graph names as its inputs after the first."""
    graph.graph.initializer.extend(
        numpy_helper.from_array(weights[named.name].astype(np.float32), named.name)
        for named in graph.graph.input[1:]
    )
    del graph.graph.input[1:]
    return graph


def runnable_graph(files: NetworkFiles, device: Device) -> onnx.ModelProto:
    graph, weights = files.load_graph(), files.weights()
    return with_weights(
        with_int8_layers(graph, weights) if device.uses_int8(files) else graph, weights
    )


class Session:
    """An ONNX graph from one input to one output. Give `fixed_batch` if it takes no other."""

    def __init__(self, graph: bytes, device: Device, fixed_batch: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = device.threads
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")  # 10x on DenseNet
        providers = [_CUDA] * device.gpu + ["CPUExecutionProvider"]
        self._session = _THREAD.submit(
            onnxruntime.InferenceSession, graph, options, providers
        ).result()
        # On a CPU one photo's maps stay in cache, and its result can't depend on its batch.
        self._batch_size = fixed_batch or (128 if device.gpu else 1)
        self._pads = bool(fixed_batch)

    @property
    def providers(self) -> list[str]:
        return list(self._session.get_providers())

    def __call__(self, photos: Pixels | Floats) -> Floats:
        name = self._session.get_inputs()[0].name

        def run(first: int) -> Any:
            batch = photos[first : first + self._batch_size]
            if not self._pads:
                return self._session.run(None, {name: batch})[0]
            padded = np.resize(batch, (self._batch_size, *batch.shape[1:]))
            [output] = self._session.run(None, {name: padded})
            return output.reshape(self._batch_size, -1)[: len(batch)]

        return np.concatenate(list(_THREAD.map(run, range(0, len(photos), self._batch_size))))


class Network:
    def __init__(self, files: NetworkFiles, device: Device) -> None:
        self._session = Session(runnable_graph(files, device).SerializeToString(), device)
        self._side = files.side

    def feature_maps(self, photos: Sequence[Pixels]) -> Floats:
        return self._session(np.stack([squared(pixels, self._side) for pixels in photos]))

    def features(self, photos: Sequence[Pixels]) -> Floats:
        return pooled(self.feature_maps(photos))


@lru_cache(maxsize=12)
def load_network(files: NetworkFiles, device: Device, version: str | None) -> Network:
    """Once a process. The version keeps a retrained folder from getting its old network."""
    return Network(files, device)


def pooled(feature_maps: Floats) -> Floats:
    return np.asarray(feature_maps.mean(axis=(-3, -2)))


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


@dataclass
class Crop:
    """A photo or a close-up of one. It keeps its feature maps, so models share a network's pass."""

    pixels: Pixels
    feature_maps: dict[NetworkFiles, Floats] = field(default_factory=dict)
