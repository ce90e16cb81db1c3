"""The gate, then the classifier of the photo's subject. The night and the API both use this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bitesurv.errors import IncompleteError
from bitesurv.models.folder import Model
from bitesurv.models.gate import Gate, Gated
from bitesurv.models.heads import Scores
from bitesurv.models.lineup import Lineup
from bitesurv.models.network import Device
from bitesurv.models.policy import decide, species_probabilities
from bitesurv.models.sight import consult
from bitesurv.photos.framing import without_bars
from bitesurv.records.labels import Subject
from bitesurv.records.opinion import Opinion, Prediction
from bitesurv.records.photo import Pixels
from bitesurv.settings.models import ModelSettings


@dataclass(frozen=True)
class Judge:
    lineup: Lineup
    device: Device

    def opinions(self, photos: Sequence[Pixels]) -> list[Opinion]:
        gated = self.gate(photos)
        opinions = [self._gate_opinion(photo) for photo in gated]
        stages = slice(-1 if self.lineup.settings.full_ensemble else 0, None)
        for subject, model in self.lineup.classifiers.items():
            chosen = [number for number, photo in enumerate(gated) if photo.subject == subject]
            sights = [gated[number].sight for number in chosen]
            all_scores = consult(model, sights, self.device, stages)
            for number, scores in zip(chosen, all_scores, strict=True):
                opinions[number] = _classified(opinions[number], subject, model, scores)
            if subject == "skin" and (conditions := self.lineup.skin_conditions):
                all_scores = consult(conditions, sights, self.device)
                for number, scores in zip(chosen, all_scores, strict=True):
                    opinions[number] = _with_conditions(opinions[number], conditions, scores)
        return opinions

    def gate(self, photos: Sequence[Pixels]) -> list[Gated]:
        gate = Gate(self.lineup.gate, self.lineup.settings, self.device)
        return gate([without_bars(pixels) for pixels in photos])

    def _gate_opinion(self, photo: Gated) -> Opinion:
        gate = self.lineup.gate
        prediction = _prediction(gate.description.name, gate, photo.scores)
        return Opinion(
            subject=photo.subject,
            label=None,
            species=None,
            confidence=None,
            certain=False,
            rule="gate",
            model=prediction.model,
            predictions=(prediction,),
        )


@lru_cache(maxsize=2)
def load_judge(settings: ModelSettings, device: Device, version: str | None = None) -> Judge:
    """Once a process. A worker is given the `version` that the driver saw, and must agree."""
    lineup = Lineup.load(settings)
    if version not in (None, lineup.version):
        raise IncompleteError("A worker has other models than the driver. Give all the same.")
    return Judge(lineup, replace(device, int8=settings.int8))


def _classified(gated: Opinion, subject: Subject, model: Model, scores: Scores) -> Opinion:
    description = model.description
    decision = decide(description, scores)
    name = description.name + (f"/{scores.stage.name}" if len(description.stages) > 1 else "")
    predictions = [*gated.predictions, _prediction(name, model, scores)]
    if species := species_probabilities(description, scores, decision.label):
        species["any other"] = 1 - sum(species.values())
        predictions.append(Prediction(f"{name}/species@{model.version}", species))
    return Opinion(
        subject=subject,
        label=decision.label,
        species=decision.species,
        confidence=decision.confidence,
        certain=decision.certain,
        rule=decision.rule,
        model=f"{name}@{model.version}",
        predictions=tuple(predictions),
    )


def _with_conditions(opinion: Opinion, model: Model, scores: Scores) -> Opinion:
    conditions = _prediction("skin_conditions", model, scores)
    return replace(opinion, predictions=(*opinion.predictions, conditions))


def _prediction(name: str, model: Model, scores: Scores) -> Prediction:
    probabilities = zip(model.description.classes, scores.classes.tolist(), strict=True)
    return Prediction(f"{name}@{model.version}", dict(probabilities))
