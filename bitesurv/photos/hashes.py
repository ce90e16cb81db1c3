"""Computes a photo's perceptual hashes (pHashes), and looks up the hashes that are near them.

A photo is hashed turned, mirrored and cropped too, so that edited copies of it can be found.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bitesurv.photos.framing import Pixels, grey

Hashes = NDArray[np.uint64]

ORIENTATIONS = 8
ZOOMS = (1.0, 0.88)
"""The share of each side that is hashed. The second resembles a typical crop."""

Positions = NDArray[np.int64]

_SIDE = 32  # ImageHash shrinks pictures to this size, so it leaves our thumbnails as they are.

_BLOCKS, _BITS = 4, 16
_REST = np.uint64(64 - _BITS)
_FLIPS = np.array([0, *(1 << bit for bit in range(_BITS))], np.uint64) << _REST
# A lookup reads at most this many hashes from its own bucket, and from each neighbouring one.
_OWN_WINDOW, _NEAR_WINDOW = 48, 6


def oriented(image: Pixels, orientation: int) -> Pixels:
    """Turns the image by 0 to 3 quarter turns. Orientations 4 to 7 also mirror it."""
    turned = np.rot90(image, orientation % 4)
    return np.ascontiguousarray(turned[:, ::-1] if orientation >= 4 else turned)


def fingerprint(pixels: Pixels) -> Hashes:
    """Returns a photo's 64-bit pHashes: for each orientation in turn, one at each of `ZOOMS`."""
    import imagehash  # The night's driver imports this module, but only its workers hash photos.

    levels = grey(pixels)
    thumbnails = [thumbnail(levels, zoom) for zoom in ZOOMS]
    turned = (oriented(small, each) for each in range(ORIENTATIONS) for small in thumbnails)
    hashes = (imagehash.phash(Image.fromarray(small)) for small in turned)
    return np.array([int(str(each), 16) for each in hashes], np.uint64)


def thumbnail(levels: Pixels, zoom: float = 1.0) -> Pixels:
    """Shrinks a grey picture to a small square, keeping the middle `zoom` of each side."""
    top, left = (round(side * (1 - zoom) / 2) for side in levels.shape)
    middle = levels[top : levels.shape[0] - top, left : levels.shape[1] - left]
    return np.asarray(cv2.resize(middle, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


class HashIndex:
    """An index that finds the hashes that differ from a query in only a few bits.

    Each hash is filed in four buckets, one for each 16-bit block of it. A lookup reads the query's
    own buckets and those whose block differs in one bit.
    """

    def __init__(self, hashes: Hashes) -> None:
        self._hashes, self._tables = hashes, []
        # Each key's last bits hold its position, since a plain sort is many times faster than an
        # argsort.
        self._position_mask = np.uint64((1 << len(hashes).bit_length()) - 1)
        positions = np.arange(len(hashes), dtype=np.uint64)
        for block in range(_BLOCKS):
            # With the block first, a bucket is a range of keys, in which similar hashes lie
            # together.
            keys = np.sort(_rotated(hashes, block) & ~self._position_mask | positions)
            starts = keys.searchsorted(np.arange(1 << _BITS, dtype=np.uint64) << _REST)
            self._tables.append((keys, np.append(starts, len(keys))))

    def near(
        self, queries: Hashes, max_distance: int, reach: int = 1
    ) -> tuple[Positions, Positions, Positions]:
        """Returns the query's number, the hash's position and their distance, for each near pair.

        Pairs may repeat. A crowded bucket is read only in part, and `reach` multiplies that part.
        """
        found = []
        for block, (keys, starts) in enumerate(self._tables):
            rotated = _rotated(queries, block) & ~self._position_mask
            query, slot = _candidate_slots(keys, starts, rotated, reach)
            position = (keys[slot] & self._position_mask).astype(np.int64)
            distance = np.bitwise_count(self._hashes[position] ^ queries[query])
            close = distance <= max_distance
            found.append(np.stack([query[close], position[close], distance[close]]))
        query, position, distance = np.concatenate(found, axis=1)
        return query, position, distance


def _rotated(hashes: Hashes, block: int) -> Hashes:
    """Rotates each hash's bits so that the given 16-bit block comes first."""
    shift = np.uint64(block * _BITS)
    return np.asarray(hashes << shift | hashes >> (np.uint64(64) - shift)) if block else hashes


def _candidate_slots(
    keys: Hashes, starts: Positions, queries: Hashes, reach: int
) -> tuple[Positions, Positions]:
    """Returns the pairs to compare: a query's number, and the slot of a key in a nearby bucket.

    Of a crowded bucket, only the keys that sort closest to the query are taken.
    """
    probes = (queries[:, None] ^ _FLIPS).ravel()
    window = reach * np.tile([_OWN_WINDOW] + [_NEAR_WINDOW] * _BITS, len(queries))
    bucket = (probes >> _REST).astype(np.int64)
    first, end = starts[bucket], starts[bucket + 1]
    crowded = np.flatnonzero(end - first > window)
    centred = np.searchsorted(keys, probes[crowded]) - window[crowded] // 2
    first[crowded] = centred.clip(first[crowded], end[crowded] - window[crowded])
    sizes = np.minimum(end - first, window)
    slots = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    return np.repeat(np.arange(len(probes)) // len(_FLIPS), sizes), slots
