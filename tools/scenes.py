"""Draws training scenes with known boxes, by pasting real insects onto other backgrounds.

A background is called a "ground" here.
"""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import cv2
import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.networks.network import resized, squared
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.framing import Pixels
from bitesurv.training.augmentations import darkened, random_patch, recompressed, turned
from bitesurv.training.examples import Example
from tools.corpus import Corpus

T = TypeVar("T")

_PLAIN_RIM = 0.065  # A plain ground strays at most this far from its own smoothed colour.
_TRIES = 4
_LEAST_CROP = 11  # This is in pixels. A smaller insect is a mere speck.
# Nobody could see an insect of fewer pixels on a busier ground.
_SMALL_CROP, _MAX_CLUTTER = 32, 0.22
_LARGEST_CROP = 0.85  # This is a share of the frame's side.
_CARD_YELLOW = (235, 205, 40)
_INSECTS_A_SCENE = (0.2, 0.6, 0.14, 0.06)


@dataclass(frozen=True)
class Cutout:
    """An insect that is ready to be pasted onto another ground.

    `pixels` is a square crop around it. `shade` is that crop divided by its ground's colour, so it
    is near 1 wherever there is no insect.
    """

    pixels: Floats
    shade: Floats

    @classmethod
    def of(cls, crop: Pixels, side: int) -> Self:
        """Makes a cutout with this side from a crop, whose ground is estimated by a median blur."""
        ground = cv2.medianBlur(squared(crop, 20), 15)
        pixels = squared(crop, side).astype(np.float32)
        return cls(pixels, (pixels + 8) / (cv2.resize(ground, (side, side)) + np.float32(8)))

    @cached_property
    def _darkness(self) -> Floats:
        """How much darker than its ground each pixel is, as a share."""
        return np.asarray(1 - cv2.cvtColor(self.shade, cv2.COLOR_RGB2GRAY))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the crop's ground is so plain that `shade` holds the insect and nothing else."""
        rim = np.abs(self._darkness[_to_edge(len(self.shade)) < 0.15])
        return bool(np.quantile(rim, 0.85) < _PLAIN_RIM and self._darkness.max() > 0.3)

    @property
    def box(self) -> InsectBox:
        """The box around the insect, as shares of the crop's side."""
        if not self.is_plain:
            return InsectBox(0.1, 0.1, 0.9, 0.9)  # This is the usual box of a crop.
        ink = (self._darkness - 0.15).clip(0, 0.15)
        across, down = (ink.sum(axis).cumsum() / ink.sum() for axis in (0, 1))
        edges = [np.searchsorted(each, end) for end in (0.004, 0.996) for each in (across, down)]
        return InsectBox(*((edges + np.array([0, 0, 1, 1])) / len(ink)).tolist())

    def onto(self, ground: Floats, *, with_ground: bool) -> Floats:
        """Returns the ground with the insect pasted onto it.

        A plain cutout only shades the new ground. That leaves no seam, which a network would learn
        to find. Otherwise, or if `with_ground` is set, the whole crop is blended in.
        """
        to_edge = _to_edge(len(ground))
        if self.is_plain and not with_ground:
            strength = ((np.abs(self._darkness) - 0.03) * 12).clip(0, 1) * (10 * to_edge).clip(0, 1)
            return np.asarray(ground * (1 + strength[..., None] * (self.shade.clip(0, 1.4) - 1)))
        rim = to_edge < 0.2
        tint = (ground[rim].mean(axis=0) + 8) / (self.pixels[rim].mean(axis=0) + 8)
        opacity = (4 * to_edge).clip(0, 1)[..., None]
        return np.asarray(ground + opacity * (self.pixels * tint.clip(0.5, 1.8) - ground))


def _to_edge(side: int) -> Floats:
    """Returns each pixel's distance from a square's edge, from 0 there to 1 at the centre."""
    line = 1 - np.abs(np.linspace(-1, 1, side, dtype=np.float32))
    return np.asarray(np.minimum.outer(line, line))


@dataclass(frozen=True)
class Scene:
    """A whole picture, and the box around each insect in it."""

    pixels: Pixels
    boxes: list[InsectBox]


