"""Fine-tunes the top blocks of a convolutional network, or of DINOv2, on labelled photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.networks.backbones import BACKBONES, NetworkFiles
from bitesurv.models.networks.graphs import load_graph
from bitesurv.models.networks.network import squared
from bitesurv.models.networks.published import published_weights
from bitesurv.training.augmentations import augmented
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches, TokenCache
from bitesurv.training.heads.layers import Dense, logistic, principal_axes
from bitesurv.training.heads.rows import UNKNOWN, targets_of
from bitesurv.training.loop import (
    TrainingRun,
    one_cycle,
    seed_everything,
    steps_an_epoch,
    train_loop,
)
from bitesurv.training.networks.keras_models import (
    dense_with_weights,
    named_variables,
    trainable_network,
)
from bitesurv.training.networks.onnx_graph import save_network, save_weights, weights_of
from bitesurv.training.networks.transformers import DINOV2_PATCH, DINOV2_WIDTH, dinov2_top_blocks
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.splits import group_weights

_TUNING_RATE, _SCRATCH_RATE = 1e-4, 2e-3


def fine_tune(
    name: str, recipe: Recipe, examples: Sequence[Example], folder: Path, caches: FeatureCaches
) -> NetworkFiles:
    """Trains a convolutional network on fresh augmentations of the photos.

    A published network first gets a head fitted on its frozen features. Its top blocks are then
    trained with that head, at a low rate and with batch normalisation frozen.
    """
    classes = sorted({example.label for example in examples})
    labels = np.array([classes.index(example.label) for example in examples])
    weights, side = group_weights(examples), BACKBONES[name].side
    network, classifier = _network_and_classifier(
        name, recipe, examples, labels, len(classes), caches
    )

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Integers, Floats]:
        pixels = [squared(augmented(examples[row].pixels, rng), side) for row in rows]
        return np.array(pixels, np.float32), labels[rows], weights[rows]

    photos = [(example.sha256, example.label, example.group) for example in examples]
    run = TrainingRun(classifier, len(examples), batch, recipe.epochs, recipe.seed, photos)
    train_loop(run, caches.folder)
    return save_network(network, folder)


def _network_and_classifier(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    labels: Integers,
    classes: int,
    caches: FeatureCaches,
) -> tuple[keras.Model, keras.Model]:
    """Returns the network to fine-tune, and a compiled classifier that adds a head to it."""
    seed_everything(recipe.seed)
    backbone, published = BACKBONES[name], NetworkFiles(name)
    network = trainable_network(name, with_norms=False)
    head = keras.layers.Dense(classes, name="head")
    logits = head(keras.layers.GlobalAveragePooling2D()(network.output))
    classifier = keras.Model(network.input, logits, name=name)
    if backbone.checkpoint:
        features = caches[published].features([plain_view(example) for example in examples])
        axes, weights = principal_axes(features), group_weights(examples)
        first = axes.then(logistic(axes(features), labels, weights, classes, recipe.penalty))
        head.set_weights([first.kernel, first.bias])
    rate = _TUNING_RATE if backbone.checkpoint else _SCRATCH_RATE
    steps = recipe.epochs * steps_an_epoch(len(examples))
    classifier.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    return network, classifier


_RATE = 5e-5
_SHARE_OF_PATCHES = 0.44
_SMOOTHING = 0.05
_SPECIES_WEIGHT = 0.5  # Without this loss, the features that tell species apart are lost.


def tune_top_blocks(
    name: str, recipe: Recipe, examples: Sequence[Example], folder: Path, cache: TokenCache
) -> NetworkFiles:
    """Fine-tunes DINOv2's top blocks on cached tokens, starting from heads on frozen features.

    Each step shows a view's class token and a random few of its patches, which is quicker and
    never looks the same twice. Every view counts alike, so a photo with more views weighs more.
    """
    seed_everything(recipe.seed)
    photo, views = zip(
        *[(n, v) for n, e in enumerate(examples) for v in recipe.views(e)], strict=True
    )
    published, targets, weights = NetworkFiles(name), targets_of(examples), group_weights(examples)
    patches = (published.side // DINOV2_PATCH) ** 2
    shown = round(_SHARE_OF_PATCHES * patches)

    frozen = cache.features(published, [plain_view(example) for example in examples])
    heads = [_first_head(frozen[:, -2 * DINOV2_WIDTH :], t, weights, recipe) for t in targets]
    top = _top_blocks(name, 1 + shown)
    classifier = _classifier(top, heads, recipe.epochs * steps_an_epoch(len(views)))

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Any, Any]:
        chosen = (np.append(0, 1 + rng.permutation(patches)[:shown]) for _ in rows)
        tokens = [cache.tokens(views[row])[some] for row, some in zip(rows, chosen, strict=True)]
        photos = np.take(photo, rows)
        one_hot = tuple(np.eye(each.max() + 1)[each[photos]] for each in targets)
        return (
            np.array(tokens),
            one_hot,
            tuple(weights[photos] * (t[photos] != UNKNOWN) for t in targets),
        )

    identity = name, [view.key for view in views], [each.tolist() for each in (*targets, weights)]
    train_loop(
        TrainingRun(classifier, len(views), batch, recipe.epochs, recipe.seed, identity), cache.root
    )
    tuned = published_weights(name) | weights_of(top)
    return save_weights(name, load_graph(published), tuned, folder)


def _first_head(features: Floats, targets: Integers, weights: Floats, recipe: Recipe) -> Dense:
    """Fits the head that fine-tuning starts from, on the published network's features."""
    known, axes = targets != UNKNOWN, principal_axes(features, np.repeat([1, 0.5], DINOV2_WIDTH))
    inputs, outputs = axes(features[known]), targets.max() + 1
    return axes.then(logistic(inputs, targets[known], weights[known], outputs, 4 * recipe.penalty))


def _top_blocks(name: str, tokens: int) -> keras.Model:
    """Builds DINOv2's top blocks in Keras for this many tokens, with their published weights."""
    inputs = keras.Input((tokens, DINOV2_WIDTH))
    top, weights = keras.Model(inputs, dinov2_top_blocks(inputs)), published_weights(name)
    for key, variable in named_variables(top).items():
        variable.assign(weights[key])
    return top


def _classifier(top: keras.Model, heads: Sequence[Dense], steps: int) -> keras.Model:
    """Adds the heads to DINOv2's top blocks, and compiles the result for training."""
    features = ops.concatenate([top.output[:, 0], ops.mean(top.output[:, 1:], axis=1)], axis=1)
    outputs = [dense_with_weights(features, head.kernel, head.bias) for head in heads]
    classifier = keras.Model(top.input, tuple(outputs), name="dinov2")
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=_SMOOTHING)
    classifier.compile(
        keras.optimizers.Adam(one_cycle(_RATE, steps), global_clipnorm=1),
        [loss] * len(heads),
        loss_weights=[1, _SPECIES_WEIGHT][: len(heads)],
    )
    return classifier
