"""Builds Keras models: any network by its name, and a whole ensemble."""

from collections.abc import Callable, Mapping
from functools import partial

import keras
from keras import layers, ops

from bitesurv.models.arrays import Floats
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import Ensemble, HeadOps, class_logits
from bitesurv.models.networks.backbones import BACKBONES
from bitesurv.models.networks.published import published_weights
from bitesurv.models.networks.weights import network_weights
from bitesurv.training.networks import convnets, transformers
from bitesurv.training.networks.convnets import Tensor

_DEFINITIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "densenet121": convnets.densenet121,
    "detector": convnets.detector,
    "dinov2_small": transformers.dinov2_small,
    "dinov2_small_154": transformers.dinov2_small,
    "dinov2_small_texture": partial(transformers.dinov2_small, early=(4, 9)),
    "efficientnet_b0": convnets.efficientnet_b0,
    "efficientnet_v2_m": convnets.efficientnet_v2_m,
    "mobilenet_v2": convnets.mobilenet_v2,
    "mobilenet_v3_large": convnets.mobilenet_v3_large,
    "mobilenet_v3_large_160": convnets.mobilenet_v3_large,
    "mobilenet_v3_large_192": convnets.mobilenet_v3_large,
    "mobilenet_v3_small": convnets.mobilenet_v3_small,
    "mosqnet_sa": convnets.mosqnet_sa,
    "resnet50": convnets.resnet50,
    "siglip2_base": transformers.siglip2_base,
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
    if not backbone.checkpoint:
        return build_network(name)
    network = build_network(name, published_weights(name))
    freeze_below(network, backbone.top, with_norms=with_norms)
    return network


def freeze_below(network: keras.Model, top: str, *, with_norms: bool = True) -> None:
    """Freezes the layers before the named one, and all batch norms unless `with_norms` is set."""
    first = network.layers.index(network.get_layer(top))
    for position, layer in enumerate(network.layers):
        is_norm = isinstance(layer, layers.BatchNormalization)
        layer.trainable = position >= first and (with_norms or not is_norm)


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
    networks = [
        build_network(name, network_weights(model.network(name))) for name in stage.networks
    ]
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
