"""Which photos are copies, and of which kept photo. Hashes nominate, and pixels decide.

Photos are numbered by rank: of two that are the same, the lower number is kept. The result
depends on that order alone, and never on the order in which checks finish.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitesurv.photos.crowds import Thumbnails, likeliest_originals
from bitesurv.photos.hashes import ORIENTATIONS, ZOOMS, Hashes, HashIndex
from bitesurv.photos.pixel_check import LOOKALIKE, Match

MAX_DISTANCE = 12  # of 64 bits; reaches 19 in 20 crops
_MAX_NOMINEES = 3
_LOOKUP_BATCH = 256


class Pair(NamedTuple):
    photo: int
    earlier: int
    orientation: int | None
    """What turns `photo` to lie like `earlier`. None if no hash has said."""


CheckPairs = Callable[[list[Pair]], Iterable[tuple[Pair, Match]]]


def find_copies(
    settled: Hashes,
    settled_copies: Mapping[int, int],
    new: Hashes,
    check: CheckPairs,
    thumbnails: Thumbnails | None = None,
) -> dict[int, int]:
    """Each new copy's kept photo.

    `settled` has earlier nights' upright hashes, and `settled_copies` their copies' kept photos.
    `new` has whole fingerprints, of the photos that rank after them. With `thumbnails`, a photo
    that met only lookalikes is sought among the others on its background.
    """
    index = HashIndex(np.concatenate([settled.ravel(), new[:, : len(ZOOMS)].ravel()]))
    nominees = nominate(index, len(settled), new)
    same: dict[tuple[int, int], Match] = {}

    def settle(pairs: list[Pair]) -> None:
        same.update(((pair.photo, pair.earlier), result) for pair, result in check(pairs))

    settle([pair for pairs in nominees.values() for pair in pairs])
    if thumbnails and (crowded := _among_lookalikes(same)):
        fingerprints = {photo: new[photo - len(settled)] for photo in crowded}
        likeliest = (Pair(*found) for found in likeliest_originals(index, fingerprints, thumbnails))
        settle(further := [pair for pair in likeliest if pair not in nominees[pair.photo]])
        for pair in further:
            nominees[pair.photo].append(pair)
    while True:
        copies, unchecked = _resolve(len(settled), nominees, settled_copies, same)
        if not unchecked:
            return copies
        settle(unchecked)


def _among_lookalikes(same: Mapping[tuple[int, int], Match]) -> list[int]:
    """The photos that met a lookalike, and no original."""
    met = {photo for (photo, _), result in same.items() if result is LOOKALIKE}
    return sorted(met - {photo for (photo, _), result in same.items() if result})


def nominate(index: HashIndex, first_new: int, new: Hashes) -> dict[int, list[Pair]]:
    """For each new photo in order, the few photos of earlier rank with the nearest hashes."""
    zooms = len(ZOOMS)
    nominees = {}
    for first in range(0, len(new), _LOOKUP_BATCH):
        queries = new[first : first + _LOOKUP_BATCH].ravel()
        query, position, distance = index.near(queries, MAX_DISTANCE)
        offset, earlier = query // (ORIENTATIONS * zooms), position // zooms
        columns = np.stack([offset, distance, earlier, query // zooms % ORIENTATIONS])
        limits = (_LOOKUP_BATCH, MAX_DISTANCE + 1, first_new + len(new), ORIENTATIONS)
        # As one number a pair sorts fast: by photo, and then nearest first.
        pairs = np.ravel_multi_index(columns[:, earlier < first_new + first + offset], limits)
        offset, _, earlier, orientation = np.unravel_index(np.sort(pairs), limits)
        for number, (start, end) in enumerate(pairwise(offset.searchsorted(range(limits[0] + 1)))):
            photo, nearest = first_new + first + number, dict[int, int]()
            for row in range(start, end):
                nearest.setdefault(int(earlier[row]), int(orientation[row]))
                if len(nearest) == _MAX_NOMINEES:
                    break
            if nearest:
                nominees[photo] = [Pair(photo, *nominee) for nominee in nearest.items()]
    return nominees


def _resolve(
    first_new: int,
    nominees: Mapping[int, list[Pair]],
    settled_copies: Mapping[int, int],
    same: Mapping[tuple[int, int], Match],
) -> tuple[dict[int, int], list[Pair]]:
    """The copies, taking each pair not yet checked as the same, and those pairs."""
    copies: dict[int, int] = {}
    unchecked = []
    for photo, leader in _leaders(pair for pair, matched in same.items() if matched):
        if photo < first_new or photo == leader:
            continue
        # In a crowd a photo may never have been nominated with the first of its kind.
        matches = [leader, *(p.earlier for p in nominees.get(photo, ()) if same[photo, p.earlier])]
        # A copy of a copy must itself match the kept photo, so that no chain can drift.
        for kept in sorted({copies.get(m, settled_copies.get(m, m)) for m in matches}):
            if same.get((photo, kept), True):
                copies[photo] = kept
                if (photo, kept) not in same:
                    unchecked.append(Pair(photo, kept, None))
                break
    return copies, unchecked


def _leaders(links: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each linked photo in order, with the first of all that it is linked to, however far."""
    earlier: dict[int, int] = {}  # not SciPy's DisjointSet, which takes half a second to import

    def first(photo: int) -> int:
        while (step := earlier.setdefault(photo, photo)) != photo:
            earlier[photo] = earlier[step]  # shortens the way for the next
            photo = step
        return photo

    for link in links:
        leader, other = sorted(map(first, link))
        earlier[other] = leader
    return [(photo, first(photo)) for photo in sorted(earlier)]
