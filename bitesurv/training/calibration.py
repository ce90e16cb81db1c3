"""Temperatures and thresholds, all from answers on photos that the heads never saw."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from bitesurv.models.arrays import Flags, Floats, Integers

NEVER = 1.01


def temperature(
    logits: Floats, targets: Integers, weights: Floats, normalise: Callable[[Floats], Floats]
) -> float:
    def loss(log_temperature: float) -> float:
        probabilities = normalise(logits / np.exp(log_temperature))
        return float(-weights @ np.log(probabilities[np.arange(len(targets)), targets] + 1e-6))

    # Bounded below, or a few photos that are all right would drive every answer to certainty.
    return float(np.exp(minimize_scalar(loss, bounds=(-1.2, 2.5)).x))


def threshold(confidences: Floats, right: Flags, weights: Floats, precision: float) -> float:
    """The lowest confidence above which answers reach the precision, by one standard error."""
    order = np.argsort(-confidences, kind="stable")
    count = np.cumsum(weights[order])
    share = np.cumsum((weights * right)[order]) / count
    wilson = share + 0.5 / count - np.sqrt((share * (1 - share)).clip(0) / count + 0.25 / count**2)
    reached = np.flatnonzero(wilson / (1 + 1 / count) >= precision)
    # An answer that is more likely wrong than right is never certain.
    return max(0.5, float(confidences[order[reached[-1]]])) if len(reached) else NEVER


def exit_threshold(confidences: Floats, regrets: Floats, budget: float) -> float:
    """The lowest confidence from which stopping early costs no more accuracy than the budget."""
    order = np.argsort(-confidences, kind="stable")
    affordable = np.flatnonzero(np.cumsum(regrets[order]) <= budget)
    return float(confidences[order[affordable[-1]]]) if len(affordable) else NEVER
