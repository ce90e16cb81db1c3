"""Steadies the shares of taxa where reports are few, by a Bayesian prior.

The prior comes from the wider area and from the region's earlier weeks, never from later ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.vector_counts import TAIL
from bitesurv.surveillance.risk.window_counts import WindowCounts, as_shares
from bitesurv.surveillance.series import Floats, Ints, Series, keys_of, ratio

DOUBT = 0.1  # This is the prior chance that a region is nothing like its neighbours or its past.
# Beside the region's own past, its wider area weighs at most this many reports.
AREA_BESIDE_OWN_PAST = 10
# This part of the prior mean is spread evenly, so that a taxon which nobody has reported stays
# possible.
EVEN_PART = 0.03


@dataclass(frozen=True)
class Beta:
    """Beta distributions, with the shape parameters `a` and `b`."""

    a: Floats
    b: Floats

    @property
    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    @property
    def variance(self) -> Floats:
        return self.mean * (1 - self.mean) / (self.a + self.b + 1)

    @classmethod
    def matching(cls, mean: Floats, variance: Floats) -> Self:
        """Returns the beta distributions that have these means and variances."""
        size = mean * (1 - mean) / variance - 1
        return cls(mean * size, (1 - mean) * size)


@dataclass(frozen=True)
class Posterior:
    """The estimated share of each class (columns) in each cell (rows), and its uncertainty."""

    mean: Floats
    variance: Floats
    noise: Floats
    """The variance that the correction for the model's errors adds to one report."""

    def interval(self) -> tuple[Floats, Floats]:
        """Returns the two ends of each share's 95% interval, from a beta distribution.

        The distribution is stretched past 0 and 1 by the correction's noise, so that a count which
        false positives could explain has an interval that reaches zero.
        """
        width = 1 + 2 * self.noise
        beta = Beta.matching((self.mean + self.noise) / width, self.variance / width**2)
        low, high = _lower_end(beta.a, beta.b), 1 - _lower_end(beta.b, beta.a)
        return (low * width - self.noise).clip(0, 1), (high * width - self.noise).clip(0, 1)


def shrink_shares(
    observed: WindowCounts, cells: Cells, window: int, max_strength: float
) -> Posterior:
    """Estimates each class's share in each cell, moving small counts toward a prior.

    The prior comes from other regions and earlier windows, and weighs at most `max_strength`
    reports. A vague prior takes over where the cell's own counts contradict it.
    """
    even = np.full(observed.counts.shape[1], 1 / observed.counts.shape[1])
    mean, support = _prior_mean(observed, cells, even, window)
    fitted = _prior_strength(observed, mean, support, cells.period)
    strength = np.clip(np.minimum(fitted, 1 + support), 1, max_strength)

    hits = observed.effective * observed.shares
    misses = observed.effective - hits
    alike, alike_evidence = _update_prior(strength * mean, strength * (1 - mean), hits, misses)
    apart, apart_evidence = _update_prior(even, 1 - even, hits, misses)
    weight = special.expit(alike_evidence - apart_evidence + special.logit(1 - DOUBT))
    between = weight * (1 - weight) * (alike.mean - apart.mean) ** 2
    within = weight * alike.variance + (1 - weight) * apart.variance
    return Posterior(
        weight * alike.mean + (1 - weight) * apart.mean, between + within, observed.noise
    )


def _prior_mean(
    observed: WindowCounts, cells: Cells, even: Floats, window: int
) -> tuple[Floats, Floats]:
    """Returns the shares that other regions and earlier windows suggest for each cell.

    The second result is how many reports stand behind those shares.
    """
    own = np.column_stack([observed.counts, observed.reports])

    def others_in(group: Ints) -> Floats:
        """Returns the counts of the other regions in each cell's group, in the same period."""
        keys = keys_of(group, cells.period)
        return Series.summing(keys, own).at(keys) - own

    def toward(sums: Floats, mean: Floats, weight: Floats | float) -> Floats:
        """Returns the shares in `sums`, after adding `weight` reports divided as in `mean`."""
        return as_shares(sums[:, :-1] + weight * mean)

    everywhere, area = others_in(np.zeros_like(cells.area)), others_in(cells.area)
    history = Series(cells.keys, own)
    earlier = history.at(cells.keys - window) + history.at(cells.keys - 2 * window) / 2
    around = toward(area, toward(everywhere, even, 1), 2)
    mean = toward(earlier, around, np.minimum(1 + area[:, -1:], AREA_BESIDE_OWN_PAST))
    return (1 - EVEN_PART) * mean + EVEN_PART * even, area[:, -1:] + earlier[:, -1:]


def _prior_strength(observed: WindowCounts, mean: Floats, support: Floats, period: Ints) -> Floats:
    """Returns how many reports the prior should weigh, judged by its fit up to each period.

    It is estimated by the method of moments: the closer the regions' shares have been to the
    prior's mean, the more the prior weighs.
    """
    size = observed.reports
    # These shares are not clipped, or regions would seem more alike than they are.
    shares = ratio(observed.counts, size, 0)
    is_informative = (size > 2) & (support > 2)
    weight = np.where(is_informative, size / (size + 10), 0)
    sampling = ratio(shares * (1 - shares) + observed.noise, size - 1, 0)
    missed = (weight * ((shares - mean) ** 2 - sampling)).sum(axis=1)
    possible = (weight * mean * (1 - mean)).sum(axis=1)
    so_far = Series.summing(period, np.column_stack([missed, possible]))
    missed, possible = so_far.total(np.zeros_like(period), period).T
    # Until there are data to judge it by, the prior is worth two reports.
    correlation = (np.maximum(missed, 0) + 1 / 3) / (possible + 1)
    return ratio(1 - correlation, correlation)[:, None]


def _update_prior(a: Floats, b: Floats, hits: Floats, misses: Floats) -> tuple[Beta, Floats]:
    """Returns the posterior of a Beta(a, b) prior, and the log of how well it predicted the
    counts."""
    return Beta(a + hits, b + misses), special.betaln(a + hits, b + misses) - special.betaln(a, b)


def _lower_end(a: Floats, b: Floats) -> Floats:
    """Returns the lower end of the 95% interval of a share that is distributed as Beta(a, b).

    Near a share of 0 or 1, where a single report matters, it is about that of Jeffreys' interval.
    """
    return np.where(a < 1, 0, _beta_quantile(a, np.maximum(b, 0.5), TAIL))


def _beta_quantile(a: Floats, b: Floats, level: float) -> Floats:
    """Returns an approximate quantile of each Beta(a, b) distribution.

    Millions of exact quantiles take a minute. In log odds, a quantile's distance from the mean
    changes slowly, so it is computed once for shapes within 1% of each other.
    """
    steps = np.rint(50 * np.log(np.maximum([a, b], 1e-3))).astype(np.int64) + 500
    shapes, index = np.unique(steps[0] * 2000 + steps[1], return_inverse=True)
    near_a, near_b = (np.exp((step - 500) / 50) for step in np.divmod(shapes, 2000))
    distance = special.logit(special.betaincinv(near_a, near_b, level)) - np.log(near_a / near_b)
    return np.asarray(special.expit(np.log(a / b) + distance[index].reshape(a.shape)))
