"""Rank correlations with an outcome, and how far to trust them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bitesurv.surveillance.series import Floats, Ints

MOST_RESAMPLES, FEWEST_RESAMPLES = 2_000, 200
ROWS_TO_RESAMPLE = 20_000_000


@dataclass(frozen=True)
class Skill:
    spearman: float
    low: float
    high: float
    score_leads_by: tuple[float, float, float]
    """The score's correlation less this one, with its interval."""


def spearman(prediction: Floats, outcome: Floats) -> float:
    """NaN where either never varies."""
    if len(outcome) < 3 or np.ptp(prediction) == 0 or np.ptp(outcome) == 0:
        return np.nan
    return float(np.corrcoef(stats.rankdata(prediction), stats.rankdata(outcome))[0, 1])


def compare(
    predictions: Mapping[str, Floats], outcome: Floats, period: Ints, block: int
) -> dict[str, Skill]:
    """The first prediction is the score. Intervals are 95%, from a circular block bootstrap that
    keeps `block` consecutive periods together, with all their regions."""
    order = np.argsort(period, kind="stable")
    by_period = np.split(order, np.unique(period[order], return_index=True)[1][1:])
    count = len(by_period)
    random = np.random.default_rng(0)

    def correlations(rows: Ints) -> list[float]:
        return [spearman(values[rows], outcome[rows]) for values in predictions.values()]

    def resample() -> Ints:
        starts = random.integers(count, size=(-(-count // block), 1))
        chosen = ((starts + np.arange(block)) % count).ravel()[:count]
        return np.concatenate([by_period[index] for index in chosen])

    resamples = np.clip(ROWS_TO_RESAMPLE // len(outcome), FEWEST_RESAMPLES, MOST_RESAMPLES)
    observed = correlations(order)
    drawn = np.array([correlations(resample()) for _ in range(resamples)])
    with warnings.catch_warnings(action="ignore"):  # a baseline that never varies has no interval
        own, lead = (
            np.nanquantile(x, [0.025, 0.975], axis=0).T for x in (drawn, drawn[:, :1] - drawn)
        )
    return {
        name: Skill(value, low, high, (observed[0] - value, least, most))
        for name, value, (low, high), (least, most) in zip(
            predictions, observed, own.tolist(), lead.tolist(), strict=True
        )
    }
