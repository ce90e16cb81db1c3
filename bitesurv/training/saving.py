"""Writing a Keras network as the two files that both runtimes load."""

from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
import onnx
from safetensors.numpy import save

from bitesurv.models.architectures.build import build_network, named_variables
from bitesurv.models.catalogue import BACKBONES
from bitesurv.models.checkpoints import converted_checkpoint, halved
from bitesurv.models.network_files import NetworkFiles
from bitesurv.training.onnx_graph import onnx_graph


def save_network(network: keras.Model, folder: Path) -> NetworkFiles:
    return _save(network.name, onnx_graph(network), named_variables(network), folder)


def save_changes(
    published: NetworkFiles, changed: Mapping[str, keras.Variable], folder: Path
) -> NetworkFiles:
    """For a network whose published weights ship in the package: the rest are read from there."""
    return _save(published.architecture, onnx.load(published.graph), changed, folder)


def _save(
    name: str, graph: onnx.ModelProto, variables: Mapping[str, keras.Variable], folder: Path
) -> NetworkFiles:
    folder.mkdir(parents=True, exist_ok=True)
    weights_file = folder / f"{name}.safetensors"
    files = NetworkFiles(name, weights_file)
    onnx.save(graph, files.graph)
    aside = weights_file.with_suffix(".part")
    aside.write_bytes(save(halved({key: np.asarray(each) for key, each in variables.items()})))
    aside.replace(weights_file)  # last, so that its presence means that the network is finished
    return files


def bundle_network(architecture: str, *, with_weights: bool) -> None:
    """Puts a published network's graph in the package, and its weights if they are to ship."""
    network = build_network(architecture)
    graph = NetworkFiles(architecture).graph
    graph.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx_graph(network), graph)
    if with_weights:
        weights = halved(converted_checkpoint(architecture))
        used = {key: weights[key] for key in named_variables(network)}
        BACKBONES[architecture].bundled_weights.write_bytes(save(used))
