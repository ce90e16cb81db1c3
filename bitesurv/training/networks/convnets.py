"""Defines the convolutional networks: DenseNet, ResNet, VGG, MobileNet, EfficientNet and MosQNet.

Each takes RGB pixels from 0 to 255, and gives a feature map whose mean is the photo's features. The
Keras layers carry the names of the published checkpoints' tensors.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from keras import layers, ops

Tensor = Any

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def standardised(
    pixels: Tensor,
    mean: tuple[float, ...] = IMAGENET_MEAN,
    deviation: tuple[float, ...] = IMAGENET_DEVIATION,
) -> Tensor:
    """Rescales pixels from 0 to 255 by the mean and deviation that a network was trained with."""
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
    """Applies a convolution, which is depthwise if `filters` is None.

    With `symmetric`, a strided one is padded equally on all sides, as in PyTorch but not
    TensorFlow.
    """
    padding = "same"
    if symmetric and stride > 1:
        x, padding = layers.ZeroPadding2D(kernel // 2)(x), "valid"
    options = {"strides": stride, "padding": padding, "use_bias": bias, "name": name}
    if filters is None:
        return layers.DepthwiseConv2D(kernel, **options)(x)
    return layers.Conv2D(filters, kernel, **options)(x)


def normalised(x: Tensor, name: str, activation: str | None, epsilon: float = 1e-5) -> Tensor:
    """Applies batch normalisation, and then the activation if one is given."""
    x = layers.BatchNormalization(epsilon=epsilon, momentum=0.9, name=name)(x)
    return layers.Activation(activation)(x) if activation else x


def squeeze_and_excite(x: Tensor, width: int, name: str, activation: str, gate: str) -> Tensor:
    """Applies a squeeze-and-excitation block, which reweighs channels by the whole map's means."""
    weights = layers.GlobalAveragePooling2D(keepdims=True)(x)
    weights = convolution(weights, width, 1, f"{name}.conv_reduce", bias=True)
    weights = layers.Activation(activation)(weights)
    weights = convolution(weights, x.shape[-1], 1, f"{name}.conv_expand", bias=True)
    return layers.Multiply()([x, layers.Activation(gate)(weights)])


def densenet121(pixels: Tensor) -> Tensor:
    x = _stem(pixels, "features.conv0", "features.norm0")
    for block, depth in enumerate((6, 12, 24, 16), start=1):
        for layer in range(1, depth + 1):
            name = f"features.denseblock{block}.denselayer{layer}"
            new = convolution(normalised(x, f"{name}.norm1", "relu"), 128, 1, f"{name}.conv1")
            new = convolution(normalised(new, f"{name}.norm2", "relu"), 32, 3, f"{name}.conv2")
            x = layers.Concatenate()([x, new])
        if block < 4:
            name = f"features.transition{block}"
            x = normalised(x, f"{name}.norm", "relu")
            x = layers.AveragePooling2D(2)(convolution(x, x.shape[-1] // 2, 1, f"{name}.conv"))
    return normalised(x, "features.norm5", "relu")


def resnet50(pixels: Tensor) -> Tensor:
    x = _stem(pixels, "conv1", "bn1")
    for stage, (width, depth) in enumerate(((64, 3), (128, 4), (256, 6), (512, 3)), start=1):
        for block in range(depth):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            y = normalised(convolution(x, width, 1, f"{name}.conv1"), f"{name}.bn1", "relu")
            y = normalised(convolution(y, width, 3, f"{name}.conv2", stride), f"{name}.bn2", "relu")
            y = normalised(convolution(y, 4 * width, 1, f"{name}.conv3"), f"{name}.bn3", None)
            if block == 0:
                x = convolution(x, 4 * width, 1, f"{name}.downsample.0", stride)
                x = normalised(x, f"{name}.downsample.1", None)
            x = layers.Activation("relu")(layers.Add()([x, y]))
    return x


def vgg16(pixels: Tensor) -> Tensor:
    x, position = standardised(pixels), 0
    for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            x = convolution(x, width, 3, f"features.{position}", bias=True)
            x, position = layers.Activation("relu")(x), position + 2
        x, position = layers.MaxPooling2D(2)(x), position + 1
    return x


def _stem(pixels: Tensor, convolution_name: str, norm_name: str) -> Tensor:
    """Applies the first layers of DenseNet and ResNet, which shrink each side to a quarter."""
    x = normalised(convolution(standardised(pixels), 64, 7, convolution_name, 2), norm_name, "relu")
    return layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))


class Block(NamedTuple):
    """The shape of one inverted residual block of a MobileNet or an EfficientNet."""

    kernel: int
    expanded: int
    filters: int
    stride: int = 1
    squeezed: int = 0
    activation: str = "silu"
    fused: bool = False


