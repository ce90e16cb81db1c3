"""The training photos as arrays: one row for each view of each."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.description import Stage
from bitesurv.training.examples import MIN_GROUPS_A_CLASS, Example, like_users_photos
from bitesurv.training.feature_cache import View
from bitesurv.training.recipes import Recipe
from bitesurv.training.splits import group_weights

Species = tuple[tuple[str, str | None], ...]
Features = Callable[[Sequence[View]], Floats]

UNKNOWN = -1
_MIN_PHOTOS_A_SPECIES = 2 * MIN_GROUPS_A_CLASS


@dataclass(frozen=True)
class Rows:
    classes: tuple[str, ...]
    species: Species
    features: dict[str, Floats]
    labels: Integers
    species_labels: Integers
    weights: Floats
    plain: Flags
    """The row is a photo as it is."""
    learnt: Flags
    """The finished heads learn from the row."""
    folds: Integers
    judged: Integers
    """The rows that get an answer from heads that never saw their fold."""
    judged_weights: Floats

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        examples: Sequence[Example],
        folds: Integers,
        features: Mapping[str, Features],
    ) -> Self:
        views = [recipe.views(example) for example in examples]
        counts = np.array([len(each) for each in views])
        photo = np.repeat(np.arange(len(examples)), counts)
        plain = np.diff(photo, prepend=-1) > 0
        classes, species = tuple(sorted({e.label for e in examples})), species_of(examples)
        labels = np.array([classes.index(example.label) for example in examples])
        weights = group_weights(examples)
        balanced = weights * np.bincount(labels, weights)[labels] ** -recipe.balance
        # Trained networks have seen all but fold 0, so no other fold can give honest answers.
        unseen = folds == 0 if recipe.epochs else np.full(len(examples), True)
        typical = set(like_users_photos(examples))
        judged = unseen & np.array([example in typical for example in examples])
        return cls(
            classes,
            species,
            {name: of([v for each in views for v in each]) for name, of in features.items()},
            labels[photo],
            np.array([species_label(example, species) for example in examples])[photo],
            (balanced * weights.sum() / balanced.sum() / counts)[photo],
            plain,
            ~unseen[photo] if recipe.epochs else np.full(len(photo), True),
            folds[photo],
            np.flatnonzero(plain & judged[photo]),
            weights[judged],
        )

    def for_stage(self, stage: Stage, recipe: Recipe) -> Self:
        """A stage with no trained network has no need to spare a fold."""
        if set(stage.networks) & set(recipe.trained):
            return self
        return replace(self, learnt=np.full(len(self.learnt), True))

    def out_of_fold(
        self, inputs: Floats, fit: Callable[[Flags], Callable[[Floats], Floats]]
    ) -> Floats:
        """For the judged rows. `fit` makes a head from the rows that it is given."""
        folds = self.folds[self.judged]
        order = np.argsort(folds, kind="stable")
        logits = [
            fit(self.learnt & (self.folds != fold))(inputs[self.judged[folds == fold]])
            for fold in np.unique(folds)
        ]
        return np.asarray(np.concatenate(logits)[np.argsort(order)])


def species_of(examples: Sequence[Example]) -> Species:
    """Those with photos enough, and for each of their classes one output for all the rest."""
    typical = Counter((e.label, e.species) for e in like_users_photos(examples) if e.species)
    named = {pair for pair, count in typical.items() if count >= _MIN_PHOTOS_A_SPECIES}
    labels = {label for label, _ in named}
    known = {(e.label, e.species) for e in examples if e.species and e.label in labels}
    others = {(label, None) for label, _ in known - named}
    return tuple(sorted(named | others, key=str))


def species_label(example: Example, species: Species) -> int:
    for candidate in ((example.label, example.species), (example.label, None)):
        if example.species and candidate in species:
            return species.index(candidate)
    return UNKNOWN
