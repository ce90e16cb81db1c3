"""Runs a night's batches on workers, and retries a batch whose worker crashes."""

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
_ATTEMPTS_ALONE = 2  # a kill from outside is unlikely to hit the same item twice more


class CrashError(IncompleteError):
    """A batch killed every worker that tried it."""


class Pool:
    """A night's workers: plain processes, or Ray for a large night or a given address.

    None is started until there is work, or `preload` is called.
    """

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
        """Has plain processes import these modules while the caller prepares their work."""
        if not self._address and isinstance(backend := self.backend, ProcessBackend):
            backend.preload(modules)

    def expect(self, photos: int) -> None:
        """Tells the pool how large the next stage is, which decides whether to start Ray."""
        self._expected = photos

    @property
    def backend(self) -> Backend:
        """The workers in use, which are started if need be. Once Ray has started, it is kept."""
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
        """Runs `work` on each batch, and yields the batch with its result, in any order.

        Raises `CrashError` if one batch kills its worker `attempts` times.
        """

        def give_up(batch: Batch) -> Iterator[tuple[Batch, Result]]:
            raise CrashError(f"Workers died {attempts} times on one batch. Is memory short?")

        return self._run(work, batches, attempts, give_up, gpu)

    def call(self, work: Callable[[Batch], Result], batch: Batch, attempts: int) -> Result:
        """Runs `work` on one batch in a worker, and returns the result."""
        [(_, result)] = self.map(work, [batch], attempts=attempts)
        return result

    def map_isolating(
        self,
        work: Callable[[Sequence[Item]], Result],
        batches: Iterable[Sequence[Item]],
        on_fatal: Callable[[Item], Result],
    ) -> Iterator[tuple[Sequence[Item], Result]]:
        """Works like `map`, but survives an item that kills its worker.

        A batch that crashes is retried one item at a time. An item that still crashes gets
        `on_fatal(item)` as its result.
        """

        def give_up_on_item(alone: Sequence[Item]) -> Iterator[tuple[Sequence[Item], Result]]:
            """Yields the `on_fatal` result for a single item that keeps killing its worker."""
            # If even an empty batch kills workers, the machine is at fault, and this raises.
            deque(self.map(work, [alone[:0]]))
            yield alone, on_fatal(alone[0])

        def retry_one_by_one(batch: Sequence[Item]) -> Iterator[tuple[Sequence[Item], Result]]:
            """Runs each item of a batch that crashed as a batch of its own."""
            return self._run(
                work, ([item] for item in batch), _ATTEMPTS_ALONE, give_up_on_item, False
            )

        return self._run(work, batches, 1, retry_one_by_one, False)

    def _run(
        self,
        work: Callable[[Batch], Result],
        batches: Iterable[Batch],
        attempts: int,
        after_last_crash: Callable[[Batch], Iterator[tuple[Batch, Result]]],
        gpu: bool,
    ) -> Iterator[tuple[Batch, Result]]:
        """Keeps the workers supplied with batches, and yields each batch with its result.

        A batch that has crashed `attempts` times is handed to `after_last_crash`.
        """
        waiting, max_in_flight = iter(batches), 1
        running: dict[Future[Result], tuple[Batch, int]] = {}
        while True:
            while len(running) < max_in_flight and (next_batch := list(islice(waiting, 1))):
                running[self.backend.submit(work, next_batch[0], gpu=gpu)] = next_batch[0], 1
                max_in_flight = _IN_FLIGHT_PER_WORKER * (
                    self.backend.gpus if gpu else self.backend.cores
                )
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
    """Yields the items in lists of `size`. The last list may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
