"""Decides whether an adapted model is better than the old one, and says so in plain words."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.training.adaptation.heads import FEWEST_PHOTOS
from bitesurv.training.metrics import ModelResults

SHUFFLES = 1999
BETTER_BELOW, CLEAR_BELOW = 0.05, 0.01
# With fewer reporters than this no gain could be shown by reporter, so photos are counted singly.
ENOUGH_REPORTERS = 20


@dataclass(frozen=True)
class ModelComparison:
    """The old and the new model's answers on the same photos, which neither was fitted on."""

    old: ModelResults
    new: ModelResults
    chance: float
    """How often chance alone would put either model as far ahead as the leader is."""
    weighted_gain: float
    """The gain in accuracy on the store's whole mix of photos."""
    follows_photos: bool
    """False if the labels are no likelier to the new model than the same labels shuffled."""

    @classmethod
    def of(cls, old: ModelResults, new: ModelResults, weights: Floats) -> Self:
        random, gains = np.random.default_rng(0), new.right.astype(float) - old.right
        groups, group = np.unique([x.example.group for x in new.answers], return_inverse=True)
        # One reporter's photos tend to go right or wrong together, so they change sides together.
        units = np.bincount(group, gains) if len(groups) >= ENOUGH_REPORTERS else gains
        by_chance = random.choice([-1, 1], (SHUFFLES, len(units))) @ units
        chance = ((by_chance >= abs(units.sum())).sum() + 1) / (SHUFFLES + 1)
        gain = float(np.average(gains, weights=weights))
        return cls(old, new, float(chance), gain, _follows_photos(new, random))

    @property
    def gain(self) -> int:
        return int(self.new.right.sum() - self.old.right.sum())

    @property
    def is_better(self) -> bool:
        is_ahead = self.gain > 0 and self.weighted_gain > 0
        return is_ahead and self.chance <= BETTER_BELOW and self.follows_photos

    def lines(self) -> list[str]:
        """Returns both models' figures, and the verdict."""
        photos = f"{len(self.new):,} labelled photos that neither model was fitted on"
        figures = [
            f"  {name}: right on {results.right.sum():,} ({results.right.mean():.0%}), certain of "
            f"{results.certain.sum():,}, "
            f"certain and wrong on {(results.certain & ~results.right).sum():,}"
            for name, results in (("the old model", self.old), ("the new model", self.new))
        ]
        return [f"On {photos}:", *figures, self._verdict()]

    def _verdict(self) -> str:
        if not self.follows_photos:
            return (
                "The new model is no better: it has learnt only which labels are common, and "
                "nothing that tells the photos apart. Check that the labels belong to their photos."
            )
        times = round(100 * self.chance)
        odds = f"about {times} times" if times > 1 else "at most once"
        how_sure = f"Chance alone gives such a lead {odds} in 100."
        if self.chance > BETTER_BELOW:
            return f"Neither model is clearly better. {how_sure} More labels may settle it."
        if self.gain > 0 and self.weighted_gain <= 0:
            return "The new model is no better: it gains on hard photos, and loses on usual ones."
        leader = "new" if self.gain > 0 else "old"
        how_clearly = "clearly" if self.chance <= CLEAR_BELOW else "probably"
        return f"The {leader} model is {how_clearly} better. {how_sure}"


def _follows_photos(results: ModelResults, random: np.random.Generator) -> bool:
    """Says whether the model's answers have anything to do with the labels.

    With muddled labels a model still gains, by naming the commonest. If nearly all the labels are
    of one class, there is nothing to muddle.
    """
    if sum(count >= FEWEST_PHOTOS for count in Counter(results.truth.tolist()).values()) < 2:
        return True
    chances = np.array(
        [[x.probabilities[name] for name in results.classes] for x in results.answers]
    )
    truth, rows = np.searchsorted(results.classes, results.truth), np.arange(len(results))
    shuffled = chances[rows, random.permuted(np.tile(truth, (SHUFFLES, 1)), axis=1)].sum(axis=1)
    return bool((shuffled >= chances[rows, truth].sum()).mean() < CLEAR_BELOW)
