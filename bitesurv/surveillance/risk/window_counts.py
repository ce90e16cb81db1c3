"""Corrected counts in each cell's window, and the number of error-free reports they equal."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bitesurv.surveillance.risk.correction import Correction
from bitesurv.surveillance.series import Floats, Ints, Series, ratio


@dataclass(frozen=True)
class Source:
    """The answers of people, or of one version of the models."""

    correction: Correction
    keys: Ints
    """The region and period of each row."""
    worth: Floats
    """What one report of the row adds to each class."""
    weight: Floats


@dataclass(frozen=True)
class WindowCounts:
    """One row a cell. Most have one column a class."""

    seen: Floats
    """One column: all reports, uncertain ones too."""
    reports: Floats
    """One column: those that the identified reports stand for."""
    counts: Floats
    """Right on average, so they can fall below zero."""
    shares: Floats
    """From 0 to 1."""
    effective: Floats
    """The number of faultless reports that would be as precise."""
    noise: Floats
    """The variance that the correction adds to one report. It is about the false positive rate."""


def tally(sources: Iterable[Source], classes: int, cells: Ints, window: int) -> WindowCounts:
    counts, seen, sizes = np.zeros((len(cells), classes)), np.zeros((len(cells), 1)), []
    for source in sources:
        worth = source.worth
        size = np.maximum(worth.sum(axis=1), worth.any(axis=1))
        added = np.column_stack([worth, size, np.ones(len(size))])
        series = Series.summing(source.keys, added * source.weight[:, None])
        sums = series.total(cells - window + 1, cells).round(7)  # drops the running sum's dust
        counts += sums[:, :-2]
        sizes.append((source.correction, sums[:, -2:-1].copy()))
        seen += sums[:, -1:]
    reports = sum((size for _, size in sizes), np.zeros((len(cells), 1)))

    shares = as_shares(counts)
    mix = (shares * reports + 1 / classes) / (reports + 1)
    share = (shares * reports + 1) / (reports + 2)
    extra_variance = np.zeros_like(counts)
    for correction, size in sizes:
        # The errors of these answers themselves, and those of the measured rates.
        of_class = size * mix + (size * mix) ** 2 / correction.photos
        extra_variance += _variance_of_share(correction, of_class, share)
    sampling_variance = reports * share * (1 - share)
    effective = reports * ratio(sampling_variance, sampling_variance + extra_variance, 0)
    return WindowCounts(seen, reports, counts, shares, effective, ratio(extra_variance, reports, 0))


def _variance_of_share(correction: Correction, of_class: Floats, share: Floats) -> Floats:
    """By the delta method: a share varies as its count less that share of the total does."""
    each, total = np.eye(share.shape[1]), np.ones((share.shape[1], 1))
    own, joint, whole = (
        of_class @ correction.covariance(*pair)
        for pair in ((each, each), (each, total), (total, total))
    )
    return np.maximum(own - 2 * share * joint + share**2 * whole, 0)


def as_shares(counts: Floats) -> Floats:
    """Negative counts become zero, and the rest are scaled to add up again."""
    positive = np.maximum(counts, 0)
    return ratio(positive, positive.sum(axis=1, keepdims=True), 0)
