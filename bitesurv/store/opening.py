"""Telling a store from a new folder, a damaged store and a folder of the user's, and opening it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.filesystems import layout
from bitesurv.filesystems.files import Files, Overlay, open_files
from bitesurv.filesystems.roots import is_inside
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.migration import migrate_record, seal_working_copies
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import FORMAT_VERSION, Manifest
from bitesurv.store.upkeep import sweep

# What systems and version control leave in an empty folder, and what may be put there beforehand.
_IN_AN_EMPTY_FOLDER = {
    ".ds_store",
    "desktop.ini",
    "thumbs.db",
    ".gitkeep",
    ".gitignore",
    layout.KEY,
}


def find_store(location: str | Path) -> Store | None:
    """The store as it is, in whatever format. None where one could be made."""
    store = Store(open_files(location))
    copy = store.manifest_copy()
    if not copy and not store.manifest_numbers():
        stranger = next(filterfalse(_may_precede_a_store, store.files.walk()), None)
        if stranger is None:
            return None
        if not _was_a_store(store.files):
            raise InputError(
                f"{location} is no store, and is not empty: it holds {stranger!r}. "
                "Give the store a folder of its own."
            )
    if (copy.number if copy else 0) > store.snapshot().manifest.number:
        raise store.lost_manifest(0, "is missing")
    return store


def require_store(location: str | Path) -> Store:
    if store := find_store(location):
        return store
    raise InputError(f"There is no store at {location}. `bitesurv run` makes one.")


def open_store(location: str | Path, *, create: bool = False, notify: Notify = print) -> Store:
    """For writing. A store of an earlier format is upgraded."""
    if create and find_store(location) is None:
        with suppress(FileExistsError):
            Store(open_files(location)).commit_onto(Manifest(), {})
    store = require_store(location)
    if is_outdated(store):
        with StoreLock(store.files, notify):
            if is_outdated(store):
                notify(f"Upgrading the store to format {FORMAT_VERSION}.")
                if store.snapshot().manifest.format_version == 1:
                    seal_working_copies(store.files)
                migrate_record(store)
                sweep(store)
    if (manifest := store.snapshot().manifest) != store.manifest_copy():  # after a kill, or damage
        with suppress(OSError):
            store.files.write(layout.MANIFEST_COPY, manifest.encode())
    return store


def read_store(location: str | Path, *, create: bool = False) -> Store:
    """Like `open_store`, but whatever is written, an upgrade included, stays in memory."""
    found = find_store(location) if create else require_store(location)
    store = Store(Overlay(open_files(location)))
    if found is None:
        store.commit_onto(Manifest(), {})
    elif is_outdated(store):
        migrate_record(store)
    return store


def refuse_own_folders(location: str, inputs: Iterable[str], photo_root: str | None) -> None:
    """The store's folders are its to write in, so no input may lie there."""

    def real(path: str) -> str:
        return path.rstrip("/") if "://" in path else os.path.realpath(path)

    for path in filter(None, [*inputs, photo_root]):
        for folder in layout.OWN_FOLDERS:
            if is_inside(real(f"{location.rstrip('/')}/{folder}"), real(path)):
                raise InputError(
                    f"{path} lies in the store's own folder `{folder}`. Move it out of there."
                )
        if path != photo_root and real(path) == real(location):
            raise InputError(f"{path} is the store itself. Give the store a folder of its own.")


def is_outdated(store: Store) -> bool:
    return store.snapshot().manifest.format_version < FORMAT_VERSION


def _may_precede_a_store(path: str) -> bool:
    is_unfinished = layout.SCRATCH_PATH.fullmatch(path)  # its making was cut short
    return bool(is_unfinished) or path.rpartition("/")[2].lower() in _IN_AN_EMPTY_FOLDER


def _was_a_store(files: Files) -> bool:
    if files.exists(layout.DATABASE) and files.exists(layout.REPORT):
        return True
    return any(
        path.startswith((layout.MANIFESTS, layout.MANIFEST_COPY))
        or layout.PART_PATH.fullmatch(path)
        for path in files.walk(layout.RECORD)
    )