@dataclass(frozen=True)
class Grounds:
    """The photos without insects from which backgrounds are made."""

    skin: Sequence[Example]
    everyday: Sequence[Example]

    @classmethod
    def of(cls, corpus: Corpus, choose: Callable[[list[Example]], list[Example]]) -> Self:
        """Takes the chosen photos of a corpus. Tick bites are left out, as some show the tick."""
        skin = [example for example in corpus.skin if example.label != "tick"]
        return cls(choose(skin), choose(corpus.irrelevant))

    def draw(self, height: int, width: int, rng: np.random.Generator) -> Floats:
        """Returns a random background: skin, an everyday photo or a drawn surface."""
        kind = rng.random()
        if kind > 0.55:
            return self.surface(height, width, rng)
        photo = pick(self.skin if kind < 0.32 else self.everyday, rng).pixels
        if kind < 0.06:
            photo = darkened(photo, rng)
        photo = turned(random_patch(photo, rng) if rng.random() < 0.25 else photo, rng)
        return resized(photo, height, width).astype(np.float32)

    def surface(self, height: int, width: int, rng: np.random.Generator) -> Floats:
        """Draws a wall, card, paper or cloth, often with print on it.

        It is sharper than an enlarged photo.
        """
        colour = rng.uniform(110, 245) * (1 - rng.random(3) * rng.choice([0.06, 0.15, 0.6]))
        if rng.random() < 0.15:  # Sticky cards are vivid, and mostly yellow.
            hue = rng.permutation(_CARD_YELLOW) if rng.random() < 0.4 else _CARD_YELLOW
            colour = np.clip(hue + rng.normal(0, 18, 3), 0, 255)
        surface = np.full((height, width, 3), colour, np.uint8)
        for _ in range(rng.choice([0, 0, 1, 2, 3])):
            _draw_marks(surface, rng)
        if rng.random() < 0.4:  # This adds a hand, or whatever else lies beside the sheet.
            photo = pick(self.skin if rng.random() < 0.6 else self.everyday, rng).pixels
            mask = np.zeros((height, width), np.uint8)
            place, axes = (
                rng.random(2) * (width, height),
                rng.uniform((0.15, 0.5), (0.5, 2)) * width,
            )
            cv2.ellipse(mask, (place.tolist(), axes.tolist(), rng.uniform(0, 180)), 1, -1)
            cv2.copyTo(resized(photo, height, width), mask, surface)
        light = np.ones((height, width), np.float32)
        for cells, strength in (
            (3, 0.12),
            (rng.integers(8, 60), 0.03),
            (rng.integers(80, 320), 0.06),
        ):
            noise = rng.standard_normal((cells, cells), np.float32) * strength * rng.random() ** 1.5
            light += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
        if rng.random() < 0.25:
            weave = rng.standard_normal(rng.integers(3, 12, 2), np.float32) * rng.uniform(0, 0.15)
            light += np.tile(weave, (height // len(weave) + 1, width // 3 + 1))[:height, :width]
        return np.asarray(surface * light[..., None])


def _draw_marks(surface: Pixels, rng: np.random.Generator) -> None:
    """Draws random print, a grid, strokes or specks on the surface, in place."""
    ink, side = rng.uniform(0, 150, 3).tolist(), max(surface.shape)
    kind, thickness = rng.choice(4, p=(0.35, 0.25, 0.15, 0.25)), int(rng.integers(1, 3))
    step, places = int(rng.integers(10, 60)), rng.integers(side, size=(rng.integers(1, 9), 4))
    if kind == 0:
        step, slant = step * thickness, round(side * rng.normal(0, 0.3) * rng.random() ** 2)
        for at in range(int(rng.integers(step)) - side, 2 * side, step):
            cv2.line(surface, (0, at), (side, at + slant), ink, thickness, cv2.LINE_AA)
            cv2.line(surface, (at, 0), (at - slant, side), ink, thickness, cv2.LINE_AA)
        return
    for x, y, to_x, to_y in places.tolist():
        if kind == 1:
            text = "".join(rng.choice([*string.ascii_letters, *string.digits], rng.integers(1, 20)))
            cv2.putText(
                surface, text, (x - 40, y), to_x % 8, step / 45, ink, thickness, cv2.LINE_AA
            )
        elif kind == 2:
            cv2.line(surface, (x, y), (to_x, to_y), ink, thickness, cv2.LINE_AA)
        else:
            cv2.ellipse(
                surface, ((x, y), (1 + to_x % 9, 1 + to_y % 9), step * 3), ink, -1, cv2.LINE_AA
            )


def random_scene(
    crops: Sequence[Example], grounds: Grounds, side: int, rng: np.random.Generator
) -> Scene:
    """Draws a scene with up to three random insects of random sizes."""
    count = rng.choice(len(_INSECTS_A_SCENE), p=_INSECTS_A_SCENE)
    least, most = np.log([_LEAST_CROP / side, _LARGEST_CROP])
    sizes = np.sort(np.exp(rng.uniform(least, most, count)))[::-1]
    return scene([(_pick_plain_crop(crops, rng), size) for size in sizes], grounds, side, rng)


def _pick_plain_crop(crops: Sequence[Example], rng: np.random.Generator) -> Pixels:
    """Picks a random crop, and tries a few for one on a plain ground, which blends in best."""
    for _ in range(_TRIES):
        crop = pick(crops, rng).pixels
        if Cutout.of(crop, 96).is_plain:
            break
    return turned(crop, rng)


def _clutter(ground: Floats) -> float:
    """Returns how busy or dark a ground is, and so how badly an insect would show on it."""
    levels = ground[::2, ::2, 1]
    return float((levels.std() + 5) / (levels.mean() + 1))


def scene(
    insects: Sequence[tuple[Pixels, float]], grounds: Grounds, side: int, rng: np.random.Generator
) -> Scene:
    """Pastes the insects onto a random background, and returns the square scene and their boxes.

    Each crop comes with its size, as a share of the side. One with no good place is left out.
    """
    frame, boxes = grounds.draw(side, side, rng), []
    taken = np.full((side, side), False)
    patches = [(crop, size, True) for crop, size in insects]
    # A patch without an insect is pasted too, so that pasting alone shows no insect.
    if rng.random() < 0.3:
        other = pick(grounds.skin if rng.random() < 0.6 else grounds.everyday, rng)
        patches.append((random_patch(other.pixels, rng), rng.uniform(0.06, 0.4), False))
    for crop, size, is_insect in patches:
        length = max(8, round(size * side))
        corners = rng.integers(side - length + 1, size=(_TRIES, 2))
        windows = (np.s_[top : top + length, left : left + length] for top, left in corners)
        window = min(windows, key=lambda each: _clutter(frame[each]))
        top, left = (each.start for each in window)
        is_lost = length < _SMALL_CROP and _clutter(frame[window]) > _MAX_CLUTTER
        if taken[window].any() or is_lost:
            continue
        taken[window] = True
        cutout = Cutout.of(crop, length)
        is_dark = frame[window].mean() < 60
        frame[window] = cutout.onto(frame[window], with_ground=is_dark or not is_insect)
        if is_insect:
            edges = np.multiply(cutout.box, length) + np.tile((left, top), 2)
            boxes.append(InsectBox(*(edges / side).tolist()))
    return Scene(photographed(frame, rng), boxes)


def from_further(near: Scene, grounds: Grounds, side: int, rng: np.random.Generator) -> Scene:
    """Sets a small scene in a larger square one, as a hand or a sheet lies in a wider view.

    Enlarged photos are blurred, so a network would otherwise take any sharp detail for an insect.
    """
    frame, size = grounds.draw(side, side, rng), np.array(near.pixels.shape[1::-1])
    left, top = corner = rng.integers(side - size + 1)
    window = frame[top : top + size[1], left : left + size[0]]
    opacity = cv2.resize(_to_edge(64) * rng.choice([5, 1000]), size.tolist()).clip(0, 1)
    window += opacity[..., None] * (near.pixels - window)
    boxes = [(np.reshape(box, (2, 2)) * size + corner).ravel() / side for box in near.boxes]
    return Scene(photographed(frame, rng), [InsectBox(*box.tolist()) for box in boxes])


def photographed(frame: Floats, rng: np.random.Generator) -> Pixels:
    """Returns the drawn frame with a camera's random colour cast, blur and compression."""
    cast = np.diag(rng.uniform(0.9, 1.1, 3) * rng.uniform(0.75, 1.15))
    pixels = cv2.convertScaleAbs(cv2.transform(frame.clip(0), cast))
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.1))
    return recompressed(np.asarray(pixels, np.uint8), rng)


def pick(items: Sequence[T], rng: np.random.Generator) -> T:
    """Returns one of the items at random."""
    return items[int(rng.integers(len(items)))]
