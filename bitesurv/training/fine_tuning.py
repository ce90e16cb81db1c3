"""Training a network itself, in Keras. It resumes from its last finished epoch.

A published network goes through two phases: a head is fitted on its frozen features, then its top
blocks are trained with that head, at a low rate and with batch normalisation frozen.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from rich.console import Console
from rich.progress import track

from bitesurv.models.architectures.build import build_network
from bitesurv.models.arrays import Integers
from bitesurv.models.catalogue import BACKBONES
from bitesurv.models.network import squared
from bitesurv.models.network_files import NetworkFiles
from bitesurv.training.augmentation import augmented
from bitesurv.training.examples import Example
from bitesurv.training.feature_cache import FeatureCaches
from bitesurv.training.linear import logistic, principal_axes
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.saving import save_network
from bitesurv.training.splits import group_weights

_BATCH = 16
_TUNING_RATE, _SCRATCH_RATE = 1e-4, 2e-3


def fine_tune(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    folds: Integers,
    folder: Path,
    caches: FeatureCaches,
) -> NetworkFiles:
    """Fold 0 is left out, for the stacking and calibration that follow."""
    classes = sorted({example.label for example in examples})
    learnt = [example for example, fold in zip(examples, folds, strict=True) if fold]
    labels = np.array([classes.index(example.label) for example in learnt])
    network, classifier = _prepared(name, recipe, learnt, labels, len(classes), caches)

    run = [name, recipe.epochs, recipe.seed, [(e.sha256, e.label, e.group) for e in learnt]]
    checkpoints = (
        caches.folder / "checkpoints" / hashlib.sha256(repr(run).encode()).hexdigest()[:16]
    )
    checkpoints.mkdir(parents=True, exist_ok=True)
    finished = sorted(checkpoints.glob("epoch-*.weights.h5"))
    if finished:
        classifier.load_weights(finished[-1])
    for epoch in range(int(finished[-1].name[6:10]) if finished else 0, recipe.epochs):
        _train_epoch(classifier, learnt, labels, recipe, epoch)
        classifier.save_weights(checkpoints / "writing.weights.h5")
        (checkpoints / "writing.weights.h5").replace(
            checkpoints / f"epoch-{epoch + 1:04}.weights.h5"
        )
        (checkpoints / f"epoch-{epoch:04}.weights.h5").unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    return save_network(network, folder / f"{name}.safetensors")


def _prepared(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    labels: Integers,
    classes: int,
    caches: FeatureCaches,
) -> tuple[keras.Model, keras.Model]:
    keras.utils.set_random_seed(recipe.seed)
    tf.config.experimental.enable_op_determinism()
    backbone, published = BACKBONES[name], NetworkFiles(name)
    network = build_network(name, published.weights() if backbone.repository else None)
    head = keras.layers.Dense(classes, name="head")
    logits = head(keras.layers.GlobalAveragePooling2D()(network.output))
    classifier = keras.Model(network.input, logits, name=name)
    if backbone.repository:
        features = caches[published].features([plain_view(example) for example in examples])
        axes, weights = principal_axes(features), group_weights(examples)
        first = axes.then(logistic(axes(features), labels, weights, classes, recipe.penalty))
        head.set_weights([first.kernel, first.bias])
        top = network.layers.index(network.get_layer(backbone.top))
        for position, layer in enumerate(network.layers):
            is_norm = isinstance(layer, keras.layers.BatchNormalization)
            layer.trainable = position >= top and not is_norm
    rate = _TUNING_RATE if backbone.repository else _SCRATCH_RATE
    steps = recipe.epochs * -(-len(examples) // _BATCH)
    classifier.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    classifier.optimizer.build(classifier.trainable_variables)  # so that a checkpoint restores it
    return network, classifier


def _train_epoch(
    classifier: keras.Model,
    examples: Sequence[Example],
    labels: Integers,
    recipe: Recipe,
    epoch: int,
) -> None:
    rng = np.random.default_rng([recipe.seed, epoch])
    order = np.resize(rng.permutation(len(examples)), (-(-len(examples) // _BATCH), _BATCH))
    weights, side = group_weights(examples), classifier.input_shape[1]
    title = f"{classifier.name}, epoch {epoch + 1} of {recipe.epochs}"
    for batch in track(order, title, console=Console(stderr=True)):
        pixels = [squared(augmented(examples[number].pixels, rng), side) for number in batch]
        classifier.train_on_batch(np.array(pixels, np.float32), labels[batch], weights[batch])
