"""One network on ONNX Runtime: photos in, feature maps out."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import onnx
from onnx import numpy_helper

from bitesurv.models.arrays import Floats
from bitesurv.models.int8 import with_int8_layers
from bitesurv.models.network_files import NetworkFiles
from bitesurv.records.photo import Pixels

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()

_CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Device:
    threads: int = 1
    gpu: bool = False
    int8: bool = False

    def rounds(self, files: NetworkFiles) -> bool:
        """Whether this network's dense layers run on 8-bit integers."""
        return self.int8 and not self.gpu and files.architecture.startswith("dinov2")


def gpu_runtime_installed() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def squared(pixels: Pixels, side: int) -> Pixels:
    """The whole photo, stretched. Padding would show a model the aspect ratio of its source."""
    shrinks = pixels.shape[0] * pixels.shape[1] > side * side
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=method), np.uint8)


def with_weights(graph: onnx.ModelProto, weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """Fills in the weights that a graph names as its inputs after the first."""
    graph.graph.initializer.extend(
        numpy_helper.from_array(weights[named.name].astype(np.float32), named.name)
        for named in graph.graph.input[1:]
    )
    del graph.graph.input[1:]
    return graph


class Network:
    def __init__(self, files: NetworkFiles, device: Device) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = device.threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")  # 10x on DenseNet
        graph, weights = onnx.load(files.graph, load_external_data=False), files.weights()
        if device.rounds(files):
            graph = with_int8_layers(graph, weights)
        graph = with_weights(graph, weights)
        providers = [_CUDA] * device.gpu + ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers)
        self._side = files.side
        # On a CPU one photo's maps stay in cache, and its result can't depend on its batch.
        self._batch_size = 128 if device.gpu else 1

    def feature_maps(self, photos: Sequence[Pixels]) -> Floats:
        batch = np.stack([squared(pixels, self._side) for pixels in photos])
        return np.concatenate(
            [
                self._session.run(None, {"pixels": batch[first : first + self._batch_size]})[0]
                for first in range(0, len(batch), self._batch_size)
            ]
        )

    def features(self, photos: Sequence[Pixels]) -> Floats:
        return pooled(self.feature_maps(photos))


def pooled(feature_maps: Floats) -> Floats:
    return np.asarray(feature_maps.mean(axis=(-3, -2)))
