"""Linear heads on frozen features."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from bitesurv.models.arrays import Floats, Integers

_DIMENSIONS = 512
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


def principal_axes(by_network: Sequence[Floats]) -> Dense:
    """Standardises, gives each network equal weight, and keeps the main axes: fits run faster."""
    spreads = [features.std(axis=0) for features in by_network]
    floored = (np.maximum(s, 0.1 * s.mean() + 1e-6) * np.sqrt(len(s)) for s in spreads)
    scale = 1 / np.concatenate(list(floored)).astype(np.float32)
    joined = np.hstack(by_network)
    mean = joined.mean(axis=0)
    count = min(_DIMENSIONS, *joined.shape)
    axes = randomized_svd((joined - mean) * scale, count, n_iter=1, random_state=0)[2]
    kernel = scale[:, None] * axes.T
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
