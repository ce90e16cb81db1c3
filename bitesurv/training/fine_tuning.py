"""Training a convolutional network itself, in Keras, on fresh augmentations of the photos.

A published network goes through two phases: a head is fitted on its frozen features, then its top
blocks are trained with that head, at a low rate and with batch normalisation frozen.
"""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from bitesurv.models.architectures.build import build_network
from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.catalogue import BACKBONES
from bitesurv.models.network import squared
from bitesurv.models.network_files import NetworkFiles
from bitesurv.training.augmentation import augmented
from bitesurv.training.epochs import Course, follow, seed_everything, steps_an_epoch
from bitesurv.training.examples import Example
from bitesurv.training.feature_cache import FeatureCaches
from bitesurv.training.linear import logistic, principal_axes
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.saving import save_network
from bitesurv.training.splits import group_weights

_TUNING_RATE, _SCRATCH_RATE = 1e-4, 2e-3


def fine_tune(
    name: str, recipe: Recipe, examples: Sequence[Example], folder: Path, caches: FeatureCaches
) -> NetworkFiles:
    classes = sorted({example.label for example in examples})
    labels = np.array([classes.index(example.label) for example in examples])
    weights, side = group_weights(examples), BACKBONES[name].side
    network, classifier = _prepared(name, recipe, examples, labels, len(classes), caches)

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Integers, Floats]:
        pixels = [squared(augmented(examples[row].pixels, rng), side) for row in rows]
        return np.array(pixels, np.float32), labels[rows], weights[rows]

    photos = [(example.sha256, example.label, example.group) for example in examples]
    course = Course(classifier, len(examples), batch, recipe.epochs, recipe.seed, photos)
    follow(course, caches.folder)
    return save_network(network, folder)


def _prepared(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    labels: Integers,
    classes: int,
    caches: FeatureCaches,
) -> tuple[keras.Model, keras.Model]:
    seed_everything(recipe.seed)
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
    steps = recipe.epochs * steps_an_epoch(len(examples))
    classifier.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    return network, classifier
