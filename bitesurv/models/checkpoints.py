"""Published PyTorch checkpoints, fetched by name and checksum, in Keras's layout."""

import hashlib
import os
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from bitesurv.errors import IncompleteError
from bitesurv.models.arrays import Floats
from bitesurv.models.catalogue import BACKBONES

_POSITIONS = "embeddings/positions"
_STATISTICS = {"running_mean": "moving_mean", "running_var": "moving_variance"}


def published_weights(name: str) -> dict[str, Floats]:
    """The same values whether they come from the package or from Hugging Face."""
    backbone = BACKBONES[name]
    bundled = backbone.bundled_weights
    weights = load_file(bundled) if bundled.exists() else halved(converted_checkpoint(name))
    if _POSITIONS in weights:
        weights[_POSITIONS] = _resized_positions(weights[_POSITIONS], backbone.side // 14)
        # Any block may be read through the last one's normalisation.
        for depth, kind in product(range(1, 12), ("gamma", "beta")):
            weights[f"layernorm.{depth}/{kind}"] = weights[f"layernorm.12/{kind}"]
    return weights


def converted_checkpoint(name: str) -> dict[str, Floats]:
    tensors = load_file(_fetch(name))
    return _dinov2(tensors) if name.startswith("dinov2") else _in_keras_layout(tensors)


def halved(weights: dict[str, Floats]) -> dict[str, Floats]:
    """In float16, but for vectors: they take little room, and some variances would overflow."""
    return {key: w.astype(np.float16 if w.ndim > 1 else np.float32) for key, w in weights.items()}


def _fetch(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    backbone = BACKBONES[name]
    repository = str(backbone.repository)
    cached = try_to_load_from_cache(repository, "model.safetensors")
    try:
        path = (
            cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors")
        )
    except OSError as error:
        raise IncompleteError(f"Can't fetch {repository} from Hugging Face: {error}") from error
    with open(path, "rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != backbone.sha256:
            raise IncompleteError(f"{path} is not the checkpoint of {repository} that is expected.")
    return Path(path)


def _in_keras_layout(tensors: dict[str, Floats]) -> dict[str, Floats]:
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


def _dinov2(tensors: dict[str, Floats]) -> dict[str, Floats]:
    weights = _in_keras_layout(tensors)
    # Each layer scale is folded into the projection before it.
    for depth in range(12):
        block = f"encoder.layer.{depth}"
        for number, layer in enumerate(("attention.output.dense", "mlp.fc2"), start=1):
            for kind in ("kernel", "bias"):
                key = f"{block}.{layer}/{kind}"
                weights[key] = weights[key] * tensors[f"{block}.layer_scale{number}.lambda1"]
        for kind in ("gamma", "beta"):
            weights[f"layernorm.{depth + 1}/{kind}"] = weights[f"layernorm/{kind}"]
    weights[_POSITIONS] = tensors["embeddings.position_embeddings"].copy()
    weights[_POSITIONS][:, :1] += tensors["embeddings.cls_token"]
    return weights


def _resized_positions(positions: Floats, side: int) -> Floats:
    first, patches = np.split(positions[0].astype(np.float32), [1])
    planes = patches.T.reshape(-1, 37, 37)
    resized = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.concatenate([first, np.reshape(resized, (len(planes), -1)).T])[None]
