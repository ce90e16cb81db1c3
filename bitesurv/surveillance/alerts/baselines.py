"""This module estimates what count to expect in a period, by two methods of outbreak detection.

EARS C1 and C2 use the recent periods, and Farrington's method uses earlier years. A series is one
region's counts of a taxon, and its effort is the number of all insect reports.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.series import Bools, Floats, Ints, ratio
from bitesurv.surveillance.workspace import Calendar

# These are the constants of EARS. A lag is a number of periods before the one that is tested.
BASELINE_PERIODS = 7
C1_LAGS = np.arange(1, 1 + BASELINE_PERIODS)
# C2 leaves a gap, which keeps the start of a slow rise out of the baseline.
C2_LAGS = C1_LAGS + 2
EARS_ALPHA = 0.001

# These are the constants of Farrington's method.
YEARS = 5
HALF_WINDOW_WEEKS = 3
LEVELS = 10
RECENT_WEEKS_LEFT_OUT = 26
OUTLIER = 2.58
FARRINGTON_ALPHA = 0.01


@dataclass(frozen=True)
class Ears:
    """An EARS baseline: the mean and variance of each series' recent counts, per unit of effort.

    With an effort of 1, this is the published method.
    """

    rate: Floats
    variance: Floats

    @classmethod
    def fit(cls, counts: Floats, effort: Floats) -> Self:
        """Fits the baseline to arrays that have a row for each series and a column for each period.

        A period with no effort is treated as missing.
        """
        rate = ratio(counts.sum(axis=1), effort.sum(axis=1))
        squares = ratio((counts - rate[:, None] * effort) ** 2, effort, 0).sum(axis=1)
        return cls(rate, ratio(squares, (effort > 0).sum(axis=1) - 1, 0))

    def upper(self, effort: Floats | float = 1, min_sigma: float = 0) -> Floats:
        """Returns each series' upper limit at this effort. A count above it is an alarm."""
        sigma = np.maximum(np.sqrt(self.variance * effort), min_sigma)
        return np.asarray(self.rate * effort + special.ndtri(1 - EARS_ALPHA) * sigma)


@dataclass(frozen=True)
class SeasonalDesign:
    """The earlier periods that Farrington's regression uses, and the season that each is in."""

    lags: Ints
    """These are the periods that the fit uses, counted back from the present one."""
    levels: Floats
    """This has a row for each lag, with a 1 in the column of its seasonal level. The first level is
    the present season."""

    @classmethod
    def of(cls, calendar: Calendar, year_lags: list[int] | None = None) -> Self:
        """Returns the design for a calendar's weeks or months.

        `year_lags` says how many periods back each earlier year lies, in place of the calendar.
        """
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
    """A baseline by Farrington's method: each series' expected rate and its overdispersion."""

    rate: Floats
    """This is the count to expect now, per unit of effort."""
    dispersion: Floats

    @classmethod
    def fit(cls, design: SeasonalDesign, counts: Floats, effort: Floats) -> Self:
        """Fits the baseline to arrays that have a row for each series and a column for each lag.

        A period with no effort is treated as missing. A series is fitted without a trend if the
        trend would predict a higher rate than it has ever had.
        """
        trended = _fit_reweighted(design, counts, effort, trend=True)
        plausible = trended.rate <= ratio(counts, effort, 0).max(axis=1)
        rate, dispersion = trended.rate, trended.dispersion
        flat = _fit_reweighted(design, counts[~plausible], effort[~plausible], trend=False)
        rate[~plausible], dispersion[~plausible] = flat.rate, flat.dispersion
        return cls(rate, dispersion)

    def exceeded_by(self, count: Floats, effort: Floats | float = 1) -> Bools:
        """Says whether each count is above the 99% point of its negative binomial distribution."""
        # The formula needs a dispersion above 1, so a Poisson series gets one just above.
        dispersion = np.maximum(self.dispersion, 1 + 1e-6)
        size = np.maximum(self.rate * effort, 1e-9) / (dispersion - 1)
        at_least = special.betainc(np.maximum(count, 1e-9), size, 1 - 1 / dispersion)
        return np.asarray(at_least <= FARRINGTON_ALPHA)


@dataclass(frozen=True)
class _RegressionFit:
    """One regression's result for each series: its rate now and its dispersion, and each past
    period's expected count and leverage."""

    rate: Floats
    dispersion: Floats
    expected: Floats
    leverage: Floats


def _fit_reweighted(
    design: SeasonalDesign, counts: Floats, effort: Floats, *, trend: bool
) -> _RegressionFit:
    """Fits Farrington's regression twice, the second time with less weight on past outbreaks."""
    seen = (effort > 0).astype(float)
    first = _regress(design, counts, effort, seen, trend)
    expected = first.expected
    anscombe = 1.5 * ratio(np.cbrt(counts**2) - np.cbrt(expected**2), expected ** (1 / 6), 0)
    spread = np.sqrt(first.dispersion[:, None] * np.maximum(1 - first.leverage, 0))
    residual = ratio(anscombe, spread, 0)
    weights = seen * np.where(residual > OUTLIER, np.maximum(residual, OUTLIER) ** -2, 1)
    weights *= ratio(seen.sum(axis=1), weights.sum(axis=1), 0)[:, None]
    return _regress(design, counts, effort, weights, trend)


def _regress(
    design: SeasonalDesign, counts: Floats, effort: Floats, weights: Floats, trend: bool
) -> _RegressionFit:
    """Fits a weighted quasi-Poisson regression to every series at once.

    The model has a rate for each seasonal level and, with `trend`, a log-linear slope over time.
    The slope is found by Newton's method, and the levels' rates follow from it.
    """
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
    return _RegressionFit(
        effects[:, 0], np.maximum(ratio(pearson, freedom, 1), 1), expected, leverage
    )
