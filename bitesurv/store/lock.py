"""One night, undo, forget or upgrade at a time. Reviews and alerts commit without the lock."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from filelock import FileLock, Timeout

from bitesurv.filesystems.disk import DiskFiles
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import LEASES, LOCK

LEASE_S = 60.0  # how long a killed process keeps others out of a store on S3

Notify = Callable[[str], object]


class StoreLock:
    """As a context, it waits for the lock and holds it."""

    def __init__(self, files: Files, on_wait: Notify = print) -> None:
        self._files, self._on_wait = files, on_wait
        self._held = ExitStack()

    def __enter__(self) -> Self:
        if not self._acquire():
            self._on_wait("Waiting for another run on this store.")
            while not self._acquire():
                time.sleep(min(1, LEASE_S / 10))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def is_held(self) -> bool:
        """By any process."""
        if not isinstance(self._files, DiskFiles):
            return self._newest_lease()[1]
        if not self._files.exists(LOCK):
            return False
        with suppress(OSError), self._held:  # nothing runs on a read-only disk
            return not self._acquire()
        return False

    def _acquire(self) -> bool:
        if not isinstance(self._files, DiskFiles):
            return self._take_lease()
        try:
            self._held.enter_context(FileLock(self._files.url(LOCK), mode=0o600, blocking=False))
        except Timeout:
            return False
        return True

    def _take_lease(self) -> bool:
        """S3 has no locks. Whoever creates the next numbered lease holds it while renewing it."""
        last, is_held = self._newest_lease()
        if is_held:
            return False
        path = f"{LEASES}/{last + 1:012}"
        try:
            self._files.create(path, _expiry())
        except FileExistsError:
            return False
        if self._newest_lease()[0] != last + 1:  # that number had been taken and deleted
            return False
        with suppress(OSError):
            self._files.delete(f"{LEASES}/{n:012}" for n in self._lease_numbers() if n <= last)
        released = threading.Event()

        def renew() -> None:
            while not released.wait(LEASE_S / 6):
                with suppress(OSError):
                    self._files.write(path, _expiry())
            with suppress(OSError):
                self._files.write(path, b"0")

        renewing = threading.Thread(target=renew, daemon=True)
        renewing.start()
        self._held.callback(renewing.join)
        self._held.callback(released.set)
        return True

    def _newest_lease(self) -> tuple[int, bool]:
        """Its number, and whether it is in force."""
        number = max(self._lease_numbers(), default=0)
        try:
            left = float(self._files.read(f"{LEASES}/{number:012}")) - time.time()
        except (FileNotFoundError, ValueError):
            return number, False
        return number, 0 < left < 10 * LEASE_S

    def _lease_numbers(self) -> list[int]:
        return [int(name) for name in self._files.names(LEASES) if name.isdecimal()]


def _expiry() -> bytes:
    return str(time.time() + LEASE_S).encode()
