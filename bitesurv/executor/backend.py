"""Defines the interfaces for running batches, whether on Ray or on plain processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Without these, glibc returns each photo's buffers to the system, and mapping them again takes a
# tenth of the time of inspecting photos.
KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Backend(Protocol):
    """A set of workers that run one batch at a time each: plain processes, or Ray."""

    crashes: tuple[type[BaseException], ...]
    """The exceptions by which a future shows that its worker died, and not that the work failed."""

    @property
    def cores(self) -> int: ...

    @property
    def gpus(self) -> int: ...

    def submit(self, work: Callable[[Any], Any], batch: Any, *, gpu: bool) -> Future[Any]:
        """Starts `work(batch)` on a worker, and returns the future of its result."""

    def close(self) -> None:
        """Stops using the workers, and ends those that this backend started."""


def usable_cores() -> int:
    """Returns how many cores this process may use, allowing for a container's quota."""
    from joblib import cpu_count  # imported here, since no worker needs it

    return int(cpu_count())


class Executor(Protocol):
    """What a stage needs to run its batches, without knowing where they run."""

    def map(
        self, work: Callable[[Batch], Result], batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, Result]]:
        """Runs `work` on each batch, and yields the batch with its result, in any order.

        Only a bounded number of batches are in flight. `work` is a module-level function or a
        partial of one. It may run more than once for a batch.
        """
