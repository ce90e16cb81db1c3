"""Fits temperatures and confidence thresholds, on photos that a model was not trained on."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from bitesurv.errors import InputError
from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.classifier import Classifier, Scores, softmax
from bitesurv.models.description import NEVER, OnnxDescription
from bitesurv.models.networks.network import Device
from bitesurv.models.onnx_classifier import OnnxClassifier, write_description
from bitesurv.training.examples import Example
from bitesurv.training.metrics import ModelResults
from bitesurv.training.splits import FOLDS, photo_hashes

_MOST_TIMES_THE_ERROR = 5


def temperature(
    logits: Floats, targets: Integers, weights: Floats, normalise: Callable[[Floats], Floats]
) -> float:
    """Returns the temperature: the divisor of the logits that makes the true labels likeliest."""

    def loss(log_temperature: float) -> float:
        probabilities = normalise(logits / np.exp(log_temperature))
        return float(-weights @ np.log(probabilities[np.arange(len(targets)), targets] + 1e-6))

    # Without a lower bound, a few photos that are all right would drive every answer to certainty.
    return float(np.exp(minimize_scalar(loss, bounds=(-1.2, 2.5)).x))


def threshold(
    confidences: Floats, right: Flags, weights: Floats, precision: float, margin: float = 1
) -> float:
    """Returns the lowest confidence from which answers reach the precision, or else `NEVER`.

    The precision must be reached with `margin` standard errors to spare.
    """
    order = np.argsort(-confidences, kind="stable")
    count = np.cumsum(weights[order])
    share = np.cumsum((weights * right)[order]) / count
    prior = margin**2 / count
    spread = np.sqrt(prior * (share * (1 - share)).clip(0) + prior**2 / 4)
    # This is the lower end of Wilson's interval.
    reached = np.flatnonzero((share + prior / 2 - spread) / (1 + prior) >= precision)
    # Sure answers must not make up for doubtful ones: none may be far likelier wrong than promised,
    # or likelier wrong than right. This also bounds what a lucky sample can do.
    least = max(0.5, 1 - _MOST_TIMES_THE_ERROR * (1 - precision))
    return max(least, float(confidences[order[reached[-1]]])) if len(reached) else NEVER


def exit_threshold(confidences: Floats, regrets: Floats, budget: float) -> float:
    """Returns the lowest confidence from which a cascade can stop early within the budget.

    `regrets` holds the accuracy that is lost on each photo by stopping early.
    """
    order = np.argsort(-confidences, kind="stable")
    affordable = np.flatnonzero(np.cumsum(regrets[order]) <= budget)
    return float(confidences[order[affordable[-1]]]) if len(affordable) else NEVER


def calibrate(
    model: OnnxClassifier, examples: Sequence[Example], precision: float, device: Device
) -> tuple[OnnxClassifier, ModelResults]:
    """Fits a model's temperature and threshold on these photos, of which each group has one.

    Returns the calibrated model and its results. Those are cross-validated: each photo is answered
    with a calibration on the other folds.
    """
    classes = model.description.classes
    truth = np.array([classes.index(example.label) for example in examples])
    if len(set(truth)) < 2:
        raise InputError("Calibration needs photos of two classes or more.")
    logits = np.concatenate([model.logits([example.pixels], device) for example in examples])

    def fitted(rows: Flags) -> OnnxDescription:
        """Returns the model's description, calibrated on these rows alone."""
        weights = np.ones(rows.sum())
        found = temperature(logits[rows], truth[rows], weights, softmax)
        probabilities = softmax(logits[rows] / found)
        right = probabilities.argmax(axis=1) == truth[rows]
        # Confidences are rounded down, so that the photo that sets the threshold passes it in
        # `decide`.
        least = threshold(
            np.floor(probabilities.max(axis=1) * 1e6) / 1e6, right, weights, precision
        )
        return model.description.model_copy(update={"temperature": found, "certain_from": least})

    description = fitted(np.full(len(truth), True))
    if description.certain_from == NEVER:
        raise InputError(
            f"On these {len(truth)} photos, no confidence makes {precision:.0%} of answers right. "
            "Check the order of classes and the preprocessing, add photos, or lower --precision."
        )
    folds = np.argsort(np.argsort(truth, kind="stable")) % FOLDS  # Each class is spread evenly.
    results = ModelResults([])
    for fold in np.unique(folds):
        other, rows = fitted(folds != fold), np.flatnonzero(folds == fold)
        scores = [Scores(row) for row in softmax(logits[rows] / other.temperature)]
        results += ModelResults.of(other, [examples[row] for row in rows.tolist()], scores)
    measured = results.measured("the calibration photos, cross-validated; one photo a group")
    description = description.model_copy(update={"measured": measured})
    hashes = {**model.hashes, "calibrated_on": photo_hashes(examples)}
    return replace(model, description=description, hashes=hashes), results


def uncalibrated(model: Classifier) -> OnnxClassifier:
    """Returns the model without its record of calibration photos, so they can be used again."""
    if not isinstance(model, OnnxClassifier):
        raise InputError(
            f"{model.description.name} was calibrated when it was trained. --calibrate is for an "
            "ONNX classifier, such as one that `bitesurv export` writes."
        )
    return replace(model, hashes={k: v for k, v in model.hashes.items() if k != "calibrated_on"})


def save_calibrated(model: OnnxClassifier, folder: Path) -> None:
    """Saves a calibrated model in its own folder, or in a new one with a copy of its graph."""
    if folder.resolve() != model.folder.resolve():
        for name in model.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, folder / name)
    write_description(folder, model.description, model.hashes)
