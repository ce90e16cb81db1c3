"""Defines what every classifier provides, and the rules that turn probabilities into an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.description import Description, EnsembleDescription
from bitesurv.models.networks.network import Crop, Device
from bitesurv.photos.hashes import Hashes


@dataclass(frozen=True, slots=True)
class Scores:
    """A classifier's calibrated probabilities for one crop."""

    classes: Floats
    species: Floats = field(default_factory=lambda: np.empty(0))
    """The probability of each output of the species head, given its class."""
    familiar: bool = True
    """False if the crop is too unlike the training photos to trust the probabilities."""
    stage: str = ""
    """Which stage gave them, if the classifier is a cascade."""


class Classifier(Protocol):
    """A model that gives crops' probabilities. `Ensemble` and `OnnxClassifier` implement it."""

    @property
    def description(self) -> Description: ...

    @property
    def version(self) -> str:
        """A digest of everything that decides the answers."""

    @property
    def seen_photos(self) -> list[Hashes]:
        """Perceptual hashes of the photos that it is known to be fitted on."""

    def predict(
        self, crops: Sequence[Crop], device: Device, *, full_ensemble: bool = False
    ) -> list[Scores]:
        """Scores each crop. With `full_ensemble`, a cascade goes straight to its last stage."""


@dataclass(frozen=True, slots=True)
class PolicyAnswer:
    """The answer for one crop: a species, a label alone, or an uncertain best guess."""

    label: str
    species: str | None
    confidence: float
    certain: bool
    rule: str
    """The name of the rule in `decide` that gave this answer."""


def decide(model: Description, scores: Scores) -> PolicyAnswer:
    """Picks the likeliest label, and decides whether it is certain and has a species."""
    best = int(scores.classes.argmax())
    label, confidence = model.classes[best], round(float(scores.classes[best]), 6)
    if not scores.familiar:
        return PolicyAnswer(label, None, confidence, False, "unlike_training_photos")
    if confidence < model.thresholds.certain_from:
        return PolicyAnswer(label, None, confidence, False, "low_confidence")
    for name, probability in species_probabilities(model, scores, label).items():
        if probability >= model.thresholds.species_from:
            return PolicyAnswer(label, name, confidence, True, "species")
    return PolicyAnswer(label, None, confidence, True, "confident")


def is_final(model: EnsembleDescription, scores: Scores) -> bool:
    """Says whether a cascade can stop at the stage that gave these scores."""
    stage = model.stage_named(scores.stage)
    if stage == model.stages[-1]:
        return True
    decision = decide(model, scores)
    if stage.may_give_up:
        return decision.confidence * scores.familiar >= stage.final_from
    complete = decision.species or not species_probabilities(model, scores, decision.label)
    return decision.certain and bool(complete) and decision.confidence >= stage.final_from


def species_probabilities(model: Description, scores: Scores, label: str) -> dict[str, float]:
    """Returns the overall probability of each named species that belongs to this label."""
    of_class = scores.classes[model.classes.index(label)]
    return {
        name: float(of_class * given_class)
        for (parent, name), given_class in zip(model.species, scores.species, strict=True)
        if parent == label and name
    }


def softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))
