"""The night's workers. None is started until there is work, or `preload` asks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Self, TypeVar

from bitesurv.errors import IncompleteError
from bitesurv.executor.backend import Backend, Batch, Result
from bitesurv.executor.processes import ProcessBackend
from bitesurv.executor.ray_cluster import RayBackend, check_address

Item = TypeVar("Item")

_IN_FLIGHT_PER_WORKER = 2
_ATTEMPTS = 4
_ATTEMPTS_ALONE = 2  # a worker that was killed from outside is unlikely to be so twice more


class CrashError(IncompleteError):
    """A batch killed every worker that tried it."""


class Pool:
    def __init__(self, address: str | None, max_photos_without_ray: int = 0) -> None:
        if address:
            check_address(address)
        self._address = address
        self.max_photos_without_ray = max_photos_without_ray
        self._expected = 0
        self._ray: RayBackend | None = None
        self._processes: ProcessBackend | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._ray:
            self._ray.close()
        if self._processes:
            self._processes.close()
        self._ray = self._processes = None

    def preload(self, *modules: str) -> None:
        """Has plain processes import these while the caller is still getting their work ready."""
        if not self._address and isinstance(backend := self.backend, ProcessBackend):
            backend.preload(modules)

    def expect(self, photos: int) -> None:
        """Says how large the next stage is, which decides whether Ray is worth starting."""
        self._expected = photos

    @property
    def backend(self) -> Backend:
        if self._ray is None and (self._address or self._expected > self.max_photos_without_ray):
            self.close()
            self._ray = RayBackend(self._address)
        if self._ray is None and self._processes is None:
            self._processes = ProcessBackend()
        backend = self._ray or self._processes
        assert backend
        return backend

    def map(
        self,
        work: Callable[[Batch], Result],
        batches: Iterable[Batch],
        *,
        gpu: bool = False,
        attempts: int = _ATTEMPTS,
    ) -> Iterator[tuple[Batch, Result]]:
        def give_up(batch: Batch) -> Iterator[tuple[Batch, Result]]:
            raise CrashError(f"Workers died {attempts} times on one batch. Is memory short?")

        return self._run(work, batches, attempts, give_up, gpu)

    def call(self, work: Callable[[Batch], Result], batch: Batch, attempts: int) -> Result:
        [(_, result)] = self.map(work, [batch], attempts=attempts)
        return result

    def map_isolating(
        self,
        work: Callable[[Sequence[Item]], Result],
        batches: Iterable[Sequence[Item]],
        on_fatal: Callable[[Item], Result],
    ) -> Iterator[tuple[Sequence[Item], Result]]:
        """Like `map`, where an item may kill its worker. It alone gets `on_fatal` as its result."""

        def blame(alone: Sequence[Item]) -> Iterator[tuple[Sequence[Item], Result]]:
            # If workers die of no work at all, the fault is the machine's, and not this item's.
            deque(self.map(work, [alone[:0]]))
            yield alone, on_fatal(alone[0])

        def one_by_one(batch: Sequence[Item]) -> Iterator[tuple[Sequence[Item], Result]]:
            return self._run(work, ([item] for item in batch), _ATTEMPTS_ALONE, blame, False)

        return self._run(work, batches, 1, one_by_one, False)

    def _run(
        self,
        work: Callable[[Batch], Result],
        batches: Iterable[Batch],
        attempts: int,
        after_last_crash: Callable[[Batch], Iterator[tuple[Batch, Result]]],
        gpu: bool,
    ) -> Iterator[tuple[Batch, Result]]:
        waiting, room = iter(batches), 1
        running: dict[Future[Result], tuple[Batch, int]] = {}
        while True:
            while len(running) < room and (following := list(islice(waiting, 1))):
                running[self.backend.submit(work, following[0], gpu=gpu)] = following[0], 1
                room = _IN_FLIGHT_PER_WORKER * (self.backend.gpus if gpu else self.backend.cores)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch, attempt = running.pop(future)
                if not isinstance(future.exception(), self.backend.crashes):
                    yield batch, future.result()
                elif attempt < attempts:
                    running[self.backend.submit(work, batch, gpu=gpu)] = batch, attempt + 1
                else:
                    yield from after_last_crash(batch)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
