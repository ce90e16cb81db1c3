"""How a stage fans its work out, without knowing what runs it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Workers(Protocol):
    def map(
        self, work: Callable[[Batch], Result], batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, Result]]:
        """Each batch with its result, in any order, with a bounded number in flight.

        `work` is a module-level function or a partial of one. It may run more than once.
        """