@dataclass(frozen=True)
class MobileNetwork:
    """MobileNet and EfficientNet: stages of inverted residual blocks."""

    stem: int
    stages: list[list[Block]]
    features: int
    activation: str
    head_names: tuple[str, str] = ("conv_head", "bn2")
    hard_squeeze: bool = False
    from_tensorflow: bool = False
    """Whether the checkpoint came from TensorFlow, and so has its padding, epsilon and scale."""

    def __call__(self, pixels: Tensor) -> Tensor:
        """Applies the whole network to the pixels, and returns its last feature map."""
        last = self.stage_maps(pixels)[-1]
        return self._unit(last, self.features, 1, self.head_names, self.activation)

    def stage_maps(self, pixels: Tensor) -> list[Tensor]:
        """Returns the feature map after each stage of blocks, from the finest to the coarsest."""
        halves = [(0.5,) * 3] * 2 if self.from_tensorflow else []
        x = standardised(pixels, *halves)
        x = self._unit(x, self.stem, 3, ("conv_stem", "bn1"), self.activation, stride=2)
        maps = []
        for stage_number, stage in enumerate(self.stages):
            for number, block in enumerate(stage):
                x = self._block(x, block, f"blocks.{stage_number}.{number}.")
            maps.append(x)
        return maps

    def _block(self, entry: Tensor, block: Block, prefix: str) -> Tensor:
        """Applies one inverted residual block, which expands, filters and projects channels."""
        norms = (f"{prefix}bn{number}" for number in (1, 2, 3))
        expands = block.expanded != entry.shape[-1]

        def unit(x: Tensor, filters: int | None, kernel: int, name: str, last: bool) -> Tensor:
            activation = None if last else block.activation
            stride = block.stride if kernel > 1 else 1
            return self._unit(x, filters, kernel, (prefix + name, next(norms)), activation, stride)

        if block.fused:
            x = unit(entry, block.expanded, block.kernel, "conv_exp" if expands else "conv", False)
        else:
            x = unit(entry, block.expanded, 1, "conv_pw", False) if expands else entry
            x = unit(x, None, block.kernel, "conv_dw", False)
        if block.squeezed:
            gates = ("relu", "hard_sigmoid") if self.hard_squeeze else ("silu", "sigmoid")
            x = squeeze_and_excite(x, block.squeezed, f"{prefix}se", *gates)
        if expands or not block.fused:
            x = unit(x, block.filters, 1, "conv_pwl" if expands else "conv_pw", True)
        return layers.Add()([entry, x]) if entry.shape == x.shape else x

    def _unit(
        self,
        x: Tensor,
        filters: int | None,
        kernel: int,
        names: tuple[str, str],
        activation: str | None,
        stride: int = 1,
    ) -> Tensor:
        """Applies a convolution, batch normalisation and any activation."""
        symmetric, epsilon = (False, 1e-3) if self.from_tensorflow else (True, 1e-5)
        x = convolution(x, filters, kernel, names[0], stride, symmetric=symmetric)
        return normalised(x, names[1], activation, epsilon)


def _repeated(
    width: int, rows: list[tuple[int, int, int, int, int]], *, fused: int = 0, squeeze: bool = True
) -> list[list[Block]]:
    """Builds stages of blocks from rows of (blocks, kernel, stride, expansion, filters).

    The first `fused` stages get fused blocks.
    """
    stages: list[list[Block]] = []
    for count, kernel, stride, expansion, filters in rows:
        is_fused = len(stages) < fused
        stage = []
        for number in range(count):
            squeezed = width // 4 if squeeze and not is_fused else 0
            shape = (kernel, width * expansion, filters, 1 if number else stride, squeezed)
            stage.append(Block(*shape, "silu" if squeeze else "relu6", is_fused))
            width = filters
        stages.append(stage)
    return stages


RELU, HARD = "relu", "hard_silu"

# fmt: off
mobilenet_v3_small = MobileNetwork(16, [
    [Block(3, 16, 16, 2, 8, RELU)],
    [Block(3, 72, 24, 2, 0, RELU), Block(3, 88, 24, 1, 0, RELU)],
    [Block(5, 96, 40, 2, 24, HARD), *[Block(5, 240, 40, 1, 64, HARD)] * 2],
    [Block(5, 120, 48, 1, 32, HARD), Block(5, 144, 48, 1, 40, HARD)],
    [Block(5, 288, 96, 2, 72, HARD), *[Block(5, 576, 96, 1, 144, HARD)] * 2],
], 576, HARD, ("blocks.5.0.conv", "blocks.5.0.bn1"), hard_squeeze=True)

mobilenet_v3_large = MobileNetwork(16, [
    [Block(3, 16, 16, 1, 0, RELU)],
    [Block(3, 64, 24, 2, 0, RELU), Block(3, 72, 24, 1, 0, RELU)],
    [Block(5, 72, 40, 2, 24, RELU), *[Block(5, 120, 40, 1, 32, RELU)] * 2],
    [Block(3, 240, 80, 2, 0, HARD), Block(3, 200, 80, 1, 0, HARD),
     *[Block(3, 184, 80, 1, 0, HARD)] * 2],
    [Block(3, 480, 112, 1, 120, HARD), Block(3, 672, 112, 1, 168, HARD)],
    [Block(5, 672, 160, 2, 168, HARD), *[Block(5, 960, 160, 1, 240, HARD)] * 2],
], 960, HARD, ("blocks.6.0.conv", "blocks.6.0.bn1"), hard_squeeze=True)

