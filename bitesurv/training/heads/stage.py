"""Fits one stage of an ensemble on cached features: its heads, temperatures and novelty limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.classifier import Scores, softmax
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import LOG_EPSILON, NUMPY_OPS, NoveltyIndex, within_classes
from bitesurv.training.calibration import temperature
from bitesurv.training.heads.layers import (
    Dense,
    emphasis,
    fit_stack,
    logistic,
    principal_axes,
    standard_axes,
)
from bitesurv.training.heads.rows import UNKNOWN, TrainingSet, balanced_by_species
from bitesurv.training.recipes import Recipe

Arrays = dict[str, Floats]

_FAMILIAR_AXES = 48
_REFERENCES_A_CLASS = 500  # More would only make the model larger.


@dataclass(frozen=True)
class FittedStage:
    """A stage with its fitted weights, and its scores on photos that it was not fitted on."""

    stage: Stage
    arrays: Arrays
    out_of_fold: list[Scores]
    """The scores of the validation rows, each from heads that were fitted without its fold."""


@dataclass(frozen=True)
class ReducedFeatures:
    """Some networks' features on their principal axes."""

    networks: Sequence[str]
    axes: Dense
    inputs: Floats

    @classmethod
    def of(cls, rows: TrainingSet, networks: Sequence[str]) -> "ReducedFeatures":
        """Joins these networks' features, and projects them onto their principal axes."""
        by_network = {name: rows.features[name] for name in networks}
        joined = np.hstack(list(by_network.values()))
        axes = principal_axes(joined[rows.learnt], emphasis(by_network))
        return cls(networks, axes, axes(joined))


def fit_stage(stage: Stage, rows: TrainingSet, recipe: Recipe) -> FittedStage:
    """Fits a stage's class head, species head, temperatures and limit of novelty."""
    joined = ReducedFeatures.of(rows, stage.networks)
    truth = rows.labels[rows.validation]
    if stage.combination == "joint":
        head, logits = _fit_head(rows, joined, rows.labels, len(rows.classes), recipe)
        arrays = head.arrays("joint")
    else:
        arrays, logits = _fit_and_combine_heads(stage, rows, recipe)
    fitted_temperature = temperature(logits, truth, rows.validation_weights, softmax)
    species_arrays, species, species_temperature = _fit_species_head(rows, joined, recipe)
    novelty_arrays, distances = _fit_novelty(rows, stage.networks)
    max_novelty = float(np.quantile(distances, recipe.familiar_share))
    stage = stage.model_copy(
        update={
            "temperature": fitted_temperature,
            "species_temperature": species_temperature,
            "max_novelty": max_novelty,
        }
    )
    arrays |= species_arrays | novelty_arrays
    familiar = (distances <= max_novelty).tolist()
    answers = zip(softmax(logits / fitted_temperature), species, familiar, strict=True)
    return FittedStage(
        stage,
        {f"{stage.name}.{key}": array for key, array in arrays.items()},
        [Scores(*answer, stage.name) for answer in answers],
    )


def _fit_head(
    rows: TrainingSet, reduced: ReducedFeatures, targets: Integers, outputs: int, recipe: Recipe
) -> tuple[Dense, Floats]:
    """Fits a head for these targets, and returns it with its out-of-fold logits.

    The head includes the projection onto the principal axes, so it takes raw features.
    """

    def fit(chosen: Flags) -> Dense:
        known = chosen & (targets != UNKNOWN)
        inputs, weights = reduced.inputs[known], rows.weights[known]
        return logistic(
            inputs, targets[known], weights, outputs, recipe.penalty_on(reduced.networks)
        )

    return reduced.axes.then(fit(rows.learnt)), rows.out_of_fold(reduced.inputs, fit)


def _fit_and_combine_heads(
    stage: Stage, rows: TrainingSet, recipe: Recipe
) -> tuple[Arrays, Floats]:
    """Fits a head for each network, and combines the heads by averaging or by stacking.

    Returns the weights to store, and the combination's out-of-fold logits.
    """
    arrays: Arrays = {}
    members = []
    for name in stage.networks:
        head, logits = _fit_head(
            rows, ReducedFeatures.of(rows, [name]), rows.labels, len(rows.classes), recipe
        )
        arrays |= head.arrays(name)
        members.append(softmax(logits))
    if stage.combination == "average":
        return arrays, NUMPY_OPS.log_mean(members, LOG_EPSILON)

    inputs, truth = np.hstack(members), rows.labels[rows.validation]

    def fit(chosen: Flags) -> tuple[Dense, Dense]:
        weights = rows.validation_weights[chosen]
        return fit_stack(inputs[chosen], truth[chosen], weights, len(rows.classes), recipe.seed)

    # The stack's own calibration needs answers on rows that it has not seen either.
    folds = rows.folds[rows.validation]
    halves = (folds if folds.any() else np.arange(len(folds))) % 2 == 0
    logits = np.empty_like(members[0])
    for half in (halves, ~halves):
        hidden, output = fit(~half)
        logits[half] = output(hidden(inputs[half]).clip(0))
    hidden, output = fit(np.full(len(truth), True))
    return arrays | hidden.arrays("hidden") | output.arrays("output"), logits


def _fit_species_head(
    rows: TrainingSet, joined: ReducedFeatures, recipe: Recipe
) -> tuple[Arrays, Floats, float]:
    """Fits the species head. Returns its weights, out-of-fold probabilities and temperature."""
    if not rows.species:
        return {}, np.empty((len(rows.validation), 0)), 1
    evened = replace(rows, weights=balanced_by_species(rows.weights, rows.species_labels))
    head, logits = _fit_head(evened, joined, rows.species_labels, len(rows.species), recipe)
    normalise = partial(within_classes, classes=[label for label, _ in rows.species])
    truth = rows.species_labels[rows.validation]
    known = truth != UNKNOWN
    fitted_temperature = temperature(
        logits[known], truth[known], rows.species_validation_weights[known], normalise
    )
    return head.arrays("species"), normalise(logits / fitted_temperature), fitted_temperature


def _fit_novelty(rows: TrainingSet, networks: Sequence[str]) -> tuple[Arrays, Floats]:
    """Fits the novelty index.

    Returns its arrays, and the validation rows' out-of-fold distances.
    """
    by_network = {name: rows.features[name] for name in networks}
    features, weights = np.hstack(list(by_network.values())), emphasis(by_network)

    def fit(chosen: Flags) -> NoveltyIndex:
        photos = np.flatnonzero(chosen & rows.plain)
        by_class = [photos[rows.labels[photos] == label] for label in range(len(rows.classes))]
        spread = [each[:: 1 + len(each) // _REFERENCES_A_CLASS] for each in by_class]
        known = features[np.sort(np.concatenate(spread))]
        mean, scale, axes = standard_axes(known, weights, _FAMILIAR_AXES)
        axes = axes.astype(np.float16)  # This halves a model's heads, and distances hardly change.
        return NoveltyIndex(mean, scale, axes, ((known - mean) * scale @ axes).astype(np.float16))

    distances = rows.out_of_fold(features, lambda chosen: fit(chosen).novelty)
    return {f"familiar.{key}": array for key, array in vars(fit(rows.learnt)).items()}, distances
