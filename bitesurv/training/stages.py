"""Fitting one stage: its heads, their calibration, and its sense of what is familiar."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.description import Stage
from bitesurv.models.heads import Scores, softmax, within_classes
from bitesurv.models.novelty import Familiar
from bitesurv.training.calibration import temperature
from bitesurv.training.linear import Dense, emphasis, logistic, principal_axes, standard_axes
from bitesurv.training.recipes import Recipe
from bitesurv.training.rows import UNKNOWN, Rows

Arrays = dict[str, Floats]

_FAMILIAR_AXES = 48


@dataclass(frozen=True)
class FittedStage:
    stage: Stage
    arrays: Arrays
    out_of_fold: list[Scores]
    """For the judged rows."""


@dataclass(frozen=True)
class Reduced:
    """Some networks' features on their principal axes."""

    axes: Dense
    inputs: Floats

    @classmethod
    def of(cls, rows: Rows, networks: Sequence[str]) -> "Reduced":
        by_network = {name: rows.features[name] for name in networks}
        joined = np.hstack(list(by_network.values()))
        axes = principal_axes(joined[rows.learnt], emphasis(by_network))
        return cls(axes, axes(joined))


def fit_stage(stage: Stage, rows: Rows, recipe: Recipe) -> FittedStage:
    joined = Reduced.of(rows, stage.networks)
    truth = rows.labels[rows.judged]
    if stage.combination == "joint":
        head, logits = _head(rows, joined, rows.labels, len(rows.classes), recipe)
        arrays = head.arrays("joint")
    else:
        arrays, logits = _combined_members(stage, rows, recipe)
    heat = temperature(logits, truth, rows.judged_weights, softmax)
    species_arrays, species, species_heat = _species(rows, joined, recipe)
    novelty_arrays, distances = _novelty(rows, stage.networks)
    stage = stage.model_copy(
        update={
            "temperature": heat,
            "species_temperature": species_heat,
            "max_novelty": float(np.quantile(distances, recipe.familiar_share)),
        }
    )
    arrays |= species_arrays | novelty_arrays
    answers = zip(softmax(logits / heat), species, distances.tolist(), strict=True)
    return FittedStage(
        stage,
        {f"{stage.name}.{key}": array for key, array in arrays.items()},
        [Scores(stage, *answer) for answer in answers],
    )


def _head(
    rows: Rows, reduced: Reduced, targets: Integers, outputs: int, recipe: Recipe
) -> tuple[Dense, Floats]:
    """A head on the raw features, and its out-of-fold logits."""

    def fit(chosen: Flags) -> Dense:
        known = chosen & (targets != UNKNOWN)
        inputs, weights = reduced.inputs[known], rows.weights[known]
        return logistic(inputs, targets[known], weights, outputs, recipe.penalty)

    return reduced.axes.then(fit(rows.learnt)), rows.out_of_fold(reduced.inputs, fit)


def _combined_members(stage: Stage, rows: Rows, recipe: Recipe) -> tuple[Arrays, Floats]:
    arrays: Arrays = {}
    members = []
    for name in stage.networks:
        head, logits = _head(rows, Reduced.of(rows, [name]), rows.labels, len(rows.classes), recipe)
        arrays |= head.arrays(name)
        members.append(softmax(logits))
    if stage.combination == "average":
        return arrays, np.log(np.mean(members, axis=0) + 1e-9)

    from bitesurv.training.stacking import fit_stack  # the only head that needs Keras

    inputs, truth = np.hstack(members), rows.labels[rows.judged]

    def fit(chosen: Flags) -> tuple[Dense, Dense]:
        weights = rows.judged_weights[chosen]
        return fit_stack(inputs[chosen], truth[chosen], weights, len(rows.classes), recipe.seed)

    # Its own calibration needs answers on rows that it has not seen either.
    folds = rows.folds[rows.judged]
    halves = (folds if folds.any() else np.arange(len(folds))) % 2 == 0
    logits = np.empty_like(members[0])
    for half in (halves, ~halves):
        hidden, output = fit(~half)
        logits[half] = output(hidden(inputs[half]).clip(0))
    hidden, output = fit(np.full(len(truth), True))
    return arrays | hidden.arrays("hidden") | output.arrays("output"), logits


def _species(rows: Rows, joined: Reduced, recipe: Recipe) -> tuple[Arrays, Floats, float]:
    if not rows.species:
        return {}, np.empty((len(rows.judged), 0)), 1
    head, logits = _head(rows, joined, rows.species_labels, len(rows.species), recipe)
    normalise = partial(within_classes, classes=[label for label, _ in rows.species])
    truth = rows.species_labels[rows.judged]
    known = truth != UNKNOWN
    heat = temperature(logits[known], truth[known], rows.judged_weights[known], normalise)
    return head.arrays("species"), normalise(logits / heat), heat


def _novelty(rows: Rows, networks: Sequence[str]) -> tuple[Arrays, Floats]:
    by_network = {name: rows.features[name] for name in networks}
    features, weights = np.hstack(list(by_network.values())), emphasis(by_network)

    def fit(chosen: Flags) -> Familiar:
        known = features[chosen & rows.plain]
        mean, scale, axes = standard_axes(known, weights, _FAMILIAR_AXES)
        return Familiar(mean, scale, axes, ((known - mean) * scale @ axes).astype(np.float16))

    distances = rows.out_of_fold(features, lambda chosen: fit(chosen).novelty)
    return {f"familiar.{key}": array for key, array in vars(fit(rows.learnt)).items()}, distances
