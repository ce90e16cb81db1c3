"""Implements Kulldorff's prospective space-time permutation scan.

It tries every circle around a report, with every number of most recent days, and compares the
reports inside with what their place and their days would bring if the two were unrelated. Shuffling
the reports' days then shows how often chance alone gives so striking a cluster anywhere.

Kulldorff et al. 2005, PLoS Medicine 2:e59.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.spatial import KDTree

from bitesurv.surveillance.series import Floats, Ints, map_on_threads, sum_by

PERMUTATIONS = 999
COUNTS_AT_ONCE = 16_000_000  # This bounds the memory.

# Time grows with the pairs of places that are near each other. Beyond this many, places are rounded
# to a grid, whose side starts at the first share of the largest radius and doubles up to the last.
MOST_PAIRS = 20_000
GRID_SHARES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)


@dataclass(frozen=True)
class Window:
    """The limits on a cluster."""

    max_radius_km: float
    max_days: int
    min_reports: int


@dataclass(frozen=True)
class Cluster:
    """A circle and a number of most recent days that hold more reports than expected."""

    centre: Floats
    """The circle's centre, in the coordinates that the scan was given."""
    radius_km: float
    """The distance to the furthest of its reports."""
    days: int
    members: Ints
    """The positions of its reports among those that were scanned."""
    expected: float
    statistic: float
    """The log of the likelihood ratio. A larger one is less likely to be chance."""


class Scan:
    """The circles that can be drawn around one kind of report, and the counts inside them."""

    def __init__(self, points_km: Floats, age: Ints, window: Window) -> None:
        """`age` is the number of days from each report to the last day of the scan."""
        self.points_km, self.age, self.window = points_km, age, window
        self.places, self.place_of = _distinct_places(points_km, window.max_radius_km)
        tree = KDTree(self.places)
        pairs = tree.sparse_distance_matrix(tree, window.max_radius_km, output_type="ndarray")
        pairs = pairs[np.lexsort((pairs["j"], pairs["v"].round(6), pairs["i"]))]
        reports = np.bincount(self.place_of, minlength=len(self.places))[pairs["j"]]
        has_enough = np.bincount(pairs["i"], reports)[pairs["i"]] >= window.min_reports
        pairs, reports = pairs[has_enough], reports[has_enough]

        # The pairs of one centre are in order of distance, so a circle is a run of pairs from its
        # centre's first. It must end with the last of the places that are equally far.
        self.centre, self.member, km = pairs["i"], pairs["j"], pairs["v"].round(6)
        self.start = np.searchsorted(self.centre, self.centre)
        rank = np.arange(len(pairs)) - self.start
        _, *self.pairs_by_rank = np.split(np.argsort(rank), np.bincount(rank).cumsum()[:-1])
        size = reports.cumsum() - (reports.cumsum() - reports)[self.start]
        is_whole = (np.diff(self.centre, append=-1) != 0) | (np.diff(km, append=-1) != 0)
        circles = np.flatnonzero(is_whole & (size >= window.min_reports))
        self.circles = circles[np.argsort(size[circles], kind="stable")]
        self.size = size[self.circles]
        # A day without any report adds nothing to a window, so only the others end one.
        self.oldest, on_day = np.unique(age[age < window.max_days], return_counts=True)
        self.share_of_reports = on_day.cumsum() / len(age)

    def clusters(self) -> Iterator[Cluster]:
        """Yields the clusters that share no place with a stronger one, the strongest first."""
        recent = np.flatnonzero(self.age < self.window.max_days)
        if not len(recent) or not len(self.circles):
            return
        counts = self._counts(recent[np.argsort(self.age[recent], kind="stable")][None])[..., 0]
        statistics = self._statistics(counts, self.size[:, None] * self.share_of_reports)
        best, is_taken = statistics.max(axis=1), np.zeros(len(self.places), bool)
        for circle in np.argsort(-best, kind="stable")[: np.count_nonzero(best)]:
            last = self.circles[circle]
            inside = self.member[self.start[last] : last + 1]
            if is_taken[inside].any():
                continue
            is_taken[inside] = True
            window = statistics[circle].argmax()
            in_time = recent[self.age[recent] <= self.oldest[window]]
            members = in_time[np.isin(self.place_of[in_time], inside)]
            centre = self.places[self.centre[last]]
            yield Cluster(
                centre=centre,
                radius_km=float(np.linalg.norm(self.points_km[members] - centre, axis=1).max()),
                days=int(self.oldest[window]) + 1,
                members=members,
                expected=float(self.size[circle] * self.share_of_reports[window]),
                statistic=float(best[circle]),
            )

    def strongest_by_chance(self, random: np.random.Generator) -> Floats:
        """Shuffles the reports' days many times, and returns each shuffle's largest statistic."""
        recent, strongest = (
            np.count_nonzero(self.age < self.window.max_days),
            np.zeros(PERMUTATIONS),
        )
        if not recent or not len(self.circles):
            return strongest
        # Circles with equally many reports expect the same, so only their largest count matters.
        sizes, firsts = np.unique(self.size, return_index=True)
        expected = (sizes[:, None] * self.share_of_reports)[..., None]
        at_once = COUNTS_AT_ONCE // (len(self.member) * len(self.oldest) + recent) + 1
        for batch in np.split(strongest, range(at_once, PERMUTATIONS, at_once)):
            # Only the recent days matter, so it is enough to draw the reports that get them.
            drawn = np.array([random.choice(len(self.age), recent, replace=False) for _ in batch])
            by_size = np.split(self._counts(drawn), firsts[1:])
            most = np.array([counts.max(axis=0) for counts in by_size])
            batch[:] = self._statistics(most, expected).max(axis=(0, 1))
        return strongest

    def _counts(self, recent: Ints) -> NDArray[np.number]:
        """Returns the reports in each circle, for each window of days and each row of `recent`.

        A row lists the reports that have the recent days, the newest first.
        """
        dtype = np.uint16 if self.size[-1] < 2**16 else np.uint32
        by_day = np.zeros((len(self.oldest), len(self.places), len(recent)), dtype)
        day = np.searchsorted(self.oldest, np.sort(self.age)[: recent.shape[1]])
        np.add.at(by_day, (day, self.place_of[recent], np.arange(len(recent))[:, None]), dtype(1))
        for older in range(1, len(by_day)):
            by_day[older] += by_day[older - 1]
        by_place = by_day.transpose(1, 0, 2).reshape(len(self.places), -1)
        inside = by_place[self.member]
        for rank in self.pairs_by_rank:
            inside[rank] += inside[rank - 1]
        return np.reshape(inside[self.circles], (len(self.circles), len(self.oldest), -1))

    def _statistics(self, observed: NDArray[np.number], expected: Floats) -> Floats:
        """Returns Poisson's log likelihood ratio of each count, or 0 if it is no cluster."""
        total, inside = len(self.age), observed.astype(float)
        ratio = special.rel_entr(inside, expected) + special.rel_entr(
            total - inside, total - expected
        )
        is_cluster = (inside >= self.window.min_reports) & (inside > expected + 1e-9)
        return np.where(is_cluster, ratio, 0)


