"""Keeps test photos apart from training photos.

It removes copies, splits whole groups of photos into folds, and recognises a model's training
photos by their hashes.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold

from bitesurv.errors import InputError
from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.classifier import Classifier
from bitesurv.photos.duplicates import CandidatePair, find_copies
from bitesurv.photos.framing import grey
from bitesurv.photos.hashes import ZOOMS, Hashes, HashIndex, fingerprint
from bitesurv.photos.pixel_check import is_copy
from bitesurv.training.examples import Example

FOLDS = 5


def without_copies(examples: Sequence[Example], cache: Path | None = None) -> list[Example]:
    """Drops copies, unless they have another label, and joins their groups to the originals'."""
    ordered = sorted(examples, key=lambda example: (example.sha256, example.label))
    remembering = Memory(cache, verbose=0).cache(_copies, ignore=["photos"])
    copies = remembering([example.sha256 for example in ordered], ordered)
    groups = DisjointSet(example.group for example in ordered)
    for copy, kept in copies.items():
        groups.merge(ordered[copy].group, ordered[kept].group)
    names = {member: min(group) for group in groups.subsets() for member in group}
    distinct: dict[tuple[int, str], Example] = {}
    for number, example in enumerate(ordered):
        joined = replace(example, group=names[example.group])
        distinct.setdefault((copies.get(number, number), example.label), joined)
    return list(distinct.values())


def _copies(shas: list[str], photos: Sequence[Example]) -> dict[int, int]:
    """Returns a map from the position of each copy to that of its original.

    `shas` is used only as the key under which the result is cached.
    """
    hashes = np.array([_fingerprint(example) for example in photos])

    def same(pair: CandidatePair) -> tuple[CandidatePair, bool]:
        first, second = (grey(photos[number].pixels) for number in pair[:2])
        return pair, is_copy(first, second, pair.orientation)

    return find_copies(hashes[:0, : len(ZOOMS)], {}, hashes, lambda pairs: map(same, pairs))


def fold_numbers(examples: Sequence[Example], seed: int) -> Integers:
    """Assigns each photo to a fold, keeping each group together and each class spread evenly."""
    labels, groups = [e.label for e in examples], [e.group for e in examples]
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    numbers = np.zeros(len(examples), int)
    # scikit-learn warns of classes that are too rare to be in every fold.
    with warnings.catch_warnings(action="ignore"):
        for number, (_, held) in enumerate(splitter.split(labels, labels, groups)):
            numbers[held] = number
    return numbers


def group_weights(examples: Sequence[Example]) -> Floats:
    """Returns a weight for each photo, such that each group weighs one in all."""
    sizes = Counter(example.group for example in examples)
    return np.array([1 / sizes[example.group] for example in examples])


def one_a_group(examples: Sequence[Example]) -> list[Example]:
    """Returns one photo of each group, and always the same one."""
    ordered = sorted(examples, key=lambda example: example.sha256, reverse=True)
    return list({example.group: example for example in ordered}.values())


_MAX_DISTANCE = 4  # There are no pixels to check a pair on, so the hash must decide alone.


def photo_hashes(examples: Sequence[Example]) -> Hashes:
    """Returns the perceptual hashes of a model's training photos.

    The model keeps them, so that a later evaluation can leave those photos out.
    """
    return np.unique([_fingerprint(example)[0] for example in examples])


def was_trained_on(model: Classifier, examples: Sequence[Example]) -> Flags:
    """Says of each photo whether the model was trained or calibrated on it.

    That is true also of an edited copy of such a photo, and of every photo in the same group.
    """
    if not model.seen_photos:
        return np.full(len(examples), False)
    hashes = np.array([_fingerprint(example) for example in examples])
    queries, _, _ = HashIndex(np.concatenate(model.seen_photos)).near(hashes.ravel(), _MAX_DISTANCE)
    groups = {examples[number].group for number in np.unique(queries // hashes.shape[1])}
    return np.array([example.group in groups for example in examples])


@lru_cache(maxsize=1 << 15)
def _fingerprint(example: Example) -> Hashes:
    return fingerprint(example.pixels)


_LEAST_PHOTOS = 10


@dataclass(frozen=True)
class FairTest:
    """The photos that can test every model given, and the counts of those left out."""

    examples: list[Example]
    trained_on: int
    other_labels: int
    same_group: int


def fair_test(models: Sequence[Classifier], examples: Sequence[Example]) -> FairTest:
    """Picks the photos that can test all these models: one a group, known in label, and unseen.

    It raises `InputError` if too few are left.
    """
    classes = set.intersection(*(set(model.description.classes) for model in models))
    known = [example for example in examples if example.label in classes]
    if not known:
        raise InputError(f"No photo has one of the labels {', '.join(sorted(classes))}.")
    seen = np.any([was_trained_on(model, known) for model in models], axis=0)
    unseen = [example for example, was in zip(known, seen, strict=True) if not was]
    chosen = one_a_group(unseen)
    if len(chosen) < _LEAST_PHOTOS:
        raise InputError(
            f"This is no test: a model was fitted on {seen.sum():,} of the {len(known):,} photos, "
            f"or on copies of them. That leaves {len(chosen)}, and a test needs {_LEAST_PHOTOS}."
        )
    return FairTest(chosen, int(seen.sum()), len(examples) - len(known), len(unseen) - len(chosen))
