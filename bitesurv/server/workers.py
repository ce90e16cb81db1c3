"""The processes that decode and classify. A decoder that crashes takes only its own along."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from bitesurv.executor.pool import Pool
from bitesurv.server.admission import WaitingLine
from bitesurv.server.tasks import Examiner
from bitesurv.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4  # one photo's networks gain little from more


class Workers:
    def __init__(self, settings: Settings, models_version: str) -> None:
        self._pool = Pool(None, max_photos_without_ray=0)  # it never expects any, so no Ray starts
        cores = self._pool.backend.cores
        self._count = min(settings.server.workers, cores)
        self.examiner = Examiner(settings, models_version, min(cores, _MAX_THREADS))
        self.line = WaitingLine(self._count, self._count * settings.server.max_waiting_per_worker)

    async def start(self) -> None:
        await asyncio.gather(
            *(self.run(Examiner.warm_up, self.examiner) for _ in range(self._count))
        )

    def close(self) -> None:
        self._pool.close()

    async def run(self, work: Callable[[Item], Result], item: Item) -> Result:
        """Raises `CrashError` if two workers die of it. One may have been dead already."""
        async with self.line.turn():
            return await asyncio.to_thread(self._pool.call, work, item, attempts=2)
