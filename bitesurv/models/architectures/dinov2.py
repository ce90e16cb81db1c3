"""DINOv2-Small, a vision transformer."""

from typing import Any

from keras import layers, ops

from bitesurv.models.architectures.blocks import Tensor, standardised

WIDTH, HEADS, DEPTH, PATCH = 384, 6, 12, 14
FROZEN_DEPTH = 9


class PatchTokens(layers.Layer):  # type: ignore[misc]
    """A grid of patches as a sequence behind the class token, each with its position added."""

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
    """The patches as a grid again, each with the class token beside it."""

    def call(self, tokens: Tensor) -> Tensor:
        count = tokens.shape[1] - 1
        side = round(count**0.5)
        paired = ops.concatenate([ops.tile(tokens[:, :1], (1, count, 1)), tokens[:, 1:]], axis=-1)
        return ops.reshape(paired, (-1, side, side, 2 * WIDTH))


def dinov2_small(pixels: Tensor, early: tuple[int, ...] = (FROZEN_DEPTH,)) -> Tensor:
    """Read after `early` blocks too, which keep what the last one has abstracted away."""
    embed = layers.Conv2D(WIDTH, PATCH, PATCH, name="embeddings.patch_embeddings.projection")
    x = PatchTokens(name="embeddings")(embed(standardised(pixels)))
    grids = []
    for depth in range(1, DEPTH + 1):
        x = _block(x, f"encoder.layer.{depth - 1}")
        if depth in (*early, DEPTH):
            grids.append(TokenGrid()(_normalised(x, f"layernorm.{depth}")))
    return layers.Concatenate()(grids)


def top_blocks(tokens: Tensor) -> Tensor:
    """Those that fine-tuning changes, for any number of tokens."""
    for depth in range(FROZEN_DEPTH, DEPTH):
        tokens = _block(tokens, f"encoder.layer.{depth}")
    return _normalised(tokens, f"layernorm.{DEPTH}")


def _block(x: Tensor, name: str) -> Tensor:
    y = _normalised(x, f"{name}.norm1")
    parts = ("query", "key", "value")
    y = Attention()([layers.Dense(WIDTH, name=f"{name}.attention.attention.{p}")(y) for p in parts])
    x = layers.Add()([x, layers.Dense(WIDTH, name=f"{name}.attention.output.dense")(y)])
    y = layers.Dense(4 * WIDTH, name=f"{name}.mlp.fc1")(_normalised(x, f"{name}.norm2"))
    y = layers.Dense(WIDTH, name=f"{name}.mlp.fc2")(layers.Activation("gelu")(y))
    return layers.Add()([x, y])


def _normalised(x: Tensor, name: str) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-6, name=name)(x)
