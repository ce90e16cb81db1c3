"""Keeps many time series, such as one for each region, in one array.

Only the periods that have data take a row, so memory grows with the data and not with the length of
the calendar.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

A = TypeVar("A")
B = TypeVar("B")

_STRIDE = 1_000_000  # This is larger than any period's number.


def keys_of(series: ArrayLike, period: ArrayLike) -> Ints:
    """Packs a series' number, such as a region's, and a period into one sortable key.

    Subtracting 1 from a key goes back one period in the same series.
    """
    return np.asarray(series, np.int64) * _STRIDE + np.asarray(period, np.int64)


def periods_of(keys: Ints) -> Ints:
    """Returns the period that `keys_of` packed into each key."""
    return keys % _STRIDE


def series_of(keys: Ints) -> Ints:
    """Returns the series' number that `keys_of` packed into each key."""
    return keys // _STRIDE


def columns(*values: ArrayLike) -> Floats:
    """Returns a matrix with these arrays as its columns.

    Each column lies in one piece of memory, which makes long sums far faster.
    """
    return np.array(values, np.float64).T


def sum_by(group: Ints, values: Floats, groups: int) -> Floats:
    """Adds up the rows of `values` that share a group number, and returns a row for each group."""
    sums = [np.bincount(group, column, groups) for column in values.T]
    return columns(*sums)


def map_on_threads(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Applies `work` to the items on two threads, and yields the results in order.

    NumPy alone uses one core. There are only two threads because each needs its own arrays.
    """
    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(work, items)


def ratio(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """Divides element by element, and gives `otherwise` where the denominator is not positive."""
    above, below = np.broadcast_arrays(numerator, denominator)
    result = np.full(above.shape, otherwise, np.float64)
    np.divide(above, below, out=result, where=below > 0)
    return result


@dataclass(frozen=True)
class Series:
    """Numbers by series and period, which can be looked up or summed over ranges of periods."""

    keys: Ints
    """The keys, as `keys_of` makes them. They are sorted and distinct."""
    values: Floats
    """A row for each key, and a column for each measure. A key that is absent counts as zero."""

    @classmethod
    def summing(cls, keys: Ints, values: Floats) -> Self:
        """Builds a series from keys in any order, adding up the rows that share a key."""
        distinct, group = np.unique(keys, return_inverse=True)
        return cls(distinct, sum_by(group, values, len(distinct)))

    def at(self, keys: Ints) -> Floats:
        """Returns the row of each key, or zeros for an absent key. `keys` may have any shape."""
        if not len(self.keys):
            return np.zeros((*keys.shape, self.values.shape[1]))
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where((self.keys[found] == keys)[..., None], self.values[found], 0.0)

    def total(self, first: Ints, last: Ints) -> Floats:
        """Returns the sum of the rows from each `first` key to its `last`, both included."""
        if not len(self.keys):
            return self.at(first)
        start = np.searchsorted(self.keys, first)
        stop = np.searchsorted(self.keys, last, side="right")
        return (
            self._running_totals.take(stop, axis=1) - self._running_totals.take(start, axis=1)
        ).T

    @cached_property
    def _running_totals(self) -> Floats:
        """Returns each measure's cumulative sum, so that a range's total is one subtraction."""
        running = np.zeros((self.values.shape[1], len(self.keys) + 1))
        np.cumsum(self.values.T, axis=1, out=running[:, 1:])
        return running
