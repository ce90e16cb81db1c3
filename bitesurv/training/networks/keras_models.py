"""Builds Keras models: the DINOv2 transformer, any network by its name, and a whole ensemble."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import keras
from keras import layers, ops

from bitesurv.models.arrays import Floats
from bitesurv.models.backbones import BACKBONES, published_weights
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import Ensemble, HeadOps, class_logits
from bitesurv.training.networks import convnets
from bitesurv.training.networks.convnets import Tensor, standardised

WIDTH, HEADS, DEPTH, PATCH = 384, 6, 12, 14
FROZEN_DEPTH = 9


class PatchTokens(layers.Layer):  # type: ignore[misc]
    """A layer that lines a grid of patches up behind the class token, and adds their positions."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.positions = self.add_weight((1, 1 + shape[1] * shape[2], WIDTH), name="positions")

    def call(self, grid: Tensor) -> Tensor:
        patches = ops.reshape(grid, (-1, grid.shape[1] * grid.shape[2], WIDTH))
        # The class token is a constant, so it is kept as the position of an empty first token.
        return ops.pad(patches, ((0, 0), (1, 0), (0, 0))) + self.positions


class Attention(layers.Layer):  # type: ignore[misc]
    """Scaled dot-product attention of projected queries, keys and values."""

    def call(self, projections: list[Any]) -> Tensor:
        tokens = projections[0].shape[1]
        query, key, value = (
            ops.transpose(ops.reshape(x, (-1, tokens, HEADS, WIDTH // HEADS)), (0, 2, 1, 3))
            for x in projections
        )
        scores = ops.matmul(query, ops.swapaxes(key, 2, 3)) * (WIDTH // HEADS) ** -0.5
        mixed = ops.matmul(ops.softmax(scores), value)
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, tokens, WIDTH))


class TokenGrid(layers.Layer):  # type: ignore[misc]
    """A layer that turns tokens back into a grid of patches, each joined with the class token."""

    def call(self, tokens: Tensor) -> Tensor:
        count = tokens.shape[1] - 1
        side = round(count**0.5)
        paired = ops.concatenate([ops.tile(tokens[:, :1], (1, count, 1)), tokens[:, 1:]], axis=-1)
        return ops.reshape(paired, (-1, side, side, 2 * WIDTH))


def dinov2_small(pixels: Tensor, early: tuple[int, ...] = (FROZEN_DEPTH,)) -> Tensor:
    """Builds DINOv2-Small, and returns its feature map.

    The map also holds the output of the `early` blocks, which keep details that the last one loses.
    """
    embed = layers.Conv2D(WIDTH, PATCH, PATCH, name="embeddings.patch_embeddings.projection")
    x = PatchTokens(name="embeddings")(embed(standardised(pixels)))
    grids = []
    for depth in range(1, DEPTH + 1):
        x = _block(x, f"encoder.layer.{depth - 1}")
        if depth in (*early, DEPTH):
            grids.append(TokenGrid()(_layer_norm(x, f"layernorm.{depth}")))
    return layers.Concatenate()(grids)


def top_blocks(tokens: Tensor) -> Tensor:
    """Applies the last blocks of DINOv2, which fine-tuning changes, to any number of tokens."""
    for depth in range(FROZEN_DEPTH, DEPTH):
        tokens = _block(tokens, f"encoder.layer.{depth}")
    return _layer_norm(tokens, f"layernorm.{DEPTH}")


def _block(x: Tensor, name: str) -> Tensor:
    """Applies one transformer block: attention and then two dense layers, each with a shortcut."""
    y = _layer_norm(x, f"{name}.norm1")
    parts = ("query", "key", "value")
    y = Attention()([layers.Dense(WIDTH, name=f"{name}.attention.attention.{p}")(y) for p in parts])
    x = layers.Add()([x, layers.Dense(WIDTH, name=f"{name}.attention.output.dense")(y)])
    y = layers.Dense(4 * WIDTH, name=f"{name}.mlp.fc1")(_layer_norm(x, f"{name}.norm2"))
    y = layers.Dense(WIDTH, name=f"{name}.mlp.fc2")(layers.Activation("gelu")(y))
    return layers.Add()([x, y])


def _layer_norm(x: Tensor, name: str) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-6, name=name)(x)


_DEFINITIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "densenet121": convnets.densenet121,
    "detector": convnets.detector,
    "dinov2_small": dinov2_small,
    "dinov2_small_154": dinov2_small,
    "dinov2_small_texture": partial(dinov2_small, early=(4, 9)),
    "efficientnet_b0": convnets.efficientnet_b0,
    "efficientnet_v2_m": convnets.efficientnet_v2_m,
    "mobilenet_v2": convnets.mobilenet_v2,
    "mobilenet_v3_large": convnets.mobilenet_v3_large,
    "mobilenet_v3_large_160": convnets.mobilenet_v3_large,
    "mobilenet_v3_large_192": convnets.mobilenet_v3_large,
    "mobilenet_v3_small": convnets.mobilenet_v3_small,
    "mosqnet_sa": convnets.mosqnet_sa,
    "resnet50": convnets.resnet50,
    "vgg16": convnets.vgg16,
}


