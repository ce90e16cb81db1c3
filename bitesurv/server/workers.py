"""The processes that decode and classify. A decoder that crashes takes only its own along."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from bitesurv.server.admission import Line
from bitesurv.server.tasks import Examiner
from bitesurv.settings import Settings
from bitesurv.workers.processes import ProcessBackend

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4  # one photo's networks gain little from more


class Workers:
    def __init__(self, settings: Settings, models_version: str) -> None:
        self._backend = ProcessBackend()
        self._count = min(settings.server.workers, self._backend.cores)
        self.examiner = Examiner(settings, models_version, min(self._backend.cores, _MAX_THREADS))
        self.line = Line(self._count, self._count * settings.server.max_waiting_per_worker)

    async def start(self) -> None:
        await asyncio.gather(
            *(self.run(Examiner.warm_up, self.examiner) for _ in range(self._count))
        )

    def close(self) -> None:
        self._backend.close()

    async def run(self, work: Callable[[Item], Result], item: Item) -> Result:
        """Raises `BrokenProcessPool` if two workers die of it. One may have been dead already."""
        async with self.line.turn():
            result: Result
            try:
                result = await self._submit(work, item)
            except self._backend.crashes:
                result = await self._submit(work, item)
            return result

    def _submit(self, work: Callable[[Any], Any], item: object) -> asyncio.Future[Any]:
        return asyncio.wrap_future(self._backend.submit(work, item, gpu=False))
