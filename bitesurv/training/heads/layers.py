"""Fits a head's layers on features: principal axes, logistic regression and the stack."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.networks.backbones import NetworkFiles

_DIMENSIONS = 384
_LESSER = 0.5
# An early class token varies so little that rounding shows in it, so the later ones count more.
_EMPHASES = {"dinov2_small_texture": [_LESSER, _LESSER, 0.7, _LESSER, 1, _LESSER]}
_ABSENT = -30.0  # This is the logit of a class that no training row has.


@dataclass(frozen=True)
class Dense:
    """A linear layer in NumPy: it multiplies its inputs by `kernel` and adds `bias`."""

    kernel: Floats
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self.kernel + self.bias)

    def then(self, following: Self) -> Self:
        """Returns the one layer that does what this layer and then the following one do."""
        return type(self)(self.kernel @ following.kernel, following(self.bias))

    def arrays(self, name: str) -> dict[str, Floats]:
        """Returns the kernel and the bias under the keys that a model's file stores them by."""
        return {
            f"{name}.kernel": self.kernel.astype(np.float32),
            f"{name}.bias": self.bias.astype(np.float32),
        }


def emphasis(by_network: Mapping[str, Floats]) -> Floats:
    """Returns each feature's weight.

    The first network and any transformer count most, and within DINOv2 its class tokens do.
    """
    parts = []
    for position, (name, features) in enumerate(by_network.items()):
        width = features.shape[1]
        pattern = _EMPHASES.get(name, [1, _LESSER] * 2 if name.startswith("dinov2") else [1])
        part = np.repeat(pattern, width // len(pattern))
        is_lesser = position and not NetworkFiles(name).is_transformer
        parts.append(part / np.linalg.norm(part) * (_LESSER if is_lesser else 1))
    return np.concatenate(parts)


def standard_axes(features: Floats, weights: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Standardises the features, and returns their mean, their scale and their principal axes.

    The scale applies the weights, and gives a total variance of one.
    """
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-6)
    scale = (weights / np.linalg.norm(weights) / spread).astype(np.float32)
    count = min(count, *features.shape)
    axes = randomized_svd((features - mean) * scale, count, n_iter=1, random_state=0)[2]
    return mean, scale, axes.T


def principal_axes(features: Floats, weights: Floats | None = None) -> Dense:
    """Returns a projection onto the principal axes, on which fits are much quicker and no worse."""
    weights = np.ones(features.shape[1]) if weights is None else weights
    mean, scale, axes = standard_axes(features, weights, _DIMENSIONS)
    kernel = scale[:, None] * axes
    return Dense(kernel, -mean @ kernel)


def logistic(
    inputs: Floats, targets: Integers, weights: Floats, classes: int, penalty: float
) -> Dense:
    """Fits a weighted logistic regression, and returns it as a layer that gives logits."""
    kernel, bias = np.zeros((inputs.shape[1], classes)), np.full(classes, _ABSENT)
    present = np.unique(targets)
    bias[present] = 0
    if len(present) > 1:
        # The fit is stopped early for speed, and is judged afterwards on photos that it never saw.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(C=1 / penalty, max_iter=150).fit(inputs, targets, weights)
        columns = present[1:] if len(present) == 2 else present
        kernel[:, columns], bias[columns] = fitted.coef_.T, fitted.intercept_
    return Dense(kernel, bias)


_STACK_STEPS, _STACK_BATCH = 2000, 16  # This is about the paper's 30 epochs.


def fit_stack(
    out_of_fold: Floats, targets: Integers, weights: Floats, classes: int, seed: int
) -> tuple[Dense, Dense]:
    """Fits DeepBiteNet's meta-classifier, two layers, on its members' out-of-fold probabilities."""
    import keras  # This import is late, since no other head needs TensorFlow.

    keras.utils.set_random_seed(seed)
    hidden, output = keras.layers.Dense(128, "relu"), keras.layers.Dense(classes)
    stack = keras.Sequential([hidden, keras.layers.Dropout(0.5), output])
    stack.compile(
        keras.optimizers.Adam(5e-4),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        steps_per_execution=500,
    )
    drawn = np.random.default_rng(seed).choice(
        len(targets), _STACK_STEPS * _STACK_BATCH, p=weights / weights.sum()
    )
    stack.fit(out_of_fold[drawn].astype(np.float32), targets[drawn], _STACK_BATCH, verbose=0)
    return Dense(*hidden.get_weights()), Dense(*output.get_weights())
