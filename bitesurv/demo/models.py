"""The demo's own models: linear heads on a bundled network, fitted on drawings in seconds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from bitesurv.demo.drawings import DRAWERS, draw
from bitesurv.models.arrays import Floats
from bitesurv.models.description import Description, Measured, Stage, Task, Thresholds
from bitesurv.models.folder import Model
from bitesurv.models.heads import softmax
from bitesurv.models.network import Device, Network
from bitesurv.models.network_files import NetworkFiles
from bitesurv.models.policy import Decision
from bitesurv.training.examples import Example
from bitesurv.training.linear import Dense
from bitesurv.training.metrics import Answer, Results

TASKS: tuple[Task, ...] = ("gate", "insect", "skin")

_NETWORK = "mobilenet_v3_small"
_STAGE = Stage(name="drawn", networks=(_NETWORK,), combination="joint")
_CERTAIN_FROM = 0.6
_DRAWINGS_OF_A_KIND = 60  # half to fit on, and half to measure on


@dataclass(frozen=True)
class _Examples:
    features: Floats
    answers: NDArray[np.str_]


def write_models(folder: Path, seed: int) -> None:
    """Writes an ordinary model folder for each of `TASKS`."""
    random = np.random.default_rng([seed, 1])  # other drawings than the season's
    kinds = [kind for kind in DRAWERS for _ in range(_DRAWINGS_OF_A_KIND)]
    network = Network(NetworkFiles(_NETWORK), Device())
    features = network.features([draw(subject, label, random) for subject, label in kinds])
    subjects, labels = np.array(kinds).T
    for task in TASKS:
        chosen = np.full(len(kinds), True) if task == "gate" else subjects == task
        rows, answers = features[chosen], (subjects if task == "gate" else labels)[chosen]
        fitting, measuring = (_Examples(rows[half::2], answers[half::2]) for half in (0, 1))
        _fitted(folder / task, task, fitting, measuring, seed).save()


def _fitted(folder: Path, task: Task, fitting: _Examples, measuring: _Examples, seed: int) -> Model:
    head = LogisticRegression(max_iter=500).fit(fitting.features, fitting.answers)
    classes = tuple(map(str, head.classes_))
    kernel, bias = head.coef_.T.astype(np.float32), head.intercept_.astype(np.float32)
    measured = _measured(softmax(measuring.features @ kernel + bias), measuring, classes)
    description = Description(
        name=f"demo_{task}",
        task=task,
        architecture=_NETWORK,
        classes=classes,
        stages=(_STAGE,),
        thresholds=Thresholds(
            precision=measured.accuracy_when_certain or 0,
            certain_from=_CERTAIN_FROM,
            species_precision=1,
            species_from=1,
        ),
        seed=seed,
        training_photos=len(fitting.answers),
        data_fingerprint="drawings",
        measured=measured,
    )
    arrays = Dense(kernel, bias).arrays(f"{_STAGE.name}.joint")
    return Model(folder, description, arrays)


def _measured(probabilities: Floats, examples: _Examples, classes: tuple[str, ...]) -> Measured:
    answers = []
    for truth, row in zip(examples.answers.tolist(), probabilities, strict=True):
        sure = bool(row.max() >= _CERTAIN_FROM)
        decision = Decision(classes[row.argmax()], None, float(row.max()), sure, rule="")
        answers.append(Answer(Example("", b"", truth, group=""), decision, {}, _STAGE.name))
    return Results(answers).measured("on drawings that played no part in fitting")
