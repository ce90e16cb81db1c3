"""Choosing the photos that are a fair test of every model given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitesurv.errors import InputError
from bitesurv.models.folder import Model
from bitesurv.training.examples import Example
from bitesurv.training.provenance import was_trained_on
from bitesurv.training.splits import one_a_group

_LEAST_PHOTOS = 10


@dataclass(frozen=True)
class FairTest:
    examples: list[Example]
    trained_on: int
    other_labels: int
    same_group: int


def fair_test(models: Sequence[Model], examples: Sequence[Example]) -> FairTest:
    classes = set.intersection(*(set(model.description.classes) for model in models))
    known = [example for example in examples if example.label in classes]
    if not known:
        raise InputError(f"No photo has one of the labels {', '.join(sorted(classes))}.")
    seen = np.any([was_trained_on(model, known) for model in models], axis=0)
    unseen = [example for example, was in zip(known, seen, strict=True) if not was]
    chosen = one_a_group(unseen)
    if len(chosen) < _LEAST_PHOTOS:
        raise InputError(
            f"This is no test: a model trained on {seen.sum():,} of the {len(known):,} photos, or "
            f"on copies of them. That leaves {len(chosen)}, and a test needs {_LEAST_PHOTOS}."
        )
    return FairTest(chosen, int(seen.sum()), len(examples) - len(known), len(unseen) - len(chosen))
