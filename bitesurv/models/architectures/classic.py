"""DenseNet121, and two of the networks that the papers compare theirs with."""

from keras import layers

from bitesurv.models.architectures.blocks import Tensor, convolution, normalised, standardised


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
    x = normalised(convolution(standardised(pixels), 64, 7, convolution_name, 2), norm_name, "relu")
    return layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))
