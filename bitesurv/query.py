"""Reading the published tables."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from bitesurv.errors import InputError
from bitesurv.store.files import DiskFiles
from bitesurv.store.record import DATABASE, Store
from bitesurv.store.snapshot import connect


@contextmanager
def published_tables(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection, which keeps its night while a later one is swapped in.

    A fault in a query becomes an `InputError`.
    """
    if not store.files.exists(DATABASE):
        raise InputError(f"{store.files.url()} has no tables yet. `bitesurv report` builds them.")
    with ExitStack() as stack:
        if isinstance(store.files, DiskFiles):
            path = Path(store.files.url(DATABASE))
        else:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), DATABASE)
            path.write_bytes(store.files.read(DATABASE))
        # DuckDB shares one instance of a path within a process, which could be an older night's.
        database = stack.enter_context(connect())
        try:
            quoted = str(path).replace("'", "''")
            database.execute(f"attach '{quoted}' as bitesurv (read_only); use bitesurv")
            database.execute("set enable_progress_bar = false")
            yield database
        except duckdb.Error as error:
            raise InputError(str(error)) from error
