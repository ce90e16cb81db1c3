"""Measures how well the outlook forecast later counts, beside three simple forecasts.

The measure is the weighted interval score of Bracher et al. 2021: about the mean error in reports,
with a penalty for intervals that are too wide or too narrow. Lower is better.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import product
from typing import Self

import numpy as np

from bitesurv.surveillance.outlook.forecast import Forecast, VectorHistory, count_quantiles
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, map_on_threads, ratio
from bitesurv.surveillance.workspace import Workspace

LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
# A simple forecast adds one of these to a past count, and gets one of these dispersions.
OFFSETS, DISPERSIONS = (0.03, 0.1, 0.3, 1), (0.1, 0.2, 0.35, 0.6, 1, 1.7, 3)


@dataclass(frozen=True)
class Trials:
    """Past forecasts beside what then came. Each array has an entry for each forecast count."""

    region: Ints
    period: Ints
    ahead: Ints
    observed: Floats
    expected: Floats
    score: Floats
    is_held: Bools
    """Whether the 95% interval held the count."""

    def where(self, rows: Bools) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class OutlookSkill:
    """How well the outlook did for the diseases that share these vectors."""

    diseases: list[str]
    forecasts: int
    score: float
    """The mean weighted interval score."""
    against: dict[str, float | None]
    """The outlook's score over each simple forecast's, or None if that one could never be made."""
    coverage: float
    """The share of the counts that the 95% intervals held."""


def score_outlook(
    workspace: Workspace, forecasts: Mapping[str, Mapping[int, Forecast]], disease: str | None
) -> Iterator[OutlookSkill]:
    """Scores each disease's past forecasts, or this one's, on the counts that are now settled."""
    until = workspace.value("select coalesce(max(period), 0) from periods where not provisional")

    def skill(group: tuple[list[str], VectorHistory]) -> OutlookSkill | None:
        diseases, history = group
        trials = try_forecasts(history, forecasts.get(diseases[0], {}), until)
        return outlook_skill(diseases, history, trials) if trials else None

    groups = [x for x in VectorHistory.of_each_disease(workspace) if disease in (None, *x[0])]
    return filter(None, map_on_threads(skill, groups))


def try_forecasts(
    history: VectorHistory, forecasts: Mapping[int, Forecast], until: int
) -> Trials | None:
    """Pairs forecasts with the history's counts up to the period `until`, if any can be paired.

    The keys of `forecasts` are the newest periods that they were made from.
    """
    counts = _counts_of(history)

    def parts() -> Iterator[tuple[np.ndarray, ...]]:
        for newest, found in forecasts.items():
            region, means = (x[found.withheld == 0] for x in (found.region, found.expected))
            for ahead, (mean, dispersion) in enumerate(
                zip(means.T, found.dispersion, strict=True), 1
            ):
                if (
                    len(region)
                    and newest + ahead <= until
                    and newest + ahead in history.fed_periods
                ):
                    yield np.broadcast_arrays(region, newest + ahead, ahead, mean, dispersion)

    if not (rows := list(parts())):
        return None
    region, period, ahead, expected, dispersion = map(np.concatenate, zip(*rows, strict=True))
    observed = counts.at(keys_of(region, period))[:, 0].round()
    quantiles = count_quantiles(expected, dispersion, LEVELS)
    is_held = (quantiles[:, 1] <= observed) & (observed <= quantiles[:, -2])
    score = interval_score(quantiles, observed)
    return Trials(region, period, ahead, observed, expected, score, is_held)


def outlook_skill(diseases: list[str], history: VectorHistory, trials: Trials) -> OutlookSkill:
    """Compares the outlook with each simple forecast, wherever both could be made."""
    counts, calendar = _counts_of(history), history.calendar
    newest, a_year_before = trials.period - trials.ahead, trials.period - calendar.years(1)
    spans = {
        "last_period": (newest, newest),
        "last_four_periods": (newest - 3, newest),
        "last_year": (a_year_before, a_year_before),
    }
    fed, against = np.sort(history.fed_periods), {}
    for name, (first, last) in spans.items():
        first = np.maximum(first, history.first_period[history.area[trials.region]])
        periods = np.searchsorted(fed, last, side="right") - np.searchsorted(fed, first)
        total = counts.total(keys_of(trials.region, first), keys_of(trials.region, last))[:, 0]
        mean, known = ratio(total, periods).round(2), periods > 0
        simple = _best_total_score(mean[known], trials.observed[known], trials.ahead[known])
        against[name] = float(trials.score[known].sum() / simple) if simple else None
    scores = float(trials.score.mean()), against, float(trials.is_held.mean())
    return OutlookSkill(diseases, len(trials.score), *scores)


def interval_score(quantiles: Floats, observed: Floats) -> Floats:
    """Returns the weighted interval score of each row of quantiles at `LEVELS`."""
    error = observed[:, None] - quantiles
    return np.asarray(2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).mean(axis=1))


def _best_total_score(past: Floats, observed: Floats, ahead: Ints) -> float:
    """Returns the total score of forecasting that past counts repeat.

    For each number of periods ahead it gets the offset and dispersion that did best in hindsight,
    which flatters it.
    """
    pairs, pair = np.unique(past + 1j * observed, return_inverse=True)
    times = np.zeros((len(pairs), ahead.max(initial=0)))
    np.add.at(times, (pair, ahead - 1), 1)
    totals = [
        interval_score(count_quantiles(pairs.real + offset, spread, LEVELS), pairs.imag) @ times
        for offset, spread in product(OFFSETS, DISPERSIONS)
    ]
    return float(np.min(totals, axis=0).sum())


def _counts_of(history: VectorHistory) -> Series:
    return Series.summing(keys_of(history.region, history.period), history.vectors[:, None])
