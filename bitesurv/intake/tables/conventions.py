"""A column written by one of two conventions: day or month first, decimal point or comma."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from bitesurv.intake.tables.grid import Cell

Value = TypeVar("Value")


class AmbiguousError(Exception):
    def __init__(self, index: int, why: str) -> None:
        super().__init__(index, why)
        self.index = index
        self.why = why


def read_either_way(
    cells: Sequence[Cell], read: Callable[[Cell, bool], Value | None], chosen: bool | None
) -> list[Value | None]:
    """Reads by the `chosen` convention, or else by the only one that some cell needs."""

    @lru_cache(maxsize=65_536, typed=True)
    def both(cell: Cell) -> tuple[Value | None, Value | None]:
        one, other = read(cell, True), read(cell, False)
        return one, one if one == other else other

    pairs = [(None, None) if c is None or isinstance(c, list | dict) else both(c) for c in cells]
    needed = {other is None for one, other in pairs if (one is None) != (other is None)}
    if chosen is None and len(needed) == 1:
        chosen = needed.pop()
    if chosen is not None:
        return [one if chosen else other for one, other in pairs]
    for index, (one, other) in enumerate(pairs):
        if one is not other and one is not None and other is not None:
            why = "the column mixes both" if needed else "no other row settles it"
            raise AmbiguousError(index, why)
    return [other if one is None else one for one, other in pairs]
