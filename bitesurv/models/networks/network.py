"""Runs graphs on ONNX Runtime, and caches each crop's feature maps."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.photos.framing import Pixels

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()

_CUDA = "CUDAExecutionProvider"

# The runtime makes its thread flush tiny numbers to zero for good. On the caller's thread, that
# would turn SciPy's tail probabilities to zero, and raise false alerts.
_THREAD = ThreadPoolExecutor(1, "inference")


@dataclass(frozen=True)
class Device:
    """Where and how networks run: on how many threads, on a GPU or not, and in 8 bits or not."""

    threads: int = 1
    gpu: bool = False
    int8: bool = False

    def uses_int8(self, files: NetworkFiles) -> bool:
        """Says whether this network's dense layers run on 8-bit integers."""
        return self.int8 and not self.gpu and files.is_transformer


def gpu_runtime_installed() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


@cache
def gpu_fault() -> str | None:
    """Returns why CUDA can't be used in this process, or None if it can.

    Without this check, ONNX Runtime would silently fall back to the CPU.
    """
    if not gpu_runtime_installed():
        return "onnxruntime-gpu is not installed"
    from onnx.parser import parse_model

    graph = parse_model(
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
    """Stretches the whole photo to a square.

    Padding would show a model the aspect ratio, from which it could tell the photo's source.
    """
    return resized(pixels, side, side)


class Session:
    """Runs an ONNX graph that has one input and one output, in batches.

    Give `fixed_batch` if the graph accepts only that size of batch.
    """

    def __init__(self, graph: bytes, device: Device, fixed_batch: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = device.threads
        options.log_severity_level = 4  # Errors are raised, and need not be printed too.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # This makes DenseNet ten times as fast.
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        providers = [_CUDA] * device.gpu + ["CPUExecutionProvider"]
        self._session = _THREAD.submit(
            onnxruntime.InferenceSession, graph, options, providers
        ).result()
        # On a CPU one photo's maps stay in cache, and its result can't depend on its batch.
        self._batch_size = fixed_batch or (128 if device.gpu else 1)
        self._pads = bool(fixed_batch)

    @property
    def providers(self) -> list[str]:
        """The names of the ONNX Runtime backends that the session really uses."""
        return list(self._session.get_providers())

    def __call__(self, photos: Pixels | Floats) -> Floats:
        """Runs the graph on the photos, and returns one output for each."""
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
    """A backbone that is loaded and ready to turn photos into features."""

    def __init__(self, files: NetworkFiles, device: Device) -> None:
        from bitesurv.models.networks.weights import runnable_graph

        graph = runnable_graph(files, int8=device.uses_int8(files))
        self.session = Session(graph.SerializeToString(), device)
        self._side = files.side

    def feature_maps(self, photos: Sequence[Pixels]) -> Floats:
        """Returns a grid of feature vectors for each photo."""
        return self.session(np.stack([squared(pixels, self._side) for pixels in photos]))

    def features(self, photos: Sequence[Pixels]) -> Floats:
        """Returns one feature vector for each photo: the mean of its feature map."""
        return pooled(self.feature_maps(photos))


@lru_cache(maxsize=12)
def load_network(files: NetworkFiles, device: Device) -> Network:
    """Returns the loaded network, which is cached for the process."""
    return Network(files, device)


def pooled(feature_maps: Floats) -> Floats:
    """Averages each feature map over its cells, which leaves one feature vector."""
    return np.asarray(feature_maps.mean(axis=(-3, -2)))


@dataclass
class Crop:
    """A photo or a close-up of one. It keeps its feature maps, so models share a network's pass."""

    pixels: Pixels
    feature_maps: dict[NetworkFiles, Floats] = field(default_factory=dict)
