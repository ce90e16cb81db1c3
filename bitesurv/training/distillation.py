"""Distils a teacher into a small convolutional network, which is trained nearly whole."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.backbones import BACKBONES, NetworkFiles
from bitesurv.models.classifier import softmax
from bitesurv.models.network import squared
from bitesurv.training.examples import Example
from bitesurv.training.heads import (
    UNKNOWN,
    Features,
    balanced,
    emphasis,
    logistic,
    principal_axes,
    targets_of,
)
from bitesurv.training.loop import TrainingRun, adamw, seed_everything, steps_an_epoch, train_loop
from bitesurv.training.networks.keras_models import trainable_network
from bitesurv.training.networks.onnx_graph import save_network
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.splits import group_weights

_BATCH = 32
_RATE, _SCRATCH_RATE = 9e-4, 4e-3
# The teacher gives this share of each target. The rest is the label, which may be wrong.
_TEACHERS_SHARE = 0.5
_SPECIES_WEIGHT = 0.5
_HEADROOM = 1.25  # Photos are augmented this much larger, so that zooming in loses no detail.


def distil(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    teacher: Features,
    folder: Path,
    cache: Path,
) -> NetworkFiles:
    """Trains the named student network to imitate a teacher, and saves it in the folder.

    From a fresh augmentation, the student learns what the teacher makes of the plain photo. An
    epoch shows a photo once for each of its views, so a photo with more views weighs more.
    """
    features = teacher([plain_view(example) for example in examples])
    reduced = principal_axes(features, emphasis({str(recipe.teacher): features}))(features)
    labels, weights = targets_of(examples), group_weights(examples)
    targets = [
        reduced / reduced.std(),
        *(_soft_targets(reduced, t, weights, recipe) for t in labels),
    ]
    counts = [weights, *(weights * (each != UNKNOWN) for each in labels)]
    photo = np.repeat(np.arange(len(examples)), [len(recipe.views(e)) for e in examples])
    side = BACKBONES[name].side

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Any, Any]:
        shown = [examples[number] for number in photo[rows]]
        views = (recipe.augment(e, squared(e.pixels, round(_HEADROOM * side)), rng) for e in shown)
        pixels = np.array([squared(view, side) for view in views], np.float32)
        return pixels, [t[photo[rows]] for t in targets], [c[photo[rows]] for c in counts]

    seed_everything(recipe.seed)
    network = trainable_network(name, with_norms=True)
    student = _student(network, targets, recipe, steps_an_epoch(len(photo), _BATCH))
    digest = hashlib.sha256(b"".join(a.tobytes() for a in (features, photo, weights, *labels)))
    identity = digest.hexdigest(), recipe.imitation
    run = TrainingRun(student, len(photo), batch, recipe.epochs, recipe.seed, identity, _BATCH)
    train_loop(run, cache)
    return save_network(network, folder)


def _soft_targets(inputs: Floats, labels: Integers, weights: Floats, recipe: Recipe) -> Floats:
    """Returns each photo's label, mixed with the answer of a head on the teacher's features."""
    known, outputs = labels != UNKNOWN, labels.max() + 1
    evened = balanced(weights[known], labels[known], recipe.balance)
    head = logistic(inputs[known], labels[known], evened, outputs, recipe.penalty)
    return _TEACHERS_SHARE * softmax(head(inputs)) + (1 - _TEACHERS_SHARE) * np.eye(outputs)[labels]


def _student(
    network: keras.Model, targets: Sequence[Floats], recipe: Recipe, steps: int
) -> keras.Model:
    """Adds heads to the student network and compiles it for training.

    One head predicts the teacher's features, one the class, and one the species, if there are any.
    """
    features = layers.GlobalAveragePooling2D()(network.output)
    heads = [layers.Dense(each.shape[1], kernel_initializer="zeros") for each in targets]
    student = keras.Model(network.input, [head(features) for head in heads], name=network.name)
    on_labels = keras.losses.CategoricalCrossentropy(from_logits=True)
    rate = _RATE if BACKBONES[network.name].repository else _SCRATCH_RATE
    student.compile(
        adamw(rate, recipe.epochs * steps),
        [keras.losses.MeanSquaredError(), on_labels, on_labels][: len(heads)],
        loss_weights=[recipe.imitation, 1, _SPECIES_WEIGHT][: len(heads)],
    )
    return student
