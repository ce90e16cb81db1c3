"""Runs the Keras training loop, which resumes after its last finished epoch if it was stopped."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from rich.console import Console
from rich.progress import Progress

from bitesurv.models.arrays import Integers

BATCH = 16
_WARM_UP = 0.1


@dataclass(frozen=True)
class TrainingRun:
    """A model to train, with the source of its batches and the length of its training."""

    classifier: keras.Model
    """The model, which must already be compiled."""
    rows: int
    batch: Callable[[Integers, np.random.Generator], tuple[Any, ...]]
    """A function that returns the inputs of the given rows, and any targets and weights."""
    epochs: int
    seed: int
    identity: object
    """All else that decides the result. Its `repr` names the checkpoints."""
    batch_size: int = BATCH


def seed_everything(seed: int) -> None:
    """Seeds the random generators and makes TensorFlow deterministic, so training repeats."""
    keras.utils.set_random_seed(seed)
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        tf.config.experimental.enable_op_determinism()


def steps_an_epoch(rows: int, batch_size: int = BATCH) -> int:
    return -(-rows // batch_size)


def one_cycle(peak: float, steps: int) -> keras.optimizers.schedules.LearningRateSchedule:
    """Returns a learning rate that rises to `peak` in the first steps, and then falls to zero."""
    warm_up = round(_WARM_UP * steps)
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=peak, warmup_steps=warm_up
    )


def adamw(peak: float, steps: int) -> keras.Optimizer:
    """Returns an AdamW optimiser with the `one_cycle` rate. Biases and norms are not decayed."""
    optimizer = keras.optimizers.AdamW(one_cycle(peak, steps), weight_decay=0.05)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer


def train_loop(run: TrainingRun, cache: Path) -> None:
    """Trains for all the epochs, starting after the last one that has a checkpoint."""
    classifier = run.classifier
    key = repr([classifier.name, run.epochs, run.seed, run.identity])
    checkpoints = cache / "checkpoints" / hashlib.sha256(key.encode()).hexdigest()[:16]
    checkpoints.mkdir(parents=True, exist_ok=True)
    # The optimiser is built first, so that a checkpoint restores its state too.
    classifier.optimizer.build(classifier.trainable_variables)
    finished = sorted(checkpoints.glob("epoch-*.weights.h5"))
    if finished:
        classifier.load_weights(finished[-1])
    for epoch in range(int(finished[-1].name[6:10]) if finished else 0, run.epochs):
        _train_epoch(run, epoch)
        aside = checkpoints / "writing.weights.h5"
        classifier.save_weights(aside)
        aside.replace(checkpoints / f"epoch-{epoch + 1:04}.weights.h5")
        (checkpoints / f"epoch-{epoch:04}.weights.h5").unlink(missing_ok=True)


class _Batches(keras.utils.PyDataset):  # type: ignore[misc]
    """The batches of one epoch. Each has its own seed, since Keras may ask for one twice."""

    def __init__(self, run: TrainingRun, epoch: int) -> None:
        super().__init__()
        self._run, self._seed = run, [run.seed, epoch]
        shape = (steps_an_epoch(run.rows, run.batch_size), run.batch_size)
        self._order = np.resize(np.random.default_rng(self._seed).permutation(run.rows), shape)

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, step: int) -> tuple[Any, ...]:
        return self._run.batch(self._order[step], np.random.default_rng([*self._seed, step + 1]))


def _train_epoch(run: TrainingRun, epoch: int) -> None:
    """Trains for one epoch, with a progress bar that ends by showing the mean loss."""
    batches = _Batches(run, epoch)
    title = f"{run.classifier.name}, epoch {epoch + 1} of {run.epochs}"
    with Progress(console=Console(stderr=True)) as progress:
        bar = progress.add_task(title, total=len(batches))
        step = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: progress.advance(bar)
        )
        fitted = run.classifier.fit(batches, shuffle=False, verbose=0, callbacks=[step])
        progress.update(bar, description=f"{title}, loss {fitted.history['loss'][0]:.3f}")
