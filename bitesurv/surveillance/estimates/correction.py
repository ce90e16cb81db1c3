"""Adjusted counts: what each answer of a classifier is worth, given its errors and abstentions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.surveillance.series import Floats

# Every class gets one imagined photo, so that one with no measured photo is doubted, not undefined.
IMAGINED_RIGHT, IMAGINED_ABSTAINED = 0.9, 0.05
UNSEEN_MISTAKES = 0.25  # photos an answer, for variances only: a mistake not yet seen can happen


@dataclass(frozen=True)
class Correction:
    rates: Floats
    """The chance of each answer (columns; the last is "uncertain") for each true class (rows)."""
    photos: Floats
    """How many photos each row was measured on."""
    worth: Floats
    """What each answer (rows) adds to each class, so that counts are right on average."""

    @classmethod
    def measured(cls, confusion: Floats) -> Self:
        classes = len(confusion)
        wrong = (1 - IMAGINED_RIGHT - IMAGINED_ABSTAINED) / (classes - 1)
        imagined = np.where(np.eye(classes, classes + 1), IMAGINED_RIGHT, wrong)
        imagined[:, -1] = IMAGINED_ABSTAINED
        photos = confusion.sum(axis=1) + 1
        rates = (confusion + imagined) / photos[:, None]
        # An abstention is no evidence of any class: photos unlike the measured ones would otherwise
        # all go to the classes that abstain most. Those classes' answers are worth more instead.
        worth = np.vstack([np.linalg.pinv(rates[:, :-1]), np.zeros(classes)])
        return cls(rates, photos, worth)

    @classmethod
    def trusting(cls, classes: int) -> Self:
        """For people's labels and unmeasured models."""
        answers = np.eye(classes, classes + 1)
        return cls(answers, np.full(classes, np.inf), answers.T)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """For each true class, how what one report adds to two weighted sums varies together."""
        one, other = self.worth @ first, self.worth @ second
        unseen = UNSEEN_MISTAKES / self.photos[:, None]
        rates = (self.rates + unseen) / (self.rates + unseen).sum(axis=1, keepdims=True)
        return np.asarray(rates @ (one * other) - (rates @ one) * (rates @ other))
