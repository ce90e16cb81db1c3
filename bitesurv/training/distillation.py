"""Distils large networks, the teachers, into a smaller one, the student."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.networks.backbones import BACKBONES, NetworkFiles
from bitesurv.models.networks.network import squared
from bitesurv.training.augmentations import augmented
from bitesurv.training.examples import Example
from bitesurv.training.heads.layers import Dense, emphasis, logistic, principal_axes
from bitesurv.training.heads.rows import UNKNOWN, Features, balanced, targets_of
from bitesurv.training.loop import TrainingRun, adamw, seed_everything, steps_an_epoch, train_loop
from bitesurv.training.networks.convnets import Tensor
from bitesurv.training.networks.keras_models import trainable_network
from bitesurv.training.networks.onnx_graph import save_network
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.splits import group_weights

_BATCH = 32
_RATE = 9e-4
_IMITATION = 4
# A photo's label gives this share of its target, since it may be wrong. The teachers give the rest.
_LABELS_SHARE = 0.5
_SPECIES_WEIGHT = 0.5
_HEADROOM = 1.25  # Photos are augmented this much larger, so that zooming in loses no detail.


@dataclass(frozen=True)
class Lesson:
    """What a student learns of one subject: the teachers' features, and their answers."""

    teachers: tuple[str, ...]
    axes: Dense
    """The projection of the teachers' joined features that the student imitates."""
    heads: list[Dense]
    """The teachers' head for the class, and then any for the species."""
    imitation: float
    """How much the student's error on the features counts, beside that on the class."""

    @classmethod
    def fit(
        cls,
        features: Mapping[str, Floats],
        labels: Sequence[Integers],
        weights: Floats,
        penalty: float,
        imitation: float,
    ) -> Self:
        """Fits the heads on each teacher's features. `labels` has an array for each head."""
        joined = np.hstack(list(features.values()))
        axes = principal_axes(joined, emphasis(features))
        inputs = axes(joined)
        heads = []
        for each in labels:
            known = each != UNKNOWN
            evened = balanced(weights[known], each[known], 0.3)
            heads.append(logistic(inputs[known], each[known], evened, each.max() + 1, penalty))
        return cls(tuple(features), axes, heads, imitation)

    @property
    def widths(self) -> list[int]:
        """The sizes of the student's outputs: the features, and then each head's."""
        return [len(layer.bias) for layer in (self.axes, *self.heads)]

    def loss(self, outputs: list[Tensor], features: Mapping[str, Tensor], labels: Tensor) -> Tensor:
        """Returns the student's loss on each photo. `labels` has a column for each head.

        A photo whose features are all zero has no teacher, and is learnt by its labels alone.
        """
        joined = ops.concatenate([features[name] for name in self.teachers], axis=1)
        taught = _applied(self.axes, joined)
        is_taught = ops.cast(ops.any(joined != 0, axis=1), "float32")
        # The features' variances add up to about one, so this scale gives each about one.
        errors = outputs[0] - taught * len(self.axes.bias) ** 0.5
        loss = self.imitation * is_taught * ops.mean(errors**2, axis=1)
        for number, (head, logits) in enumerate(zip(self.heads, outputs[1:], strict=True)):
            known = ops.cast(labels[:, number] != UNKNOWN, "float32")
            teachers_share = is_taught * (1 - _LABELS_SHARE * known)
            answer = teachers_share[:, None] * ops.softmax(_applied(head, taught))
            label = ops.one_hot(ops.maximum(labels[:, number], 0), len(head.bias))
            target = answer + (known * (1 - teachers_share))[:, None] * label
            entropy = -ops.sum(target * ops.log_softmax(logits), axis=1)
            loss += entropy * (_SPECIES_WEIGHT * known if number else 1)
        return loss


def _applied(layer: Dense, x: Tensor) -> Tensor:
    return ops.matmul(x, layer.kernel.astype(np.float32)) + layer.bias.astype(np.float32)


class Student(keras.Model):  # type: ignore[misc]
    """A network with heads for some lessons, whose loss compares it with its teachers.

    A batch is a dict. It has the `pixels`, and the `labels` and `weights` of each lesson by its
    name, and the features of each teacher by its name.
    """

    def __init__(self, network: keras.Model, lessons: Mapping[str, Lesson]) -> None:
        super().__init__(name=network.name)
        self.network, self.lessons = network, dict(lessons)
        width = sum(sum(lesson.widths) for lesson in lessons.values())
        self.heads = layers.Dense(width, kernel_initializer="zeros")
        self.heads.build((None, network.output_shape[-1]))
        self.built = True

    def call(self, batch: dict[str, Any], training: bool = False) -> Tensor:
        found = self.network(ops.cast(batch["pixels"], "float32"), training=training)
        return self.heads(ops.mean(found, axis=(1, 2)))

    def compute_loss(
        self, x: Any, y: None, y_pred: Tensor, sample_weight: None, training: bool = True
    ) -> Tensor:
        widths = [width for lesson in self.lessons.values() for width in lesson.widths]
        outputs = iter(ops.split(y_pred, np.cumsum(widths)[:-1].tolist(), axis=1))
        total = 0
        for name, lesson in self.lessons.items():
            losses = lesson.loss([next(outputs) for _ in lesson.widths], x, x["labels"][name])
            total += ops.mean(x["weights"][name] * losses)
        return total


def distil(
    name: str,
    recipe: Recipe,
    examples: Sequence[Example],
    teacher: Features,
    folder: Path,
    cache: Path,
) -> NetworkFiles:
    """Trains the named student on a CPU, and saves it in the folder.

    From a fresh augmentation, the student learns what the teacher made of the plain photo, so the
    teacher runs only once on each. An epoch shows a photo once for each of its views.
    """
    features, teacher_name = teacher([plain_view(e) for e in examples]), str(recipe.teacher)
    labels, weights = targets_of(examples), group_weights(examples).astype(np.float32)
    lesson = Lesson.fit({teacher_name: features}, labels, weights, recipe.penalty, _IMITATION)
    photo = np.repeat(np.arange(len(examples)), [len(recipe.views(e)) for e in examples])
    side, columns = BACKBONES[name].side, np.stack(labels, axis=1)

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[dict[str, Any]]:
        shown = photo[rows]
        larger = (squared(examples[number].pixels, round(_HEADROOM * side)) for number in shown)
        return (
            {
                "pixels": np.array([squared(augmented(each, rng), side) for each in larger]),
                "labels": {"all": columns[shown]},
                "weights": {"all": weights[shown]},
                teacher_name: features[shown],
            },
        )

    seed_everything(recipe.seed)
    student = Student(trainable_network(name, with_norms=True), {"all": lesson})
    student.compile(adamw(_RATE, recipe.epochs * steps_an_epoch(len(photo), _BATCH)))
    digest = hashlib.sha256(b"".join(a.tobytes() for a in (features, photo, weights, columns)))
    run = TrainingRun(
        student, len(photo), batch, recipe.epochs, recipe.seed, digest.hexdigest(), _BATCH
    )
    train_loop(run, cache)
    return save_network(student.network, folder)
