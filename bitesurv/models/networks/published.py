"""Fetches a backbone's published weights, and converts them from PyTorch's layout to Keras's."""

import hashlib
import os
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from bitesurv.errors import IncompleteError
from bitesurv.models.arrays import Floats
from bitesurv.models.networks.backbones import BACKBONES, Checkpoint

Weights = dict[str, Floats]

_POSITIONS = "embeddings/positions"
_STATISTICS = {"running_mean": "moving_mean", "running_var": "moving_variance"}


def published_weights(name: str) -> Weights:
    """Returns a backbone's published weights, from the package or else from Hugging Face.

    A backbone that is trained from scratch has none.
    """
    backbone = BACKBONES[name]
    if not (checkpoint := backbone.checkpoint):
        return {}
    if checkpoint.bundled.exists():
        return load_file(checkpoint.bundled)
    path = fetch(checkpoint)
    if name.startswith("siglip2"):
        return in_float16(_siglip2_in_keras_layout(path))
    if name.startswith("dinov2"):
        weights = in_float16(_dinov2_in_keras_layout(load_file(path)))
        return weights | {_POSITIONS: _resized_positions(weights[_POSITIONS], backbone.side // 14)}
    return in_float16(_in_keras_layout(load_file(path)))


@cache
def fetch(checkpoint: Checkpoint) -> Path:
    """Returns the path of a verified checkpoint. It is downloaded once, with a progress bar."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    repository = checkpoint.repository
    try:
        path = Path(hf_hub_download(repository, "model.safetensors", revision=checkpoint.revision))
    except OSError as error:
        raise IncompleteError(
            f"Can't fetch {repository} from Hugging Face. If this machine has no network, run "
            f"`bitesurv fetch` with the model's name on one that has, and copy the folder that it "
            f"names. ({error})"
        ) from error
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != checkpoint.sha256:
            raise IncompleteError(
                f"{path.resolve()} is not the expected checkpoint of {repository}. Delete it, and "
                "it will be fetched again."
            )
    return path


def in_float16(weights: Weights) -> Weights:
    """Returns the weights in float16, to halve their size.

    Vectors stay in float32: they take little room, and some variances would overflow.
    """
    return {key: w.astype(np.float16 if w.ndim > 1 else np.float32) for key, w in weights.items()}


def _in_keras_layout(tensors: Weights) -> Weights:
    """Renames and transposes a PyTorch checkpoint's tensors to fit the Keras layers."""
    weights = {}
    for key, tensor in tensors.items():
        layer, _, kind = key.rpartition(".")
        rank = tensors[f"{layer}.weight"].ndim if f"{layer}.weight" in tensors else 0
        if kind in _STATISTICS:
            weights[f"{layer}/{_STATISTICS[kind]}"] = tensor
        elif kind == "bias":
            weights[f"{layer}/{'beta' if rank == 1 else 'bias'}"] = tensor
        elif kind == "weight" and rank == 1:
            weights[f"{layer}/gamma"] = tensor
        elif kind == "weight":
            depthwise = layer.endswith("conv_dw")
            order = (1, 0) if rank == 2 else (2, 3, 0, 1) if depthwise else (2, 3, 1, 0)
            weights[f"{layer}/kernel"] = np.ascontiguousarray(tensor.transpose(order))
    return weights


def _dinov2_in_keras_layout(tensors: Weights) -> Weights:
    """Converts DINOv2's checkpoint to the weights of our simpler Keras definition of it."""
    weights = _in_keras_layout(tensors)
    for depth, kind in product(range(12), ("kernel", "bias")):
        # Each layer scale is folded into the projection before it.
        block = f"encoder.layer.{depth}"
        for number, layer in enumerate(("attention.output.dense", "mlp.fc2"), start=1):
            key = f"{block}.{layer}/{kind}"
            weights[key] = weights[key] * tensors[f"{block}.layer_scale{number}.lambda1"]
    # Any block may be read through the last one's normalisation.
    for depth, kind in product(range(1, 13), ("gamma", "beta")):
        weights[f"layernorm.{depth}/{kind}"] = weights[f"layernorm/{kind}"]
    weights[_POSITIONS] = tensors["embeddings.position_embeddings"].copy()
    weights[_POSITIONS][:, :1] += tensors["embeddings.cls_token"]
    return weights


def _resized_positions(positions: Floats, side: int) -> Floats:
    """Resizes DINOv2's position embeddings from their 37 x 37 patches to `side` x `side`."""
    first, patches = np.split(positions[0].astype(np.float32), [1])
    planes = patches.T.reshape(-1, 37, 37)
    resized = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.concatenate([first, np.reshape(resized, (len(planes), -1)).T])[None]


def _siglip2_in_keras_layout(path: Path) -> Weights:
    """Reads the image half of SigLIP 2's checkpoint, and converts it for our Keras definition."""
    with safe_open(path, "np") as file:
        keys = [key for key in file.offset_keys() if key.startswith("vision_model.")]
        tensors = {key.removeprefix("vision_model."): file.get_tensor(key) for key in keys}
    for kind in ("weight", "bias"):
        joined = np.split(tensors.pop(f"head.attention.in_proj_{kind}"), 3)
        for part, tensor in zip("qkv", joined, strict=True):
            tensors[f"head.attention.{part}_proj.{kind}"] = tensor
    positions = tensors.pop("embeddings.position_embedding.weight")[None]
    return _in_keras_layout(tensors) | {
        _POSITIONS: positions,
        "head/probe": tensors["head.probe"],
    }
