"""Opens the published tables for the server, which queries them on each key press of a reviewer.
The tables of a store on S3 are therefore kept in a local copy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from threading import RLock, Timer

import duckdb

from bitesurv.filesystems.disk import DiskFiles
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import DATABASE, PUBLISHED_CHECKSUMS
from bitesurv.store.published import open_database, refuse_forgotten_rows
from bitesurv.store.record.commits import Store
from bitesurv.store.upkeep import work_folder

# `forget` can't reach a local copy, so a copy is deleted after this many seconds.
_COPY_LASTS_S = 600


@cache
def query(name: str) -> str:
    """Returns the SQL in the file of this name in `queries/`."""
    return (Path(__file__).with_name("queries") / f"{name}.sql").read_text("utf-8")


class _LocalCopy:
    """A temporary copy of an S3 store's tables, which is fetched again once they are rebuilt."""

    def __init__(self, store: Store) -> None:
        self.lock, self._store, self._cleanup = RLock(), store, ExitStack()
        self._by_checksums: dict[bytes, Files] = {}

    def current(self) -> Files:
        """Returns the folder from which to open the newest tables, downloading them if need be. A
        store on disk needs no copy, so its own files are returned."""
        files = self._store.files
        if isinstance(files, DiskFiles) or not files.exists(PUBLISHED_CHECKSUMS):
            return files
        checksums = files.read(PUBLISHED_CHECKSUMS)
        if checksums not in self._by_checksums:
            self._discard()
            expiry = Timer(_COPY_LASTS_S, self._discard)
            expiry.daemon = True
            expiry.start()
            self._cleanup.callback(expiry.cancel)
            folder = self._cleanup.enter_context(work_folder())
            (folder / DATABASE).write_bytes(files.read(DATABASE))
            self._by_checksums[checksums] = DiskFiles(folder)
        return self._by_checksums[checksums]

    def _discard(self) -> None:
        """Deletes the copy, and cancels the timer that would have deleted it."""
        with self.lock:
            self._by_checksums.clear()
            self._cleanup.close()


_local_copy_of = cache(_LocalCopy)


@contextmanager
def open_tables(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Opens the published tables as `published_tables` does, but without a download each time."""
    refuse_forgotten_rows(store)
    copy = _local_copy_of(store)
    with ExitStack() as stack:
        with copy.lock:
            database = stack.enter_context(open_database(copy.current()))
        yield database