def build_network(name: str, weights: Mapping[str, Floats] | None = None) -> keras.Model:
    """Builds the named backbone in Keras, with these weights or else with random ones."""
    side = BACKBONES[name].side
    pixels = keras.Input((side, side, 3), name="pixels")
    network = keras.Model(pixels, _DEFINITIONS[name](pixels), name=name)
    if weights is not None:
        for key, variable in named_variables(network).items():
            if key in weights or not key.startswith(convnets.NEW):
                variable.assign(weights[key])
    return network


def trainable_network(name: str, *, with_norms: bool) -> keras.Model:
    """Builds a backbone for training, with its published weights frozen below its `top` layer.

    Batch normalisation is frozen too, unless `with_norms` is set. A backbone without published
    weights is trained whole.
    """
    backbone = BACKBONES[name]
    if not backbone.repository:
        return build_network(name)
    network = build_network(name, published_weights(name))
    top = network.layers.index(network.get_layer(backbone.top))
    for position, layer in enumerate(network.layers):
        is_norm = isinstance(layer, layers.BatchNormalization)
        layer.trainable = position >= top and (with_norms or not is_norm)
    return network


def named_variables(network: keras.Model) -> dict[str, keras.Variable]:
    """Returns a network's variables by the keys that its weights file uses."""
    return {
        f"{layer.name}/{variable.name}": variable
        for layer in network.layers
        for variable in layer.weights
    }


def keras_model(model: Ensemble, stage: Stage) -> keras.Model:
    """Builds one stage of an ensemble as a Keras model that gives calibrated probabilities.

    It takes RGB pixels from 0 to 255, at the size of the stage's first network.
    """
    networks, head = keras_parts(model, stage)
    pixels = keras.Input(networks[0].input_shape[1:], name="pixels")
    sides = [network.input_shape[1:3] for network in networks]
    shown = [pixels if side == sides[0] else layers.Resizing(*side)(pixels) for side in sides]
    logits = head([network(each) for network, each in zip(networks, shown, strict=True)])
    return keras.Model(pixels, layers.Softmax(name="probabilities")(logits), name="ensemble")


def keras_parts(model: Ensemble, stage: Stage) -> tuple[list[keras.Model], keras.Model]:
    """Builds a stage's networks, and the head that turns their maps into calibrated logits."""
    networks = [build_network(name, model.network(name).weights()) for name in stage.networks]
    maps = [keras.Input(network.output_shape[1:]) for network in networks]
    features = [layers.GlobalAveragePooling2D()(feature_map) for feature_map in maps]
    logits = class_logits(model, stage, features, _KERAS_OPS)
    return networks, keras.Model(maps, logits, name="head")


def dense_with_weights(x: Tensor, kernel: Floats, bias: Floats) -> Tensor:
    """Applies a new Keras dense layer that starts with this kernel and bias."""
    layer = layers.Dense(len(bias))
    output = layer(x)
    layer.set_weights([kernel, bias])
    return output


_KERAS_OPS = HeadOps[Tensor](
    dense=dense_with_weights,
    concatenate=partial(ops.concatenate, axis=1),
    softmax=ops.softmax,
    relu=ops.relu,
    log_mean=lambda xs, epsilon: ops.log(layers.Average()(xs) + epsilon),
    divide=ops.divide,
)
