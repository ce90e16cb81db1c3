"""Arranges the training photos as weighted rows of features, with their classes and species."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.description import Stage
from bitesurv.training.examples import MIN_GROUPS_A_CLASS, Example, like_users_photos
from bitesurv.training.features import View
from bitesurv.training.recipes import Recipe
from bitesurv.training.splits import group_weights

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
        return balanced_by_species(self.validation_weights, self.species_labels[self.validation])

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


def balanced_by_species(weights: Floats, species: Integers) -> Floats:
    """Raises the weights of rare species.

    Otherwise always naming the commonest would look right.
    """
    known, raised = species != UNKNOWN, weights.copy()
    if known.any():
        raised[known] = balanced(weights[known], species[known], _SPECIES_BALANCE)
    return raised
