"""Classifies photos: first with the gate, and then with the classifier for each one's subject.

The night and the API both use this module.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bitesurv.errors import IncompleteError
from bitesurv.models.classifier import Classifier, Scores, decide, species_probabilities
from bitesurv.models.gate import Frame, Gate, GateResult
from bitesurv.models.model_set import ModelSet
from bitesurv.models.networks.network import Device
from bitesurv.models.prediction import Prediction, Probabilities
from bitesurv.photos.framing import Pixels
from bitesurv.settings.night import ModelSettings

# A close-up with fewer pixels a side is never certain: the models saw few such, and are often wrong
# on them.
_LEAST_CLOSE_UP = 40


@dataclass(frozen=True)
class Predictor:
    """Runs a set of models on photos, on one device."""

    models: ModelSet
    device: Device

    def predict(self, photos: Sequence[Frame | Pixels]) -> list[Prediction]:
        """Returns the models' answer for each photo. `gate.frame` makes a decoded photo's frame."""
        gated = self.gate(photos)
        results = [self._from_gate(photo) for photo in gated]
        full = self.models.settings.full_ensemble
        for subject, model in self.models.classifiers.items():
            chosen = [number for number, photo in enumerate(gated) if photo.subject == subject]
            crops = [gated[number].crop for number in chosen]
            all_scores = model.predict(crops, self.device, full_ensemble=full)
            for number, scores in zip(chosen, all_scores, strict=True):
                if gated[number].box and max(gated[number].crop.pixels.shape) < _LEAST_CLOSE_UP:
                    scores = replace(scores, familiar=False)
                results[number] = _classified(results[number], model, scores)
            if subject == "skin" and (conditions := self.models.skin_conditions):
                all_scores = conditions.predict(crops, self.device)
                for number, scores in zip(chosen, all_scores, strict=True):
                    results[number] = _with_conditions(results[number], conditions, scores)
        return results

    @property
    def gate(self) -> Gate:
        """The first step, which gives each photo's subject and the crop to classify."""
        return Gate(self.models.gate, self.models.detector, self.models.settings, self.device)

    def _from_gate(self, photo: GateResult) -> Prediction:
        """Returns a prediction that holds only the gate's result, and no label yet."""
        gate = self.models.gate
        prediction = _probabilities(gate.description.name, gate, photo.scores)
        return Prediction(
            subject=photo.subject,
            label=None,
            species=None,
            confidence=None,
            certain=False,
            rule="gate",
            model=prediction.model,
            predictions=(prediction,),
            box=photo.box,
            insects=photo.insects,
        )


@lru_cache(maxsize=2)
def load_predictor(
    settings: ModelSettings, device: Device, version: str | None = None
) -> Predictor:
    """Returns a predictor for these settings, which is cached for the process.

    A worker passes the driver's `version`, and gets an error if its own models differ.
    """
    models = ModelSet.load(settings)
    if version not in (None, models.version):
        raise IncompleteError(
            "A worker's models differ from the driver's. Give every worker the same models."
        )
    return Predictor(models, replace(device, int8=settings.int8))


def _classified(gated: Prediction, model: Classifier, scores: Scores) -> Prediction:
    """Adds a classifier's label, species and probabilities to the gate's prediction."""
    description = model.description
    decision = decide(description, scores)
    name = description.name + (f"/{scores.stage}" if scores.stage else "")
    predictions = [*gated.predictions, _probabilities(name, model, scores)]
    if species := species_probabilities(description, scores, decision.label):
        species["any other"] = 1 - sum(species.values())
        predictions.append(Probabilities(f"{name}/species@{model.version}", species))
    return replace(
        gated,
        label=decision.label,
        species=decision.species,
        confidence=decision.confidence,
        certain=decision.certain,
        rule=decision.rule,
        model=f"{name}@{model.version}",
        predictions=tuple(predictions),
    )


def _with_conditions(result: Prediction, model: Classifier, scores: Scores) -> Prediction:
    """Adds the probabilities of skin conditions to a prediction, without changing its label."""
    conditions = _probabilities("skin_conditions", model, scores)
    return replace(result, predictions=(*result.predictions, conditions))


def _probabilities(name: str, model: Classifier, scores: Scores) -> Probabilities:
    """Pairs a model's class names with its scores, under the model's name and version."""
    probabilities = zip(model.description.classes, scores.classes.tolist(), strict=True)
    return Probabilities(f"{name}@{model.version}", dict(probabilities))
