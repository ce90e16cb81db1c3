"""The published tables, for a server that asks them something on each key press."""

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

_COPY_LASTS_S = 600  # `forget` can't reach a copy on this machine, so none may stay for long


@cache
def query(name: str) -> str:
    return (Path(__file__).with_name("queries") / f"{name}.sql").read_text("utf-8")


class _LocalCopy:
    """Of the tables of a store on S3. It is fetched again when they have been rebuilt."""

    def __init__(self, store: Store) -> None:
        self.lock, self._store, self._held = RLock(), store, ExitStack()
        self._by_checksums: dict[bytes, Files] = {}

    def current(self) -> Files:
        files = self._store.files
        if isinstance(files, DiskFiles) or not files.exists(PUBLISHED_CHECKSUMS):
            return files
        checksums = files.read(PUBLISHED_CHECKSUMS)
        if checksums not in self._by_checksums:
            self._discard()
            expiry = Timer(_COPY_LASTS_S, self._discard)
            expiry.daemon = True
            expiry.start()
            self._held.callback(expiry.cancel)
            folder = self._held.enter_context(work_folder())
            (folder / DATABASE).write_bytes(files.read(DATABASE))
            self._by_checksums[checksums] = DiskFiles(folder)
        return self._by_checksums[checksums]

    def _discard(self) -> None:
        with self.lock:
            self._by_checksums.clear()
            self._held.close()


_copy_of = cache(_LocalCopy)


@contextmanager
def open_tables(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """As `published_tables`, without a download for each request."""
    refuse_forgotten_rows(store)
    copy = _copy_of(store)
    with ExitStack() as stack:
        with copy.lock:
            database = stack.enter_context(open_database(copy.current()))
        yield database
