"""Small counts lean on the wider area and on the region's earlier weeks, never on later ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.window_counts import WindowCounts, as_shares
from bitesurv.surveillance.series import Floats, Ints, Series, keys_of, ratio

DOUBT = 0.1  # the prior chance that a region is nothing like its neighbours or its past
AREA_BESIDE_OWN_PAST = 10  # reports
EVEN_PART = 0.03  # of the prior mean, so that a taxon which nobody has reported stays possible
TAIL = 0.025


@dataclass(frozen=True)
class Beta:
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
        size = mean * (1 - mean) / variance - 1
        return cls(mean * size, (1 - mean) * size)


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    variance: Floats
    noise: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """95%, from a beta distribution. It is stretched past 0 and 1 by the correction's noise, so
        that a count which false positives could explain has an interval that reaches zero."""
        width = 1 + 2 * self.noise
        beta = Beta.matching((self.mean + self.noise) / width, self.variance / width**2)
        low, high = _lower_end(beta.a, beta.b), 1 - _lower_end(beta.b, beta.a)
        return (low * width - self.noise).clip(0, 1), (high * width - self.noise).clip(0, 1)


def shrink(tally: WindowCounts, cells: Cells, window: int, max_strength: float) -> Posterior:
    """The posterior of each class's share."""
    even = np.full(tally.counts.shape[1], 1 / tally.counts.shape[1])
    mean, support = _prior_mean(tally, cells, even, window)
    fitted = _strength(tally, mean, support, cells.period)
    strength = np.clip(np.minimum(fitted, 1 + support), 1, max_strength)

    hits = tally.effective * tally.shares
    misses = tally.effective - hits
    alike, alike_evidence = _updated(strength * mean, strength * (1 - mean), hits, misses)
    apart, apart_evidence = _updated(even, 1 - even, hits, misses)
    weight = special.expit(alike_evidence - apart_evidence + special.logit(1 - DOUBT))
    between = weight * (1 - weight) * (alike.mean - apart.mean) ** 2
    within = weight * alike.variance + (1 - weight) * apart.variance
    return Posterior(weight * alike.mean + (1 - weight) * apart.mean, between + within, tally.noise)


def _prior_mean(
    tally: WindowCounts, cells: Cells, even: Floats, window: int
) -> tuple[Floats, Floats]:
    """What other regions and earlier windows suggest, and how many reports stand behind it."""
    own = np.column_stack([tally.counts, tally.reports])

    def others_in(group: Ints) -> Floats:
        keys = keys_of(group, cells.period)
        return Series.summing(keys, own).at(keys) - own

    def toward(sums: Floats, mean: Floats, weight: Floats | float) -> Floats:
        return as_shares(sums[:, :-1] + weight * mean)

    everywhere, area = others_in(np.zeros_like(cells.area)), others_in(cells.area)
    history = Series(cells.keys, own)
    earlier = history.at(cells.keys - window) + history.at(cells.keys - 2 * window) / 2
    around = toward(area, toward(everywhere, even, 1), 2)
    mean = toward(earlier, around, np.minimum(1 + area[:, -1:], AREA_BESIDE_OWN_PAST))
    return (1 - EVEN_PART) * mean + EVEN_PART * even, area[:, -1:] + earlier[:, -1:]


def _strength(tally: WindowCounts, mean: Floats, support: Floats, period: Ints) -> Floats:
    """How many reports the prior has been worth up to each period, by the method of moments."""
    size = tally.reports
    shares = ratio(
        tally.counts, size, 0
    )  # unclipped, or regions would seem more alike than they are
    telling = (size > 2) & (support > 2)
    weight = np.where(telling, size / (size + 10), 0)
    sampling = ratio(shares * (1 - shares) + tally.noise, size - 1, 0)
    missed = (weight * ((shares - mean) ** 2 - sampling)).sum(axis=1)
    possible = (weight * mean * (1 - mean)).sum(axis=1)
    so_far = Series.summing(period, np.column_stack([missed, possible]))
    missed, possible = so_far.total(np.zeros_like(period), period).T
    # Until cells say otherwise, the prior is worth two reports.
    correlation = (np.maximum(missed, 0) + 1 / 3) / (possible + 1)
    return ratio(1 - correlation, correlation)[:, None]


def _updated(a: Floats, b: Floats, hits: Floats, misses: Floats) -> tuple[Beta, Floats]:
    """The posterior, and the log of how well the prior foretold the counts."""
    return Beta(a + hits, b + misses), special.betaln(a + hits, b + misses) - special.betaln(a, b)


def _lower_end(a: Floats, b: Floats) -> Floats:
    """Near none or all, where a count's steps matter, it is about that of Jeffreys' interval."""
    return np.where(a < 1, 0, _quantile(a, np.maximum(b, 0.5), TAIL))


def _quantile(a: Floats, b: Floats, level: float) -> Floats:
    """Millions of exact quantiles take a minute. In log odds, a quantile's distance from the mean
    changes slowly, so it is computed once for shapes within 1% of each other."""
    steps = np.rint(50 * np.log(np.maximum([a, b], 1e-3))).astype(np.int64) + 500
    shapes, index = np.unique(steps[0] * 2000 + steps[1], return_inverse=True)
    near_a, near_b = (np.exp((step - 500) / 50) for step in np.divmod(shapes, 2000))
    distance = special.logit(special.betaincinv(near_a, near_b, level)) - np.log(near_a / near_b)
    return np.asarray(special.expit(np.log(a / b) + distance[index].reshape(a.shape)))
