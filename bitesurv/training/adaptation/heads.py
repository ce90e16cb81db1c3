"""Moves a model's heads toward new labels, without forgetting what they knew.

The networks stay as they are. A model keeps summaries of its training photos for its test of
novelty, and these are rehearsed: a head must go on answering them as it did. So a class that the
new labels lack is kept, and no training photo is needed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.classifier import softmax
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import Ensemble, NoveltyIndex
from bitesurv.training.heads.layers import Dense

# These three weigh against one labelled photo.
PENALTY = 1  # This is on the squared change of a head, over features with a total variance of 1.
REHEARSAL = 1000  # This is the weight of all the summaries together.
SHIFTED_REHEARSAL = 3  # This is that of a lacking class's summaries in the new photos' look.
FEWEST_PHOTOS = 5  # A class with fewer new labels counts as lacking.
MOST_STEPS = 60
MOST_NEW_SUMMARIES = 500
_BIAS_SCALE = np.float32(0.1)  # The bias is penalised like a feature that varies this much.


@dataclass(frozen=True)
class LabelledFeatures:
    """Labelled photos as each network's features, with the numbers of their classes and species."""

    features: Mapping[str, Floats]
    labels: Integers
    species: Integers

    def take(self, rows: NDArray[Any]) -> Self:
        features = {name: values[rows] for name, values in self.features.items()}
        return type(self)(features, self.labels[rows], self.species[rows])

    def joined(self, networks: Sequence[str]) -> Floats:
        return np.hstack([self.features[name] for name in networks])


def with_new_heads(model: Ensemble, photos: LabelledFeatures) -> Ensemble:
    """Returns the model with the heads of all its stages moved toward these photos' labels."""
    arrays = dict(model.arrays)
    for stage in model.description.stages:
        arrays |= _class_heads(model, stage, photos) | _species_head(model, stage, photos)
        if index := model.novelty_indexes.get(stage):
            references = _with_summaries(index, photos.joined(stage.networks))
            arrays[f"{stage.name}.familiar.references"] = references.astype(np.float16)
    return replace(model, arrays=arrays)


def _class_heads(model: Ensemble, stage: Stage, photos: LabelledFeatures) -> dict[str, Floats]:
    """Returns a stage's new heads for classes: its joint one, or one for each network."""
    new, old = photos.joined(stage.networks), _rehearsed_features(model, stage, photos)
    arrays: dict[str, Floats] = {}
    for name, columns in _heads_and_their_columns(stage, photos):
        head = Dense(*model.layer(name))
        moved = _moved(head, new[:, columns], photos.labels, old[:, columns])
        arrays |= moved.arrays(name)
    return arrays


def _heads_and_their_columns(stage: Stage, photos: LabelledFeatures) -> Iterator[tuple[str, slice]]:
    """Yields the name of each class head, and which of the stage's joined features it takes."""
    if stage.combination == "joint":
        yield f"{stage.name}.joint", slice(None)
        return
    start = 0
    for network in stage.networks:
        yield (
            f"{stage.name}.{network}",
            slice(start, start := start + photos.features[network].shape[1]),
        )


def _species_head(model: Ensemble, stage: Stage, photos: LabelledFeatures) -> dict[str, Floats]:
    """Returns a stage's new head for species, or nothing if no photo names one that it knows."""
    if not model.description.species:
        return {}
    name, parents = f"{stage.name}.species", [label for label, _ in model.description.species]
    kernel, bias = (array.copy() for array in model.layer(name))
    old = _rehearsed_features(model, stage, photos)
    for label in dict.fromkeys(parents):
        outputs = np.flatnonzero(np.equal(parents, label))
        named = photos.take(np.isin(photos.species, outputs))
        if len(named.labels):
            head = Dense(kernel[:, outputs], bias[outputs])
            targets = np.searchsorted(outputs, named.species)
            moved = _moved(head, named.joined(stage.networks), targets, old)
            kernel[:, outputs], bias[outputs] = moved.kernel, moved.bias
    return Dense(kernel, bias).arrays(name)