def p_values(scans: Sequence[Scan], statistics: Floats) -> Floats:
    """Returns how often chance alone gives each of these statistics, or a larger one.

    Chance may give it in any of the scans, so scanning several kinds of report raises no more false
    clusters than scanning one. The seed is fixed, so the same reports get the same p-values.
    """
    seeded = zip(scans, np.random.default_rng(0).spawn(len(scans)), strict=True)
    of_each = map_on_threads(lambda pair: pair[0].strongest_by_chance(pair[1]), seeded)
    by_chance = np.max(list(of_each), axis=0)
    # An equal statistic counts as a match, whatever the rounding.
    matches = (by_chance >= statistics[:, None] - 1e-9).sum(axis=1)
    return np.asarray((matches + 1) / (PERMUTATIONS + 1))


def _distinct_places(points_km: Floats, radius_km: float) -> tuple[Floats, Ints]:
    """Returns the distinct places, and each report's position among them.

    Where reports are so dense that the scan would be slow, close ones are moved to their mean.
    """
    for side in (0, *np.multiply(GRID_SHARES, radius_km)):
        squares = points_km // side if side else points_km
        place_of = np.unique(squares, axis=0, return_inverse=True)[1]
        places = sum_by(place_of, points_km, 0) / np.bincount(place_of)[:, None]
        tree = KDTree(places)
        if tree.count_neighbors(tree, radius_km) - len(places) <= MOST_PAIRS:
            break
    return places, place_of
