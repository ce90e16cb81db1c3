"""Runs batches on one process for each core, for a night too small to be worth starting Ray."""

import importlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from bitesurv.executor.backend import KEEP_BUFFERS, ONE_THREAD, usable_cores
from bitesurv.executor.libraries import loading_libraries

_MAX_PROCESSES = 8  # each loads the models, so more would not pay off on so few photos


class ProcessBackend:
    """Runs batches on local processes.

    Each process has an executor to itself, so that a crash fails only its own batch.
    """

    crashes: tuple[type[BaseException], ...] = (BrokenProcessPool,)
    gpus = 0

    def __init__(self) -> None:
        os.environ.update(KEEP_BUFFERS)
        self.cores = min(usable_cores(), _MAX_PROCESSES)
        self._dispatch = ThreadPoolExecutor(self.cores)
        self._all: list[ProcessPoolExecutor] = []
        self._idle: queue.LifoQueue[ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(self.cores):
            self._idle.put(self._new_executor())

    def preload(self, modules: Sequence[str]) -> None:
        """Has every process import these modules. A failure shows only when a task needs them."""
        for executor in self._all:
            executor.submit(_import_modules, modules)

    def submit(self, work: Callable[[Any], Any], batch: Any, *, gpu: bool) -> Future[Any]:
        os.environ.update(ONE_THREAD)  # a new process imports libraries before `_set_up_worker`
        return self._dispatch.submit(self._run, work, batch)

    def close(self) -> None:
        self._dispatch.shutdown(wait=False, cancel_futures=True)
        for executor in list(self._all):
            for process in list((executor._processes or {}).values()):
                process.kill()  # Python 3.14 has `kill_workers` for this
            executor.shutdown()

    def _run(self, work: Callable[[Any], Any], batch: Any) -> Any:
        """Runs one batch on an idle process, and replaces that process if it dies."""
        executor = self._idle.get()
        try:
            return executor.submit(work, batch).result()
        except BrokenProcessPool:
            self._all.remove(executor)
            executor = self._new_executor()
            raise
        finally:
            self._idle.put(executor)

    def _new_executor(self) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up_worker)
        self._all.append(executor)
        return executor


def _import_modules(modules: Sequence[str]) -> None:
    with loading_libraries():
        for module in modules:
            importlib.import_module(module)


def _set_up_worker() -> None:
    """Makes a new worker ignore Ctrl-C, use one thread, and exit when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(ONE_THREAD)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
