"""A model folder's full ensemble as a Keras model, for export and for gradients."""

import keras
import numpy as np
from keras import layers, ops

from bitesurv.models.architectures.blocks import Tensor
from bitesurv.models.architectures.build import build_network
from bitesurv.models.folder import Model


def keras_model(model: Model) -> keras.Model:
    """From RGB pixels, 0 to 255, to calibrated probabilities."""
    networks, head = keras_parts(model)
    pixels = keras.Input(next(iter(networks.values())).input_shape[1:], name="pixels")
    logits = head([network(pixels) for network in networks.values()])
    probabilities = layers.Softmax(name="probabilities")(layers.Identity(name="logits")(logits))
    return keras.Model(pixels, probabilities, name="ensemble")


def keras_parts(model: Model) -> tuple[dict[str, keras.Model], keras.Model]:
    """The networks, and the head from a list of their feature maps to calibrated logits."""
    stage = model.description.stages[-1]
    networks = {name: build_network(name, model.network(name).weights()) for name in stage.networks}
    maps = [keras.Input(network.output_shape[1:]) for network in networks.values()]
    features = [layers.GlobalAveragePooling2D()(feature_map) for feature_map in maps]

    def dense(name: str, x: Tensor, activation: str | None = None) -> Tensor:
        weights = [model.arrays[f"{stage.name}.{name}.{kind}"] for kind in ("kernel", "bias")]
        layer = layers.Dense(len(weights[1]), activation, name=f"{name}_head")
        x = layer(x)
        layer.set_weights([np.asarray(each) for each in weights])
        return x

    if stage.combination == "joint":
        logits = dense("joint", ops.concatenate(features, axis=1))
    else:
        members = [dense(name, x, "softmax") for name, x in zip(networks, features, strict=True)]
        if stage.combination == "average":
            logits = ops.log(layers.Average()(members) + 1e-9)
        else:
            logits = dense("output", dense("hidden", ops.concatenate(members, axis=1), "relu"))
    return networks, keras.Model(maps, logits / stage.temperature, name="head")
