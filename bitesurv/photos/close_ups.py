"""Cuts sharp close-ups from a photo's original, where its working copy has too few pixels.

A close-up shows more than the box that it was cut for, so that a later detector's box fits too.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from bitesurv.photos.decode import WORKING_SIDE, Photo, working_pixels
from bitesurv.photos.framing import Edges, Pixels, within

# With the margin that a classifier's crop adds, a box of this many pixels fills a network's 224.
_WANTED_BOX = 187
_LEAST_GAIN = 1.25  # Fewer times the pixels a side are not worth decoding a file again for.
_MOST_DECODED_SIDE = 4000  # This keeps a speck from having 200 megapixels decoded.
_ROOM = 2  # A close-up's side is this many times the longer side of its box.
_LEAST_SIDE = 48  # It also spans this many of the working copy's pixels.
_ROUNDING = 0.001  # A box may reach beyond a close-up by this share of the photo.

SHARPER_FROM = _LEAST_GAIN * WORKING_SIDE
"""An original with a shorter long side has too few pixels to give a close-up."""


@dataclass(frozen=True)
class CloseUp:
    """A part of a photo, with more pixels than the working copy has for it."""

    jpeg: bytes
    """Its only metadata is a comment that holds `edges`."""
    edges: Edges
    """The part of the upright photo that it shows."""

    @classmethod
    def from_jpeg(cls, jpeg: bytes) -> Self:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            return cls(jpeg, tuple(json.loads(image.info["comment"])))

    @cached_property
    def pixels(self) -> Pixels:
        """The decoded JPEG, so that tonight's models see what a later night's would."""
        return working_pixels(self.jpeg)


def cut_close_ups(photo: Photo, boxes: Sequence[Edges], picture: Edges) -> list[CloseUp]:
    """Returns a close-up for each box that gains by one, from a single decoding of the original.

    `picture` is the part of the photo between any bars, which no close-up leaves.
    """
    size = np.array(photo.pixels.shape[1::-1])
    most = min(max(photo.width, photo.height), _MOST_DECODED_SIDE) / size.max()
    zooms, parts = [], []
    for box in boxes:
        start, end = np.reshape(box, (2, 2)) * size
        side = (end - start).max()
        if (zoom := min(_WANTED_BOX / side, most)) >= _LEAST_GAIN:
            zooms.append(zoom)
            parts.append(_square((start + end) / 2, max(_ROOM * side, _LEAST_SIDE), picture, size))
    if not parts or size.min() < _LEAST_SIDE:
        return []
    jpegs = photo.original.parts(parts, round(max(zooms) * size.max()))
    return list(map(CloseUp, jpegs, parts))


def _square(centre: np.ndarray, side: float, picture: Edges, size: np.ndarray) -> Edges:
    """Returns a square around a pixel of the working copy, as far as the picture allows."""
    first, last = np.reshape(picture, (2, 2)) * size
    sides = np.minimum(side, last - first)
    start = np.clip(centre - sides / 2, first, last - sides)
    return tuple((np.array([start, start + sides]) / size).round(6).ravel().tolist())


def close_up_of(box: Edges, close_ups: Sequence[CloseUp]) -> CloseUp | None:
    """Returns the close-up that shows the whole box nearest to its middle, or None if none does."""

    def shows(close_up: CloseUp) -> bool:
        beyond = np.subtract(box, close_up.edges) * (-1, -1, 1, 1)
        return bool(beyond.max() <= _ROUNDING)

    def distance(close_up: CloseUp) -> float:
        left, top, right, bottom = within(box, close_up.edges)
        return abs(left + right - 1) + abs(top + bottom - 1)

    return min(filter(shows, close_ups), key=distance, default=None)
