"""Infection rates from pools of any size."""

from collections.abc import Callable

import numpy as np

from bitesurv.surveillance.series import Floats, Ints
from bitesurv.surveillance.workspace import Workspace

LOG_LIKELIHOOD_DROP = 1.920729  # half the 95% point of chi-squared with one degree of freedom
LEAST_HAZARD, GREATEST_HAZARD = 1e-12, 30.0


def infection_rates(
    group: Ints, size: Floats, pools: Floats, positives: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each group's likeliest share of infected specimens, and its likelihood-ratio interval.

    Where every pool is positive only the lower end is known, and the estimate is NaN.
    """
    negatives = pools - positives

    def summed(values: Floats) -> Floats:
        return np.bincount(group, values).astype(float)

    # A pool of n is negative with chance exp(-n * hazard).
    def log_likelihood(hazard: Floats) -> Floats:
        load = size * hazard[group]
        return summed(positives * np.log(-np.expm1(-load)) - negatives * load)

    def slope(hazard: Floats) -> Floats:
        load = np.minimum(size * hazard[group], 700)
        return summed(size * (positives / np.expm1(load) - negatives))

    any_positive, any_negative = (summed(x) > 0 for x in (positives, negatives))
    least, greatest = (np.full(len(any_positive), x) for x in (LEAST_HAZARD, GREATEST_HAZARD))
    best = _root(slope, least, greatest)
    floor = log_likelihood(best) - LOG_LIKELIHOOD_DROP
    low = _root(lambda hazard: floor - log_likelihood(hazard), least, best)
    high = _root(lambda hazard: log_likelihood(hazard) - floor, best, greatest)
    rate, low, high = (-np.expm1(-x) for x in (best * any_positive, low * any_positive, high))
    return np.where(any_negative, rate, np.nan), low, np.where(any_negative, high, 1)


def build_trap_counts(workspace: Workspace) -> None:
    workspace.build("trap_catches", "trap_pools")
    pools = workspace.arrays("from trap_pools order by group_number, size")
    rates = infection_rates(*(pools[x] for x in ("group_number", "size", "pools", "positives")))
    groups = workspace.table(
        "select distinct region_number, period, disease from trap_pools order by all"
    )
    names = ("infection_rate", "infection_rate_low", "infection_rate_high")
    workspace.put(
        "infection_rates",
        {name: groups[name].combine_chunks() for name in groups.column_names}
        | {name: 1000 * values for name, values in zip(names, rates, strict=True)},
    )
    workspace.build("trap_counts", "infected_specimens")


def _root(falling: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Bisects all groups at once, on a log scale."""
    for _ in range(40):
        middle = np.sqrt(low * high)
        beyond = falling(middle) > 0
        low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
    return np.sqrt(low * high)
