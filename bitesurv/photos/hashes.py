"""Perceptual hashes of a photo's turns, mirrors and crops, and an index of near ones."""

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
_OWN_WINDOW, _NEAR_WINDOW = 48, 6  # the most that is read of its own bucket, and of each other


def oriented(image: Pixels, orientation: int) -> Pixels:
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
    top, left = (round(side * (1 - zoom) / 2) for side in levels.shape)
    middle = levels[top : levels.shape[0] - top, left : levels.shape[1] - left]
    return np.asarray(cv2.resize(middle, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


class HashIndex:
    def __init__(self, hashes: Hashes) -> None:
        self._hashes, self._tables = hashes, []
        # Each key ends in its position: numbers sort many times faster than they can be ranked.
        self._position_mask = np.uint64((1 << len(hashes).bit_length()) - 1)
        positions = np.arange(len(hashes), dtype=np.uint64)
        for block in range(_BLOCKS):
            # Sorted with the block first, a bucket is a range, and its likeliest hashes adjoin.
            keys = np.sort(_rotated(hashes, block) & ~self._position_mask | positions)
            starts = keys.searchsorted(np.arange(1 << _BITS, dtype=np.uint64) << _REST)
            self._tables.append((keys, np.append(starts, len(keys))))

    def near(
        self, queries: Hashes, max_distance: int, reach: int = 1
    ) -> tuple[Positions, Positions, Positions]:
        """The query, the indexed hash and the distance of each pair found. Pairs may repeat.

        `reach` times as much as usual is read of each full bucket.
        """
        found = []
        for block, (keys, starts) in enumerate(self._tables):
            rotated = _rotated(queries, block) & ~self._position_mask
            query, slot = _bucket_mates(keys, starts, rotated, reach)
            position = (keys[slot] & self._position_mask).astype(np.int64)
            distance = np.bitwise_count(self._hashes[position] ^ queries[query])
            close = distance <= max_distance
            found.append(np.stack([query[close], position[close], distance[close]]))
        query, position, distance = np.concatenate(found, axis=1)
        return query, position, distance


def _rotated(hashes: Hashes, block: int) -> Hashes:
    shift = np.uint64(block * _BITS)
    return np.asarray(hashes << shift | hashes >> (np.uint64(64) - shift)) if block else hashes


def _bucket_mates(
    keys: Hashes, starts: Positions, queries: Hashes, reach: int
) -> tuple[Positions, Positions]:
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
