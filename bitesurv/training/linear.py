"""Linear heads on frozen features."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from bitesurv.models.arrays import Floats, Integers

_DIMENSIONS = 384
_LESSER = 0.5
# An early class token varies so little that rounding shows in it, so the later ones count more.
_EMPHASES = {"dinov2_small_texture": [_LESSER, _LESSER, 0.7, _LESSER, 1, _LESSER]}
_ABSENT = -30.0  # the logit of a class that the rows lack


@dataclass(frozen=True)
class Dense:
    kernel: Floats
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self.kernel + self.bias)

    def then(self, following: Self) -> Self:
        return type(self)(self.kernel @ following.kernel, following(self.bias))

    def arrays(self, name: str) -> dict[str, Floats]:
        return {
            f"{name}.kernel": self.kernel.astype(np.float32),
            f"{name}.bias": self.bias.astype(np.float32),
        }


def emphasis(by_network: Mapping[str, Floats]) -> Floats:
    """Each feature's weight. The first network counts most, and of DINOv2 its class tokens."""
    parts = []
    for position, (name, features) in enumerate(by_network.items()):
        width = features.shape[1]
        pattern = _EMPHASES.get(name, [1, _LESSER] * 2 if name.startswith("dinov2") else [1])
        part = np.repeat(pattern, width // len(pattern))
        parts.append(part / np.linalg.norm(part) * (_LESSER if position else 1))
    return np.concatenate(parts)


def standard_axes(features: Floats, weights: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The mean, the scale that gives a total variance of one, and the main axes after both."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-6)
    scale = (weights / np.linalg.norm(weights) / spread).astype(np.float32)
    count = min(count, *features.shape)
    axes = randomized_svd((features - mean) * scale, count, n_iter=1, random_state=0)[2]
    return mean, scale, axes.T


def principal_axes(features: Floats, weights: Floats | None = None) -> Dense:
    """Fits are several times quicker on these, and no worse."""
    weights = np.ones(features.shape[1]) if weights is None else weights
    mean, scale, axes = standard_axes(features, weights, _DIMENSIONS)
    kernel = scale[:, None] * axes
    return Dense(kernel, -mean @ kernel)


def logistic(
    inputs: Floats, targets: Integers, weights: Floats, classes: int, penalty: float
) -> Dense:
    kernel, bias = np.zeros((inputs.shape[1], classes)), np.full(classes, _ABSENT)
    present = np.unique(targets)
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore"):  # the last digits need not converge
            fitted = LogisticRegression(C=1 / penalty, max_iter=150).fit(inputs, targets, weights)
        columns = present[1:] if len(present) == 2 else present
        kernel[:, columns], bias[columns] = fitted.coef_.T, fitted.intercept_
    return Dense(kernel, bias)
