"""Finds which photos are copies, and which photo is kept in place of each copy.

Hashes nominate pairs that may be the same, and a comparison of their pixels decides. Photos are
numbered by rank: of two that are the same, the lower number is kept. The result depends on that
order alone, and never on the order in which checks finish.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitesurv.photos.crowds import Thumbnails, likeliest_originals
from bitesurv.photos.hashes import ORIENTATIONS, ZOOMS, Hashes, HashIndex
from bitesurv.photos.pixel_check import LOOKALIKE, Match

# Hashes may differ in this many of their 64 bits, which finds 19 in 20 cropped copies.
MAX_DISTANCE = 12
_MAX_NOMINEES = 3
_LOOKUP_BATCH = 256


class CandidatePair(NamedTuple):
    """The numbers of a photo and of an earlier photo that may be its original."""

    photo: int
    earlier: int
    orientation: int | None
    """The orientation that lines `photo` up with `earlier`, or None if no hash suggested one."""


CheckPairs = Callable[[list[CandidatePair]], Iterable[tuple[CandidatePair, Match]]]


def find_copies(
    stored: Hashes,
    stored_copies: Mapping[int, int],
    new: Hashes,
    check: CheckPairs,
    thumbnails: Thumbnails | None = None,
) -> dict[int, int]:
    """Returns a map from the number of each new copy to the number of the photo that is kept.

    `stored` has the upright hashes of earlier nights' photos, and `stored_copies` is the same map
    for those photos. `new` has the whole fingerprints of the photos that rank after them. If
    `thumbnails` is given, a photo that matched only lookalikes is also compared with other photos
    on the same background.
    """
    index = HashIndex(np.concatenate([stored.ravel(), new[:, : len(ZOOMS)].ravel()]))
    nominees = nominate(index, len(stored), new)
    results: dict[tuple[int, int], Match] = {}

    def run_checks(pairs: list[CandidatePair]) -> None:
        results.update(((pair.photo, pair.earlier), result) for pair, result in check(pairs))

    run_checks([pair for pairs in nominees.values() for pair in pairs])
    if thumbnails and (crowded := _among_lookalikes(results)):
        fingerprints = {photo: new[photo - len(stored)] for photo in crowded}
        likeliest = (
            CandidatePair(*found) for found in likeliest_originals(index, fingerprints, thumbnails)
        )
        run_checks(further := [pair for pair in likeliest if pair not in nominees[pair.photo]])
        for pair in further:
            nominees[pair.photo].append(pair)
    while True:
        copies, unchecked = _assign_copies(len(stored), nominees, stored_copies, results)
        if not unchecked:
            return copies
        run_checks(unchecked)


def _among_lookalikes(results: Mapping[tuple[int, int], Match]) -> list[int]:
    """Returns the photos for which the checks found a lookalike but no original."""
    met = {photo for (photo, _), result in results.items() if result is LOOKALIKE}
    return sorted(met - {photo for (photo, _), result in results.items() if result})


def nominate(index: HashIndex, first_new: int, new: Hashes) -> dict[int, list[CandidatePair]]:
    """Pairs each new photo with the few earlier photos whose hashes are nearest to its own."""
    zooms = len(ZOOMS)
    nominees = {}
    for first in range(0, len(new), _LOOKUP_BATCH):
        queries = new[first : first + _LOOKUP_BATCH].ravel()
        query, position, distance = index.near(queries, MAX_DISTANCE)
        offset, earlier = query // (ORIENTATIONS * zooms), position // zooms
        columns = np.stack([offset, distance, earlier, query // zooms % ORIENTATIONS])
        limits = (_LOOKUP_BATCH, MAX_DISTANCE + 1, first_new + len(new), ORIENTATIONS)
        # Each pair is packed into one number, which sorts fast: by photo, and then by distance.
        pairs = np.ravel_multi_index(columns[:, earlier < first_new + first + offset], limits)
        offset, _, earlier, orientation = np.unravel_index(np.sort(pairs), limits)
        for number, (start, end) in enumerate(pairwise(offset.searchsorted(range(limits[0] + 1)))):
            photo, nearest = first_new + first + number, dict[int, int]()
            for row in range(start, end):
                nearest.setdefault(int(earlier[row]), int(orientation[row]))
                if len(nearest) == _MAX_NOMINEES:
                    break
            if nearest:
                nominees[photo] = [CandidatePair(photo, *nominee) for nominee in nearest.items()]
    return nominees


def _assign_copies(
    first_new: int,
    nominees: Mapping[int, list[CandidatePair]],
    stored_copies: Mapping[int, int],
    results: Mapping[tuple[int, int], Match],
) -> tuple[dict[int, int], list[CandidatePair]]:
    """Assigns each copy to a kept photo, assuming that any pair that is not yet checked matches.

    Returns those assignments, and the assumed pairs, which must still be checked.
    """
    copies: dict[int, int] = {}
    unchecked = []
    for photo, leader in _group_leaders(pair for pair, matched in results.items() if matched):
        if photo < first_new or photo == leader:
            continue
        # Among many lookalikes, a photo may never have been paired with the first of its group.
        matches = [
            leader,
            *(p.earlier for p in nominees.get(photo, ()) if results[photo, p.earlier]),
        ]
        # A copy of a copy must itself match the kept photo, so that no chain can drift.
        for kept in sorted({copies.get(m, stored_copies.get(m, m)) for m in matches}):
            if results.get((photo, kept), True):
                copies[photo] = kept
                if (photo, kept) not in results:
                    unchecked.append(CandidatePair(photo, kept, None))
                break
    return copies, unchecked


def _group_leaders(links: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Groups the photos that matches link, and returns each photo with the first of its group."""
    # SciPy's DisjointSet would do this, but takes half a second to import.
    earlier: dict[int, int] = {}

    def first(photo: int) -> int:
        while (step := earlier.setdefault(photo, photo)) != photo:
            earlier[photo] = earlier[step]  # This shortens the path for the next lookup.
            photo = step
        return photo

    for link in links:
        leader, other = sorted(map(first, link))
        earlier[other] = leader
    return [(photo, first(photo)) for photo in sorted(earlier)]
