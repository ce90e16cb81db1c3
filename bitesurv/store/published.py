"""Opens the published tables, and says whether the record has changed since they were built."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bitesurv.errors import DamagedError, IncompleteError, InputError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import DATABASE, PUBLISHED_CHECKSUMS, REBUILD
from bitesurv.sql_graph.database import connect, quoted
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import REFERENCE
from bitesurv.store.record.schemas import (
    LAST_FORGET,
    LAST_PHOTO_SWEEP,
    REVIEWS,
    SETTINGS,
    SUBMISSIONS,
    VERDICTS,
)
from bitesurv.store.upkeep import work_folder

_UNFINISHED_FORGET = (
    "A `forget` has not finished, so the tables are out of date and may still show "
    "forgotten reports. Unless it is still running, `bitesurv report` finishes it."
)
_UNFINISHED_CHANGE = (
    "The tables are out of date: a run or an undo has not finished. Unless it is still "
    "running, `bitesurv report` brings them up to date."
)
_NEW_REVIEWS = (
    "The tables are out of date: they lack the latest reviews. The next run, or "
    "`bitesurv report`, brings them up to date."
)


@dataclass(frozen=True)
class TablesBehind:
    """The reason why the published tables are older than the record."""

    message: str
    is_fault: bool
    """True if a command has not finished. New reviews are no fault: they always wait for a
    build."""


def tables_behind(store: Store) -> TablesBehind | None:
    """Returns why the tables and map page are older than the record, or None if they are not."""
    manifest, built_from = store.snapshot().manifest, _commit_published(store.files)
    finished = min(built_from or 0, manifest.changed_in(LAST_PHOTO_SWEEP.name))
    if manifest.changed_in(LAST_FORGET.name) > finished:
        return TablesBehind(_UNFINISHED_FORGET, is_fault=True)
    if built_from is None:
        return None
    changed = {name for name in manifest.tables if manifest.changed_in(name) > built_from}
    if any(table.name in changed for table in (SUBMISSIONS, VERDICTS, SETTINGS, *REFERENCE)):
        return TablesBehind(_UNFINISHED_CHANGE, is_fault=True)
    return TablesBehind(_NEW_REVIEWS, is_fault=False) if REVIEWS.name in changed else None


def refuse_forgotten_rows(store: Store) -> None:
    """Raises `IncompleteError` if the tables were built before the last `forget`."""
    forgotten_in = store.snapshot().manifest.changed_in(LAST_FORGET.name)
    if forgotten_in and forgotten_in > (_commit_published(store.files) or 0):
        raise IncompleteError(_UNFINISHED_FORGET)


def _commit_published(files: Files) -> int | None:
    """Returns the number of the commit that the tables were built from, or None if unknown.

    Releases up to 0.5 did not note it.
    """
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return int(json.loads(files.read(PUBLISHED_CHECKSUMS))["commit"])
    return None


@contextmanager
def published_tables(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Opens the DuckDB file like `open_database`, unless it may still show forgotten reports.

    Anything that hands out rows must use this.
    """
    refuse_forgotten_rows(store)
    with open_database(store.files) as database:
        yield database


@contextmanager
def open_database(files: Files) -> Iterator[duckdb.DuckDBPyConnection]:
    """Opens a read-only connection to the store's DuckDB file.

    The connection keeps its tables while a later night swaps in a new file. A fault in a query
    becomes an `InputError`. DuckDB verifies each block that it reads, and a bad one becomes a
    `DamagedError`.
    """
    url = files.url(DATABASE)
    if not files.exists(DATABASE):
        raise InputError(f"There is no {url}. `bitesurv report` builds it.")
    damaged = DamagedError(f"{url} is not as it was written. {REBUILD}")
    with ExitStack() as stack:
        path = Path(url)
        if "://" in url:
            path = stack.enter_context(work_folder()) / DATABASE
            path.write_bytes(files.read(DATABASE))
        path.open("rb").close()  # so that a lack of permission is not taken for damage
        # DuckDB shares one instance of a path within a process, which could be an older night's.
        database = stack.enter_context(connect())
        try:
            database.execute(
                f"attach {quoted(path)} as bitesurv (type duckdb, read_only); use bitesurv"
            )
        except duckdb.Error as error:
            raise damaged from error
        try:
            yield database
        except duckdb.Error as error:
            is_damage = "Corrupt database file" in str(error) or str(path) in str(error)
            raise damaged if is_damage else InputError(str(error)) from error
