"""Trains the bundled networks, by distilling them from SigLIP 2 and DINOv2.

A student sees a fresh picture of a photo each time, and learns what the teachers made of the plain
photo. The teachers then run once on each photo, which is all that a CPU can afford.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.description import GATE_CLASSES
from bitesurv.models.networks.backbones import BACKBONES, NetworkFiles
from bitesurv.models.networks.network import squared
from bitesurv.models.networks.published import published_weights
from bitesurv.training.distillation import Lesson, Student
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches
from bitesurv.training.heads.rows import UNKNOWN, Species, species_label, species_outputs
from bitesurv.training.loop import TrainingRun, adamw, seed_everything, steps_an_epoch, train_loop
from bitesurv.training.networks.keras_models import build_network, freeze_below
from bitesurv.training.recipes import plain_view
from bitesurv.training.splits import group_weights
from tools.corpus import Corpus, for_networks
from tools.courses import COURSES, Course, Topic
from tools.pictures import Pictures

_EPOCHS = 10  # This only says how often a checkpoint is written.
_BATCH = 32
_PENALTY = 0.15


def teach(name: str, corpus: Corpus, caches: FeatureCaches) -> keras.Model:
    """Trains the named network by its course, from any published weights, and returns it."""
    course, labels = COURSES[name], Labels.of(corpus)
    photos = {
        "insect": for_networks(corpus.sampled_animals),
        "skin": for_networks(corpus.skin),
        "irrelevant": for_networks(corpus.irrelevant),
    }
    lessons: dict[str, Lesson] = {}
    taught: dict[str, dict[str, Floats]] = {}
    for topic in course.topics:
        shown = [(s, example) for s in photos if _covers(topic, s) for example in photos[s]]
        examples = [example for _, example in shown]
        views = [plain_view(example) for example in examples]
        features = {t: caches[NetworkFiles(t)].features(views) for t in topic.teachers}
        columns = list(np.array([labels(topic, *each) for each in shown]).T)
        weights = group_weights(examples)
        lessons[topic.name] = Lesson.fit(features, columns, weights, _PENALTY, topic.imitation)
        for teacher, found in features.items():
            shas = (example.sha256 for example in examples)
            taught.setdefault(teacher, {}).update(zip(shas, found, strict=True))

    seed_everything(0)
    network, rows = build_network(name, published_weights(name) or None), course.pictures // _EPOCHS
    freeze_below(network, course.top)
    student = Student(network, lessons)
    student.compile(adamw(course.rate, _EPOCHS * steps_an_epoch(rows, _BATCH)))
    batch = _batches(course, Pictures.of(corpus), labels, taught, BACKBONES[name].side)
    train_loop(TrainingRun(student, rows, batch, _EPOCHS, 0, course, _BATCH), caches.folder)
    return network


def _covers(topic: Topic, subject: str) -> bool:
    return topic.name in ("gate", subject)


@dataclass(frozen=True)
class Labels:
    """Gives a photo's label for each of a topic's heads."""

    classes: dict[str, list[str]]
    species: Species

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        named = {"insect": corpus.named_animals, "skin": corpus.skin}
        classes = {name: sorted({e.label for e in examples}) for name, examples in named.items()}
        return cls(classes, species_outputs(corpus.named_animals))

    def __call__(self, topic: Topic, subject: str, example: Example | None) -> Sequence[int]:
        if topic.name == "gate":
            return [GATE_CLASSES.index(subject)]
        found = [UNKNOWN, UNKNOWN]
        if example and topic.name == subject:
            label = self.classes[subject].index(example.label)
            found = [label, species_label(example, self.species)]
        return found if topic.name == "insect" else found[:1]


def _batches(
    course: Course,
    pictures: Pictures,
    labels: Labels,
    taught: dict[str, dict[str, Floats]],
    side: int,
) -> Callable[[Integers, np.random.Generator], tuple[dict[str, Any]]]:
    """Returns a function that draws a batch. `taught` has each teacher's features by SHA-256."""

    def features(teacher: str, example: Example | None) -> Floats:
        known = taught[teacher]
        if example and example.sha256 in known:
            return known[example.sha256]
        return np.zeros_like(next(iter(known.values())))

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[dict[str, Any]]:
        subjects = rng.choice(list(course.subjects), len(rows), p=list(course.subjects.values()))
        drawn = [(subject, pictures.draw(subject, rng)) for subject in subjects.tolist()]
        inputs: dict[str, Any] = {
            "pixels": np.array([squared(picture.pixels, side) for _, picture in drawn]),
            "labels": {},
            "weights": {},
        }
        for topic in course.topics:
            inputs["labels"][topic.name] = np.array([labels(topic, s, p.example) for s, p in drawn])
            covered = [_covers(topic, subject) for subject, _ in drawn]
            inputs["weights"][topic.name] = np.array(covered, np.float32)
        for teacher in taught:
            inputs[teacher] = np.array([features(teacher, p.example) for _, p in drawn])
        return (inputs,)

    return batch
