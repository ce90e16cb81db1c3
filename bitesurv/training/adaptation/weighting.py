"""Makes labelled photos stand for all of a store's photos, of which they are no random sample.

Reviewers see the uncertain photos first. They choose by the night's answer, so among the photos
with one answer the labelled ones are a fair sample. Each is weighted by how many it stands for.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.models.arrays import Flags, Floats
from bitesurv.models.description import MeasuredResults
from bitesurv.training.examples import Example
from bitesurv.training.metrics import ModelResults

UNCERTAIN = "uncertain"
# Where this many photos with an answer were audited, only they stand for it. Others may have been
# searched for because they were wrong.
ENOUGH_AUDITED = 5
# The old model's own test counts as this many labelled photos of each certain answer.
OLD_TEST_IS_WORTH = 5
# A true class with fewer photos in the result is made up to this many from the old model's test.
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Weighting:
    """How many of the store's photos each labelled one stands for, and what none stands for."""

    weights: Floats
    unlabelled: dict[str, float]
    """For each certain answer, the photos for which the old model's own test must speak."""

    @classmethod
    def of(cls, examples: Sequence[Example], answers: Mapping[str, int]) -> Self:
        """`answers` counts the store's photos by the night's answer. Without any, as for photos
        from a folder, all weigh the same."""
        if not answers.keys() & {each.answer for each in examples}:
            return cls(np.ones(len(examples)), {})
        audited = Counter(each.answer for each in examples if each.audited)
        is_fair = [
            each.audited or each.answer == UNCERTAIN or audited[each.answer] < ENOUGH_AUDITED
            for each in examples
        ]
        labelled = Counter(
            each.answer for each, fair in zip(examples, is_fair, strict=True) if fair
        )
        imagined = {
            answer: min(OLD_TEST_IS_WORTH * (answer != UNCERTAIN), max(count - labelled[answer], 0))
            for answer, count in answers.items()
        }
        worth = {x: count / max(labelled[x] + imagined[x], 1) for x, count in answers.items()}
        weights = np.array([worth.get(each.answer or "", 0.0) for each in examples]) * is_fair
        return cls(weights, {x: worth[x] * count for x, count in imagined.items() if count})

    @property
    def effective_photos(self) -> float:
        """How many equally weighted photos would measure a share as precisely (Kish's formula)."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

    def measured(
        self, results: ModelResults, old: MeasuredResults | None, method: str
    ) -> MeasuredResults:
        """Returns the results as they would be on all the store's photos.

        The night corrects its counts with their confusion, which is scaled to the number of photos
        that it is as precise as.
        """
        tested = old.confusion if old else {}
        said = np.where(results.certain, results.guesses, UNCERTAIN).tolist()
        rows = list(zip(results.truth.tolist(), said, results.right, self.weights, strict=True))
        for answer, photos in self.unlabelled.items():
            truths = {x: row[answer] for x, row in tested.items() if answer in row} or {answer: 1}
            share = photos / sum(truths.values())
            rows += [(x, answer, x == answer, count * share) for x, count in truths.items()]
        truth, answers, right, weights = map(np.array, zip(*rows, strict=True))

        def share_of(chosen: Flags, among: Flags | bool = True) -> float:
            return round(float((weights * chosen * among).sum() / (weights * among).sum()), 4)

        confusion: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for label, answer, weight in zip(truth.tolist(), answers.tolist(), weights, strict=True):
            confusion[label][answer] += weight * self.effective_photos / weights.sum()
        for label, row in tested.items():
            lacking = max(FEWEST_OF_A_CLASS - sum(confusion[label].values()), 0)
            for answer, count in row.items():
                confusion[label][answer] += count * min(lacking / sum(row.values()), 1)
        certain = answers != UNCERTAIN
        figures = {
            "accuracy": share_of(right),
            "coverage": share_of(certain),
            "accuracy_when_certain": share_of(right, certain) if weights[certain].any() else None,
            "confusion": {
                label: {answer: round(count) for answer, count in row.items() if round(count)}
                for label, row in sorted(confusion.items())
            },
        }
        return results.measured(method).model_copy(update=figures)
