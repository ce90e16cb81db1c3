"""EARS C1 and C2: a count against the mean and spread of the seven periods before it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.series import Floats, ratio

BASELINE_PERIODS = 7
C1_LAGS = np.arange(1, 1 + BASELINE_PERIODS)
C2_LAGS = C1_LAGS + 2  # the gap keeps the start of a slow rise out of the baseline
ALPHA = 0.001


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
        return np.asarray(self.rate * effort + special.ndtri(1 - ALPHA) * sigma)
