"""Finds the insects and ticks in a whole photo, and cuts out close-ups of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.networks.backbones import BUNDLED, DETECTOR, NetworkFiles
from bitesurv.models.networks.network import Device, load_network, resized
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.framing import Pixels

_MARGIN = 1.2  # The training crops leave about this much room around an insect.
_MIN_SIDE = 28
_AREA = 384 * 288
_STRIDE = 32  # The network's input must be a multiple of this.
_MAX_ASPECT = 3
_LEAST_SCORE = 0.2
_MOST_DETECTIONS = 100
_MAX_OVERLAP = 0.4  # Two boxes are of one insect if they share more than this of the smaller.


@dataclass(frozen=True, slots=True)
class Detection:
    box: InsectBox
    score: float
    """The detector's score, from 0 to 1. It is highest for a clear, whole insect."""


@dataclass(frozen=True)
class Detector:
    """The network that finds insects and ticks in a whole photo."""

    folder: Path = BUNDLED / DETECTOR

    @cached_property
    def files(self) -> NetworkFiles:
        return NetworkFiles(DETECTOR, self.folder / f"{DETECTOR}.safetensors")

    @cached_property
    def version(self) -> str:
        """A short digest of the detector's weights and graph."""
        return hashlib.sha256(self.files.changed_bytes()).hexdigest()[:8]

    def detect(self, photos: Sequence[Pixels], device: Device) -> list[list[Detection]]:
        """Returns each photo's detections, the clearest first."""
        session = load_network(self.files, device).session
        shapes = [_input_shape(pixels) for pixels in photos]
        found: dict[int, list[Detection]] = {}
        for shape in set(shapes):
            alike = [number for number, each in enumerate(shapes) if each == shape]
            grids = session(np.stack([resized(photos[number], *shape) for number in alike]))
            found.update(zip(alike, map(detections, grids), strict=True))
        return [found[number] for number in range(len(photos))]


def _input_shape(pixels: Pixels) -> tuple[int, int]:
    """Returns the height and width at which the network sees a photo, in about its own aspect."""
    aspect = np.clip(pixels.shape[1] / pixels.shape[0], 1 / _MAX_ASPECT, _MAX_ASPECT)
    height, width = (_STRIDE * round((_AREA * a) ** 0.5 / _STRIDE) for a in (1 / aspect, aspect))
    return height, width


def detections(cells: Floats) -> list[Detection]:
    """Turns the detector's output into one detection for each peak of its heat map.

    The output is a grid. Each cell holds the log odds that an insect's centre is near, the offset
    to that centre in widths and heights of its box, and the logarithms of that width and height in
    cells.
    """
    heat = 1 / (1 + np.exp(-cells[..., 0].clip(-30, 30)))
    peaks = (heat >= _LEAST_SCORE) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8)))
    sizes = np.exp(cells[..., 3:].clip(-2, 4)) / heat.shape[::-1]
    centres = cell_centres(heat.shape) + cells[..., 1:3] * sizes
    edges = np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)
    found: list[Detection] = []
    for row, column in np.argwhere(peaks)[np.argsort(-heat[peaks])][:_MOST_DETECTIONS]:
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        voted = np.average(edges[near].reshape(-1, 4), axis=0, weights=heat[near].ravel() ** 3)
        box = InsectBox(*voted.clip(0, 1).round(4).tolist())
        if area(box) and all(_overlap(box, other.box) <= _MAX_OVERLAP for other in found):
            found.append(Detection(box, float(heat[row, column])))
    return found


def cell_centres(shape: tuple[int, ...]) -> Floats:
    """Returns the centre of each cell of a grid, as shares of the frame's sides."""
    return np.asarray((np.indices(shape)[::-1].transpose(1, 2, 0) + 0.5) / shape[::-1])


def area(box: InsectBox) -> float:
    return max(box.right - box.left, 0) * max(box.bottom - box.top, 0)


def intersection(first: InsectBox, second: InsectBox) -> InsectBox:
    return InsectBox(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))


def _overlap(first: InsectBox, second: InsectBox) -> float:
    """Returns the share of the smaller box that the other box covers."""
    return area(intersection(first, second)) / min(area(first), area(second))


def close_up(pixels: Pixels, box: InsectBox) -> Pixels:
    """Returns a square around the box, as far as the frame allows. It is a slice, not a copy."""
    frame = np.array(pixels.shape[1::-1])
    start, end = frame * box[:2], frame * box[2:]
    sides = np.minimum(round(max(_MARGIN * (end - start).max(), _MIN_SIDE)), frame)
    left, top = ((start + end - sides) / 2).clip(0, frame - sides).round().astype(int)
    return pixels[top : top + sides[1], left : left + sides[0]]
