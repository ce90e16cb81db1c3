"""Keeping one writer at a time, and clearing away what is no longer needed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import pyarrow.compute as pc
from filelock import FileLock, Timeout

from bitesurv.store.files import SCRATCH, DiskFiles
from bitesurv.store.record import MANIFESTS, Store
from bitesurv.store.tables import EXPIRING, REVIEWS, SUBMISSIONS
from bitesurv.store.working_copies import working_copy_path

_ABANDONED_AFTER_S = 3600


@contextmanager
def exclusively(store: Store, on_wait: Callable[[str], object] = print) -> Iterator[None]:
    """Waits for any other night. S3 has no lock: there, the second night's commit is refused."""
    if not isinstance(store.files, DiskFiles):
        yield
        return
    lock = FileLock(store.files.root / "night.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait("Waiting for another run on this store.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def sweep(store: Store) -> None:
    """Deletes what killed writers left behind."""
    manifest = store.snapshot().manifest
    for table in store.files.names("record"):
        if f"record/{table}" == MANIFESTS:
            continue
        # A part is named for its commit. Once that number is taken, it can never join the record.
        names = store.files.names(f"record/{table}")
        settled = {f"record/{table}/{n}" for n in names if n[:12] <= f"{manifest.number:012}"}
        store.files.delete(path for path in settled - manifest.paths if path.endswith(".parquet"))
    if isinstance(store.files, DiskFiles):
        for path in (store.files.root / SCRATCH).glob("*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                    path.unlink()


def expire_working_copies(store: Store, now: datetime, keep_days: int) -> None:
    """Deletes those of rejected photos, unless a reviewer has labelled one."""
    expiring = store.read(EXPIRING)
    is_due = pc.less_equal(expiring["rejected_at"], now - timedelta(days=keep_days))
    due = set(expiring.filter(is_due)["sha256"].to_pylist())
    if not due:
        return
    labelled = store.read(REVIEWS, ["submission_id"], among=("action", ["label"]))
    reviewed = ("submission_id", labelled["submission_id"].to_pylist())
    spared = store.read(SUBMISSIONS, ["sha256"], among=reviewed)["sha256"].to_pylist()
    store.files.delete(map(working_copy_path, due - set(spared)))
    store.commit({EXPIRING: expiring.filter(pc.invert(is_due))}, replacing=[EXPIRING])
