"""Counts each class of insect in each cell's window, corrected for the model's errors.

It also works out how much precision the correction costs.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bitesurv.surveillance.risk.correction import Correction
from bitesurv.surveillance.series import Floats, Ints, Series, ratio


@dataclass(frozen=True)
class LabelledReports:
    """The reports that one labeller identified: either people, or one version of the models."""

    correction: Correction
    keys: Ints
    """The region and period of each row."""
    worth: Floats
    """What one report of the row adds to each class."""
    weight: Floats
    """How many reports each row counts as."""


@dataclass(frozen=True)
class WindowCounts:
    """The counts in each cell's window. Arrays have a row a cell, and most a column a class."""

    seen: Floats
    """All insect reports, uncertain ones too, in a single column."""
    reports: Floats
    """How many reports the identified ones stand for once corrected, in a single column."""
    counts: Floats
    """The corrected counts. They are right on average, so a single one can fall below zero."""
    shares: Floats
    """Each class's share of the counts, from 0 to 1."""
    effective: Floats
    """The number of faultless reports that would be as precise."""
    noise: Floats
    """The variance that the correction adds to one report. It is about the false positive rate."""


def count_in_windows(
    labelled: Iterable[LabelledReports], classes: int, cells: Ints, window: int
) -> WindowCounts:
    """Adds up the corrected reports of each class over the window of each key in `cells`."""
    counts, seen, sizes = np.zeros((len(cells), classes)), np.zeros((len(cells), 1)), []
    for labeller in labelled:
        worth = labeller.worth
        size = np.maximum(worth.sum(axis=1), worth.any(axis=1))
        added = np.column_stack([worth, size, np.ones(len(size))])
        series = Series.summing(labeller.keys, added * labeller.weight[:, None])
        # Rounding removes the floating-point error of the running sums.
        sums = series.total(cells - window + 1, cells).round(7)
        counts += sums[:, :-2]
        sizes.append((labeller.correction, sums[:, -2:-1].copy()))
        seen += sums[:, -1:]
    reports = sum((size for _, size in sizes), np.zeros((len(cells), 1)))

    shares = as_shares(counts)
    mix = (shares * reports + 1 / classes) / (reports + 1)
    share = (shares * reports + 1) / (reports + 2)
    extra_variance = np.zeros_like(counts)
    for correction, size in sizes:
        # The first term is for the errors in these answers, and the second for the uncertainty of
        # the measured error rates.
        of_class = size * mix + (size * mix) ** 2 / correction.photos
        extra_variance += _variance_of_share(correction, of_class, share)
    sampling_variance = reports * share * (1 - share)
    effective = reports * ratio(sampling_variance, sampling_variance + extra_variance, 0)
    return WindowCounts(seen, reports, counts, shares, effective, ratio(extra_variance, reports, 0))


def _variance_of_share(correction: Correction, of_class: Floats, share: Floats) -> Floats:
    """Returns the variance that a labeller's errors add to each share, on the scale of counts.

    By the delta method, a share varies as much as its count minus that share of the total does.
    """
    each, total = np.eye(share.shape[1]), np.ones((share.shape[1], 1))
    own, joint, whole = (
        of_class @ correction.covariance(*pair)
        for pair in ((each, each), (each, total), (total, total))
    )
    return np.maximum(own - 2 * share * joint + share**2 * whole, 0)


def as_shares(counts: Floats) -> Floats:
    """Turns each row of counts into shares that add up to 1, taking negative counts as zero."""
    positive = np.maximum(counts, 0)
    return ratio(positive, positive.sum(axis=1, keepdims=True), 0)
