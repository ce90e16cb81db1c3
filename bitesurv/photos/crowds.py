"""Finds a photo's original among many photos that were taken on the same background.

Such photos, a "crowd", have almost equal hashes, but their thumbnails still show where each subject
sits. Each photo is compared with a bounded number of thumbnails.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from bitesurv.photos.framing import Pixels
from bitesurv.photos.hashes import (
    ORIENTATIONS,
    ZOOMS,
    Hashes,
    HashIndex,
    oriented,
)

Thumbnails = Callable[[list[int]], Iterable[tuple[int, Pixels | None]]]
"""A function that gives each photo's number and thumbnail (None if it is lost), in any order."""

_MAX_DISTANCE = 22  # On a symmetric background, many of a hash's bits are noise.
_MAX_CROWD = 500
_REACH = 12  # With this reach, the index reads more than `_MAX_CROWD` equal hashes.
_MAX_NOMINEES = 3
_PHOTOS_AT_ONCE = 256  # This bounds the number of thumbnails in memory.


def likeliest_originals(
    index: HashIndex, fingerprints: Mapping[int, Hashes], thumbnails: Thumbnails
) -> Iterator[tuple[int, int, int]]:
    """Yields, for each photo, the few earlier photos whose thumbnails look most like its own.

    Each item holds the photo, the earlier photo, and the orientation that lines the two up.
    """
    waiting = iter(fingerprints)
    while photos := list(islice(waiting, _PHOTOS_AT_ONCE)):
        crowds = {photo: _crowd(index, photo, fingerprints[photo]) for photo in photos}
        needed = sorted(set(photos).union(*crowds.values()))
        small = {photo: levels for photo, levels in thumbnails(needed) if levels is not None}
        patterns = {photo: _pattern(levels) for photo, levels in small.items()}
        for photo, crowd in crowds.items():
            if photo in small and (others := [other for other in crowd if other in small]):
                turned = [_pattern(oriented(small[photo], each)) for each in range(ORIENTATIONS)]
                likeness = np.array([patterns[other] for other in others]) @ np.transpose(turned)
                for best in np.argsort(-likeness.max(axis=1), kind="stable")[:_MAX_NOMINEES]:
                    yield photo, others[best], int(likeness[best].argmax())


def _crowd(index: HashIndex, photo: int, fingerprint: Hashes) -> list[int]:
    """Returns the earlier photos whose hashes are nearest to this photo's, the nearest first."""
    _, position, distance = index.near(fingerprint, _MAX_DISTANCE, _REACH)
    others = position[np.lexsort((position, distance))] // len(ZOOMS)
    return list(dict.fromkeys(others[others < photo].tolist()))[:_MAX_CROWD]


def _pattern(thumbnail: Pixels) -> NDArray[np.float32]:
    """Returns a thumbnail's fine detail as a vector of length one.

    The dot product of two such vectors is their correlation, whatever the brightness and contrast.
    """
    # Broad shading is removed, since it differs by more than a small insect does.
    plane = thumbnail.astype(np.float32)
    levels = (plane - cv2.GaussianBlur(plane, (0, 0), 1.5)).ravel()
    return np.asarray(levels / (np.linalg.norm(levels) + 1e-6), np.float32)
