"""Perceptual hashes of a photo, under the turns, mirrors and crops that a copy may have had."""

import cv2
import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bitesurv.photos.framing import grey
from bitesurv.records.photo import Pixels

Hashes = NDArray[np.uint64]

ORIENTATIONS = 8
ZOOMS = (1.0, 0.88)
"""The share of each side that is hashed. The second resembles a typical crop."""


def oriented(image: Pixels, orientation: int) -> Pixels:
    turned = np.rot90(image, orientation % 4)
    return np.ascontiguousarray(turned[:, ::-1] if orientation >= 4 else turned)


def fingerprint(pixels: Pixels) -> Hashes:
    """One pHash for each orientation and zoom, in that order."""
    levels = grey(pixels)
    thumbnails = [_thumbnail(levels, zoom) for zoom in ZOOMS]
    bits = [
        imagehash.phash(Image.fromarray(oriented(thumbnail, orientation))).hash
        for orientation in range(ORIENTATIONS)
        for thumbnail in thumbnails
    ]
    return np.packbits(np.reshape(bits, (-1, 64)), axis=1).view(">u8").ravel().astype(np.uint64)


def _thumbnail(levels: Pixels, zoom: float) -> Pixels:
    top, left = (round(side * (1 - zoom) / 2) for side in levels.shape)
    middle = levels[top : levels.shape[0] - top, left : levels.shape[1] - left]
    return np.asarray(cv2.resize(middle, (32, 32), interpolation=cv2.INTER_AREA), np.uint8)
