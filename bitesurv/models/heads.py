"""From networks' features to calibrated probabilities. The heads are small enough for NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.description import Stage
from bitesurv.models.folder import Model
from bitesurv.models.novelty import Familiar


@dataclass(frozen=True, slots=True)
class Scores:
    """What one stage makes of one photo."""

    stage: Stage
    classes: Floats
    species: Floats
    """Each output of the species head, given its class."""
    novelty: float

    @property
    def familiar(self) -> bool:
        return self.stage.max_novelty is None or self.novelty <= self.stage.max_novelty


def softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))


def score(model: Model, stage: Stage, features: Mapping[str, Floats]) -> list[Scores]:
    """`features` has a row for each photo, under each network's name."""
    by_network = [features[network] for network in stage.networks]
    joined = np.hstack(by_network)
    classes = softmax(class_logits(model, stage, by_network) / stage.temperature)
    species: Floats = np.empty((len(joined), 0))
    if model.description.species:
        logits = dense(model, f"{stage.name}.species", joined) / stage.species_temperature
        species = within_classes(logits, [label for label, _ in model.description.species])
    distances = _novelty(model, stage, joined)
    return [Scores(stage, *row) for row in zip(classes, species, distances.tolist(), strict=True)]


def dense(model: Model, name: str, inputs: Floats) -> Floats:
    # In float64, so that how photos were batched does not show in the float32 that is stored.
    kernel, bias = model.arrays[f"{name}.kernel"], model.arrays[f"{name}.bias"]
    return np.asarray(inputs.astype(np.float64) @ kernel + bias)


def class_logits(model: Model, stage: Stage, by_network: list[Floats]) -> Floats:
    if stage.combination == "joint":
        return dense(model, f"{stage.name}.joint", np.hstack(by_network))
    members = [
        softmax(dense(model, f"{stage.name}.{network}", features))
        for network, features in zip(stage.networks, by_network, strict=True)
    ]
    if stage.combination == "average":
        return np.asarray(np.log(np.mean(members, axis=0) + 1e-9))
    hidden = dense(model, f"{stage.name}.hidden", np.hstack(members)).clip(0)
    return dense(model, f"{stage.name}.output", hidden)


def within_classes(logits: Floats, classes: list[str]) -> Floats:
    """A softmax over each class's own species."""
    probabilities = np.empty_like(logits)
    for label in set(classes):
        columns = np.equal(classes, label)
        probabilities[:, columns] = softmax(logits[:, columns])
    return probabilities


def _novelty(model: Model, stage: Stage, joined: Floats) -> Floats:
    if stage.max_novelty is None:
        return np.zeros(len(joined))
    arrays = (model.arrays[f"{stage.name}.familiar.{field.name}"] for field in fields(Familiar))
    return Familiar(*arrays).novelty(joined)
