"""Loads the models that the settings name, and checks that each has the right classes."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bitesurv.errors import InputError
from bitesurv.models.classifier import Classifier
from bitesurv.models.description import GATE_CLASSES, OnnxDescription, Stage, read_description
from bitesurv.models.detector import Detector
from bitesurv.models.ensemble import ADAPTED_ON, Ensemble
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.published import fetch
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Subject


def load_classifier(name_or_folder: str | Path) -> Classifier:
    """Loads a bundled model by its name, or an ensemble or ONNX classifier by its folder."""
    folder, description = read_description(name_or_folder)
    if isinstance(description, OnnxDescription):
        # This import is late because it brings in the slow `onnx`.
        from bitesurv.models.onnx_classifier import OnnxClassifier

        return OnnxClassifier.load(folder, description)
    return Ensemble.load(folder)


@dataclass(frozen=True)
class ModelSet:
    """All the models that a night or the server uses, with their settings."""

    gate: Classifier
    classifiers: dict[Subject, Classifier]
    skin_conditions: Classifier | None
    detector: Detector | None
    settings: ModelSettings

    @classmethod
    def load(
        cls, settings: ModelSettings, labels: Mapping[Subject, Sequence[str]] | None = None
    ) -> Self:
        """Loads the models. If `labels` is given, a classifier with any other class is refused."""
        gate = load_classifier(settings.gate)
        if gate.description.classes != GATE_CLASSES:
            raise InputError(f"models.gate needs the classes {', '.join(GATE_CLASSES)}, in order.")
        classifiers: dict[Subject, Classifier] = {
            "insect": load_classifier(settings.insect),
            "skin": load_classifier(settings.skin),
        }
        for subject, known in (labels or {}).items():
            if unknown := sorted(set(classifiers[subject].description.classes) - set(known)):
                raise InputError(
                    f"models.{subject} has classes that the tables don't know: "
                    f"{', '.join(unknown)}. They know {', '.join(known)}."
                )
        conditions = load_classifier(settings.skin_conditions) if settings.skin_conditions else None
        return cls(
            gate, classifiers, conditions, Detector() if settings.find_insects else None, settings
        )

    @property
    def by_task(self) -> dict[str, Classifier]:
        """Each model but the detector, by its task, such as "gate" or "insect"."""
        optional = {"skin_condition": self.skin_conditions} if self.skin_conditions else {}
        classifiers = {str(subject): model for subject, model in self.classifiers.items()}
        return {"gate": self.gate, **classifiers, **optional}

    @property
    def version(self) -> str:
        """A short digest that changes with any model, or any setting that changes an answer."""
        policy = self.settings.model_dump(exclude={"gate", "insect", "skin", "skin_conditions"})
        versions = {task: model.version for task, model in self.by_task.items()}
        if self.detector:
            versions["detector"] = self.detector.version
        return hashlib.sha256(json.dumps([versions, policy]).encode()).hexdigest()[:8]

    def fetch(self) -> None:
        """Downloads any published weights that are needed, so that no worker waits for them."""
        for model, stages in self._stages_asked():
            for checkpoint in model.downloads(stages):
                fetch(checkpoint)

    @property
    def networks(self) -> set[NetworkFiles]:
        """The ensembles' networks that a photo can reach under these settings."""
        return {
            each for model, stages in self._stages_asked() for each in model.networks_of(stages)
        }

    def _stages_asked(self) -> Iterator[tuple[Ensemble, tuple[Stage, ...]]]:
        """Yields each ensemble, with the stages that a photo can reach."""
        for task, model in self.by_task.items():
            if isinstance(model, Ensemble):
                full = self.settings.full_ensemble and task in self.classifiers
                yield model, model.stages_asked(full_ensemble=full)

    def summary(self) -> list[dict[str, object]]:
        """Returns the task, version, name, classes and measured results of each model in `by_task`,
        and how many photos it was adapted to."""
        return [
            {"task": task, "version": model.version, "adapted_on": _photos_adapted_on(model)}
            | model.description.model_dump(include={"name", "classes", "measured"})
            for task, model in self.by_task.items()
        ]


def _photos_adapted_on(model: Classifier) -> int:
    return len(model.arrays.get(ADAPTED_ON, ())) if isinstance(model, Ensemble) else 0
