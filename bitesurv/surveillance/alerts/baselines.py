"""What count to expect: EARS C1 and C2 from recent periods, and Farrington from earlier years."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.series import Bools, Floats, Ints, ratio
from bitesurv.surveillance.workspace import Calendar

# EARS
BASELINE_PERIODS = 7
C1_LAGS = np.arange(1, 1 + BASELINE_PERIODS)
C2_LAGS = C1_LAGS + 2  # the gap keeps the start of a slow rise out of the baseline
EARS_ALPHA = 0.001

# Farrington
YEARS = 5
HALF_WINDOW_WEEKS = 3
LEVELS = 10
RECENT_WEEKS_LEFT_OUT = 26
OUTLIER = 2.58
FARRINGTON_ALPHA = 0.01


@dataclass(frozen=True)
class Ears:
    """One value a series, per unit of effort. With an effort of 1 it is the published method."""

    rate: Floats
    variance: Floats

    @classmethod
    def fit(cls, counts: Floats, effort: Floats) -> Self:
        """One row a series, one column a period. A period with no effort is missing."""
        rate = ratio(counts.sum(axis=1), effort.sum(axis=1))
        squares = ratio((counts - rate[:, None] * effort) ** 2, effort, 0).sum(axis=1)
        return cls(rate, ratio(squares, (effort > 0).sum(axis=1) - 1, 0))

    def upper(self, effort: Floats | float = 1, min_sigma: float = 0) -> Floats:
        """A count above this is an alarm."""
        sigma = np.maximum(np.sqrt(self.variance * effort), min_sigma)
        return np.asarray(self.rate * effort + special.ndtri(1 - EARS_ALPHA) * sigma)


@dataclass(frozen=True)
class Design:
    lags: Ints
    """The earlier periods that the fit uses."""
    levels: Floats
    """One row a lag, with a 1 under its seasonal level. The first level is the present season."""

    @classmethod
    def of(cls, calendar: Calendar, year_lags: list[int] | None = None) -> Self:
        half = calendar.periods(HALF_WINDOW_WEEKS)
        centres = [0, *(year_lags or [calendar.years(year) for year in range(1, YEARS + 1)])]
        level = np.zeros(centres[-1] + half + 1, int)
        for later, earlier in pairwise(centres):
            between = np.arange(earlier - half - 1, later + half, -1)
            for number, block in enumerate(np.array_split(between, LEVELS - 1), start=1):
                level[block] = number
        lags = np.arange(calendar.periods(RECENT_WEEKS_LEFT_OUT) + 1, len(level))
        return cls(lags, np.eye(LEVELS)[level[lags]])


@dataclass(frozen=True)
class Farrington:
    """One value a series."""

    rate: Floats
    """The count to expect now, per unit of effort."""
    dispersion: Floats

    @classmethod
    def fit(cls, design: Design, counts: Floats, effort: Floats) -> Self:
        """One row a series, one column for each of the design's lags. No effort is missing."""
        trended = _reweighted(design, counts, effort, trend=True)
        plausible = trended.rate <= ratio(counts, effort, 0).max(axis=1)
        rate, dispersion = trended.rate, trended.dispersion
        flat = _reweighted(design, counts[~plausible], effort[~plausible], trend=False)
        rate[~plausible], dispersion[~plausible] = flat.rate, flat.dispersion
        return cls(rate, dispersion)

    def exceeded_by(self, count: Floats, effort: Floats | float = 1) -> Bools:
        """Whether a count is above the 99% point of the negative binomial."""
        dispersion = np.maximum(self.dispersion, 1 + 1e-6)  # next to Poisson
        size = np.maximum(self.rate * effort, 1e-9) / (dispersion - 1)
        at_least = special.betainc(np.maximum(count, 1e-9), size, 1 - 1 / dispersion)
        return np.asarray(at_least <= FARRINGTON_ALPHA)


@dataclass(frozen=True)
class _Fit:
    rate: Floats
    dispersion: Floats
    expected: Floats
    leverage: Floats


def _reweighted(design: Design, counts: Floats, effort: Floats, *, trend: bool) -> _Fit:
    """Fits twice. The second time, past outbreaks count for less."""
    seen = (effort > 0).astype(float)
    first = _regress(design, counts, effort, seen, trend)
    expected = first.expected
    anscombe = 1.5 * ratio(np.cbrt(counts**2) - np.cbrt(expected**2), expected ** (1 / 6), 0)
    spread = np.sqrt(first.dispersion[:, None] * np.maximum(1 - first.leverage, 0))
    residual = ratio(anscombe, spread, 0)
    weights = seen * np.where(residual > OUTLIER, np.maximum(residual, OUTLIER) ** -2, 1)
    weights *= ratio(seen.sum(axis=1), weights.sum(axis=1), 0)[:, None]
    return _regress(design, counts, effort, weights, trend)


def _regress(design: Design, counts: Floats, effort: Floats, weights: Floats, trend: bool) -> _Fit:
    levels, time = design.levels, -design.lags / design.lags.max()
    totals = weights * counts @ levels
    slope = np.zeros(len(counts))
    for _ in range(25):
        exposure = effort * np.exp(slope[:, None] * time)
        weighted = weights * exposure
        sizes = weighted @ levels
        centre = ratio(weighted @ (levels * time[:, None]), sizes, 0)
        spread = ratio(weighted @ (levels * time[:, None] ** 2), sizes, 0) - centre**2
        information = (totals * spread).sum(axis=1).round(12) * trend
        step = ratio((weights * counts) @ time - (totals * centre).sum(axis=1), information, 0)
        moved = np.clip(slope + np.clip(step, -2, 2), -10, 10)
        if np.allclose(moved, slope, rtol=0, atol=1e-6):
            break
        slope = moved

    effects = ratio(totals, sizes, 0)
    expected = exposure * (effects @ levels.T)
    off_centre = ratio((time - centre @ levels.T) ** 2, information[:, None], 0)
    leverage = weights * expected * (ratio(1, totals, 0) @ levels.T + off_centre)
    pearson = (weights * ratio((counts - expected) ** 2, expected, 0)).sum(axis=1)
    freedom = (weights > 0).sum(axis=1) - (sizes > 0).sum(axis=1) - trend
    return _Fit(effects[:, 0], np.maximum(ratio(pearson, freedom, 1), 1), expected, leverage)
