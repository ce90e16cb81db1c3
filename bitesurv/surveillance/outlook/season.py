"""Fits a smooth yearly curve to a wider area's counts in earlier years."""

import numpy as np
from scipy import special

from bitesurv.surveillance.series import Bools, Floats

# A year weighs as its number of reports, up to this. So a small year says little, and one with a
# campaign does not drown the others.
MOST_REPORTS_A_YEAR = 200
GUESS_IS_WORTH = 5  # The first guess weighs as much as a year with this many reports.
FEWEST_FED = 0.25  # A year is used if at least this share of its periods had a feed.
NEWTON_STEPS = 10


def harmonics(time_of_year: Floats) -> Floats:
    """Returns the sines and cosines of one and two cycles a year, for times from 0 to 1."""
    angles = 2 * np.pi * time_of_year[..., None] * [1, 2]
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)


def fit_seasons(counts: Floats, is_fed: Bools, time_of_year: Floats, guess: Floats) -> Floats:
    """Returns each area's coefficients of `harmonics`, whose sum is the log of its season.

    `counts` and `is_fed` have the axes area, year and period. `guess` has a year of made-up counts
    for each area, at the same times as the last year. It is a Poisson regression in which each year
    has its own level, so that a programme's growth is not taken for a season.
    """
    guess = GUESS_IS_WORTH * guess / guess.sum(axis=1, keepdims=True)
    counts = np.concatenate([counts * is_fed, guess[:, None]], axis=1)
    is_fed = np.concatenate([is_fed, np.ones_like(is_fed[:, :1])], axis=1)
    # From here on there is a row for each year of an area that says anything.
    area, year = np.nonzero(counts.any(axis=2) & (is_fed.mean(axis=2) >= FEWEST_FED))
    counts, is_fed = counts[area, year], is_fed[area, year]
    terms = harmonics(np.concatenate([time_of_year, time_of_year[-1:]]))[year]
    total, firsts = counts.sum(axis=1, keepdims=True), np.unique(area, return_index=True)[1]
    weight = np.minimum(total, MOST_REPORTS_A_YEAR)

    coefficients = np.zeros((len(guess), terms.shape[-1]))
    for _ in range(NEWTON_STEPS):
        logs = np.matvec(terms, coefficients[area])
        share = special.softmax(np.where(is_fed, logs, -np.inf), axis=1)
        centred = terms - np.vecmat(share, terms)[:, None]
        slope = np.add.reduceat(np.vecmat(weight * counts / total, centred), firsts)
        curvature = np.add.reduceat((centred.mT * (weight * share)[:, None]) @ centred, firsts)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        # A full step can overshoot where nearly all of a year's reports fall in a week or two.
        coefficients += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    return coefficients


def season_at(coefficients: Floats, time_of_year: Floats) -> Floats:
    """Returns each area's usual count at these times, over the mean of a whole year."""
    whole_year = np.exp(coefficients @ harmonics(np.arange(52) / 52).T)
    season = np.exp(coefficients @ harmonics(time_of_year).T)
    return np.asarray(season / whole_year.mean(axis=1, keepdims=True))
