"""Draws the endless supply of varied pictures that the students learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.networks.network import squared
from bitesurv.photos.framing import Pixels
from bitesurv.training import augmentations
from bitesurv.training.augmentations import augmented, from_afar, random_patch, turned
from bitesurv.training.examples import Example
from bitesurv.training.splits import group_weights
from tools.corpus import UNNAMED, WATERMARKED_SOURCE, Corpus, for_networks, kind_of
from tools.scenes import Grounds, photographed, pick, scene

SIDE = 224

# A kind of animal photo is drawn in proportion to this power of its count, which raises rare kinds.
_EVENNESS = 0.6
_SETTING_WEIGHTS: dict[str | None, float] = {"lab": 0.35, "whole": 0.5}
_LABEL_WEIGHTS = {"anopheles": 2, "tick": 1.5, "larva": 0.3}
_OTHER_SKIN_WEIGHT = 0.5


@dataclass(frozen=True)
class Picture:
    """A training picture. If it has no `example`, only the gate learns from it."""

    pixels: Pixels
    example: Example | None = None


@dataclass(frozen=True)
class Urn:
    """Photos that are drawn at random, each with its own chance."""

    examples: Sequence[Example]
    limits: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], weights: Sequence[float] | Floats) -> Self:
        return cls(examples, np.cumsum(weights) / np.sum(weights))

    def draw(self, rng: np.random.Generator) -> Example:
        return self.examples[int(np.searchsorted(self.limits[:-1], rng.random()))]


@dataclass(frozen=True)
class Pictures:
    """Draws pictures of each of the gate's classes, from the folds that networks learn from."""

    animals: Urn
    skins: Urn
    grounds: Grounds

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        animals, skin = for_networks(corpus.animals), for_networks(corpus.skin)
        counts = Counter(map(kind_of, animals))
        chances = [
            counts[kind_of(e)] ** (_EVENNESS - 1)
            * _SETTING_WEIGHTS.get(e.setting, 1)
            * _LABEL_WEIGHTS.get(e.label, 1)
            for e in animals
        ]
        lowered = np.where([e.label == "other_skin" for e in skin], _OTHER_SKIN_WEIGHT, 1)
        return cls(
            Urn.of(animals, chances),
            Urn.of(skin, group_weights(skin) * lowered),
            Grounds.of(corpus, for_networks),
        )

    def draw(self, subject: str, rng: np.random.Generator) -> Picture:
        """Returns a picture of an `insect`, of `skin` or of something `irrelevant`."""
        drawers = {"insect": self._insect, "skin": self._skin, "irrelevant": self._irrelevant}
        return drawers[subject](rng)

    def _insect(self, rng: np.random.Generator) -> Picture:
        """Returns an animal, often moved to another ground so that its own can't name it."""
        example = self.animals.draw(rng)
        pixels, is_crop = squared(example.pixels, SIDE), example.setting not in ("whole", "web")
        moved = 0.5 if example.label == "tick" or example.setting == "lab" else 0.15
        if is_crop and rng.random() < moved:
            placed = [(turned(pixels, rng), rng.uniform(0.6, 1))]
            pixels = scene(placed, self.grounds, SIDE, rng).pixels
        else:
            pixels = augmented(pixels, rng)
        if is_crop and rng.random() < 0.2:
            pixels = from_afar(pixels, rng)
        return Picture(pixels, None if example.label in UNNAMED else example)

    def _skin(self, rng: np.random.Generator) -> Picture:
        """Returns a photo of skin, or the close-up of a mark on it that is no tick."""
        example = self.skins.draw(rng)
        pixels = _without_giveaways(example, rng)
        if example.label != "tick" and rng.random() < 0.12:
            return Picture(_mark(pixels, rng))
        return Picture(augmented(pixels, rng), example)

    def _irrelevant(self, rng: np.random.Generator) -> Picture:
        """Returns an everyday photo or a drawn surface, whole or as the close-up of a mark."""
        everyday = self.grounds.everyday
        if rng.random() < 0.25:
            surface = Grounds(everyday, everyday).surface(SIDE, SIDE, rng)  # It has no hand on it.
            whole = Picture(photographed(surface, rng))
        else:
            example = pick(everyday, rng)
            whole = Picture(augmented(squared(example.pixels, SIDE), rng), example)
        return Picture(_mark(whole.pixels, rng)) if rng.random() < 0.3 else whole


def _without_giveaways(example: Example, rng: np.random.Generator) -> Pixels:
    """Changes a skin photo so that neither a watermark nor dark skin gives away its class."""
    pixels = example.pixels
    if example.source == WATERMARKED_SOURCE and rng.random() < 0.5:
        pixels = augmentations.without_middle_band(pixels)
    pixels = squared(pixels, SIDE)
    if example.source != WATERMARKED_SOURCE and rng.random() < 0.06:
        pixels = augmentations.watermarked(pixels)
    return augmentations.darkened(pixels, rng) if rng.random() < 0.2 else pixels


def _mark(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the close-up of a dark spot, such as the detector takes when it is wrong."""
    part = pixels if rng.random() < 0.6 else random_patch(pixels, rng)
    levels = cv2.resize(part[..., 1], (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    darkness = cv2.GaussianBlur(levels, (0, 0), 3) - levels
    centre = (np.array(np.unravel_index(darkness.argmax(), darkness.shape)) + 0.5) / 32
    side = max(16, round(min(part.shape[:2]) * rng.uniform(0.15, 0.55)))
    top, left = (centre * part.shape[:2] - side / 2).clip(0, np.subtract(part.shape[:2], side))
    return turned(part[int(top) : int(top) + side, int(left) : int(left) + side], rng)