def _moved(head: Dense, new: Floats, targets: Integers, old: Floats) -> Dense:
    """Returns the head that fits the new photos, and still answers the `old` features as before."""
    answers = softmax(head(old))
    shifted, rows, shares = _in_the_new_look(new, targets, old, answers)
    wanted = np.vstack([np.eye(len(head.bias))[targets], answers, answers[rows]])
    rehearsed = np.full(len(old), REHEARSAL / max(len(old), 1))
    weight = np.concatenate([np.ones(len(new)), rehearsed, SHIFTED_REHEARSAL * shares])[:, None]
    features = np.vstack([new, old, shifted]).astype(np.float32)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = 1 / np.maximum(spread, 0.1 * spread.mean() + 1e-6) / np.float32(len(mean) ** 0.5)
    inputs, before = (features - mean) * scale, head(features)
    # Labels of few classes say little about what tells classes apart, so they move a head less.
    penalty = PENALTY / max((np.bincount(targets) >= FEWEST_PHOTOS).sum(), 1)

    def as_layer(values: Floats) -> Dense:
        values = values.reshape(-1, before.shape[1]).astype(np.float32)
        return Dense(values[1:], values[0] * _BIAS_SCALE)

    def loss(values: Floats) -> tuple[float, Floats]:
        """Returns the cross-entropy with the penalty, and its gradient."""
        answers = softmax(before.astype(float) + as_layer(values)(inputs))
        errors = (weight * (answers - wanted)).astype(np.float32)
        gradient = np.vstack([_BIAS_SCALE * errors.sum(axis=0), inputs.T @ errors]).ravel()
        entropy = -(weight * wanted * np.log(answers + 1e-30)).sum()
        return entropy + penalty * values @ values / 2, gradient + penalty * values

    start = np.zeros((len(mean) + 1) * before.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_STEPS})
    change = as_layer(found.x)
    kernel = scale[:, None] * change.kernel
    return Dense(head.kernel + kernel, head.bias + change.bias - mean @ kernel)


def _in_the_new_look(
    new: Floats, targets: Integers, old: Floats, answers: Floats
) -> tuple[Floats, Integers, Floats]:
    """Returns the old features of the classes that the labels lack, as the new photos would show
    them. Also returns their rows in `old`, and each one's share of its class.

    Otherwise the head would learn that nothing with the new photos' look is of those classes. The
    look is how the other classes have moved, and one class alone can't tell it.
    """
    labels, classes = answers.argmax(axis=1), answers.shape[1]
    sizes = np.bincount(labels, minlength=classes)
    is_common = (np.bincount(targets, minlength=classes) >= FEWEST_PHOTOS) & (sizes > 0)
    moves = [
        new[targets == label].mean(axis=0) - old[labels == label].mean(axis=0)
        for label in np.flatnonzero(is_common)
    ]
    rows = np.flatnonzero(~is_common[labels] & (len(moves) > 1))
    return old[rows] + np.sum(moves, axis=0) / max(len(moves), 1), rows, 1 / sizes[labels[rows]]


def _rehearsed_features(model: Ensemble, stage: Stage, photos: LabelledFeatures) -> Floats:
    """Returns features that are rebuilt from the summaries of the model's training photos."""
    if not (index := model.novelty_indexes.get(stage)):
        return photos.joined(stage.networks)[:0]
    return np.asarray(index.mean + index.references @ index.axes.T / index.scale)


def _with_summaries(index: NoveltyIndex, features: Floats) -> Floats:
    """Returns the index's summaries with those of new photos, so that their like is familiar, and
    is rehearsed in its turn."""
    some = features[:: 1 + len(features) // MOST_NEW_SUMMARIES]
    return np.vstack([index.references, (some - index.mean) * index.scale @ index.axes])
