"""Small counts are held back until enough people have reported.

Windows overlap, so hiding a small window is not enough: the difference of two large ones gives a
single period away. Reports are therefore released in batches that do not overlap, each from enough
people. Whatever is computed from whole batches can reveal no less than a batch.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Release(NamedTuple):
    region_number: int
    period: int
    released_in: int
    reporters: int
    """Of the whole batch."""


def releases(
    periods: Iterable[tuple[int, int, list[int]]], min_reporters: int, window: int
) -> Iterator[Release]:
    """Takes each region, period and its people, in order. What waits a whole window is dropped."""
    waiting: deque[tuple[int, int, list[int]]] = deque()
    for region, period, people in periods:
        while waiting and (waiting[0][0] != region or waiting[0][1] <= period - window):
            waiting.popleft()
        waiting.append((region, period, people))
        reporters = len({person for _, _, earlier in waiting for person in earlier})
        if reporters >= min_reporters:
            yield from (Release(region, held, period, reporters) for _, held, _ in waiting)
            waiting.clear()
