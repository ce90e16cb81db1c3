"""What runs the batches: Ray, or for a small night plain processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Else glibc hands each photo's buffers back, and mapping them again takes a tenth of inspection.
KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Backend(Protocol):
    crashes: tuple[type[BaseException], ...]
    """What a future raises when its process died, and not the work."""

    @property
    def cores(self) -> int: ...

    @property
    def gpus(self) -> int: ...

    def submit(self, work: Callable[[Any], Any], batch: Any, *, gpu: bool) -> Future[Any]: ...

    def close(self) -> None: ...


def usable_cores() -> int:
    """Those that this process may use, also in a container with a quota."""
    from joblib import cpu_count  # which no worker needs

    return int(cpu_count())


class Executor(Protocol):
    def map(
        self, work: Callable[[Batch], Result], batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, Result]]:
        """Each batch with its result, in any order, with a bounded number in flight.

        `work` is a module-level function or a partial of one. It may run more than once.
        """
