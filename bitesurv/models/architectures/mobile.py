"""MobileNet and EfficientNet: stages of inverted residual blocks."""

from dataclasses import dataclass
from typing import NamedTuple

from keras import layers

from bitesurv.models.architectures import blocks
from bitesurv.models.architectures.blocks import Tensor


class Block(NamedTuple):
    kernel: int
    expanded: int
    filters: int
    stride: int = 1
    squeezed: int = 0
    activation: str = "silu"
    fused: bool = False


@dataclass(frozen=True)
class MobileNetwork:
    stem: int
    stages: list[list[Block]]
    features: int
    activation: str
    head_names: tuple[str, str] = ("conv_head", "bn2")
    hard_squeeze: bool = False
    from_tensorflow: bool = False
    """Such a checkpoint has its own padding, epsilon and input scale."""

    def __call__(self, pixels: Tensor) -> Tensor:
        halves = [(0.5,) * 3] * 2 if self.from_tensorflow else []
        x = blocks.standardised(pixels, *halves)
        x = self._unit(x, self.stem, 3, ("conv_stem", "bn1"), self.activation, stride=2)
        for stage_number, stage in enumerate(self.stages):
            for number, block in enumerate(stage):
                x = self._block(x, block, f"blocks.{stage_number}.{number}.")
        return self._unit(x, self.features, 1, self.head_names, self.activation)

    def _block(self, entry: Tensor, block: Block, prefix: str) -> Tensor:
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
            x = blocks.squeeze_and_excite(x, block.squeezed, f"{prefix}se", *gates)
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
        symmetric, epsilon = (False, 1e-3) if self.from_tensorflow else (True, 1e-5)
        x = blocks.convolution(x, filters, kernel, names[0], stride, symmetric=symmetric)
        return blocks.normalised(x, names[1], activation, epsilon)


def _repeated(
    width: int, rows: list[tuple[int, int, int, int, int]], *, fused: int = 0, squeeze: bool = True
) -> list[list[Block]]:
    """Stages from rows of (blocks, kernel, stride, expansion, filters). The first may be fused."""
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
