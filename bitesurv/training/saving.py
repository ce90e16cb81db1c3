"""Writing a Keras network as the two files that both runtimes load."""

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


def save_network(network: keras.Model, weights_file: Path) -> NetworkFiles:
    files = NetworkFiles(network.name, weights_file)
    onnx.save(onnx_graph(network), files.graph)
    weights = {key: np.asarray(variable) for key, variable in named_variables(network).items()}
    aside = weights_file.with_suffix(".part")
    aside.write_bytes(save(halved(weights)))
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
