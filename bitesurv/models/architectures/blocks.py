"""Pieces that the convolutional networks share."""

from typing import Any

import numpy as np
from keras import layers

Tensor = Any

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def standardised(
    pixels: Tensor,
    mean: tuple[float, ...] = IMAGENET_MEAN,
    deviation: tuple[float, ...] = IMAGENET_DEVIATION,
) -> Tensor:
    scale, offset = 1 / (255 * np.array(deviation)), -np.array(mean) / deviation
    return layers.Rescaling(scale.tolist(), offset.tolist(), name="standardise")(pixels)


def convolution(
    x: Tensor,
    filters: int | None,
    kernel: int,
    name: str,
    stride: int = 1,
    *,
    bias: bool = False,
    symmetric: bool = True,
) -> Tensor:
    """Depthwise without `filters`. PyTorch pads strides `symmetric`ally; TensorFlow does not."""
    padding = "same"
    if symmetric and stride > 1:
        x, padding = layers.ZeroPadding2D(kernel // 2)(x), "valid"
    options = {"strides": stride, "padding": padding, "use_bias": bias, "name": name}
    if filters is None:
        return layers.DepthwiseConv2D(kernel, **options)(x)
    return layers.Conv2D(filters, kernel, **options)(x)


def normalised(x: Tensor, name: str, activation: str | None, epsilon: float = 1e-5) -> Tensor:
    x = layers.BatchNormalization(epsilon=epsilon, momentum=0.9, name=name)(x)
    return layers.Activation(activation)(x) if activation else x


def squeeze_and_excite(x: Tensor, width: int, name: str, activation: str, gate: str) -> Tensor:
    weights = layers.GlobalAveragePooling2D(keepdims=True)(x)
    weights = convolution(weights, width, 1, f"{name}.conv_reduce", bias=True)
    weights = layers.Activation(activation)(weights)
    weights = convolution(weights, x.shape[-1], 1, f"{name}.conv_expand", bias=True)
    return layers.Multiply()([x, layers.Activation(gate)(weights)])
