"""What every stage works with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from bitesurv.models.lineup import Lineup
from bitesurv.night.progress import Progress
from bitesurv.settings import Settings
from bitesurv.store.record import Store
from bitesurv.workers.pool import Pool, batched

Item = TypeVar("Item")


@dataclass(frozen=True)
class Night:
    store: Store
    settings: Settings
    lineup: Lineup
    pool: Pool
    progress: Progress = field(default_factory=Progress)

    def batches(self, items: Iterable[Item], count: int) -> Iterator[list[Item]]:
        """Smaller on a small night, so that no worker is left with a long last one."""
        return batched(items, min(self.settings.night.batch_size, 1 + count // 32))