mobilenet_v2 = MobileNetwork(32, _repeated(32, [
    (1, 3, 1, 1, 16), (2, 3, 2, 6, 24), (3, 3, 2, 6, 32), (4, 3, 2, 6, 64),
    (3, 3, 1, 6, 96), (3, 3, 2, 6, 160), (1, 3, 1, 6, 320),
], squeeze=False), 1280, "relu6")

efficientnet_b0 = MobileNetwork(32, _repeated(32, [
    (1, 3, 1, 1, 16), (2, 3, 2, 6, 24), (2, 5, 2, 6, 40), (3, 3, 2, 6, 80),
    (3, 5, 1, 6, 112), (4, 5, 2, 6, 192), (1, 3, 1, 6, 320),
]), 1280, "silu")

efficientnet_v2_m = MobileNetwork(24, _repeated(24, [
    (3, 3, 1, 1, 24), (5, 3, 2, 4, 48), (5, 3, 2, 4, 80), (7, 3, 2, 4, 160),
    (14, 3, 1, 6, 176), (18, 3, 2, 6, 304), (5, 3, 1, 6, 512),
], fused=3), 1280, "silu", from_tensorflow=True)
# fmt: on


NEW = "new."
"""This prefix marks the name of a layer that the published checkpoint lacks."""


def detector(pixels: Tensor) -> Tensor:
    """Builds the detector: MobileNetV3-Small, then a heat map of insects' centres with their boxes.

    The last stage, which sees the whole of a large insect, is added to the finer one before it.
    """
    *_, fine, coarse = mobilenet_v3_small.stage_maps(pixels)
    coarse = _unit(_unit(coarse, 96, 1, f"{NEW}coarse"), None, 5, f"{NEW}context")
    x = layers.Add()([layers.UpSampling2D()(coarse), _unit(fine, 96, 1, f"{NEW}fine")])
    for number in range(2):
        x = _unit(_unit(x, None, 3, f"{NEW}depthwise{number}"), 64, 1, f"{NEW}pointwise{number}")
    return convolution(x, 5, 1, f"{NEW}output", bias=True)


class ChannelSummary(layers.Layer):  # type: ignore[misc]
    """A layer that gives the mean and the maximum over the channels at each position."""

    def call(self, x: Tensor) -> Tensor:
        return ops.stack([ops.mean(x, axis=-1), ops.max(x, axis=-1)], axis=-1)


def mosqnet_sa(pixels: Tensor) -> Tensor:
    """Builds MosQNet-SA: residual, inception and MBConv blocks, followed by spatial attention.

    The paper's network never downsamples. This one has a stride of 2 in its first convolution, both
    residual blocks and the first MBConv block, which leaves the parameters as they are.
    """
    x = _unit(standardised(pixels), 32, 3, "stem", stride=2)
    x = _mbconv(_inception(_residual(x, 64, "residual1"), 32, "inception1"), 64, 2, "mbconv1")
    x = _mbconv(_inception(_residual(x, 32, "residual2"), 16, "inception2"), 32, 1, "mbconv2")
    attention = convolution(ChannelSummary()(x), 1, 7, "attention", bias=True)
    x = layers.Multiply()([x, layers.Activation("sigmoid")(attention)])
    # The paper's two dense layers are written as convolutions on the pooled map.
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
    """Applies a convolution, batch normalisation and any activation."""
    x = convolution(x, filters, kernel, name, stride, symmetric=False)
    return normalised(x, f"{name}.norm", activation)


def _residual(x: Tensor, filters: int, name: str) -> Tensor:
    """Applies MosQNet-SA's residual block, which halves the map's height and width."""
    y = _unit(_unit(x, filters, 3, f"{name}.a", 2), filters, 3, f"{name}.b", activation=None)
    shortcut = _unit(x, filters, 1, f"{name}.shortcut", 2, activation=None)
    return layers.Activation("relu")(layers.Add()([shortcut, y]))


def _inception(x: Tensor, filters: int, name: str) -> Tensor:
    """Applies convolutions of three sizes side by side, and joins their channels."""
    return layers.Concatenate()([_unit(x, filters, size, f"{name}.{size}") for size in (1, 3, 5)])


def _mbconv(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    """Applies MosQNet-SA's MBConv block, which expands, filters, weighs and projects channels."""
    width = x.shape[-1]
    x = _unit(_unit(x, 6 * width, 1, f"{name}.expand"), None, 3, f"{name}.depthwise", stride)
    x = squeeze_and_excite(x, width // 4, f"{name}.se", "relu", "sigmoid")
    return _unit(x, filters, 1, f"{name}.project", activation=None)
