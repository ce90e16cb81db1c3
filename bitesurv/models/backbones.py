"""Lists the networks (backbones) that a model can be built on, and loads their weights.

Published weights are PyTorch checkpoints, fetched by checksum and converted to Keras's layout.
"""

import hashlib
import os
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from bitesurv.errors import IncompleteError
from bitesurv.models.arrays import Floats

BUNDLED = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class Backbone:
    """A network that turns a photo into features: its published weights and its input's size."""

    repository: str | None
    """The Hugging Face repository of its weights, or None if it is trained from scratch."""
    sha256: str | None
    top: str
    """The first layer that fine-tuning changes."""
    side: int = 224
    splits_at_top: bool = False
    """Whether its features depend only on the tokens that enter `top`, which can then be cached."""

    @property
    def bundled_weights(self) -> Path:
        """The path of its weights in the package. Only those that default models need exist."""
        return BUNDLED / "networks" / f"{Path(str(self.repository)).name}.safetensors"


BACKBONES = {
    "densenet121": Backbone(
        "timm/densenet121.ra_in1k",
        "eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10",
        top="features.denseblock4.denselayer1.norm1",
    ),
    "dinov2_small": Backbone(
        "facebook/dinov2-small",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        top="encoder.layer.9.norm1",
        splits_at_top=True,
    ),
    "efficientnet_b0": Backbone(
        "timm/efficientnet_b0.ra_in1k",
        "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
        top="blocks.5.1.conv_pw",
    ),
    "efficientnet_v2_m": Backbone(
        "timm/tf_efficientnetv2_m.in21k_ft_in1k",
        "89f0067e609fbbc103098d5b033fdd093a59076fb5ecb06bcbab63d1e9ccb64b",
        top="blocks.6.0.conv_pw",
    ),
    "mobilenet_v2": Backbone(
        "timm/mobilenetv2_100.ra_in1k",
        "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_large": Backbone(
        "timm/mobilenetv3_large_100.ra_in1k",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_small": Backbone(
        "timm/mobilenetv3_small_100.lamb_in1k",
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        top="blocks.4.1.conv_pw",
    ),
    "mosqnet_sa": Backbone(None, None, top="stem", side=128),
    "resnet50": Backbone(
        "timm/resnet50.a1_in1k",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        top="layer4.1.conv1",
    ),
    "vgg16": Backbone(
        "timm/vgg16.tv_in1k",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        top="features.24",
    ),
}
# This variant has a smaller input, which halves the cost where fine detail matters little.
BACKBONES["dinov2_small_154"] = replace(BACKBONES["dinov2_small"], side=154)
# This variant is also read after its fourth block, since later blocks lose the skin's texture.
BACKBONES["dinov2_small_texture"] = replace(BACKBONES["dinov2_small"], splits_at_top=False)
# Students, and the detector, train all but their first blocks, which cost much and change little.
for _side in (160, 192):
    BACKBONES[f"mobilenet_v3_large_{_side}"] = replace(
        BACKBONES["mobilenet_v3_large"], side=_side, top="blocks.2.0.conv_pw"
    )
DETECTOR = "detector"
BACKBONES[DETECTOR] = replace(BACKBONES["mobilenet_v3_small"], side=320, top="blocks.1.0.conv_pw")


# This table has the start of each graph's SHA-256, from when a model's version did not cover its
# graphs. These graphs add nothing to a version, so models keep theirs and users' audits carry on.
# Never update this table: a changed graph must give a new version.
_RELEASED_GRAPHS = {
    "densenet121": "f2351fde6cd168dd",
    "dinov2_small": "60feb29dce5858bc",
    "dinov2_small_154": "71962a4bbc9da111",
    "dinov2_small_texture": "f99d16bc3b04e958",
    "efficientnet_b0": "121ea78fe45807c1",
    "efficientnet_v2_m": "9229218266ec7920",
    "mobilenet_v2": "d72e34eecf700a3e",
    "mobilenet_v3_large": "8137a0457fc31abe",
    "mobilenet_v3_small": "06e47805a25f0578",
    "resnet50": "514e544fd4b1af2e",
    "vgg16": "6b7e43de750bc55f",
    "mosqnet_sa": "5f934ab4f3f49036",
}

_POSITIONS = "embeddings/positions"
_STEPS, _STEP = "/steps", "/step"
_STATISTICS = {"running_mean": "moving_mean", "running_var": "moving_variance"}


def published_weights(name: str) -> dict[str, Floats]:
    """Returns a backbone's published weights, from the package or else from Hugging Face.

    Both sources give the same values.
    """
    backbone = BACKBONES[name]
    bundled = backbone.bundled_weights
    weights = load_file(bundled) if bundled.exists() else in_float16(converted_checkpoint(name))
    if _POSITIONS in weights:
        weights[_POSITIONS] = _resized_positions(weights[_POSITIONS], backbone.side // 14)
        # Any block may be read through the last one's normalisation.
        for depth, kind in product(range(1, 12), ("gamma", "beta")):
            weights[f"layernorm.{depth}/{kind}"] = weights[f"layernorm.12/{kind}"]
    return weights


def converted_checkpoint(name: str) -> dict[str, Floats]:
    """Fetches a backbone's PyTorch checkpoint, and returns its weights in Keras's layout."""
    tensors = load_file(_fetch(name))
    return (
        _dinov2_in_keras_layout(tensors) if name.startswith("dinov2") else _in_keras_layout(tensors)
    )


def in_float16(weights: dict[str, Floats]) -> dict[str, Floats]:
    """Returns the weights in float16, to halve their size.

    Vectors stay in float32: they take little room, and some variances would overflow.
    """
    return {key: w.astype(np.float16 if w.ndim > 1 else np.float32) for key, w in weights.items()}


def as_changes(published: dict[str, Floats], trained: dict[str, Floats]) -> dict[str, Floats]:
    """Encodes trained weights compactly, as their differences from the published weights.

    Each large kernel's change is rounded to whole steps. A step is a thirtieth of its channel's
    spread, about as fine as 8-bit weights. Most changes are a few steps, so they compress to well
    under half of float16.
    """
    changes: dict[str, Floats] = {}
    for key, weights in trained.items():
        if key in published and np.array_equal(weights, published[key]):
            continue
        if key not in published or weights.size < 2048 or weights.shape[-1] == 1:
            changes |= in_float16({key: weights})
            continue
        change, others = weights - published[key], tuple(range(weights.ndim - 1))
        step = np.maximum(weights.std(others) / 30, np.abs(change).max(others) / 127) + 1e-12
        changes[key + _STEPS] = np.round(change / step).astype(np.int8)
        changes[key + _STEP] = step.astype(np.float32)
    return changes


def _with_changes(published: dict[str, Floats], changes: dict[str, Floats]) -> dict[str, Floats]:
    """Rebuilds trained weights from the published weights and the result of `as_changes`."""
    stepped = [key.removesuffix(_STEPS) for key in changes if key.endswith(_STEPS)]
    moved = {k: published[k] + changes.pop(k + _STEPS) * changes.pop(k + _STEP) for k in stepped}
    return published | changes | moved


def _fetch(name: str) -> Path:
    """Returns the path of a backbone's verified checkpoint, downloading it unless it is cached."""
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


def _dinov2_in_keras_layout(tensors: dict[str, Floats]) -> dict[str, Floats]:
    """Converts DINOv2's checkpoint to the weights of our simpler Keras definition of it."""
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
    """Resizes DINOv2's position embeddings from their 37 x 37 patches to `side` x `side`."""
    first, patches = np.split(positions[0].astype(np.float32), [1])
    planes = patches.T.reshape(-1, 37, 37)
    resized = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.concatenate([first, np.reshape(resized, (len(planes), -1)).T])[None]


@dataclass(frozen=True)
class NetworkFiles:
    """Where one network's graph and weights are."""

    architecture: str
    own_weights: Path | None = None
    """The file of a model's own trained weights, or None if it uses the published ones."""

    @property
    def side(self) -> int:
        """The side, in pixels, of the square photo that the network takes."""
        return BACKBONES[self.architecture].side

    @property
    def is_transformer(self) -> bool:
        return self.architecture.startswith("dinov2")

    @property
    def graph(self) -> Path:
        """The path of the network's ONNX graph."""
        if self.own_weights:
            return self.own_weights.with_suffix(".onnx")
        return BUNDLED / "networks" / f"{self.architecture}.onnx"

    def changed_bytes(self) -> bytes:
        """Returns the bytes that set this network apart from the released one, for use in a digest.

        They are its own weights, if it has any, and its graph, if that was edited.
        """
        graph = self.graph.read_bytes()
        released = hashlib.sha256(graph).hexdigest()[:16] == _RELEASED_GRAPHS.get(self.architecture)
        weights = self.own_weights.read_bytes() if self.own_weights else b""
        return weights + (b"" if released else graph)

    def weights(self) -> dict[str, Floats]:
        """Loads all of the network's weights, with any trained changes applied."""
        if not self.own_weights:
            return published_weights(self.architecture)
        own = load_file(self.own_weights)
        if not BACKBONES[self.architecture].bundled_weights.exists():
            return own
        return _with_changes(published_weights(self.architecture), own)
