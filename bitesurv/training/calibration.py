"""Temperatures and thresholds, all from answers on photos that the heads never saw."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from bitesurv.models.arrays import Flags, Floats, Integers

NEVER = 1.01

_MOST_TIMES_THE_ERROR = 5


def temperature(
    logits: Floats, targets: Integers, weights: Floats, normalise: Callable[[Floats], Floats]
) -> float:
    def loss(log_temperature: float) -> float:
        probabilities = normalise(logits / np.exp(log_temperature))
        return float(-weights @ np.log(probabilities[np.arange(len(targets)), targets] + 1e-6))

    # Bounded below, or a few photos that are all right would drive every answer to certainty.
    return float(np.exp(minimize_scalar(loss, bounds=(-1.2, 2.5)).x))


def threshold(
    confidences: Floats, right: Flags, weights: Floats, precision: float, margin: float = 1
) -> float:
    """The lowest confidence above which answers reach the precision, by some standard errors."""
    order = np.argsort(-confidences, kind="stable")
    count = np.cumsum(weights[order])
    share = np.cumsum((weights * right)[order]) / count
    prior = margin**2 / count
    spread = np.sqrt(prior * (share * (1 - share)).clip(0) + prior**2 / 4)
    reached = np.flatnonzero((share + prior / 2 - spread) / (1 + prior) >= precision)  # Wilson's
    # Sure answers must not carry doubtful ones: none may be far likelier wrong than is promised,
    # or likelier wrong than right. This also bounds what a lucky sample can do.
    least = max(0.5, 1 - _MOST_TIMES_THE_ERROR * (1 - precision))
    return max(least, float(confidences[order[reached[-1]]])) if len(reached) else NEVER


def exit_threshold(confidences: Floats, regrets: Floats, budget: float) -> float:
    """The lowest confidence from which stopping early costs no more accuracy than the budget."""
    order = np.argsort(-confidences, kind="stable")
    affordable = np.flatnonzero(np.cumsum(regrets[order]) <= budget)
    return float(confidences[order[affordable[-1]]]) if len(affordable) else NEVER
