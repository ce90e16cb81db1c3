"""Lets only one night, undo, forget or upgrade work on a store at a time.

Reviews and alerts commit without this lock.
"""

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
    """A context manager that waits for the store's lock, and then holds it.

    On a disk it is a file lock. On S3 it is a lease, which expires unless its holder renews it.
    """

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
        """Says whether any process holds the lock."""
        if not isinstance(self._files, DiskFiles):
            return self._newest_lease()[1]
        if not self._files.exists(LOCK):
            return False
        with suppress(OSError), self._held:  # nothing runs on a read-only disk
            return not self._acquire()
        return False

    def _acquire(self) -> bool:
        """Tries once to take the lock, and says whether it succeeded."""
        if not isinstance(self._files, DiskFiles):
            return self._take_lease()
        try:
            self._held.enter_context(FileLock(self._files.url(LOCK), mode=0o600, blocking=False))
        except Timeout:
            return False
        return True

    def _take_lease(self) -> bool:
        """Tries once to lock a store on S3, and says whether it succeeded.

        S3 has no locks. The process that creates the next numbered lease file holds the store, and
        a thread renews that lease until the lock is released.
        """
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
        """Returns the number of the newest lease, and whether that lease is still in force."""
        number = max(self._lease_numbers(), default=0)
        try:
            left = float(self._files.read(f"{LEASES}/{number:012}")) - time.time()
        except (FileNotFoundError, ValueError):
            return number, False
        return number, 0 < left < 10 * LEASE_S

    def _lease_numbers(self) -> list[int]:
        return [int(name) for name in self._files.names(LEASES) if name.isdecimal()]


def _expiry() -> bytes:
    """Returns the content of a lease file: the time at which a lease taken now runs out."""
    return str(time.time() + LEASE_S).encode()
