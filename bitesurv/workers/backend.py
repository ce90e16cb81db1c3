"""What runs the batches: Ray, or for a small night plain processes."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from joblib import cpu_count

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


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
    return int(cpu_count())
