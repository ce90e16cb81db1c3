"""Fits one stage of an ensemble on cached features: its heads, temperatures and novelty limit.

A head is a small classifier that turns a network's features into the classes' logits.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.classifier import Scores, softmax
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import LOG_EPSILON, NUMPY_OPS, NoveltyIndex, within_classes
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.training.calibration import temperature
from bitesurv.training.examples import MIN_GROUPS_A_CLASS, Example, like_users_photos
from bitesurv.training.features import View
from bitesurv.training.recipes import Recipe
from bitesurv.training.splits import group_weights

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


Species = tuple[tuple[str, str | None], ...]
Features = Callable[[Sequence[View]], Floats]

UNKNOWN = -1
_SPECIES_BALANCE = 0.8
_MIN_PHOTOS_A_SPECIES = 2 * MIN_GROUPS_A_CLASS


@dataclass(frozen=True)
class TrainingSet:
    """The training photos as arrays, with one row for each view of each photo."""

    classes: tuple[str, ...]
    species: Species
    features: dict[str, Floats]
    labels: Integers
    species_labels: Integers
    weights: Floats
    plain: Flags
    """Whether the row is a photo without augmentation."""
    learnt: Flags
    """Whether the final heads are fitted on the row."""
    folds: Integers
    validation: Integers
    """The rows that calibrate the model. Each is predicted by heads fitted without its fold."""
    validation_weights: Floats

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        examples: Sequence[Example],
        folds: Integers,
        features: Mapping[str, Features],
    ) -> Self:
        """Computes the features of every view, weighs the rows, and picks those that calibrate."""
        views = [recipe.views(example) for example in examples]
        counts = np.array([len(each) for each in views])
        photo = np.repeat(np.arange(len(examples)), counts)
        plain = np.diff(photo, prepend=-1) > 0
        classes, species = tuple(sorted({e.label for e in examples})), species_outputs(examples)
        labels = np.array([classes.index(example.label) for example in examples])
        weights = group_weights(examples)
        raised = [recipe.head_weight(example) for example in examples]
        # Trained networks have seen all but fold 0, so no other fold can give honest answers.
        unseen = folds == 0 if recipe.trained else np.full(len(examples), True)
        typical = set(like_users_photos(examples))
        validation = unseen & np.array([example in typical for example in examples])
        groups = {examples[number].group for number in np.flatnonzero(validation).tolist()}
        calibrating = np.array([example.group in groups for example in examples])
        return cls(
            classes,
            species,
            {name: of([v for each in views for v in each]) for name, of in features.items()},
            labels[photo],
            np.array([species_label(example, species) for example in examples])[photo],
            (balanced(weights, labels, recipe.balance) * raised / counts)[photo],
            plain,
            ~calibrating[photo] if recipe.trained else np.full(len(photo), True),
            folds[photo],
            np.flatnonzero(plain & validation[photo]),
            weights[validation],
        )

    @property
    def species_validation_weights(self) -> Floats:
        """The weights of the validation rows, with the rare species raised."""
        return _balanced_by_species(self.validation_weights, self.species_labels[self.validation])

    def for_stage(self, stage: Stage, recipe: Recipe) -> Self:
        """Returns the set that a stage learns from: every fold, if its networks are frozen."""
        if set(stage.networks) & set(recipe.trained):
            return self
        return replace(self, learnt=np.full(len(self.learnt), True))

    def out_of_fold(
        self, inputs: Floats, fit: Callable[[Flags], Callable[[Floats], Floats]]
    ) -> Floats:
        """Predicts each validation row with a head that `fit` made from the other folds."""
        folds = self.folds[self.validation]
        order = np.argsort(folds, kind="stable")
        logits = [
            fit(self.learnt & (self.folds != fold))(inputs[self.validation[folds == fold]])
            for fold in np.unique(folds)
        ]
        return np.asarray(np.concatenate(logits)[np.argsort(order)])


def species_outputs(examples: Sequence[Example]) -> Species:
    """Chooses the outputs of the head that names species, and returns a (class, species) for each.

    A species gets an output if it has enough citizens' photos, and so has another species of its
    class. The remaining species of that class share the output (class, None).
    """
    typical = Counter((e.label, e.species) for e in like_users_photos(examples) if e.species)
    named = {pair for pair, count in typical.items() if count >= _MIN_PHOTOS_A_SPECIES}
    labels = {label for label, count in Counter(label for label, _ in named).items() if count > 1}
    named = {(label, name) for label, name in named if label in labels}
    known = {(e.label, e.species) for e in examples if e.species and e.label in labels}
    others = {(label, None) for label, _ in known - named}
    return tuple(sorted(named | others, key=str))


def species_label(example: Example, species: Species) -> int:
    """Returns the number of the species head's output that is right for a photo, or `UNKNOWN`."""
    for candidate in ((example.label, example.species), (example.label, None)):
        if example.species and candidate in species:
            return species.index(candidate)
    return UNKNOWN


def targets_of(examples: Sequence[Example]) -> list[Integers]:
    """Returns the photos' class numbers and, if species can be learnt, their species numbers."""
    classes = np.unique([example.label for example in examples], return_inverse=True)[1]
    if not (species := species_outputs(examples)):
        return [classes]
    return [classes, np.array([species_label(example, species) for example in examples])]


def balanced(weights: Floats, targets: Integers, balance: float) -> Floats:
    """Raises the weights of the rows of rare targets, and keeps the total weight as it is.

    With a `balance` of 0 each row keeps its weight, and with 1 each target weighs the same.
    """
    kinds = np.unique(targets, return_inverse=True)[1]
    raised = weights * np.bincount(kinds, weights)[kinds] ** -balance
    return np.asarray(raised * weights.sum() / raised.sum())


def _balanced_by_species(weights: Floats, species: Integers) -> Floats:
    """Raises the weights of rare species.

    Otherwise always naming the commonest would look right.
    """
    known, raised = species != UNKNOWN, weights.copy()
    if known.any():
        raised[known] = balanced(weights[known], species[known], _SPECIES_BALANCE)
    return raised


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
    evened = replace(rows, weights=_balanced_by_species(rows.weights, rows.species_labels))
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
