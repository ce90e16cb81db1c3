"""MosQNet-SA: residual, inception and MBConv blocks under spatial attention.

The paper's network never downsamples. This one has a stride of 2 in its first convolution, both
residual blocks and the first MBConv block, which leaves the parameters as they are.
"""

from keras import layers, ops

from bitesurv.models.architectures.blocks import (
    Tensor,
    convolution,
    normalised,
    squeeze_and_excite,
    standardised,
)


class ChannelSummary(layers.Layer):  # type: ignore[misc]
    """The mean and the maximum over channels, at each position."""

    def call(self, x: Tensor) -> Tensor:
        return ops.stack([ops.mean(x, axis=-1), ops.max(x, axis=-1)], axis=-1)


def mosqnet_sa(pixels: Tensor) -> Tensor:
    x = _unit(standardised(pixels), 32, 3, "stem", stride=2)
    x = _mbconv(_inception(_residual(x, 64, "residual1"), 32, "inception1"), 64, 2, "mbconv1")
    x = _mbconv(_inception(_residual(x, 32, "residual2"), 16, "inception2"), 32, 1, "mbconv2")
    attention = convolution(ChannelSummary()(x), 1, 7, "attention", bias=True)
    x = layers.Multiply()([x, layers.Activation("sigmoid")(attention)])
    # The paper's two dense layers, as convolutions on the pooled map.
    x = layers.GlobalAveragePooling2D(keepdims=True)(x)
    for width in (256, 128):
        x = layers.Activation("relu")(convolution(x, width, 1, f"dense{width}", bias=True))
        x = layers.Dropout(0.2)(x)
    return x


def _unit(
    x: Tensor,
    filters: int | None,
    kernel: int,
    name: str,
    stride: int = 1,
    activation: str | None = "relu",
) -> Tensor:
    x = convolution(x, filters, kernel, name, stride, symmetric=False)
    return normalised(x, f"{name}.norm", activation)


def _residual(x: Tensor, filters: int, name: str) -> Tensor:
    y = _unit(_unit(x, filters, 3, f"{name}.a", 2), filters, 3, f"{name}.b", activation=None)
    shortcut = _unit(x, filters, 1, f"{name}.shortcut", 2, activation=None)
    return layers.Activation("relu")(layers.Add()([shortcut, y]))


def _inception(x: Tensor, filters: int, name: str) -> Tensor:
    return layers.Concatenate()([_unit(x, filters, size, f"{name}.{size}") for size in (1, 3, 5)])


def _mbconv(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    width = x.shape[-1]
    x = _unit(_unit(x, 6 * width, 1, f"{name}.expand"), None, 3, f"{name}.depthwise", stride)
    x = squeeze_and_excite(x, width // 4, f"{name}.se", "relu", "sigmoid")
    return _unit(x, filters, 1, f"{name}.project", activation=None)
