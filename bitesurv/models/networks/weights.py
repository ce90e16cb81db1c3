"""Reads and writes the weights of a trained network, whose large kernels are stored in 8 bits."""

import numpy as np
import onnx
from safetensors.numpy import load_file

from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.graphs import (
    DENSE_LEVELS,
    in_steps,
    load_graph,
    with_int8_layers,
    with_weights,
)
from bitesurv.models.networks.published import Weights, in_float16, published_weights

_LEVELS, _STEP = "/levels", "/step"
_CHANGES = "/steps"  # Folders of format 4 hold a kernel's steps away from the published one.
_LEAST_ROUNDED = 2048  # Smaller kernels take little room, and suffer most from rounding.


def compact(weights: Weights) -> Weights:
    """Returns a trained network's weights as they are stored.

    Dense layers are rounded as a night rounds them anyway, so storing them loses nothing more.
    """
    stored: Weights = {}
    for key, array in weights.items():
        if key.endswith("/kernel") and array.size >= _LEAST_ROUNDED and array.shape[-1] > 1:
            levels = DENSE_LEVELS if array.ndim == 2 else 127
            stored[key + _LEVELS], stored[key + _STEP] = in_steps(array, levels)
        else:
            stored |= in_float16({key: array})
    # safetensors writes an array's memory as it lies, so a transposed one would be scrambled.
    return {key: np.ascontiguousarray(array) for key, array in stored.items()}


def network_weights(files: NetworkFiles) -> Weights:
    """Returns all of a network's weights. The published ones supply any that it lacks itself."""
    own = _own_weights(files)
    if _is_whole(own, files):
        return own
    published = published_weights(files.architecture)
    for key in [key.removesuffix(_CHANGES) for key in own if key.endswith(_CHANGES)]:
        own[key] = published[key] + own.pop(key + _CHANGES) * own.pop(key + _STEP)
    return published | own


def has_all_weights(files: NetworkFiles) -> bool:
    """Says whether a network's own file holds all its weights, so that it needs no others."""
    return _is_whole(_own_weights(files), files)


def runnable_graph(files: NetworkFiles, *, int8: bool) -> onnx.ModelProto:
    """Returns a network's graph with its weights filled in, and in 8 bits if `int8` is set."""
    graph, weights = load_graph(files), network_weights(files)
    return with_weights(with_int8_layers(graph, weights) if int8 else graph, weights)


def _own_weights(files: NetworkFiles) -> Weights:
    """Returns the weights in a model's own folder, with the kernels of `compact` restored."""
    own = load_file(files.own_weights) if files.own_weights else {}
    for key in [key.removesuffix(_LEVELS) for key in own if key.endswith(_LEVELS)]:
        own[key] = own.pop(key + _LEVELS) * own.pop(key + _STEP)
    return own


def _is_whole(weights: Weights, files: NetworkFiles) -> bool:
    """Says whether these are all the weights that the network's graph names."""
    return all(named.name in weights for named in load_graph(files).graph.input[1:])
