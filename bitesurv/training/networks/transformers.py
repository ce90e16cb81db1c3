"""Defines the vision transformers: DINOv2-Small, and the image half of SigLIP 2.

Like the convolutional networks, each takes RGB pixels from 0 to 255 and gives a feature map.
"""

from typing import Any

from keras import activations, layers, ops

from bitesurv.training.networks.convnets import Tensor, standardised

HEAD_WIDTH, DEPTH = 64, 12
DINOV2_WIDTH, DINOV2_PATCH, FROZEN_DEPTH = 384, 14, 9
_SIGLIP2_WIDTH, _SIGLIP2_PATCH = 768, 16


class PatchTokens(layers.Layer):  # type: ignore[misc]
    """A layer that lines a grid of patches up behind any class token, and adds their positions."""

    def __init__(self, class_tokens: int, **options: Any) -> None:
        super().__init__(**options)
        self.class_tokens = class_tokens

    def build(self, shape: tuple[int, ...]) -> None:
        tokens = self.class_tokens + shape[1] * shape[2]
        self.positions = self.add_weight((1, tokens, shape[3]), name="positions")

    def call(self, grid: Tensor) -> Tensor:
        patches = ops.reshape(grid, (-1, grid.shape[1] * grid.shape[2], grid.shape[3]))
        # The class token is a constant, so it is kept as the position of an empty first token.
        return ops.pad(patches, ((0, 0), (self.class_tokens, 0), (0, 0))) + self.positions


class Probe(layers.Layer):  # type: ignore[misc]
    """A layer that gives each photo the same learnt token, which then attends to its patches."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.probe = self.add_weight((1, 1, shape[-1]), name="probe")

    def call(self, tokens: Tensor) -> Tensor:
        return ops.zeros_like(tokens[:, :1]) + self.probe


class Attention(layers.Layer):  # type: ignore[misc]
    """Scaled dot-product attention of projected queries, keys and values."""

    def call(self, projections: list[Any]) -> Tensor:
        _, tokens, width = projections[0].shape
        query, key, value = (
            ops.swapaxes(ops.reshape(x, (-1, x.shape[1], width // HEAD_WIDTH, HEAD_WIDTH)), 1, 2)
            for x in projections
        )
        scores = ops.matmul(query, ops.swapaxes(key, 2, 3)) * HEAD_WIDTH**-0.5
        mixed = ops.matmul(ops.softmax(scores), value)
        return ops.reshape(ops.swapaxes(mixed, 1, 2), (-1, tokens, width))


class TokenGrid(layers.Layer):  # type: ignore[misc]
    """A layer that turns tokens back into a grid of patches, each joined with the first token."""

    def call(self, tokens: Tensor) -> Tensor:
        count = tokens.shape[1] - 1
        side = round(count**0.5)
        paired = ops.concatenate([ops.tile(tokens[:, :1], (1, count, 1)), tokens[:, 1:]], axis=-1)
        return ops.reshape(paired, (-1, side, side, paired.shape[-1]))


def dinov2_small(pixels: Tensor, early: tuple[int, ...] = (FROZEN_DEPTH,)) -> Tensor:
    """Builds DINOv2-Small, and returns its feature map.

    The map also holds the output of the `early` blocks, which keep details that the last one loses.
    """
    name = "embeddings.patch_embeddings.projection"
    embed = layers.Conv2D(DINOV2_WIDTH, DINOV2_PATCH, DINOV2_PATCH, name=name)
    x = PatchTokens(1, name="embeddings")(embed(standardised(pixels)))
    grids = []
    for depth in range(1, DEPTH + 1):
        x = _dinov2_block(x, f"encoder.layer.{depth - 1}")
        if depth in (*early, DEPTH):
            grids.append(TokenGrid()(_layer_norm(x, f"layernorm.{depth}")))
    return layers.Concatenate()(grids)


def dinov2_top_blocks(tokens: Tensor) -> Tensor:
    """Applies the last blocks of DINOv2, which fine-tuning changes, to any number of tokens."""
    for depth in range(FROZEN_DEPTH, DEPTH):
        tokens = _dinov2_block(tokens, f"encoder.layer.{depth}")
    return _layer_norm(tokens, f"layernorm.{DEPTH}")


def _dinov2_block(x: Tensor, name: str) -> Tensor:
    """Applies one transformer block: attention and then two dense layers, each with a shortcut."""
    y = _layer_norm(x, f"{name}.norm1")
    parts = ("attention.query", "attention.key", "attention.value", "output.dense")
    x = layers.Add()([x, _attention(y, y, [f"{name}.attention.{part}" for part in parts])])
    return _with_mlp(x, f"{name}.norm2", f"{name}.mlp", "gelu")


def siglip2_base(pixels: Tensor) -> Tensor:
    """Builds SigLIP 2's image encoder, whose map joins its pooled output with each patch."""
    name = "embeddings.patch_embedding"
    embed = layers.Conv2D(_SIGLIP2_WIDTH, _SIGLIP2_PATCH, _SIGLIP2_PATCH, name=name)
    x = PatchTokens(0, name="embeddings")(embed(standardised(pixels, (0.5,) * 3, (0.5,) * 3)))
    parts = ("q_proj", "k_proj", "v_proj", "out_proj")
    for block in (f"encoder.layers.{depth}" for depth in range(DEPTH)):
        y = _layer_norm(x, f"{block}.layer_norm1")
        x = layers.Add()([x, _attention(y, y, [f"{block}.self_attn.{part}" for part in parts])])
        x = _with_mlp(x, f"{block}.layer_norm2", f"{block}.mlp", tanh_gelu)
    x = _layer_norm(x, "post_layernorm")
    pooled = _attention(Probe(name="head")(x), x, [f"head.attention.{part}" for part in parts])
    pooled = _with_mlp(pooled, "head.layernorm", "head.mlp", tanh_gelu)
    return TokenGrid()(layers.Concatenate(axis=1)([pooled, x]))


def tanh_gelu(x: Tensor) -> Tensor:
    return activations.gelu(x, approximate=True)


def _attention(queries: Tensor, tokens: Tensor, names: list[str]) -> Tensor:
    """Lets the queries attend to the tokens. The names are those of the four projections."""
    query, key, value, output = (layers.Dense(tokens.shape[-1], name=name) for name in names)
    return output(Attention()([query(queries), key(tokens), value(tokens)]))


def _with_mlp(x: Tensor, norm: str, name: str, activation: Any) -> Tensor:
    """Adds the output of two dense layers to their input."""
    y = layers.Dense(4 * x.shape[-1], name=f"{name}.fc1")(_layer_norm(x, norm))
    y = layers.Dense(x.shape[-1], name=f"{name}.fc2")(layers.Activation(activation)(y))
    return layers.Add()([x, y])


def _layer_norm(x: Tensor, name: str) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-6, name=name)(x)
