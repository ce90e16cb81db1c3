"""Keras networks by name, and their weights as named arrays."""

from collections.abc import Callable, Mapping
from functools import partial

import keras

from bitesurv.models.architectures import classic, dinov2, mobile, mosqnet
from bitesurv.models.architectures.blocks import Tensor
from bitesurv.models.arrays import Floats
from bitesurv.models.catalogue import BACKBONES

_DEFINITIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "densenet121": classic.densenet121,
    "dinov2_small": dinov2.dinov2_small,
    "dinov2_small_154": dinov2.dinov2_small,
    "dinov2_small_texture": partial(dinov2.dinov2_small, early=(4, 9)),
    "efficientnet_b0": mobile.efficientnet_b0,
    "efficientnet_v2_m": mobile.efficientnet_v2_m,
    "mobilenet_v2": mobile.mobilenet_v2,
    "mobilenet_v3_large": mobile.mobilenet_v3_large,
    "mobilenet_v3_small": mobile.mobilenet_v3_small,
    "mosqnet_sa": mosqnet.mosqnet_sa,
    "resnet50": classic.resnet50,
    "vgg16": classic.vgg16,
}


def build_network(name: str, weights: Mapping[str, Floats] | None = None) -> keras.Model:
    side = BACKBONES[name].side
    pixels = keras.Input((side, side, 3), name="pixels")
    network = keras.Model(pixels, _DEFINITIONS[name](pixels), name=name)
    if weights is not None:
        for key, variable in named_variables(network).items():
            variable.assign(weights[key])
    return network


def named_variables(network: keras.Model) -> dict[str, keras.Variable]:
    return {
        f"{layer.name}/{variable.name}": variable
        for layer in network.layers
        for variable in layer.weights
    }
