"""Runs the server's worker processes, which decode and classify photos. A decoder that crashes ends
only its own process, and the server goes on."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from bitesurv.executor.pool import Pool
from bitesurv.server.admission import WaitingLine
from bitesurv.server.tasks import Examiner
from bitesurv.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")

# The networks gain little from more threads on a single photo.
_MAX_THREADS = 4


class Workers:
    """A pool of worker processes, with a waiting line for the requests that need one."""

    def __init__(self, settings: Settings, models_version: str) -> None:
        # The pool is never told to expect photos, so it does not start Ray.
        self._pool = Pool(None, max_photos_without_ray=0)
        cores = self._pool.backend.cores
        self._count = min(settings.server.workers, cores)
        self.examiner = Examiner(settings, models_version, min(cores, _MAX_THREADS))
        self.line = WaitingLine(self._count, self._count * settings.server.max_waiting_per_worker)

    async def start(self) -> None:
        """Starts the workers and has them load the models."""
        await asyncio.gather(
            *(self.run(Examiner.warm_up, self.examiner) for _ in range(self._count))
        )

    def close(self) -> None:
        self._pool.close()

    async def run(self, work: Callable[[Item], Result], item: Item) -> Result:
        """Returns `work(item)`, run on a worker. Raises `CrashError` if two workers die on it. It
        is tried twice because the first worker may have been dead already."""
        async with self.line.turn():
            return await asyncio.to_thread(self._pool.call, work, item, attempts=2)
