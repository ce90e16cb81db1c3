"""The training loop. It resumes from its last finished epoch."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from rich.console import Console
from rich.progress import track

from bitesurv.models.arrays import Integers

BATCH = 16


@dataclass(frozen=True)
class Course:
    classifier: keras.Model
    """Compiled."""
    rows: int
    batch: Callable[[Integers, np.random.Generator], tuple[Any, Any, Any]]
    """The inputs, targets and weights of these rows."""
    epochs: int
    seed: int
    identity: object
    """All else that decides the result. Its `repr` names the checkpoints."""


def seed_everything(seed: int) -> None:
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()


def steps_an_epoch(rows: int) -> int:
    return -(-rows // BATCH)


def follow(course: Course, cache: Path) -> None:
    classifier = course.classifier
    run = repr([classifier.name, course.epochs, course.seed, course.identity])
    checkpoints = cache / "checkpoints" / hashlib.sha256(run.encode()).hexdigest()[:16]
    checkpoints.mkdir(parents=True, exist_ok=True)
    classifier.optimizer.build(classifier.trainable_variables)  # so that a checkpoint restores it
    finished = sorted(checkpoints.glob("epoch-*.weights.h5"))
    if finished:
        classifier.load_weights(finished[-1])
    for epoch in range(int(finished[-1].name[6:10]) if finished else 0, course.epochs):
        _train_epoch(course, epoch)
        aside = checkpoints / "writing.weights.h5"
        classifier.save_weights(aside)
        aside.replace(checkpoints / f"epoch-{epoch + 1:04}.weights.h5")
        (checkpoints / f"epoch-{epoch:04}.weights.h5").unlink(missing_ok=True)


def _train_epoch(course: Course, epoch: int) -> None:
    rng = np.random.default_rng([course.seed, epoch])
    order = np.resize(rng.permutation(course.rows), (steps_an_epoch(course.rows), BATCH))
    title = f"{course.classifier.name}, epoch {epoch + 1} of {course.epochs}"
    for rows in track(order, title, console=Console(stderr=True)):
        course.classifier.train_on_batch(*course.batch(rows, rng))
